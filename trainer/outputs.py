"""Writing that neither a kill nor a full disk can leave half done."""

import errno
import fcntl
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.files import sync
from edge.store import locked
from trainer.errors import TrainerError

SWAP, SCRATCH = ".swap", ".voxverify-scratch-"
CURRENT = Path(SWAP, "current")
NO_LINKS = errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS  # on FAT and some shares, where each file must change alone


def publish(folder: Path, files: Mapping[str, bytes | None], check: Callable[[Path], object] | None = None) -> None:
    """Changes all these files at one instant, and no others. None removes one. `check` sees the new ones first.

    No system call replaces several files. So each name first becomes a link to its old content, by way of one shared
    link. That link is then turned to the new content, and the names become plain files again.
    """
    old, new = folder / SWAP / "old", folder / SWAP / "new"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder), _settled(folder):
            _write(new, {name: content for name, content in files.items() if content is not None})
            if check:
                check(new)
            _write(old, {name: (folder / name).read_bytes() for name in files if (folder / name).exists()})
            try:
                _link(folder, CURRENT, old.name)
            except OSError as error:
                if error.errno not in NO_LINKS:
                    raise
                for name in files:
                    _move(new / name, folder / name)
                return
            for name in files:
                _link(folder, name, CURRENT / name)
            _link(folder, CURRENT, new.name)
    except OSError as error:
        raise TrainerError(f"Cannot write to {folder}: {error.strerror}.") from error


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """A new private folder, removed afterwards. No run reads another's, and the next clears that of a killed one."""
    parent.mkdir(parents=True, exist_ok=True)
    with locked(parent):
        for other in parent.glob(f"{SCRATCH}*"):
            with suppress(OSError), (other / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # fails while its run lives
                shutil.rmtree(other)
        folder = Path(tempfile.mkdtemp(dir=parent.absolute(), prefix=SCRATCH))
        fcntl.flock(lock := (folder / "lock").open("w"), fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        lock.close()
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _settled(folder: Path) -> Iterator[None]:
    _settle(folder)  # after a run that was killed
    try:
        yield
    finally:
        _settle(folder)


def _settle(folder: Path) -> None:
    """Turns the links into the files that they show."""
    for path in list(folder.iterdir()):
        if path.is_symlink() and path.readlink().parent == CURRENT:
            _move(folder / path.readlink(), path)
    sync(folder)
    shutil.rmtree(folder / SWAP, ignore_errors=True)


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        sync(folder / name)
    sync(folder)


def _link(folder: Path, name: str | Path, target: str | Path) -> None:
    (draft := folder / SWAP / "link").symlink_to(target)
    draft.replace(folder / name)
    sync((folder / name).parent)


def _move(source: Path, path: Path) -> None:
    if source.exists():
        source.replace(path)
    else:
        path.unlink(missing_ok=True)

"""Reading with a limit, and writing that a crash cannot leave half done."""

import os
from pathlib import Path

from edge.errors import EdgeError

DRAFT = ".draft-"


def read_limited(path: Path, limit: int) -> bytes:
    try:
        size = path.stat().st_size
        if size > limit or not path.is_file():
            raise EdgeError(f"{path} is not a regular file of at most {limit >> 20} MB. Check the path.")
        return path.read_bytes()
    except OSError as error:
        raise EdgeError(f"Cannot read {path}: {error.strerror}.") from error


def write_private(path: Path, content: bytes, *, overwrite: bool) -> None:
    """Atomically, with mode 0600. A folder that is missing is made with mode 0700."""
    import tempfile  # slow to import, and verifying never writes

    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=DRAFT)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            (os.replace if overwrite else os.link)(draft, path)  # a link fails if the name is taken
        finally:
            Path(draft).unlink(missing_ok=True)
        sync(path.parent)
    except OSError as error:
        raise EdgeError(f"Cannot write {path}: {error.strerror}.") from error


def remove_drafts(folder: Path) -> None:
    """Those that killed writers left. The caller must hold the folder's lock."""
    for draft in folder.glob(f"{DRAFT}*"):
        draft.unlink()


def sync(path: Path) -> None:
    """Makes a file, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

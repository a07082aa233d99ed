"""The folder of profiles that the commands share. Every operation holds a lock on the folder."""

import dataclasses
import hashlib
import logging
import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from edge.enroller import rebuilt
from edge.errors import EdgeError
from edge.files import remove_drafts, sync
from edge.model import Model
from edge.profile import Profile

log = logging.getLogger(__name__)


def data_folder() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME", ""))  # the XDG specification says to ignore a relative path
    return (data if data.is_absolute() else Path.home() / ".local/share") / "voxverify"


def default_folder() -> Path:
    return data_folder() / "profiles"


def load_profiles(folder: str | os.PathLike[str] | None = None) -> list[Profile]:
    """Every `*.profile` in the folder (by default the commands' own), sorted by name."""
    return Store(folder).profiles()


class Store:
    """Profiles by name. A file that was copied in counts too, whatever it is called, if it ends in `.profile`."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = default_folder() if folder is None else Path(folder)

    def profiles(self, name: str | None = None, model: Model | None = None) -> list[Profile]:
        """All profiles, or the named one. With `model`, those that another model made are rebuilt and stored."""
        with self._locked():
            paths = self._files() if name is None else [self._file_of(name)]
            profiles = [_refreshed(path, model) for path in paths]
        return sorted(profiles, key=lambda profile: profile.name)

    def survey(self, model: Model | None = None) -> list[Profile | EdgeError]:
        """Each file's profile, or why it cannot be loaded. `model` is as for `profiles`."""
        found: list[Profile | EdgeError] = []
        with self._locked():
            for path in self._files():
                try:
                    found.append(_refreshed(path, model))
                except EdgeError as error:
                    found.append(error)
        return found

    def require_free(self, name: str) -> None:
        with self._locked():
            self._require_free(name)

    def add(self, profile: Profile) -> None:
        with self._changing(create=True):
            self._require_free(profile.name)
            profile.save(self._path(profile.name))

    def replace(self, profile: Profile) -> None:
        """Store the profile, whether or not its name is taken."""
        with self._changing(create=True):
            self._write(profile, instead_of=profile.name)

    def update(self, name: str, change: Callable[[Profile], Profile]) -> Profile:
        """Store `change(profile)`. Nobody else can alter the profile between the reading and the writing."""
        with self._changing():
            profile = change(_load(self._file_of(name)))
            if profile.name != name:
                self._require_free(profile.name)
            self._write(profile, instead_of=name)
        return profile

    def rename(self, name: str, new_name: str) -> None:
        self.update(name, lambda profile: dataclasses.replace(profile, name=new_name))

    def remove(self, name: str) -> None:
        """Remove a speaker. A file's name works too, since a damaged file cannot say whose it is."""
        with self._changing():
            paths = list(self._files_of(name)) or [path for path in self._files() if path.name == name]
            if not paths:
                raise self.nobody(name)
            for path in paths:
                path.unlink()

    def nobody(self, name: str | None = None) -> EdgeError:
        if name is None:
            return EdgeError(f"Nobody is enrolled in {self.folder}. Run `edge enroll NAME` first.")
        return EdgeError(f"Nobody named {name!r} is enrolled in {self.folder}. `edge profiles` lists the names.")

    def _write(self, profile: Profile, instead_of: str) -> None:
        """The new file is whole before an old one goes, so a kill at any moment loses nothing.

        A name keeps its file: a kill must not leave two that hold it, or neither would be used.
        """
        path = next(self._files_of(profile.name), self._path(profile.name))
        profile.save(path)
        for old in list(self._files_of(instead_of)):
            if old != path:
                old.unlink()

    def _path(self, name: str) -> Path:
        """The digest keeps names apart on any file system; the letters before it are only for people."""
        letters = re.sub(r"[^a-z0-9]+", "-", name.lower())[:32].strip("-") or "speaker"
        digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:16]
        return self.folder / f"{letters}-{digest}.profile"

    def _files(self) -> list[Path]:
        paths = self.folder.iterdir() if self.folder.exists() else []
        return sorted(path for path in paths if path.suffix == ".profile" and not path.name.startswith("."))

    def _files_of(self, name: str) -> Iterator[Path]:
        """The file at the name's own path, damaged or not, then any other that holds the name."""
        own = self._path(name)
        if own.exists():
            yield own
        for path in self._files():
            with suppress(EdgeError):
                if path != own and Profile.load(path).name == name:
                    yield path

    def _file_of(self, name: str) -> Path:
        for path in self._files_of(name):
            return path
        raise self.nobody(name)

    def _require_free(self, name: str) -> None:
        if any(self._files_of(name)):
            raise EdgeError(
                f"{name!r} is already enrolled. Choose another name, or use `edge enroll` with --add or --replace."
            )

    @contextmanager
    def _changing(self, create: bool = False) -> Iterator[None]:
        with self._locked(create):
            remove_drafts(self.folder)  # they hold speech, perhaps of someone who is being removed
            yield
            sync(self.folder)  # or a power cut could bring a deleted file back

    @contextmanager
    def _locked(self, create: bool = False) -> Iterator[None]:
        try:
            if create:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self.folder) if self.folder.exists() else nullcontext():
                yield
        except OSError as error:
            raise EdgeError(f"Cannot use the profile folder {self.folder}: {error.strerror}.") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The lock is on the folder itself: it leaves no file behind, and ends with its process."""
    import fcntl  # POSIX only, and the rest of `edge` imports anywhere

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _load(path: Path) -> Profile:
    try:
        return Profile.load(path)
    except EdgeError as error:
        raise EdgeError(f"{error} `edge profiles remove {shlex.quote(path.name)}` removes it.") from error


def _refreshed(path: Path, model: Model | None) -> Profile:
    stored = _load(path)
    profile = stored if model is None else rebuilt(stored, model)
    if profile is not stored:
        try:
            profile.save(path)
        except EdgeError as error:  # a read-only or full disk must not lock the family out
            log.warning("%s The profile of %r will be rebuilt at every start.", error, profile.name)
    return profile

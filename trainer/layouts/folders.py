"""A corpus that is a tree of folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import TrainerError
from trainer.layouts import Entry
from trainer.skips import skip

LAYOUT = "<speaker>/<session>/<file> or <speaker>/<file>"


def entries(folder: Path) -> Iterator[Entry]:
    for path in files(folder):
        if parts := path.relative_to(folder).parts[:-1]:
            *subset, speaker, session = parts if len(parts) > 1 else (*parts, "")
            yield Entry(path, speaker, session, tuple(subset))
        else:
            skip("file(s) outside any speaker's folder", path)


def files(folder: Path) -> Iterator[Path]:
    """All that are not hidden, at any depth and in a fixed order."""
    if not folder.is_dir():
        raise TrainerError(f"{folder} is not a folder.")
    return _walk(folder, set())


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(real := folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        skip("unreadable folder(s)", folder, f"{error.strerror}.")
        return
    if not paths:
        skip("empty folder(s)", folder)
    for path in paths:
        if path.name.startswith("."):
            skip("hidden file(s) or folder(s)", path)
        elif not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
            yield path
        elif path.resolve() in seen or real.is_relative_to(path.resolve()):
            skip("link(s) back to a folder that is read already", path)
        else:
            yield from _walk(path, seen)

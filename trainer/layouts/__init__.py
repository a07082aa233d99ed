"""The ways in which a corpus says who speaks where: folders, lists, Kaldi's data folders and trial lists."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Excerpt:
    """Stretches of a file that are heard end to end, so that one pass over the file reads them all."""

    file: Path
    spans: tuple[tuple[float, float], ...]  # start and end in seconds: in order, and none overlapping

    @property
    def name(self) -> str:
        return f"{self.file.name} {self.spans}"


class Entry(NamedTuple):
    """A recording as its corpus lists it. Nobody has opened it yet."""

    path: Path | Excerpt
    speaker: str
    session: str = ""
    subset: tuple[str, ...] = ()  # the folders above the speaker's

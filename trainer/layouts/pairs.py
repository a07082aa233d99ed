"""A list of trials as VoxCeleb has them: `1 a.wav b.wav` for one speaker, and 0 for two."""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from trainer.errors import TrainerError
from trainer.layouts.text import Table, located
from trainer.skips import skip

DELIMITERS = "\t;, "
LABELS = dict.fromkeys(("1", "1.0", "true", "target"), True) | dict.fromkeys(("0", "0.0", "false", "nontarget"), False)
FORM = "`1 a.wav b.wav` for one speaker, or with 0 for two"


class Pair(NamedTuple):
    is_target: bool
    enrolment: Path
    test: Path


def read_pairs(path: Path, folder: Path) -> list[Pair]:
    """The list's paths start from `folder`."""
    table, pairs = Table(path), []
    if not (found := table.find(DELIMITERS, _is_trial)):
        raise TrainerError(f"{path} is not a list of trials. Write each line as {FORM}.")
    delimiter, (first, _) = found
    file = cache(partial(located, folder.absolute()))  # a file is in many trials
    for line, cells in table.rows(delimiter):
        if line < first:
            skip("line(s) above the first trial", f"{path}:{line}")
        elif _is_trial(cells):
            pairs.append(Pair(LABELS[cells[0].casefold()], file(cells[1]), file(cells[2])))
        else:
            raise table.error(line, f"a trial is {FORM}. Quote a path that holds {delimiter!r}")
    return pairs


def _is_trial(cells: list[str]) -> bool:
    return len(cells) == 3 and all(cells) and cells[0].casefold() in LABELS

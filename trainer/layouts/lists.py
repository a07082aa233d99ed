"""A corpus that is a CSV or TSV list of files."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from trainer.errors import TrainerError
from trainer.layouts import Entry
from trainer.layouts.text import Table, located
from trainer.skips import skip

DELIMITERS = "\t;,"
HEADINGS = {
    "path": ("path", "filepath", "file", "filename", "audio", "wav"),
    "speaker": ("speaker", "speakerid", "speakername", "spk", "spkid"),
    "session": ("session", "sessionid"),
}
"""In the order of a list without a header. Where a list has two headings for a column, the earlier one here counts."""

log = logging.getLogger(__name__)


def entries(path: Path) -> Iterator[Entry]:
    table, spellings = Table(path), dict[str, str]()
    delimiter, first, headings = _header(table)
    columns = _columns(headings)
    for line, cells in table.rows(delimiter):
        if line < first:
            continue
        if len(cells) > len(headings):
            raise table.error(
                line, f"{len(cells)} cells for {len(headings)} columns. Quote those that hold {delimiter!r}"
            )
        row = {name: cells[index] for name, index in columns.items() if index < len(cells)}
        if not (row.get("path") and (speaker := row.get("speaker"))):
            skip("row(s) without a path or a speaker", f"{path}:{line}")
            continue
        if (other := spellings.setdefault(speaker.casefold(), speaker)) != speaker:
            raise table.error(line, f"{speaker!r} is {other!r} further up. Spell one speaker alike, or two apart")
        yield Entry(located(path.parent, row["path"]), speaker, row.get("session", "").casefold())


def _header(table: Table) -> tuple[str, int, list[str]]:
    """The delimiter, the first line of data, and the headings."""
    if found := table.find(DELIMITERS, lambda cells: {"path", "speaker"} <= _columns(cells).keys()):
        delimiter, (line, headings) = found
        return delimiter, line + 1, headings
    folder = table.path.parent
    if found := table.find(DELIMITERS, lambda cells: len(cells) > 1 and os.path.isfile(located(folder, cells[0]))):  # noqa: PTH113 (Path.is_file raises on a long name)
        log.warning("%s has no header that names `path` and `speaker`, so its columns count in that order.", table.path)
        return found[0], 1, [*HEADINGS]
    raise TrainerError(
        f"{table.path} is not a list of recordings: start it with the header `path,speaker` or `path,speaker,session`. "
        "For a list of trials, run `trainer evaluate MODEL FOLDER --trials LIST`."
    )


def _columns(headings: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", heading.casefold()) for heading in headings]
    return {name: plain.index(way) for name, ways in HEADINGS.items() for way in reversed(ways) if way in plain}

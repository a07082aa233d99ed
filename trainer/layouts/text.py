"""Lines and cells of the text files that list recordings."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from edge.files import read_limited
from trainer.errors import TrainerError
from trainer.skips import collected, skip

FILE_LIMIT = 512 << 20
TITLE_ROWS = 20

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


class Table:
    def __init__(self, path: Path) -> None:
        self.path, way_out = path, 'Save it as UTF-8; a spreadsheet calls that "CSV UTF-8".'
        try:
            self.lines = [line.decode("utf-8-sig") for line in read_limited(path, FILE_LIMIT).splitlines(True)]
        except UnicodeError as error:
            raise TrainerError(f"{path} is not text in UTF-8. {way_out}") from error
        if any("\0" in line for line in self.lines):
            raise TrainerError(f"{path} is not text in UTF-8. {way_out}")

    def rows(self, delimiter: str) -> Iterator[Row]:
        """Those that hold anything, less the blanks around each cell and the empty cells at the end."""
        reader, line = csv.reader(self.lines, delimiter=delimiter, skipinitialspace=True), 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if reader.line_num > line:  # a stray quote would otherwise swallow rows unnoticed
                    skip("run(s) of lines inside a quoted cell", f"{self.path}:{line + 1}-{reader.line_num}")
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"{error}. Check its quotes") from error

    def find(self, delimiters: Sequence[str], fits: Callable[[list[str]], bool]) -> tuple[str, Row] | None:
        """The first delimiter that gives such a row near the top, and that row."""
        for delimiter in delimiters:
            with collected(), suppress(TrainerError):  # quotes make no sense under the wrong delimiter
                for row in islice(self.rows(delimiter), TITLE_ROWS):
                    if fits(row[1]):
                        return delimiter, row
        return None

    def error(self, line: int, problem: str) -> TrainerError:
        return TrainerError(f"{self.path}, line {line}: {problem}.")


def located(folder: Path, written: str) -> Path:
    """A path as a list has it, with either kind of slash."""
    return folder / written.replace("\\", "/")

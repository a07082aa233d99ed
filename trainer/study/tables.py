"""Results as CSV."""

import csv
from collections.abc import Mapping, Sequence
from io import StringIO

FORMULA_STARTS = tuple("=+-@\t\r")


def as_csv(rows: Sequence[Mapping[str, object]]) -> bytes:
    writer = csv.writer(file := StringIO())
    writer.writerow(rows[0])
    writer.writerows(map(_cell, row.values()) for row in rows)
    return file.getvalue().encode(errors="replace")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and value.startswith(FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return round(value, 4) if isinstance(value, float) else value

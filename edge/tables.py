"""TOML tables as dataclasses. A misspelt key or a wrong value is an error, never a silent default.

The trainer's plans and the simulator's scenarios are read with this. Nothing on the device imports it.
"""

import tomllib
from collections.abc import Callable
from dataclasses import MISSING, field, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from edge.errors import EdgeError
from edge.files import read_limited

FILE_LIMIT = 1 << 20
WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}

Result = TypeVar("Result")


def between(low: float, high: float, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def one_of(*choices: str | int, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"choices": choices})


def require(holds: bool, where: str, wanted: str, value: object) -> None:
    if not holds:
        raise EdgeError(f"{where} must be {wanted}, not {value!r:.80}.")


def lowered(table: Any, where: str) -> dict[str, Any]:
    require(isinstance(table, dict), where, "a table", table)
    result = {key.lower(): value for key, value in table.items()}
    require(len(result) == len(table), f"each key of {where}", "given once", list(table))
    return result


def read_toml(path: Path, build: Callable[[dict[str, Any]], Result]) -> Result:
    """What `build` makes of the file's table. Every error names the file."""
    try:
        table = tomllib.loads(read_limited(path, FILE_LIMIT).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise EdgeError(f"{path} is not TOML in UTF-8: {error}.") from error
    try:
        return build(table)
    except EdgeError as error:
        raise EdgeError(f"{path}: {error}") from error


def read_table(kind: Any, table: Any, where: str) -> Any:
    """An instance of the dataclass `kind`. Keys and choices may be in any letter case."""
    table, known = lowered(table, where), {item.name: item for item in fields(kind)}
    for key in table:
        require(key in known, f"a key of {where}", f"one of {', '.join(known)}", key)
    for name, item in known.items():
        if name not in table and item.default is MISSING:
            raise EdgeError(f"{where} needs `{name}`.")
    values = {
        key: _value(known[key].type, value, f"{where}.{key}", **known[key].metadata) for key, value in table.items()
    }
    try:
        return kind(**values)
    except EdgeError as error:
        raise EdgeError(f"{where}: {error}") from error


def _value(kind: Any, value: Any, where: str, **limits: Any) -> Any:
    if isinstance(kind, UnionType):  # optional; TOML has no None
        kind = get_args(kind)[0]
    if is_dataclass(kind):
        return read_table(kind, value, where)
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_value(get_args(kind)[0], item, f"{where}[{n}]") for n, item in enumerate(items, 1))
    if get_origin(kind) is dict:
        require(isinstance(value, dict), where, "a table", value)
        for key in value:
            require(key.isprintable(), f"a key of {where}", "printable", key)
        return {key: _value(get_args(kind)[1], item, f"{where}.{key}") for key, item in value.items()}
    return _scalar(kind, value, where, **limits)


def _scalar(kind: type, value: Any, where: str, **limits: Any) -> Any:
    require(type(value) is kind or (kind, type(value)) == (float, int), where, WORDS[kind], value)
    if kind is str:
        require(value.isprintable(), where, "printable (write a path with / or in 'single quotes')", value)
    if "range" in limits:
        low, high = limits["range"]
        require(low <= value <= high, where, f"{low:.12g} to {high:.12g}", value)
    if "choices" in limits:
        value = value.lower() if kind is str else value
        require(value in limits["choices"], where, f"one of {', '.join(map(str, limits['choices']))}", value)
    return value

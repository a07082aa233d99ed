"""Counts and names whatever a command leaves out, also on its workers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

NAMED = 5  # of a kind; --verbose names the rest

Skips = dict[tuple[str, str], str]
"""By kind and name: the cause, where the kind does not say it all."""

log = logging.getLogger(__name__)
_current: ContextVar[Skips | None] = ContextVar("skips", default=None)


def skip(kind: str, name: object, cause: object = "") -> None:
    """`kind` follows a count, as in "hidden file(s)"."""
    if (skips := _current.get()) is None:
        _report({(kind, str(name)): str(cause)})
    else:
        skips[kind, str(name)] = str(cause)


@contextmanager
def collected() -> Iterator[Skips]:
    token = _current.set(skips := Skips())
    try:
        yield skips
    finally:
        _current.reset(token)


@contextmanager
def reported() -> Iterator[None]:
    """Ends with a line for each kind. It does so on an error too, which they may explain."""
    with collected() as skips:
        try:
            yield
        finally:
            _report(skips)


def _report(skips: Skips) -> None:
    for kind in dict.fromkeys(kind for kind, _ in skips):
        names = [name for other, name in skips if other == kind]
        shown = names if log.isEnabledFor(logging.INFO) else names[:NAMED]
        more = " and more, which --verbose names" if len(shown) < len(names) else ""
        line = f"Skipped {len(names)} {kind}: {', '.join(shown)}{more}. {skips[kind, names[0]]}"
        log.warning("%s", line.rstrip())

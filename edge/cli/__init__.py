"""The `edge` command. Scripts act on its exit code, so no failure may look like an accept or a reject."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from edge.cli.arguments import parse
from edge.cli.output import Exit, Notes, note
from edge.errors import EdgeError

atexit.register(gc.freeze)  # Python's last search for garbage would be a twelfth of `edge verify`


def main(argv: Sequence[str] | None = None) -> int:
    if sys.stderr is None:  # started with 2>&-
        sys.stderr = io.StringIO()
    logging.basicConfig(handlers=[Notes()])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in any script, under any locale
    try:
        args = parse(argv)
        # Only the chosen command is imported, so none pays for another's start or needs another's extra.
        return getattr(importlib.import_module(f"edge.cli.{args.command}"), args.command)(args)
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:  # the reader has left, as `head` does: nothing to report
        return _failed(None)
    except (EdgeError, OSError) as error:
        return _failed(str(error))
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and str(error.name).startswith(("wyoming", "paho")):
            return _failed("This needs the `serve` extra. In the voxverify folder, run `pip install '.[serve]'`.")
        return _failed(f"Unexpected {type(error).__name__}: {error}")


def _failed(message: str | None) -> int:
    if message:
        with suppress(OSError):
            note(f"edge: {message}")
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, complain, and change the exit code
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return Exit.ERROR

"""The `trainer` command."""

import logging
import sys
from collections.abc import Sequence

from edge import EdgeError
from trainer.cli import deploy
from trainer.cli.arguments import parse

ERROR, INTERRUPTED = 2, 130
EXTRAS = {"torch": "learn", "distributed": "cluster", "dask": "cluster"}


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="trainer: %(message)s")
    args = parse(argv)
    try:
        if args.command == "deploy":
            return deploy.deploy(args)
        from trainer.cli import commands  # here, so that --help works without the extras

        return commands.run(args)
    except KeyboardInterrupt:
        return INTERRUPTED
    except ModuleNotFoundError as error:
        extra = EXTRAS.get(error.name or "", "train")
        message = f"This needs {error.name}. In the voxverify checkout, run: pip install '.[{extra}]'"
    except (EdgeError, OSError) as error:
        message = str(error)
    print(f"trainer: {message}", file=sys.stderr)
    return ERROR

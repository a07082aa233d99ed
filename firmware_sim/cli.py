"""The `firmware-sim` command."""

import io
import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from edge import EdgeError
from firmware_sim.bench import Benchmark, bench
from firmware_sim.boards import BOARDS
from firmware_sim.errors import SimulatorError
from firmware_sim.report import Report
from firmware_sim.scenario import EXAMPLES, Scenario
from firmware_sim.simulation import Simulation

HELD, FAILED, ERROR, INTERRUPTED = 0, 1, 2, 130
PICTURES = (".png", ".svg", ".pdf")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name in any script, under any locale
    try:
        result = args.run(args)
        print(json.dumps(asdict(result) | {"failures": result.failures}) if args.json else result, flush=True)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (EdgeError, OSError, UnicodeError) as error:
        print(f"firmware-sim: {error}", file=sys.stderr)
        return ERROR
    for failure in result.failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return FAILED if result.failures else HELD


def _run(args: Namespace) -> Report:
    if args.plot and args.plot.suffix.lower() not in PICTURES:
        raise SimulatorError(f"The plot's name must end in {', '.join(PICTURES)}, not {args.plot.name!r}.")
    if args.plot and find_spec("matplotlib") is None:
        raise SimulatorError("The plot needs matplotlib. In the voxverify folder, run: pip install '.[train]'")
    changes = {key: value for key in ("board", "model") if (value := getattr(args, key))}
    simulation = Simulation(Scenario.load(args.scenario, **changes))
    report = simulation.run()
    if args.plot:
        from firmware_sim.plot import timeline

        timeline(simulation, report).savefig(args.plot)
    return report


def _bench(args: Namespace) -> Benchmark:
    logging.basicConfig(format="firmware-sim: %(message)s", level=logging.INFO)
    return bench(BOARDS[args.board], args.model or "default")


def _model(name: str) -> str:
    """A folder given here starts from the working directory, not from the scenario's."""
    return str(Path(name).absolute()) if Path(name).is_dir() else name


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="firmware-sim", description="The real runtime on a simulated board.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser("run", help="play a scenario, and check what it expects")
    run.add_argument("scenario", help=f"a TOML file, or an example: {', '.join(EXAMPLES)}")
    run.add_argument("--plot", type=Path, metavar="FILE", help=f"draw the timeline ({', '.join(PICTURES)})")
    count = commands.add_parser("bench", help="count instructions and memory under qemu-user")
    for command, action in ((run, _run), (count, _bench)):
        command.set_defaults(run=action)
        command.add_argument("--board", choices=BOARDS, required=command is count)
        command.add_argument("--model", type=_model, metavar="NAME_OR_DIR", help="a bundled model, or a model's folder")
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser

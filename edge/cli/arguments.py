"""The command line's grammar."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from threading import TIMEOUT_MAX

from edge.audio import STDIN
from edge.blocks import HIGHEST_RATE, LOWEST_RATE


def _number(kind: Callable[[str], float], low: float, high: float, wanted: str) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low < (value := kind(text)) < high:
            raise ArgumentTypeError(f"{text} is not {wanted}")
        return value

    return number


_probability = _number(float, 0, 1, "between 0 and 1")
_hertz = _number(int, LOWEST_RATE - 1, HIGHEST_RATE + 1, f"a sample rate from {LOWEST_RATE} to {HIGHEST_RATE}")
_seconds = _number(float, 0, TIMEOUT_MAX, "a positive number of seconds")

OPTIONS: dict[str, dict] = {
    "--profiles": {"metavar": "DIR", "help": "the profile folder (default: voxverify/profiles in your data folder)"},
    "--model": {"metavar": "NAME_OR_DIR", "help": "a bundled model or a folder (default: the installed model)"},
    "--json": {"action": "store_true", "help": "print one JSON object per line"},
    "--device": {"metavar": "NAME", "help": "part of the microphone's name"},
    "--wait": {"action": "store_true", "help": "wait for a microphone that is not plugged in yet"},
    "--rate": {"metavar": "HZ", "type": _hertz, "help": "standard input is raw mono 16-bit audio at this rate"},
    "--speaker": {"metavar": "NAME", "help": "accept only this speaker (default: anyone enrolled)"},
    "--false-accept": {
        "metavar": "RATE",
        "type": _probability,
        "help": "the share of an impostor's attempts that may be accepted (default: the model's, usually 0.01)",
    },
    "--timeout": {"metavar": "SECONDS", "type": _seconds, "help": "exit with 3 if nothing is decided in this time"},
    "--discard-audio": {"action": "store_true", "help": "keep no speech; another model then needs a new enrolment"},
    "--on-accept": {
        "metavar": "CMD",
        "help": "run this on each accept, without a shell, with VOXVERIFY_SPEAKER and VOXVERIFY_SCORE set",
    },
    "--mqtt": {
        "metavar": "URL",
        "help": "publish decisions to mqtt[s]://[USER@]HOST[:PORT][/NAME]; the password is in VOXVERIFY_MQTT_PASSWORD",
    },
}
COMMON = ("--profiles", "--model", "--json")
RECORDING = ("--device", "--wait", "--rate")
DECIDING = ("--speaker", "--false-accept")
ACTING = ("--on-accept", "--mqtt")
AUDIO_HELP = "an audio file, or - for standard input (default: the microphone)"


def _parser(name: str, summary: str, *options: str) -> ArgumentParser:
    parser = ArgumentParser(prog=f"edge {name}", description=summary)
    parser.set_defaults(command=name)
    for option in options:
        parser.add_argument(option, **OPTIONS[option])
    return parser


def _demo() -> ArgumentParser:
    return _parser("demo", "enrol and verify the bundled samples", "--model", "--false-accept", "--json")


def _enroll() -> ArgumentParser:
    parser = _parser("enroll", "learn a speaker's voice", *COMMON, *RECORDING)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("audio", metavar="AUDIO", nargs="*", default=[], help=AUDIO_HELP)
    _add_keeping(parser)
    return parser


def _add_keeping(parser: ArgumentParser) -> None:
    parser.add_argument("--discard-audio", **OPTIONS["--discard-audio"])
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--add", action="store_true", help="add a take to the profile of this name")
    existing.add_argument("--replace", action="store_true", help="replace the profile of this name")


def _verify() -> ArgumentParser:
    parser = _parser("verify", "decide once who is speaking", "--timeout", *DECIDING, *COMMON, *RECORDING)
    parser.add_argument("audio", metavar="AUDIO", nargs="?", help=AUDIO_HELP)
    parser.epilog = "exit codes: 0 accept, 1 reject, 2 error, 3 too little speech or time ran out"
    return parser


def _listen() -> ArgumentParser:
    parser = _parser("listen", "print a decision for each attempt", *DECIDING, *ACTING, *COMMON, *RECORDING)
    parser.add_argument("audio", metavar="AUDIO", nargs="?", help=AUDIO_HELP)
    return parser


def _profiles() -> ArgumentParser:
    parser = _parser("profiles", "list, remove or rename speakers", "--profiles", "--json")
    parser.usage = "%(prog)s [options] [remove NAME | rename NAME NEW_NAME]"
    parser.add_argument("action", nargs="?", choices=["remove", "rename"], help="without one, list the speakers")
    parser.add_argument("names", metavar="NAME", nargs="*", default=[])
    return parser


def _doctor() -> ArgumentParser:
    parser = _parser("doctor", "check the microphone, the model and this machine's speed", "--device", *COMMON)
    seconds = _number(float, 0, 60, "a number of seconds under 60")
    parser.add_argument("--seconds", metavar="S", type=seconds, default=3.0, help="how long to record (default: 3)")
    return parser


def _install() -> ArgumentParser:
    parser = _parser("install", "check a model and switch the commands to it", "--profiles", "--json")
    parser.add_argument("source", metavar="MODEL", nargs="?", help="a bundled model or a model's folder")
    parser.add_argument("--rollback", action="store_true", help="go back to the model before this one")
    parser.add_argument("--force", action="store_true", help="switch even if a profile cannot be rebuilt")
    return parser


def _serve() -> ArgumentParser:
    parser = _parser("serve", "guard a Wyoming speech-to-text service", *DECIDING, *ACTING, *COMMON)
    parser.add_argument("--uri", default="tcp://127.0.0.1:10301", help="where to listen (default: %(default)s)")
    parser.add_argument("--upstream", metavar="URI", required=True, help="the service, as tcp://HOST:PORT")
    parser.add_argument("--pass-all", action="store_true", help="pass everyone's transcripts, and only say who spoke")
    parser.add_argument("--enroll", metavar="NAME", help="learn this speaker's voice through a satellite, then exit")
    _add_keeping(parser)
    return parser


COMMANDS = _demo, _enroll, _verify, _listen, _profiles, _doctor, _install, _serve


def parse(argv: Sequence[str] | None) -> Namespace:
    """Each command has a parser of its own: argparse's subparsers refuse an option between two positionals."""
    argv = sys.argv[1:] if argv is None else argv
    commands = {parser.get_default("command"): parser for parser in (build() for build in COMMANDS)}
    overview = ArgumentParser(prog="edge", description="Offline speaker verification.")
    listing = overview.add_subparsers(dest="command", required=True)
    for name, parser in commands.items():
        listing.add_parser(name, help=parser.description)
    parser = commands[overview.parse_args(argv[:1]).command]
    args, rest = parser.parse_known_args(argv[1:])
    if rest:  # only then, since this parser drops a `--` that comes before the first positional
        args = parser.parse_intermixed_args(argv[1:])
    if "audio" in args:
        _check_source(parser, args)
    if args.command == "install" and args.rollback == (args.source is not None):
        parser.error("give either MODEL or --rollback")
    if args.command == "serve" and args.enroll is None and (args.add or args.replace or args.discard_audio):
        parser.error("--add, --replace and --discard-audio are for --enroll")
    return args


def _check_source(parser: ArgumentParser, args: Namespace) -> None:
    paths = args.audio if isinstance(args.audio, list) else [] if args.audio is None else [args.audio]
    if args.rate and STDIN not in paths:
        parser.error("--rate describes raw standard input, so AUDIO must be -")
    if paths and (args.device or args.wait):
        parser.error("--device and --wait are for the microphone, so give no AUDIO")

"""The command line's grammar."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path

from firmware_sim.boards import BOARDS
from trainer.cli import deploy
from trainer.plan import FAMILIES

CORPUS_HELP = "a folder of <speaker>/<session>/<file> or <speaker>/<file>; a CSV or TSV list; or a Kaldi data folder"


def _seed(text: str) -> int:
    if not 0 <= (seed := int(text)) < 2**31:
        raise ArgumentTypeError(f"{text} is not a seed from 0 to {2**31 - 1}")
    return seed


def _clip_seconds(text: str) -> float:
    if not 0.5 <= (seconds := float(text)) <= 60:
        raise ArgumentTypeError(f"{text} is not from 0.5 to 60 seconds")
    return seconds


def _positive(text: str) -> float:
    if not 0 < (number := float(text)) < math.inf:
        raise ArgumentTypeError(f"{text} is not a number above zero")
    return number


def _families(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if not names or not set(names) <= set(FAMILIES):
        raise ArgumentTypeError(f"{text!r} is not a list of families from {','.join(FAMILIES)}")
    return [family for family in FAMILIES if family in names]


OPTIONS: dict[str, dict] = {
    "--plan": {
        "metavar": "FILE",
        "type": Path,
        "help": "the features and sizes (default: MFCC with deltas, and a GMM)",
    },
    "--encoder": {"metavar": "ONNX", "type": Path, "help": "a pretrained WeSpeaker or 3D-Speaker encoder"},
    "--rooms": {"metavar": "DIR", "type": Path, "help": "impulse responses, a folder per room, beside synthetic ones"},
    "--noise": {"metavar": "DIR", "type": Path, "help": "recorded noise, beside synthetic noise"},
    "--false-accept": {"metavar": "RATE", "type": float, "default": 0.01, "help": "the model's default promise (0.01)"},
    "--cache": {"metavar": "DIR", "type": Path, "help": "keep examples and checkpoints here, also after success"},
    "--seed": {"type": _seed, "default": 0, "help": "the same input and seed give the same result (0)"},
    "--clip-seconds": {"metavar": "S", "type": _clip_seconds, "default": 3.0, "help": "the length of a test clip (3)"},
    "--sample-rate": {"type": int, "choices": (8000, 16000), "default": 16000, "help": "of the features (16000)"},
    "--target-eer": {"metavar": "PERCENT", "type": _positive, "help": "pick the cheapest set that reaches this EER"},
    "--max-cost": {
        "metavar": "MS",
        "type": _positive,
        "default": math.inf,
        "help": "pick the best set within this many ms of CPU per second of speech",
    },
    "--families": {
        "metavar": "LIST",
        "type": _families,
        "default": FAMILIES,
        "help": f"search only these, with commas between ({','.join(FAMILIES)})",
    },
    "--learned": {
        "metavar": "MODEL",
        "action": "append",
        "default": [],
        "help": "rank this model's trained network too; may be repeated",
    },
    "--board": {"choices": BOARDS, "help": "take the cost from instructions on this emulated board (needs qemu)"},
    "--confirm-all": {"action": "store_true", "help": "run trials on every candidate, not only the finalists"},
    "--trials": {
        "metavar": "LIST",
        "type": Path,
        "help": "score these `1 a.wav b.wav` lines. Their paths start from the folder CORPUS",
    },
    "--scheduler": {"metavar": "ADDRESS", "help": "work on this Dask cluster, in place of this machine's cores"},
    "--verbose": {"action": "store_true", "help": "name all that is skipped, not only the first few of each kind"},
    "--json": {"action": "store_true", "help": "print the result as JSON"},
}


def parse(argv: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser(prog="trainer", description="Choose, train and evaluate speaker verification models.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str, output: str, *options: str) -> ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.add_argument("-o", "--output", metavar=output, type=Path, required=True)
        for option in (*options, "--scheduler", "--verbose"):
            subparser.add_argument(option, **OPTIONS[option])
        return subparser

    question = "--target-eer", "--max-cost", "--families", "--learned", "--encoder", "--board", "--confirm-all"
    study = "--sample-rate", "--clip-seconds", "--seed"
    summary = "find the cheapest features that are accurate enough"
    select = command("select-features", summary, "DIR", *question, "--rooms", "--noise", *study)
    select.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+", help=CORPUS_HELP)

    options: tuple[str, ...] = "--plan", "--encoder", "--rooms", "--noise", "--false-accept", "--cache", "--seed"
    train = command("train", "train, calibrate and export a model", "MODEL", *options)
    train.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+", help=CORPUS_HELP)

    options = "--trials", "--clip-seconds", "--json"
    evaluate = command("evaluate", "measure a model's errors on a corpus", "DIR", *options)
    evaluate.add_argument("model", metavar="MODEL", help="a bundled model or a model's folder")
    evaluate.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+", help=CORPUS_HELP)

    analyze = command("analyze", "redraw the papers' experiments on a corpus", "DIR", *study)
    analyze.add_argument("corpora", metavar="CORPUS", type=Path, nargs="+", help=CORPUS_HELP)

    deploy.add_arguments(commands.add_parser("deploy", help=deploy.SUMMARY, description=deploy.SUMMARY))
    return parser.parse_args(argv)

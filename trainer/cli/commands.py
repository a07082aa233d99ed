"""What each command does with its arguments. Each returns its exit code."""

import json
import logging
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace

from edge import Model
from trainer import skips
from trainer import train as training
from trainer.analysis import run as analysis
from trainer.augment import Acoustics
from trainer.corpus import read_corpora
from trainer.errors import TrainerError
from trainer.evaluation import protocol
from trainer.evaluation import run as evaluation
from trainer.layouts.pairs import read_pairs
from trainer.outputs import scratch
from trainer.plan import CHEAP_MODEL, Plan
from trainer.selection.question import Question
from trainer.selection.run import select

TARGET_MISSED = 1
FEW_OWNERS = 0.5

log = logging.getLogger(__name__)


def run(args: Namespace) -> int:
    skips.log.setLevel(logging.INFO if args.verbose else logging.WARNING)
    commands = {"select-features": select_features, "train": train, "evaluate": evaluate, "analyze": analyze}
    with skips.reported(), ExitStack() as stack:
        if args.scheduler:
            from trainer.cluster import on_cluster  # here, because it needs an extra

            stack.enter_context(on_cluster(args.scheduler))
        return commands[args.command](args)


def select_features(args: Namespace) -> int:
    report = select(
        read_corpora(args.corpora),
        args.output,
        Question(args.target_eer, args.max_cost),
        families=args.families,
        learned=args.learned,
        encoder=args.encoder,
        confirm_all=args.confirm_all,
        board=args.board,
        sample_rate=args.sample_rate,
        clip_seconds=args.clip_seconds,
        acoustics=Acoustics.load(args.sample_rate, args.rooms, args.noise) if args.rooms or args.noise else None,
        seed=args.seed,
    )
    for warning in report.warnings():
        log.warning("%s", warning)
    print(f"{report.summary()}\nThe evidence is in {args.output / 'report.html'}.")
    return 0 if report.answer.met else TARGET_MISSED


def train(args: Namespace) -> int:
    plan = Plan.load(args.plan) if args.plan else Plan.reusing(CHEAP_MODEL) if args.encoder else Plan()
    if args.encoder:
        plan = replace(plan, encoder=str(args.encoder.resolve()))
    output = args.output.resolve()
    cache = args.cache or output.with_name(f".{output.name}-cache")
    calibration, owners = training.train(
        read_corpora(args.corpora),
        plan,
        args.output,
        acoustics=Acoustics.load(plan.framing.sample_rate, args.rooms, args.noise),
        cache=cache,
        false_accept=args.false_accept,
        seed=args.seed,
    )
    if not args.cache and cache.exists():
        with scratch(cache.parent) as doomed:  # moved first, since a half-deleted cache could pass for a whole one
            cache.rename(doomed / cache.name)
    print(
        f"Wrote {args.output}. It promises a false-accept rate of {calibration.false_accept:g} by default, "
        f"and its data supports rates down to {calibration.lowest_false_accept:g}.\n"
        f"At the default rate it accepts {owners:.0%} of the held-out owners' attempts, most of them in rooms or noise."
    )
    if owners < FEW_OWNERS and not (plan.learned or plan.encoder):
        log.warning('A GMM alone hears the room as much as the voice. Try a plan with: [learned] trained = "default"')
    return 0


def evaluate(args: Namespace) -> int:
    model = Model.load(args.model)
    if not args.trials:
        trials = protocol.of_corpus(read_corpora(args.corpora), model.sample_rate, args.clip_seconds)
    elif len(args.corpora) == 1 and args.corpora[0].is_dir():
        trials = protocol.of_pairs(read_pairs(args.trials, args.corpora[0]), model.sample_rate)
    else:
        raise TrainerError("With --trials, CORPUS is the one folder that the list's paths start from.")
    report = evaluation.evaluate(model, trials, args.output)
    print(json.dumps(report) if args.json else evaluation.summary(report))
    return 0


def analyze(args: Namespace) -> int:
    recordings = read_corpora(args.corpora)
    table = analysis.analyze(
        recordings, args.output, sample_rate=args.sample_rate, clip_seconds=args.clip_seconds, seed=args.seed
    )
    print(f"{analysis.summary(table)}\nThe figures and tables are in {args.output}.")
    return 0

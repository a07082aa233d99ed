"""`trainer train`: from recordings and a plan to a model's folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.policy import HIGHEST_RATE, Calibration
from trainer.augment import Acoustics
from trainer.background import feature_centres, nuisance_directions, train_ubm
from trainer.calibration import fit_penalty, fit_thresholds, owners_accepted
from trainer.corpus import Recording, by_corpus, by_speaker
from trainer.encoder.stream import fit_encoder
from trainer.errors import TrainerError
from trainer.export import export, require_replaceable
from trainer.extract import FrontEnd
from trainer.fusion import fit_fusion
from trainer.graphs.assembly import Parts
from trainer.graphs.features import add_frames
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder
from trainer.holdout import LEAST_SECONDS, USUAL_RATE, folder_name, hold_out, supported_rate
from trainer.learning.stream import learn, reused
from trainer.plan import Plan
from trainer.rehearsal import FLAW_ROUNDS, ROUNDS, rehearse
from trainer.streams.gmm import GmmStream
from trainer.trust import ENCODER, GMM, NETWORK
from trainer.workers import in_parallel


def train(
    recordings: Sequence[Recording],
    plan: Plan,
    folder: Path,
    *,
    acoustics: Acoustics,
    cache: Path,
    false_accept: float = USUAL_RATE,
    seed: int = 0,
) -> tuple[Calibration, float]:
    """Returns the calibration, and the share of the held-out owners' attempts that it accepts."""
    require_replaceable(folder)
    learned, known = reused(plan)
    training, held = hold_out(recordings, seed, known)
    lowest = _lowest_rate(held, false_accept)

    encoder = fit_encoder(Path(plan.encoder), training, acoustics, seed) if plan.encoder else None
    if plan.learned and not learned:
        learned = learn(training, plan.framing, plan.learned, acoustics, seed, cache)
    centres, signal = feature_centres(training, plan), Signal(Builder(), plan.framing)
    add_frames(signal, plan.features, centres)
    front_end = FrontEnd.of(signal)
    ubm = train_ubm(training, front_end, plan.gaussians, acoustics, seed, cache)
    nuisance = nuisance_directions(training, front_end, ubm, 0 if learned else plan.nuisance, acoustics, seed)
    parts = Parts(plan, centres, GmmStream(ubm, plan.framing.count, nuisance), learned, encoder)

    graphs, kinds = parts.graphs(), (*ROUNDS, *FLAW_ROUNDS) if learned else ROUNDS
    jobs = [(corpus, graphs, acoustics, kinds, seed + index) for index, corpus in enumerate(by_corpus(held).values())]
    attempts = [attempt for corpus in in_parallel(rehearse, jobs, "calibrating") for attempt in corpus]
    usual = [attempt for attempt in attempts if not attempt.flawed]
    trust = ENCODER if encoder else NETWORK if learned else GMM
    fusion = fit_fusion(usual, seed, parts.context(), trust)
    calibration = fit_thresholds(usual, fusion, false_accept, lowest, trust)
    penalty = fit_penalty([attempt for attempt in attempts if attempt.flawed], fusion, calibration)

    record = {
        "seed": seed,
        "corpora": _described(training),
        "calibration_speakers": list(by_speaker(held)),
        "training_speakers": "/".join(sorted({*known, *map(folder_name, by_speaker(training))})),
    }
    export(folder, plan, replace(parts, fusion=fusion, penalty=penalty).graphs(), calibration, record)
    return calibration, owners_accepted(usual, fusion, calibration)


def _lowest_rate(held: Sequence[Recording], wanted: float) -> float:
    counts = [len(by_speaker(corpus)) for corpus in by_corpus(held).values()]
    lowest = supported_rate(counts)
    if not lowest <= wanted <= HIGHEST_RATE:
        way_out = f", or pass --false-accept {lowest:g}" if lowest <= HIGHEST_RATE else ""
        raise TrainerError(
            f"Cannot promise a false-accept rate of {wanted:g}: {sum(counts)} held-out speakers support {lowest:g} "
            f"at the lowest. Add speakers who are new to the model, with {LEAST_SECONDS:g} s of audio each{way_out}."
        )
    return lowest


def _described(recordings: Sequence[Recording]) -> dict[str, Any]:
    return {
        name: {"speakers": len(by_speaker(corpus)), "hours": round(sum(r.seconds for r in corpus) / 3600, 2)}
        for name, corpus in by_corpus(recordings).items()
    }

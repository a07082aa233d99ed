"""Where the learned stream comes from: training, which needs torch, or a model that has one already."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge

from edge.graph import Tensors
from edge.model import MANIFEST, Model
from edge.pipeline import Pipeline, stacked
from trainer.augment import Acoustics
from trainer.corpus import Recording, decode
from trainer.errors import TrainerError
from trainer.extract import batches, opened
from trainer.families.learned import Network, add_learned_frames
from trainer.flaws import DROWNED_DB, FLAWS
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder, parameters
from trainer.graphs.voice import voice_graph
from trainer.learning.examples import cached_examples
from trainer.plan import Framing, Learned, Plan
from trainer.streams.cohort import Cohort
from trainer.streams.learned import LearnedStream, direction, gather, pooled
from trainer.workers import in_parallel

COHORT_FILES, COHORT_SECONDS = 3000, 18.0  # of each file
RIDGE = 0.01


def learn(
    recordings: Sequence[Recording], framing: Framing, learned: Learned, acoustics: Acoustics, seed: int, cache: Path
) -> LearnedStream:
    """Trains a network and its background. What is in `cache` from the same input is taken up where it stopped."""
    from trainer.learning.training import train_network  # here, so that other plans need no torch

    files = [(r.speaker, r.session, r.path.name, r.seconds, r.changed_at) for r in recordings]
    source = _key(files, asdict(framing), learned.bands, learned.copies, acoustics.fingerprint(), seed)
    examples = cached_examples(recordings, framing, learned, acoustics, seed, cache / f"examples-{source}")
    network = train_network(examples, framing, learned, seed, cache / f"network-{_key(source, asdict(learned))}.pt")
    return _with_background(recordings, network, framing, learned.cohort, acoustics, seed)


def reused(plan: Plan) -> tuple[LearnedStream | None, frozenset[str]]:
    """The stream that the plan takes from a trained model, if it does, and the speakers whom that model knows."""
    if not (plan.learned and plan.learned.trained):
        return None, frozenset()
    model, theirs = Model.load(plan.learned.trained), Plan.reusing(plan.learned.trained)
    if theirs.framing != plan.framing:
        raise TrainerError(f"The network in {model.folder} needs the plan's framing to be {theirs.framing}.")
    stored = parameters(model.files["features.onnx"]) | parameters(model.files["enrolment.onnx"])
    cohort = Cohort(stored.pop("learned.centres"), stored.pop("learned.weights"))
    known = json.loads((model.folder / MANIFEST).read_bytes())["training_speakers"]
    return LearnedStream(stored, cohort), frozenset(known.split("/"))


def _key(*values: object) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()[:16]


def _with_background(
    recordings: Sequence[Recording], network: Network, framing: Framing, size: int, acoustics: Acoustics, seed: int
) -> LearnedStream:
    """Fits the cohort, and the readings of a microphone's distance and flaws, to training speakers in many scenes."""
    features, evidence, enrolment = Builder(), Builder(), Builder()
    add_learned_frames(Signal(features, framing), network)
    gather(evidence, network)
    enrolment.output("statistics", statistics := pooled(enrolment, network))
    enrolment.output("direction", direction(enrolment, network, statistics))
    graphs = {"features": features.serialize(), "evidence": evidence.serialize(), "enrolment": enrolment.serialize()}
    graphs["voice"] = voice_graph(framing.sample_rate)
    sample = recordings[:: max(1, len(recordings) // COHORT_FILES)]
    jobs = [(batch, graphs, acoustics, (seed, index)) for index, batch in enumerate(batches(sample, 600))]
    heard = stacked([piece for pieces in in_parallel(_hear, jobs, "fitting the background") for piece in pieces])
    usual = heard["usual"] > 0
    network = network | _reading("distance", heard["statistics"][usual], heard["distant"][usual])
    network = network | _reading("flaws", heard["statistics"], heard["flaws"])
    return LearnedStream(network, Cohort.fit(heard["direction"][usual], size, seed))


def _reading(name: str, statistics: np.ndarray, targets: np.ndarray) -> Network:
    ridge = Ridge(RIDGE * len(targets) * statistics.var()).fit(statistics, targets)
    weight, bias = np.atleast_2d(ridge.coef_).T, np.atleast_1d(ridge.intercept_)
    return {f"{name}.weight": weight.astype(np.float32), f"{name}.bias": bias.astype(np.float32)}


def _hear(
    batch: Sequence[Recording], graphs: dict[str, bytes], acoustics: Acoustics, seed: tuple[int, int]
) -> list[Tensors]:
    """Each recording in the usual scenes, and once through a flawed microphone."""
    rng, flaw_rng, heard = np.random.default_rng(seed), np.random.default_rng([*seed, 1]), []
    pipeline = Pipeline(lambda name: opened(graphs[name]), acoustics.sample_rate)

    def hear(piece: np.ndarray, flaws: dict[str, bool], **labels: bool) -> None:
        pipeline.forget()
        if sum(pipeline.hear(piece)):
            row = {"flaws": [flaws.get(name, False) for name in FLAWS], **labels}
            heard.append(pipeline.voiceprint() | {name: np.array([value]) for name, value in row.items()})

    for recording in batch:
        audio, flaw = decode(recording.path, acoustics.sample_rate, COHORT_SECONDS), str(flaw_rng.choice([*FLAWS]))
        for scene, piece in acoustics.pieces(audio, rng):
            flaws = {"cut": bool(scene.passband), "drowned": scene.snr_db < DROWNED_DB}
            hear(piece, flaws, distant=bool(scene.responses), usual=True)
        hear(FLAWS[flaw](acoustics, flaw_rng)(audio, flaw_rng), {flaw: True}, distant=False, usual=False)
    return heard

"""Where the learned stream comes from: training, which needs torch, or a model that has one already."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from edge.graph import Tensors
from edge.model import MANIFEST, Model
from edge.pipeline import Pipeline, stacked
from trainer.augment import Acoustics, Scene
from trainer.corpus import Recording, decode
from trainer.errors import TrainerError
from trainer.extract import batches, opened
from trainer.families.learned import Network, add_learned_frames
from trainer.flaws import DROWNED_DB, FLAWS, flawed_microphone
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder, parameters
from trainer.graphs.voice import voice_graph
from trainer.learning.examples import cached_examples
from trainer.plan import Framing, Learned, Plan
from trainer.streams.cohort import Cohort
from trainer.streams.learned import LearnedStream, direction, gather, pooled
from trainer.workers import in_parallel

COHORT_FILES, COHORT_SECONDS = 3000, 18.0  # of each file
QUIET_DB = 35  # noise this far below the speech counts as none
SOUND_DB = 14  # from here down to DROWNED_DB, a recording is neither sound nor flawed
RIDGE, FLAW_RIDGE = 0.01, 0.05  # for each clip; weaker ones miss flaws of a kind that was not played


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
    graphs = (model.files[f"{name}.onnx"] for name in ("features", "enrolment", "scoring"))
    stored = {name: value for graph in graphs for name, value in parameters(graph).items()}
    cohort = Cohort(stored.pop("learned.centres"), stored.pop("learned.weights"))
    known = json.loads((model.folder / MANIFEST).read_bytes())["training_speakers"]
    return LearnedStream(stored, cohort), frozenset(known.split("/"))


def _key(*values: object) -> str:
    return sha256(json.dumps(values).encode()).hexdigest()[:16]


def _with_background(
    recordings: Sequence[Recording], network: Network, framing: Framing, size: int, acoustics: Acoustics, seed: int
) -> LearnedStream:
    """Fits the cohort, and the readings of distance, noise and flaws, to training speakers in many scenes."""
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
    return LearnedStream(network | _readings(heard), Cohort.fit(heard["direction"], size, seed))


def _readings(heard: Tensors) -> Network:
    """Linear maps from the pooled statistics: to the setting, and to the log-odds of no flaw and of each."""
    statistics, count, scaler = heard["statistics"], len(heard["statistics"]), StandardScaler()
    settings = np.column_stack([heard["distant"], np.interp(heard["snr_db"], (DROWNED_DB, QUIET_DB), (1, 0))])
    setting = Ridge(RIDGE * count * statistics.var()).fit(statistics, settings)
    flaws = LogisticRegression(C=1 / (FLAW_RIDGE * count), max_iter=500)
    clear = (heard["flaw"] > 0) | (heard["snr_db"] >= SOUND_DB)
    slopes = flaws.fit(scaler.fit_transform(statistics[clear]), heard["flaw"][clear]).coef_ / scaler.scale_
    readings = {
        "setting.weight": setting.coef_.T,
        "setting.bias": setting.intercept_,
        "flaws.weight": slopes.T,
        "flaws.bias": flaws.intercept_ - slopes @ scaler.mean_,
    }
    return {name: np.asarray(value, np.float32) for name, value in readings.items()}


def _hear(
    batch: Sequence[Recording], graphs: dict[str, bytes], acoustics: Acoustics, seed: tuple[int, int]
) -> list[Tensors]:
    """Each recording in the usual scenes, and one of them again through one flaw and through two.

    The cohort needs those too: where it has no one, voices that a flaw has made alike would pass for a rare one.
    """
    rng, heard = np.random.default_rng(seed), []
    pipeline = Pipeline(lambda name: opened(graphs[name]), acoustics.sample_rate)

    def hear(scene: Scene, piece: np.ndarray, *flaws: str) -> None:
        pipeline.forget()
        if sum(pipeline.hear(flawed_microphone(flaws, acoustics, rng)(piece, rng))):
            snr_db = 0 if "drowned" in flaws else min(scene.snr_db, QUIET_DB)
            flaw = flaws[0] if flaws else "cut" if scene.passband else "drowned" if snr_db < DROWNED_DB else ""
            labels = {"flaw": ["", *FLAWS].index(flaw), "distant": bool(scene.responses), "snr_db": snr_db}
            heard.append(pipeline.voiceprint() | {name: np.array([value]) for name, value in labels.items()})

    for recording in batch:
        for scene, piece in acoustics.pieces(decode(recording.path, acoustics.sample_rate, COHORT_SECONDS), rng):
            hear(scene, piece)
        for count in (1, 2):
            hear(scene, piece, *rng.choice([*FLAWS], count))
    return heard

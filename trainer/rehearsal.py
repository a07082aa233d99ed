"""Stages what calibration learns from: held-out speakers in one scene, each an impostor to all the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge.detector import CELL_RATE, LEAST_CELLS
from edge.enroller import LEAST_SECONDS
from edge.graph import Stage
from edge.pipeline import Pipeline, stacked
from edge.verifier import ATTEMPT_CELLS
from trainer.augment import Acoustics, Scene
from trainer.corpus import Recording, by_speaker
from trainer.extract import opened
from trainer.flaws import FLAWS, Flaw, flawed_microphone
from trainer.trials import Speaker, load_speaker

CHANGES = ("close, then distant", "distant, then close", "quiet, then noisy")  # from enrolment to the attempts
ROUNDS = ("as recorded", "noisy", "one room", "one room", "telephone", *CHANGES) * 3
FLAW_ROUNDS = (*FLAWS,) * 3
SPOTS, SNR_DB = 4, (10, 30)
CLIP_SECONDS, CLIPS_KEPT, CLIPS_PER_ROUND = 6.0, 9, 3


@dataclass(frozen=True)
class Attempt:
    corpus: str
    kind: str
    talker: int
    looks: np.ndarray  # [looks, enrolled speakers, terms]: what the sequential test would see, in turn
    rejecting_looks: int = 0  # the first few, which come before an encoder's first run and cannot accept
    flagged: np.ndarray | bool = False  # [enrolled speakers]: whether the model reads a flaw in the enrolment

    @property
    def flawed(self) -> bool:
        """Whether it counts towards the penalty, and not the thresholds. A telephone does if the model can tell."""
        return self.kind in FLAWS or (self.kind == "telephone" and bool(np.mean(self.flagged) > 0.5))


def rehearse(
    recordings: Sequence[Recording], graphs: dict[str, bytes], acoustics: Acoustics, kinds: Sequence[str], seed: int
) -> list[Attempt]:
    """Plays one corpus's speakers through the runtime's own pipeline, in a scene of each kind."""
    rate, rng = acoustics.sample_rate, np.random.default_rng(seed)
    pipeline = Pipeline(lambda name: opened(graphs[name]), rate)
    speakers = [load_speaker(own, rate, CLIP_SECONDS, CLIPS_KEPT) for own in by_speaker(recordings).values()]
    return [
        Attempt(recordings[0].corpus, kind, talker, *looks, pipeline.tensors["flawed"].ravel() > 0.5)
        for kind in kinds
        for talker, looks in _round(pipeline, speakers, *_scenes(kind, acoustics, rng), rng)
    ]


def _scenes(kind: str, acoustics: Acoustics, rng: np.random.Generator) -> tuple[Flaw, Flaw]:
    """For enrolment, and for the attempts."""
    if kind in FLAWS:
        # Flaws are worst in pairs, and over noise, which they then shape alike for everyone.
        place = acoustics.scene(rng, distant=rng.random() < 0.3, snr_db=rng.uniform(*SNR_DB), spots=SPOTS)
        microphone = flawed_microphone([kind, rng.choice([*FLAWS])], acoustics, rng)
        return (lambda speech, rng: microphone(place(speech, rng), rng),) * 2
    distant = rng.random() < 0.5 if kind in ("telephone", "quiet, then noisy") else kind != "noisy"
    snr_db = SNR_DB[0] if kind == "telephone" else rng.uniform(*SNR_DB)  # a line is at its worst over loud noise
    scene = acoustics.scene(rng, distant=distant, snr_db=snr_db, narrow=kind == "telephone", spots=SPOTS)
    return {
        "as recorded": (Scene(), Scene()),
        "close, then distant": (Scene(), scene),
        "distant, then close": (scene, Scene()),
        "quiet, then noisy": (Scene(scene.responses), scene),
    }.get(kind, (scene, scene))


def _round(
    pipeline: Pipeline, speakers: Sequence[Speaker], enrolment: Flaw, test: Flaw, rng: np.random.Generator
) -> Iterator[tuple[int, tuple[np.ndarray, int]]]:
    enrolled, voiceprints = [], []
    for speaker in speakers:
        pipeline.forget()
        if sum(pipeline.hear(enrolment(speaker.enrolment, rng))) >= LEAST_SECONDS * CELL_RATE / 2:
            enrolled.append(speaker)
            voiceprints.append(pipeline.voiceprint())
    if len(enrolled) < 2:
        return
    score = pipeline.scorer(stacked(voiceprints))
    for talker, speaker in enumerate(enrolled):
        for clip in rng.permutation(len(speaker.tests))[:CLIPS_PER_ROUND]:
            if looks := _looks(pipeline, score, test(speaker.tests[clip], rng)):
                yield talker, looks


def _looks(pipeline: Pipeline, score: Stage, clip: np.ndarray) -> tuple[np.ndarray, int] | None:
    """And how many of them can only reject."""
    pipeline.forget()
    speech, looks, rejecting = 0, [], 0
    for cells in pipeline.hear(clip):
        if cells and speech >= ATTEMPT_CELLS:
            break
        if (speech := speech + cells) >= LEAST_CELLS:
            score()
            looks.append(pipeline.tensors["terms"].copy())
            rejecting += bool(pipeline.encoder and not pipeline.encoder.has_run)
    return (np.array(looks), rejecting) if looks else None

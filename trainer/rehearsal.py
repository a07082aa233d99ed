"""Stages what calibration learns from: held-out speakers in one scene, each an impostor to all the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge.detector import CELL_RATE, LEAST_CELLS
from edge.enroller import LEAST_SECONDS
from edge.pipeline import Pipeline, stacked
from edge.verifier import ATTEMPT_CELLS
from trainer.augment import Acoustics, Scene
from trainer.corpus import Recording, by_speaker
from trainer.extract import opened
from trainer.flaws import FLAWS, Flaw
from trainer.trials import Speaker, load_speaker

KINDS = ("as recorded", "noisy", "one room", "close, then distant", "telephone")
ROUNDS = (*KINDS, "one room") * 3
FLAW_ROUNDS = 3
SPOTS, SNR_DB = 4, (10, 30)
CLIP_SECONDS, CLIPS_KEPT, CLIPS_PER_ROUND = 6.0, 9, 3


@dataclass(frozen=True)
class Attempt:
    corpus: str
    kind: str
    talker: int
    looks: np.ndarray  # [blocks, enrolled speakers, terms]: what the sequential test would see after each block
    flaws: np.ndarray | None = None  # [enrolled speakers, flaws]: what the model reads in each enrolment


def rehearse(
    recordings: Sequence[Recording], graphs: dict[str, bytes], acoustics: Acoustics, seed: int
) -> list[Attempt]:
    """Plays one corpus's speakers through the runtime's own pipeline, in every kind of scene."""
    return _attempts(recordings, graphs, acoustics, ROUNDS, np.random.default_rng(seed))


def rehearse_flaws(
    recordings: Sequence[Recording], graphs: dict[str, bytes], acoustics: Acoustics, seed: int
) -> list[Attempt]:
    """The same, with everyone on one flawed microphone."""
    return _attempts(recordings, graphs, acoustics, [*FLAWS] * FLAW_ROUNDS, np.random.default_rng([seed, 1]))


def _attempts(
    recordings: Sequence[Recording],
    graphs: dict[str, bytes],
    acoustics: Acoustics,
    kinds: Sequence[str],
    rng: np.random.Generator,
) -> list[Attempt]:
    rate = acoustics.sample_rate
    pipeline = Pipeline(lambda name: opened(graphs[name]), rate)
    speakers = [load_speaker(own, rate, CLIP_SECONDS, CLIPS_KEPT) for own in by_speaker(recordings).values()]
    return [
        Attempt(recordings[0].corpus, kind, talker, looks, pipeline.tensors.get("flaws"))
        for kind in kinds
        for talker, looks in _round(pipeline, speakers, *_scenes(kind, acoustics, rng), rng)
    ]


def _scenes(kind: str, acoustics: Acoustics, rng: np.random.Generator) -> tuple[Flaw, Flaw]:
    """For enrolment, and for the attempts."""
    if kind in FLAWS:
        flaw = FLAWS[kind](acoustics, rng)
        return flaw, flaw
    distant = kind in ("one room", "close, then distant") or (kind == "telephone" and rng.random() < 0.5)
    scene = acoustics.scene(rng, distant=distant, snr_db=rng.uniform(*SNR_DB), narrow=kind == "telephone", spots=SPOTS)
    return {"as recorded": (Scene(), Scene()), "close, then distant": (Scene(), scene)}.get(kind, (scene, scene))


def _round(
    pipeline: Pipeline, speakers: Sequence[Speaker], enrolment: Flaw, test: Flaw, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray]]:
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
            pipeline.forget()
            speech, looks = 0, []
            for cells in pipeline.hear(test(speaker.tests[clip], rng)):
                if (speech := speech + cells) >= LEAST_CELLS:
                    score()
                    looks.append(pipeline.tensors["terms"].copy())
                if speech >= ATTEMPT_CELLS:
                    break
            if looks:
                yield talker, np.array(looks)

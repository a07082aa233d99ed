"""Doubts about an enrolment, each with what to do about it."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from edge import take
from edge.detector import CELL_RATE
from edge.graph import Tensors
from edge.model import Model
from edge.pipeline import Pipeline, stacked
from edge.profile import Profile

QUIETEST_DB = -45.0  # of the loud cells, against full scale
LEAST_RANGE_DB = 15.0  # between loud and quiet cells
CLIPPED, MOST_CLIPPED = 0.98, 0.002  # of full scale; of the samples
PIECE_SECONDS = 4.0
OTHER_VOICE = -1.5  # the score of a piece against another, below which they are taken for two people


def doubts(model: Model, samples: np.ndarray, others: Sequence[Profile]) -> list[str]:
    """samples: a take. `others` must be profiles that this model made."""
    found, pieces = list(_about_the_sound(samples)), _evidence(model, samples)
    # The penalty for a flawed microphone would make one voice look like two.
    voiceprints = [model.graph("enrolment")(piece) | {"penalty": np.zeros((1, 1))} for piece in pieces]
    if len(voiceprints) > 1 and np.quantile(_scores(model, pieces, voiceprints), 0.2) < OTHER_VOICE:
        found.append("The speech seems to hold more than one voice. Enrol again, with nobody else talking.")
    if others:
        scores = _scores(model, pieces, [other.voiceprint for other in others])
        close = (scores >= model.calibration.threshold(model.calibration.false_accept)).sum(0) > len(scores) / 2
        found += [
            f"The voice is close to that of {other.name!r}, and may be taken for it. "
            "If it is the same person, add a take to that profile."
            for other in compress(others, close)
        ]
    return found


def _about_the_sound(samples: np.ndarray) -> Iterator[str]:
    cell = take.RATE // CELL_RATE
    powers = samples[: len(samples) // cell * cell].reshape(-1, cell).var(1)
    quiet, loud = 10 * np.log10(np.quantile(powers, [0.05, 0.9]) + 1e-12)
    if loud < QUIETEST_DB:
        yield "The speech is very quiet. Come closer, or raise the microphone's gain."
    if np.mean(np.abs(samples) > CLIPPED) > MOST_CLIPPED:
        yield "The speech is clipped. Step back, or lower the microphone's gain."
    if loud - quiet < LEAST_RANGE_DB:
        yield "The recording is noisy. Come closer, or enrol somewhere quieter."


def _evidence(model: Model, samples: np.ndarray) -> list[Tensors]:
    """Of each piece of the take that holds a second of speech."""
    pipeline, found = Pipeline(model.graph, take.RATE), []
    for piece in np.array_split(samples, max(2, round(len(samples) / take.RATE / PIECE_SECONDS))):
        pipeline.forget()
        if sum(pipeline.hear(piece)) >= CELL_RATE:
            found.append(pipeline.evidence.unpack(pipeline.evidence.snapshot()))
    return found


def _scores(model: Model, pieces: Sequence[Tensors], voiceprints: Sequence[Tensors]) -> np.ndarray:
    """[pieces, voiceprints]"""
    speakers = stacked(voiceprints)
    return np.reshape([model.graph("scoring")(speakers | piece)["scores"] for piece in pieces], (-1, len(voiceprints)))

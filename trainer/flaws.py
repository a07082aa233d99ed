"""Flaws of a microphone. Each makes all voices sound more alike."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import soxr
from scipy.signal import butter, sosfilt

from trainer.augment import Acoustics

DROWNED_DB = 10

Flaw = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _thin(acoustics: Acoustics, rng: np.random.Generator) -> Flaw:
    sections = butter(rng.integers(2, 5), rng.uniform(300, 700), "high", fs=acoustics.sample_rate, output="sos")
    return lambda speech, _: sosfilt(sections, speech)


def _dull(acoustics: Acoustics, rng: np.random.Generator) -> Flaw:
    """Or a muffled voice, whose faint upper band is then lost in the noise."""
    sections = butter(rng.integers(2, 4), rng.uniform(1000, 2500), fs=acoustics.sample_rate, output="sos")
    noisy = acoustics.scene(rng, distant=False, snr_db=rng.choice([np.inf, rng.uniform(DROWNED_DB, 25)]))
    return lambda speech, rng: noisy(sosfilt(sections, speech), rng)


def _cut(acoustics: Acoustics, rng: np.random.Generator) -> Flaw:
    """As a lower sample rate or a codec leaves it, perhaps with hiss added afterwards."""
    share, hiss = rng.uniform(0.45, 0.8), rng.choice([0, 10 ** rng.uniform(-2.5, -1)])

    def cut(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        speech = soxr.resample(soxr.resample(speech, 1, share), share, 1)
        return speech + rng.normal(0, hiss * speech.std(), len(speech))

    return cut


def _clipped(acoustics: Acoustics, rng: np.random.Generator) -> Flaw:
    limit = rng.uniform(0.7, 1.6)
    return lambda speech, _: np.clip(speech, -limit * speech.std(), limit * speech.std())


def _drowned(acoustics: Acoustics, rng: np.random.Generator) -> Flaw:
    return acoustics.scene(rng, distant=False, snr_db=rng.uniform(2, DROWNED_DB - 3))


FLAWS = {"thin": _thin, "dull": _dull, "cut": _cut, "clipped": _clipped, "drowned": _drowned}
"""Each draws one microphone with that flaw."""


def flawed_microphone(names: Sequence[str], acoustics: Acoustics, rng: np.random.Generator) -> Flaw:
    """Draws one that has all these flaws, in this order."""
    flaws = [FLAWS[name](acoustics, rng) for name in names]
    return lambda speech, rng: reduce(lambda heard, flaw: flaw(heard, rng), flaws, speech)

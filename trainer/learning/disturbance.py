"""Changes to a crop that leave its speaker the same. Without them, a speaker is known by their one recording."""

import numpy as np
import torch

from trainer.families.learned import FLOOR
from trainer.graphs.signal import mel_edges

PITCH, PITCHES = 0.1, 21  # the largest shift, as a logarithm; and how many shifts there are
ENVELOPE_HZ = 120  # the deviation of a smoothing that leaves formants and no harmonics
EQUALISATION, RIPPLES = 0.7, 12  # in nats of power
RESONANCES = 0.4  # the same, from one band to the next
FILTERED_SHARE = 0.1  # of the crops, for a low-pass filter and again for a high-pass one
LOW_PASS, HIGH_PASS_HZ, ORDERS = (0.15, 0.9), (100, 700), (2, 30)  # the first as shares of the highest band's frequency
MASKED_SHARE = 0.05  # of the bands, at most


class Disturbance:
    """Another day's pitch, another microphone, another room's resonances, and a few bands hidden."""

    def __init__(self, sample_rate: int, bands: int) -> None:
        self._bands, ripples = np.arange(bands), np.arange(1, RIPPLES + 1)[:, None]
        self._curves = np.cos(np.pi * ripples * (self._bands + 0.5) / bands) / ripples**0.7
        hertz = self._hertz = mel_edges(sample_rate, bands)[1:-1]
        factors = np.exp(np.linspace(-PITCH, PITCH, PITCHES))
        self._shifts = torch.tensor(np.array([pitch_shift(hertz, factor) for factor in factors])).float()

    def __call__(self, crops: np.ndarray, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """crops [count, frames, bands + 1] -> the embedder's arguments"""
        rows, count, bands = torch.from_numpy(crops).float(), len(crops), len(self._bands)
        mels = rows[..., :-1] @ self._shifts[rng.integers(PITCHES, size=count)]
        smooth, rough = rng.standard_normal((count, 1, RIPPLES)), rng.standard_normal((count, 1, bands + 1))
        gains = EQUALISATION * rng.random((count, 1, 1)) * (smooth @ self._curves)
        gains += RESONANCES * rng.random((count, 1, 1)) * (rough[..., 1:] + rough[..., :-1]) / np.sqrt(2)
        gains += _filter(self._hertz / self._hertz[-1] / _drawn(LOW_PASS, count, rng), rng)
        gains += _filter(_drawn(HIGH_PASS_HZ, count, rng) / self._hertz, rng)
        first, width = (rng.integers(end, size=(count, 1, 1)) for end in (bands, 1 + int(MASKED_SHARE * bands)))
        kept = (self._bands < first) | (self._bands >= first + width)
        return mels + torch.tensor(gains).float(), rows[..., -1:].contiguous(), torch.tensor(kept).float()


def _filter(ratios: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The log gains of a Butterworth filter for a few crops, and zero for the rest. A ratio is 1 at the cut-off."""
    gains = -np.logaddexp(0, 2 * _drawn(ORDERS, len(ratios), rng) * np.log(ratios))
    return np.maximum(gains, FLOOR) * (rng.random((len(ratios), 1, 1)) < FILTERED_SHARE)


def _drawn(limits: tuple[float, float], count: int, rng: np.random.Generator) -> np.ndarray:
    """[count, 1, 1], evenly over the logarithm."""
    return np.exp(rng.uniform(np.log(limits[0]), np.log(limits[1]), (count, 1, 1)))


def pitch_shift(hertz: np.ndarray, factor: float) -> np.ndarray:
    """[bands, bands]: moves the harmonics of a log spectrum by `factor`, and leaves its envelope."""
    envelope = np.exp(-0.5 * ((hertz[:, None] - hertz) / ENVELOPE_HZ) ** 2) * np.gradient(hertz)[:, None]
    envelope /= envelope.sum(0)
    identity = np.eye(len(hertz))
    return envelope + (identity - envelope) @ [np.interp(hertz / factor, hertz, row) for row in identity]

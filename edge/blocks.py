"""Turns chunks of any length, type and rate into the fixed blocks that the graphs take."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from edge.errors import EdgeError

BLOCK_SECONDS = 0.24
LOWEST_RATE, HIGHEST_RATE = 8_000, 384_000
MOST_CHANNELS = 32
# Decoders and resamplers overshoot full scale, but floats in the int16 range lie far beyond this.
LOUDEST_FLOAT = 16.0
MOST_OFFSET = 0.002  # of full scale; a block of ordinary audio has a smaller mean, and is left as it is
PIECE = 1 << 15  # long chunks are converted piecewise, to keep memory constant

GAP = np.zeros(0, np.float32)
"""A source of audio yields this very object where it lost samples."""

_INT16, _INT16_STEP = np.dtype(np.int16), np.array(2**-15, np.float32)


def mono(samples: np.ndarray) -> np.ndarray:
    """[samples] or [samples, channels], int16 or float -> [samples] float32 in [-1, 1]."""
    floats = samples.astype(np.float32)
    if samples.dtype == _INT16:
        floats *= _INT16_STEP
    if floats.ndim == 1:
        return floats
    return sum(floats.T[1:], start=floats[:, 0]) / floats.shape[1]  # many times faster than mean(axis=1)


def check(samples: np.ndarray) -> None:
    if not isinstance(samples, np.ndarray):
        raise EdgeError(f"Samples must be a NumPy array, not {type(samples).__name__}. For bytes, use np.frombuffer.")
    if samples.ndim != 1 and (samples.ndim != 2 or not 1 <= samples.shape[1] <= MOST_CHANNELS):
        raise EdgeError(f"Samples must be [samples] or [samples, channels], not {samples.shape}. Are they transposed?")
    if samples.dtype == _INT16:
        return
    if samples.dtype.kind != "f":
        raise EdgeError(f"Samples must be int16 or float, not {samples.dtype}. Convert them.")
    if samples.size < PIECE and np.vdot(samples, samples) <= LOUDEST_FLOAT**2:
        return  # ten times as quick as finding the peak, and enough for most chunks
    peak = max(samples.max(), -samples.min())
    if not np.isfinite(peak):
        raise EdgeError("The audio holds NaN or infinity. Check its source.")
    if peak > LOUDEST_FLOAT:
        raise EdgeError(f"Float samples must lie in [-1, 1], but reach {peak:.0f}. Scale them, or pass int16.")


def check_rate(rate: int) -> None:
    if not (isinstance(rate, int | float | np.number) and LOWEST_RATE <= rate <= HIGHEST_RATE):
        raise EdgeError(f"The sample rate must be {LOWEST_RATE} to {HIGHEST_RATE} Hz, not {rate!r}.")


class Blocker:
    """Fills the array `block` again and again, so how audio is cut into chunks changes nothing downstream."""

    def __init__(self, block: np.ndarray, from_rate: int, to_rate: int) -> None:
        check_rate(from_rate)
        self._block, self._size, self._filled = block, len(block), 0
        self._resampler = None if from_rate == to_rate else _resampler(from_rate, to_rate)

    def push(self, samples: np.ndarray) -> Iterable[int]:
        """Yields each time that the block is full, with the count of its samples."""
        check(samples)
        end = self._filled + len(samples)
        if end > self._size or self._resampler is not None:
            return self._convert(samples)
        self._block[self._filled : end] = mono(samples)  # the usual case, spared the cost of a generator
        self._filled = end % self._size
        return (self._centred(end),) if end == self._size else ()

    def flush(self) -> Iterator[int]:
        """Yields what is buffered, with the count of real samples in the block, and starts afresh."""
        if self._resampler is not None:
            yield from self._fill(self._resampler.resample_chunk(GAP, last=True))
        rest = self._filled
        self.reset()
        if rest:
            # Repeating the rest keeps the noise floor where it is, which zeros would not.
            self._block[:] = self._block[None, :rest].repeat(self._size // rest + 1, 0).ravel()[: self._size]
            yield self._centred(rest)

    def reset(self) -> None:
        self._filled = 0
        if self._resampler is not None:
            self._resampler.clear()

    def _convert(self, samples: np.ndarray) -> Iterator[int]:
        for start in range(0, len(samples), PIECE):
            piece = mono(samples[start : start + PIECE])
            yield from self._fill(piece if self._resampler is None else self._resampler.resample_chunk(piece))

    def _fill(self, samples: np.ndarray) -> Iterator[int]:
        while len(samples) >= (room := self._size - self._filled):
            self._block[self._filled :] = samples[:room]
            samples, self._filled = samples[room:], 0
            yield self._centred(self._size)
        self._block[self._filled : self._filled + len(samples)] = samples
        self._filled += len(samples)

    def _centred(self, count: int) -> int:
        """Takes out a DC offset, which leaks into the lowest bands and there drowns quiet speech."""
        mean = float(np.add.reduce(self._block)) / self._size
        if abs(mean) > MOST_OFFSET:
            self._block -= mean - math.copysign(MOST_OFFSET, mean)  # only the excess, so that no step appears
        return count


def _resampler(from_rate: int, to_rate: int) -> Any:
    import soxr  # here, so that audio at the model's rate never loads it

    return soxr.ResampleStream(from_rate, to_rate, num_channels=1)

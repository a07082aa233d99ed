"""The encoder family: Kaldi's log filter bank over a piece of speech, and a pretrained network on that."""

from dataclasses import dataclass

import numpy as np
import onnx
import spox

from edge.blocks import BLOCK_SECONDS
from trainer.graphs.signal import PRE_EMPHASIS
from trainer.graphs.tensor import Builder, Tensor, constant, cos, log, maximum, minimum

SAMPLE_RATE, BANDS, LOWEST_HZ = 16000, 80, 20
LENGTH, HOP, FFT = 400, 160, 512
RUN = 80  # samples that are copied at once; it divides the length and the hop
PIECE_SECONDS = 4 * BLOCK_SECONDS  # the mean of such pieces is nearly as good as one run over all of them
SAMPLES = round(PIECE_SECONDS * SAMPLE_RATE)
FRAMES = 1 + (SAMPLES - LENGTH) // HOP
FLOOR = float(np.finfo(np.float32).eps)  # Kaldi's
QUIET_POWER = 1e-3  # of samples in [-1, 1]
WINDOWS = {"hamming": np.hamming(LENGTH), "povey": np.hanning(LENGTH) ** 0.85}


@dataclass(frozen=True)
class FilterBank:
    window: str
    scale: int  # of a full-scale sample

    def __call__(self, graph: Builder) -> Tensor:
        """piece -> [FRAMES, BANDS]"""
        piece = graph.input("piece", SAMPLES // RUN, RUN)
        runs = (HOP * np.arange(FRAMES)[:, None] + range(0, LENGTH, RUN)) // RUN
        frames = piece.take(runs.ravel()).reshape(FRAMES, LENGTH)
        real, imaginary = (frames @ self._basis(turn) for turn in (0, np.pi / 2))
        # The floor sinks with quiet speech, which it would otherwise flatten until all voices look alike.
        centred = (piece - piece.sum(1) / RUN).reshape(1, -1)
        quietness = minimum(centred.sum_of_squares(1) / (SAMPLES * QUIET_POWER) + 1e-9, 1.0)
        return log(maximum((real * real + imaginary * imaginary) @ _triangles(), quietness * FLOOR))

    def _basis(self, turn: float) -> Tensor:
        """[LENGTH, bins]: takes out a frame's mean, pre-emphasises, windows and transforms. Computed at load."""
        window, bins = np.append(self.scale * WINDOWS[self.window], 0)[:, None], np.arange(FFT // 2)
        window[0] *= 1 - PRE_EMPHASIS  # the first sample is its own predecessor
        waves = cos(constant(np.arange(LENGTH + 1)[:, None]) * bins * (2 * np.pi / FFT) - turn) * window
        emphasised = waves[:-1] - waves[1:] * PRE_EMPHASIS
        return emphasised - emphasised.sum(0) / LENGTH


def _triangles() -> np.ndarray:
    """[bins, BANDS]: straight on the mel scale, not in hertz."""
    mels = np.log1p(np.arange(FFT // 2)[:, None] * SAMPLE_RATE / FFT / 700)
    edges, width = np.linspace(np.log1p(LOWEST_HZ / 700), np.log1p(SAMPLE_RATE / 2 / 700), BANDS + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels - edges[1:-1]) / width)


def normalised_bands(graph: Builder, bank: FilterBank) -> Tensor:
    """[1, FRAMES, BANDS], less their mean over the pieces so far."""
    bands = bank(graph)
    mean = graph.total("bands_sum", bands.sum(0)) / graph.total("bands_count", constant(np.full((1, 1), FRAMES)))
    return (bands - mean).reshape(1, FRAMES, BANDS)


def encoder_graph(bank: FilterBank, network: onnx.ModelProto) -> bytes:
    """piece -> encoded [1, embedding]"""
    graph = Builder()
    (embedding,) = spox.inline(network)(normalised_bands(graph, bank).var).values()
    graph.output("encoded", Tensor(embedding))
    return graph.serialize()

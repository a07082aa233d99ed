"""The learned family: a small causal network on log mel bands. trainer/learning trains it."""

from itertools import count

import numpy as np

from trainer.graphs.signal import Signal, mel_edges
from trainer.graphs.tensor import Builder, Tensor, concat, maximum, relu
from trainer.plan import BLOCK_MS, STEP_MS

STEPS = BLOCK_MS // STEP_MS
TAPS = 3
PATCH, PATCH_HOP = 16, 4  # the bands that the stem's first layer sees at once, and its step
GROUP, GROUP_HOP = 3, 2  # the same for its second layer, in patches
PARTS = "weight", "scale", "bias"
FLOOR = -10.0  # nats below the level: an empty band looks the same however it was emptied

Network = dict[str, np.ndarray]
"""By layer: `weight` (int8, [in, out]), the `scale` and `bias` of each output, and a block's `taps`."""


def dilation(block: int) -> int:
    return 1 + block % 3


def log_mels(signal: Signal, bands: int) -> Tensor:
    return signal.log_bands(mel_edges(signal.framing.sample_rate, bands))


def level_weights(sample_rate: int, bands: int) -> np.ndarray:
    """[bands, 1]: the mean over the bands that a telephone line passes too."""
    centres = mel_edges(sample_rate, bands)[1:-1, None]
    inside = (centres > 300) & (centres < 3300)
    return inside / inside.sum()


def layer(graph: Builder, network: Network, name: str) -> tuple[Tensor, Tensor]:
    """Its matrix and its bias."""
    weight, scale, bias = (graph.parameter(key, network[key]) for key in (f"{name}.{part}" for part in PARTS))
    return weight * scale, bias


def _rectified(graph: Builder, network: Network, name: str, x: Tensor) -> Tensor:
    matrix, bias = layer(graph, network, name)
    return relu(x @ matrix + bias)


def windows(length: int, size: int, hop: int) -> np.ndarray:
    """[windows, size]: indices"""
    return np.arange(0, length - size + 1, hop)[:, None] + np.arange(size)


def _stem(graph: Builder, network: Network, x: Tensor) -> Tensor:
    """[frames, bands] -> [STEPS, features]. Weights that all bands share learn one pattern for every pitch."""
    frames, bands = x.shape
    runs = windows(bands // PATCH_HOP, PATCH // PATCH_HOP, 1)  # of PATCH_HOP bands, which are copied at once
    rows = np.arange(frames).reshape(STEPS, 1, -1, 1) * (bands // PATCH_HOP) + runs[:, None]
    patches = x.reshape(-1, PATCH_HOP).take(rows.ravel()).reshape(STEPS * len(runs), -1)
    groups = len(runs) * np.arange(STEPS)[:, None, None] + windows(len(runs), GROUP, GROUP_HOP)
    x = _rectified(graph, network, "patches", patches).take(groups.ravel()).reshape(groups.size // GROUP, -1)
    return _rectified(graph, network, "groups", x).reshape(STEPS, -1)


def inputs(bands: int, stack: int, stem: int) -> int:
    """Of the input layer: a step's bands, and what the stem makes of them."""
    return stack * bands + stem * len(windows(len(windows(bands, PATCH, PATCH_HOP)), GROUP, GROUP_HOP))


def _bands(network: Network, stack: int) -> int:
    stem = len(network.get("groups.bias", ()))
    return next(bands for bands in count() if inputs(bands, stack, stem) == len(network["input.weight"]))


def add_learned_frames(signal: Signal, network: Network) -> None:
    """Outputs `learned_frames` [STEPS, pooled], and `learned_weights` [1, STEPS], each step's share of speech."""
    graph, stack = signal.graph, signal.framing.count // STEPS
    bands = _bands(network, stack)
    mels = log_mels(signal, bands)
    # Only the level is taken out. The long-term spectrum says much about a voice, and training varies it.
    level = graph.total("level_sum", signal.voiced_row @ mels @ level_weights(signal.framing.sample_rate, bands))
    x = maximum(mels - level / (signal.voiced_so_far + 1e-3), FLOOR)
    stem = [_stem(graph, network, x)] if "patches.weight" in network else []
    x = _rectified(graph, network, "input", concat([x.reshape(STEPS, -1), *stem], axis=1))
    for block in range(sum(name.endswith(".taps") for name in network)):
        name, gap = f"block{block}", dilation(block)
        past = graph.with_history(f"{name}_history", x, (TAPS - 1) * gap)
        delayed = past.take((gap * np.arange(TAPS)[:, None] + np.arange(STEPS)).ravel())  # [TAPS × STEPS, width]
        taps = graph.parameter(f"{name}.taps", network[f"{name}.taps"]).take(np.arange(TAPS).repeat(STEPS))
        mixed = np.tile(np.eye(STEPS), TAPS) @ (delayed * taps)  # a product sums faster than ReduceSum does
        x = x + _rectified(graph, network, name, mixed)
    graph.output("learned_frames", _rectified(graph, network, "output", x))
    graph.output("learned_weights", signal.voiced_row @ np.repeat(np.eye(STEPS), stack, axis=0) / stack)

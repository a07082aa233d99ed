"""The learned stream: the mean and deviation of the network's frames give each voice a direction."""

from dataclasses import dataclass

import numpy as np
import spox.opset.ai.onnx.v17 as op

from edge.graph import SPEAKERS
from trainer.families.learned import STEPS, Network, layer
from trainer.graphs.tensor import Builder, Tensor, apply, concat, maximum, sqrt
from trainer.streams.cohort import Cohort

VARIANCE_FLOOR = 0.01
LEAST_DENSITY = 0.2  # about what one second of a new speaker has
FLAW_FROM, FLAW_RAMP = 0.35, 0.1  # of the chance of a flaw: missing one is worse than a false alarm


@dataclass(frozen=True)
class LearnedStream:
    network: Network
    cohort: Cohort

    def gather(self, graph: Builder) -> None:
        gather(graph, self.network)

    def voiceprint(self, graph: Builder) -> None:
        statistics = pooled(graph, self.network)
        graph.output("learned_direction", direction(graph, self.network, statistics))
        graph.output("learned_setting", self._setting(graph, statistics))

    def measures(self, graph: Builder) -> Tensor:
        """[speakers, 6]: the cohort's, and the settings."""
        statistics = pooled(graph, self.network)
        measures = self.cohort.measures(graph, "learned", direction(graph, self.network, statistics), LEAST_DENSITY)
        return concat([measures, *self.settings(graph, statistics)], axis=1)

    def settings(self, graph: Builder, statistics: Tensor | None = None) -> list[Tensor]:
        """Each [speakers, 2], up to 1: if just one of enrolment and test was distant, or noisy; and if both were."""
        enrolled = graph.input("learned_setting", SPEAKERS, 2)
        heard = self._setting(graph, statistics or pooled(graph, self.network))
        gap = enrolled - heard
        return [gap * gap, enrolled * heard]

    def flawed(self, graph: Builder) -> Tensor:
        """[1, 1]: 0 for a sound microphone, 1 for one that clearly has a flaw."""
        chances = apply(op.softmax, self._reading(graph, "flaws", pooled(graph, self.network)))  # the first is of none
        return apply(op.clip, (1 - chances.T[:1] - FLAW_FROM) / FLAW_RAMP, 0.0, 1.0)

    def _setting(self, graph: Builder, statistics: Tensor) -> Tensor:
        """[1, 2], from 0 to 1: the microphone's distance, and the noise."""
        return apply(op.clip, self._reading(graph, "setting", statistics), 0.0, 1.0)

    def _reading(self, graph: Builder, name: str, statistics: Tensor) -> Tensor:
        weight, bias = (graph.parameter(key, self.network[key]) for key in (f"{name}.weight", f"{name}.bias"))
        return statistics @ weight + bias


def gather(graph: Builder, network: Network) -> None:
    frames = graph.input("learned_frames", STEPS, len(network["output.bias"]))
    weights = graph.input("learned_weights", 1, STEPS)
    graph.total("learned_sum", weights @ frames)
    graph.total("learned_squares", weights @ (frames * frames))
    graph.total("learned_count", weights @ np.ones((STEPS, 1)))


def pooled(graph: Builder, network: Network) -> Tensor:
    """[1, 2 pooled]: the mean and the deviation of the frames so far."""
    width, count = len(network["output.bias"]), graph.input("learned_count", 1, 1) + 1e-3
    mean, square = (graph.input(name, 1, width) / count for name in ("learned_sum", "learned_squares"))
    return concat([mean, sqrt(maximum(square - mean * mean, VARIANCE_FLOOR))], axis=1)


def direction(graph: Builder, network: Network, statistics: Tensor) -> Tensor:
    """[1, embedding], of unit length."""
    scale, shift = (graph.parameter(name, network[name]) for name in ("pooled.scale", "pooled.bias"))
    matrix, bias = layer(graph, network, "embedding")
    # (statistics × scale + shift) @ matrix + bias, bracketed so that the constants meet once, at load
    embedding = statistics @ (scale.reshape(-1, 1) * matrix) + (shift.reshape(1, -1) @ matrix + bias)
    return apply(op.lp_normalization, embedding)

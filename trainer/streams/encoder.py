"""The encoder's stream: the sum of its pieces' embeddings gives each voice a direction."""

from dataclasses import dataclass

import spox.opset.ai.onnx.v17 as op

from trainer.graphs.tensor import Builder, Tensor, apply
from trainer.streams.cohort import Cohort

LEAST_DENSITY = 0.25  # a lower floor gains owners, but lets in more impostors on a strange microphone


@dataclass(frozen=True)
class EncoderStream:
    graph: bytes
    cohort: Cohort

    def gather(self, graph: Builder) -> None:
        hold_evidence(graph, len(self.cohort.centres))

    def voiceprint(self, graph: Builder) -> None:
        graph.output("encoded_direction", self._direction(graph))

    def measures(self, graph: Builder) -> Tensor:
        return self.cohort.measures(graph, "encoded", self._direction(graph), LEAST_DENSITY)

    def cells(self, graph: Builder) -> Tensor:
        """[1, 1]: of the speech that the encoder has heard so far."""
        return graph.input("encoded_cells", 1, 1)

    def _direction(self, graph: Builder) -> Tensor:
        return apply(op.lp_normalization, graph.input("encoded_sum", 1, len(self.cohort.centres)))


def hold_evidence(graph: Builder, size: int) -> None:
    """The graph only carries these sums along. The runtime adds to them whenever it runs the encoder."""
    for name, width in (("encoded_sum", size), ("encoded_cells", 1)):
        graph.carry(name, graph.input(name, 1, width))

"""A model's graphs in a row: audio -> voiced cells -> frames -> evidence -> scores, or a voiceprint."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from edge.detector import Detector
from edge.encoder import Encoder
from edge.graph import Graph, Stage, Tensors


class Pipeline:
    """The evidence is a few sums over frames, so memory stays constant however long the speech lasts."""

    def __init__(self, graph: Callable[[str], Graph], sample_rate: int) -> None:
        self._graph = graph
        self.detector = Detector(graph("voice"), sample_rate)
        self.tensors = self.detector.tensors
        self._features = Stage(graph("features"), self.tensors)
        self.evidence = Stage(graph("evidence"), self.tensors)
        self.encoder = Encoder(graph("encoder"), self.tensors) if "encoded_sum" in self.tensors else None

    def gather(self, cells: int) -> None:
        """Adds the detector's latest block to the cheap streams' evidence."""
        self._features()
        self.evidence()
        if self.encoder:
            self.encoder.keep(cells)

    def forget(self) -> None:
        """Drops the evidence. The detector keeps its noise floor and its clock."""
        self._restart()
        self.evidence.reset()

    def hear(self, recording: np.ndarray) -> Iterator[int]:
        """Adds a whole recording to every stream's evidence. Yields after each addition, with its new voiced cells."""
        self._restart()
        for cells in self.detector.speech_in(recording):
            self.gather(cells)
            yield cells
            yield from self._encode(final=False)
        yield from self._encode(final=True)

    def voiceprint(self) -> Tensors:
        return self._graph("enrolment")(self.tensors)

    def scorer(self, voiceprints: Tensors) -> Stage:
        """A stage that scores the evidence so far against stacked voiceprints, into `tensors["scores"]`."""
        self.tensors.update(voiceprints)
        return Stage(self._graph("scoring"), self.tensors)

    def _encode(self, final: bool) -> Iterator[int]:
        if self.encoder and self.encoder.due(final):
            self.encoder.encode()
            yield 0

    def _restart(self) -> None:
        self._features.reset()
        if self.encoder:
            self.encoder.reset()


def stacked(voiceprints: Sequence[Tensors]) -> Tensors:
    """Each tensor of a voiceprint is [1, ...]; this makes it [speakers, ...]."""
    return {name: np.concatenate([each[name] for each in voiceprints], dtype=np.float32) for name in voiceprints[0]}

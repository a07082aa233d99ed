"""A model's expensive stream, if it has one. It hears speech in pieces of a few blocks, and only when asked to."""

from collections import deque

import numpy as np

from edge.detector import LEAST_CELLS
from edge.graph import Graph, Stage, Tensors


class Encoder:
    """Adds what its graph makes of each piece to the evidence, weighted by the piece's new speech."""

    def __init__(self, graph: Graph, tensors: Tensors) -> None:
        tensors["piece"] = np.zeros(graph.inputs["piece"], np.float32)
        self._stage, self._tensors = Stage(graph, tensors), tensors
        self._size = tensors["piece"].size // tensors["audio"].size
        self._blocks: deque[np.ndarray] = deque(maxlen=self._size)
        self._new_blocks = self._new_cells = 0

    @property
    def has_run(self) -> bool:
        """On the speech that the evidence holds."""
        return bool(self._tensors["encoded_cells"].item())

    def keep(self, cells: int) -> None:
        """Takes the detector's latest block."""
        self._blocks.append(self._tensors["audio"].copy())
        self._new_blocks += 1
        self._new_cells += cells

    def due(self, final: bool) -> bool:
        """Whether a piece is complete, or the speech is over and what is left of it is worth a run."""
        return self._new_blocks >= self._size or (final and self._new_cells >= LEAST_CELLS)

    def encode(self) -> None:
        """A short last piece reaches back into the one before. Speech too short for any piece is repeated."""
        piece = self._tensors["piece"]
        piece[:] = np.resize(np.concatenate(self._blocks), piece.shape)
        self._stage()
        self._tensors["encoded_sum"] += self._new_cells * self._tensors["encoded"]
        self._tensors["encoded_cells"] += self._new_cells
        self._new_blocks = self._new_cells = 0

    def reset(self) -> None:
        self._stage.reset()
        self._blocks.clear()
        self._new_blocks = self._new_cells = 0

"""Voice detection: the first stage of every pipeline, and the only one that runs in a quiet room."""

from collections.abc import Iterable, Iterator

import numpy as np

from edge.blocks import BLOCK_SECONDS, Blocker
from edge.graph import Graph, Stage, Tensors

CELL_RATE = 50  # per second
CELLS = round(BLOCK_SECONDS * CELL_RATE)
LEAST_CELLS = round(0.3 * CELL_RATE)  # of speech, to say anything about a voice


class Detector:
    """Puts each block in `tensors["audio"]`, and marks its cells of speech in `tensors["voiced"]`.

    Time is counted in cells, so that sums of it are exact.
    """

    def __init__(self, voice: Graph, sample_rate: int) -> None:
        audio = np.zeros(voice.inputs["audio"], np.float32)
        self.tensors: Tensors = {"audio": audio}
        self._stage = Stage(voice, self.tensors)
        self._blocker = Blocker(audio.reshape(-1), sample_rate, round(audio.size / BLOCK_SECONDS))
        self._size, self._voiced = audio.size, self.tensors["voiced"].reshape(-1)
        self._start = self.cells = 0  # heard so far, up to the start and the end of the latest block

    def push(self, samples: np.ndarray) -> Iterable[int]:
        """Yields once per block, with the count of its voiced cells. It is false if no block can be complete."""
        blocks = self._blocker.push(samples)
        return blocks and map(self._detect, blocks)

    def flush(self) -> Iterator[int]:
        return map(self._detect, self._blocker.flush())

    def speech_in(self, recording: np.ndarray) -> Iterator[int]:
        """Starts afresh on a whole recording, and yields only for its blocks of speech."""
        self.reset()
        yield from filter(None, self.push(recording))
        yield from filter(None, self.flush())

    def reset(self) -> None:
        self._blocker.reset()
        self._stage.reset()
        self.cells = 0

    def speech_span(self) -> tuple[int, int]:
        """The cells at which speech starts and ends in the latest block, which must hold some."""
        flags = self._voiced.tolist()
        return self._start + flags.index(1), self._start + CELLS - flags[::-1].index(1)

    def _detect(self, samples: int) -> int:
        self._stage()
        cells = samples * CELLS // self._size
        if cells < CELLS:
            self._voiced[cells:] = 0
        self._start, self.cells = self.cells, self.cells + cells
        return self._voiced.tolist().count(1)

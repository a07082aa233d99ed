"""Extracts features by running the device's own graphs, block by block."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.detector import Detector
from edge.graph import NEXT, Graph, Stage, Tensors
from trainer.corpus import Recording
from trainer.graphs.signal import Signal
from trainer.graphs.voice import voice_graph

opened = lru_cache(maxsize=16)(Graph)
"""Graphs travel to workers as bytes, and each worker opens them once."""


@dataclass(frozen=True)
class FrontEnd:
    """A voice graph and a feature graph, as the bytes that a model would hold."""

    sample_rate: int
    voice: bytes
    features: bytes

    @classmethod
    def of(cls, signal: Signal) -> "FrontEnd":
        """With the outputs that have been added to the signal's graph."""
        rate = signal.framing.sample_rate
        return cls(rate, voice_graph(rate), signal.graph.serialize())

    def __call__(self, clips: Iterable[np.ndarray]) -> Iterator[Tensors]:
        """For each clip, heard from a fresh start: the rows of every output, over the blocks that hold speech."""
        detector, graph = Detector(opened(self.voice), self.sample_rate), opened(self.features)
        stage = Stage(graph, detector.tensors)
        outputs = {name: detector.tensors[name] for name in graph.outputs if not name.startswith(NEXT)}
        for clip in clips:
            stage.reset()
            rows = {name: [buffer[:0]] for name, buffer in outputs.items()}
            for _ in detector.speech_in(clip):
                stage()
                for name, buffer in outputs.items():
                    rows[name].append(buffer.copy())
            yield {name: np.concatenate(blocks) for name, blocks in rows.items()}


def speech_frames(outputs: Tensors) -> np.ndarray:
    """[frames, width]: those of a front end's frames that count."""
    return outputs["frames"][outputs["weights"][:, 0] > 0]


def batches(recordings: Iterable[Recording], seconds: float) -> list[list[Recording]]:
    """Runs of recordings that each last about this long, so that a job is worth sending to a worker."""
    runs: list[list[Recording]] = []
    filled = np.inf
    for recording in recordings:
        if filled >= seconds:
            runs.append([])
            filled = 0.0
        runs[-1].append(recording)
        filled += recording.seconds
    return runs

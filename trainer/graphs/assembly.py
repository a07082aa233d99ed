"""Puts a model's trained parts together as the graphs that the runtime expects."""

from dataclasses import dataclass

import numpy as np
import onnx
import spox

from edge.detector import CELL_RATE
from edge.graph import SPEAKERS
from edge.verifier import ATTEMPT_CELLS
from trainer.families.learned import add_learned_frames
from trainer.graphs.features import add_frames
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder, Tensor, concat, constant, maximum, minimum, sqrt
from trainer.graphs.voice import voice_graph
from trainer.plan import Plan
from trainer.streams import Stream
from trainer.streams.encoder import EncoderStream
from trainer.streams.gmm import GmmStream
from trainer.streams.learned import LearnedStream


@dataclass(frozen=True)
class Parts:
    plan: Plan
    centres: list[np.ndarray]
    gmm: GmmStream
    learned: LearnedStream | None = None
    encoder: EncoderStream | None = None
    fusion: onnx.ModelProto | None = None  # terms -> a log-likelihood ratio
    penalty: float = 0.0  # what a flawed enrolment takes off that ratio

    def graphs(self) -> dict[str, bytes]:
        """Before calibration, they output what it is fitted on: scoring its `terms`, and enrolment `flawed`."""
        graphs = {name: Builder() for name in ("features", "evidence", "enrolment", "scoring", "frame_llrs")}
        self._add_features(Signal(graphs["features"], self.plan.framing))
        for stream in self._streams(self.gmm, self.learned, self.encoder):
            stream.gather(graphs["evidence"])
        for stream in self._streams(self._cheap, self.encoder):
            stream.voiceprint(graphs["enrolment"])
        graphs["enrolment"].output("gmm_shifts", self.gmm.shifts(graphs["enrolment"]))
        terms, flawed = self._terms(graphs["scoring"]), self._flawed(graphs["enrolment"])
        if self.fusion is None:
            graphs["scoring"].output("terms", terms)
            graphs["enrolment"].output("flawed", flawed)
        else:
            (llrs,) = spox.inline(self.fusion)(terms.var).values()
            graphs["scoring"].output("scores", Tensor(llrs) - graphs["scoring"].input("penalty", SPEAKERS, 1))
            graphs["enrolment"].output("penalty", flawed * self.penalty)
        graphs["frame_llrs"].output("frame_llrs", self.gmm.frame_llrs(graphs["frame_llrs"]))
        built = {name: graph.serialize() for name, graph in graphs.items()}
        encoder = {"encoder": self.encoder.graph} if self.encoder else {}
        return {"voice": voice_graph(self.plan.framing.sample_rate)} | built | encoder

    def context(self) -> list[int]:
        """The terms of the stream that accepts, but for those of its first measure, the likeness of the voices."""
        cheap = self._cheap.measures(Builder()).shape[1]
        first, count = (2 * cheap + 1, self._encoded(Builder(), self.encoder).shape[1]) if self.encoder else (0, cheap)
        return [first + term for term in range(2 * count + 1) if term not in (0, count)]

    @property
    def _cheap(self) -> Stream:
        """Beside a network, the GMM's score adds no accuracy, and runs wild through a strange microphone."""
        return self.learned or self.gmm

    @staticmethod
    def _streams(*streams: Stream | None) -> list[Stream]:
        return [stream for stream in streams if stream]

    def _add_features(self, signal: Signal) -> None:
        add_frames(signal, self.plan.features, self.centres)
        if self.learned:
            add_learned_frames(signal, self.learned.network)

    def _flawed(self, graph: Builder) -> Tensor:
        """[1, 1]: up to 1 for a telephone line or a flawed microphone. Only a network can read them."""
        return self.learned.flawed(graph) if self.learned else constant(np.zeros((1, 1)))

    def _terms(self, graph: Builder) -> Tensor:
        """[speakers, terms]"""
        cells = self.gmm.frame_count(graph) * (self.plan.framing.hop_ms * CELL_RATE / 1000)
        cheap = _with_doubt(self._cheap.measures(graph), cells)
        if not self.encoder:
            return cheap
        # Once the encoder has spoken, the cheap stream's score would only add the likeness of rooms and microphones.
        measures, cells = self._encoded(graph, self.encoder), self.encoder.cells(graph)
        encoded, dear = cells > 0, _with_ones(_with_doubt(measures, maximum(cells, 1.0)))
        return concat([cheap * (1 - encoded), dear * encoded], axis=1)

    def _encoded(self, graph: Builder, encoder: EncoderStream) -> Tensor:
        """The encoder's measures, and what a network reads of the setting."""
        return concat([encoder.measures(graph), *(self.learned.settings(graph) if self.learned else [])], axis=1)


def _with_doubt(measures: Tensor, cells: Tensor) -> Tensor:
    """The measures; each times a doubt that falls with the duration; and that doubt."""
    doubt = 1 / sqrt(minimum(cells, ATTEMPT_CELLS))  # calibration sees no more speech, so more earns no confidence
    return concat([measures, _with_ones(measures) * doubt], axis=1)


def _with_ones(columns: Tensor) -> Tensor:
    count = columns.shape[1]
    return columns @ np.eye(count, count + 1) + np.eye(count + 1)[-1]

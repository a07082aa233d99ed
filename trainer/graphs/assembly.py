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
from trainer.graphs.tensor import Builder, Tensor, concat, maximum, minimum, sqrt
from trainer.graphs.voice import voice_graph
from trainer.plan import Plan
from trainer.streams import Stream
from trainer.streams.bandwidth import ABOVE_HZ, BandwidthStream, add_band_balance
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
    penalties: np.ndarray | None = None  # [flaws, 1]: what each flaw of an enrolment takes off that ratio

    def graphs(self) -> dict[str, bytes]:
        """Without a fusion, the scoring graph outputs the terms that one is fitted on."""
        graphs = {name: Builder() for name in ("features", "evidence", "enrolment", "scoring", "frame_llrs")}
        streams = self._add_features(Signal(graphs["features"], self.plan.framing))
        for stream in [*streams, self.encoder] if self.encoder else streams:
            stream.gather(graphs["evidence"])
            stream.voiceprint(graphs["enrolment"])
        terms = self._terms(graphs["scoring"], streams)
        if self.fusion is None:
            graphs["scoring"].output("terms", terms)
        else:
            (llrs,) = spox.inline(self.fusion)(terms.var).values()
            graphs["scoring"].output("scores", self._penalised(graphs["scoring"], Tensor(llrs), streams))
        graphs["frame_llrs"].output("frame_llrs", self.gmm.frame_llrs(graphs["frame_llrs"]))
        built = {name: graph.serialize() for name, graph in graphs.items()}
        encoder = {"encoder": self.encoder.graph} if self.encoder else {}
        return {"voice": voice_graph(self.plan.framing.sample_rate)} | built | encoder

    def _add_features(self, signal: Signal) -> list[Stream]:
        """Returns the streams that take them."""
        streams: list[Stream] = [self.gmm]
        add_frames(signal, self.plan.features, self.centres)
        if self.learned:
            add_learned_frames(signal, self.learned.network)
            streams.append(self.learned)
        if signal.frequencies[-1] > ABOVE_HZ:
            add_band_balance(signal)
            streams.append(BandwidthStream())
        return streams

    def _penalised(self, graph: Builder, llrs: Tensor, streams: list[Stream]) -> Tensor:
        if self.penalties is None:
            return llrs
        penalties = graph.input("flaws", SPEAKERS, len(self.penalties)) @ self.penalties
        if any(isinstance(stream, BandwidthStream) for stream in streams):
            # The fusion knows telephone lines already, so they pay only half.
            penalties = penalties / (graph.input("narrow", SPEAKERS, 1) + 1)
        return llrs - penalties

    def _terms(self, graph: Builder, streams: list[Stream]) -> Tensor:
        """[speakers, terms]"""
        cells = self.gmm.frame_count(graph) * (self.plan.framing.hop_ms * CELL_RATE / 1000)
        cheap = _with_doubt(concat([stream.measures(graph) for stream in streams], axis=1), cells)
        if not self.encoder:
            return cheap
        # Two fusions side by side: for before the encoder's first piece, and for after it.
        cells = self.encoder.cells(graph)
        encoded, dear = cells > 0, _with_doubt(self.encoder.measures(graph), maximum(cells, 1.0))
        return concat([cheap * (1 - encoded), _with_ones(concat([cheap, dear], axis=1)) * encoded], axis=1)


def _with_doubt(measures: Tensor, cells: Tensor) -> Tensor:
    """The measures; each times a doubt that falls with the duration; and that doubt."""
    doubt = 1 / sqrt(minimum(cells, ATTEMPT_CELLS))  # calibration sees no more speech, so more earns no confidence
    return concat([measures, _with_ones(measures) * doubt], axis=1)


def _with_ones(columns: Tensor) -> Tensor:
    count = columns.shape[1]
    return columns @ np.eye(count, count + 1) + np.eye(count + 1)[-1]

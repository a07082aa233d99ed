"""Decides who is speaking, block by block."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from edge.blocks import GAP
from edge.decision import Decision, Deferred, Outcome
from edge.detector import CELL_RATE, LEAST_CELLS
from edge.errors import EdgeError
from edge.model import Model
from edge.pipeline import Pipeline
from edge.policy import Costs
from edge.profile import Profile
from edge.scorer import Block, Scorer

ATTEMPT_CELLS = round(5.0 * CELL_RATE)
PAUSE_CELLS = round(0.5 * CELL_RATE)  # 0.6 s of silence, less the margin that the detector adds to speech
CALM_SECONDS = 60.0
TIGHTENING, TIGHTEST = 0.3, 0.1


class Caution:
    """The `share` of the promised rate that an attempt gets. A stranger who talks on makes hundreds an hour."""

    def __init__(self) -> None:
        self.share, self._rejected_at = 1.0, 0.0

    def tighten(self, now: float) -> None:
        self.share, self._rejected_at = max(TIGHTEST, self.share * TIGHTENING), now

    def relax(self, now: float) -> bool:
        """Goes back to the whole rate if the last reject is long past, and says whether it is."""
        if calm := now - self._rejected_at >= CALM_SECONDS:
            self.share = 1.0
        return calm


class Verifier:
    """Judges one attempt with `feed` and `finish`, or a stream of attempts with `listen`. For one thread at a time."""

    def __init__(
        self,
        model: Model,
        profiles: Iterable[Profile],
        *,
        sample_rate: int,
        false_accept: float | None = None,
        early: bool = True,
        costs: Costs | None = None,
    ) -> None:
        if costs is not None and false_accept is not None:
            raise EdgeError("Give either false_accept or costs, not both.")
        self._calibration, self._early, self._costs = model.calibration, early, costs
        self._rate = model.calibration.checked(false_accept)
        self._pipeline = Pipeline(model.graph, sample_rate)
        self._detector, self._tensors = self._pipeline.detector, self._pipeline.tensors
        self._scorer = Scorer(model, profiles, self._pipeline)
        self._no_frames = self._scorer.frame_llrs([])
        self._usual_threshold = self._threshold_at(1.0)
        self.reset()

    @property
    def idle(self) -> bool:
        """Whether no attempt is under way."""
        return not self._speech

    def reset(self, caution: Caution | None = None, start_seconds: float = 0.0) -> None:
        """Makes this verifier equal to a new one. To take over from another, give that one's caution and clock."""
        self._detector.reset()
        self._detector.cells = round(start_seconds * CELL_RATE)
        self._caution = caution or Caution()
        self._threshold = self._usual_threshold if caution is None else self._threshold_at(caution.share)
        self._begin_attempt()

    def feed(self, samples: np.ndarray) -> Decision:
        """The decision so far. Once it is an accept or a reject, later audio is ignored."""
        if not self._settled and (blocks := self._detector.push(samples)):
            self._judge(blocks)
        return self._report()

    def finish(self) -> Decision:
        """Judges what is buffered, and decides."""
        if not self._settled:
            self._judge(self._detector.flush())
        if not self._settled:
            self._weigh(final=True)
        return self._report()

    def listen(
        self, chunks: Iterable[np.ndarray], caution: Caution | None = None, start_seconds: float = 0.0
    ) -> Iterator[Decision]:
        """Starts afresh, cuts `chunks` into attempts, and yields an accept or a reject for each once it is known."""
        self.reset(caution, start_seconds)
        for chunk in chunks:
            if chunk is GAP:
                yield from self._break()
                continue
            for cells in self._detector.push(chunk):
                if cells or self._speech:
                    yield from self._follow(cells)
        yield from self._break()

    def _judge(self, blocks: Iterable[int]) -> None:
        for cells in blocks:
            if cells:
                self._hear(cells)
                if self._settled:
                    return

    def _follow(self, cells: int) -> Iterator[Decision]:
        resumed = self._detector.speech_span()[0] if cells else self._detector.cells
        if self._speech and resumed - self._end >= PAUSE_CELLS:
            yield from self._end_attempt()
        if not cells:
            return
        if self._caution.share < 1 and self._caution.relax(resumed / CELL_RATE):
            self._threshold = self._usual_threshold
        if self._settled:
            self._count(cells)  # the rest of a decided attempt costs no more than silence
        else:
            self._hear(cells)
            yield from self._announce()
        if self._speech >= ATTEMPT_CELLS:
            yield from self._end_attempt()

    def _break(self) -> Iterator[Decision]:
        for cells in self._detector.flush():
            yield from self._follow(cells)
        yield from self._end_attempt()

    def _end_attempt(self) -> Iterator[Decision]:
        if not self._settled:
            self._weigh(final=True)
            yield from self._announce()
        self._begin_attempt()

    def _announce(self) -> Iterator[Decision]:
        if self.decision.outcome is Outcome.REJECT:
            self._caution.tighten(self._detector.cells / CELL_RATE)
            self._threshold = self._threshold_at(self._caution.share)
        if self._settled:
            yield self._report()

    def _begin_attempt(self) -> None:
        self._pipeline.forget()
        self._speech: int = 0
        self._settled: bool = False
        self._start = self._end = self._detector.cells
        self._unreported: list[Block] = []
        self._decide(final=False)

    def _count(self, cells: int) -> None:
        start, self._end = self._detector.speech_span()
        if not self._speech:
            self._start = start
        self._speech += cells

    def _hear(self, cells: int) -> None:
        self._count(cells)
        self._pipeline.gather(cells)
        self._unreported.append((self._tensors["frames"].copy(), self._tensors["weights"].copy()))
        self._weigh(final=self._early and self._speech >= ATTEMPT_CELLS)

    def _weigh(self, final: bool) -> None:
        """An encoder runs only if the question is still open without it."""
        if (encoder := self._pipeline.encoder) and encoder.due(final):
            self._decide(final=False)
            if self._settled:
                return
            encoder.encode()
        self._decide(final)

    def _decide(self, final: bool) -> None:
        outcome, speaker = Outcome.PENDING, None
        scores: Mapping[str, float] = {}
        if self._speech < LEAST_CELLS:
            outcome = Outcome.NO_SPEECH if final else outcome
        elif not (final or self._early):
            scores = self._scorer.deferred()
        else:
            scores = self._scorer.now()
            best = max(scores, key=scores.__getitem__)
            if scores[best] >= self._threshold + self._margin(final):  # false for NaN
                outcome, speaker, self._settled = Outcome.ACCEPT, best, True
            elif final or scores[best] < self._calibration.reject_below:
                outcome, self._settled = Outcome.REJECT, True
        times = self._speech / CELL_RATE, self._start / CELL_RATE, self._end / CELL_RATE
        self._fields = outcome, speaker, scores, *times
        self.decision = Decision(*self._fields, self._no_frames)

    def _margin(self, final: bool) -> float:
        """Beside an encoder, the cheap streams only reject: their few accepts would use up most of the rate."""
        if (encoder := self._pipeline.encoder) and not encoder.has_run:
            return math.inf
        return 0.0 if final else self._calibration.interim_margin

    def _report(self) -> Decision:
        """The latest decision, with the frames that no earlier report held."""
        if not self._unreported:
            return self.decision
        blocks, self._unreported = self._unreported, []
        return Decision(*self._fields, Deferred(self._scorer.frame_llrs, blocks))

    def _threshold_at(self, share: float) -> float:
        """An impostor has a chance against each profile, so the rate is split among them."""
        if self._costs is not None:
            return self._costs.threshold(len(self._scorer.names)) - math.log(share)
        return self._calibration.threshold(share * self._rate / len(self._scorer.names))

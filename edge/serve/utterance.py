"""Judges a whole utterance, all of which must come from one enrolled speaker."""

from collections import deque
from dataclasses import replace

import numpy as np

from edge.decision import Decision, Outcome
from edge.detector import CELL_RATE
from edge.verifier import Verifier

STRETCH_CELLS = round(1.5 * CELL_RATE)  # over a shorter one, the owner's own score dips below zero too often


class UtteranceVerifier(Verifier):
    """For `feed` and `finish`, with `early=False`.

    A long sentence of the owner's outweighs a stranger's short one in the score of the whole. So an accept also needs
    every stretch of speech to be likelier from the accepted speaker than from someone else.
    """

    def finish(self) -> Decision:
        decision = super().finish()
        if self._latest_start is not None:
            self._doubt(self._latest_start)  # again, now that an encoder has heard the end of it
        if decision.speaker in self._doubted:
            return replace(decision, outcome=Outcome.REJECT, speaker=None)
        return decision

    def _begin_attempt(self) -> None:
        super()._begin_attempt()
        self._doubted: set[str] = set()
        self._starts: deque[tuple[int, np.ndarray]] = deque()  # the speech and the evidence before each recent block
        self._latest_start: np.ndarray | None = None  # of a whole stretch

    def _hear(self, cells: int) -> None:
        self._starts.append((self._speech, self._pipeline.evidence.snapshot()))
        super()._hear(cells)
        while self._starts and self._speech - self._starts[0][0] >= STRETCH_CELLS:
            _, self._latest_start = self._starts.popleft()
            self._doubt(self._latest_start)

    def _doubt(self, start: np.ndarray) -> None:
        self._doubted |= {name for name, score in self._scorer.since(start).items() if not score >= 0}  # NaN too

"""Finds the thresholds that keep each promise, and the penalty for a flawed microphone."""

import math
from collections.abc import Sequence

import numpy as np
import onnx

from edge.graph import Graph
from edge.policy import HIGHEST_RATE, Calibration
from trainer.corpus import group
from trainer.holdout import USUAL_RATE, supported_rate
from trainer.rehearsal import Attempt
from trainer.trust import GMM, Trust

RATES = (HIGHEST_RATE, 0.2, 0.1, 0.01, 0.003)
FLAW_MARGIN = 1.1  # in nats over what the rehearsed flaws need: real ones differ, and some are read only in part
INTERIM_MARGIN = 1.5  # many looks give an impostor many chances, so most of the rate is saved for the last
ENDS = 0.25, 0.5, 1.0  # the shares of an attempt after which an impostor may fall silent
LEAST_PAIRS = 300  # for a quantile


def fit_thresholds(
    attempts: Sequence[Attempt], fusion: onnx.ModelProto, false_accept: float, lowest: float, trust: Trust = GMM
) -> Calibration:
    """A threshold must hold in the worst corpus and kind of scene, and at the length that suits impostors best."""
    graph, rates = Graph(fusion.SerializeToString()), np.array([*(rate for rate in RATES if rate > lowest), lowest])

    def quantiles(scene: list[Attempt]) -> np.ndarray:
        scores, flagged = _impostors(scene, graph)  # the penalty takes care of the flagged
        return np.quantile(scores[~flagged] if (~flagged).sum() >= LEAST_PAIRS else scores, 1 - rates, axis=0).max(1)

    pooled = np.max([quantiles(scene) for scene in group(attempts, lambda a: a.kind).values()], axis=0)
    excess = np.full(len(rates), np.nan)
    for scene in group(attempts, lambda a: (a.corpus, a.kind)).values():
        excess = np.fmax(excess, np.where(rates >= _supported_rate(scene), quantiles(scene) - pooled, np.nan))
    # Below those rates, the worst corpus is taken to stay as far above the pool as it last was.
    measured = excess[~np.isnan(excess)]
    excess = np.nan_to_num(excess, nan=measured[-1] if len(measured) else 0)
    thresholds = np.maximum.accumulate(pooled + np.maximum(excess, trust.margin))
    # Rarer accepts come from a few like voices, which a corpus may lack. So rise at least as the rate falls.
    rare = rates <= USUAL_RATE
    thresholds[rare] = np.maximum.accumulate(thresholds[rare] + np.log(rates[rare])) - np.log(rates[rare])
    reject_below = round(math.log(trust.lost_owners), 3)
    return Calibration(false_accept, lowest, rates.tolist(), thresholds.round(3).tolist(), reject_below, INTERIM_MARGIN)


def fit_penalty(attempts: Sequence[Attempt], fusion: onnx.ModelProto, calibration: Calibration) -> float:
    """The nats that a flawed enrolment must lose, for the usual thresholds to hold with it.

    One figure serves for all flaws, because they come together and one reads as another.
    """
    if not attempts:
        return 0.0
    scores, flagged = _impostors(attempts, Graph(fusion.SerializeToString()))
    if not flagged.any():
        return 0.0
    needed = np.quantile(scores[flagged], 1 - calibration.false_accept, axis=0).max() + FLAW_MARGIN
    return max(0.0, float(needed) - calibration.threshold(calibration.false_accept))


def owners_accepted(attempts: Sequence[Attempt], fusion: onnx.ModelProto, calibration: Calibration) -> float:
    """The share of the owners' attempts that reach the threshold of the default rate."""
    graph, threshold = Graph(fusion.SerializeToString()), calibration.threshold(calibration.false_accept)
    return float(np.mean([_best_looks(attempt, graph)[attempt.talker, -1] >= threshold for attempt in attempts]))


def _supported_rate(scene: Sequence[Attempt]) -> float:
    """One corpus alone speaks only for the rates that it has enough speakers for."""
    return supported_rate([scene[0].looks.shape[1]])


def _impostors(attempts: Sequence[Attempt], fusion: Graph) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of an attempt and someone else's profile: its scores [ENDS], and whether the profile is flagged."""
    scores = [np.delete(_best_looks(a, fusion), a.talker, axis=0) for a in attempts]
    flagged = [np.delete(np.broadcast_to(a.flagged, a.looks.shape[1]), a.talker) for a in attempts]
    return np.concatenate(scores), np.concatenate(flagged)


def _best_looks(attempt: Attempt, fusion: Graph) -> np.ndarray:
    """[enrolled speakers, ENDS]: the highest threshold at which the attempt is accepted, if it ends there."""
    looks = attempt.looks[attempt.rejecting_looks :]
    (llrs,) = fusion({"X": looks.reshape(-1, looks.shape[2])}).values()
    llrs, last = llrs.reshape(looks.shape[:2]), np.ceil(np.multiply(ENDS, len(looks))).astype(int) - 1
    return np.maximum(llrs, np.maximum.accumulate(llrs) - INTERIM_MARGIN)[last].T

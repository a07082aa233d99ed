"""Fuses the streams into one log-likelihood ratio, and finds the thresholds that keep each promise."""

import math
from collections.abc import Sequence

import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from edge.graph import Graph
from edge.policy import HIGHEST_RATE, Calibration
from trainer.corpus import group
from trainer.errors import TrainerError
from trainer.flaws import FLAWS, READINGS
from trainer.graphs.tensor import IR_VERSION, OPSET
from trainer.holdout import supported_rate
from trainer.rehearsal import Attempt

RATES = (HIGHEST_RATE, 0.2, 0.1, 0.01, 0.003)
LOOKS_FITTED = 3  # of each attempt; its looks are much alike
MARGIN = 0.3  # in nats, for voices and rooms that are more alike than any in the corpus
INTERIM_MARGIN = 1.5  # many looks give an impostor many chances, so most of the rate is saved for the last
ENDS = 0.25, 0.5, 1.0  # the shares of an attempt after which an impostor may fall silent
LOST_OWNERS = 0.1  # Wald's bound on what early rejection gives up on; hardly any of them would be accepted later


def fit_fusion(attempts: Sequence[Attempt], seed: int) -> onnx.ModelProto:
    """terms [speakers, terms] -> [speakers, 1]. With the classes weighted equally, log-odds are a likelihood ratio."""
    if not attempts:
        raise TrainerError("The held-out speakers' recordings hold too little speech to calibrate on.")
    rng = np.random.default_rng(seed)
    terms = np.concatenate([row for a in attempts for row in a.looks[rng.integers(len(a.looks), size=LOOKS_FITTED)]])
    owners = np.concatenate([np.arange(a.looks.shape[1]) == a.talker for a in attempts for _ in range(LOOKS_FITTED)])
    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", solver="newton-cholesky"))
    log_odds = classifier.fit(terms.astype(np.float64), owners).decision_function(terms)
    # The same linear map, as a regression: that converts to a MatMul and an Add, and nothing else.
    linear = LinearRegression().fit(terms.astype(np.float64), log_odds)
    fusion = to_onnx(linear, terms[:1], "fusion", black_op={"LinearRegressor"}, target_opset=OPSET)
    fusion.ir_version = IR_VERSION
    return fusion


def fit_thresholds(
    attempts: Sequence[Attempt], fusion: onnx.ModelProto, false_accept: float, lowest: float
) -> Calibration:
    """A threshold must hold in the worst corpus and kind of scene, and at the length that suits impostors best."""
    graph, rates = Graph(fusion.SerializeToString()), np.array([*(rate for rate in RATES if rate > lowest), lowest])

    def quantiles(scene: list[Attempt]) -> np.ndarray:
        return np.quantile(_impostors(scene, graph), 1 - rates, axis=0).max(1)

    pooled = np.max([quantiles(scene) for scene in group(attempts, lambda a: a.kind).values()], axis=0)
    excess = np.full(len(rates), np.nan)
    for scene in group(attempts, lambda a: (a.corpus, a.kind)).values():
        excess = np.fmax(excess, np.where(rates >= _supported_rate(scene), quantiles(scene) - pooled, np.nan))
    # Below those rates, the worst corpus is taken to stay as far above the pool as it last was.
    measured = excess[~np.isnan(excess)]
    excess = np.nan_to_num(excess, nan=measured[-1] if len(measured) else 0)
    thresholds = np.maximum.accumulate(pooled + np.maximum(excess, 0) + MARGIN).round(3).tolist()
    reject_below = round(math.log(LOST_OWNERS), 3)
    return Calibration(false_accept, lowest, rates.tolist(), thresholds, reject_below, INTERIM_MARGIN)


def fit_penalties(attempts: Sequence[Attempt], fusion: onnx.ModelProto, calibration: Calibration) -> np.ndarray:
    """[readings]: the nats that an enrolment with each flaw must lose, for the usual thresholds to hold with it."""
    graph, rate = Graph(fusion.SerializeToString()), calibration.false_accept

    def excess(scene: list[Attempt]) -> float:
        index = READINGS.index(scene[0].kind)
        flagged = np.concatenate([np.delete(a.flaws[:, index], a.talker) > 0.5 for a in scene if a.flaws is not None])
        scores = _impostors(scene, graph)[flagged]
        return np.quantile(scores, 1 - rate, axis=0).max() + MARGIN - calibration.threshold(rate) if len(scores) else 0

    penalties = dict.fromkeys(READINGS, 0.0)
    for kind, pool in group(attempts, lambda a: a.kind).items():
        corpora = [scene for scene in group(pool, lambda a: a.corpus).values() if rate >= _supported_rate(scene)]
        penalties[kind] = max(0, *map(excess, [pool, *corpora]))
    # A compressed corpus has little in its upper band, and so understates what losing that band does.
    penalties["cut"] = max(penalties[name] for name in FLAWS)
    return np.array([*penalties.values()])


def owners_accepted(attempts: Sequence[Attempt], fusion: onnx.ModelProto, calibration: Calibration) -> float:
    """The share of the owners' attempts that reach the threshold of the default rate."""
    graph, threshold = Graph(fusion.SerializeToString()), calibration.threshold(calibration.false_accept)
    return float(np.mean([_best_looks(attempt, graph)[attempt.talker, -1] >= threshold for attempt in attempts]))


def _supported_rate(scene: Sequence[Attempt]) -> float:
    """One corpus alone speaks only for the rates that it has enough speakers for."""
    return supported_rate([scene[0].looks.shape[1]])


def _impostors(attempts: Sequence[Attempt], fusion: Graph) -> np.ndarray:
    """[pairs of an attempt and someone else's profile, ENDS]"""
    return np.concatenate([np.delete(_best_looks(attempt, fusion), attempt.talker, axis=0) for attempt in attempts])


def _best_looks(attempt: Attempt, fusion: Graph) -> np.ndarray:
    """[enrolled speakers, ENDS]: the highest threshold at which the attempt is accepted, if it ends there."""
    looks = attempt.looks[attempt.rejecting_looks :]
    (llrs,) = fusion({"X": looks.reshape(-1, looks.shape[2])}).values()
    llrs, last = llrs.reshape(looks.shape[:2]), np.ceil(np.multiply(ENDS, len(looks))).astype(int) - 1
    return np.maximum(llrs, np.maximum.accumulate(llrs) - INTERIM_MARGIN)[last].T

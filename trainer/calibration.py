"""Fuses the streams into one log-likelihood ratio, and finds the thresholds that keep each promise."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import scale
from sklearn.utils.class_weight import compute_sample_weight

from edge.graph import Graph
from edge.policy import HIGHEST_RATE, Calibration
from trainer.corpus import group
from trainer.errors import TrainerError
from trainer.graphs.tensor import IR_VERSION, OPSET
from trainer.holdout import USUAL_RATE, supported_rate
from trainer.rehearsal import Attempt

RATES = (HIGHEST_RATE, 0.2, 0.1, 0.01, 0.003)
LOOKS_FITTED = 3  # of each attempt; its looks are much alike
MARGIN = 0.5  # in nats over the pool of all corpora, at least: somewhere, voices and rooms are more alike
INTERIM_MARGIN = 1.5  # many looks give an impostor many chances, so most of the rate is saved for the last
ENDS = 0.25, 0.5, 1.0  # the shares of an attempt after which an impostor may fall silent
LOST_OWNERS = 0.1  # Wald's bound on what early rejection gives up on; hardly any of them would be accepted later
LOST_TO_AN_ENCODER = 0.02  # the same where an encoder follows, which would accept many of them
LEAST_PAIRS = 300  # for a quantile
LEVELLINGS = 2


def fit_fusion(attempts: Sequence[Attempt], seed: int, lifts: Mapping[str, float] | None = None) -> onnx.ModelProto:
    """terms [speakers, terms] -> [speakers, 1]. With the classes weighted equally, log-odds are a likelihood ratio.

    `lifts` raises the odds in a kind of scene by so many nats, as far as the terms can tell that kind.
    """
    if not attempts:
        raise TrainerError("The held-out speakers' recordings hold too little speech to calibrate on.")
    rng = np.random.default_rng(seed)
    terms = np.concatenate([row for a in attempts for row in a.looks[rng.integers(len(a.looks), size=LOOKS_FITTED)]])
    owners = np.concatenate([np.arange(a.looks.shape[1]) == a.talker for a in attempts for _ in range(LOOKS_FITTED)])
    lift = np.repeat(
        [(lifts or {}).get(a.kind, 0) for a in attempts], [LOOKS_FITTED * a.looks.shape[1] for a in attempts]
    )
    weights = compute_sample_weight("balanced", owners) * np.exp(np.where(owners, lift, -lift) / 2)
    scaled = scale(terms.astype(np.float64))
    log_odds = LogisticRegression(solver="newton-cholesky").fit(scaled, owners, weights).decision_function(scaled)
    # The same linear map, as a regression: that converts to a MatMul and an Add, and nothing else.
    linear = LinearRegression().fit(terms.astype(np.float64), log_odds)
    fusion = to_onnx(linear, terms[:1], "fusion", black_op={"LinearRegressor"}, target_opset=OPSET)
    fusion.ir_version = IR_VERSION
    return fusion


def fit_level_fusion(attempts: Sequence[Attempt], seed: int, rate: float) -> onnx.ModelProto:
    """A fusion under which each kind of scene needs about the same threshold, so that none pays for the worst.

    Only for an encoder. The small network needs the worst scene's threshold in all, to cover strange microphones.
    """
    kinds = group(attempts, lambda a: a.kind)
    fusion, lifts = fit_fusion(attempts, seed), dict.fromkeys(kinds, 0.0)
    for _ in range(LEVELLINGS):
        needs = {kind: fit_thresholds(scene, fusion, rate, rate).threshold(rate) for kind, scene in kinds.items()}
        lifts = {kind: lifts[kind] + max(needs.values()) - need for kind, need in needs.items()}
        fusion = fit_fusion(attempts, seed, lifts)
    return fusion


def fit_thresholds(
    attempts: Sequence[Attempt], fusion: onnx.ModelProto, false_accept: float, lowest: float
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
    thresholds = np.maximum.accumulate(pooled + np.maximum(excess, MARGIN))
    # Rarer accepts come from a few like voices, which a corpus may lack. So rise at least as the rate falls.
    rare = rates <= USUAL_RATE
    thresholds[rare] = np.maximum.accumulate(thresholds[rare] + np.log(rates[rare])) - np.log(rates[rare])
    reject_below = round(math.log(LOST_TO_AN_ENCODER if any(a.rejecting_looks for a in attempts) else LOST_OWNERS), 3)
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
    needed = np.quantile(scores[flagged], 1 - calibration.false_accept, axis=0).max() + MARGIN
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

"""Fuses a model's terms into one log-likelihood ratio."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import scale

from trainer.errors import TrainerError
from trainer.graphs.tensor import IR_VERSION, OPSET
from trainer.holdout import USUAL_RATE
from trainer.rehearsal import CHANGES, Attempt
from trainer.trust import GMM, Trust

LOOKS_FITTED = 3  # of each attempt; its looks are much alike
LEAST_TAIL = 300  # impostors' looks above the usual threshold, to learn where they arise


class Looks(NamedTuple):
    """A row for each pair of a look and an enrolled speaker."""

    terms: np.ndarray
    owner: np.ndarray
    deciding: np.ndarray  # whether the look may accept
    flagged: np.ndarray
    changed: np.ndarray  # whether the setting is another than at enrolment


def fit_fusion(
    attempts: Sequence[Attempt], seed: int, context: Sequence[int] = (), trust: Trust = GMM
) -> onnx.ModelProto:
    """terms [speakers, terms] -> [speakers, 1]. With the classes weighted equally, log-odds are a likelihood ratio.

    The ratio is then levelled over the `context` terms, which say nothing of who speaks.
    """
    if not attempts:
        raise TrainerError("The held-out speakers' recordings hold too little speech to calibrate on.")
    rng = np.random.default_rng(seed)
    looks = Looks(*map(np.concatenate, zip(*(_drawn(attempt, rng) for attempt in attempts), strict=True)))
    scaled = scale(looks.terms)
    odds = LogisticRegression(solver="newton-cholesky", class_weight="balanced").fit(scaled, looks.owner)
    llrs = odds.decision_function(scaled)
    for share in trust.levellings:
        llrs -= share * _hazards(looks, llrs + trust.change_margin * looks.changed, scaled[:, context])
    # The same linear map, as a regression: that converts to a MatMul and an Add, and nothing else.
    linear, example = LinearRegression().fit(looks.terms, llrs), looks.terms[:1].astype(np.float32)
    fusion = to_onnx(linear, example, "fusion", black_op={"LinearRegressor"}, target_opset=OPSET)
    fusion.ir_version = IR_VERSION
    return fusion


def _drawn(attempt: Attempt, rng: np.random.Generator) -> Looks:
    drawn, (_, speakers, terms) = rng.integers(len(attempt.looks), size=LOOKS_FITTED), attempt.looks.shape
    owner, deciding = np.arange(speakers) == attempt.talker, drawn[:, None] >= attempt.rejecting_looks
    flags = np.broadcast_arrays(owner, deciding, attempt.flagged, attempt.kind in CHANGES)
    return Looks(attempt.looks[drawn].reshape(-1, terms).astype(np.float64), *(flag.ravel() for flag in flags))


def _hazards(looks: Looks, llrs: np.ndarray, context: np.ndarray) -> np.ndarray:
    """How much likelier than usual a false accept is in each look's context, as log-odds.

    A nat off a score divides those odds by about e. So without its hazard, every context needs the same threshold,
    and none pays for the worst.
    """
    impostors = looks.deciding & ~looks.owner & ~looks.flagged
    if impostors.sum() * USUAL_RATE < LEAST_TAIL:
        return np.zeros_like(llrs)
    scores = llrs[impostors]
    accepted = scores >= np.quantile(scores, 1 - USUAL_RATE)
    hazards = LogisticRegression(solver="newton-cholesky").fit(context[impostors], accepted).decision_function(context)
    return (hazards - hazards[impostors].mean()) * looks.deciding

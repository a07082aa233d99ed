"""Error rates of verification trials. Scores and labels have one shape, with an element for each trial."""

import numpy as np

TARGET_PRIOR = 0.01  # of minDCF, with equal costs, as in NIST's evaluations
RESAMPLES = 1000


def error_curve(scores: np.ndarray, is_target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares of false accepts and of false rejects, as the threshold rises past each distinct score."""
    _, ranks = np.unique(scores.ravel(), return_inverse=True)
    return _curve(ranks, is_target.ravel(), np.ones(scores.size))


def _curve(ranks: np.ndarray, is_target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    impostors, owners = (np.append(0, np.bincount(ranks, weights * side).cumsum()) for side in (~is_target, is_target))
    return 1 - impostors / impostors[-1], owners / owners[-1]


def _crossing(false_accepts: np.ndarray, false_rejects: np.ndarray) -> float:
    return float(np.interp(0, false_rejects - false_accepts, false_rejects))


def equal_error_rate(scores: np.ndarray, is_target: np.ndarray) -> float:
    return _crossing(*error_curve(scores, is_target))


def equal_error_interval(
    scores: np.ndarray, is_target: np.ndarray, talkers: np.ndarray, enrolled: np.ndarray, seed: int = 0
) -> tuple[float, float]:
    """95 %, by resampling speakers: the trials of one speaker are far from independent.

    All are [trials]. `talkers` and `enrolled` number the speakers on a trial's two sides.
    """
    rng, speakers = np.random.default_rng(seed), 1 + max(talkers.max(), enrolled.max())
    # Only the order among owners' scores matters, so each resample needs a count for few distinct ranks.
    edges = np.unique(scores[is_target])
    ranks = np.searchsorted(edges, scores, "left") + np.searchsorted(edges, scores, "right")
    rates = []
    for _ in range(min(RESAMPLES, max(200, 10**8 // scores.size))):
        draws = rng.multinomial(speakers, np.full(speakers, 1 / speakers))
        weights = draws[talkers] * np.where(is_target, 1, draws[enrolled])
        if weights @ is_target and weights @ ~is_target:
            rates.append(_crossing(*_curve(ranks, is_target, weights)))
    low, high = np.percentile(rates, [2.5, 97.5])
    return float(low), float(high)


def minimum_dcf(scores: np.ndarray, is_target: np.ndarray) -> float:
    """The least detection cost over all thresholds, as a share of the cost of rejecting everyone."""
    false_accepts, false_rejects = error_curve(scores, is_target)
    return float(np.min(false_rejects + false_accepts * (1 - TARGET_PRIOR) / TARGET_PRIOR))


def cllr(scores: np.ndarray, is_target: np.ndarray) -> float:
    """In bits (Brümmer and du Preez, 2006): 0 for perfect log-likelihood ratios, 1 for ones that are always zero."""
    losses = np.logaddexp(0, np.where(is_target, -scores, scores)) / np.log(2)
    return float(losses[is_target].mean() + losses[~is_target].mean()) / 2

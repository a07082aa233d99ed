"""Mutual information between features and speakers, and its bounds (Garcia and Eriksson, section 5).

Throughout, `log_likelihoods` is [items, speakers] in nats, and `labels` [items] holds each item's true column.
An item is a frame or a segment. Adding a constant to a row changes nothing, so ratios to a UBM serve as well.
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import entr, log_softmax

SCALES = 1e-3, 1e4  # at the lower end a set of features says nothing; the upper end is a hard decision
RESAMPLES = 2000

Probability = float | np.ndarray


def speaker_information(log_likelihoods: np.ndarray, labels: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """[speakers that have items]: each one's mean of log2 p(x | own model) − log2 mean p(x | every model)."""
    log_posteriors = log_softmax(scale * np.asarray(log_likelihoods, np.float64), axis=1)
    bits = log_posteriors[np.arange(len(labels)), labels] / np.log(2) + np.log2(log_posteriors.shape[1])
    return _per_speaker(bits, labels)


def mutual_information(log_likelihoods: np.ndarray, labels: np.ndarray, scale: float = 1.0) -> float:
    """Eq. 18, in bits, with equal weight for every speaker.

    It is "closed" on the models' own training data. On other data it is "open": a lower estimate, which can be
    negative. At decision level the items are segments' mean log-likelihoods, and `scale` comes from `fit_scale`.
    """
    return float(speaker_information(log_likelihoods, labels, scale).mean())


def fit_scale(log_likelihoods: np.ndarray, labels: np.ndarray) -> float:
    """The factor on segments' mean log-likelihoods that gives the most information.

    It stands for the number of independent frames in a segment. Fit it on other clips than those that it measures.
    """
    # Without an error among the items, the best scale would be infinite, and one error on other clips would cost
    # any number of bits. So, by Laplace's rule of succession, one more item's worth of doubt is added.
    doubt, speakers = 1 / (len(labels) + 2), log_likelihoods.shape[1]
    centred = np.asarray(log_likelihoods, np.float64) - log_likelihoods[np.arange(len(labels)), labels][:, None]
    margin = -_per_speaker(centred.sum(1), labels).mean() / max(1, speakers - 1) / np.log(2)

    def loss(log_scale: float) -> float:
        scale = np.exp(log_scale)
        return doubt * scale * margin - mutual_information(centred, labels, scale)

    return float(np.exp(minimize_scalar(loss, bounds=np.log(SCALES), method="bounded").x))


def decision_information(log_likelihoods: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[speakers]: `speaker_information` of segments. Even and odd speakers each take the scale that fits the others."""
    bits = np.empty(log_likelihoods.shape[1])
    for parity in (0, 1):
        own = labels % 2 == parity
        scale = fit_scale(log_likelihoods[~own], labels[~own])
        bits[parity::2] = speaker_information(log_likelihoods[own], labels[own], scale)
    return bits


def interval(per_speaker: np.ndarray, confidence: float = 0.95, seed: int = 0) -> tuple[float, float]:
    """For the mean of `per_speaker`, by the bootstrap. One speaker's items are alike, so speakers are resampled."""
    means = np.random.default_rng(seed).choice(per_speaker, (RESAMPLES, len(per_speaker))).mean(1)
    low, high = np.quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def speaker_errors(log_likelihoods: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[speakers that have items]: the share of each one's items that is given to another. Ties are shared out."""
    best = log_likelihoods == log_likelihoods.max(1, keepdims=True)
    return _per_speaker(1 - best[np.arange(len(labels)), labels] / best.sum(1), labels)


def identification_error(log_likelihoods: np.ndarray, labels: np.ndarray) -> float:
    """Pe, with equal weight for every speaker."""
    return float(speaker_errors(log_likelihoods, labels).mean())


def lower_bound(error: Probability, speakers: int) -> Probability:
    """Eq. 15, which is Fano's inequality: the fewest bits with which this error can be reached."""
    return np.log2(speakers) - _entropy(error) - error * np.log2(speakers - 1)


def upper_bound(error: Probability, speakers: int) -> Probability:
    """Eq. 14: the most bits at which the least possible error is still this one. For errors up to 0.5."""
    return np.log2(speakers) - 2 * error


def kim_upper_bound(error: Probability, speakers: int) -> Probability:
    """Kim et al., eq. 1. It is for drawing: features whose items differ in difficulty can lie above it."""
    return np.log2(speakers) - _entropy(error)


def _entropy(error: Probability) -> Probability:
    return (entr(error) + entr(1 - error)) / np.log(2)


def _per_speaker(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    counts = np.bincount(labels)
    return np.bincount(labels, values)[counts > 0] / counts[counts > 0]

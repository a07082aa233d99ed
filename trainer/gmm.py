"""Gaussian mixtures with diagonal covariances, and their training by EM."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

BLOCK_FRAMES = 1024  # a block's posteriors stay in the processor's cache
LEAST_VARIANCE = 1e-6
VARIANCE_FLOOR = 0.01  # as a share of the variance of all frames
GROWING_FRAMES = 400  # per Gaussian: enough to place them, so only the last iterations read every frame
GROWING_ITERATIONS, FINAL_ITERATIONS = 4, 6
MOMENTUM, TOLERANCE, MOST_PASSES = 0.8, 0.002, 30  # the tolerance is a pass's gain, in nats per frame
RELEVANCE = 8.0  # frames that a Gaussian must see before it moves half way to their mean


@dataclass(frozen=True)
class Gmm:
    weights: np.ndarray  # [gaussians]
    means: np.ndarray  # [gaussians, features]
    variances: np.ndarray  # [gaussians, features]

    def affine(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and bias for which log w_k N(x | k) = [x, x²] @ matrix + bias."""
        precisions = 1 / self.variances
        bias = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(1)
        return np.vstack([(self.means * precisions).T, -0.5 * precisions.T]), bias


@dataclass(frozen=True)
class Statistics:
    """What an EM step needs to know of some frames. Those of two sets of frames add up."""

    log_likelihood: float
    counts: np.ndarray  # [gaussians]
    moments: np.ndarray  # [gaussians, 2 features]: the sums of x and of x², weighted by the posteriors

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.log_likelihood + other.log_likelihood, self.counts + other.counts, self.moments + other.moments
        )


def _blocks(gmm: Gmm, frames: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each block of frames: their log-likelihoods, and two factors whose product is their statistics."""
    matrix = np.vstack(gmm.affine()).T.astype(np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        x = np.asarray(frames[start : start + BLOCK_FRAMES], np.float32)
        powers = np.hstack([x, x * x, np.ones_like(x[:, :1])])
        scores = matrix @ powers.T  # Gaussians down the rows: reducing over them then runs along memory
        peak = scores.max(0)
        scores -= peak
        np.exp(np.maximum(scores, -60, out=scores), out=scores)  # smaller values would be slow denormals
        total = scores.sum(0)
        yield peak + np.log(total), scores, powers / total[:, None]


def log_likelihoods(gmm: Gmm, frames: np.ndarray) -> np.ndarray:
    """[frames, features] -> [frames]"""
    return np.concatenate([np.zeros(0), *(logs for logs, _, _ in _blocks(gmm, frames))])


def expectation(gmm: Gmm, frames: np.ndarray) -> Statistics:
    """frames: [frames, features]"""
    log_likelihood, sums = 0.0, np.zeros((len(gmm.weights), 2 * frames.shape[1] + 1))
    for logs, scores, powers in _blocks(gmm, frames):
        log_likelihood += float(logs.sum(dtype=np.float64))
        sums += scores @ powers
    return Statistics(log_likelihood, sums[:, -1], sums[:, :-1])


def maximisation(statistics: Statistics, variance_floor: np.ndarray) -> Gmm:
    means, squares = np.hsplit(statistics.moments / statistics.counts[:, None], 2)
    return Gmm(statistics.counts / statistics.counts.sum(), means, np.maximum(squares - means**2, variance_floor))


def adapt(ubm: Gmm, frames: np.ndarray, relevance: float = RELEVANCE) -> Gmm:
    """MAP adaptation of the means (Gauvain and Lee, 1994)."""
    statistics = expectation(ubm, frames)
    sums = statistics.moments[:, : frames.shape[1]]
    return Gmm(ubm.weights, (sums + relevance * ubm.means) / (statistics.counts[:, None] + relevance), ubm.variances)


def split(gmm: Gmm, gaussians: int, rng: np.random.Generator) -> Gmm:
    """Halves the heaviest Gaussians, each along a random direction, until there are `gaussians`."""
    parents = np.argsort(-gmm.weights, kind="stable")[: gaussians - len(gmm.weights)]
    shifts = 0.2 * np.sqrt(gmm.variances[parents]) * rng.choice([-1, 1], gmm.means[parents].shape)
    rows = np.concatenate([np.arange(len(gmm.weights)), parents])
    means = gmm.means[rows]
    means[parents] += shifts
    means[len(gmm.weights) :] -= shifts
    return Gmm(gmm.weights[rows] / np.bincount(rows)[rows], means, gmm.variances[rows])


def fit(frames: np.ndarray, gaussians: int, seed: int = 0) -> Gmm:
    """Grows a mixture from one Gaussian, by splitting and EM. frames: [frames, features]."""
    rng, width = np.random.default_rng(seed), frames.shape[1]
    gmm = Gmm(np.ones(1), np.zeros((1, width)), np.ones((1, width)))
    gmm = maximisation(expectation(gmm, frames), np.full(width, LEAST_VARIANCE))
    floor = VARIANCE_FLOOR * gmm.variances[0]
    sizes = [min(2**power, gaussians) for power in range(1, (gaussians - 1).bit_length() + 1)]
    steps = [
        (size, max(1, len(frames) // (GROWING_FRAMES * size))) for size in sizes for _ in range(GROWING_ITERATIONS)
    ]
    steps += [(gaussians, 1)] * FINAL_ITERATIONS
    for size, stride in steps:
        if size > len(gmm.weights):
            gmm = split(gmm, size, rng)
        gmm = maximisation(expectation(gmm, frames[::stride]), floor)
    return gmm


def converge(gmm: Gmm, statistics_of: Callable[[Gmm], Statistics]) -> Gmm:
    """EM until it gains next to nothing. Each pass starts some way beyond the last result, which saves two in three."""
    start, best = gmm, -np.inf
    for _ in range(MOST_PASSES):
        statistics = statistics_of(start)
        gain = (statistics.log_likelihood - best) / statistics.counts.sum()
        if not gain >= 0 and start is not gmm:  # too far beyond
            start = gmm
            continue
        mean, square = np.split(statistics.moments.sum(0) / statistics.counts.sum(), 2)
        floor = VARIANCE_FLOOR * np.maximum(square - mean**2, LEAST_VARIANCE)
        previous, gmm, best = gmm, maximisation(statistics, floor), statistics.log_likelihood
        if gain < TOLERANCE:
            break
        start = _beyond(previous, gmm, floor)
    return gmm


def _beyond(previous: Gmm, gmm: Gmm, variance_floor: np.ndarray) -> Gmm:
    """Weights and variances move in the logarithm, so they stay positive."""
    weights = gmm.weights * (gmm.weights / previous.weights) ** MOMENTUM
    variances = np.maximum(gmm.variances * (gmm.variances / previous.variances) ** MOMENTUM, variance_floor)
    return Gmm(weights / weights.sum(), gmm.means + MOMENTUM * (gmm.means - previous.means), variances)

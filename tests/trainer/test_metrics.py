import numpy as np
import pytest
from scipy.stats import norm

from trainer import metrics


def trials(speakers, clips, distance, seed=0):
    """True log-likelihood ratios of two unit Gaussians that lie `distance` apart."""
    is_target = np.repeat(np.eye(speakers, dtype=bool), clips, axis=0)
    x = np.random.default_rng(seed).normal(distance * is_target, 1)
    return distance * (x - distance / 2), is_target


def interval(scores, is_target):
    tests, enrolled = np.indices(scores.shape).reshape(2, -1)
    return metrics.equal_error_interval(scores.ravel(), is_target.ravel(), is_target.argmax(1)[tests], enrolled)


def test_the_equal_error_rate_of_two_gaussians_lies_in_its_interval():
    scores, is_target = trials(30, 40, distance=2)
    low, high = interval(scores, is_target)
    assert metrics.equal_error_rate(scores, is_target) == pytest.approx(norm.cdf(-1), abs=0.015)
    assert low < norm.cdf(-1) < high < low + 0.05


def test_the_interval_widens_when_errors_belong_to_few_speakers():
    scores, is_target = trials(20, 20, distance=8)
    scores[:40] = np.where(is_target[:40], -100, scores[:40])
    low, high = interval(scores, is_target)
    assert low < 0.02 and high > 0.18


def test_scores_that_say_nothing_and_scores_that_say_everything():
    _, is_target = trials(5, 3, distance=1)
    measures = (metrics.equal_error_rate, metrics.minimum_dcf, metrics.cllr)
    assert [measure(0.0 * is_target, is_target) for measure in measures] == pytest.approx([0.5, 1, 1])
    assert [measure(np.where(is_target, 99.0, -99), is_target) for measure in measures] == pytest.approx([0, 0, 0])


def test_cllr_is_least_for_true_ratios():
    scores, is_target = trials(20, 50, distance=2)
    assert metrics.cllr(scores, is_target) < min(
        metrics.cllr(x, is_target) for x in (2 * scores, scores / 2, scores + 1)
    )

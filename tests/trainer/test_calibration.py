from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from edge.graph import Graph
from trainer.augment import Acoustics, synthetic_room
from trainer.calibration import INTERIM_MARGIN, MARGIN, fit_fusion, fit_penalties, fit_thresholds
from trainer.flaws import READINGS
from trainer.rehearsal import Attempt

SPEAKERS, LOOKS, DISTANCE = 30, 4, 3.0


def attempts(kind, shift, seed):
    """One term: a unit Gaussian at each look, higher for the owner."""
    rng = np.random.default_rng(seed)
    means = shift + DISTANCE * np.eye(SPEAKERS, dtype=np.float32)[:, None, :, None]
    return [
        Attempt("corpus", kind, talker, means[talker] + rng.standard_normal((LOOKS, SPEAKERS, 1), np.float32))
        for talker in [*range(SPEAKERS)] * 40
    ]


def llr(fusion, x):
    (values,) = Graph(fusion.SerializeToString())({"X": np.float32(x).reshape(-1, 1)}).values()
    return values.ravel()


def impostors_accepted(fusion, threshold, shift):
    offset, top = llr(fusion, [0, 1])
    interim, last = norm.cdf((threshold + np.array([INTERIM_MARGIN, 0]) - offset) / (top - offset) - shift)
    return 1 - interim ** (LOOKS - 1) * last


def test_the_fusion_is_the_true_likelihood_ratio():
    x = np.array([0, 1.5, 3])
    np.testing.assert_allclose(llr(fit_fusion(attempts("a", 0, 0), 0), x), DISTANCE * (x - DISTANCE / 2), atol=0.4)


def test_a_threshold_holds_over_all_looks_in_the_worst_scene():
    easy, hard = attempts("easy", 0, 0), attempts("hard", 1, 1)
    fusion = fit_fusion(easy, 0)
    calibration = fit_thresholds(easy + hard, fusion, false_accept=0.01, lowest=0.004)
    for rate in (0.1, 0.01):
        assert impostors_accepted(fusion, calibration.threshold(rate) - MARGIN, 1) == pytest.approx(rate, rel=0.2)


def test_a_threshold_holds_for_the_length_that_suits_impostors_best():
    """Here they score higher at the first look than later, and so would do best to fall silent after it."""
    fusion, early = fit_fusion(attempts("a", 0, 0), 0), np.eye(LOOKS, 1, dtype=np.float32)[..., None]
    hasty = [replace(attempt, looks=attempt.looks + early) for attempt in attempts("a", 0, 1)]
    threshold = fit_thresholds(hasty, fusion, 0.01, 0.004).threshold(0.01) - MARGIN
    assert threshold == pytest.approx(llr(fusion, 1 + norm.ppf(0.99))[0], abs=0.2)
    unheard = [replace(attempt, rejecting_looks=1) for attempt in hasty]
    assert fit_thresholds(unheard, fusion, 0.01, 0.004).threshold(0.01) - MARGIN < threshold - 2


def test_a_penalty_restores_the_promise_for_the_enrolments_that_have_the_flaw():
    fusion = fit_fusion(usual := attempts("a", 0, 0), 0)
    calibration, flaws = fit_thresholds(usual, fusion, 0.01, 0.004), np.zeros((SPEAKERS, len(READINGS)))
    flaws[:, READINGS.index("dull")] = 1
    penalties = fit_penalties([replace(a, flaws=flaws) for a in attempts("dull", 1, 1)], fusion, calibration)
    by_name = dict(zip(READINGS, penalties.ravel(), strict=True))
    assert (by_name["dull"], by_name["thin"]) == (pytest.approx(DISTANCE, abs=0.3), 0)


def test_a_scene_adds_noise_at_its_ratio_and_a_line_removes_the_upper_band():
    rng, tone = np.random.default_rng(0), np.sin(np.arange(64000, dtype=np.float32) / 2)
    noisy = Acoustics(16000).scene(rng, distant=False, snr_db=10)(tone, rng)
    assert np.corrcoef(noisy, tone)[0, 1] ** 2 == pytest.approx(10 / 11, abs=0.01)
    line = Acoustics(16000).scene(rng, distant=True, snr_db=10, narrow=True)
    power = np.abs(np.fft.rfft(line(rng.standard_normal(16000, np.float32), rng))) ** 2
    assert power[4300:].sum() < 1e-3 * power.sum()


def test_a_synthetic_room_dies_away():
    for response in synthetic_room(16000, np.random.default_rng(0), spots=3):
        first, second, last = (np.sum(part**2) for part in np.array_split(response, 3))
        assert first > 10 * second > 100 * last

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from edge.graph import Graph
from trainer.augment import Acoustics, synthetic_room
from trainer.calibration import FLAW_MARGIN, INTERIM_MARGIN, fit_penalty, fit_thresholds
from trainer.fusion import fit_fusion
from trainer.rehearsal import Attempt
from trainer.trust import ENCODER, GMM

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
        assert impostors_accepted(fusion, calibration.threshold(rate) - GMM.margin, 1) == pytest.approx(rate, rel=0.2)


def test_below_the_usual_rate_the_threshold_rises_at_least_as_the_rate_falls():
    fusion = fit_fusion(attempts("a", 0, 0), 0)
    without_a_tail = [replace(attempt, looks=attempt.looks.clip(max=1)) for attempt in attempts("a", 0, 1)]
    calibration = fit_thresholds(without_a_tail, fusion, 0.01, 0.001)
    assert calibration.threshold(0.001) - calibration.threshold(0.01) == pytest.approx(np.log(10), abs=0.01)


def test_a_threshold_holds_for_the_length_that_suits_impostors_best():
    """Here they score higher at the first look than later, and so would do best to fall silent after it."""
    fusion, early = fit_fusion(attempts("a", 0, 0), 0), np.eye(LOOKS, 1, dtype=np.float32)[..., None]
    hasty = [replace(attempt, looks=attempt.looks + early) for attempt in attempts("a", 0, 1)]
    threshold = fit_thresholds(hasty, fusion, 0.01, 0.004).threshold(0.01) - GMM.margin
    assert threshold == pytest.approx(llr(fusion, 1 + norm.ppf(0.99))[0], abs=0.2)
    unheard = [replace(attempt, rejecting_looks=1) for attempt in hasty]
    assert fit_thresholds(unheard, fusion, 0.01, 0.004).threshold(0.01) - GMM.margin < threshold - 2


def test_flagged_enrolments_do_not_raise_the_threshold_unless_there_are_no_others():
    fusion = fit_fusion(usual := attempts("a", 0, 0), 0)
    flagged = [replace(a, flagged=True) for a in attempts("a", 1, 1)]
    alone, beside, only = (fit_thresholds(each, fusion, 0.01, 0.004) for each in (usual, usual + flagged, flagged))
    assert beside == alone
    assert only.threshold(0.01) == pytest.approx(alone.threshold(0.01) + DISTANCE, abs=0.3)


def scene(kind, spread, seed):
    """A second term tells the scene, by how far its scores spread."""
    means = DISTANCE * np.eye(SPEAKERS, dtype=np.float32)[:, :, None]
    spread_out = [(a, means[a.talker] + spread * (a.looks - means[a.talker])) for a in attempts(kind, 0, seed)]
    return [replace(a, looks=np.dstack([looks, np.full_like(looks, spread)])) for a, looks in spread_out]


def test_levelling_gives_an_easy_scene_its_own_threshold_unless_the_setting_has_changed():
    def gap(kind, trust):
        easy, hard = scene(kind, 0.8, 0), scene("one room", 1.3, 1)
        fusion = fit_fusion(easy + hard, 0, [1], trust)
        return np.subtract(*(fit_thresholds(each, fusion, 0.01, 0.004).threshold(0.01) for each in (hard, easy)))

    assert 0 < (levelled := gap("noisy", ENCODER)) < gap("noisy", GMM) / 4
    assert gap("close, then distant", ENCODER) == pytest.approx(levelled + ENCODER.change_margin, abs=0.1)


def test_the_penalty_restores_the_promise_for_the_enrolments_that_are_flagged():
    fusion = fit_fusion(usual := attempts("a", 0, 0), 0)
    calibration, flawed = fit_thresholds(usual, fusion, 0.01, 0.004), attempts("dull", 1, 1)
    noticed, unnoticed = (
        fit_penalty([replace(attempt, flagged=flag) for attempt in flawed], fusion, calibration)
        for flag in (True, False)
    )
    assert (noticed, unnoticed) == (pytest.approx(DISTANCE + FLAW_MARGIN - GMM.margin, abs=0.3), 0)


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

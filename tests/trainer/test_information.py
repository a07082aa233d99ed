import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy, norm

from trainer import gmm
from trainer import information as info

MEANS = np.array([-1.5, -0.5, 0.5, 1.5])  # four speakers; each says its mean plus standard normal noise


def true_information(means, deviation=1.0):
    """The entropy of the mixture, by quadrature, less that of one speaker."""
    x, step = np.linspace(-15, 15, 6001, retstep=True)
    mixture = norm.pdf(x[:, None], means, deviation).mean(1)
    return (entropy(mixture) + np.log(step) - norm.entropy(scale=deviation)) / np.log(2)


def draw(count, seed, spread=1.0):
    """[4 count, 3] frames and their labels. Only the first coefficient tells speakers apart."""
    labels = np.repeat(np.arange(4), count)
    return np.random.default_rng(seed).normal(np.outer(spread * MEANS[labels], [1, 0, 0])), labels


def true_logs(frames, spread=1.0, deviation=1.0):
    return norm.logpdf(frames[:, :1], spread * MEANS, deviation)


def closed_and_open(kind, count, gaussians):
    frames, labels = draw(count, 0)
    if kind == "em":
        models = [gmm.fit(frames[labels == speaker], gaussians) for speaker in range(4)]
    else:
        ubm = gmm.fit(np.random.default_rng(1).normal(size=(8000, 3)), 1)
        models = [gmm.adapt(ubm, frames[labels == speaker]) for speaker in range(4)]
    return [
        info.mutual_information(np.transpose([gmm.log_likelihoods(model, x) for model in models]), y)
        for x, y in [(frames, labels), draw(5000, 2)]
    ]


@pytest.mark.parametrize("spread", [0, 0.5, 1, 3])
def test_true_densities_give_the_true_information(spread):
    frames, labels = draw(20000, 0, spread)
    estimate = info.mutual_information(true_logs(frames, spread), labels)
    assert estimate == pytest.approx(true_information(spread * MEANS), abs=0.01)


@pytest.mark.parametrize("kind", ["em", "map"])
def test_fitted_models_give_the_true_information(kind):
    assert closed_and_open(kind, 5000, 2) == pytest.approx(2 * [true_information(MEANS)], abs=0.03)


def test_overfitted_models_gain_closed_information_and_lose_open():
    closed, opened = closed_and_open("em", 60, 8)
    assert opened + 0.1 < true_information(MEANS) < closed - 0.1


@given(seed=st.integers(0, 999), copies=st.integers(2, 9), scale=st.floats(0.01, 1e4))
def test_neither_a_talkative_speaker_nor_a_row_offset_changes_anything(seed, copies, scale):
    frames, labels = draw(10, seed)
    logs, rows = true_logs(frames), np.repeat(np.arange(40), np.where(labels == 0, copies, 1))
    bits, shifted = info.mutual_information(logs, labels, scale), (logs + 100 * frames[:, 1:2])[rows]
    assert bits <= 2
    assert info.mutual_information(shifted, labels[rows], scale) == pytest.approx(bits)
    assert info.identification_error(shifted, labels[rows]) == pytest.approx(info.identification_error(logs, labels))


def test_a_speaker_without_items_still_competes():
    logs, labels = np.array([[0, -99, -99, 0], [-99, -99, 0, -99]]), np.array([0, 2])
    assert info.speaker_information(logs, labels) == pytest.approx([1, 2])
    assert info.speaker_errors(logs, labels) == pytest.approx([0.5, 0])


@pytest.mark.parametrize("repeats", [1, 4])
def test_the_fitted_scale_counts_a_segments_independent_frames(repeats):
    def segments(seed):
        frames, labels = draw(9 * 2000, seed, 0.3)
        logs = true_logs(frames.repeat(repeats, 0), 0.3)
        return logs.reshape(-1, 9 * repeats, logs.shape[1]).mean(1), labels[::9]

    scale = info.fit_scale(*segments(0))
    assert scale == pytest.approx(9, rel=0.05)
    assert info.mutual_information(*segments(1), scale) == pytest.approx(true_information(0.3 * MEANS, 1 / 3), abs=0.03)


def test_a_scale_fitted_without_errors_survives_one():
    labels = np.arange(100) % 4
    logs = np.eye(4)[labels]
    scale = info.fit_scale(logs, labels)
    assert info.mutual_information(logs, labels, scale) > 1.95
    logs[0] = logs[1]
    assert info.mutual_information(logs, labels, scale) > 1.85


def test_useless_scores_give_no_information():
    (frames, labels), (others, _) = draw(500, 0, 0), draw(500, 1, 0)
    scale = info.fit_scale(true_logs(frames), labels)
    assert info.mutual_information(true_logs(others), labels, scale) == pytest.approx(0, abs=0.01)


def test_intervals_cover_the_true_mean_as_often_as_they_claim():
    intervals = [info.interval(bits, 0.8) for bits in np.random.default_rng(0).normal(1, 0.5, (200, 40))]
    assert np.mean([low < 1 < high for low, high in intervals]) == pytest.approx(0.8, abs=0.08)


@given(spread=st.floats(1, 5))
def test_information_lies_between_the_bounds(spread):
    frames, labels = draw(3000, 0, spread)
    logs = true_logs(frames, spread)
    error = info.identification_error(logs, labels)
    assert error == pytest.approx(1.5 * norm.sf(spread / 2), abs=0.015)
    assert info.lower_bound(error, 4) < info.mutual_information(logs, labels) < info.upper_bound(error, 4)


@pytest.mark.parametrize(
    ("bound", "posteriors", "error"),
    [
        (info.lower_bound, [[0.7, 0.1, 0.1, 0.1]], 0.3),
        (info.kim_upper_bound, [[0.7, 0.3, 0, 0]], 0.3),
        (info.upper_bound, [[1, 0, 0, 0], [0.5, 0.5, 0, 0]], 0.25),
    ],
)
def test_each_bound_is_reached(bound, posteriors, error):
    assert bound(error, 4) == pytest.approx(2 - entropy(posteriors, base=2, axis=1).mean())
    assert bound(np.zeros(2), 4).tolist() == [2, 2]


def test_processing_loses_information_unless_it_can_be_undone():
    frames, labels = draw(20000, 0)
    whole = info.mutual_information(true_logs(frames), labels)
    noisier = info.mutual_information(true_logs(frames + frames[:, 1:2], deviation=np.sqrt(2)), labels)
    sign_only = info.mutual_information(norm.logcdf(np.sign(frames[:, :1]) * MEANS), labels)
    assert 0 < max(noisier, sign_only) < whole - 0.1
    assert info.mutual_information(true_logs(3 * frames, 3, 3), labels) == pytest.approx(whole)

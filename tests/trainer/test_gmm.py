import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

from trainer import gmm, ubm
from trainer.rows import Rows, spread, spread_over


def clustered(seed, count=3000, clusters=4, width=3):
    rng = np.random.default_rng(seed)
    labels = rng.integers(clusters, size=count)
    means, deviations = rng.normal(0, 6, (clusters, width)), rng.uniform(0.5, 1.5, (clusters, width))
    return rng.normal(means[labels], deviations[labels]).astype(np.float32)


@given(seed=st.integers(0, 1000), gaussians=st.integers(1, 9), floor=st.sampled_from([1e-4, 1.0]))
def test_the_likelihood_never_falls(seed, gaussians, floor):
    frames = clustered(seed)
    model, history = gmm.Gmm(np.full(gaussians, 1 / gaussians), frames[:gaussians], np.full((gaussians, 3), 9.0)), []
    for _ in range(12):
        statistics = gmm.expectation(model, frames)
        model = gmm.maximisation(statistics, np.full(3, floor))
        history.append(statistics.log_likelihood / len(frames))
    assert np.diff(history).min() > -1e-4
    assert history[-1] > history[0]
    assert model.variances.min() >= floor


@pytest.mark.parametrize("gaussians", [4, 6])
def test_fits_as_well_as_scikit_learn(gaussians):
    frames = clustered(0)
    theirs = GaussianMixture(gaussians, covariance_type="diag", random_state=0).fit(frames).score(frames)
    ours = gmm.fit(frames, gaussians)
    assert ours.weights.shape == (gaussians,)
    assert ours.weights.sum() == pytest.approx(1)
    assert gmm.log_likelihoods(ours, frames).mean() > theirs - 0.1


def test_frames_on_disk_converge_as_in_scikit_learn_however_the_jobs_are_cut(tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    frames, rows = clustered(0, 20_000, clusters=40, width=6) / np.float32(3), Rows(tmp_path / "frames")
    for part in np.split(frames, [0, 10, 3000, 3000, 12_000]):
        rows.add(part)
    rows.save()
    whole = ubm.fit_ubm(rows, 16, seed=0)
    monkeypatch.setattr(ubm, "JOB_FRAMES", 2000)
    np.testing.assert_allclose(ubm.fit_ubm(rows, 16, seed=0).means, whole.means, atol=1e-4)
    grown = gmm.fit(spread(frames, 16 * gmm.GROWING_FRAMES), 16)
    start = {"weights_init": grown.weights, "means_init": grown.means, "precisions_init": 1 / grown.variances}
    theirs = GaussianMixture(16, covariance_type="diag", **start).fit(frames).score(frames)
    assert gmm.log_likelihoods(whole, frames).mean() > theirs - 0.01


@given(seed=st.integers(0, 1000), gaussians=st.integers(1, 12))
def test_converging_never_ends_below_one_plain_pass(seed, gaussians):
    frames = clustered(seed, 1000)
    start = gmm.Gmm(np.full(gaussians, 1 / gaussians), frames[:gaussians], np.full((gaussians, 3), 9.0))
    plain = gmm.maximisation(gmm.expectation(start, frames), gmm.VARIANCE_FLOOR * frames.var(0))
    end = gmm.converge(start, lambda model: gmm.expectation(model, frames))
    assert gmm.log_likelihoods(end, frames).mean() > gmm.log_likelihoods(plain, frames).mean() - 1e-4


@given(cuts=st.lists(st.integers(0, 50)), most=st.integers(1, 60))
def test_a_sample_is_the_same_however_the_frames_are_cut(cuts, most):
    sample = spread_over(np.split(np.arange(50), sorted(cuts)), 50, most)
    assert sample.tolist() == spread(np.arange(50), most).tolist() and len(set(sample)) == min(most, 50)


def test_the_seed_fixes_the_model():
    first, again, other = (gmm.fit(clustered(0), 8, seed).means for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_repeated_frames_and_a_constant_feature_do_no_harm():
    frames = np.column_stack([np.repeat(clustered(0, 5), 100, axis=0), np.zeros(500)])
    assert np.isfinite(gmm.log_likelihoods(gmm.fit(frames, 16), frames)).all()


def test_adaptation_moves_a_mean_as_far_as_its_frames_justify():
    ubm = gmm.Gmm(np.array([0.5, 0.5]), np.array([[0.0], [100.0]]), np.ones((2, 1)))
    np.testing.assert_allclose(gmm.adapt(ubm, np.full((8, 1), 2.0), relevance=8).means, [[1], [100]], atol=1e-5)

import numpy as np
import pytest
from scipy.special import logsumexp
from skl2onnx import to_onnx
from sklearn.mixture import GaussianMixture

from edge.graph import Graph, Stage
from edge.pipeline import stacked
from tests.oracles import scoring as oracle
from trainer.gmm import Gmm
from trainer.graphs.tensor import Builder, parameters
from trainer.streams.cohort import CONCENTRATION, Cohort
from trainer.streams.gmm import GmmStream

COUNT, WIDTH = 12, 5
RNG = np.random.default_rng(0)
MIXTURE = GaussianMixture(6, covariance_type="diag", random_state=0).fit(RNG.normal(3, [1, 2, 3, 1, 2], (900, WIDTH)))
UBM = Gmm(MIXTURE.weights_, MIXTURE.means_, MIXTURE.covariances_)
ANA, BO, TEST = (
    RNG.normal(3 + RNG.normal(0, 0.5, WIDTH), 1.5, (10 * COUNT, WIDTH)).astype(np.float32) for _ in range(3)
)
NUISANCE = np.linalg.qr(RNG.normal(size=(UBM.means.size, 3)))[0].T


def built(add, output=None):
    result = add(graph := Builder())
    if output:
        graph.output(output, result)
    return Graph(graph.serialize())


def evidence(stream, frames):
    """Each block's last frames are noise with no weight."""
    tensors = {"frames": np.full((COUNT, WIDTH), 50, np.float32), "weights": np.zeros((COUNT, 1), np.float32)}
    tensors["weights"][:10] = 1
    stage = Stage(built(stream.gather), tensors)
    for block in frames.reshape(-1, 10, WIDTH):
        tensors["frames"][:10] = block
        stage()
    return tensors


def voiceprints(stream):
    voiceprint, shifts = built(stream.voiceprint), built(stream.shifts, "gmm_shifts")
    heard = [evidence(stream, frames) for frames in (ANA, BO)]
    return stacked([voiceprint(tensors) | shifts(tensors) for tensors in heard])


def test_enrolment_is_map_adaptation():
    shifts = voiceprints(GmmStream(UBM, COUNT))["gmm_shifts"]
    np.testing.assert_allclose(UBM.means + shifts, [oracle.adapted_means(UBM, x) for x in (ANA, BO)], atol=1e-4)


@pytest.mark.parametrize(("nuisance", "tolerance"), [(None, 1e-4), (NUISANCE, 3e-3)])
def test_the_score_is_the_slope_of_the_exact_ratio(nuisance, tolerance):
    stream = GmmStream(UBM, COUNT, nuisance)
    scores = built(stream.measures, "scores")(voiceprints(stream) | evidence(stream, TEST))["scores"]
    expected = [[oracle.score(UBM, [] if nuisance is None else nuisance, frames, TEST)] for frames in (ANA, BO)]
    np.testing.assert_allclose(scores, expected, atol=tolerance)


def test_frame_ratios_match_the_oracle_and_scikit_learn_as_skl2onnx_converts_it():
    def converted(means):
        mixture = GaussianMixture(len(means), covariance_type="diag")
        vars(mixture).update(vars(MIXTURE), means_=means)
        onnx = to_onnx(mixture, TEST[:1], options={"score_samples": True}, target_opset=17)
        return Graph(onnx.SerializeToString())({"X": TEST[:COUNT]})["score_samples"].ravel()

    stream = GmmStream(UBM, COUNT)
    llrs = built(stream.frame_llrs, "llrs")(voiceprints(stream) | {"frames": TEST[:COUNT]})["llrs"]
    for found, frames in zip(llrs, (ANA, BO), strict=True):
        means = oracle.adapted_means(UBM, frames)
        np.testing.assert_allclose(found, oracle.frame_llrs(UBM, means, TEST[:COUNT]), atol=1e-4)
        np.testing.assert_allclose(found, converted(means) - converted(UBM.means), atol=1e-4)


def test_the_cohort_gives_cosines_and_log_densities():
    directions = RNG.normal(0.3, 1, (200, 8)).astype(np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    cohort = Cohort.fit(directions, 10, seed=0)
    score = built(lambda graph: cohort.measures(graph, "x", graph.input("heard", 1, 8), 0.3), "measures")
    usual, strange = directions[3], np.full(8, -(8**-0.5), np.float32)
    cosines = usual @ cohort.centres / np.linalg.norm(cohort.centres, axis=0)
    density = logsumexp(CONCENTRATION * cosines, b=cohort.weights.ravel()) / CONCENTRATION
    for heard, expected in ((usual, density), (strange, 0.3)):
        found = score({"x_direction": directions[:3], "heard": heard[None]})["measures"]
        np.testing.assert_allclose(found, np.column_stack([directions[:3] @ heard, [expected] * 3]), atol=1e-5)


def test_parameters_can_be_read_back():
    graph, value = Builder(), np.arange(6, dtype=np.int8).reshape(2, 3)
    graph.output("y", graph.input("x", 1, 2) @ graph.parameter("w", value))
    np.testing.assert_equal(parameters(graph.serialize()), {"w": value})
    assert list(Graph(graph.serialize()).inputs) == ["x"]

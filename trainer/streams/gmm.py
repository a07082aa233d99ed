"""The papers' stream: a UBM, MAP-adapted means, and the frame-wise log-likelihood ratio between them."""

from dataclasses import dataclass

import numpy as np
import spox.opset.ai.onnx.v17 as op

from edge.graph import SPEAKERS
from trainer.gmm import RELEVANCE, Gmm
from trainer.graphs.tensor import Builder, Tensor, apply, concat, maximum, narrow, sqrt


@dataclass(frozen=True)
class GmmStream:
    """Scores by the ratio's first-order term in the means (Glembek et al., 2009).

    That term is linear in sums over the frames, so a further speaker costs one dot product and not a GMM.
    """

    ubm: Gmm
    count: int  # frames in a block
    nuisance: np.ndarray | None = None  # [directions, gaussians × features], along which one voice varies

    def gather(self, graph: Builder) -> None:
        frames, weights = self._frames(graph), graph.input("weights", self.count, 1)
        # Without the floor, tiny posteriors would be denormals, which are slow.
        posteriors = maximum(apply(op.softmax, self._components(graph)), 1e-12) * weights
        graph.total("gmm_counts", posteriors.T @ np.ones((self.count, 1)))
        graph.total("gmm_sums", posteriors.T @ frames)

    def shifts(self, graph: Builder) -> Tensor:
        """[1, gaussians, features]: how far MAP adaptation moves the means."""
        return (self._centred_sums(graph) / (self._counts(graph) + RELEVANCE)).reshape(1, *self.ubm.means.shape)

    def voiceprint(self, graph: Builder) -> None:
        shape, (_, variances) = self.ubm.means.shape, self._moments(graph)
        metric = sqrt(self.ubm.weights[:, None] / variances)
        voice = (self.shifts(graph) * metric).reshape(1, -1)
        if self.nuisance is not None:
            steps = np.abs(self.nuisance).max(1, keepdims=True) / 127
            directions = narrow(np.rint(self.nuisance / steps), np.int8) * steps
            voice = voice - voice @ directions.T @ directions
        # At unit length, a longer enrolment does not raise every score.
        slopes = apply(op.lp_normalization, voice).reshape(*shape) / (metric * variances)
        graph.output("gmm_slopes", slopes.reshape(1, -1) / sqrt(self._oddness(graph) / self.frame_count(graph)))

    def measures(self, graph: Builder) -> Tensor:
        """[speakers, 1]: the mean ratio, over how odd the enrolment and the test each are to the UBM."""
        sums = self._centred_sums(graph).reshape(-1, 1)
        ratios = graph.input("gmm_slopes", SPEAKERS, sums.shape[0]) @ sums
        return ratios / sqrt(self._oddness(graph) * self.frame_count(graph))

    def frame_llrs(self, graph: Builder) -> Tensor:
        """[speakers, frames]: the exact ratio (Garcia and Eriksson, eq. 13) for each frame."""
        means, variances = self._moments(graph)
        shifts = graph.input("gmm_shifts", SPEAKERS, *self.ubm.means.shape)
        background, slopes = self._components(graph).T, shifts / variances
        speakers = background + slopes @ self._frames(graph).T - (slopes * (means + shifts * 0.5)).sum(2)
        return _log_sum(speakers, axis=1) - _log_sum(background, axis=0)

    def frame_count(self, graph: Builder) -> Tensor:
        """[1, 1]: frames of speech so far."""
        return maximum(self._counts(graph).sum(0), 1.0)

    def _oddness(self, graph: Builder) -> Tensor:
        """[1, 1]: the ratio that the speech would get from its own MAP model.

        An unusual room or microphone raises it along with every speaker's score, so it serves to normalise them.
        """
        sums, (_, variances) = self._centred_sums(graph), self._moments(graph)
        gains = (sums * sums / variances) @ np.ones((variances.shape[1], 1)) / (self._counts(graph) + RELEVANCE)
        return gains.sum(0) + 1e-6

    def _components(self, graph: Builder) -> Tensor:
        """[frames, gaussians]: log w_k N(x | k). What does not depend on x is worked out once, at load."""
        frames, (means, variances) = self._frames(graph), self._moments(graph)
        matrix = concat([means / variances, -0.5 / variances], axis=1).T
        return concat([frames, frames * frames], axis=1) @ matrix + self.ubm.affine()[1]

    def _moments(self, graph: Builder) -> tuple[Tensor, Tensor]:
        means, variances = (np.asarray(x, np.float32) for x in (self.ubm.means, self.ubm.variances))
        return graph.parameter("ubm.means", means), graph.parameter("ubm.variances", variances)

    def _frames(self, graph: Builder) -> Tensor:
        return graph.input("frames", self.count, self.ubm.means.shape[1])

    def _counts(self, graph: Builder) -> Tensor:
        return graph.input("gmm_counts", len(self.ubm.weights), 1)

    def _centred_sums(self, graph: Builder) -> Tensor:
        """[gaussians, features]: the sum over frames of posterior × (frame − mean)."""
        return graph.input("gmm_sums", *self.ubm.means.shape) - self._counts(graph) * self._moments(graph)[0]


def _log_sum(logs: Tensor, axis: int) -> Tensor:
    return apply(op.reduce_log_sum_exp, logs, axes=[axis], keepdims=0)

"""The background model of voices that are directions: a von Mises-Fisher mixture, in place of a UBM."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from edge.graph import SPEAKERS
from trainer.graphs.tensor import Builder, Tensor, exp, log, maximum

CONCENTRATION = 20.0


@dataclass(frozen=True)
class Cohort:
    """Noise, echo and narrow lines draw all voices together. A voice's density here shows how far that has gone."""

    centres: np.ndarray  # [embedding, components], int8
    weights: np.ndarray  # [components, 1]

    @classmethod
    def fit(cls, directions: np.ndarray, components: int, seed: int) -> "Cohort":
        """directions: [clips, embedding], of training speakers in many scenes."""
        clusters = KMeans(min(components, len(directions)), n_init=1, random_state=seed).fit(directions)
        centres = clusters.cluster_centers_.T
        shares = np.bincount(clusters.labels_, minlength=centres.shape[1]) / len(directions)
        return cls(np.rint(127 * centres / np.abs(centres).max(0)).astype(np.int8), shares[:, None].astype(np.float32))

    def measures(self, graph: Builder, name: str, direction: Tensor, least_density: float) -> Tensor:
        """[speakers, 2]: the cosine to each voiceprint, and what the background gives to this voice.

        Through a microphone that the cohort lacks, every voice is rare. So below `least_density` rarity earns nothing.
        """
        cosines = graph.input(f"{name}_direction", SPEAKERS, direction.shape[1]) @ direction.reshape(-1, 1)
        background = maximum(self._background(graph, name, direction), least_density)
        return cosines @ np.array([[1, 0]]) + background @ np.array([[0, 1]])

    def _background(self, graph: Builder, name: str, direction: Tensor) -> Tensor:
        """[1, 1]: the log-density, on the scale of a cosine."""
        scales = CONCENTRATION / np.linalg.norm(self.centres, axis=0)
        centres = graph.parameter(f"{name}.centres", self.centres) * scales
        return log(exp(direction @ centres) @ graph.parameter(f"{name}.weights", self.weights)) / CONCENTRATION

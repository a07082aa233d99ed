"""Real verification trials: audio through the plan's own graphs, in the runtime's pipeline."""

from collections.abc import Sequence

import numpy as np

from edge.graph import Graph
from edge.pipeline import Pipeline, stacked
from trainer.fusion import fit_fusion
from trainer.gmm import Gmm
from trainer.graphs.assembly import Parts
from trainer.learning.stream import reused
from trainer.plan import Plan
from trainer.rehearsal import Attempt
from trainer.streams.gmm import GmmStream
from trainer.study import frames as store
from trainer.study.panels import CONFIRMING, RANKING, Panel, Study
from trainer.study.scores import Scores, background_models, eer_percent

Terms = dict[int, np.ndarray]
"""By clip: [members of its panel, terms], which a fusion turns into scores."""


def confirm(study: Study, plan: Plan) -> float:
    """The equal error rate in percent, on the clips that no ranking has seen."""
    ubms = background_models(study, store.Frames(study, plan), plan.gaussians)
    return round(eer_percent(device_scores(study, plan, ubms, CONFIRMING)), 2)


def device_scores(study: Study, plan: Plan, ubms: Sequence[Gmm], half: slice) -> list[Scores]:
    """Of one half of the test clips. The fusion is fitted on the other half."""
    centres, network, terms = store.centres(study, plan), reused(plan)[0], Terms()
    for panel, ubm in zip(study.panels, ubms, strict=True):
        parts = Parts(plan, centres, GmmStream(ubm, plan.framing.count), network, study.encoder)
        terms |= _terms(study, panel, parts.graphs())
    attempts = [
        Attempt("", "", talker, terms[clip][None])
        for panel in study.panels
        for clip, talker in zip(*panel.tests(RANKING if half == CONFIRMING else CONFIRMING), strict=True)
    ]
    fusion = Graph(fit_fusion(attempts, study.seed).SerializeToString())
    return [
        Scores(np.array([next(iter(fusion({"X": terms[clip]}).values())).ravel() for clip in clips]), labels)
        for clips, labels in (panel.tests(half) for panel in study.panels)
    ]


def _terms(study: Study, panel: Panel, graphs: dict[str, bytes]) -> Terms:
    opened = {name: Graph(graph) for name, graph in graphs.items()}
    pipeline, audio = Pipeline(opened.__getitem__, study.sample_rate), study.audio()

    def having_heard(clip: int) -> Pipeline:
        pipeline.forget()
        sum(pipeline.hear(audio[clip]))
        return pipeline

    voiceprints = stacked([having_heard(member.enrolment).voiceprint() for member in panel.members])
    return {clip: opened["scoring"](voiceprints | having_heard(clip).tensors)["terms"] for clip in panel.tests()[0]}

"""The papers' first set-up: each speaker has a GMM of their own, trained by EM, and the likeliest one is named."""

from typing import NamedTuple

import numpy as np

from trainer import gmm, information
from trainer.corpus import group
from trainer.plan import Plan
from trainer.rows import spread
from trainer.study.frames import Frames
from trainer.study.panels import Panel, Study
from trainer.study.scores import clip_scores, frame_scores

MOST_SPEAKERS = 30  # as in G
CLOSED_FRAMES = 600  # per speaker


class Identification(NamedTuple):
    family: str
    order: int
    gaussians: int
    closed_bits: float
    open_bits: float
    open_low_bits: float
    open_high_bits: float
    decision_bits: float
    frame_error_percent: float
    error_percent: float  # of whole clips


def panel_of(study: Study) -> Panel:
    """No background model is needed, so the speakers of the largest corpus all meet."""
    largest = max(group(study.members, lambda member: member.corpus).values(), key=len)
    return Panel(tuple(largest[:MOST_SPEAKERS]), ())


def identify(study: Study, plan: Plan) -> Identification:
    frames, panel, (feature,) = Frames(study, plan), panel_of(study), plan.features
    enrolments = [frames[member.enrolment] for member in panel.members]
    models = [gmm.fit(own, plan.gaussians, study.seed) for own in enrolments]
    closed = frame_scores(models, [spread(own, CLOSED_FRAMES) for own in enrolments], np.arange(len(models)))
    clips, labels = panel.tests()
    by_frame, by_clip = clip_scores(models, [frames[clip] for clip in clips], labels)
    open_bits = information.speaker_information(*by_frame)
    return Identification(
        feature.family,
        feature.order,
        plan.gaussians,
        information.mutual_information(*closed),
        float(open_bits.mean()),
        *information.interval(open_bits),
        float(information.decision_information(*by_clip).mean()),
        100 * information.identification_error(*by_frame),
        100 * information.identification_error(*by_clip),
    )

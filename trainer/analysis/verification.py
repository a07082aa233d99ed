"""G's second set-up: warped features with deltas, a UBM, MAP-adapted means, and the mean log-likelihood ratio."""

from typing import NamedTuple

import numpy as np

from trainer import gmm, information, metrics
from trainer.plan import Plan
from trainer.study.frames import Frames
from trainer.study.panels import Study
from trainer.study.scores import Scores, background_models, clip_scores, decision_bits, eer_percent, frame_bits, trials


class Verification(NamedTuple):
    family: str
    order: int
    gaussians: int
    eer_percent: float
    frame_bits: float
    frame_low_bits: float
    frame_high_bits: float
    decision_bits: float


def verify(study: Study, plan: Plan) -> tuple[Verification, tuple[np.ndarray, np.ndarray]]:
    """The row of G's Table 1, and the error curve."""
    frames, (feature,), per_frame, ratios = Frames(study, plan), plan.features, [], []
    for panel, ubm in zip(study.panels, background_models(study, frames, plan.gaussians), strict=True):
        models, (clips, labels) = [gmm.adapt(ubm, frames[m.enrolment]) for m in panel.members], panel.tests()
        by_frame, by_clip = clip_scores([ubm, *models], [frames[clip] for clip in clips], labels)
        per_frame.append(Scores(by_frame.values[:, 1:], by_frame.labels))
        ratios.append(Scores(by_clip.values[:, 1:] - by_clip.values[:, :1], labels))  # G eq. 13
    bits = frame_bits(per_frame)
    figures = eer_percent(ratios), float(bits.mean()), *information.interval(bits), float(decision_bits(ratios).mean())
    return Verification(feature.family, feature.order, plan.gaussians, *figures), metrics.error_curve(*trials(ratios))

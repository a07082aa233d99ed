"""How much a plan tells about the speaker, on the ranking clips."""

from typing import NamedTuple

import numpy as np

from edge.graph import Graph, Stage, Tensors
from edge.pipeline import stacked
from trainer import gmm, information
from trainer.graphs.tensor import Builder
from trainer.plan import Plan
from trainer.rows import spread
from trainer.selection.confirm import device_scores
from trainer.streams.gmm import GmmStream
from trainer.study.frames import Frames
from trainer.study.panels import RANKING, Panel, Study
from trainer.study.scores import Scores, background_models, decision_bits, eer_percent, frame_bits, frame_scores

BLOCK_FRAMES = 48  # several of the device's blocks at once
FRAMES_PER_CLIP = 24  # for the frame-level estimate


class Information(NamedTuple):
    bits: float  # per decision
    low_bits: float
    high_bits: float
    frame_bits: float
    rough_eer_percent: float  # on the ranking clips, so it only steers the search


def measure(study: Study, plan: Plan) -> Information:
    frames = Frames(study, plan)
    ubms = background_models(study, frames, plan.gaussians)
    pairs = list(zip(study.panels, ubms, strict=True))
    if plan.learned:
        decisions = device_scores(study, plan, ubms, RANKING)
    else:
        decisions = [_stream_scores(panel, ubm, frames) for panel, ubm in pairs]
    bits = decision_bits(decisions)
    per_frame = frame_bits([_frame_scores(panel, ubm, frames) for panel, ubm in pairs])
    figures = bits.mean(), *information.interval(bits), per_frame.mean(), eer_percent(decisions)
    return Information(*(round(float(figure), 4) for figure in figures))


def _stream_scores(panel: Panel, ubm: gmm.Gmm, frames: Frames) -> Scores:
    """The device's own scoring, on cached frames."""
    stream, builders = GmmStream(ubm, BLOCK_FRAMES), [Builder() for _ in range(3)]
    stream.gather(builders[0])
    stream.voiceprint(builders[1])
    builders[2].output("scores", stream.measures(builders[2]))
    evidence, enrolment, scoring = (Graph(builder.serialize()) for builder in builders)
    tensors = {name: np.zeros(evidence.inputs[name], np.float32) for name in ("frames", "weights")}
    stage = Stage(evidence, tensors)

    def gathered(clip: int) -> Tensors:
        stage.reset()
        rows = frames[clip]
        for start in range(0, len(rows), BLOCK_FRAMES):
            block = rows[start : start + BLOCK_FRAMES]
            tensors["frames"][: len(block)] = block
            tensors["weights"][:, 0] = np.arange(BLOCK_FRAMES) < len(block)
            stage()
        return tensors

    voiceprints = stacked([enrolment(gathered(member.enrolment)) for member in panel.members])
    clips, labels = panel.tests(RANKING)
    return Scores(np.array([scoring(voiceprints | gathered(clip))["scores"][:, 0] for clip in clips]), labels)


def _frame_scores(panel: Panel, ubm: gmm.Gmm, frames: Frames) -> Scores:
    models, (clips, labels) = [gmm.adapt(ubm, frames[m.enrolment]) for m in panel.members], panel.tests(RANKING)
    return frame_scores(models, [spread(frames[clip], FRAMES_PER_CLIP) for clip in clips], labels)

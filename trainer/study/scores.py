"""Scores of a panel's clips or frames against its members, and the figures that come of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainer import gmm, information, metrics
from trainer.plan import Framing
from trainer.rows import spread_over
from trainer.study.frames import Frames
from trainer.study.panels import Study
from trainer.ubm import LEAST_FRAMES

UBM_FRAMES, UBM_FRAMES_PER_GAUSSIAN = 16_000, 150  # whichever is more; further frames add time and little else


class Scores(NamedTuple):
    values: np.ndarray  # [clips or frames, members]
    labels: np.ndarray  # [clips or frames]: the member who speaks


def most_gaussians(study: Study, framing: Framing) -> int:
    """For which the background has enough frames."""
    return int(1000 * study.background_seconds / framing.hop_ms / LEAST_FRAMES)


def background_models(study: Study, frames: Frames, gaussians: int) -> list[gmm.Gmm]:
    """A UBM for each panel."""
    ubms, wanted = {}, max(UBM_FRAMES, UBM_FRAMES_PER_GAUSSIAN * gaussians)
    for clips in {panel.background for panel in study.panels}:
        pool = spread_over((frames[clip] for clip in clips), sum(frames.lengths[clip] for clip in clips), wanted)
        ubms[clips] = gmm.fit(pool, gaussians, study.seed)
    return [ubms[panel.background] for panel in study.panels]


def frame_scores(models: Sequence[gmm.Gmm], clips: Sequence[np.ndarray], labels: np.ndarray) -> Scores:
    """The log-likelihood of every frame under every model."""
    frames = np.concatenate(clips)
    values = np.stack([gmm.log_likelihoods(model, frames) for model in models], axis=1)
    return Scores(values, labels.repeat(list(map(len, clips))))


def clip_scores(models: Sequence[gmm.Gmm], clips: Sequence[np.ndarray], labels: np.ndarray) -> tuple[Scores, Scores]:
    """The log-likelihoods of every other frame, which halves the work at a 10 ms hop; and their mean in each clip."""
    clips = [clip[::2] for clip in clips]
    by_frame = frame_scores(models, clips, labels)
    parts = np.split(by_frame.values, np.cumsum(list(map(len, clips)))[:-1])
    return by_frame, Scores(np.array([part.mean(0) for part in parts]), labels)


def frame_bits(panels: Sequence[Scores]) -> np.ndarray:
    """[members of all panels]: the papers' estimate."""
    return np.concatenate([information.speaker_information(*scores) for scores in panels])


def decision_bits(panels: Sequence[Scores]) -> np.ndarray:
    """[members of all panels]: the same estimate on whole clips."""
    return np.concatenate([information.decision_information(*scores) for scores in panels])


def trials(panels: Sequence[Scores]) -> tuple[np.ndarray, np.ndarray]:
    """Every score, and whether it is the speaker's own."""
    is_target = [labels[:, None] == np.arange(values.shape[1]) for values, labels in panels]
    return np.concatenate([values for values, _ in panels], axis=None), np.concatenate(is_target, axis=None)


def eer_percent(panels: Sequence[Scores]) -> float:
    """With one threshold for all panels."""
    return 100 * metrics.equal_error_rate(*trials(panels))

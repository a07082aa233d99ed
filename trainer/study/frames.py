"""The frames of many plans, from few runs of the device's feature graph.

A lower order, or fewer deltas, is a choice of columns from a wider feature, and a combination puts columns side by
side. So only the widest features are extracted, and those that are asked for together share one spectrum.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trainer.background import feature_centres
from trainer.corpus import group
from trainer.extract import FrontEnd, speech_frames
from trainer.graphs.features import add_frames
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder
from trainer.plan import Feature, Framing, Plan
from trainer.rows import Rows
from trainer.study.cache import file_name
from trainer.study.panels import Study
from trainer.workers import in_parallel

WIDEST_ORDER = 39
CLIPS_PER_JOB = 16


class Frames:
    """For each clip of the study: [frames of speech, width], in the columns of the plan's own graph."""

    def __init__(self, study: Study, plan: Plan) -> None:
        self._features = plan.features
        self._rows = [Rows.load(_path(study, (plan.framing, _widest(feature)))) for feature in plan.features]
        self._orders = [_widest(feature).order for feature in plan.features]
        self.lengths = self._rows[0].lengths

    def __getitem__(self, clip: int) -> np.ndarray:
        columns = []
        for feature, rows, order in zip(self._features, self._rows, self._orders, strict=True):
            widest = rows[clip]
            columns += [widest[:, delta * order :][:, : feature.order] for delta in range(1 + feature.deltas)]
        if any(feature.energy for feature in self._features):
            columns.append(widest[:, -1:])
        return np.hstack(columns, dtype=np.float32)


def extract(study: Study, plans: Iterable[Plan]) -> None:
    """Puts in the study's folder whatever `Frames` and `centres` will need for these plans."""
    wanted = dict.fromkeys((plan.framing, _widest(feature)) for plan in plans for feature in plan.features)
    missing = [key for key in wanted if not _path(study, key).exists()]
    for framing, keys in group(missing, lambda key: key[0]).items():
        _extract(study, framing, [feature for _, feature in keys])


def centres(study: Study, plan: Plan) -> list[np.ndarray]:
    """Those that the plan's frames were normalised with."""
    return [Rows.load(_path(study, ("centre", plan.framing, _widest(f))))[0][: f.order] for f in plan.features]


def _path(study: Study, key: object) -> Path:
    return study.folder / file_name(key)


def _widest(feature: Feature) -> Feature:
    # LPCC's order is also its number of poles, so each order is a feature of its own.
    order = feature.order if feature.family == "lpcc" else min(feature.bands - 1, max(feature.order, WIDEST_ORDER))
    return replace(feature, order=order, deltas=2, energy=True)


def _extract(study: Study, framing: Framing, features: Sequence[Feature]) -> None:
    means, signal = feature_centres(study.centring, Plan(framing, tuple(features))), Signal(Builder(), framing)
    add_frames(signal, features, means)
    front_end, clips = FrontEnd.of(signal), range(len(study.audio()))
    jobs = [(study, front_end, clips[start : start + CLIPS_PER_JOB]) for start in clips[::CLIPS_PER_JOB]]
    files = [Rows(_path(study, (framing, feature))) for feature in features]
    cuts = np.cumsum([3 * feature.order for feature in features])
    for share in in_parallel(_clips, jobs, "extracting features"):
        for clip in share:
            *parts, energy = np.hsplit(clip, cuts)
            for rows, part in zip(files, parts, strict=True):
                rows.add(np.hstack([part, energy[:, -1:]]))
    for feature, rows, mean in zip(features, files, means, strict=True):
        rows.save()
        centre = Rows(_path(study, ("centre", framing, feature)))
        centre.add(mean)
        centre.save()


def _clips(study: Study, front_end: FrontEnd, share: range) -> list[np.ndarray]:
    audio = study.audio()
    return [speech_frames(outputs).astype(np.float16) for outputs in front_end(audio[clip] for clip in share)]

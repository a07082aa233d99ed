"""Trains the background model of the papers' stream."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.utils.extmath import randomized_svd

from trainer import gmm
from trainer.augment import Acoustics
from trainer.corpus import Recording, by_speaker, decode
from trainer.extract import FrontEnd, batches, speech_frames
from trainer.graphs.features import add_frames
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder
from trainer.outputs import scratch
from trainer.plan import Plan
from trainer.rows import Rows
from trainer.ubm import fit_ubm
from trainer.workers import in_parallel

CENTRING_FILES, CENTRING_SECONDS = 60, 5.0
NUISANCE_SPEAKERS, SPEAKERS_PER_JOB = 600, 8
JOB_SECONDS = 120


def feature_centres(recordings: Sequence[Recording], plan: Plan) -> list[np.ndarray]:
    """Each feature's mean static coefficients, over a sample of the recordings."""
    statics = [replace(feature, deltas=0, energy=False, normalisation="none") for feature in plan.features]
    signal = Signal(Builder(), plan.framing)
    add_frames(signal, statics, [np.zeros(feature.order) for feature in statics])
    sample = recordings[:: max(1, len(recordings) // CENTRING_FILES)]
    clips = (decode(recording.path, plan.framing.sample_rate, CENTRING_SECONDS) for recording in sample)
    frames = np.concatenate([speech_frames(outputs) for outputs in FrontEnd.of(signal)(clips)])
    centre = frames.sum(0, np.float64) / max(1, len(frames))
    return np.split(centre, np.cumsum([feature.order for feature in statics])[:-1])


def train_ubm(
    recordings: Sequence[Recording], front_end: FrontEnd, gaussians: int, acoustics: Acoustics, seed: int, cache: Path
) -> gmm.Gmm:
    """The frames lie in `cache`, so a corpus may be larger than memory."""
    with scratch(cache) as folder:
        return fit_ubm(extract_frames(recordings, front_end, acoustics, seed, folder / "frames"), gaussians, seed)


def extract_frames(
    recordings: Sequence[Recording], front_end: FrontEnd, acoustics: Acoustics, seed: int, path: Path
) -> Rows:
    rows, runs = Rows(path), enumerate(batches(recordings, JOB_SECONDS))
    jobs = [(batch, front_end, acoustics, (seed, index)) for index, batch in runs]
    for frames in in_parallel(_frames, jobs, "extracting features"):
        rows.add(frames)
    rows.save()
    return rows


def nuisance_directions(
    recordings: Sequence[Recording], front_end: FrontEnd, ubm: gmm.Gmm, count: int, acoustics: Acoustics, seed: int
) -> np.ndarray | None:
    """[count, gaussians × features]: the main ways in which a speaker's MAP means vary with room, line and words."""
    if not count:
        return None
    speakers = sorted(by_speaker(recordings).values(), key=lambda own: -sum(r.seconds for r in own))[:NUISANCE_SPEAKERS]
    starts = range(0, len(speakers), SPEAKERS_PER_JOB)
    jobs = [(speakers[start : start + SPEAKERS_PER_JOB], front_end, ubm, acoustics, (seed, start)) for start in starts]
    rows = (row for rows in in_parallel(_deviations, jobs, "finding what rooms do") for row in rows)
    deviations = np.fromiter(rows, (np.float32, ubm.means.size))  # it grows in place, where joining needs a copy
    count = min(count, *(size // 4 for size in deviations.shape))  # or little of the voice would be left
    return randomized_svd(deviations, count, random_state=seed)[2] if count else None


def _deviations(
    speakers: Sequence[Sequence[Recording]],
    front_end: FrontEnd,
    ubm: gmm.Gmm,
    acoustics: Acoustics,
    seed: tuple[int, int],
) -> np.ndarray:
    rng, metric, rows = np.random.default_rng(seed), np.sqrt(ubm.weights[:, None] / ubm.variances), []
    for own in speakers:
        clips = [decode(own[index].path, front_end.sample_rate, 18) for index in rng.permutation(len(own))[:2]]
        pieces = (piece for clip in (2 * clips)[:3] for piece in acoustics.replays(clip, rng))
        means = np.array(
            [(gmm.adapt(ubm, speech_frames(outputs)).means * metric).ravel() for outputs in front_end(pieces)]
        )
        rows.append((means - means.mean(0)).astype(np.float32))
    return np.concatenate(rows)


def _frames(batch: Sequence[Recording], front_end: FrontEnd, acoustics: Acoustics, seed: tuple[int, int]) -> np.ndarray:
    rng = np.random.default_rng(seed)
    pieces = (piece for r in batch for piece in acoustics.replays(decode(r.path, front_end.sample_rate), rng))
    return np.concatenate([speech_frames(outputs) for outputs in front_end(pieces)])

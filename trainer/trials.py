"""Divides each speaker's recordings into an enrolment and test clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from trainer.corpus import Recording, decode, group

ENROL_SESSION = "enroll"
ENROL_SECONDS = 20.0
LEAST_SESSION_SECONDS = 8.0  # for 5 s of speech
CLIP_SECONDS = 3.0


@dataclass(frozen=True)
class Speaker:
    name: str
    enrolment: np.ndarray
    tests: list[np.ndarray]
    one_session: bool  # tests and enrolment then share a sitting, which flatters any system


def load_speaker(
    recordings: Sequence[Recording], sample_rate: int, clip_seconds: float = CLIP_SECONDS, most_clips: int | None = None
) -> Speaker:
    """Enrols on the `enroll` session, else on the longest, and tests on the others in turn.

    A speaker with no such pair of sessions is enrolled on the start of their audio and tested on the rest.
    """
    sessions, chosen = group(recordings, lambda recording: recording.session), enrolment_session(recordings)
    size = round(clip_seconds * sample_rate)
    test_seconds = np.inf if most_clips is None else most_clips * clip_seconds
    if chosen is None:
        audio = _joined(recordings, sample_rate, ENROL_SECONDS + test_seconds)
        cut = round(np.clip(sum(r.seconds for r in recordings) / 2, LEAST_SESSION_SECONDS, ENROL_SECONDS) * sample_rate)
        enrolment, tests = audio[:cut], iter(_clips(audio[cut:], size))
    else:
        enrolment = _joined(sessions.pop(chosen), sample_rate, ENROL_SECONDS)
        others = [
            chain.from_iterable(_clips(decode(r.path, sample_rate, test_seconds), size) for r in session)
            for session in sessions.values()
        ]
        tests = (clip for turn in zip_longest(*others) for clip in turn if clip is not None)
    return Speaker(recordings[0].speaker, enrolment, list(islice(tests, most_clips)), chosen is None)


def enrolment_session(recordings: Sequence[Recording]) -> str | None:
    """None if enrolment and tests must share one."""
    sessions = group(recordings, lambda recording: recording.session)
    seconds = {name: sum(recording.seconds for recording in session) for name, session in sessions.items()}
    chosen = max(sessions, key=lambda name: (name.lower() == ENROL_SESSION, seconds[name]))
    enough = seconds[chosen] >= LEAST_SESSION_SECONDS or chosen.lower() == ENROL_SESSION
    return chosen if enough and len(sessions) > 1 else None


def _joined(recordings: Sequence[Recording], sample_rate: int, seconds: float) -> np.ndarray:
    """The first `seconds` of the recordings, end to end."""
    parts = []
    for recording in recordings:
        if seconds > 0:
            parts.append(decode(recording.path, sample_rate, seconds))
            seconds -= recording.seconds
    return np.concatenate(parts)


def _clips(audio: np.ndarray, size: int) -> list[np.ndarray]:
    """Clips of `size` samples. The last may be shorter, down to a third."""
    return [audio[start : start + size] for start in range(0, len(audio) - size // 3 + 1, size)]

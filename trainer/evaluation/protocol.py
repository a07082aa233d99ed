"""Who is enrolled, and whose clips are tried against whom. It holds no audio, only the way to read it."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from trainer.corpus import Recording, by_speaker, decode, durations, group
from trainer.errors import TrainerError
from trainer.layouts.pairs import Pair
from trainer.skips import reported
from trainer.trials import enrolment_session, load_speaker

MOST_CLIPS = 40  # per speaker, so that no one speaker sets the figures
MOST_RIVALS = 100  # profiles that a clip meets, so that the work grows with the corpus and not with its square

log = logging.getLogger(__name__)


class Enrolment(NamedTuple):
    name: str
    speaker: int
    audio: Callable[[], np.ndarray]


class Test(NamedTuple):
    name: str
    speaker: int
    clips: Callable[[], list[np.ndarray]]
    rivals: Sequence[int]  # the enrolments that each clip meets
    is_target: Sequence[bool]  # for each of those


class Protocol(NamedTuple):
    enrolments: list[Enrolment]
    tests: list[Test]
    listed: bool  # A list's trials all count, so that figures compare: also with less speech than a device would enrol.


def of_corpus(recordings: Sequence[Recording], sample_rate: int, clip_seconds: float) -> Protocol:
    speakers = by_speaker(recordings)
    enrolments, tests = [], []
    if alone := sum(enrolment_session(own) is None for own in speakers.values()):
        log.warning("%d speaker(s) are tested on the session that they enrolled on, which flatters.", alone)
    names = list(speakers)
    for panel in np.array_split(np.arange(len(names)), math.ceil(len(names) / MOST_RIVALS)):
        rivals = panel.tolist()
        for index in rivals:
            own = speakers[names[index]]
            enrolments.append(Enrolment(names[index], index, partial(_enrolment, own, sample_rate)))
            clips = partial(_clips, own, sample_rate, clip_seconds)
            tests.append(Test(names[index], index, clips, rivals, (panel == index).tolist()))
    return Protocol(enrolments, tests, listed=False)


def of_pairs(pairs: Sequence[Pair], sample_rate: int) -> Protocol:
    """A list names no speakers. Files that it links by trials of one speaker are taken to be one."""
    with reported():
        numbers = {path: n for n, path in enumerate(durations(path for pair in pairs for path in pair[1:]))}
    usable = [pair for pair in pairs if pair.enrolment in numbers and pair.test in numbers]
    if len({pair.is_target for pair in usable}) < 2:
        raise TrainerError(
            f"Evaluation needs trials marked 1 and trials marked 0, and {len(usable)} of the list's {len(pairs)} "
            "can be read. Check that its paths start from the folder that you gave."
        )
    if len(usable) < len(pairs):
        log.warning("Left out %d of %d trials, for the files above.", len(pairs) - len(usable), len(pairs))
    links = np.array([(numbers[pair.enrolment], numbers[pair.test]) for pair in usable if pair.is_target])
    _, speakers = connected_components(coo_array((np.ones(len(links)), links.T), (len(numbers),) * 2))
    enrolled = {path: index for index, path in enumerate(dict.fromkeys(pair.enrolment for pair in usable))}
    enrolments = [
        Enrolment(str(path), speakers[numbers[path]], partial(decode, path, sample_rate)) for path in enrolled
    ]
    tests = [
        Test(
            str(path),
            speakers[numbers[path]],
            partial(_whole, path, sample_rate),
            [enrolled[pair.enrolment] for pair in own],
            [pair.is_target for pair in own],
        )
        for path, own in group(usable, lambda pair: pair.test).items()
    ]
    return Protocol(enrolments, tests, listed=True)


def _enrolment(recordings: Sequence[Recording], sample_rate: int) -> np.ndarray:
    return load_speaker(recordings, sample_rate, most_clips=0).enrolment


def _clips(recordings: Sequence[Recording], sample_rate: int, clip_seconds: float) -> list[np.ndarray]:
    return load_speaker(recordings, sample_rate, clip_seconds, MOST_CLIPS).tests


def _whole(path: Path, sample_rate: int) -> list[np.ndarray]:
    return [decode(path, sample_rate)]

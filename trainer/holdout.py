"""Sets speakers aside for calibration, so that no stream is trained on them."""

import math
from collections.abc import Collection, Sequence
from hashlib import sha256

from trainer.corpus import Recording, by_corpus, by_speaker

LEAST_SECONDS = 12.0  # for an enrolment and a test
SHARES = 1 / 3, 1 / 2  # the larger only if the smaller cannot support the usual promise
MOST_PER_CORPUS = 32
USUAL_RATE, LOWEST_RATE = 0.01, 0.001


def hold_out(
    recordings: Sequence[Recording], seed: int, trained_on: Collection[str] = ()
) -> tuple[list[Recording], list[Recording]]:
    """The recordings to train on, and those to calibrate on. Every corpus gives some of each.

    `trained_on` names the folders of speakers whom a reused stream already knows.
    """
    queues = [_queue(corpus, seed) for corpus in by_corpus(recordings).values()]
    for share in SHARES:
        chosen = [_first(queue, share, trained_on) for queue in queues]
        if supported_rate(list(map(len, chosen))) <= USUAL_RATE:
            break
    held = {name for names in chosen if len(names) > 1 for name in names}
    return [r for r in recordings if r.speaker not in held], [r for r in recordings if r.speaker in held]


def supported_rate(speakers: Sequence[int]) -> float:
    """The lowest false-accept rate that corpora with so many held-out speakers can vouch for, to two digits.

    By the rule of three, over pairs of speakers: more clips of the same pair say little that is new.
    """
    rate = 3 / max(3, sum(count * (count - 1) for count in speakers))
    unit = 10.0 ** (math.floor(math.log10(rate)) - 1)
    return max(LOWEST_RATE, round(math.ceil(round(rate / unit, 6)) * unit, 6))


def folder_name(speaker: str) -> str:
    """What stays of a speaker's name wherever the corpus is kept."""
    return speaker.rpartition("/")[2]


def _first(queue: Sequence[str], share: float, trained_on: Collection[str]) -> list[str]:
    new = [name for name in queue if folder_name(name) not in trained_on]
    return new[: min(MOST_PER_CORPUS, round(share * len(queue)))]


def _queue(corpus: Sequence[Recording], seed: int) -> list[str]:
    """Speakers with several sessions go first: only they show how an owner sounds on another day."""
    speakers = by_speaker(corpus)

    def rank(name: str) -> tuple[bool, bytes]:
        lot = sha256(f"{seed} {folder_name(name)}".encode(errors="surrogateescape")).digest()
        return len({recording.session for recording in speakers[name]}) == 1, lot

    usable = [name for name, own in speakers.items() if sum(recording.seconds for recording in own) >= LEAST_SECONDS]
    return sorted(usable, key=rank)

"""Decides who is measured, on which clips, and whose speech trains the background model."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from edge.detector import CELL_RATE, Detector
from edge.enroller import LEAST_SECONDS as LEAST_ENROLMENT_SECONDS
from trainer.augment import Acoustics
from trainer.corpus import Recording, by_speaker, decode, group
from trainer.errors import TrainerError
from trainer.extract import opened
from trainer.graphs.voice import voice_graph
from trainer.holdout import LEAST_SECONDS, folder_name
from trainer.rows import Rows
from trainer.skips import skip
from trainer.streams.encoder import EncoderStream
from trainer.trials import CLIP_SECONDS, load_speaker
from trainer.version import code_checksum
from trainer.workers import in_parallel

MOST_SPEAKERS, MOST_CLIPS = 64, 12
ENOUGH_SPEAKERS = 10  # in a panel; among fewer, most feature sets tell everyone apart
LEAST_CLIP_SECONDS = 0.3  # of speech
BACKGROUND_SECONDS, LEAST_PIECE_SECONDS = 1200, 6
CENTRING_FILES = 16
AUDIO = "audio"

ALL, RANKING, CONFIRMING = slice(0, 2), slice(0, 1), slice(1, 2)
"""Which halves of a member's test clips."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Member:
    """A speaker who is measured. A clip is named by its index in the study's audio."""

    corpus: str
    enrolment: int
    halves: tuple[tuple[int, ...], ...]  # two
    one_session: bool

    def tests(self, halves: slice = ALL) -> list[int]:
        return [clip for half in self.halves[halves] for clip in half]


@dataclass(frozen=True)
class Panel:
    """Speakers who are told apart from each other. They are of one corpus, or its sound would give them away."""

    members: tuple[Member, ...]
    background: tuple[int, ...]  # clips of other speakers

    def tests(self, halves: slice = ALL) -> tuple[list[int], np.ndarray]:
        """The clips, and the index of the member who speaks in each."""
        own = [member.tests(halves) for member in self.members]
        return [clip for clips in own for clip in clips], np.repeat(np.arange(len(own)), list(map(len, own)))


@dataclass(frozen=True)
class Study:
    sample_rate: int
    seed: int
    panels: list[Panel]
    background_seconds: float  # of speech, for the panel that has least
    centring: list[Recording]  # where a running mean starts from
    folder: Path  # holds the clips and their frames, for one run
    encoder: EncoderStream | None = None  # large, so it travels only with the jobs for its own plan

    @property
    def members(self) -> list[Member]:
        return [member for panel in self.panels for member in panel.members]

    @property
    def ceiling_bits(self) -> float:
        """The information of features that never confuse two members of a panel."""
        return float(np.mean([np.log2(len(panel.members)) for panel in self.panels for _ in panel.members]))

    def audio(self) -> Rows:
        return Rows.load(self.folder / AUDIO)

    def checksum(self) -> str:
        """Of all that a measurement depends on. The code is part of it, so an upgrade never meets stale results."""
        digest = sha256(ascii((code_checksum(), self.sample_rate, self.seed, self.panels)).encode())
        for clip in self.audio():
            digest.update(clip.tobytes())
        return digest.hexdigest()

    def warnings(self) -> Iterator[str]:
        if alone := sum(member.one_session for member in self.members):
            yield (
                f"{alone} of the {len(self.members)} speakers have only one session, so they are tested on the "
                "recording that they enrolled on. That flatters every set, and most of all those that hear the "
                "microphone and the room. Record each speaker again on another day."
            )
        if (largest := max(len(panel.members) for panel in self.panels)) < ENOUGH_SPEAKERS:
            yield (
                f"There are so few speakers that the information saturates: at most {largest} are told apart at a "
                f"time, so no set can show more than {self.ceiling_bits:.2f} bits. Add speakers."
            )


def prepare(
    recordings: Sequence[Recording],
    folder: Path,
    sample_rate: int = 16000,
    clip_seconds: float = CLIP_SECONDS,
    acoustics: Acoustics | None = None,
    known: Collection[str] = (),
    seed: int = 0,
) -> Study:
    """`known` names the folders of speakers who must not be measured. With `acoustics`, all speech is replayed."""
    rng = np.random.default_rng(seed)
    measured = _measured(by_speaker(recordings), known, rng)
    names, audio, seconds = {own[0].speaker for own in measured}, Rows(folder.absolute() / AUDIO), []
    others = [recordings[i] for i in rng.permutation(len(recordings)) if recordings[i].speaker not in names]

    def keep(clip: np.ndarray) -> int:
        clip = np.concatenate(list(acoustics.replays(clip, rng)), dtype=np.float32) if acoustics else clip
        seconds.append(_speech_seconds(clip, sample_rate))
        return audio.add(clip)

    members = list(_members(measured, sample_rate, clip_seconds, keep))
    pieces = [keep(piece) for piece in _pieces(others, sample_rate)]
    audio.save()
    samples = np.array(audio.lengths)[pieces].sum()
    enough = samples >= BACKGROUND_SECONDS * sample_rate / 2 and len(by_speaker(others)) >= ENOUGH_SPEAKERS
    panels = _panels(members, pieces, folds=1 if enough else 2)
    background_seconds = min(float(np.array(seconds)[list(panel.background)].sum()) for panel in panels)
    if background_seconds < LEAST_ENROLMENT_SECONDS:
        raise TrainerError("The recordings for the background model hold almost no speech. Check their level.")
    centring = others if enough else [own[0] for own in measured]
    return Study(sample_rate, seed, panels, background_seconds, centring[:CENTRING_FILES], folder.absolute())


def _measured(
    speakers: dict[str, list[Recording]], known: Collection[str], rng: np.random.Generator
) -> list[list[Recording]]:
    """Speakers with several sessions, if there are enough: only they show how a voice sounds on another day."""
    unknown = [own for name, own in speakers.items() if folder_name(name) not in known]
    if len(unknown) < len(speakers):
        log.warning("%d speaker(s) are not measured: a network was trained on them.", len(speakers) - len(unknown))
    usable = []
    for own in unknown:
        if sum(recording.seconds for recording in own) >= LEAST_SECONDS:
            usable.append(own)
        else:
            skip(f"speaker(s) with under {LEAST_SECONDS:g} s, who serve only as background", own[0].speaker)
    several = [own for own in usable if len({recording.session for recording in own}) > 1]
    pool = several if len(several) >= min(ENOUGH_SPEAKERS, max(4, len(usable) / 2)) else usable
    return [pool[index] for index in rng.permutation(len(pool))[:MOST_SPEAKERS]]


def _members(
    measured: Sequence[list[Recording]], sample_rate: int, clip_seconds: float, keep: Callable[[np.ndarray], int]
) -> Iterator[Member]:
    """`keep` stores a clip, and returns its index."""
    jobs = [(own, sample_rate, clip_seconds, MOST_CLIPS) for own in measured]
    for speaker, own in zip(in_parallel(load_speaker, jobs, "reading"), measured, strict=True):
        clips = [clip for clip in speaker.tests if _speech_seconds(clip, sample_rate) >= LEAST_CLIP_SECONDS]
        if len(clips) < 2 or _speech_seconds(speaker.enrolment, sample_rate) < LEAST_ENROLMENT_SECONDS:
            skip("speaker(s) with too little speech for an enrolment and two test clips", speaker.name)
            continue
        enrolment, *tests = map(keep, [speaker.enrolment, *clips])
        halves = tuple(tests[: len(tests) // 2]), tuple(tests[len(tests) // 2 :])
        yield Member(own[0].corpus, enrolment, halves, speaker.one_session)


def _pieces(recordings: Sequence[Recording], sample_rate: int) -> Iterator[np.ndarray]:
    """The start of each recording, until there is enough for a background model."""
    each, wanted = max(LEAST_PIECE_SECONDS, BACKGROUND_SECONDS / max(1, len(recordings))), float(BACKGROUND_SECONDS)
    for recording in recordings:
        if wanted > 0:
            yield decode(recording.path, sample_rate, each)
            wanted -= min(each, recording.seconds)


def _panels(members: list[Member], others: Sequence[int], folds: int) -> list[Panel]:
    """With two folds, each is measured against a background that holds the other's speech."""
    members, panels = sorted(members, key=lambda member: member.corpus), []
    for fold in (members[start::folds] for start in range(folds)):
        lent = [clip for member in members if member not in fold for clip in (member.enrolment, *member.tests())]
        corpora = group(fold, lambda member: member.corpus).values()
        panels += [Panel(tuple(corpus), (*others, *lent)) for corpus in corpora if len(corpus) > 1]
    if len(members) < 4 or not panels:
        raise TrainerError(
            f"Measuring needs four speakers of one corpus, each with {LEAST_SECONDS:g} s of speech or more, "
            f"and there are {len(members)} in all. Add recordings."
        )
    return panels


def _speech_seconds(clip: np.ndarray, sample_rate: int) -> float:
    return sum(Detector(opened(voice_graph(sample_rate)), sample_rate).speech_in(clip)) / CELL_RATE

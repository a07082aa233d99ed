"""The network's training examples: log mel bands of the corpus in many scenes, cached on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soxr

from trainer.augment import Acoustics
from trainer.corpus import Recording, by_speaker, decode
from trainer.extract import FrontEnd, batches
from trainer.families.learned import log_mels
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder, concat
from trainer.plan import Framing, Learned
from trainer.workers import in_parallel

SPEEDS = (1.0, 0.9, 1.1, 0.8, 1.2)  # a voice at another speed counts as another speaker
LEAST_MS = 500  # of speech in a piece


class Examples:
    """Draws crops of the cached pieces. A crop's rows are the bands, then 1 for speech or 0."""

    def __init__(self, folder: Path, bands: int, corpora: np.ndarray) -> None:
        """`corpora` numbers the corpus of each real speaker."""
        self._rows = np.asarray(np.memmap(folder / "rows", np.float16, "r")).reshape(-1, bands + 1)
        self._lengths, voices = np.load(folder / "pieces.npy").T
        self._starts = self._lengths.cumsum() - self._lengths
        voices, self._labels = np.unique(voices, return_inverse=True)
        self.speakers, self.corpora = len(voices), corpora[voices // len(SPEEDS)]
        # Between equal weight for every frame and for every speaker, since many have said only a few words.
        chances = self._lengths / np.bincount(self._labels, self._lengths)[self._labels] ** 0.25
        self._cumulative = chances.cumsum()

    def draw(self, count: int, frames: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Crops [count, frames, bands + 1] and their speakers. A piece that is too short wraps around."""
        pieces = np.searchsorted(self._cumulative, self._cumulative[-1] * rng.random(count))
        lengths = self._lengths[pieces, None]
        offsets = rng.integers(np.maximum(1, lengths - frames + 1))
        return self._rows[self._starts[pieces, None] + (offsets + np.arange(frames)) % lengths], self._labels[pieces]


def cached_examples(
    recordings: Sequence[Recording], framing: Framing, learned: Learned, acoustics: Acoustics, seed: int, folder: Path
) -> Examples:
    speakers = by_speaker(recordings)
    if not (folder / "pieces.npy").exists():
        signal = Signal(Builder(), framing)
        signal.graph.output("rows", concat([log_mels(signal, learned.bands), signal.voiced], axis=1))
        front_end, numbers = FrontEnd.of(signal), {name: number for number, name in enumerate(speakers)}
        jobs = [
            ([(r, numbers[r.speaker]) for r in batch], front_end, framing, learned.copies, acoustics, (seed, index))
            for index, batch in enumerate(batches(recordings, seconds=200))
        ]
        folder.mkdir(parents=True, exist_ok=True)
        pieces = []
        with (folder / "rows").open("wb") as file:
            for results in in_parallel(_pieces, jobs, "replaying in rooms"):
                file.writelines(rows.tobytes() for rows, _ in results)
                pieces += [(len(rows), voice) for rows, voice in results]
        np.save(folder / "draft.npy", pieces)
        (folder / "draft.npy").rename(folder / "pieces.npy")  # last, so that it vouches for the rows
    _, corpora = np.unique([own[0].corpus for own in speakers.values()], return_inverse=True)
    return Examples(folder, learned.bands, corpora)


def _pieces(
    batch: Sequence[tuple[Recording, int]],
    front_end: FrontEnd,
    framing: Framing,
    copies: int,
    acoustics: Acoustics,
    seed: tuple[int, int],
) -> list[tuple[np.ndarray, int]]:
    rng, rate, pieces = np.random.default_rng(seed), framing.sample_rate, []
    for recording, speaker in batch:
        audio = decode(recording.path, rate)
        for index, speed in enumerate(SPEEDS[:copies]):
            changed = soxr.resample(audio, speed * rate, rate)
            replays = (piece for _ in range(index, copies, len(SPEEDS)) for piece in acoustics.replays(changed, rng))
            pieces += [
                (outputs["rows"].astype(np.float16), speaker * len(SPEEDS) + index)
                for outputs in front_end(replays)
                if outputs["rows"][:, -1].sum() * framing.hop_ms >= LEAST_MS
            ]
    return pieces

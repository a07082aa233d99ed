"""Finds the recordings of a corpus, and who speaks in them."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge import EdgeError
from edge.audio import audio_seconds, stream_audio
from trainer.errors import TrainerError
from trainer.layouts import Entry, Excerpt, folders, kaldi, lists
from trainer.skips import reported, skip
from trainer.workers import in_parallel

FILES_PER_JOB = 1000
LONGEST_HOURS = 4  # a recording may be decoded whole

Item = TypeVar("Item")
Key = TypeVar("Key")


@dataclass(frozen=True, slots=True)
class Recording:
    corpus: str
    speaker: str  # "<corpus>/<name>", since two corpora may use one name for two people
    session: str
    path: Path | Excerpt  # absolute, for the workers' sake
    seconds: float

    @property
    def changed_at(self) -> int:
        return _excerpt(self.path).file.stat().st_mtime_ns


def read_corpora(sources: Sequence[Path]) -> list[Recording]:
    """All recordings, in a fixed order. Folders above the speakers', such as LibriSpeech's subsets, are corpora too."""
    recordings: dict[object, Recording] = {}
    names = [source.stem if source.is_file() else Path(os.path.realpath(source)).name for source in sources]
    with reported():
        for index, (source, name) in enumerate(zip(sources, names, strict=True)):
            for recording in _read_corpus(source.absolute(), f"{name}-{index + 1}" if name in names[:index] else name):
                whole = _excerpt(recording.path)
                if recordings.setdefault((os.path.realpath(whole.file), whole.spans), recording) is not recording:
                    skip("repeat(s) of a recording", whole.file)
    return list(recordings.values())


def _read_corpus(source: Path, name: str) -> list[Recording]:
    entries, wanted = _entries(source)
    lengths, recordings = durations(_excerpt(entry.path).file for entry in entries), []
    for path, speaker, session, subset in entries:
        if (whole := _excerpt(path)).file not in lengths:
            continue
        seconds = sum(max(0, min(end, lengths[whole.file]) - start) for start, end in whole.spans)
        if whole.spans[-1][0] >= lengths[whole.file]:
            skip("stretch(es) of segments past the end of their file", f"{speaker} in {whole.file}")
        if seconds > 3600 * LONGEST_HOURS:
            skip(f"recording(s) of over {LONGEST_HOURS} hours", whole.file, "Cut them into parts.")
        elif seconds:
            corpus = "/".join([name, *subset])
            recordings.append(Recording(corpus, f"{corpus}/{speaker}", session, path, seconds))
    if not recordings:
        raise TrainerError(f"{source} holds no audio {wanted}.")
    return recordings


def _entries(source: Path) -> tuple[list[Entry], str]:
    """With what to tell the user if none of them is audio."""
    if source.is_file():
        return list(lists.entries(source)), "that can be read. Its paths start from its own folder"
    if (source / kaldi.FILES).exists():
        return list(kaldi.entries(source)), f"that can be read. Check the paths in {kaldi.FILES}"
    if not source.is_dir():
        raise TrainerError(f"{source} is not a folder or a list.")
    return list(folders.entries(source)), f"laid out as {folders.LAYOUT}"


def audio_files(folder: Path) -> list[Path]:
    """The audio below a folder, at any depth."""
    with reported():
        if not (paths := list(durations(folders.files(folder.absolute())))):
            raise TrainerError(f"{folder} holds no audio files.")
    return paths


def durations(paths: Iterable[Path]) -> dict[Path, float]:
    """In seconds, of those that are audio."""
    files = []
    for path in dict.fromkeys(paths):
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            files.append(path)
        else:
            skip("path(s) where there is no file", path)
    jobs = [(files[start : start + FILES_PER_JOB],) for start in range(0, len(files), FILES_PER_JOB)]
    lengths = chain.from_iterable(in_parallel(_durations, jobs, "finding audio"))
    return {path: seconds for path, seconds in zip(files, lengths, strict=True) if seconds}


def _durations(paths: Sequence[Path]) -> list[float]:
    return list(map(_duration, paths))


def _duration(path: Path) -> float:
    path.stat()  # see `decode`
    try:
        return audio_seconds(path)
    except EdgeError as error:  # by suffix, so that transcripts bury no damaged recording
        skip(f"{path.suffix.lower()} file(s) without readable audio".lstrip(), path, error)
        return 0.0


def decode(path: Path | Excerpt, sample_rate: int, seconds: float = np.inf) -> np.ndarray:
    """[samples]: the first `seconds` as mono float32, exactly as the device would read them.

    Only decoding finds damage inside a file. What comes before it is kept, and where that is nothing, a short silence
    stands in, so that no caller needs a case for it.
    """
    whole, blocks, wanted = _excerpt(path), [], seconds * sample_rate
    whole.file.stat()  # a file that has gone, or that one worker cannot see, is an error and not damage
    try:
        for block in _within(stream_audio(whole.file, sample_rate), np.rint(sample_rate * np.array(whole.spans))):
            blocks.append(block[: round(min(len(block), wanted))])
            if (wanted := wanted - len(block)) <= 0:
                break
    except EdgeError as error:
        skip("file(s) from where they are damaged", whole.file, error)
    return np.concatenate(blocks) if blocks else np.zeros(sample_rate // 10, np.float32)


def _within(blocks: Iterable[np.ndarray], spans: np.ndarray) -> Iterator[np.ndarray]:
    """spans: [spans, 2], in samples."""
    for block in blocks:
        for start, end in spans[(spans[:, 0] < len(block)) & (spans[:, 1] > 0)].clip(0, len(block)).astype(int):
            yield block[start:end]
        if (spans := spans - len(block))[-1, 1] <= 0:
            return


def _excerpt(path: Path | Excerpt) -> Excerpt:
    return path if isinstance(path, Excerpt) else Excerpt(path, ((0, math.inf),))


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_speaker(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    return group(recordings, lambda recording: recording.speaker)


def by_corpus(recordings: Iterable[Recording]) -> dict[str, list[Recording]]:
    return group(recordings, lambda recording: recording.corpus)

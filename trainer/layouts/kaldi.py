"""A corpus that is one of Kaldi's data folders (https://kaldi-asr.org/doc/data_prep.html)."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from trainer.errors import TrainerError
from trainer.layouts import Entry, Excerpt
from trainer.layouts.text import Table, located
from trainer.skips import skip

FILES, SPEAKERS, SEGMENTS = "wav.scp", "utt2spk", "segments"

Span = tuple[float, float]


def entries(folder: Path) -> Iterator[Entry]:
    files = {key: _file(folder, key, value) for key, value in _mapping(folder / FILES).items()}
    speakers = _mapping(folder / SPEAKERS)
    if not (folder / SEGMENTS).exists():
        for utterance in _with_speaker(files, speakers):
            yield Entry(files[utterance], speakers[utterance], files[utterance].parent.name)
        return
    segments = {key: _segment(folder, key, value) for key, value in _mapping(folder / SEGMENTS).items()}
    spans = defaultdict(list)
    for utterance in _with_speaker(segments, speakers):
        recording, span = segments[utterance]
        if recording in files:
            spans[speakers[utterance], recording].append(span)
        else:
            skip(f"segment(s) whose recording is not in {FILES}", utterance)
    for (speaker, recording), own in spans.items():
        yield Entry(Excerpt(files[recording], _merged(own)), speaker, recording)


def _mapping(path: Path) -> dict[str, str]:
    """Each line is a key, blanks, and a value."""
    table, mapping = Table(path), dict[str, str]()
    for line, text in enumerate(table.lines, 1):
        match text.strip().split(maxsplit=1):
            case [key]:
                raise table.error(line, f"{key!r} has no value after it. Add one, or remove the line")
            case [key, value] if mapping.setdefault(key, value) != value:
                raise table.error(line, f"{key!r} has another value further up. Remove one of the two")
    return mapping


def _with_speaker(audio: Mapping[str, object], speakers: Mapping[str, str]) -> Iterator[str]:
    for utterance in {**audio, **speakers}:
        if utterance not in speakers:
            skip(f"utterance(s) that {SPEAKERS} lacks", utterance)
        elif utterance not in audio:
            skip(f"utterance(s) that only {SPEAKERS} has", utterance)
        else:
            yield utterance


def _file(folder: Path, key: str, written: str) -> Path:
    """Kaldi starts from the working directory. Where nothing is there, the data folder was meant."""
    if written.endswith("|") or written.startswith("|"):
        raise TrainerError(
            f"{folder / FILES} has a command for {key!r}, and commands are never run. "
            "Put the audio file's own path there: it needs no conversion."
        )
    path = located(Path.cwd(), written)
    return path if os.path.exists(path) else located(folder, written)  # noqa: PTH110 (Path's raises on a long name)


def _segment(folder: Path, key: str, value: str) -> tuple[str, Span]:
    """An end of -1 is the end of the file."""
    recording, *times = value.split()
    if len(times) == 3:
        raise TrainerError(f"{folder / SEGMENTS} picks a channel for {key!r}. Give each channel a file of its own.")
    with suppress(ValueError):
        start, end = map(float, times)
        if 0 <= start < (end := math.inf if end == -1 else end):
            return recording, (start, end)
    raise TrainerError(f"{folder / SEGMENTS}: {key!r} needs a recording, a start and a later end, not {value!r}.")


def _merged(spans: list[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return tuple(merged)

"""The two libraries that decode audio, behind one record. Each finds the format by itself, from the content.

Both are imported on first use, so a program that brings its own samples does not pay for them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from soundfile import SoundFile

FILE_BLOCK_SECONDS = 1.0
PIPE_BLOCK_SECONDS = 0.04  # a read waits for a whole block, so this is the delay that a live pipe gains
SAMPLE_BYTES = 24  # a multiple of every sample's size
LEAST_READ = 0.9  # of a file; the rest may be tags
# FFmpeg also knows playlists, which name other files and URLs. It gets no reader for those, and no way to open one.
FFMPEG_OPTIONS = {"format_whitelist": "aac,amr,asf,caf,flac,matroska,mov,ogg,wav", "protocol_whitelist": "none"}


class Undecodable(Exception):
    """The message is the library's reason."""


class Sound(NamedTuple):
    rate: int
    blocks: Iterator[np.ndarray]  # float32 [samples] or [samples, channels]
    stated_seconds: Callable[[], float]  # 0 if only decoding can tell. Afterwards `blocks` is of no use.


@contextmanager
def by_soundfile(file: BinaryIO, raw_rate: int | None) -> Iterator[Sound]:
    import soundfile

    raw = _headerless("PCM_16", 1, raw_rate) if raw_rate else {}
    try:
        with soundfile.SoundFile(os.dup(file.fileno()), **raw) as sound:
            unsized = sound.format in ("WAV", "WAVEX") and not sound.frames
            yield Sound(
                sound.samplerate, _rest(file, sound) if unsized else _read(file, sound), partial(_stated, sound)
            )
    except soundfile.LibsndfileError as error:
        raise Undecodable(error.error_string.removeprefix("Error : ").rstrip(".")) from error


def _read(file: BinaryIO, sound: SoundFile) -> Iterator[np.ndarray]:
    """Until nothing comes: the length in a header is false when it was written to a pipe."""
    frames = round(sound.samplerate * (FILE_BLOCK_SECONDS if sound.seekable() else PIPE_BLOCK_SECONDS))
    sound.seekable = lambda: False  # or soundfile seeks after every read, which garbles MP3
    while len(block := sound.read(frames, "float32")):
        yield block
    # Where an MP3 states no length, libsndfile guesses one from the first frame's bit rate, and stops there.
    if sound.format == "MP3" and file.seekable() and file.tell() < LEAST_READ * os.fstat(file.fileno()).st_size:
        raise Undecodable("this MP3 does not state its length")


def _rest(file: BinaryIO, sound: SoundFile) -> Iterator[np.ndarray]:
    """What follows the header of a WAV. Some recorders put 0 for a length that they cannot know yet."""
    import soundfile

    raw = _headerless(sound.subtype, sound.channels, sound.samplerate)
    size = SAMPLE_BYTES * sound.channels * round(sound.samplerate * PIPE_BLOCK_SECONDS / 8)
    while soundfile.check_format("RAW", sound.subtype) and (content := file.read(size)):
        yield soundfile.read(BytesIO(content), dtype="float32", **raw)[0]


def _headerless(subtype: str, channels: int, rate: int) -> dict[str, Any]:
    return {"format": "RAW", "endian": "LITTLE", "subtype": subtype, "channels": channels, "samplerate": rate}


def _stated(sound: SoundFile) -> float:
    """A header is believed if the last sample that it promises is there."""
    import soundfile

    if sound.format == "MP3":  # its length may be a guess, and a seek prints complaints
        return 0.0
    try:
        sound.seek(sound.frames - 1)
        return len(sound.read(1)) * sound.frames / sound.samplerate
    except soundfile.LibsndfileError:
        return 0.0


@contextmanager
def by_pyav(file: BinaryIO) -> Iterator[Sound]:
    import av

    os.lseek(file.fileno(), 0, os.SEEK_SET)
    try:
        # Opened again without its name, or FFmpeg would be swayed by the extension.
        with (
            open(file.fileno(), "rb", buffering=0, closefd=False) as nameless,
            av.open(nameless, "r", container_options=FFMPEG_OPTIONS) as container,
        ):
            if not (stream := next(iter(container.streams.audio), None)) or not stream.codec_context:
                raise Undecodable("it has no sound track")
            rate = stream.codec_context.rate
            yield Sound(rate, _decoded(container, stream, rate), partial(_last_packet_end, container, stream))
    except (av.FFmpegError, ValueError) as error:  # ValueError: the channels or the rate change midway
        raise Undecodable(getattr(error, "strerror", error)) from error


def _decoded(container: Any, stream: Any, rate: int) -> Iterator[np.ndarray]:
    import av

    to_floats = av.AudioResampler("flt", rate=rate, frame_size=round(rate * FILE_BLOCK_SECONDS))
    for frame in chain(container.decode(stream), [None]):
        for block in to_floats.resample(frame):
            yield block.to_ndarray().reshape(block.samples, -1)


def _last_packet_end(container: Any, stream: Any) -> float:
    """Browsers write no length, and for bare AAC FFmpeg guesses one. Packets can be timed without decoding them."""
    ends = (packet.pts + (packet.duration or 0) for packet in container.demux(stream) if packet.pts is not None)
    start = max(stream.start_time or 0, 0)
    return float((max(ends, default=start) - start) * stream.time_base)

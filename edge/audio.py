"""Audio files and pipes as mono float32 samples, at any rate."""

import os
import stat
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import BinaryIO

import numpy as np

from edge.blocks import check, check_rate, mono
from edge.decoders import Sound, Undecodable, by_pyav, by_soundfile
from edge.errors import EdgeError

STDIN = "-"
NEEDS_EXTRA = "m4a, WebM and the like need the `formats` extra: in the voxverify folder, run `pip install '.[formats]'`"


def read_audio(path: str | os.PathLike[str], *, raw_rate: int | None = None) -> tuple[np.ndarray, int]:
    """A whole recording as mono float32 `[samples]`, and its own sample rate. Arguments as for `stream_audio`."""
    with _opened(path, raw_rate) as sound:
        return np.concatenate(list(_blocks(sound))), sound.rate


def stream_audio(
    path: str | os.PathLike[str], sample_rate: int = 16000, *, raw_rate: int | None = None
) -> Generator[np.ndarray, None, None]:
    """Yield mono float32 `[samples]` blocks at `sample_rate`, in constant memory.

    The path "-" is standard input. With `raw_rate`, the input is headerless mono 16-bit little-endian at that rate.
    """
    check_rate(sample_rate)
    with _opened(path, raw_rate) as sound:
        yield from resampled(_blocks(sound), sound.rate, sample_rate)


def audio_seconds(path: str | os.PathLike[str]) -> float:
    """How long a recording is. It is decoded only if its header has no true length, so other damage may show later."""
    if path != STDIN and os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        with _opened(path) as sound:
            if seconds := sound.stated_seconds():
                return seconds
    with _opened(path) as sound:
        return sum(map(len, _blocks(sound))) / sound.rate


def resampled(blocks: Iterator[np.ndarray], from_rate: int, to_rate: int) -> Iterator[np.ndarray]:
    """Convert one unbroken run of mono float32 blocks to another rate. No block that comes out is empty."""
    if from_rate == to_rate:
        yield from blocks
        return
    import soxr  # here, so that audio at the wanted rate never loads it

    resampler = soxr.ResampleStream(from_rate, to_rate, num_channels=1)
    yield from filter(len, map(resampler.resample_chunk, blocks))
    if len(tail := resampler.resample_chunk(np.zeros(0, np.float32), last=True)):
        yield tail


@contextmanager
def _opened(path: str | os.PathLike[str], raw_rate: int | None = None) -> Iterator[Sound]:
    """Whatever goes wrong, then or later, is an `EdgeError` that names the file."""
    label = "standard input" if path == STDIN else os.fsdecode(path)
    try:
        with open(0 if path == STDIN else path, "rb", closefd=path != STDIN) as file, _decoder(file, raw_rate) as sound:
            check_rate(sound.rate)
            yield sound
    except OSError as error:
        raise EdgeError(f"Cannot read {label}: {error.strerror}.") from error
    except Undecodable as error:
        raise EdgeError(f"Cannot decode {label} ({error}). {_way_out(path)}.") from error
    except EdgeError as error:
        raise EdgeError(f"Cannot use {label}. {error}") from error


@contextmanager
def _decoder(file: BinaryIO, raw_rate: int | None) -> Iterator[Sound]:
    """soundfile, and PyAV for what that cannot open. A pipe gives only one of them a try."""
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode) and status.st_size == 0:
        raise EdgeError("It is empty. Record it again.")
    with ExitStack() as stack:
        try:
            sound = stack.enter_context(by_soundfile(file, raw_rate))
        except Undecodable:
            if raw_rate or not (file.seekable() and find_spec("av")):
                raise
            sound = stack.enter_context(by_pyav(file))
        yield sound


def _way_out(path: str | os.PathLike[str]) -> str:
    if path == STDIN:
        return "Send WAV, or raw 16-bit samples with --rate"
    return "Check that it is a whole audio file" + (", or convert it to WAV" if find_spec("av") else f". {NEEDS_EXTRA}")


def _blocks(sound: Sound) -> Iterator[np.ndarray]:
    block = None
    for block in filter(len, map(mono, sound.blocks)):
        check(block)
        yield block
    if block is None:
        raise EdgeError("There is no audio in it. Record it again.")

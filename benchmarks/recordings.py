"""The audio that the runtime is timed on: a conversation in the demo's voices, as arrays and as files."""

from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from edge import read_audio
from edge.cli.demo import SAMPLES

RATE = 16000
ENROLMENT = SAMPLES / "owner-enroll.flac"
PLAIN = {"WAV": "WAV", "FLAC": "FLAC", "SPHERE": "NIST"}
LOSSY = {"MP3": ("mp3", "libmp3lame"), "Ogg": ("ogg", "libopus"), "m4a": ("ipod", "aac"), "WebM": ("webm", "libopus")}
LOOP_SECONDS = 12


def hiss(seconds: float) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 1e-3, round(seconds * RATE)).astype(np.float32)


def talk(seconds: float) -> np.ndarray:
    """int16: the owner and a stranger in turn, each followed by a pause."""
    turns = hiss(LOOP_SECONDS).reshape(2, -1)
    for turn, who in zip(turns, ("owner", "stranger"), strict=True):
        voice = read_audio(SAMPLES / f"{who}.flac")[0]
        turn[: len(voice)] += voice
    return np.resize((turns * 30000).astype(np.int16), round(seconds * RATE))


def chunked(samples: np.ndarray, seconds: float, rate: int, channels: int) -> list[np.ndarray]:
    pcm = soxr.resample(samples, RATE, rate)
    pcm = pcm if channels == 1 else np.column_stack([pcm] * channels)
    return np.split(pcm, range(round(seconds * rate), len(pcm), round(seconds * rate)))


def write(path: Path, container: str, seconds: int) -> Path:
    if container in PLAIN:
        soundfile.write(path, talk(seconds), RATE, format=PLAIN[container])
    else:
        _write_looped(path, *LOSSY[container], seconds // LOOP_SECONDS)
    return path


def _write_looped(path: Path, container: str, codec: str, loops: int) -> None:
    """One loop is encoded and its packets are repeated: encoding an hour would take longer than all the timing."""
    frame = av.AudioFrame.from_ndarray(talk(LOOP_SECONDS)[None], "s16", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    with av.open(path, "w", container) as output:
        stream = output.add_stream(codec, rate=RATE, layout="mono", bit_rate=24000)
        packets = [(bytes(packet), packet.duration, packet.time_base) for packet in stream.encode(frame)]
        for index, (content, duration, time_base) in enumerate(packets * loops):
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.duration = stream, time_base, duration
            packet.pts = packet.dts = index * duration
            output.mux(packet)

import io
import os
import struct
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.audio import audio_seconds, read_audio, resampled, stream_audio
from edge.errors import EdgeError

NOISE = np.random.default_rng(0).integers(-9000, 9000, 40_000).astype(np.int16)


def tone(rate, seconds=2.5):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(int(rate * seconds)) / rate)


def written(samples, rate, **options):
    soundfile.write(file := io.BytesIO(), samples, rate, **options)
    return file.getvalue()


def wav(samples, claimed_bytes):
    """A WAV as a recorder writes it to a pipe, before it knows the length."""
    data = bytearray(written(samples, 16000, format="WAV"))
    struct.pack_into("<I", data, 4, min(claimed_bytes + 36, 0xFFFFFFFF))
    struct.pack_into("<I", data, 40, claimed_bytes)
    return bytes(data)


@pytest.fixture
def stdin():
    """The writing end of a pipe that is this process's standard input."""
    original, (reading, writing) = os.dup(0), os.pipe()
    os.dup2(reading, 0)
    os.close(reading)
    with os.fdopen(writing, "wb", buffering=0) as pipe:
        yield pipe
    os.dup2(original, 0)
    os.close(original)


def send(pipe, data):
    def write():
        with pipe:
            pipe.write(data)

    threading.Thread(target=write, daemon=True).start()


@pytest.mark.parametrize(
    ("container", "subtype", "rate", "error"),
    [
        ("WAV", "PCM_U8", 8000, 0.01),
        ("WAV", "ULAW", 8000, 0.01),
        ("WAV", "PCM_16", 16000, 1e-4),
        ("WAV", "PCM_24", 96000, 1e-3),
        ("WAV", "PCM_32", 32000, 1e-3),
        ("WAV", "FLOAT", 44100, 1e-3),
        ("WAVEX", "PCM_24", 48000, 1e-3),
        ("FLAC", "PCM_16", 22050, 1e-3),
        ("NIST", "PCM_16", 16000, 1e-4),
        ("OGG", "VORBIS", 48000, 0.02),
        ("OGG", "OPUS", 48000, 0.02),
        ("MP3", "MPEG_LAYER_III", 44100, 0.02),
    ],
)
def test_ordinary_files_give_the_same_sound(tmp_path, capfd, container, subtype, rate, error):
    path = tmp_path / "a wrong extension, é.RAW"
    soundfile.write(path, np.stack([tone(rate)] * 2, axis=1), rate, subtype, format=container)
    samples, its_rate = read_audio(path)
    assert (samples.dtype, samples.shape, its_rate) == (np.float32, tone(rate).shape, rate)
    streamed = np.concatenate(list(stream_audio(path)))
    assert np.std(streamed - tone(16000)) < error
    assert audio_seconds(path) == pytest.approx(2.5)
    assert capfd.readouterr().err == ""


def test_one_dead_channel_keeps_the_other(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.stack([0 * NOISE, NOISE], axis=1), 16000)
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav")[0], NOISE / 65536)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, len(NOISE)), max_size=8), st.sampled_from([8000, 22050, 44100, 48000]))
def test_resampling_in_any_blocks_equals_the_whole(cuts, rate):
    samples = (NOISE / 32768).astype(np.float32)
    blocks = list(resampled(iter(np.split(samples, sorted(cuts))), rate, 16000))
    assert all(map(len, blocks))
    np.testing.assert_allclose(np.concatenate(blocks), soxr.resample(samples, rate, 16000), atol=1e-6)


def test_streaming_holds_little_of_a_long_file(tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(NOISE, 100), 48000)
    tracemalloc.start()
    count = sum(map(len, stream_audio(tmp_path / "long.wav")))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == pytest.approx(100 * len(NOISE) / 3, abs=1)
    assert peak < 1_000_000


@pytest.mark.parametrize(
    "claimed_bytes", [0x7FFFF000, 0x80000000, 0xFFFFFFFF, 0], ids=["sox", "arecord", "ffmpeg", "0"]
)
def test_a_piped_wav_needs_no_true_length(stdin, tmp_path, claimed_bytes):
    (saved := tmp_path / "saved.wav").write_bytes(wav(NOISE, claimed_bytes))
    send(stdin, saved.read_bytes())
    for samples, rate in map(read_audio, ("-", saved)):
        assert rate == 16000
        np.testing.assert_array_equal(samples, NOISE / 32768)
    assert audio_seconds(saved) == len(NOISE) / 16000


def test_an_mp3_without_a_length_is_not_cut_short_in_silence(tmp_path):
    soundfile.write(path := tmp_path / "a.mp3", np.concatenate([NOISE[:8000], 0 * NOISE, 0 * NOISE]), 16000)
    content = path.read_bytes()
    path.write_bytes(content[content.index(content[:2], 2) :])  # less the first frame, which holds the length
    with pytest.raises(EdgeError, match="does not state its length"):
        read_audio(path)


def test_raw_input_takes_its_rate_from_the_caller(stdin):
    send(stdin, NOISE.tobytes())
    samples = np.concatenate(list(stream_audio("-", raw_rate=8000)))
    np.testing.assert_allclose(samples, soxr.resample(NOISE / 32768, 8000, 16000), atol=1e-5)


def test_a_live_pipe_is_not_waited_for(stdin):
    stdin.write(wav(NOISE[:800], 0x80000000))
    end = threading.Timer(30, stdin.close)
    end.start()
    block = next(stream_audio("-"))
    end.cancel()
    assert not stdin.closed
    np.testing.assert_array_equal(block, NOISE[: len(block)] / 32768)


def test_raw_input_without_a_rate_names_the_option(stdin):
    send(stdin, NOISE[:1000].tobytes())
    with pytest.raises(EdgeError, match=r"standard input.*--rate"):
        read_audio("-")


@pytest.mark.parametrize("read", [read_audio, audio_seconds, lambda path: list(stream_audio(path))])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (wav(NOISE[:0], 0), "no audio"),
        (b"some text" * 9, "Cannot decode"),
        (written(NOISE, 16000, format="FLAC")[:30_000], "whole audio file"),
        (written(NOISE, 4000, format="WAV"), "sample rate must be"),
    ],
    ids=["missing", "empty", "only a header", "text", "cut short", "4 kHz"],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, read, content, cause):
    path = tmp_path / "bad.wav"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(EdgeError, match=cause) as error:
        read(path)
    assert str(path) in str(error.value)


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (9000.0, r"\[-1, 1\]")])
def test_floats_that_are_no_samples_are_named_with_their_file(tmp_path, value, cause):
    soundfile.write(tmp_path / "floats.wav", np.append(tone(48000), value), 48000, "FLOAT")
    with pytest.raises(EdgeError, match=f"floats.wav.*{cause}"):
        list(stream_audio(tmp_path / "floats.wav"))


def test_a_folder_is_not_audio(tmp_path):
    with pytest.raises(EdgeError, match="Is a directory"):
        read_audio(tmp_path)

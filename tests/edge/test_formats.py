"""What the `formats` extra decodes, and what it must leave alone."""

import select
import socket
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from edge import EdgeError, read_audio
from edge.audio import audio_seconds
from edge.cli.demo import SAMPLES
from tests.edge.recordings import av, record


def tone(rate):
    return 0.5 * np.sin(2 * np.pi * 440 * np.arange(2 * rate) / rate)


@pytest.fixture
def m4a(tmp_path):
    return record(tmp_path / "memo.m4a", tone(16000), 16000, "ipod", "aac")


@pytest.mark.parametrize(
    ("container", "codec", "rate", "live"),
    [
        ("ipod", "aac", 44100, False),
        ("ipod", "alac", 48000, False),
        ("mp4", "aac", 48000, True),
        ("adts", "aac", 22050, False),
        ("webm", "libopus", 48000, False),
        ("webm", "libopus", 48000, True),
        ("ogg", "flac", 16000, False),
        ("flac", "flac", 16000, True),
    ],
)
def test_a_recording_gives_its_sound_and_its_length(tmp_path, capfd, container, codec, rate, live):
    one_dead_channel = np.column_stack([0 * tone(rate), tone(rate)])
    path = record(tmp_path / "http: a wrong extension, é.MP3", one_dead_channel, rate, container, codec, live)
    samples, its_rate = read_audio(path)
    assert (samples.dtype, its_rate) == (np.float32, rate)
    assert [len(samples) / rate, audio_seconds(path)] == pytest.approx([2, 2], abs=0.1)  # codecs pad both ends
    spectrum = np.abs(np.fft.rfft(samples[rate // 2 :][:rate], norm="forward"))
    assert (spectrum.argmax(), spectrum.max()) == (440, pytest.approx(0.125, rel=0.05))
    assert capfd.readouterr().err == ""


def test_a_tag_in_another_encoding_does_no_harm(m4a):
    clean, content = read_audio(m4a)[0], m4a.read_bytes()
    assert b"SoundHandler" in content
    m4a.write_bytes(content.replace(b"SoundHandler", "Tonspur für1".encode("latin-1")))
    assert np.array_equal(read_audio(m4a)[0], clean)


def test_without_the_extra_the_message_names_it(m4a, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    for read in (read_audio, audio_seconds):
        with pytest.raises(EdgeError, match=r"memo\.m4a.*pip install '\.\[formats\]'"):
            read(m4a)


def test_other_files_do_not_load_it():
    script = "import sys, edge; edge.read_audio(sys.argv[1]); print(*sys.modules)"
    assert (
        "av" not in subprocess.check_output([sys.executable, "-c", script, SAMPLES / "owner.flac"], text=True).split()
    )


def test_a_recording_that_was_cut_short_is_named(m4a):
    m4a.write_bytes(m4a.read_bytes()[:3000])
    with pytest.raises(EdgeError, match=r"memo\.m4a.*whole audio file"):
        read_audio(m4a)


def test_a_silent_film_is_named(tmp_path):
    with av.open(tmp_path / "film.mp4", "w") as film:
        stream = film.add_stream("mpeg4", width=16, height=16)
        film.mux([*stream.encode(av.VideoFrame(16, 16, "yuv420p")), *stream.encode(None)])
    with pytest.raises(EdgeError, match="no sound track"):
        read_audio(tmp_path / "film.mp4")


def test_no_playlist_is_followed_and_no_url_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", tone(16000), 16000)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.aac"
        (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile a.wav\n")
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{url}\n#EXT-X-ENDLIST\n")
        for path in ("a.m4a", "a.m3u8", url):
            with pytest.raises(EdgeError, match="Cannot"):
                read_audio(path)
        assert not select.select([server], [], [], 0)[0]

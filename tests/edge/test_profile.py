import json
import os
from dataclasses import replace
from hashlib import sha256
from io import BytesIO

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import EdgeError, Profile, Verifier
from tests.edge.fuzzing import spoilt
from tests.edge.speech import OWNER

PROFILE = Profile("Zoë/..", "f00d", 12.5, {"a": np.arange(6, dtype=np.float32).reshape(1, 2, 3)}, (b"one", b"two"))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    PROFILE.save(path := tmp_path_factory.mktemp("profile") / "new" / "zoe.profile")
    return path


def load(beside, content):
    (path := beside.with_name("changed.profile")).write_bytes(content)
    return Profile.load(path)


def signed(body):
    return b"voxverify-profile 1 " + sha256(body).hexdigest().encode() + b"\n" + body


def test_comes_back_whole_and_is_private(saved):
    np.testing.assert_equal(vars(Profile.load(saved)), vars(PROFILE))
    assert (saved.stat().st_mode & 0o777, saved.parent.stat().st_mode & 0o777) == (0o600, 0o700)


@settings(max_examples=200)
@given(data=st.data())
def test_any_flipped_bit_or_cut_is_noticed(saved, data):
    content = bytearray(saved.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    with pytest.raises(EdgeError, match="damaged"):
        load(saved, content[:place])
    content[place] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(EdgeError, match=r"damaged|newer"):
        load(saved, content)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]\n",
        b"{}\n",
        b'{"voiceprint": {"a": [9999999999, 9999999999]}}\n',
        b'{"voiceprint": {"a": [1]}}\n\0\0\xc0\x7f',
    ],
)
def test_nonsense_under_a_right_checksum_is_an_error(saved, body):
    with pytest.raises(EdgeError, match="damaged"):
        load(saved, signed(body))


@settings(max_examples=300)
@given(data=st.data())
def test_a_spoilt_header_under_a_right_checksum_is_refused_or_loses_nothing(saved, data):
    _, header, rest = saved.read_bytes().split(b"\n", 2)
    try:
        profile = load(saved, signed(json.dumps(data.draw(spoilt(json.loads(header)))).encode() + b"\n" + rest))
    except EdgeError as error:
        assert "changed.profile is damaged" in str(error)
    else:
        assert (profile.voiceprint["a"].tobytes(), profile.takes) == (PROFILE.voiceprint["a"].tobytes(), PROFILE.takes)
        assert isinstance(profile.fingerprint, str)
        assert 0 <= profile.speech_seconds < np.inf


@pytest.mark.parametrize(
    ("samples", "rate", "size"),
    [(OWNER, 48000, None), (np.column_stack([OWNER, OWNER]), 16000, None), (OWNER, 16000, 30_000), (OWNER, 16000, 9)],
    ids=["48 kHz", "stereo", "cut short", "a scrap"],
)
def test_speech_that_is_no_take_is_an_error(model, samples, rate, size):
    soundfile.write(file := BytesIO(), samples, rate, format="FLAC")
    with pytest.raises(EdgeError, match="speech in a profile is damaged"):
        Verifier(model, [replace(PROFILE, takes=(file.getvalue()[:size],))], sample_rate=16000)


def test_the_takes_and_the_header_have_limits(saved):
    with pytest.raises(EdgeError, match="at most 20 takes"):
        replace(PROFILE, takes=(b"one",) * 21)
    with pytest.raises(EdgeError, match="damaged"):
        load(saved, signed(b" " * (1 << 16) + saved.read_bytes().split(b"\n", 1)[1]))


def test_a_newer_format_says_so(saved):
    with pytest.raises(EdgeError, match="newer profile format 2"):
        load(saved, saved.read_bytes().replace(b"profile 1", b"profile 2", 1))


def test_missing_and_huge_files_are_refused(tmp_path):
    with pytest.raises(EdgeError, match="No such file"):
        Profile.load(tmp_path / "nobody")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 1 << 30)
    with pytest.raises(EdgeError, match="at most 64 MB"):
        Profile.load(tmp_path / "huge")


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    PROFILE.save(path := tmp_path / "zoe.profile")
    other = replace(PROFILE, name="other")
    with pytest.raises(EdgeError, match="exists"):
        other.save(path, overwrite=False)

    def full_disk(descriptor):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(EdgeError, match="No space"):
        other.save(path)
    assert Profile.load(path).name == PROFILE.name
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 65, None])
def test_a_name_must_be_printable_text(name):
    with pytest.raises(EdgeError, match="name"):
        replace(PROFILE, name=name)

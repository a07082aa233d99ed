"""Audio as people have it, through the commands and the API."""

import json
from io import BytesIO

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import butter, sosfilt

from edge import Enroller, Model, Verifier, load_profiles, read_audio
from edge.cli.demo import SAMPLES
from tests.edge.speech import OWNER, RATE, hiss, judge, sample


def plain(container, subtype, rate=RATE, change=lambda samples: samples):
    def write(path, samples):
        soundfile.write(path, change(soxr.resample(samples, RATE, rate)), rate, subtype, format=container)

    return write


def from_a_phone(container, codec, live=False):
    def write(path, samples):
        from tests.edge.recordings import record

        record(path, soxr.resample(samples, RATE, 48000), 48000, container, codec, live)

    return write


KINDS = {
    "mu-law SPHERE": plain("NIST", "ULAW"),
    "96 kHz, one dead channel": plain("WAV", "PCM_32", 96000, lambda x: np.column_stack([0 * x, x])),
    "quiet, with an offset": plain("WAV", "PCM_24", change=lambda x: x / 100 + 0.1),
    "a long wait": plain("WAV", "PCM_16", change=lambda x: np.append(np.zeros(60 * RATE), x)),
    "MP3": plain("MP3", "MPEG_LAYER_III", 22050),
    "m4a": from_a_phone("ipod", "aac"),
    "WebM": from_a_phone("webm", "libopus", live=True),
}


@pytest.mark.parametrize("write", KINDS.values(), ids=KINDS)
def test_each_command_gives_the_clean_file_s_answer(edge, tmp_path, write):
    take, clip = tmp_path / "-a take, é.Wav", tmp_path / "録音"
    write(take, sample("owner-enroll"))
    write(clip, OWNER)
    assert edge("enroll", "ana", take)[0] == 0
    assert [edge("verify", path)[0] for path in (clip, SAMPLES / "stranger.flac")] == [0, 1]
    assert json.loads(edge("listen", "--json", clip)[1])["speaker"] == "ana"


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(OWNER[:0], "no audio"), (np.append(OWNER[:8000], np.inf), "infinity"), (OWNER * 32768, "[-1, 1]")],
    ids=["empty", "infinity", "int16 range"],
)
@pytest.mark.parametrize("command", [["enroll", "ana"], ["verify"], ["listen"]], ids=lambda command: command[0])
def test_each_command_names_a_bad_file_and_its_cause(edge, stored_owner, tmp_path, command, samples, cause):
    soundfile.write(tmp_path / "bad.wav", samples, RATE, "FLOAT")
    code, out, err = edge(*command, tmp_path / "bad.wav")
    assert (code, out) == (2, "")
    assert "bad.wav" in err
    assert cause in err


@pytest.mark.parametrize("samples", [np.zeros(10 * RATE), OWNER[8000:8350]], ids=["digital silence", "350 samples"])
def test_without_speech_nobody_is_enrolled_and_nothing_is_decided(edge, stored_owner, tmp_path, samples):
    soundfile.write(path := tmp_path / "a.wav", samples, RATE)
    code, _, err = edge("enroll", "ana", path)
    assert (code, len(load_profiles())) == (2, 1)
    assert "heard 0.0 s of speech" in err
    assert edge("listen", path) == (0, "", "")


@pytest.mark.parametrize("offset", [-0.3, 0.05])
def test_an_offset_does_not_drown_quiet_speech(model, enrolled, offset):
    quiet = np.append(hiss(1), OWNER) / 100
    clean, shifted = (judge(model, [enrolled["owner"]], x, early=False).scores for x in (quiet, quiet + offset))
    assert shifted == pytest.approx(clean, abs=0.3)


def by_telephone(path):
    samples, rate = read_audio(path)
    line = sosfilt(butter(4, [300, 3400], "bandpass", fs=8000, output="sos"), soxr.resample(samples, rate, 8000))
    soundfile.write(file := BytesIO(), line, 8000, "ULAW", format="WAV")
    return soundfile.read(BytesIO(file.getvalue()))[0], 8000


@pytest.mark.parametrize("name", ["default", "tiny"])
def test_telephone_band_speech_keeps_the_promise(speech, name):
    """Everyone is on one microphone and one line. An impostor gets in if any look at the score would let them."""
    model, folder, profiles = Model.load(name), speech / "trials/studio", []
    for path in folder.glob("*/enroll/*"):
        for samples, rate in (read_audio(path), by_telephone(path)):
            enroller = Enroller(model, sample_rate=rate)
            enroller.feed(samples)
            profiles.append(enroller.profile(f"{path.parts[-3]} {rate}"))
    verifier, accepted = Verifier(model, profiles, sample_rate=8000, early=False), {8000: [], RATE: []}
    for path in folder.glob("*/test/*"):
        verifier.reset()
        looks = [*map(verifier.feed, np.array_split(by_telephone(path)[0], 16)), verifier.finish()]
        best = np.max([list(look.scores.values()) for look in looks if look.scores], axis=0)
        for profile, score in zip(profiles, best, strict=True):
            speaker, rate = profile.name.split()
            if speaker != path.parts[-3]:
                accepted[int(rate)].append(score >= model.calibration.threshold(0.01))
    for trials in accepted.values():
        assert len(trials) > 1000
        assert np.mean(trials) <= 0.01

"""The commands, run in this process, on files."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

from edge import Verifier, load_profiles, read_audio
from edge.cli import main, sources
from edge.cli.demo import SAMPLES
from edge.store import Store

OWNER, STRANGER = SAMPLES / "owner.flac", SAMPLES / "stranger.flac"
OWNER_ENROLL, STRANGER_ENROLL = SAMPLES / "owner-enroll.flac", SAMPLES / "stranger-enroll.flac"


@pytest.fixture
def wav(tmp_path):
    def write(samples, rate=16000):
        soundfile.write(tmp_path / "clip.wav", samples, rate, "FLOAT")
        return tmp_path / "clip.wav"

    return write


def objects(out):
    return [json.loads(line) for line in out.splitlines()]


def test_the_demo_accepts_the_owner_rejects_the_stranger_and_stores_nothing(edge):
    code, out, err = edge("demo", "--json")
    assert code == 0
    assert {line["sample"]: line["outcome"] for line in objects(out)} == {"owner": "accept", "stranger": "reject"}
    assert "synthetic" in err
    assert not Store().folder.exists()


def test_enroll_then_verify_in_a_chosen_folder(edge, tmp_path):
    folder = ("--profiles", tmp_path / "family")
    code, out, err = edge("enroll", "Ана/2", *folder, OWNER_ENROLL)
    assert code == 0
    assert "keeps this speech" in err
    assert "\r" not in err
    code, out, _ = edge("verify", *folder, OWNER)
    assert (code, out.split()[:2]) == (0, ["accept", "Ана/2"])
    code, out, _ = edge("verify", *folder, STRANGER)
    assert (code, out.split()[0]) == (1, "reject")
    assert load_profiles() == []


def test_a_name_or_a_file_may_look_like_an_option(edge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(OWNER, "-a.flac")
    assert edge("enroll", "--", "--add", OWNER_ENROLL)[0] == 0
    assert edge("verify", "--speaker=--add", "--", "-a.flac")[0] == 0
    assert edge("profiles", "remove", "--", "--add")[0] == 0


def test_short_files_together_make_one_take(edge):
    assert edge("enroll", "ana", OWNER)[0] == 2
    assert load_profiles() == []
    code, out, _ = edge("enroll", "ana", OWNER, OWNER, OWNER, "--json")
    assert (code, objects(out)[0]["kept_takes"]) == (0, 1)


def test_discarded_audio_is_not_kept(edge):
    _, _, err = edge("enroll", "ana", "--discard-audio", OWNER_ENROLL)
    assert "keeps this speech" not in err
    assert load_profiles()[0].takes == ()
    assert edge("verify", OWNER)[0] == 0


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["owner"], "already enrolled"),
        (["ben", "--add"], "Nobody named 'ben'"),
        (["a\nb"], "printable"),
        (["x" * 65], "64"),
        (["ben", "--profiles", OWNER], "profile folder"),
    ],
)
def test_enroll_refuses_before_it_reads_any_audio(edge, stored_owner, argv, cause):
    code, _, err = edge("enroll", *argv, "missing.wav")
    assert code == 2
    assert cause in err


def test_add_extends_and_replace_starts_again(edge, stored_owner):
    assert edge("enroll", "owner", "--add", OWNER_ENROLL)[0] == 0
    assert [len(profile.takes) for profile in load_profiles()] == [2]
    assert edge("enroll", "owner", "--replace", STRANGER_ENROLL)[0] == 0
    assert [len(profile.takes) for profile in load_profiles()] == [1]
    assert edge("verify", OWNER)[0] == 1


@pytest.fixture
def while_recording(monkeypatch):
    """Runs another command after `enroll` has made its checks."""

    def arrange(*argv):
        def source(path, *_, **__):
            monkeypatch.setattr("edge.cli.enroll.source", sources.source)
            assert main(list(map(str, argv))) == 0
            yield read_audio(path)[0]

        monkeypatch.setattr("edge.cli.enroll.source", source)

    return arrange


def test_two_takes_added_at_once_both_survive(edge, stored_owner, while_recording):
    while_recording("enroll", "owner", "--add", OWNER_ENROLL)
    assert edge("enroll", "owner", "--add", OWNER_ENROLL)[0] == 0
    assert [len(profile.takes) for profile in load_profiles()] == [3]


def test_a_take_does_not_bring_back_a_removed_speaker(edge, stored_owner, while_recording):
    while_recording("profiles", "remove", "owner")
    assert edge("enroll", "owner", "--add", OWNER_ENROLL)[0] == 2
    assert load_profiles() == []


def test_a_name_taken_while_recording_is_not_replaced(edge, while_recording):
    while_recording("enroll", "ana", OWNER_ENROLL)
    assert edge("enroll", "ana", STRANGER_ENROLL)[0] == 2
    assert edge("verify", OWNER)[0] == 0


@pytest.mark.parametrize("rate", [0.01, 0.2])
def test_verify_prints_the_decision_of_the_api(edge, model, stored_owner, rate):
    verifier = Verifier(model, [stored_owner], sample_rate=16000, false_accept=rate)
    verifier.feed(read_audio(OWNER)[0])
    assert objects(edge("verify", "--json", "--false-accept", rate, OWNER)[1]) == [verifier.finish().as_dict()]


def test_speaker_narrows_who_is_accepted(edge, stored_owner, enrolled):
    Store().add(enrolled["stranger"])
    assert objects(edge("verify", "--json", OWNER)[1])[0]["scores"].keys() == {"owner", "stranger"}
    assert [edge("verify", "--speaker", name, OWNER)[0] for name in ("owner", "stranger")] == [0, 1]


def test_48_khz_stereo_is_accepted_within_a_timeout(edge, stored_owner, wav):
    samples = soxr.resample(read_audio(OWNER)[0], 16000, 48000)
    assert edge("verify", "--timeout", 600, wav(np.stack([samples, samples], axis=1), 48000))[0] == 0


def test_too_little_speech_exits_3(edge, stored_owner, wav):
    for samples in (np.zeros(48000), read_audio(OWNER)[0][8000:8350]):
        code, out, _ = edge("verify", "--json", wav(samples))
        assert (code, objects(out)[0]["outcome"]) == (3, "no_speech")


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["verify", "missing.wav"], "No such file"),
        (["verify", "--timeout", "600", "missing.wav"], "No such file"),
        (["verify", SAMPLES / "README.md"], "Cannot decode"),
        (["verify", "--speaker", "ben", OWNER], "Nobody named 'ben'"),
        (["verify", "--speaker", "", OWNER], "Nobody named ''"),
        (["verify", "--model", "no-such-model", OWNER], "no-such-model"),
        (["verify", "--profiles", "no-such-folder", OWNER], "edge enroll NAME"),
        (["verify", "--false-accept", "nan", OWNER], "between 0 and 1"),
        (["verify", "--timeout", "0", OWNER], "positive"),
        (["verify", "--rate", "8000", OWNER], "standard input"),
        (["listen", "--device", "usb", OWNER], "microphone"),
        (["enroll", "ana", "--add", "--replace"], "not allowed"),
        (["profiles", "rename", "owner"], "NEW_NAME"),
        (["profiles", "rename", "owner", ""], "printable"),
        (["listen", "--speaker", "ben", OWNER], "Nobody named 'ben'"),
        (["listen", "--profiles", "no-such-folder", OWNER], "edge enroll NAME"),
        (["listen", "--on-accept", "no-such-program now", OWNER], "does not start with a program"),
        (["listen", "--on-accept", "echo 'open", OWNER], "quotes"),
        (["install"], "either MODEL or --rollback"),
        (["install", "--rollback"], "no earlier model"),
        (["serve", "--upstream", "tcp://:1", "--add"], "for --enroll"),
        ([], "usage"),
    ],
)
def test_an_error_exits_2_and_names_its_cause(edge, stored_owner, argv, cause):
    code, out, err = edge(*argv)
    assert (code, out) == (2, "")
    assert cause in err
    assert "Unexpected" not in err


def test_audio_with_nan_is_an_error(edge, stored_owner, wav):
    code, _, err = edge("verify", wav(np.full(16000, np.nan)))
    assert code == 2
    assert "NaN" in err


def test_an_unforeseen_failure_exits_2(edge, stored_owner, monkeypatch):
    monkeypatch.setattr(Verifier, "feed", lambda *_: 1 / 0)
    assert edge("verify", OWNER) == (2, "", "edge: Unexpected ZeroDivisionError: division by zero\n")


def test_verify_stores_a_profile_that_it_rebuilt(edge, stored_owner):
    Store().replace(replace(stored_owner, fingerprint="another model"))
    assert edge("verify", OWNER)[0] == 0
    assert load_profiles()[0].fingerprint == stored_owner.fingerprint


def test_listen_decides_each_attempt(edge, stored_owner, wav):
    voices = [np.append(read_audio(path)[0][:48000], np.zeros(24000)) for path in (OWNER, STRANGER, OWNER)]
    code, out, _ = edge("listen", "--json", wav(np.concatenate(voices)))
    assert (code, [line["speaker"] for line in objects(out)]) == (0, ["owner", None, "owner"])


def test_profiles_lists_renames_and_removes(edge, stored_owner):
    assert edge("profiles", "rename", "owner", "Ana M.")[0] == 0
    assert [line["name"] for line in objects(edge("profiles", "--json")[1])] == ["Ana M."]
    assert edge("profiles", "remove", "Ana M.")[0] == 0
    code, out, err = edge("profiles")
    assert (code, out) == (0, "")
    assert "edge enroll" in err


def test_a_damaged_profile_stops_verify_but_hides_nobody(edge, stored_owner):
    (Store().folder / "broken.profile").write_bytes(b"not a profile")
    assert edge("verify", OWNER)[:2] == (2, "")
    code, out, err = edge("profiles")
    assert (code, out.split()[0]) == (2, "owner")
    assert "edge profiles remove broken.profile" in err
    assert edge("profiles", "remove", "broken.profile")[0] == 0
    assert edge("verify", OWNER)[0] == 0

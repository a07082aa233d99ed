"""The commands as real processes: pipes, terminals, signals, the microphone and a full disk."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from edge import load_profiles, read_audio
from edge.cli.demo import SAMPLES
from edge.store import Store
from tests.edge.processes import EDGE, after_a_pause, line_with, raw, run, started
from tests.edge.soundcard import children, eventually, running

OWNER, OWNER_ENROLL = SAMPLES / "owner.flac", SAMPLES / "owner-enroll.flac"


def terminal_output(*argv):
    screen, line = pty.openpty()
    shown = b""
    with started(*argv, stdout=line, stderr=line), os.fdopen(screen, "rb", 0) as reader, suppress(OSError):
        os.close(line)
        while text := reader.read(4096):  # Linux ends a terminal with an error
            shown += text
    return shown.decode()


def test_a_piped_wav_gives_the_answer_of_its_file(stored_owner, tmp_path):
    soundfile.write(path := tmp_path / "owner.wav", *read_audio(OWNER))
    piped = run("verify", "--json", "-", input=path.read_bytes())
    assert (piped.returncode, piped.stdout) == (0, run("verify", "--json", path).stdout)


def test_raw_input_enrols_and_verifies():
    assert run("enroll", "ana", "--rate", "44100", "-", input=raw(OWNER_ENROLL, 44100)).returncode == 0
    assert run("verify", "--rate", "48000", "-", input=raw(OWNER, 48000)).returncode == 0


def test_listen_answers_while_its_pipe_is_still_open(stored_owner):
    with started("listen", "--json", "--rate", "16000", "-") as process:
        process.stdin.write(raw(OWNER) + bytes(32000))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["speaker"] == "owner"


def test_the_timeout_ends_a_stalled_pipe(stored_owner):
    with started("verify", "--timeout", "0.2", "-") as process:
        assert process.wait(120) == 3
        assert process.stdout.read().startswith(b"no_speech")


def test_a_closed_stdout_exits_2_in_silence(stored_owner):
    with started("verify", "--rate", "16000", "-") as process:
        process.stdout.close()
        _, err = process.communicate(raw(OWNER))
    assert (process.returncode, err) == (2, b"")


def test_a_closed_stderr_changes_no_exit_code(stored_owner):
    codes = [run("verify", path, preexec_fn=lambda: os.close(2)).returncode for path in (OWNER, "missing.wav")]
    assert codes == [0, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]])
def test_an_answer_that_cannot_be_written_exits_2(stored_owner, streams):
    with Path("/dev/full").open("wb") as full:
        done = run("verify", OWNER, **dict.fromkeys(streams, full))
    assert done.returncode == 2
    assert done.stderr in (None, b"edge: [Errno 28] No space left on device\n")


def test_a_name_prints_in_any_locale(stored_owner):
    Store().rename("owner", "Zoë")
    done = run("verify", OWNER, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stdout.split()[1]) == (0, b"Zo\\xeb")


def test_a_terminal_shows_progress_level_and_score():
    assert "speech [#" in terminal_output("enroll", "ana", OWNER_ENROLL)
    shown = terminal_output("listen", OWNER)
    assert re.search(r"level \[#+-*\] -\d+ dB  score [-+][\d.]+ for ana", shown)
    assert re.search(r"\x1b\[K +[\d.]+ s  accept ana", shown)  # on a line of its own
    assert shown.endswith("\r\x1b[K")


def test_enroll_from_the_microphone(cards):
    cards.plug(after_a_pause(OWNER_ENROLL), "usb_mic", rate=44100, channels=2)
    assert run("enroll", "ana", "--device", "usb").returncode == 0
    assert load_profiles()[0].speech_seconds == pytest.approx(15.5, abs=0.6)
    assert run("verify", OWNER).returncode == 0


@pytest.mark.parametrize(("voice", "code"), [("owner", 0), ("stranger", 1)])
def test_verify_from_the_microphone(cards, stored_owner, voice, code):
    cards.plug(after_a_pause(SAMPLES / f"{voice}.flac"))
    assert run("verify").returncode == code


def test_a_silent_microphone_times_out_and_a_missing_one_is_an_error(cards, stored_owner):
    missing = run("verify")
    assert (missing.returncode, missing.stderr.count(b"\n")) == (2, 1)
    cards.plug(np.zeros(16000))
    assert run("verify", "--timeout", "1").returncode == 3


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_listen_decides_and_a_signal_ends_it_cleanly(cards, stored_owner, number, code):
    cards.plug(after_a_pause(OWNER))
    with started("listen", "--json") as process:
        assert json.loads(process.stdout.readline())["speaker"] == "owner"
        (child,) = children(process.pid)
        process.send_signal(number)
        assert process.wait(120) == code
        assert b"Traceback" not in process.stderr.read()
    assert eventually(lambda: not running(child))


def test_verify_imports_no_other_command(stored_owner):
    script = "import sys, edge.cli; edge.cli.main(sys.argv[1:]); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script, "verify", OWNER], text=True).split())
    assert "edge.cli.verify" in modules
    assert not {"asyncio", "wyoming", "paho", "edge.install", "edge.roster", "edge.actions", "edge.checkup"} & modules


@pytest.mark.parametrize("argv", [["serve", "--upstream", "tcp://:1"], ["listen", "--mqtt", "mqtt://", OWNER]])
def test_a_missing_serve_extra_says_how_to_install_it(stored_owner, argv):
    script = "import sys, edge.cli; sys.modules.update(wyoming=None, paho=None); sys.exit(edge.cli.main(sys.argv[1:]))"
    done = subprocess.run([sys.executable, "-c", script, *argv], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install '.[serve]'" in done.stderr


def test_a_microphone_that_listen_holds_is_named_as_held(cards, stored_owner):
    cards.plug(after_a_pause(OWNER))
    with started("listen") as service:
        service.stdout.readline()
        done = run("enroll", "ana")
    assert done.returncode == 2
    assert b"systemctl stop voxverify" in done.stderr


def test_listen_decides_after_a_late_plug_in_and_after_a_replug(cards, stored_owner):
    with started("listen", "--wait", "--json") as process:
        for voice in (OWNER, SAMPLES / "stranger.flac"):
            line_with(b"Waiting for it", process.stderr)
            cards.plug(after_a_pause(voice))
            line_with(b"is working", process.stderr)
            assert line_with(b'"accept"' if voice == OWNER else b'"reject"', process.stdout)
            cards.unplug()


def test_edge_imports_nothing_heavy():
    for package in ("wyoming", "paho"):
        pytest.importorskip(package, reason="needs the `serve` extra")
    script = """
import importlib, pkgutil, sys
import edge
print(*sys.modules)
for module in pkgutil.walk_packages(edge.__path__, "edge."):
    if module.name != "edge.__main__":
        importlib.import_module(module.name)
edge.cli.main(["demo"])
print(*sys.modules)
"""
    at_first, *_, at_last = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert not {"soundfile", "soxr", "pyaudio"} & set(at_first.split())
    assert "onnxruntime" in at_last.split()
    assert not {"trainer", "firmware_sim", "scipy", "onnx", "sklearn", "torch"} & set(at_last.split())


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_verifying_opens_no_socket(stored_owner, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)  # importing edge set it here; the command must too
    trace = tmp_path / "trace"
    subprocess.run(["strace", "-f", "-e", "trace=%network,openat", "-o", trace, *EDGE, "verify", OWNER], check=True)
    calls = trace.read_text().splitlines()
    assert any("owner.flac" in call for call in calls)
    assert not [call for call in calls if "openat" not in call and "+++" not in call and "---" not in call]

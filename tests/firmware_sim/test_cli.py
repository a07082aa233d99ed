import io
import json
import shutil
from xml.etree import ElementTree

import pytest

from firmware_sim.cli import main

SCENARIO = """
enroll = { '$a_$ <&-->' = "demo:owner-enroll" }
timeline = [{ at = 1, speaker = '$a_$ <&-->', audio = "demo:owner", expect = "%s" }]
faults = [{ kind = "overrun", at = 7, seconds = 0.1 }]
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_run_reports_as_json_and_plots(tmp_path, capsys, model):
    (tmp_path / "a.toml").write_text(SCENARIO % "accept")
    shutil.copytree(model.folder, "mine")
    assert main(["run", "a.toml", "--board", "pi5", "--model", "mine", "--json", "--plot", "a.svg"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["board"], report["overruns"], report["failures"]) == ("pi5", 1, [])
    assert report["decisions"][0]["speaker"] == "$a_$ <&-->"
    assert ElementTree.parse("a.svg").getroot().tag.endswith("svg")
    assert "lost audio" in (tmp_path / "a.svg").read_text()


def test_run_exits_with_1_when_an_expectation_fails(tmp_path, capsys):
    (tmp_path / "a.toml").write_text(SCENARIO % "reject")
    assert main(["run", "a.toml"]) == 1
    output = capsys.readouterr()
    assert "estimates, assuming" in output.out
    assert "expected reject, got accept" in output.err


def test_a_name_prints_in_any_locale(tmp_path, monkeypatch):
    (tmp_path / "a.toml").write_text(SCENARIO.replace("$a_$", "Zoë") % "accept", encoding="utf-8")
    monkeypatch.setattr("sys.stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["run", "a.toml"]) == 0
    assert b"accept Zo\\xeb" in out.buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"board = ", [], "a.toml is not TOML"),
        ("board = 'pi3'".encode("utf-16"), [], "UTF-8"),
        (b"", [], "needs `enroll`"),
        (b"enroll = { ana = 'gone.wav' }\ntimeline = { silence = 1 }", [], "gone.wav"),
        (b"enroll = {}\ntimeline = { silence = 1 }", [], "Enrol someone"),
        (b"", ["--plot", "a.txt"], "must end in .png"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(tmp_path, capsys, content, options, message):
    (tmp_path / "a.toml").write_bytes(content)
    assert main(["run", "a.toml", *options]) == 2
    assert message in capsys.readouterr().err


def test_bench_says_how_to_install_what_is_missing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["bench", "--board", "pi3"]) == 2
    assert "apt install qemu-user gcc" in capsys.readouterr().err

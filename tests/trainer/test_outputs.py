"""What a kill or a full disk leaves behind, and names that must stay text."""

import csv
import errno
import os
import resource
import shutil
import signal
import sys
from io import StringIO
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from edge import EdgeError, Model
from trainer import plots
from trainer.errors import TrainerError
from trainer.export import export, require_replaceable
from trainer.outputs import publish, scratch
from trainer.plan import Plan
from trainer.study.tables import as_csv

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

OLD = {"both": b"old", "retired": b"old", "card": b"the user's"}
CHANGES = {"both": b"new", "added": b"new", "retired": None}
NEW = {"both": b"new", "added": b"new", "card": b"the user's"}


def in_child(action):
    """Its exit code: 2 for a TrainerError, and negative for a signal."""
    if not (child := os.fork()):
        code = 1
        try:
            action()
            code = 0
        except TrainerError:
            code = 2
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def killed_at(step, action):
    """Whether `action` came to so many operations on files, and was killed there."""
    steps = count()

    def hook(event, _):
        if event.startswith(("open", "os.", "shutil.")) and event != "os.kill" and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    code = in_child(lambda: (sys.addaudithook(hook), action()))
    assert code in (0, -signal.SIGKILL)
    return bool(code)


def shown(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*") if path.is_file()}


def plain(folder):
    return all(path.is_file() and not path.is_symlink() for path in folder.iterdir())


def test_a_kill_at_any_step_leaves_all_old_files_or_all_new_and_the_next_run_tidies_up(tmp_path):
    states = []
    for step in count():
        publish(folder := tmp_path / str(step), OLD)
        if not killed_at(step, lambda: publish(folder, CHANGES)):
            break
        states.append(shown(folder))
        publish(folder, {})
        assert shown(folder) == states[-1] and plain(folder)
    assert states == [OLD] * states.count(OLD) + [NEW] * states.count(NEW) and OLD in states and NEW in states
    assert shown(folder) == NEW and plain(folder)


def test_a_first_model_that_is_killed_never_blocks_the_second(tmp_path):
    files = {"a.onnx": b"1", "manifest.json": b"2"}
    for step in count():
        if not killed_at(step, lambda: publish(tmp_path / str(step), files)):  # noqa: B023
            break
        assert shown(tmp_path / str(step)) in ({}, files)
        require_replaceable(tmp_path / str(step))


def test_a_full_disk_changes_nothing(tmp_path):
    publish(tmp_path, OLD)

    def overflow():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        publish(tmp_path, CHANGES | {"large": bytes(101)})

    assert in_child(overflow) == 2
    assert shown(tmp_path) == OLD and plain(tmp_path)


def test_a_file_system_without_links_gets_the_files_too(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    publish(tmp_path, OLD)
    publish(tmp_path, CHANGES)
    assert shown(tmp_path) == NEW and plain(tmp_path)


def test_a_model_that_fails_its_self_test_replaces_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise EdgeError("wrong answers")

    model = Model.load("tiny")
    folder = shutil.copytree(model.folder, tmp_path / "model")
    graphs = {name.removesuffix(".onnx"): graph for name, graph in model.files.items() if name.endswith(".onnx")}
    monkeypatch.setattr("trainer.export.self_test", fail)
    with pytest.raises(EdgeError, match="wrong answers"):
        export(folder, Plan(), graphs, model.calibration, {})
    assert shown(folder) == shown(model.folder) and plain(folder)


def test_scratch_of_a_killed_run_is_cleared_and_that_of_a_live_one_is_not(tmp_path):
    def die():
        with scratch(tmp_path) as folder:
            (folder / "speech").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(die) == -signal.SIGKILL and list(tmp_path.glob("*/speech"))
    with scratch(tmp_path) as first, scratch(tmp_path) as second:
        assert set(tmp_path.iterdir()) == {first, second}
    assert not list(tmp_path.iterdir())


def test_a_name_is_no_formula_in_a_csv_cell():
    names = ["=1+1", "+1", "-1", "@A1", 'a, "b"\nc']
    table = list(csv.reader(StringIO(as_csv([{"name": name, "bits": -0.5} for name in names]).decode())))
    assert table[1:] == [[cell, "-0.5"] for cell in ("'=1+1", "'+1", "'-1", "'@A1", names[-1])]


def test_a_name_is_no_formula_in_a_plot():
    names = [r"$\nonsense{$", r"a\$b$", "_hidden", "caf\udce9"]
    figure = plots.det(dict.fromkeys(names, np.array([[0.1, 0.2], [0.2, 0.1]])))
    assert plots.image(figure).startswith(b"\x89PNG")
    assert [text.get_text() for text in figure.axes[0].get_legend().texts] == [*names[:-1], "caf?"]

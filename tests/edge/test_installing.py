"""`edge install`, and the unit file that runs the service."""

import itertools
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import EdgeError, load_profiles
from edge.cli.demo import SAMPLES
from edge.install import install
from edge.installed import RECORD, Installed, load_model, models_folder
from edge.model import SELF_TEST
from edge.store import Store, data_folder
from tests.edge.processes import killed_at, program, run
from tests.edge.variants import variant

OWNER = SAMPLES / "owner.flac"


@pytest.fixture
def new(tmp_path):
    return variant(tmp_path / "new")


def test_the_commands_use_the_installed_model_unless_told_otherwise(edge, stored_owner, tmp_path):
    deaf = variant(tmp_path / "deaf", rates=[0.5], thresholds=[1e6])
    assert edge("install", deaf.folder)[0] == 0
    assert load_profiles()[0].fingerprint == deaf.fingerprint
    shutil.rmtree(deaf.folder)
    assert edge("verify", OWNER)[0] == 1
    assert edge("verify", "--model", "default", OWNER)[0] == 0


def test_rollback_swaps_and_only_two_models_are_kept(edge, model, stored_owner, tmp_path):
    first, second, third = (variant(tmp_path / name) for name in "abc")
    steps = [
        (first.folder, first),
        ("--rollback", model),
        ("--rollback", first),
        (second.folder, second),
        (third.folder, third),
        (third.folder, third),
        ("--rollback", second),
    ]
    for argument, expected in steps:
        assert edge("install", argument)[0] == 0
        assert load_model().fingerprint == load_profiles()[0].fingerprint == expected.fingerprint
    assert sum(path.is_dir() for path in models_folder().iterdir()) == 2


def test_a_user_s_own_folder_among_the_copies_is_left_alone(edge):
    own = variant(models_folder() / "mine")
    assert edge("install", own.folder)[0] == 0
    assert load_model(str(own.folder)).fingerprint == load_model().fingerprint


def test_a_full_disk_leaves_the_old_model(edge, model, stored_owner, new):
    done = run("install", new.folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert done.returncode == 2
    assert b"File too large" in done.stderr
    assert load_model().fingerprint == model.fingerprint
    assert not any(models_folder().iterdir())


def damaged(folder):
    variant(folder)
    (folder / "scoring.onnx").write_bytes(b"cut short")


def computing_otherwise(folder):
    stored = dict(np.load(variant(folder).folder / SELF_TEST))
    np.savez(file := BytesIO(), **stored | {"scores": stored["scores"] + 100})
    variant(folder, {SELF_TEST: file.getvalue()})


def reaching_outside(folder):
    with suppress(EdgeError):
        variant(folder, {"../notes": b""})


@pytest.mark.parametrize(
    ("spoil", "cause"), [(damaged, "checksum"), (computing_otherwise, "self-test"), (reaching_outside, "outside")]
)
def test_a_bad_model_is_refused_even_with_force_and_leaves_nothing(edge, model, stored_owner, tmp_path, spoil, cause):
    spoil(tmp_path / "bad")
    code, _, err = edge("install", "--force", tmp_path / "bad")
    assert code == 2
    assert cause in err
    assert load_profiles()[0].fingerprint == model.fingerprint
    assert not any(models_folder().glob("*"))


def test_a_profile_without_its_speech_needs_force_and_works_again_after_a_rollback(edge, model, enrolled, new):
    Store().add(enrolled["owner"])
    Store().add(replace(enrolled["stranger"], takes=()))
    code, _, err = edge("install", new.folder)
    assert (code, load_model().fingerprint) == (2, model.fingerprint)
    assert "'stranger'" in err
    assert edge("install", "--force", new.folder)[0] == 0
    assert "accept owner" in edge("listen", OWNER)[1]
    assert edge("install", "--rollback")[0] == 0
    assert edge("verify", "--speaker", "stranger", SAMPLES / "stranger-enroll.flac")[0] == 0


def test_damage_on_the_device_is_an_error_that_installing_again_repairs(edge, stored_owner, new):
    edge("install", new.folder)
    (load_model().folder / "voice.onnx").write_bytes(b"")
    assert edge("verify", OWNER)[0] == 2
    assert edge("install", new.folder)[0] == 0
    assert edge("verify", OWNER)[0] == 0
    (models_folder() / RECORD).write_text("current ../..\n")
    code, _, err = edge("verify", OWNER)
    assert code == 2
    assert "is damaged" in err


def test_any_record_is_refused_or_names_entries_of_the_folder():
    models_folder().mkdir(parents=True)

    @given(st.binary() | st.from_regex(rb"current [a./\0\xff]{0,3}\nprevious [a./]{0,2}\n", fullmatch=True))
    def check(content):
        (models_folder() / RECORD).write_bytes(content)
        with suppress(EdgeError):
            assert all((models_folder() / entry).name == entry for entry in Installed.read() if entry)

    check()


def test_a_kill_at_any_step_leaves_the_old_or_the_new_model_working(edge, stored_owner, new, tmp_path):
    for name in ("older", "old"):
        old = install(str(variant(tmp_path / name).folder), Store())
    before, found = shutil.copytree(data_folder(), tmp_path / "before"), []
    for step in itertools.count():
        shutil.rmtree(data_folder())
        shutil.copytree(before, data_folder())
        if not killed_at(step, "install", new.folder):
            break
        found.append(load_model().fingerprint)
        assert edge("verify", OWNER)[0] == 0
    assert [fingerprint for fingerprint, _ in itertools.groupby(found)] == [old.fingerprint, new.fingerprint]


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = Path(__file__).parents[2] / "systemd/voxverify@.service"
    (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/local/bin/edge", sys.executable))  # it must exist
    command = [program("systemd-analyze", "systemd"), "verify", tmp_path / "voxverify@pi.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "voxverify" not in done.stderr

"""Commands that change profiles, when they are killed, fill the disk or run at once. `install` has tests of its own."""

import itertools
import resource
import shutil
from contextlib import ExitStack

import pytest

from edge import load_profiles
from edge.cli.demo import SAMPLES
from edge.store import Store
from tests.edge.processes import killed_at, run, started

OWNER_ENROLL, STRANGER_ENROLL = SAMPLES / "owner-enroll.flac", SAMPLES / "stranger-enroll.flac"
WRITING = {
    "enroll": ["enroll", "ben", STRANGER_ENROLL],
    "add": ["enroll", "owner", "--add", OWNER_ENROLL],
    "replace": ["enroll", "owner", "--replace", STRANGER_ENROLL],
    "rename": ["profiles", "rename", "owner", "ana"],
}
CHANGING = WRITING | {
    "remove": ["profiles", "remove", "owner"],
    "rebuild": ["listen", "--model", "tiny", SAMPLES / "owner.flac"],
}


def stored():
    return [(profile.name, profile.fingerprint, profile.takes) for profile in load_profiles()]


@pytest.mark.parametrize("argv", CHANGING.values(), ids=CHANGING)
def test_a_kill_at_any_step_leaves_the_earlier_or_the_later_profiles(enrolled, argv):
    folder, found = Store().folder, []
    for step in itertools.count():
        shutil.rmtree(folder, ignore_errors=True)
        enrolled["owner"].save(folder / "copied in.profile")
        earlier = stored()
        if not killed_at(step, *argv):
            break
        found.append(stored())
    later = stored()
    assert found[0] == earlier != later
    both_names = [later + earlier] if "rename" in argv else []
    assert all(profiles in [earlier, later, *both_names] for profiles in found)


def test_removing_a_speaker_removes_the_speech_that_a_killed_command_left(edge, stored_owner):
    assert killed_at(0, *WRITING["add"])
    assert len(list(Store().folder.iterdir())) == 2
    assert edge("profiles", "remove", "owner")[0] == 0
    assert list(Store().folder.iterdir()) == []


@pytest.mark.parametrize("argv", WRITING.values(), ids=WRITING)
def test_a_full_disk_leaves_the_earlier_profile_whole(stored_owner, argv):
    before = {path: path.read_bytes() for path in Store().folder.iterdir()}
    done = run(*argv, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    assert done.returncode == 2
    assert b"File too large" in done.stderr
    assert {path: path.read_bytes() for path in Store().folder.iterdir()} == before


def test_enrolments_in_several_processes_all_survive(stored_owner):
    with ExitStack() as stack:
        commands = [stack.enter_context(started(*WRITING[name])) for name in ("enroll", "add", "add")]
        assert [command.wait(120) for command in commands] == [0, 0, 0]
    assert [(name, len(takes)) for name, _, takes in stored()] == [("ben", 1), ("owner", 3)]

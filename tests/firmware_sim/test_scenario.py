import shutil
import tomllib
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import EdgeError
from firmware_sim import BOARDS, Scenario
from firmware_sim.room import Room
from firmware_sim.scenario import EXAMPLES
from firmware_sim.voices import recording
from tests.edge.fuzzing import spoilt
from tests.firmware_sim.scenes import ENROLL, fault, guest, owner

LEAST = {"enroll": ENROLL, "timeline": [{"silence": 1}]}


def test_a_file_from_a_windows_editor_reads_the_same(tmp_path):
    text = EXAMPLES["bad-board"].read_text()
    for word in ("board", "pi-zero-2", "[card]", "rate", "stall", "accept", "kind"):
        text = text.replace(word, word.upper())
    (tmp_path / "a.TOML").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Scenario.load(tmp_path / "a.TOML") == Scenario.load("bad-board")


def test_paths_start_from_the_scenarios_folder(tmp_path):
    shutil.copy(recording("demo:owner"), tmp_path / "Zoë 1.flac")
    text = "enroll = {}\n[[timeline]]\nspeaker = 'Zoë'\naudio = 'Zoë 1.flac'"
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    assert Room(Scenario.load(tmp_path / "a.toml")).events[0].end == pytest.approx(4.6, abs=0.1)


def test_the_card_is_the_boards_but_for_what_is_stated():
    card = Scenario.from_dict(LEAST | {"board": "pi4", "card": {"rate": 22050}}).card
    assert (card.rate, card.channels, card.drift_ppm) == (22050, 1, BOARDS["pi4"].card.drift_ppm)


def test_steps_follow_one_another_unless_they_are_placed():
    timeline = [{"silence": 2}, {"noise": 1, "times": 2}, {"at": 1, "noise": 1, "times": 2, "every": 9}, {"noise": 3}]
    events = Room(Scenario.from_dict(LEAST | {"timeline": timeline})).events
    assert [(event.start, event.end) for event in events] == [(0, 2), (1, 2), (2, 3), (3, 4), (10, 11), (11, 14)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bord": "pi3"}, "must be one of enroll, timeline, board.*not 'bord'"),
        ({"board": "pi2"}, "scenario.board must be one of pi-zero-2"),
        ({"board": "pi3", "Board": "pi4"}, "given once"),
        ({"seed": True}, "seed must be a whole number"),
        ({"cpu_share": "0,5"}, "cpu_share must be a number"),
        ({"cpu_share": float("nan")}, "cpu_share must be 0.0001 to 1"),
        ({"card": 48000}, "card must be a table"),
        ({"timeline": []}, "one or more steps"),
        ({"timeline": [{"silence": 1}, {"silence": 1, "noise": 1}]}, r"timeline\[2\]: give exactly one"),
        ({"timeline": [{"speaker": "ana"}]}, "needs `audio`"),
        ({"timeline": [owner(0, audio="takes\none.wav")]}, "write a path with /"),
        ({"timeline": [owner(0) | {"speaker": ""}]}, "name must be 1 to 64"),
        ({"enroll": {"\x1b[2J": 1}}, r"key of scenario.enroll must be printable, not '\\x1b"),
        ({"timeline": [guest(0, expect="accept")]}, r"named in \[enroll\], not 'guest'"),
        ({"timeline": [owner(0, times=10_000, every=3600)]}, "at most 604800 s"),
        ({"faults": [{"kind": "stall", "at": 1}]}, r"faults\[1\] needs `seconds`"),
        ({"faults": [fault("flood", 1, 1)]}, "kind must be one of stall"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(EdgeError, match=message):
        Room(Scenario.from_dict(LEAST | change))


KEYS = st.sampled_from(["enroll", "timeline", "card", "faults", "expect", "model", "rate", "kind", "at", "noise"])
VALUES = st.recursive(
    st.integers() | st.floats() | st.text("a1/:\0é") | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=100)
@given(KEYS, VALUES)
def test_any_table_gives_a_scenario_or_a_message(key, value):
    with suppress(EdgeError):
        assert Scenario.from_dict(LEAST | {key: value}).timeline


@settings(max_examples=150)
@given(spoilt(tomllib.loads(EXAMPLES["bad-board"].read_text())))
def test_a_spoilt_example_gives_a_scenario_or_a_message(table):
    with suppress(EdgeError):
        assert Scenario.from_dict(table).card.frames > 0

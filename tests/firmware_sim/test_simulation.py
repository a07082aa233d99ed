import json
import time
from contextlib import suppress

import pytest

import edge.cli
from edge import Model, Verifier, load_profiles, microphone
from firmware_sim import SimulatorError
from firmware_sim.scenario import EXAMPLES
from tests.firmware_sim.scenes import ENROLL, fault, guest, owner


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"day"}))
def test_the_examples_hold(simulator, name):
    report = simulator(name).run()
    assert report.failures == []
    assert {answer.outcome for answer in report.decisions} == {"accept", "reject"}


def test_a_repeated_clip_keeps_its_score(simulator):
    """The `day` example, cut to a quarter of an hour."""
    repeats = {"every": 96, "times": 10}
    timeline = [owner(10, expect="accept", **repeats), guest(20, expect="reject", **repeats)]
    report = simulator("day", timeline=timeline, expect={"max_score_spread": 0.01}).run()
    assert report.failures == []
    assert report.score_spread < 0.01


def test_a_run_repeats_exactly_and_the_seed_changes_it(simulator):
    first, again, other = (simulator("bad-board", seed=seed).run() for seed in (1, 1, 2))
    assert first == again
    assert first.decisions != other.decisions


def test_a_slower_board_decides_later_and_one_too_slow_loses_audio(simulator):
    fast, slow, hopeless = (
        simulator(enroll=ENROLL, timeline=[owner(1), {"silence": 15}], board="pi-zero-2", cpu_share=share).run()
        for share in (1, 0.1, 0.004)
    )
    assert fast.decisions[0].score == slow.decisions[0].score
    assert fast.delay_seconds < slow.delay_seconds
    assert 1 - slow.headroom == pytest.approx(10 * (1 - fast.headroom), rel=0.25)
    assert (slow.lost_seconds, hopeless.headroom) == (0, 0)
    assert hopeless.lost_seconds > 0


def test_decisions_keep_their_place_through_drift_and_many_gaps(simulator):
    faults = [fault("overrun", 0.5 * at, 0.01) for at in range(1, 100)] + [fault("power_loss", 0.2, 1)]
    card = {"drift_ppm": 20_000, "block_ms": 33}
    report = simulator(enroll=ENROLL, timeline=[guest(60)], faults=faults, card=card, boot_seconds=2).run()
    assert report.decisions[0].source == "guest"
    assert report.decisions[0].start_seconds == pytest.approx(60.05, abs=0.2)


def test_a_speaker_named_noise_is_not_taken_for_the_noise(simulator):
    playback = {"at": 1, "noise": 4, "audio": "demo:owner"}
    assert simulator(enroll={"noise": "demo:owner-enroll"}, timeline=[playback]).run().wrong_accepts == 1


def test_each_unmet_expectation_is_named(simulator):
    impostor = owner(1, expect="reject") | {"speaker": "twin"}
    timeline = [impostor, owner(8, expect="nothing"), owner(15, expect="accept"), owner(24, expect="no_accept")]
    limits = {"max_delay_seconds": 0.1, "max_lost_seconds": 0, "min_headroom": 1, "max_score_spread": 1}
    report = simulator(enroll=ENROLL, timeline=timeline, faults=[fault("unplug", 14, 6)], expect=limits).run()
    assert [failure.split(",")[0].split(" is ")[0] for failure in report.failures] == [
        "twin at 1.0 s: expected reject",
        "ana at 8.0 s: expected nothing",
        "ana at 15.0 s: expected accept",
        "ana at 24.0 s: expected no_accept",
        "wrong_accepts",
        "delay_seconds",
        "lost_seconds",
        "headroom",
        "max_score_spread",
    ]
    with pytest.raises(AssertionError, match="twin at 1"):
        report.check()


def test_a_users_program_runs_unchanged_and_starts_again_after_a_power_loss(simulator):
    starts, opened = [], []

    def door():
        starts.append(time.monotonic())
        verifier = Verifier(Model.load(), load_profiles(), sample_rate=16000)
        with suppress(Exception):
            for decision in verifier.listen(microphone(16000)):
                if decision.outcome == "accept":
                    opened.append((decision.speaker, simulation.now))

    simulation = simulator("bad-board")
    report = simulation.run(door)
    report.check()
    assert starts == [0, 37]
    assert opened == [("ana", answer.seconds) for answer in report.decisions if answer.source == "ana"]
    assert len(opened) == 2


def test_a_program_may_listen_again_on_the_same_microphone(simulator):
    def twice():
        verifier, blocks = Verifier(Model.load(), load_profiles(), sample_rate=16000), microphone()
        next(verifier.listen(blocks))
        while time.monotonic() < 9:
            next(blocks)
        next(verifier.listen(blocks))

    report = simulator(enroll=ENROLL, timeline=[owner(1), guest(12)]).run(twice)
    assert [(answer.source, answer.outcome) for answer in report.decisions] == [("ana", "accept"), ("guest", "reject")]


def test_the_listen_command_runs_on_the_board(simulator, capsys):
    report = simulator("household").run(lambda: edge.cli.main(["listen", "--json"]))
    printed = [json.loads(line)["outcome"] for line in capsys.readouterr().out.splitlines()]
    assert report.failures == []
    assert printed == [answer.outcome for answer in report.decisions]


def test_a_crash_reaches_the_test_and_leaves_nothing_replaced(simulator):
    before = time.sleep, time.monotonic, Model.graph, Verifier.listen
    simulation = simulator(enroll={}, timeline=[{"silence": 1}])
    with pytest.raises(ZeroDivisionError):
        simulation.run(lambda: (time.sleep(1), 1 / 0))
    assert (time.sleep, time.monotonic, Model.graph, Verifier.listen) == before
    with pytest.raises(SimulatorError, match="has run already"):
        simulation.run()


def test_a_program_that_leaks_breaks_the_memory_limit(simulator):
    def hoard():
        verifier = Verifier(Model.load(), load_profiles(), sample_rate=16000)
        return [b"x" * 40_000_000 for _ in verifier.listen(microphone())]

    timeline = [guest(1, times=3, every=8)]
    report = simulator(enroll=ENROLL, timeline=timeline, expect={"max_memory_growth_mb": 1}).run(hoard)
    assert [failure.split()[0] for failure in report.failures] == ["memory_growth_mb"]

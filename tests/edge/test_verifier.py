import copy
import json
import math
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from edge import Costs, EdgeError, Enroller, Verifier
from edge.blocks import GAP
from tests.edge.speech import OWNER, RATE, STRANGER, enrolled, hiss, judge, sample

CUTS = st.lists(st.integers(0, 5 * RATE), max_size=30).map(sorted)


@pytest.fixture(scope="module")
def ana(model):
    return enrolled(model, "ana", "owner-enroll")


@pytest.fixture(scope="module")
def bo(model):
    return enrolled(model, "bo", "stranger-enroll")


def test_accepts_the_owner_early_and_rejects_a_stranger(model, ana):
    accepted = judge(model, [ana], OWNER)
    assert (accepted.outcome, accepted.speaker) == ("accept", "ana")
    assert 0 <= accepted.start_seconds < accepted.end_seconds < len(OWNER) / RATE - 1
    rejected = judge(model, [ana], STRANGER)
    assert (rejected.outcome, rejected.speaker) == ("reject", None)


def test_names_the_speaker_and_scores_do_not_depend_on_who_else_is_enrolled(model, ana, bo):
    assert judge(model, [ana, bo], STRANGER).speaker == "bo"
    together, alone = (judge(model, group, OWNER, early=False) for group in ([bo, ana], [ana]))
    assert together.speaker == "ana"
    assert together.scores["ana"] == pytest.approx(alone.scores["ana"], abs=1e-4)


@given(cuts=CUTS, early=st.booleans(), rate=st.sampled_from([RATE, 44100]))
def test_any_chunking_equals_the_whole(model, ana, cuts, early, rate):
    samples = soxr.resample(OWNER, RATE, rate)
    results = []
    for chunks in ([samples], np.split(samples, cuts)):
        verifier = Verifier(model, [ana], sample_rate=rate, early=early)
        decisions = [*map(verifier.feed, chunks), verifier.finish()]
        results.append((decisions[-1], np.concatenate([decision.frame_llrs["ana"] for decision in decisions])))
    assert results[0][0] == results[1][0]
    np.testing.assert_array_equal(results[0][1], results[1][1])


@given(cuts=CUTS)
def test_any_chunking_gives_the_same_attempts(model, ana, cuts):
    samples = np.concatenate([STRANGER[: 2 * RATE], hiss(1), OWNER])
    verifier = Verifier(model, [ana], sample_rate=RATE)
    assert list(verifier.listen(np.split(samples, cuts))) == list(verifier.listen([samples]))


@given(heard=st.integers(0, len(STRANGER)), finished=st.booleans(), rate=st.sampled_from([RATE, 22050]))
def test_reset_equals_new(model, ana, heard, finished, rate):
    used, new = (Verifier(model, [ana], sample_rate=rate) for _ in range(2))
    used.feed(STRANGER[:heard])
    if finished:
        used.finish()
    used.reset()
    assert (used.feed(OWNER), used.finish()) == (new.feed(OWNER), new.finish())


def test_a_decision_is_frozen(model, ana):
    verifier = Verifier(model, [ana], sample_rate=RATE)
    first = verifier.feed(np.concatenate([STRANGER, OWNER, OWNER]))
    assert first.outcome == "reject"
    assert verifier.feed(OWNER) == verifier.finish() == first


def test_without_early_only_finish_decides_and_pending_scores_are_those_of_their_moment(model, ana):
    verifier = Verifier(model, [ana], sample_rate=RATE, early=False)
    pending = verifier.feed(OWNER[: 8 * 3840])
    assert verifier.feed(np.tile(OWNER, 2)).outcome == pending.outcome == "pending"
    assert verifier.finish().speech_seconds > 5
    assert pending.scores == judge(model, [ana], OWNER[: 8 * 3840], early=False).scores
    assert copy.deepcopy(pending) == pending
    assert json.loads(json.dumps(pending.as_dict()))["scores"] == pending.scores


def test_frame_ratios_favour_the_speaker(model, ana, bo):
    decision = Verifier(model, [ana, bo], sample_rate=RATE, early=False).feed(OWNER)
    assert len(decision.frame_llrs["ana"]) == pytest.approx(50 * decision.speech_seconds, abs=6)
    assert decision.frame_llrs["ana"].mean() > max(0, decision.frame_llrs["bo"].mean()) + 1


@pytest.mark.parametrize(
    "samples",
    [np.zeros(0), np.zeros(3 * RATE), hiss(3), np.full(RATE, 0.3), np.sin(np.arange(3 * RATE) / 5), OWNER[8000:8350]],
    ids=["empty", "silence", "hiss", "offset", "tone", "350 samples"],
)
def test_too_little_speech_is_an_outcome_of_its_own(model, ana, samples):
    decision = judge(model, [ana], samples)
    assert (decision.outcome, decision.speaker, decision.scores) == ("no_speech", None, {})


def test_a_long_wait_changes_only_the_times(model, ana):
    decision = judge(model, [ana], np.concatenate([hiss(60), OWNER]))
    assert decision.speaker == "ana"
    assert decision.start_seconds == pytest.approx(60, abs=0.3)


@pytest.mark.parametrize(
    ("change", "rate"),
    [
        (lambda x: np.rint(x * 32768).astype(np.int16), RATE),
        (lambda x: x.astype(np.float64), RATE),
        (lambda x: np.column_stack([x, 0 * x]), RATE),
        (lambda x: x / 30, RATE),
        (lambda x: x / 2 + 0.1, RATE),
        (lambda x: soxr.resample(x, RATE, 96000), 96000),
    ],
    ids=["int16", "float64", "dead channel", "quiet", "offset", "96 kHz"],
)
def test_ordinary_audio_scores_like_the_clean_clip(model, ana, change, rate):
    clean, changed = judge(model, [ana], OWNER, early=False), judge(model, [ana], change(OWNER), rate, early=False)
    assert changed.scores["ana"] == pytest.approx(clean.scores["ana"], abs=0.7)


def test_a_flawed_microphone_is_noticed_at_enrolment_and_lowers_the_score(model, ana):
    thin = partial(sosfilt, butter(4, 500, "high", fs=RATE, output="sos"))
    enroller = Enroller(model, sample_rate=RATE)
    enroller.feed(thin(sample("owner-enroll")))
    flawed = enroller.profile("ana")
    assert ana.voiceprint["penalty"] == 0
    unnoticed = replace(flawed, voiceprint=flawed.voiceprint | {"penalty": ana.voiceprint["penalty"]})
    lowered, plain = (judge(model, [p], thin(STRANGER), early=False).scores["ana"] for p in (flawed, unnoticed))
    assert lowered < plain - 2


def test_a_telephone_line_does_not_let_a_stranger_in(model):
    ana = enrolled(model, "ana", "owner-enroll", rate=8000)
    assert judge(model, [ana], soxr.resample(STRANGER, RATE, 8000), 8000).outcome == "reject"


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.append(OWNER, np.nan), "NaN"),
        (np.array([0, np.inf], np.float32), "infinity"),
        (OWNER * 32768, r"\[-1, 1\]"),
        (np.stack([OWNER, OWNER]), "transposed"),
        (np.zeros(10, np.int32), "int16 or float"),
        (b"\0\0", "NumPy"),
    ],
)
def test_bad_samples_are_named_and_change_nothing(model, ana, samples, cause):
    verifier = Verifier(model, [ana], sample_rate=RATE)
    with pytest.raises(EdgeError, match=cause):
        verifier.feed(samples)
    assert verifier.finish().outcome == "no_speech"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sample_rate": 16}, "sample rate"),
        ({"sample_rate": None}, "sample rate"),
        ({"false_accept": 1e-6}, "cannot promise"),
        ({"false_accept": 1}, "cannot promise"),
        ({"false_accept": math.nan}, "cannot promise"),
        ({"false_accept": 0.1, "costs": Costs(1, 1)}, "not both"),
    ],
)
def test_bad_options_are_named(model, ana, options, cause):
    with pytest.raises(EdgeError, match=cause):
        Verifier(model, [ana], **{"sample_rate": RATE} | options)


def test_needs_distinct_profiles(model, ana):
    with pytest.raises(EdgeError, match="no profile"):
        Verifier(model, [], sample_rate=RATE)
    with pytest.raises(EdgeError, match="Two profiles"):
        Verifier(model, [ana, ana], sample_rate=RATE)


def test_a_score_that_is_not_a_number_is_never_accepted(model, ana):
    broken = replace(ana, voiceprint={name: tensor * np.nan for name, tensor in ana.voiceprint.items()})
    assert judge(model, [broken], OWNER).outcome == "reject"


def test_a_decision_cannot_be_used_as_a_condition(model, ana):
    with pytest.raises(TypeError, match="outcome"):
        bool(judge(model, [ana], STRANGER))


def test_a_lower_rate_or_a_larger_family_needs_more_evidence(model, ana):
    crowd = [ana, *(replace(ana, name=f"twin {number}") for number in range(19))]
    loose, strict, crowded = (
        max(judge(model, group, OWNER, false_accept=rate).scores.values())
        for group, rate in (([ana], 0.1), ([ana], 0.001), (crowd, 0.1))
    )
    assert strict >= model.calibration.threshold(0.001) > loose >= model.calibration.threshold(0.1)
    assert crowded >= model.calibration.threshold(0.1 / 20)


def test_costs_set_the_threshold_of_least_expected_cost(model, ana):
    score = judge(model, [ana], OWNER, early=False).scores["ana"]
    for margin, outcome in ((-0.1, "accept"), (0.1, "reject")):
        costs = Costs(false_accept=math.exp(score + margin) / 3, false_reject=1, owner_prior=0.25)
        assert judge(model, [ana], OWNER, early=False, costs=costs).outcome == outcome
    with pytest.raises(EdgeError, match="positive"):
        Costs(0, 1)


def listen(model, profiles, *chunks, **options):
    return list(Verifier(model, profiles, sample_rate=RATE, **options).listen(chunks))


def test_listen_cuts_at_pauses_and_carries_no_evidence_over(model, ana):
    decisions = listen(model, [ana], hiss(2), OWNER, hiss(0.7), STRANGER[: 3 * RATE], hiss(0.7), OWNER)
    assert [decision.outcome for decision in decisions] == ["accept", "reject", "accept"]
    assert decisions[0].start_seconds == pytest.approx(2, abs=0.3)


def test_listen_cuts_at_a_gap_and_after_five_seconds_of_speech(model, ana):
    assert [d.outcome for d in listen(model, [ana], OWNER[: 3 * RATE], GAP, STRANGER[:RATE])] == ["accept", "reject"]
    decisions = listen(model, [ana], np.tile(OWNER[RATE // 2 : 4 * RATE], 4), early=False)
    assert len(decisions) == 3
    assert all(5 <= decision.speech_seconds < 5.25 for decision in decisions[:2])


def test_listen_says_nothing_of_a_click(model, ana):
    assert listen(model, [ana], hiss(1), OWNER[8000:9600], hiss(1)) == []


def test_rejects_tighten_the_rate_until_a_calm_minute(model, ana):
    score = judge(model, [ana], np.concatenate([hiss(2.4), OWNER]), early=False).scores["ana"]
    # A model that only just accepts the owner at the usual rate.
    calibration = replace(model.calibration, rates=[0.5, 0.01, 0.001], thresholds=[0, score - 2, score + 4])
    strict, rejects = replace(model, calibration=calibration), [STRANGER[: 2 * RATE], hiss(1)] * 2
    assert listen(strict, [ana], *rejects, OWNER, early=False)[-1].outcome == "reject"
    assert listen(strict, [ana], *rejects, hiss(61), OWNER, early=False)[-1].outcome == "accept"


def test_threads_can_share_a_model(model, ana):
    expected, results = judge(model, [ana], OWNER, early=False), []

    def work():
        results.extend(judge(model, [ana], OWNER, early=False) for _ in range(10))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [expected] * 40

"""A model with an encoder, from the command that trains it to the device."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import Enroller, Model, Verifier
from edge.encoder import Encoder
from edge.enroller import rebuilt
from edge.graph import Graph
from edge.serve.utterance import UtteranceVerifier
from firmware_sim.scenario import Scenario
from firmware_sim.simulation import Simulation
from tests.firmware_sim.scenes import ENROLL, guest, owner
from tests.trainer.encoders import trained_stand_in
from tests.trainer.voices import RATE, utterance, write_corpus
from trainer.cli import main
from trainer.gmm import Gmm
from trainer.graphs.assembly import Parts
from trainer.learning.stream import reused
from trainer.plan import Plan
from trainer.streams.cohort import Cohort
from trainer.streams.encoder import EncoderStream
from trainer.streams.gmm import GmmStream

OWNER, STRANGERS = 100, range(101, 107)


@pytest.fixture(scope="module")
def encoding(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoding")
    corpus, encoder = write_corpus(folder / "corpus", speakers=10), trained_stand_in(folder / "encoder.onnx")
    arguments = corpus, "--encoder", encoder, "--false-accept", 0.2, "-o", folder / "model"
    assert main(["train", *map(str, arguments)]) == 0
    encoder.unlink()  # the model holds all that it needs
    return Model.load(folder / "model")


def enrolled(model):
    enroller = Enroller(model, sample_rate=RATE)
    enroller.feed(utterance(OWNER, 8))
    return enroller.profile("ana")


@pytest.fixture(scope="module")
def ana(encoding):
    return enrolled(encoding)


@pytest.fixture
def runs(monkeypatch, ana):
    """Gets an entry for each run of the encoder."""
    seen, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self: seen.append(encode(self)))
    return seen


def judged(model, profile, *chunks, kind=Verifier, **options):
    verifier = kind(model, [profile], sample_rate=RATE, **options)
    for chunk in chunks:
        verifier.feed(chunk)
    return verifier.finish()


def with_bounds(model, reject_below, accept_from):
    thresholds = [accept_from] * len(model.calibration.thresholds)
    return replace(model, calibration=replace(model.calibration, thresholds=thresholds, reject_below=reject_below))


def test_it_reuses_the_bundled_network_and_knows_its_speakers(encoding, model):
    assert Plan.load(encoding.folder / "plan.toml").learned.trained == "default"
    theirs, ours = (
        json.loads((m.folder / "manifest.json").read_text())["training_speakers"] for m in (model, encoding)
    )
    assert set(theirs.split("/")) < set(ours.split("/"))


def test_the_context_is_the_encoders_terms_that_no_voice_changes(encoding):
    plan, size = Plan.reusing("default"), encoding.graph("encoder").outputs["encoded"][1]
    rng, ubm = np.random.default_rng(0), Gmm(np.ones(1), np.zeros((1, 20)), np.ones((1, 20)))
    encoder = EncoderStream(b"", Cohort.fit(rng.normal(size=(4, size)), 2, seed=0))
    parts = Parts(plan, [np.zeros(20)], GmmStream(ubm, plan.framing.count), reused(plan)[0], encoder)
    scoring = Graph(parts.graphs()["scoring"])
    tensors = {name: 1 + rng.random([1, *shape[1:]], np.float32) for name, shape in scoring.inputs.items()}
    other_voice = -tensors["encoded_direction"]
    (one,), (other,) = (scoring(tensors | change)["terms"] for change in ({}, {"encoded_direction": other_voice}))
    context, voiced = set(parts.context()), set(np.flatnonzero(one != other))
    assert len(voiced) == 2
    assert sorted(context | voiced) == list(range(min(voiced), len(one) - 1))
    assert not context & voiced


def test_the_owner_is_accepted_and_strangers_are_not(encoding, ana):
    """Five held-out speakers are too few to level a score, so the model's own threshold is the worst room's."""
    at_even_odds = with_bounds(encoding, encoding.calibration.reject_below, 0)
    decisions = (judged(at_even_odds, ana, utterance(who, 3, seed=1), early=False) for who in (OWNER, *STRANGERS))
    assert [decision.outcome for decision in decisions] == ["accept"] + ["reject"] * len(STRANGERS)


@pytest.mark.parametrize(("seconds", "pieces"), [(0.2, 0), (0.6, 1), (1.1, 1), (1.6, 2), (2.88, 3)])
def test_the_encoder_hears_speech_once_and_silence_never(encoding, ana, runs, seconds, pieces):
    silence = np.zeros(round(2.4 * RATE), np.float32)
    judged(with_bounds(encoding, -math.inf, 1e30), ana, silence, utterance(OWNER, seconds, seed=1))
    assert len(runs) == pieces


@pytest.mark.parametrize(("bounds", "outcome", "pieces"), [((1e29, 1e30), "reject", 0), ((-1e30, -1e29), "accept", 1)])
def test_the_cheap_streams_only_reject_and_the_encoder_rests_once_it_is_decided(
    encoding, ana, runs, bounds, outcome, pieces
):
    verifier = Verifier(with_bounds(encoding, *bounds), [ana], sample_rate=RATE)
    assert [decision.outcome for decision in verifier.listen([utterance(OWNER, 4, seed=1)])] == [outcome]
    assert len(runs) == pieces


@given(cuts=st.lists(st.integers(0, 2 * RATE), max_size=6), early=st.booleans())
def test_chunks_change_nothing(encoding, ana, cuts, early):
    speech, undecided = utterance(STRANGERS[0], 2.5), with_bounds(encoding, -math.inf, 1e30)
    whole = judged(undecided, ana, speech, early=False)
    assert judged(undecided, ana, *np.split(speech, sorted(cuts)), early=early) == whole


def test_an_attempt_leaves_nothing_for_the_next(encoding, ana):
    verifier, speech = Verifier(encoding, [ana], sample_rate=RATE, early=False), utterance(STRANGERS[0], 0.7)
    verifier.feed(utterance(OWNER, 2.5, seed=1))
    verifier.reset()
    verifier.feed(speech)
    assert verifier.finish() == judged(encoding, ana, speech, early=False)


def test_a_profile_of_another_model_works_as_a_fresh_one(encoding, ana, model):
    for name, tensor in rebuilt(enrolled(model), encoding).voiceprint.items():
        np.testing.assert_array_equal(tensor, ana.voiceprint[name])


def test_a_stranger_cannot_finish_the_owners_sentence(encoding, ana):
    own, lenient = utterance(OWNER, 2, seed=1), with_bounds(encoding, -math.inf, -1e29)  # only a stretch can reject
    strangers = (utterance(who, 4) for who in STRANGERS)
    stranger = min(strangers, key=lambda x: judged(encoding, ana, x, early=False).scores["ana"])
    assert judged(lenient, ana, own, kind=UtteranceVerifier, early=False).outcome == "accept"
    assert judged(lenient, ana, own, stranger, kind=UtteranceVerifier, early=False).outcome == "reject"


def test_the_simulated_board_pays_for_the_encoder_and_loses_no_audio(encoding):
    keys = {"enroll": ENROLL, "timeline": [owner(1), guest(8)], "board": "pi3", "model": str(encoding.folder)}
    report = Simulation(Scenario.from_dict(keys)).run()
    assert len(report.decisions) >= 2
    assert report.lost_seconds == 0

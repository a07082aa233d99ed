import shutil

import numpy as np
import pytest

from tests.trainer.voices import RATE, write_corpus
from trainer.augment import Acoustics
from trainer.corpus import read_corpora
from trainer.errors import TrainerError
from trainer.extract import FrontEnd, speech_frames
from trainer.graphs.features import add_frames
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder
from trainer.information import decision_information
from trainer.plan import Feature, Plan
from trainer.study import frames, panels
from trainer.study.cache import Cache
from trainer.study.panels import CONFIRMING, RANKING, prepare


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers take longer to start than these tests take to run


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), speakers=6)


def clips_of(members):
    return {clip for member in members for clip in (member.enrolment, *member.tests())}


def test_no_panel_is_in_its_own_background_and_the_halves_share_no_clip(corpus, tmp_path):
    study = prepare(read_corpora([corpus]), tmp_path)
    first, second = study.panels
    assert set(first.background) == clips_of(second.members) and set(second.background) == clips_of(first.members)
    assert not clips_of(first.members) & clips_of(second.members)
    assert not set(first.tests(RANKING)[0]) & set(first.tests(CONFIRMING)[0])
    assert study.ceiling_bits == pytest.approx(np.log2(3))
    (warning,) = study.warnings()
    assert "so few speakers" in warning


def test_speakers_with_one_session_become_the_background(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(panels, "BACKGROUND_SECONDS", 20)
    monkeypatch.setattr(panels, "ENOUGH_SPEAKERS", 3)
    others = write_corpus(tmp_path / "others", speakers=3, sessions=1, seconds=15, first=10)
    (panel,) = prepare(read_corpora([corpus, others]), tmp_path).panels
    assert len(panel.members) == 6 and not any(member.one_session for member in panel.members)
    assert panel.background and not set(panel.background) & clips_of(panel.members)


def test_one_session_is_said_plainly(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", speakers=4, sessions=1, seconds=16)
    assert "4 of the 4 speakers have only one session" in next(prepare(read_corpora([corpus]), tmp_path).warnings())


def test_a_panel_holds_one_corpus(corpus, tmp_path):
    study = prepare(read_corpora([corpus, shutil.copytree(corpus, tmp_path / "twin")]), tmp_path)
    assert [len({member.corpus for member in panel.members}) for panel in study.panels] == [1, 1, 1, 1]


def test_known_speakers_are_not_measured(corpus, tmp_path):
    assert len(prepare(read_corpora([corpus]), tmp_path, known={"speaker0", "speaker1"}).members) == 4
    with pytest.raises(TrainerError, match="four speakers"):
        prepare(read_corpora([corpus]), tmp_path, known={"speaker0", "speaker1", "speaker2"})


def test_other_audio_or_another_seed_never_meets_the_same_cache(corpus, tmp_path, tmp_path_factory):
    recordings, options = read_corpora([corpus]), ({}, {}, {"seed": 1}, {"acoustics": Acoustics(RATE)})
    first, same, *others = (
        Cache(tmp_path, prepare(recordings, tmp_path_factory.mktemp("arrays"), **each).checksum()) for each in options
    )
    first.save("key", 1)
    assert same.load("key") == 1 and not any("key" in cache for cache in others)


def test_cached_columns_are_what_the_plans_own_graph_gives(corpus, tmp_path):
    study = prepare(read_corpora([corpus]), tmp_path)
    features = Feature("mfcc", 8, 24, 2, True, "mean"), Feature("lpcc", 6, 24, 1, False, "none")
    plan = Plan(features=features)
    frames.extract(study, [plan])
    signal = Signal(Builder(), plan.framing)
    add_frames(signal, features, frames.centres(study, plan))
    (outputs,) = FrontEnd.of(signal)([study.audio()[1]])
    np.testing.assert_allclose(frames.Frames(study, plan)[1], speech_frames(outputs), rtol=2e-3, atol=2e-3)


def test_decision_information_finds_the_scale():
    """Scores that are true log-likelihoods, but a hundred times too small."""
    rng, labels = np.random.default_rng(0), np.arange(4).repeat(2000)
    logs = 2 * (2 * np.eye(4)[labels] + rng.standard_normal((len(labels), 4)))
    posteriors = np.exp(logs) / np.exp(logs).sum(1, keepdims=True)
    truth = 2 + np.log2(posteriors[np.arange(len(labels)), labels]).mean()
    assert decision_information(logs / 100, labels).mean() == pytest.approx(truth, abs=0.01)

"""The commands, from a corpus to a verified voice."""

import json
import shutil

import pytest
import soundfile

from edge import Enroller, Model, Verifier
from tests.trainer.voices import RATE, utterance, write_corpus
from trainer.cli import main
from trainer.plan import FAMILIES, Feature, Framing, Plan

SMALL = Plan(features=(Feature(order=12, deltas=1),), gaussians=8, nuisance=2)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), speakers=10)


def train(corpus, folder, plan=SMALL, *options):
    (path := folder.with_name("wanted.toml")).write_text(plan.to_toml())
    return main(["train", str(corpus), "--plan", str(path), "-o", str(folder), "--false-accept", "0.2", *options])


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    assert train(corpus, folder) == 0
    return folder


@pytest.mark.parametrize(("family", "rate"), list(zip(FAMILIES, [16000, 8000] * 3, strict=True)))
def test_every_family_trains_exports_and_verifies(corpus, tmp_path, family, rate):
    feature = Feature(family, order=12, bands=23, deltas=1, normalisation="none")
    assert train(corpus, tmp_path / "model", Plan(Framing(rate), (feature,), gaussians=8, nuisance=2)) == 0
    model, profiles = Model.load(tmp_path / "model"), []
    for speaker in range(100, 105):
        enroller = Enroller(model, sample_rate=RATE)
        enroller.feed(utterance(speaker, 8))
        profiles.append(enroller.profile(str(speaker)))
    right = 0
    for profile in profiles:
        verifier = Verifier(model, profiles, sample_rate=RATE, early=False)
        verifier.feed(utterance(int(profile.name), 4, seed=1))
        scores = verifier.finish().scores
        right += max(scores, key=scores.get) == profile.name
    assert right >= 4


def test_the_same_input_gives_the_same_model_and_the_users_files_stay(corpus, trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "model")
    (folder / "README.md").write_text("my card")
    (folder / "scoring.onnx").write_text("damaged")
    assert train(corpus, folder) == 0
    assert Model.load(folder).fingerprint == Model.load(trained).fingerprint
    assert (folder / "README.md").read_text() == "my card"
    assert Plan.load(folder / "plan.toml") == SMALL
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "wanted.toml"]


def test_calibration_speakers_are_listed_and_not_trained_on(trained):
    manifest = json.loads((trained / "manifest.json").read_text())
    held = {name.split("/")[-1] for name in manifest["calibration_speakers"]}
    assert sorted([*held, *manifest["training_speakers"].split("/")]) == [f"speaker{n}" for n in range(10)]
    assert manifest["calibration"]["lowest_false_accept"] == 0.15


def test_stops_before_training_if_the_data_cannot_support_the_promise(corpus, tmp_path, capsys):
    assert main(["train", str(corpus), "-o", str(tmp_path / "model")]) == 2
    assert "--false-accept 0.15" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_never_writes_over_what_is_not_a_model(corpus, capsys):
    assert main(["train", str(corpus), "-o", str(corpus)]) == 2
    assert "not a model" in capsys.readouterr().err


def test_damaged_files_and_a_speaker_with_one_short_clip_do_not_stop_training(corpus, tmp_path, caplog):
    untidy = write_corpus(shutil.copytree(corpus, tmp_path / "untidy"), speakers=1, sessions=1, seconds=0.02, first=10)
    for path in untidy.glob("*/session1/take.wav"):
        soundfile.write(path.with_name("nan.wav"), [float("nan")] * RATE, RATE, "FLOAT")
    assert train(untidy, tmp_path / "model") == 0
    assert "Skipped 10 file(s) from where they are damaged" in caplog.text


def test_a_silent_corpus_is_an_error(tmp_path, capsys):
    for path in write_corpus(tmp_path / "silent", speakers=10).rglob("*.wav"):
        soundfile.write(path, [0.0] * 9 * RATE, RATE)
    assert train(tmp_path / "silent", tmp_path / "model") == 2
    assert "0 frames of speech" in capsys.readouterr().err


def test_evaluate_reports_and_plots(trained, tmp_path, capsys, caplog):
    others = write_corpus(tmp_path / "others", speakers=6, first=50)
    write_corpus(others, speakers=1, sessions=1, seconds=2, first=60)
    assert main(["evaluate", str(trained), str(others), "-o", str(tmp_path / "out"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report == json.loads((tmp_path / "out/report.json").read_text())
    assert (report["speakers"], report["clips"]) == (6, 18)
    assert report["eer_interval_percent"][0] <= report["eer_percent"] < 20
    assert "1 enrolment(s) with under 5 s of speech: others/speaker60" in caplog.text
    assert (tmp_path / "out/det.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("name", "corpus_name", "most_eer"), [("default", "books", 9), ("tiny", "studio", 5)])
def test_a_bundled_model_on_real_speech(speech, tmp_path, capsys, name, corpus_name, most_eer):
    assert main(["evaluate", name, str(speech / "trials" / corpus_name), "-o", str(tmp_path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["eer_percent"] < most_eer
    assert report["false_accept_percent"] <= 1.5
    assert report["false_reject_percent"] < 70

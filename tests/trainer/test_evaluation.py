import json
from itertools import permutations

import numpy as np
import pytest

from edge import Enroller, Model, Verifier, read_audio
from tests.trainer.voices import RATE, write_corpus
from trainer import metrics
from trainer.cli import main
from trainer.evaluation import protocol


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), speakers=4)


def evaluate(source, folder, *options):
    assert main(["evaluate", "tiny", str(source), "-o", str(folder), *map(str, options)]) == 0
    return json.loads((folder / "report.json").read_text())


def trial_list(path, corpus, pairs):
    lines = (f"{int(a.parts[-3] == b.parts[-3])} {a.relative_to(corpus)} {b.relative_to(corpus)}" for a, b in pairs)
    path.write_text("\n".join(lines))
    return path


def test_a_list_and_a_kaldi_folder_give_the_folders_report(corpus, tmp_path):
    files = sorted(corpus.rglob("*.wav"))
    (tmp_path / "list.csv").write_text(
        "path;speaker;session\n" + "".join(f"{f};{f.parts[-3]};{f.parts[-2]}\n" for f in files)
    )
    (tmp_path / "wav.scp").write_text("".join(f"{n} {file}\n" for n, file in enumerate(files)))
    (tmp_path / "segments").write_text("".join(f"u{n} {n} 0 -1\n" for n in range(len(files))))
    (tmp_path / "utt2spk").write_text("".join(f"u{n} {file.parts[-3]}\n" for n, file in enumerate(files)))
    folder, listed, kaldi = (evaluate(source, tmp_path / "out") for source in (corpus, tmp_path / "list.csv", tmp_path))
    assert folder == listed and folder["trials"] == kaldi["trials"] == 48 and kaldi["eer_percent"] < 20


def test_a_clip_meets_a_bounded_number_of_profiles(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "MOST_RIVALS", 3)
    report = evaluate(corpus, tmp_path)
    assert (report["speakers"], report["clips"], report["trials"]) == (4, 12, 24)


def test_listed_trials_get_the_scores_and_decisions_of_a_device(corpus, tmp_path):
    model, pairs = Model.load("tiny"), list(permutations(sorted(corpus.rglob("*.wav"))[:4], 2))
    scores, accepts = [], []
    for enrolment, test in pairs:
        enroller = Enroller(model, sample_rate=RATE)
        enroller.feed(read_audio(enrolment)[0])
        patient, early = (Verifier(model, [enroller.profile("x")], sample_rate=RATE, early=e) for e in (False, True))
        for verifier in (patient, early):
            verifier.feed(read_audio(test)[0])
        scores.append(patient.finish().scores["x"])
        accepts.append(early.finish().outcome == "accept")
    is_target = np.array([a.parts[-3] == b.parts[-3] for a, b in pairs])
    report = evaluate(corpus, tmp_path, "--trials", trial_list(tmp_path / "trials.txt", corpus, pairs))
    assert (report["speakers"], report["trials"], report["identification_error_percent"]) == (2, 12, None)
    assert report["cllr_bits"] == pytest.approx(metrics.cllr(np.array(scores), is_target), rel=1e-4)
    assert report["false_accept_percent"] == pytest.approx(100 * np.mean(accepts, where=~is_target))
    assert report["false_reject_percent"] == pytest.approx(100 - 100 * np.mean(accepts, where=is_target))


def test_a_list_keeps_short_enrolments_and_counts_the_trials_that_it_loses(tmp_path, caplog, capsys):
    corpus = write_corpus(tmp_path / "short", speakers=2, seconds=3)
    trials = trial_list(tmp_path / "trials.txt", corpus, permutations(sorted(corpus.rglob("*.wav")), 2))
    (corpus / "speaker0/session0/take.wav").unlink()
    assert evaluate(corpus, tmp_path / "out", "--trials", trials)["trials"] == 6
    assert "Left out 6 of 12 trials" in caplog.text and "3 enrolment(s) hold less than the 5 s" in caplog.text
    assert main(["evaluate", "tiny", str(tmp_path), "-o", str(tmp_path / "out"), "--trials", str(trials)]) == 2
    assert "0 of the list's 12 can be read" in capsys.readouterr().err

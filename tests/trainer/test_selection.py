import csv

import pytest

from tests.trainer.encoders import trained_stand_in
from tests.trainer.voices import write_corpus
from trainer import cost
from trainer.cli import main
from trainer.learning.stream import reused
from trainer.plan import Feature, Framing, Plan
from trainer.selection import bench, search, space
from trainer.study.panels import Study

MARKUP = "<script>alert(1)"


@pytest.fixture(scope="module", autouse=True)
def short_search():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")
        patch.setattr(search, "CACHED_AXES", ())
        patch.setattr(search, "DEAR_AXES", ())
        patch.setattr(space, "ORDERS", ())
        patch.setattr(space, "FIRST_GAUSSIANS", (32,))
        yield


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / MARKUP, speakers=6)


def select(corpus, folder, *options):
    return main(["select-features", str(corpus), "-o", str(folder), "--families", "mfcc", *options])


def rows(folder):
    """Without the one column that is timed."""
    with (folder / "candidates.csv").open(encoding="utf-8") as file:
        return [row | {"measured_ms_per_s": ""} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def selected(corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("selected")
    assert select(corpus, folder, "--confirm-all") == 0
    return folder


def test_the_plan_is_the_cheapest_that_keeps_the_information(selected):
    table = rows(selected)
    (chosen,) = (row for row in table if row["chosen"] == "true")
    enough = [row for row in table if float(row["mi_bits"]) >= 0.95 * float(table[0]["mi_bits"])]
    assert chosen == min(enough, key=lambda row: float(row["cost_ms_per_s"]))
    assert space.name(Plan.load(selected / "plan.toml")) == chosen["name"]
    assert all(0 <= float(row["eer_percent"]) < 30 and float(row["frame_mi_bits"]) > 0 for row in table)


def test_the_report_opens_with_the_choice_and_keeps_names_as_text(selected):
    page = (selected / "report.html").read_text("utf-8")
    assert page.index("<h1>Chosen: mfcc") < page.index("cheapest candidate") < page.index('<img src="data:')
    assert "so few speakers" in page and "&lt;script&gt;" in page
    assert "<script" not in page and "http" not in page.replace(page.split('src="')[1].split('"')[0], "")


def test_no_speech_is_left_behind(selected):
    assert {path.suffix for path in selected.rglob("*") if path.is_file()} == {".csv", ".html", ".json", ".toml"}


def test_an_interrupted_run_resumes_and_ends_the_same(corpus, selected, tmp_path, monkeypatch):
    measured, original = [], bench.measure

    def measure(study, plan):
        measured.append(plan)
        if len(measured) == 2:
            raise KeyboardInterrupt
        return original(study, plan)

    monkeypatch.setattr(bench, "measure", measure)
    assert select(corpus, tmp_path, "--confirm-all") == 130
    assert select(corpus, tmp_path, "--confirm-all") == 0
    assert measured.count(measured[0]) == 1
    assert rows(tmp_path) == rows(selected)


def test_a_missed_target_shows_the_nearest_and_leaves_no_plan(corpus, tmp_path, capsys):
    (tmp_path / "plan.toml").write_text("from an earlier run")
    assert select(corpus, tmp_path, "--max-cost", "0.001") == 1
    assert "No candidate costs as little" in capsys.readouterr().out
    assert "Nothing meets the target" in (tmp_path / "report.html").read_text("utf-8")
    assert not (tmp_path / "plan.toml").exists() and {row["chosen"] for row in rows(tmp_path)} == {"false"}
    cheapest = min(rows(tmp_path), key=lambda row: float(row["cost_ms_per_s"]))
    assert space.name(Plan.load(tmp_path / "nearest.toml")) == cheapest["name"]


def test_a_network_competes_at_a_boards_cost(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(cost, "board_ms", lambda models, board: [len(m["features"]) / 1000 for m in models])
    assert select(corpus, tmp_path, "--learned", "default", "--board", "pi4", "--confirm-all") == 0
    dearest = max(rows(tmp_path), key=lambda row: float(row["cost_ms_per_s"]))
    assert dearest["family"] == "learned" and float(dearest["cost_ms_per_s"]) > 100 and dearest["eer_percent"]


def test_an_encoder_is_a_candidate_whose_work_is_counted(corpus, tmp_path):
    encoder, out = trained_stand_in(tmp_path / "big.onnx"), tmp_path / "out"
    assert select(corpus, out, "--encoder", str(encoder), "--learned", "default") == 0
    by_family = {row["family"]: row for row in rows(out)}
    assert by_family["encoder"]["name"].startswith("encoder(big.onnx) + learned(default)")
    assert float(by_family["encoder"]["cost_ms_per_s"]) > float(by_family["learned"]["cost_ms_per_s"]) + 0.2
    assert float(by_family["encoder"]["mi_bits"]) > 0


def test_a_networks_plan_finds_the_network_again(tmp_path):
    (tmp_path / "plan.toml").write_text(space.with_network("default", 16000).to_toml())
    stream, known = reused(Plan.load(tmp_path / "plan.toml"))
    assert stream and known


def test_a_plan_that_cannot_be_built_has_no_price(tmp_path):
    assert bench.price(Study(8000, 0, [], 0, [], tmp_path), Plan(Framing(8000, 20, 20), (Feature(bands=128),))) is None


def test_a_network_for_another_rate_is_refused(corpus, tmp_path, capsys):
    assert select(corpus, tmp_path, "--learned", "default", "--sample-rate", "8000") == 2
    assert "--sample-rate 16000" in capsys.readouterr().err


@pytest.mark.parametrize("option", [("--families", "plp"), ("--max-cost", "nan"), ("--target-eer", "-1")])
def test_bad_options_are_refused(corpus, tmp_path, option):
    with pytest.raises(SystemExit, match="2"):
        select(corpus, tmp_path, *option)

import json
from dataclasses import replace

import numpy as np
import pytest

from edge import Model
from edge.graph import Graph
from edge.pipeline import Pipeline
from tests.edge.speech import OWNER
from tests.trainer.voices import write_corpus
from trainer.augment import Acoustics
from trainer.cli import main
from trainer.corpus import read_corpora
from trainer.families.learned import add_learned_frames, log_mels
from trainer.graphs.signal import Signal, mel_edges
from trainer.graphs.tensor import Builder
from trainer.graphs.voice import voice_graph
from trainer.learning.examples import cached_examples
from trainer.plan import Feature, Framing, Learned, Plan
from trainer.streams.learned import direction, gather, pooled

torch = pytest.importorskip("torch", reason="needs the `learn` extra")

from trainer.learning import training  # noqa: E402
from trainer.learning.disturbance import pitch_shift  # noqa: E402
from trainer.learning.network import Embedder  # noqa: E402

SMALL = Learned(bands=32, stem=4, width=16, blocks=4, pooled=24, embedding=12, cohort=8, steps=12, copies=2)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), speakers=10)


@pytest.mark.parametrize("framing", [Framing(), Framing(8000, 25, 10)])
def test_the_streaming_graphs_compute_what_torch_does(framing):
    torch.manual_seed(0)
    embedder = Embedder(framing, SMALL)
    for _ in range(30):  # so that the batch normalisations are not identities
        embedder(3 * torch.randn(8, 2 * framing.count, SMALL.bands), torch.ones(8, 2 * framing.count, 1))
    network = embedder.eval().export()
    graphs = {name: Builder() for name in ("features", "evidence", "enrolment")}
    add_learned_frames(signal := Signal(graphs["features"], framing), network)
    signal.graph.output("mels", log_mels(signal, SMALL.bands))
    signal.graph.output("speech", signal.voiced * 1)
    gather(graphs["evidence"], network)
    graphs["enrolment"].output(
        "direction", direction(graphs["enrolment"], network, pooled(graphs["enrolment"], network))
    )
    sources = {name: graph.serialize() for name, graph in graphs.items()} | {"voice": voice_graph(framing.sample_rate)}

    pipeline = Pipeline(lambda name: Graph(sources[name]), 16000)
    blocks = [np.hstack([pipeline.tensors["mels"], pipeline.tensors["speech"]]) for _ in pipeline.hear(OWNER)]
    rows = torch.tensor(np.concatenate(blocks))[None]
    expected = embedder(rows[..., :-1], rows[..., -1:].contiguous()).detach().numpy()
    # The graphs hold the weights as 8-bit integers.
    np.testing.assert_allclose(pipeline.voiceprint()["direction"], expected / np.linalg.norm(expected), atol=0.02)


def test_a_shift_of_pitch_moves_the_harmonics_and_leaves_the_formants():
    hertz = mel_edges(16000, 80)[1:-1]

    def vowel(pitch):
        return 3 * np.cos(hertz / 500) + np.cos(2 * np.pi * hertz / pitch)

    low = (hertz > 300) & (hertz < 1000)  # higher bands are too wide for single harmonics
    np.testing.assert_allclose((vowel(200) @ pitch_shift(hertz, 1.1))[low], vowel(220)[low], atol=0.35)
    assert np.abs(vowel(200) - vowel(220))[low].max() > 1.5


def test_training_resumes_to_the_same_weights(corpus, tmp_path, monkeypatch):
    examples = cached_examples(read_corpora([corpus]), Framing(), SMALL, Acoustics(16000), 0, tmp_path / "examples")
    assert examples.speakers == 10 * 2
    whole = training.train_network(examples, Framing(), SMALL, 0, tmp_path / "whole")

    draw, draws = examples.draw, []

    def interrupted(*arguments):
        draws.append(arguments)
        if len(draws) == 8:
            raise KeyboardInterrupt
        return draw(*arguments)

    monkeypatch.setattr(training, "CHECKPOINT_STEPS", 5)
    monkeypatch.setattr(examples, "draw", interrupted)
    with pytest.raises(KeyboardInterrupt):
        training.train_network(examples, Framing(), SMALL, 0, tmp_path / "parts")
    np.testing.assert_equal(training.train_network(examples, Framing(), SMALL, 0, tmp_path / "parts"), whole)
    assert len(draws) == 8 + SMALL.steps - 5


def test_a_speaker_has_rivals_only_in_their_own_corpus(tmp_path):
    """Two corpora of one voice each leave nothing to learn."""
    alone = [write_corpus(tmp_path / name, speakers=1, first=number) for number, name in enumerate(("a", "b"))]
    plan = replace(SMALL, copies=1, steps=3)
    examples = cached_examples(read_corpora(alone), Framing(), plan, Acoustics(16000), 0, tmp_path / "examples")
    assert examples.corpora.tolist() == [0, 1]

    def learned(checkpoint):
        taps = training.train_network(examples, Framing(), plan, 0, tmp_path / checkpoint)["block0.taps"]
        torch.manual_seed(0)
        return np.abs(taps - Embedder(Framing(), plan).export()["block0.taps"]).max()

    assert learned("apart") == 0
    examples.corpora[:] = 0
    assert learned("together") > 0


def test_a_network_is_trained_and_then_reused_without_its_speakers_calibrating(corpus, tmp_path):
    def train(name, learned):
        plan = Plan(features=(Feature(order=8, deltas=0),), gaussians=4, learned=learned)
        (tmp_path / "plan.toml").write_text(plan.to_toml())
        options = ["--plan", str(tmp_path / "plan.toml"), "--false-accept", "0.5", "-o", str(tmp_path / name)]
        assert main(["train", str(corpus), str(more), *options]) == 0
        return Model.load(tmp_path / name)

    more = write_corpus(tmp_path / "more", speakers=1, first=10)
    first = train("first", replace(SMALL, steps=30))
    assert not (tmp_path / ".first-cache").exists()
    write_corpus(more, speakers=6, first=11)
    second = train("second", Learned(trained=str(first.folder)))
    directions = []
    for model in (first, second):
        list((pipeline := Pipeline(model.graph, 16000)).hear(OWNER))
        directions.append(pipeline.voiceprint()["learned_direction"])
    np.testing.assert_allclose(*directions, atol=1e-6)
    known, calibrated = manifest(first)["training_speakers"].split("/"), manifest(second)["calibration_speakers"]
    assert not {name.split("/")[-1] for name in calibrated} & set(known)


def manifest(model):
    return json.loads((model.folder / "manifest.json").read_text())

"""Published encoders: which are taken, their front end, and what tuning may change."""

import kaldi_native_fbank as kaldi
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.numpy_helper import from_array

from edge import EdgeError, Model
from edge.graph import Graph
from tests.trainer.encoders import log_bands, network_input, stand_in
from tests.trainer.voices import RATE, utterance
from trainer.encoder import tuning
from trainer.encoder.published import SPEAKER_3D, WESPEAKER, Published
from trainer.encoder.rewrites import rewritten
from trainer.families.encoder import FRAMES, SAMPLES, FilterBank

SHERPA = {"framework": "3d-speaker", "sample_rate": "16000", "normalize_samples": "1"}


@pytest.fixture(scope="module")
def inputs():
    return [network_input(utterance(speaker, 1)) for speaker in range(12)]


@pytest.mark.parametrize(("bank", "window", "scale"), [(WESPEAKER, "hamming", 32768), (SPEAKER_3D, "povey", 1)])
def test_the_front_end_is_kaldis(bank, window, scale):
    samples, options = 2 * utterance(0, 1) + np.float32(0.01), kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, 80
    oracle = kaldi.OnlineFbank(options)
    oracle.accept_waveform(RATE, scale * samples[:SAMPLES])
    assert oracle.num_frames_ready == FRAMES
    np.testing.assert_allclose(log_bands(bank, samples), [oracle.get_frame(n) for n in range(FRAMES)], atol=0.02)


def test_quiet_speech_keeps_its_spectrum():
    usual, quiet = (log_bands(SPEAKER_3D, gain * utterance(0, 1)) for gain in np.float32([0.5, 0.002]))
    np.testing.assert_allclose(quiet - quiet.mean(0), usual - usual.mean(0), atol=0.02)


@pytest.mark.parametrize(
    ("names", "metadata", "bank"),
    [
        (("feats", "embs"), {}, WESPEAKER),
        (("feats", "embs"), {"framework": "wespeaker", "normalize_samples": "0"}, WESPEAKER),
        (("feature", "embedding"), {}, SPEAKER_3D),
        (("x", "embedding"), SHERPA, SPEAKER_3D),
        (("x", "embedding"), SHERPA | {"normalize_samples": "0"}, FilterBank("povey", 32768)),
    ],
)
def test_each_maker_gets_its_front_end(tmp_path, names, metadata, bank):
    assert Published.load(stand_in(tmp_path / "a.onnx", names, **metadata)).bank == bank


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "Cannot use"),
        (lambda path: path.write_bytes(b""), "Cannot use"),
        (lambda path: path.write_bytes(stand_in(path).read_bytes()[:9000]), "Cannot use"),
        (lambda path: path.write_bytes(Model.load("tiny").files["voice.onnx"]), "named audio"),
        (lambda path: stand_in(path, ("x", "embedding")), "framework"),
        (lambda path: stand_in(path, ("x", "embedding"), **SHERPA | {"sample_rate": "8000"}), "8000 Hz"),
        (lambda path: stand_in(path, bands=40), r"\['B', 'T', 40\]"),
    ],
)
def test_another_file_is_told_what_was_expected(tmp_path, write, cause):
    write(tmp_path / "a.onnx")
    with pytest.raises(EdgeError, match=f"(?s){cause}.*Expected a WeSpeaker or 3D-Speaker encoder"):
        Published.load(tmp_path / "a.onnx")


def test_tuning_gives_plain_onnx_in_integers_with_the_same_embeddings(tmp_path, inputs):
    network = Published.load(stand_in(tmp_path / "a.onnx")).network
    quick = tuning.tuned(network, inputs)
    operators = {node.op_type for node in quick.graph.node}
    assert {"MatMulInteger", "QuantizeLinear"} <= operators
    assert not operators & {"AveragePool", "Shape", "BatchNormalization"}
    assert [(opset.domain, opset.version) for opset in quick.opset_import] == [("", 17)]
    assert np.sum(tuning.embeddings(quick, inputs) * tuning.embeddings(network, inputs), axis=1).min() > 0.99


def test_an_encoder_that_integers_would_change_keeps_its_floats(tmp_path, inputs, monkeypatch, caplog):
    monkeypatch.setattr(tuning, "LEAST_COSINE", 1.0)
    network = Published.load(stand_in(tmp_path / "a.onnx")).network
    kept = tuning.tuned(network, inputs)
    np.testing.assert_allclose(tuning.embeddings(kept, inputs), tuning.embeddings(network, inputs), atol=1e-5)
    assert "keeps its slower floats" in caplog.text


@given(
    taps=st.integers(1, 5),
    stride=st.integers(1, 3),
    dilation=st.integers(1, 3),
    pads=st.lists(st.integers(0, 3), min_size=2, max_size=2),
)
def test_any_convolution_over_time_is_the_same_as_a_product(taps, stride, dilation, pads):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[1, 6, 20] x) => (float[1, 4, T] y) '
        f"{{ y = Conv<strides = [{stride}], dilations = [{dilation}], pads = {pads}>(x, kernel) }}"
    )
    rng = np.random.default_rng(0)
    model.graph.initializer.append(from_array(rng.standard_normal((4, 6, taps), np.float32), "kernel"))
    x, edited = {"x": rng.standard_normal((1, 6, 20), np.float32)}, rewritten(model)
    assert "Conv" not in {node.op_type for node in edited.graph.node}
    wanted, found = (Graph(each.SerializeToString())(x)["y"] for each in (model, edited))
    np.testing.assert_allclose(found, wanted, atol=0.06 * wanted.std())

import json
import math
import shutil
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import EdgeError, Model
from edge.model import fingerprint
from edge.selftest import self_test
from tests.edge.fuzzing import spoilt


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model.folder, tmp_path / "model")


@pytest.mark.parametrize("name", ["default", "tiny"])
def test_a_bundled_model_is_plain_onnx_and_passes_its_self_test(name):
    model = Model.load(name)
    self_test(model)
    for path in model.folder.glob("*.onnx"):
        graph = onnx.load(path)
        onnx.checker.check_model(graph)
        assert (graph.ir_version, [(opset.domain, opset.version) for opset in graph.opset_import]) == (8, [("", 17)])


def test_a_wrong_answer_fails_the_self_test(model):
    stored = dict(np.load(BytesIO(model.files["selftest.npz"])))
    np.savez(file := BytesIO(), **stored | {"scores": stored["scores"] + 1})
    with pytest.raises(EdgeError, match="self-test"):
        self_test(replace(model, files={**model.files, "selftest.npz": file.getvalue()}))


def test_loads_from_any_folder(model, copy):
    assert Model.load(copy).fingerprint == Model.load(str(copy)).fingerprint == model.fingerprint


def test_an_unknown_name_lists_the_bundled_models():
    with pytest.raises(EdgeError, match="default, tiny"):
        Model.load("huge")


def test_every_damaged_or_missing_file_is_named(model, copy):
    for name in [*model.files, "manifest.json"]:
        content = (copy / name).read_bytes()
        (copy / name).write_bytes(content[:-2])
        with pytest.raises(EdgeError, match=f"{name} is damaged"):
            Model.load(copy)
        (copy / name).unlink()
        with pytest.raises(EdgeError, match=name):
            Model.load(copy)
        (copy / name).write_bytes(content)


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 2}, "newer model format"), ({"calibration": {"thresholds": [0]}}, "checksum")]
)
def test_a_changed_manifest_is_refused(copy, change, cause):
    manifest = copy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(EdgeError, match=cause):
        Model.load(copy)


def test_a_spoilt_manifest_under_a_right_checksum_is_refused_or_works(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1/model", tmp_path / "model")
    whole = json.loads((folder / "manifest.json").read_text())

    @settings(max_examples=300)
    @given(spoilt({key: whole[key] for key in ("format", "sample_rate", "files", "calibration")}))
    def check(manifest):
        (folder / "manifest.json").write_text(json.dumps(manifest | {"fingerprint": fingerprint(manifest)}))
        with suppress(EdgeError):
            self_test(model := Model.load(folder))
            assert math.isfinite(model.calibration.threshold(model.calibration.checked(None)))

    check()


@given(rates=st.tuples(st.floats(1e-7, 0.5), st.floats(1e-7, 0.5)).map(sorted))
def test_a_lower_rate_never_has_a_lower_threshold(model, rates):
    assert model.calibration.threshold(rates[0]) >= model.calibration.threshold(rates[1])

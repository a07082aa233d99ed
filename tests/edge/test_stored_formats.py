"""What earlier releases wrote stays usable."""

import json
import shutil
from pathlib import Path

import pytest

from edge import EdgeError, Model, Profile, load_profiles, read_audio
from edge.model import FORMAT as MODEL_FORMAT
from edge.profile import FORMAT as PROFILE_FORMAT
from edge.selftest import self_test
from edge.store import Store
from tests.edge.speech import judge

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=range(1, max(MODEL_FORMAT, PROFILE_FORMAT) + 1))
def folder(request):
    return FIXTURES / f"format-{request.param}"


def scores(folder, model, profile):
    clips = {who: read_audio(folder / f"{who}.flac")[0] for who in ("owner", "stranger")}
    return {who: judge(model, [profile], clip, early=False).scores["Zoë"] for who, clip in clips.items()}


@pytest.mark.parametrize(("name", "takes"), [("kept", 1), ("discarded", 0)])
def test_a_model_and_its_profile_open_whole_and_give_the_stored_scores(folder, name, takes):
    model, profile = Model.load(folder / "model"), Profile.load(folder / f"{name}.profile")
    self_test(model)
    assert (profile.fingerprint, profile.speech_seconds, len(profile.takes)) == (model.fingerprint, 5.5, takes)
    assert scores(folder, model, profile) == pytest.approx(json.loads((folder / "scores.json").read_text()), abs=0.01)


@pytest.mark.parametrize("name", ["default", "tiny"])
def test_a_profile_works_with_a_bundled_model_if_it_kept_its_speech(folder, name):
    found = scores(folder, Model.load(name), Profile.load(folder / "kept.profile"))
    assert found["owner"] > 0 > found["stranger"]
    with pytest.raises(EdgeError, match=r"Zoë.*discarded"):
        scores(folder, Model.load(name), Profile.load(folder / "discarded.profile"))


def test_the_commands_install_the_model_and_use_the_profile(edge, folder):
    Store().folder.mkdir(parents=True)
    shutil.copy(folder / "kept.profile", Store().folder)
    for argument in ("tiny", folder / "model"):
        assert edge("install", argument)[0] == 0
    assert edge("verify", folder / "owner.flac")[0] == 0
    assert load_profiles()[0].takes == Profile.load(folder / "kept.profile").takes


def test_a_profile_of_a_newer_format_is_named_as_such_and_left_alone(edge, folder):
    content = b"voxverify-profile %d in a layout that nobody knows yet" % (PROFILE_FORMAT + 1)
    Store().folder.mkdir(parents=True)
    (path := Store().folder / "new.profile").write_bytes(content)
    for argv in (["verify", folder / "owner.flac"], ["profiles"], ["install", "tiny"]):
        code, _, err = edge(*argv)
        assert code == 2
        assert "newer profile format" in err
    assert path.read_bytes() == content

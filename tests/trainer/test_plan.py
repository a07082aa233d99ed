import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import EdgeError
from trainer.plan import FAMILIES, NORMALISATIONS, Feature, Framing, Learned, Plan

FEATURES = st.builds(
    Feature,
    st.sampled_from(FAMILIES),
    st.integers(1, 22),
    normalisation=st.sampled_from(NORMALISATIONS),
    energy=st.booleans(),
)
PATHS = st.text(st.characters(categories=["L", "P"], include_characters=" "))
PLANS = st.builds(
    Plan,
    st.sampled_from([Framing(), Framing(8000, 25, 10)]),
    st.lists(FEATURES, min_size=1, max_size=3).map(tuple),
    learned=st.none() | st.builds(Learned, trained=PATHS),
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("plan") / "plan.toml"


@given(plan=PLANS, windows=st.booleans())
def test_a_plan_comes_back_also_as_a_windows_editor_saves_it(path, plan, windows):
    path.write_text(plan.to_toml(), "utf-8-sig" if windows else "utf-8", newline="\r\n" if windows else "\n")
    assert Plan.load(path) == plan


def test_a_family_may_be_written_in_capitals(path):
    path.write_text("[[features]]\nfamily = 'LFCC'")
    assert Plan.load(path).features == (Feature("lfcc"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least one setting"),
        ("gausians = 8", "gausians"),
        ("gaussians = '8'", "a whole number"),
        ("gaussians = true", "a whole number"),
        ("gaussians = ", "not TOML"),
        ("features = []", "one or more"),
        ("encoder = 'a.onnx'\n[framing]\nsample_rate = 8000", "16000 for an encoder"),
        ("[[features]]\nfamily = 'plp'", "one of"),
        ("[[features]]\norder = 40", "1 to 39"),
        ("[framing]\nhop_ms = 7", "divisor"),
        ("[framing]\nhop_ms = 15\n[learned]", "40 ms step"),
    ],
)
def test_a_mistake_is_named(path, text, cause):
    path.write_text(text)
    with pytest.raises(EdgeError, match=cause):
        Plan.load(path)

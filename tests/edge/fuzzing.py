"""Well-formed JSON with one thing wrong in it."""

from hypothesis import strategies as st

SCALARS = st.sampled_from(
    [None, True, 0, 1, -1, 2, 0.5, 10**30, 10**400, float("nan"), float("inf"), "", "1", "\ud800"]
)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.sampled_from(["", "../a"]), SCALARS, max_size=1)


@st.composite
def spoilt(draw, value):
    """A copy in which one member, at any depth, is missing or has another value."""
    if not (value and isinstance(value, dict | list)):
        return draw(VALUES)
    copy, key = value.copy(), draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    if draw(st.integers(0, 7)) == 7:
        del copy[key]
    else:
        copy[key] = draw(spoilt(value[key]) | VALUES)
    return copy

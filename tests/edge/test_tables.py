"""What the scenarios' tests leave out."""

from dataclasses import dataclass
from functools import partial

import pytest

from edge import EdgeError
from edge.tables import one_of, read_table, read_toml


@dataclass(frozen=True)
class Settings:
    loud: bool = False
    rate: int = one_of(8000, 16000, default=16000)


def read(folder, text):
    (folder / "a.toml").write_text(text)
    return read_toml(folder / "a.toml", partial(read_table, Settings, where="settings"))


def test_truth_values_and_choices_of_numbers_are_read(tmp_path):
    assert read(tmp_path, "Loud = true\nrate = 8000") == Settings(True, 8000)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("loud = 1", "a.toml: settings.loud must be true or false"),
        ("rate = 44100", "one of 8000, 16000, not 44100"),
        ("rate = " + "[" * 5000, "a.toml is not TOML"),
        ("#" * (1 << 20) + "\n", "at most 1 MB"),
    ],
    ids=["type", "choice", "nesting", "size"],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, cause):
    with pytest.raises(EdgeError, match=cause):
        read(tmp_path, text)

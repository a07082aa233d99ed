"""Arrays that lie end to end in a file, and are read one at a time.

They are read and not mapped, because mapped pages would count as the memory of every process that touched them.
"""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from trainer.errors import TrainerError


class Rows:
    """Each array is [any length, ...]. Other processes see those that were added before `save`."""

    def __init__(self, path: Path) -> None:
        self.path, self._index = path, path.with_suffix(".index")
        self._places: list[tuple[int, str, Sequence[int]]] = []  # offset, type and shape

    @classmethod
    def load(cls, path: Path) -> "Rows":
        rows = cls(path)
        rows._places = json.loads(rows._index.read_bytes())
        return rows

    def add(self, array: np.ndarray) -> int:
        """Returns its index."""
        try:
            with self.path.open("ab") as file:
                self._places.append((file.tell(), array.dtype.str, array.shape))
                file.write(array.tobytes())
        except OSError as error:
            raise TrainerError(f"Cannot write to {self.path.parent}: {error.strerror}.") from error
        return len(self) - 1

    def save(self) -> None:
        self._index.write_text(json.dumps(self._places))

    @property
    def lengths(self) -> list[int]:
        return [shape[0] for _, _, shape in self._places]

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: int) -> np.ndarray:
        offset, kind, shape = self._places[index]
        return np.fromfile(self.path, kind, math.prod(shape), offset=offset).reshape(shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))


def spread(frames: np.ndarray, most: int) -> np.ndarray:
    """At most so many, evenly from first to last. Neighbours are much alike."""
    return spread_over([frames], len(frames), most)


def spread_over(parts: Iterable[np.ndarray], count: int, most: int) -> np.ndarray:
    """`spread` of `count` frames that come in parts, with only one part in memory."""
    picks, start, picked = np.linspace(0, count - 1, min(most, count)).round().astype(int), 0, []
    for part in parts:
        picked.append(part[picks[slice(*np.searchsorted(picks, [start, start + len(part)]))] - start])
        start += len(part)
    return np.concatenate(picked)

"""Keeps results on disk, so that an interrupted run takes up where it stopped."""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from edge.files import write_private


@dataclass(frozen=True)
class Cache:
    """An entry is whole or absent."""

    folder: Path
    source: str  # the checksum of all that results depend on, besides their keys

    def __contains__(self, key: object) -> bool:
        return self._path(key).exists()

    def save(self, key: object, result: object) -> None:
        write_private(self._path(key), json.dumps(result).encode(), overwrite=True)

    def load(self, key: object) -> Any:
        return json.loads(self._path(key).read_bytes())

    def _path(self, key: object) -> Path:
        return self.folder / f"{file_name((self.source, key))}.json"


def file_name(key: object) -> str:
    """A key is any value whose `repr` says all about it."""
    return sha256(ascii(key).encode()).hexdigest()[:24]

"""One enrolled speaker, and the file that holds them."""

import json
import math
import operator
import os
import re
from dataclasses import dataclass, field
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np

from edge.errors import EdgeError
from edge.files import read_limited, write_private
from edge.graph import Tensors

FORMAT = 1
FILE_LIMIT = 64 << 20
HEADER_LIMIT = 1 << 16
LONGEST_NAME = 64
MOST_TAKES = 20
_FIRST_LINE = re.compile(rb"voxverify-profile (\d{1,9}) (\S*)\n?")  # a newer format need keep only the number


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    fingerprint: str  # of the model that made the voiceprint
    speech_seconds: float
    voiceprint: Tensors = field(repr=False)
    takes: tuple[bytes, ...] = field(repr=False)  # the enrolment speech as FLAC; empty if it was discarded

    def __post_init__(self) -> None:
        check_name(self.name)
        if len(self.takes) > MOST_TAKES:
            raise EdgeError(f"A profile holds at most {MOST_TAKES} takes. Enrol {self.name!r} afresh.")

    def save(self, path: str | os.PathLike[str], overwrite: bool = True) -> None:
        header = {
            "name": self.name,
            "fingerprint": self.fingerprint,
            "speech_seconds": self.speech_seconds,
            "voiceprint": {name: tensor.shape for name, tensor in self.voiceprint.items()},
            "takes": [len(take) for take in self.takes],
        }
        tensors = [tensor.astype("<f4").tobytes() for tensor in self.voiceprint.values()]
        body = b"".join([json.dumps(header).encode(), b"\n", *tensors, *self.takes])
        first_line = f"voxverify-profile {FORMAT} {sha256(body).hexdigest()}\n"
        write_private(Path(path), first_line.encode() + body, overwrite=overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Profile":
        content = read_limited(Path(path), FILE_LIMIT)
        first_line = _FIRST_LINE.match(content)
        if first_line and int(first_line[1]) > FORMAT:
            raise EdgeError(f"{path} has the newer profile format {int(first_line[1])}. Upgrade voxverify.")
        try:
            if not first_line or int(first_line[1]) != FORMAT:
                raise ValueError("it does not start as a profile does")
            body = content[first_line.end() :]
            if sha256(body).hexdigest().encode() != first_line[2]:
                raise ValueError("its checksum is wrong")
            return cls._parse(BytesIO(body))
        except (EdgeError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise EdgeError(f"{path} is damaged ({error}). Restore it from a backup, or enrol again.") from error

    @classmethod
    def _parse(cls, body: BytesIO) -> "Profile":
        """A right checksum shows only that nothing changed after the writing."""
        header = json.loads(body.readline(HEADER_LIMIT))
        voiceprint = {
            name: np.frombuffer(_part(body, 4 * math.prod(map(operator.index, shape))), "<f4").reshape(shape)
            for name, shape in header["voiceprint"].items()
        }
        if not all(tensor.shape[:1] == (1,) and np.isfinite(tensor).all() for tensor in voiceprint.values()):
            raise ValueError("its voiceprint is not finite, or not one speaker's")
        takes = tuple(_part(body, size) for size in header["takes"])
        seconds = float(header["speech_seconds"])
        if body.read(1) or not (isinstance(header["fingerprint"], str) and 0 <= seconds < math.inf):
            raise ValueError("its header does not describe it")
        return cls(header["name"], header["fingerprint"], seconds, voiceprint, takes)


def _part(body: BytesIO, size: int) -> bytes:
    if len(part := body.read(size)) != size:
        raise ValueError("its header does not describe it")
    return part


def check_name(name: str) -> None:
    if not (isinstance(name, str) and name.strip() and len(name) <= LONGEST_NAME and name.isprintable()):
        raise EdgeError(f"A speaker's name must be 1 to {LONGEST_NAME} printable characters, not {name!r:.80}.")

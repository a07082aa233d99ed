"""Tells one state of the code from another, which a release number does not."""

from functools import cache
from hashlib import sha256
from pathlib import Path


@cache
def code_checksum() -> str:
    paths = (path for package in ("edge", "trainer") for path in (Path(__file__).parents[1] / package).rglob("*.py"))
    return sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()

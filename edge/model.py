"""A model: a folder of ONNX graphs, and the manifest that vouches for them."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from edge.errors import EdgeError
from edge.files import read_limited
from edge.graph import Graph
from edge.policy import Calibration

FORMAT = 1
MANIFEST, SELF_TEST = "manifest.json", "selftest.npz"
MANIFEST_LIMIT, FILE_LIMIT = 16 << 20, 512 << 20
MOST_FILES = 32
# An installed package holds its models; a checkout has them beside it.
BUNDLED = [Path(__file__).parent / "models", Path(__file__).parents[1] / "models"]


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so threads can share it. A graph is opened on first use: verifying never needs some of them."""

    folder: Path
    fingerprint: str
    sample_rate: int
    calibration: Calibration
    files: Mapping[str, bytes] = field(repr=False)

    @classmethod
    def load(cls, name: str | os.PathLike[str] = "default") -> "Model":
        """A bundled model by its name, or any model by its folder."""
        folder = _locate(name)
        manifest = _read_manifest(folder / MANIFEST)
        files = {file: read_limited(folder / file, FILE_LIMIT) for file in manifest["files"]}
        for file, content in files.items():
            if sha256(content).hexdigest() != manifest["files"][file]:
                raise EdgeError(f"{folder / file} is damaged: its checksum is wrong. Copy the model again.")
        return cls(
            folder, manifest["fingerprint"], manifest["sample_rate"], Calibration(**manifest["calibration"]), files
        )

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            try:
                self._graphs[name] = Graph(self.files[f"{name}.onnx"])
            except Exception as error:  # onnxruntime's errors share no base class
                raise EdgeError(f"Cannot open {self.folder / name}.onnx: {error}. Upgrade onnxruntime.") from error
        return self._graphs[name]

    @cached_property
    def _graphs(self) -> dict[str, Graph]:
        return {}


def fingerprint(manifest: Mapping[str, Any]) -> str:
    """The checksum of everything else in a manifest, and so of the whole model."""
    rest = {key: value for key, value in manifest.items() if key != "fingerprint"}
    return sha256(json.dumps(rest, sort_keys=True).encode()).hexdigest()


def _locate(name: str | os.PathLike[str]) -> Path:
    home = next(filter(Path.is_dir, BUNDLED), BUNDLED[0])
    bundled = {path.parent.name: path.parent for path in sorted(home.glob(f"*/{MANIFEST}"))}
    if isinstance(name, str) and name in bundled:
        return bundled[name]
    if not os.path.exists(Path(name, MANIFEST)):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise EdgeError(f"No model at {name}: give a folder with a {MANIFEST}, or one of: {', '.join(bundled)}.")
    return Path(name)


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(read_limited(path, MANIFEST_LIMIT))
        if manifest["format"] > FORMAT:
            raise EdgeError(f"{path.parent} has the newer model format {manifest['format']}. Upgrade voxverify.")
        if manifest["fingerprint"] != fingerprint(manifest):
            raise ValueError("its checksum is wrong")
        _check(manifest)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise EdgeError(f"{path} is damaged ({error}). Copy the model again.") from error
    return manifest


def _check(manifest: dict[str, Any]) -> None:
    """A right checksum shows only that nothing changed after the writing."""
    names, table = manifest["files"].keys(), Calibration(**manifest["calibration"])
    if not all(re.fullmatch(r"\w[\w.-]*", name) for name in names):
        raise ValueError("it lists a file outside its folder")
    if SELF_TEST not in names or len(names) > MOST_FILES or repr(manifest["sample_rate"]) not in ("8000", "16000"):
        raise ValueError("its files or its sample rate are not a model's")
    if not (
        len(table.rates) == len(table.thresholds) > 0
        and all(0 < rate < 1 for rate in (table.false_accept, table.lowest_false_accept, *table.rates))
        and table.interim_margin >= 0
        and all(abs(score) < 1e9 for score in (table.reject_below, *table.thresholds))  # false for NaN
    ):
        raise ValueError("its calibration is not a table of rates and thresholds")

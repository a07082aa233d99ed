"""Writes a model's folder."""

import json
from dataclasses import asdict
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from edge.graph import Graph
from edge.model import FORMAT, MANIFEST, SELF_TEST, Model, fingerprint
from edge.policy import Calibration
from edge.selftest import responses, self_test
from trainer.errors import TrainerError
from trainer.outputs import SWAP, publish
from trainer.plan import PLAN, Plan


def require_replaceable(folder: Path) -> None:
    """A first run that was killed may have left links to nothing."""
    occupied = folder.is_file() or any(path.exists() and path.name != SWAP for path in folder.glob("*"))
    if occupied and not (folder / MANIFEST).exists():
        raise TrainerError(f"{folder} exists and is not a model. Choose another output folder.")


def export(
    folder: Path, plan: Plan, graphs: dict[str, bytes], calibration: Calibration, record: dict[str, Any]
) -> None:
    """`record` says how the model was made. An earlier model stays whole until the new one has passed its self-test."""
    files = {f"{name}.onnx": graph for name, graph in graphs.items()}
    files[SELF_TEST] = _self_test(graphs, plan.framing.sample_rate)
    manifest = {
        "format": FORMAT,
        "sample_rate": plan.framing.sample_rate,
        "files": {name: sha256(content).hexdigest() for name, content in files.items()},
        "calibration": asdict(calibration),
        **record,
    }
    files[MANIFEST] = json.dumps({"fingerprint": fingerprint(manifest)} | manifest, indent=1).encode() + b"\n"
    files[PLAN] = plan.to_toml().encode()
    require_replaceable(folder)
    publish(folder, files, check=lambda new: self_test(Model.load(new)))


def _self_test(graphs: dict[str, bytes], sample_rate: int) -> bytes:
    """One second of a made-up vowel, swelling and gliding, with what the graphs make of it."""
    time = np.arange(sample_rate) / sample_rate
    phase = 2 * np.pi * (110 * time + 30 * time**2)
    vowel = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 21)) * np.sin(4 * np.pi * time) ** 2
    samples = np.rint(1000 * vowel + np.random.default_rng(0).normal(0, 10, len(time))).astype(np.int16)
    expected: dict[str, Any] = responses(lambda name: Graph(graphs[name]), samples, sample_rate)
    np.savez_compressed(file := BytesIO(), samples=samples, **expected)
    return file.getvalue()

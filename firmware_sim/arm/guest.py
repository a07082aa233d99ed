"""What runs inside the emulator, as the script `guest.py JOB PATH...`. It prints the job's result as JSON.

It imports nothing of the simulator, so that the memory it measures is the runtime's.
"""

import json
import math
import mmap
import os
import platform
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edge import EdgeError, Model, Profile, Verifier
from edge.audio import resampled
from edge.blocks import mono
from edge.capture import PACKET_SECONDS, PREFERRED_RATE
from edge.graph import Graph, Stage, Tensors, onnxruntime
from edge.selftest import self_test

COUNTER = 99  # the descriptor through which counter.c answers
WARM_UP_RUNS = 10  # Python specialises a function's code after eight calls
UNREACHABLE_SCORE = 1e30
LISTENING = "voice", "features", "evidence", "encoder", "scoring"  # the graphs that run on speech


def instructions() -> int:
    return os.lseek(COUNTER, 0, os.SEEK_CUR)


def count(work: Callable[[], object]) -> int:
    before = instructions()
    work()
    return instructions() - before


def sample_inputs(graph: Graph, speakers: int = 1) -> Tensors:
    """Positive, since some inputs are counts or powers."""
    shapes = {name: [n if isinstance(n, int) else speakers for n in shape] for name, shape in graph.inputs.items()}
    ramp = np.linspace(0.1, 1, 101, dtype=np.float32)
    return {name: np.resize(ramp, shape) for name, shape in shapes.items()}


def count_graphs(*paths: str) -> list[int]:
    counts = []
    for path in paths:
        graph = Graph(Path(path).read_bytes())
        stage = Stage(graph, sample_inputs(graph))
        counts.append(min(count(stage) for _ in range(3)))  # the first runs also plan and allocate memory
    return counts


def undecided(model: Model) -> Model:
    """No score settles anything, so every block of an attempt is heard and scored."""
    thresholds = [UNREACHABLE_SCORE] * len(model.calibration.thresholds)
    return replace(model, calibration=replace(model.calibration, thresholds=thresholds, reject_below=-math.inf))


def listen(verifier: Verifier, chunks: Iterable[np.ndarray]) -> list[float]:
    return [score for decision in verifier.listen(chunks) for score in decision.scores.values()]


class Tally:
    """The runs of a model's graphs, and the instructions inside them."""

    def __init__(self, model: Model, names: Iterable[str]) -> None:
        self.runs: Counter[str] = Counter()
        self.spent: Counter[str] = Counter()
        for name in names:
            session = model.graph(name).session
            session.run_with_iobinding = self._counted(name, session.run_with_iobinding)

    def of(self, work: Callable[[], object]) -> dict[str, Any]:
        self.runs.clear()
        self.spent.clear()
        return {"total": count(work), "graphs": dict(self.spent), "runs": dict(self.runs)}

    def _counted(self, name: str, run: Callable[[Any], None]) -> Callable[[Any], None]:
        def counted(binding: Any) -> None:
            before = instructions()
            run(binding)
            self.spent[name] += instructions() - before
            self.runs[name] += 1

        return counted


def count_listening(model_folder: str, profile_path: str, speech_path: str, quiet_path: str) -> dict[str, Any]:
    """`speech` and `quiet` are [chunks, samples]."""
    model, speech, quiet = undecided(Model.load(Path(model_folder))), np.load(speech_path), np.load(quiet_path)
    tally = Tally(model, [name for name in LISTENING if f"{name}.onnx" in model.files])
    verifier = Verifier(model, [Profile.load(profile_path)], sample_rate=model.sample_rate)
    return {
        "scores": listen(verifier, speech),  # which also warms everything up
        "speech": tally.of(lambda: listen(verifier, speech)),
        "quiet": tally.of(lambda: listen(verifier, quiet)),
        "resampling_per_second": _count_resampling(model.sample_rate),
        "resident_bytes": _resident_bytes(),
        "self_test_passed": _passes_self_test(model),
        "versions": {
            "python": platform.python_version(),
            "numpy": np.__version__,
            "onnxruntime": onnxruntime.__version__,
        },
    }


def _count_resampling(sample_rate: int) -> float:
    """What `edge.microphone` does to a second of a stereo card's audio."""
    packets = np.ones((5 * WARM_UP_RUNS, round(PREFERRED_RATE * PACKET_SECONDS), 2), np.int16)
    marks = []

    def marked(packet: np.ndarray) -> np.ndarray:
        marks.append(instructions())
        return mono(packet)

    for _ in resampled(map(marked, packets), PREFERRED_RATE, sample_rate):
        pass
    return float(np.diff(marks[WARM_UP_RUNS:]).mean() / PACKET_SECONDS)


def _resident_bytes() -> int:
    """qemu lists only the guest's mappings, so the emulator's own memory stays out of this."""
    pages = 0
    with Path("/proc/self/pagemap").open("rb", buffering=0) as pagemap:
        for line in Path("/proc/self/maps").read_text().splitlines():
            first, last = (int(address, 16) // mmap.PAGESIZE for address in line.split()[0].split("-"))
            entries = np.frombuffer(os.pread(pagemap.fileno(), 8 * (last - first), 8 * first), np.int64)
            pages += int(np.count_nonzero(entries < 0))  # the top bit marks a page that is present
    return pages * mmap.PAGESIZE


def _passes_self_test(model: Model) -> bool:
    try:
        self_test(model)
    except EdgeError:
        return False
    return True


JOBS: dict[str, Callable[..., Any]] = {"graphs": count_graphs, "listening": count_listening}

if __name__ == "__main__":
    try:
        print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
    except Exception as error:  # onnxruntime's errors share no base class
        sys.exit(f"{type(error).__name__}: {error}")

"""Times the trainer, and prints Markdown tables: python benchmarks/training.py CORPUS [--only PART]"""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import numpy as np
import psutil
from sklearn.mixture import GaussianMixture
from tables import table
from threadpoolctl import threadpool_limits

from trainer import gmm
from trainer.augment import Acoustics
from trainer.background import extract_frames, feature_centres
from trainer.corpus import Recording, by_speaker, read_corpora
from trainer.extract import FrontEnd
from trainer.graphs.features import add_frames
from trainer.graphs.signal import Signal
from trainer.graphs.tensor import Builder
from trainer.plan import Plan
from trainer.rows import Rows, spread_over
from trainer.ubm import fit_ubm, grow
from trainer.workers import ONE_THREAD, running_on

UBM_FRAMES = 100_000
COMMANDS = {
    "train": ("train", "--false-accept", "0.2"),
    "evaluate": ("evaluate", "default"),
    "select-features": ("select-features", "--families", "mfcc"),
    "analyze": ("analyze",),
}
PARTS = "ubm", "extraction", *COMMANDS, "deploy"
LOCAL_SSH = """sh -c 'eval "$3"' ssh"""  # called as: ssh -- HOST COMMAND

Row = Sequence[object]


def on_one_core() -> AbstractContextManager[None]:
    return running_on(lambda calls: (call() for call in calls))


def extracted(recordings: Sequence[Recording], path: Path) -> Rows:
    """With the default plan."""
    signal = Signal(Builder(), Plan().framing)
    add_frames(signal, Plan().features, feature_centres(recordings[:1], Plan()))
    return extract_frames(recordings, FrontEnd.of(signal), Acoustics(16000), 0, path)


def ubm(recordings: Sequence[Recording], sidekit: Path | None, folder: Path) -> Iterator[Row]:
    """On one thread."""
    source, rows, gaussians = extracted(recordings, folder / "all"), Rows(folder / "some"), Plan().gaussians
    frames = spread_over(source, sum(source.lengths), UBM_FRAMES)
    rows.add(frames)
    rows.save()
    results = {}
    with threadpool_limits(1), on_one_core():
        for name, fit in {
            "voxverify": lambda: fit_ubm(rows, gaussians, 0),
            "voxverify, without its passes over all frames": lambda: grow(rows, gaussians, 0),
        }.items():
            start, model = time.process_time(), fit()
            results[name] = time.process_time() - start, gmm.log_likelihoods(model, frames).mean()
        start = time.process_time()
        theirs = GaussianMixture(gaussians, covariance_type="diag", random_state=0).fit(frames)
        results["scikit-learn, with its defaults"] = time.process_time() - start, theirs.score(frames)
    ours, target = results["voxverify"]
    if sidekit:
        np.save(folder / "frames.npy", frames)
        arguments = Path(__file__).with_name("sidekit_ubm.py"), folder / "frames.npy", gaussians, target
        printed = subprocess.check_output([sidekit, *map(str, arguments)], env=os.environ | ONE_THREAD)
        early, late = np.array(printed.split()[-4:], float).reshape(2, 2)
        results |= {"SIDEKIT, with its defaults": early, "SIDEKIT, run on to our likelihood": late}
    for name, (seconds, likelihood) in results.items():
        size = f"{len(frames)} × {frames.shape[1]}"
        yield name, size, f"{seconds:.1f}", f"{seconds / ours:.1f}", f"{likelihood:.3f}"


def extraction(recordings: Sequence[Recording], folder: Path) -> Iterator[Row]:
    def speed(name: str) -> Row:
        start, cpu, audio = time.perf_counter(), time.process_time(), sum(r.seconds for r in recordings)
        extracted(recordings, folder / name)
        return round(audio / (time.perf_counter() - start)), time.process_time() - cpu

    extracted(recordings[: len(recordings) // 4], folder / "warm")  # starts the workers
    with on_one_core():
        yield 1, *speed("one")
    yield os.cpu_count(), *speed("every")


def measured(*arguments: object, **environment: str) -> np.ndarray:
    """Wall-clock seconds, CPU seconds and peak MB of a trainer command with all its processes."""
    start, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    command = [sys.executable, "-m", "trainer", *map(str, arguments)]
    with tempfile.TemporaryFile() as log:
        child = psutil.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        while child.poll() is None:
            with suppress(psutil.Error):  # PSS counts a shared page once
                peak = max(peak, sum(each.memory_full_info().pss for each in [child, *child.children(True)]))
            time.sleep(0.2)
        if child.returncode:
            log.seek(0)
            sys.exit(log.read().decode())
    return np.array([time.perf_counter() - start, sum(os.times()[2:4]) - cpu, peak / 2**20])


def data_folder(folder: Path, recordings: Sequence[Recording], seconds: float) -> Path:
    """In Kaldi's form, which can take the start of each file."""
    folder.mkdir()
    for name, line in {"wav.scp": "{0} {1}\n", "utt2spk": "{0} {0}\n", "segments": "{0} {0} 0 {2}\n"}.items():
        (folder / name).write_text("".join(line.format(n, r.path, seconds) for n, r in enumerate(recordings)))
    return folder


def commands(parts: Sequence[str], small: Path, large: Path, folder: Path) -> Iterator[Row]:
    for part in parts:
        if part == "deploy":
            options = "here", "--ssh", LOCAL_SSH, "--edge", Path(sys.executable).with_name("edge")
            runs = [measured(part, model, *options, XDG_DATA_HOME=str(folder)) for model in ("tiny", "default")]
            label = "`deploy` of `tiny` and `default`, to a local shell"
        else:
            runs = [measured(*COMMANDS[part], corpus, "-o", corpus / part) for corpus in (small, large)]
            label = f"`{' '.join(COMMANDS[part])}`"
        yield label, *(f"{a:.1f} / {b:.1f} ({b / a:.2f}×)" for a, b in zip(*runs, strict=True))


def main(args: Namespace, folder: Path) -> None:
    longest = [max(own, key=lambda r: r.seconds) for own in by_speaker(read_corpora([args.corpus])).values()]
    chosen = [recording for recording in longest if recording.seconds >= args.seconds][: 10 * args.speakers]
    if len(chosen) < 10 * args.speakers:
        sys.exit(f"Only {len(chosen)} speakers have a file of {args.seconds} s. Lower --speakers or --seconds.")
    small = data_folder(folder / "small", chosen[::10], args.seconds)
    large = data_folder(folder / "large", chosen, args.seconds)
    parts = args.only or PARTS
    if "ubm" in parts:
        heading = (
            f"UBM of {Plan().gaussians} Gaussians",
            "frames",
            "CPU seconds",
            "times ours",
            "log-likelihood per frame",
        )
        table(heading, ubm(read_corpora([large]), args.sidekit, folder))
    if "extraction" in parts:
        heading = "Extraction, cores", "seconds of audio per second", "CPU seconds in the main process"
        table(heading, extraction(read_corpora([large]), folder))
    if timed := [part for part in parts if part not in ("ubm", "extraction")]:
        sizes = f"{args.speakers} / {10 * args.speakers} speakers of {args.seconds} s"
        table((f"Command, on {sizes}", "seconds", "CPU seconds", "peak MB"), commands(timed, small, large, folder))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="with ten times --speakers who each have a file of --seconds")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part; may be repeated")
    parser.add_argument("--speakers", type=int, default=10, help="in the small corpus (10)")
    parser.add_argument("--seconds", type=int, default=24, help="of each speaker (24)")
    parser.add_argument("--sidekit", metavar="PYTHON", type=Path, help="a Python that has SIDEKIT, to time it too")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))

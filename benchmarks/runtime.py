"""Times each feature of the runtime through each interface: python benchmarks/runtime.py [MODEL]

It needs the `formats` and `serve` extras, and prints Markdown. Times are CPU times, and the least of several rounds.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from processes import EDGE, IMPORTS, Cost, cost, serving_seconds
from recordings import ENROLMENT, LOSSY, PLAIN, RATE, chunked, hiss, talk, write
from tables import table
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event

from edge import Enroller, Model, Profile, Verifier, read_audio

ROUNDS, SHORT, LONG, CROWD = 5, 3, 60, 100
USUAL = 0.08, RATE, 1  # a chunk's seconds, rate and channels
CHUNKS = {"80 ms": USUAL, "10 ms": (0.01, RATE, 1), "10 s": (10, RATE, 1), "48 kHz stereo": (0.08, 48000, 2)}
FRAMES = "read `frame_llrs` too"

Chunks = list[np.ndarray]
Job = Callable[[Chunks], object]


def scoring(model: Model, profiles: list[Profile], rate: int, read: str | None = None) -> Job:
    """No early decision cuts the work short. `read` names a field to read from every decision."""
    verifier = Verifier(model, profiles, sample_rate=rate, early=False)

    def score(chunks: Chunks) -> None:
        verifier.reset()
        for decision in map(verifier.feed, chunks):
            if read:
                len(getattr(decision, read))
        verifier.finish()

    return score


def listening(model: Model, profiles: list[Profile], rate: int) -> Job:
    verifier = Verifier(model, profiles, sample_rate=rate)
    return lambda chunks: list(verifier.listen(chunks))


def enrol(model: Model, rate: int, chunks: Chunks) -> Profile:
    enroller = Enroller(model, sample_rate=rate)
    for chunk in chunks:
        enroller.feed(chunk)
    return enroller.profile("owner")


def ms_per_second(job: Job, samples: np.ndarray, form: tuple[float, int, int]) -> float:
    chunks, times = chunked(samples, *form), []
    for _ in range(ROUNDS):
        start = time.process_time()
        job(chunks)
        times.append(time.process_time() - start)
    return 1000 * min(times) * RATE / len(samples)


def api(model: Model, crowd: list[Profile]) -> tuple[float, float, float]:
    """The most that other chunks add, and the most that the crowd multiplies by: without `frame_llrs`, and with."""
    features: dict[str, tuple[Callable[..., Job], Callable[[float], np.ndarray]]] = {
        "score once": (scoring, talk),
        "score every block": (partial(scoring, read="scores"), talk),
        FRAMES: (partial(scoring, read="frame_llrs"), talk),
        "listen to talk": (listening, talk),
        "listen to a quiet room": (listening, hiss),
    }
    rows = {}
    for label, (job, sound) in features.items():
        rows[label] = [ms_per_second(job(model, crowd[:1], form[1]), sound(LONG), form) for form in CHUNKS.values()]
        rows[label].append(ms_per_second(job(model, crowd[:1], RATE), sound(SHORT), USUAL))
        rows[label].append(ms_per_second(job(model, crowd, RATE), sound(LONG), USUAL))
    enrolling = [ms_per_second(partial(enrol, model, form[1]), talk(24), form) for form in CHUNKS.values()]
    header = "API: CPU ms per audio second", *CHUNKS, f"only {SHORT} s", f"{CROWD} profiles"
    table(header, [*([label, *row] for label, row in rows.items()), ["enrol", *enrolling, "", ""]])
    added = max(max(row[: len(CHUNKS)]) - row[0] for row in [*rows.values(), enrolling])
    ratios = {label: row[-1] / row[0] for label, row in rows.items()}
    with_frames = ratios.pop(FRAMES)
    return added, max(ratios.values()), with_frames


def proxy(options: list[Sequence[object]]) -> tuple[float, float]:
    """`options` are for one profile, and for the crowd. Gives what chunks add, and what the crowd multiplies by."""

    def request(seconds: int, form: tuple[float, int, int]) -> list[Event]:
        _, rate, channels = form
        chunks = [AudioChunk(rate, 2, channels, chunk.tobytes()) for chunk in chunked(talk(seconds), *form)]
        return [AudioStart(rate, 2, channels).event(), *map(AudioChunk.event, chunks), AudioStop().event()]

    cases = [*((LONG, form) for form in CHUNKS.values()), (SHORT, USUAL)]
    requests = [request(*case) for case in cases] * 3
    spent = np.array([asyncio.run(serving_seconds(each, requests)) for each in options])
    one, crowd = 1000 * spent.reshape(2, -1, len(cases)).min(1) / [seconds for seconds, _ in cases]
    header = "`edge serve`: CPU ms per audio second", *CHUNKS, f"only {SHORT} s"
    table(header, [["1 profile", *one], [f"{CROWD} profiles", *crowd]])
    return max(one[: len(CHUNKS)]) - one[0], max(crowd / one)


def commands(options: list[Sequence[object]], folder: Path) -> tuple[float, float]:
    """`edge verify` against the imports, and the most that the crowd multiplies by."""
    clips = {seconds: write(folder / f"{seconds}.wav", "WAV", seconds) for seconds in (SHORT, LONG, 3600)}
    runs: dict[str, tuple[int, *tuple[object, ...]]] = {
        f"`edge verify`, {SHORT} s": (ROUNDS, "verify", clips[SHORT]),
        "`edge listen`, one minute": (2, "listen", clips[LONG]),
        "`edge listen`, one hour": (1, "listen", clips[3600]),
        "`edge enroll --replace`": (2, "enroll", "0", "--replace", ENROLMENT),
    }
    imports = min(cost(IMPORTS) for _ in range(ROUNDS))
    costs = {
        label: [min(cost(EDGE, *argv, *each) for _ in range(rounds)) for each in options]
        for label, (rounds, *argv) in runs.items()
    }

    def cells(each: Cost) -> tuple[float, int]:
        return each.seconds, round(each.megabytes)

    rows = [[label, *cells(one), *cells(crowd)] for label, (one, crowd) in costs.items()]
    header = "Process", "CPU s", "peak MB", f"CPU s, {CROWD} profiles", f"peak MB, {CROWD} profiles"
    table(header, [["import numpy and onnxruntime", *cells(imports), "", ""], *rows])
    verifying = next(iter(costs.values()))[0].seconds
    return verifying / imports.seconds, max(crowd.seconds / one.seconds for one, crowd in costs.values())


def containers(options: Sequence[object], folder: Path) -> float:
    """The most memory that an hour takes beyond a minute."""
    costs: dict[str, list[Cost]] = {}
    for seconds in (60, 3600):
        for container in (*PLAIN, *LOSSY):
            path = write(folder / "audio", container, seconds)
            costs.setdefault(container, []).append(cost(EDGE, "listen", path, *options))
        path = write(folder / "audio", "WAV", seconds)
        for label, raw in (("WAV from a pipe", ()), ("raw from a pipe", ("--rate", RATE))):
            costs.setdefault(label, []).append(cost(EDGE, "listen", "-", *raw, *options, piped=path))
    rows = [
        [label, round(minute.megabytes), round(hour.megabytes), 1000 * (hour.seconds - minute.seconds) / 3540]
        for label, (minute, hour) in costs.items()
    ]
    table(("`edge listen`, 16 kHz mono", "peak MB, one minute", "peak MB, one hour", "CPU ms per audio second"), rows)
    return max(hour.megabytes - minute.megabytes for minute, hour in costs.values())


def main(name: str = "default") -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    model = Model.load(name)
    owner = enrol(model, RATE, [read_audio(ENROLMENT)[0]])
    crowd = [replace(owner, name=str(number)) for number in range(CROWD)]
    added, deciding, with_frames = api(model, crowd)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options: list[Sequence[object]] = []
        for count in (1, CROWD):
            for profile in crowd[:count]:
                profile.save(folder / str(count) / f"{profile.name}.profile")
            options.append(("--model", name, "--profiles", folder / str(count)))
        added_in_proxy, in_proxy = proxy(options)
        start, in_commands = commands(options, folder)
        growth = containers(options[0], folder)
    targets = [
        ["CPU ms per audio second that other chunks or 48 kHz stereo add, in the API", 0.5, added],
        ["the same in `edge serve`, where each chunk is a network message", 0.5, added_in_proxy],
        [f"{CROWD} profiles, times the CPU of one", 3.0, max(deciding, in_proxy, in_commands)],
        ["the same if every `frame_llrs` is read", 3.0, with_frames],
        ["MB that an hour takes beyond a minute", 20.0, growth],
        [f"`edge verify` on {SHORT} s, times the CPU of importing numpy and onnxruntime", 2.0, start],
    ]
    table(("Target", "at most", "worst above"), targets)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Tries the promise with flawed microphones, moves and other sounds: python benchmarks/microphones.py MODEL...

It needs VOXVERIFY_SPEECH, and prints Markdown. The flaws are written apart from those that the trainer rehearses.
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial, reduce
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import butter, fftconvolve, sosfilt
from tables import table

from edge import Enroller, Model, Profile, Verifier, read_audio

RATE, LEVEL, IMPOSTOR_ATTEMPTS = 16000, 0.04, 4000
SPEECH = Path(os.environ["VOXVERIFY_SPEECH"])
TRIALS = SPEECH / "trials"

Change = Callable[[np.ndarray], np.ndarray]


def read(path: Path) -> np.ndarray:
    return read_audio(path)[0]


def scenes() -> dict[str, tuple[list[Change], list[Change]]]:
    """What is done to the enrolments, and what to the attempts."""
    rng = np.random.default_rng(0)
    responses = [read(path) for path in sorted(TRIALS.glob("rooms/meeting/*"))]
    tap, dishes = (read(TRIALS / "noise" / f"{name}.flac") for name in ("running_tap", "doing_the_dishes"))

    def over(noise: np.ndarray, down_db: float) -> Change:
        def mixed(speech: np.ndarray) -> np.ndarray:
            part = noise[rng.integers(len(noise) - len(speech)) :][: len(speech)]
            return speech + part * speech.std() / part.std() * 10 ** (-down_db / 20)

        return mixed

    def sampled(rate: int) -> Change:
        return lambda speech: soxr.resample(soxr.resample(speech, RATE, rate), rate, RATE)

    def clipped(speech: np.ndarray) -> np.ndarray:
        return np.clip(speech, -1.25 * speech.std(), 1.25 * speech.std())

    def in_room(speech: np.ndarray) -> np.ndarray:
        return fftconvolve(speech, responses[rng.integers(len(responses))])[: len(speech)]

    thin = partial(sosfilt, butter(4, 500, "high", fs=RATE, output="sos"))
    dull = partial(sosfilt, butter(2, 1500, fs=RATE, output="sos"))
    microphones: dict[str, list[Change]] = {
        "sampled at 8 kHz": [sampled(8000)],
        "sampled at 8 kHz, then hiss 26 dB down": [sampled(8000), over(rng.standard_normal(60 * RATE), 26)],
        "sampled at 11 kHz": [sampled(11025)],
        "high-pass at 500 Hz": [thin],
        "low-pass at 1.5 kHz": [dull],
        "clipped at 1.25 deviations": [clipped],
        "a running tap, 5 dB down": [over(tap, 5)],
        "dishes, 5 dB down": [over(dishes, 5)],
        "a meeting room, dishes 8 dB down": [in_room, over(dishes, 8)],
        "high-pass, then clipped": [thin, clipped],
        "low-pass, then a tap 10 dB down": [dull, over(tap, 10)],
        "a tap 10 dB down, then low-pass": [over(tap, 10), dull],
        "a tap 10 dB down, then sampled at 8 kHz": [over(tap, 10), sampled(8000)],
        "a meeting room and a tap 15 dB down, at 8 kHz": [in_room, over(tap, 15), sampled(8000)],
    }
    return {name: (changes, changes) for name, changes in microphones.items()} | {
        "enrolled close up, heard across a room": ([], [in_room, over(dishes, 15)]),
        "enrolled across a room, heard close up": ([in_room, over(dishes, 15)], []),
        "enrolled in quiet, heard over a tap": ([], [over(tap, 15)]),
        "the same, both across a room": ([in_room], [in_room, over(tap, 15)]),
    }


def heard(sound: np.ndarray, changes: list[Change]) -> np.ndarray:
    sound = reduce(lambda x, change: change(x), changes, sound)
    return np.clip(LEVEL * sound / sound.std(), -1, 1).astype(np.float32)


def enrolled(model: Model, corpus: str, changes: list[Change]) -> Iterator[Profile]:
    for path in sorted(TRIALS.glob(f"{corpus}/*/enroll/*")):
        enroller = Enroller(model, sample_rate=RATE)
        enroller.feed(heard(read(path), changes))
        yield enroller.profile(path.parts[-3])


def accepts(verifier: Verifier, clip: np.ndarray) -> bool:
    verifier.reset()
    verifier.feed(clip)
    return verifier.finish().outcome == "accept"


def through(model: Model, before: list[Change], after: list[Change]) -> str:
    """Everyone enrols through the same microphone, and then speaks through it."""
    verifiers = {p.name: Verifier(model, [p], sample_rate=RATE) for p in enrolled(model, "studio", before)}
    clips = [(path.parts[-3], heard(read(path), after)) for path in sorted(TRIALS.glob("studio/*/test/*"))]
    pairs = [(verifier, clip) for who, clip in clips for name, verifier in verifiers.items() if name != who]
    chosen = np.random.default_rng(0).permutation(len(pairs))[:IMPOSTOR_ATTEMPTS]
    impostors = np.mean([accepts(*pairs[index]) for index in chosen])
    owners = np.mean([accepts(verifiers[who], clip) for who, clip in clips])
    return f"{100 * impostors:.2f} / {100 * owners:.0f}"


def other_sounds() -> Iterator[np.ndarray]:
    """Three seconds each, after a quiet second: recorded noise, then tunes of plucked, held or pure notes."""
    rng, time = np.random.default_rng(0), np.arange(RATE // 4) / RATE

    def tune(overtones: int, decay: float) -> np.ndarray:
        pitches = 110 * 2 ** (rng.integers(36, size=(12, 1)) / 12)
        notes = sum(np.sin(2 * np.pi * n * pitches * time) / n for n in range(1, overtones + 1))
        return (notes * np.exp(-decay * time)).ravel()

    recordings = [read(path) for path in sorted([*SPEECH.glob("noise/*.opus"), *TRIALS.glob("noise/*.flac")])]
    sounds = [sound[rng.integers(len(sound) - 3 * RATE) :][: 3 * RATE] for sound in recordings for _ in range(8)]
    sounds += [tune(overtones, decay) for overtones in (1, 4, 8) for decay in (0, 4, 12) for _ in range(3)]
    for sound in sounds:
        yield np.append(rng.normal(0, 1e-4, RATE), heard(sound, [])).astype(np.float32)


def without_speech(model: Model) -> str:
    profiles = [profile for corpus in ("studio", "books") for profile in enrolled(model, corpus, [])]
    verifiers, sounds = [Verifier(model, [profile], sample_rate=RATE) for profile in profiles], list(other_sounds())
    accepted = [accepts(verifier, sound) for verifier in verifiers for sound in sounds]
    return f"{sum(accepted)} of {len(accepted)}"


def main(*names: str) -> None:
    models, columns = [Model.load(name) for name in names], [f"`{name}`" for name in names]
    cells = [[through(model, *scene) for scene in scenes().values()] for model in models]
    table(("Impostors / owners accepted, %", *columns), zip(scenes(), *cells, strict=True))
    table(("", *columns), [("Other sounds accepted", *map(without_speech, models))])


if __name__ == "__main__":
    main(*sys.argv[1:] or ["default"])

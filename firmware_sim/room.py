"""The sound at the microphone: a scenario's timeline over the room's own noise."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np
import soxr

from edge import read_audio
from edge.blocks import BLOCK_SECONDS
from edge.tables import require
from firmware_sim.scenario import LONGEST_SECONDS, Scenario, Step

# Whole blocks of the runtime, so that a clip which repeats at a multiple of this meets the very same conditions.
NOISE_LOOP_SECONDS = 20 * BLOCK_SECONDS
NOISE_DB = -40.0
MOST_EVENTS = 100_000


@dataclass(frozen=True, eq=False)
class Event:
    """One playing of a step."""

    step: Step
    start: float
    end: float
    samples: np.ndarray = field(repr=False)  # looped for as long as the event lasts

    @property
    def label(self) -> str:
        return self.step.speaker or ("silence" if self.step.noise is None else "noise")

    def overlap(self, start: float, end: float) -> float:
        return min(end, self.end) - max(start, self.start)


class Room:
    """Sampled at the card's true rate, so a drifting card hears speech slightly slow or fast, as a real one does."""

    def __init__(self, scenario: Scenario) -> None:
        self._rate, self._random = scenario.card.true_rate, np.random.default_rng(scenario.seed)
        self._floor = _at_level(self._white_noise(), scenario.room_db)
        self.events = sorted(self._laid_out(scenario.timeline), key=lambda event: event.start)
        self._starts = [event.start for event in self.events]
        self._longest = max(event.end - event.start for event in self.events)

    def during(self, start: float, end: float) -> list[Event]:
        nearby = self.events[bisect_left(self._starts, start - self._longest) : bisect_left(self._starts, end)]
        return [event for event in nearby if event.end > start]

    def sound(self, first: int, count: int) -> np.ndarray:
        """[count] float32, from the card's sample number `first` on."""
        mix = _looped(self._floor, first, count).copy()
        for event in self.during(first / self._rate, (first + count) / self._rate):
            onset = round(event.start * self._rate)
            start, end = max(first, onset), min(first + count, onset + round((event.end - event.start) * self._rate))
            if start < end:
                mix[start - first : end - first] += _looped(event.samples, start - onset, end - start)
        return mix

    def _laid_out(self, steps: tuple[Step, ...]) -> list[Event]:
        count = sum(step.times for step in steps)
        require(count <= MOST_EVENTS, "The timeline", f"at most {MOST_EVENTS} events", count)
        events: list[Event] = []
        cursor = 0.0
        for step in steps:
            samples = self._samples(step)
            seconds = (step.silence or step.noise or 0.0) if step.speaker is None else len(samples) / self._rate
            first = cursor if step.at is None else step.at
            starts = [first + index * (step.every or seconds) for index in range(step.times)]
            events += [Event(step, start, start + seconds, samples) for start in starts]
            cursor = events[-1].end
            require(cursor <= LONGEST_SECONDS, "The timeline", f"at most {LONGEST_SECONDS} s long", cursor)
        return events

    def _samples(self, step: Step) -> np.ndarray:
        if step.silence is not None:
            return np.zeros(1, np.float32)
        if step.audio is None:
            return _at_level(self._white_noise(), NOISE_DB if step.level_db is None else step.level_db)
        samples, rate = read_audio(step.audio)
        samples = soxr.resample(samples, rate, self._rate)
        require(len(samples) > 0, step.audio, "at least one sample long", samples)
        return samples if step.level_db is None else _at_level(samples, step.level_db)

    def _white_noise(self) -> np.ndarray:
        return self._random.standard_normal(round(NOISE_LOOP_SECONDS * self._rate), np.float32)


def _at_level(samples: np.ndarray, decibels: float) -> np.ndarray:
    """RMS, relative to full scale. Digital silence stays as it is."""
    return samples * (10 ** (decibels / 20) / (float(samples.std()) or 1))


def _looped(samples: np.ndarray, first: int, count: int) -> np.ndarray:
    first %= len(samples)
    if first + count <= len(samples):
        return samples[first : first + count]
    return samples[np.arange(first, first + count) % len(samples)]

"""Turns a speaker's speech into a profile."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge import quality, take
from edge.detector import CELL_RATE
from edge.errors import EdgeError
from edge.graph import SPEAKERS
from edge.model import Model
from edge.pipeline import Pipeline
from edge.profile import MOST_TAKES, Profile

LEAST_SECONDS, ENOUGH_SECONDS = 5.0, 15.0
LEAST_ADDED_SECONDS = 2.0


class Enroller:
    """Records one take. With `extend`, the take is added to those of that profile.

    `profile()` lists its doubts in `warnings`, among them a voice that is close to one of `others`.
    """

    def __init__(
        self, model: Model, *, sample_rate: int, extend: Profile | None = None, others: Sequence[Profile] = ()
    ) -> None:
        if extend is not None and not extend.takes:
            raise EdgeError(f"Cannot add to {extend.name!r}: its speech was discarded. Enrol it afresh.")
        if extend is not None and len(extend.takes) >= MOST_TAKES:
            raise EdgeError(f"Cannot add to {extend.name!r}: it has {MOST_TAKES} takes already. Enrol it afresh.")
        self._model, self._others = model, others
        self._earlier = extend.takes if extend else ()
        self._recorder = take.Recorder(model, sample_rate)
        self.warnings: list[str] = []

    def feed(self, samples: np.ndarray) -> float:
        """Returns the progress, 0 to 1. Speech after 1 still helps, until the take is 30 s long."""
        self._recorder.feed(samples)
        return 1.0 if self._recorder.full else min(1.0, self._recorder.speech_seconds / ENOUGH_SECONDS)

    def profile(self, name: str, keep_audio: bool = True) -> Profile:
        latest = self._recorder.take()
        heard, needed = self._recorder.speech_seconds, LEAST_ADDED_SECONDS if self._earlier else LEAST_SECONDS
        if heard < needed:
            raise EdgeError(
                f"Enrolment heard {heard:.1f} s of speech and needs {needed:g} s. "
                "Speak for longer, or closer to the microphone."
            )
        profile = _from_takes(name, (*self._earlier, latest), self._model)
        others = [
            rebuilt(other, self._model)
            for other in self._others
            if other.name != name and (other.takes or other.fingerprint == self._model.fingerprint)
        ]
        self.warnings = quality.doubts(self._model, take.decode(latest), others)
        return profile if keep_audio else replace(profile, takes=())


def rebuilt(profile: Profile, model: Model) -> Profile:
    """The profile as `model` makes it: the very same object if that model made it."""
    shapes = {name: list(tensor.shape) for name, tensor in profile.voiceprint.items()}
    wanted = {name: [1, *shape[1:]] for name, shape in model.graph("scoring").inputs.items() if shape[0] == SPEAKERS}
    if profile.fingerprint == model.fingerprint and wanted.items() <= shapes.items():
        return profile
    if not profile.takes:
        raise EdgeError(
            f"The profile {profile.name!r} was made by another model, and its speech was discarded. "
            "Enrol it again, or use that model."
        )
    return _from_takes(profile.name, profile.takes, model)


def _from_takes(name: str, takes: tuple[bytes, ...], model: Model) -> Profile:
    pipeline = Pipeline(model.graph, take.RATE)
    cells = sum(sum(pipeline.hear(take.decode(flac))) for flac in takes)
    if not cells:
        raise EdgeError(f"The model finds no speech in the profile {name!r}. Enrol it again.")
    return Profile(name, model.fingerprint, cells / CELL_RATE, pipeline.voiceprint(), takes)

"""What the workers do: enrol, score and decide, as a device would."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from edge import Decision, Model, Profile, Verifier, take
from edge.enroller import rebuilt
from edge.install import model_files
from trainer.evaluation.protocol import MOST_RIVALS, Enrolment, Test
from trainer.skips import skip

_model = lru_cache(maxsize=1)(Model.load)
_profile = lru_cache(maxsize=MOST_RIVALS)(Profile.load)


@dataclass(frozen=True)
class Device:
    """A copy of the model, and a profile for each enrolment, in a folder that lasts for one run."""

    folder: Path

    def install(self, model: Model) -> None:
        for name, content in model_files(model).items():
            (self.folder / name).write_bytes(content)

    def store(self, index: int, profile: Profile) -> None:
        replace(profile, name=str(index)).save(self._path(index))

    def enrol(self, enrolment: Enrolment, least_seconds: float) -> Profile | None:
        """As `Enroller` does it, whose own least amount of speech is fixed."""
        model = self._model()
        recorder = take.Recorder(model, model.sample_rate)
        recorder.feed(enrolment.audio())
        speech = recorder.take()
        if recorder.speech_seconds < least_seconds:
            skip(f"enrolment(s) with under {least_seconds:g} s of speech", enrolment.name)
            return None
        return replace(rebuilt(Profile("new", "", 0, {}, (speech,)), model), takes=())

    def score(self, test: Test) -> np.ndarray:
        """[clips, rivals], with NaN for a clip that holds too little speech."""
        verifier, clips = self._verifier(dict.fromkeys(test.rivals), early=False), test.clips()
        scores = np.full((len(clips), len(test.rivals)), np.nan, np.float32)
        if not clips:
            skip("test(s) of speakers whose enrolment takes all their speech", test.name)
        for index, clip in enumerate(clips):
            if answer := _attempt(verifier, clip).scores:
                scores[index] = [answer[str(rival)] for rival in test.rivals]
            else:
                skip("clip(s) with too little speech", f"{test.name} (clip {index + 1})")
        return scores

    def decide(self, test: Test, attempts: Iterable[tuple[int, int]], rates: Sequence[float]) -> list[int]:
        """For each clip and enrolment: at how many of the falling rates a device with that one profile accepts.

        What one rate rejects, every lower one rejects too.
        """
        clips, verifier = (
            test.clips(),
            lru_cache(maxsize=8)(lambda rival, rate: self._verifier([rival], false_accept=rate)),
        )

        def accepts(clip: int, rival: int) -> int:
            outcomes = (_attempt(verifier(rival, rate), clips[clip]).outcome == "accept" for rate in rates)
            return sum(takewhile(bool, outcomes))

        return [accepts(*attempt) for attempt in attempts]

    def _model(self) -> Model:
        self.folder.stat()  # names the folder, on a worker that cannot see it
        return _model(self.folder)

    def _verifier(self, rivals: Iterable[int], **options: Any) -> Verifier:
        model = self._model()
        return Verifier(model, map(_profile, map(self._path, rivals)), sample_rate=model.sample_rate, **options)

    def _path(self, index: int) -> Path:
        return self.folder / f"{index}.profile"


def _attempt(verifier: Verifier, clip: np.ndarray) -> Decision:
    verifier.reset()
    verifier.feed(clip)
    return verifier.finish()

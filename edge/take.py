"""A take: one sitting's enrolment speech, kept in a form that any model can start from."""

from collections import deque
from io import BytesIO

import numpy as np

from edge.blocks import BLOCK_SECONDS, Blocker
from edge.detector import CELL_RATE, Detector
from edge.errors import EdgeError
from edge.model import Model

RATE = 16000
LONGEST_SECONDS = 30
PAUSE_BLOCKS = 4  # of a longer pause only the end is kept: the detector needs it for the noise floor


class Recorder:
    """Keeps the first 30 s of what it is fed, less the long pauses."""

    def __init__(self, model: Model, sample_rate: int) -> None:
        self._block = np.zeros(round(BLOCK_SECONDS * RATE), np.float32)
        self._blocker = Blocker(self._block, sample_rate, RATE)
        self._detector = Detector(model.graph("voice"), RATE)
        self._kept: list[np.ndarray] = []
        self._pause: deque[np.ndarray] = deque(maxlen=PAUSE_BLOCKS)
        self.speech_seconds = 0.0

    @property
    def full(self) -> bool:
        return len(self._kept) >= round(LONGEST_SECONDS / BLOCK_SECONDS)

    def feed(self, samples: np.ndarray) -> None:
        for count in self._blocker.push(samples):
            if self.full:
                return
            self._keep(self._block[:count])

    def take(self) -> bytes:
        """As FLAC. With 24 bits, rounding loses nothing of even very quiet speech."""
        import soundfile

        rest = [self._block[:count].copy() for count in self._blocker.flush()]
        for block in rest:
            self._keep(block)
        samples = np.concatenate([self._block[:0], *self._kept, *self._pause])[: LONGEST_SECONDS * RATE]
        # soundfile scales floats differently in and out, so integers keep 16-bit input exact.
        levels = np.clip(np.rint(samples * 2**23), -(2**23), 2**23 - 1).astype(np.int32) << 8
        soundfile.write(file := BytesIO(), levels, RATE, "PCM_24", format="FLAC")
        return file.getvalue()

    def _keep(self, block: np.ndarray) -> None:
        self._pause.append(block.copy())
        if cells := sum(self._detector.push(block)):
            self.speech_seconds += cells / CELL_RATE
            self._kept += self._pause
            self._pause.clear()


def decode(take: bytes) -> np.ndarray:
    import soundfile

    try:
        with soundfile.SoundFile(BytesIO(take)) as sound:
            if (sound.format, sound.samplerate, sound.channels) == ("FLAC", RATE, 1):
                return sound.read(LONGEST_SECONDS * RATE, "float32")
        cause = "it is not mono FLAC at 16 kHz"
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
    raise EdgeError(f"The speech in a profile is damaged ({cause}). Enrol again.")

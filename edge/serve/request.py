"""One client's request for a transcript."""

from collections.abc import AsyncIterator

import numpy as np
from wyoming.audio import AudioChunk, AudioChunkConverter
from wyoming.event import Event

from edge.blocks import HIGHEST_RATE, LOWEST_RATE, MOST_CHANNELS
from edge.errors import EdgeError
from edge.serve.link import Link

AUDIO = "audio-start", "audio-chunk", "audio-stop"
LONGEST_SECONDS = 120
FORMAT = {
    "rate": range(LOWEST_RATE, HIGHEST_RATE + 1),
    "width": range(1, 5),
    "channels": range(1, MOST_CHANNELS + 1),
}


class Request:
    """`opening` is the events up to and with `audio-start`."""

    def __init__(self, client: Link, opening: list[Event]) -> None:
        self._client, self.opening = client, opening
        self._format = _format(opening[-1])
        self.sample_rate = self._format[0]

    @classmethod
    async def read(cls, client: Link, first: Event) -> "Request":
        opening = [first, await client.expect(*AUDIO)] if first.type == "transcribe" else [first]
        if opening[-1].type != "audio-start":
            raise EdgeError("Audio came without `audio-start`.")
        return cls(client, opening)

    async def audio(self) -> AsyncIterator[tuple[Event, np.ndarray]]:
        """Each chunk until `audio-stop`, with its samples as int16 `[samples, channels]`."""
        converter, seconds = AudioChunkConverter(width=2), 0.0
        while (event := await self._client.expect("audio-chunk", "audio-stop")).type == "audio-chunk":
            # Otherwise the upstream would hear something else than what is judged.
            if _format(event) != self._format:
                raise EdgeError("The audio changes its format midway. Keep to that of `audio-start`.")
            chunk = AudioChunk.from_event(event)
            if len(chunk.audio) % (chunk.width * chunk.channels):
                raise EdgeError("A chunk of audio ends within a sample. Send whole samples.")
            if (seconds := seconds + chunk.seconds) > LONGEST_SECONDS:
                raise EdgeError(f"The audio lasts over {LONGEST_SECONDS} s. Send one command at a time.")
            yield event, np.frombuffer(converter.convert(chunk).audio, "<i2").reshape(-1, chunk.channels)


def _format(event: Event) -> list[int]:
    for key, allowed in FORMAT.items():
        if not (type(value := event.data.get(key)) is int and value in allowed):
            raise EdgeError(f"The audio's {key} must be from {allowed[0]} to {allowed[-1]}, not {value!r:.20}.")
    return [event.data[key] for key in FORMAT]

"""Both sides of the proxy, made of the wyoming package: a client, and a stand-in for speech-to-text."""

import asyncio
import zlib
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from threading import Thread

import numpy as np
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.event import read_event, write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info

from tests.edge.processes import line_with, started

ABOUT = {"attribution": Attribution("", ""), "installed": True, "description": None, "version": None}
MODEL = AsrModel("checksums", languages=["en"], **ABOUT)
INFO = Info([AsrProgram("stand-in", models=[MODEL], supports_transcript_streaming=True, **ABOUT)])


def pcm(samples):
    return np.rint(samples * 32767).astype("<i2").tobytes()


def words(audio):
    """What the stand-in makes of audio: proof that all of it arrived, and nothing else."""
    return f"heard {zlib.crc32(audio)}"


class Transcriber(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        audio, request = bytearray(), Transcribe()
        with suppress(OSError):
            while event := read_event(self.rfile):
                if event.type == "describe":
                    write_event(self.server.alter(INFO.event()), self.wfile)
                elif event.type == "transcribe":
                    request = Transcribe.from_event(event)
                elif event.type == "audio-start":
                    write_event(TranscriptChunk("too early").event(), self.wfile)
                elif event.type == "audio-chunk":
                    audio += event.payload or b""
                elif event.type == "audio-stop":
                    self.server.before_answering()
                    transcript = Transcript(words(audio), request.context, request.language)
                    write_event(self.server.alter(transcript.event()), self.wfile)
                    return


@contextmanager
def speech_to_text():
    """`before_answering` may be replaced. If it raises `OSError`, the service hangs up. So may `alter`."""
    with ThreadingTCPServer(("127.0.0.1", 0), Transcriber) as service:
        service.socket.listen(64)
        service.daemon_threads, service.before_answering = True, lambda: None
        service.alter = lambda event: event
        service.uri = f"tcp://127.0.0.1:{service.server_address[1]}"
        Thread(target=service.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield service
        finally:
            service.shutdown()


@contextmanager
def proxy(upstream, *options):
    with started("serve", "--json", "--uri", "tcp://:0", "--upstream", upstream, *options) as process:
        process.uri = line_with(b"Serving on", process.stderr).split()[-1].decode()
        yield process


def utterance(audio, rate=16000, width=2, channels=1, **transcribe):
    size = 1024 * width * channels
    chunks = [AudioChunk(rate, width, channels, audio[at : at + size]) for at in range(0, len(audio), size)]
    return [
        step.event() for step in (Transcribe(**transcribe), AudioStart(rate, width, channels), *chunks, AudioStop())
    ]


async def exchange(uri, events):
    """The first event that comes back."""
    async with AsyncClient.from_uri(uri, read_timeout=60) as client:
        for event in events:
            await client.write_event(event)
            await asyncio.sleep(0)  # lets other satellites in between
        return await client.read_event()


def send(uri, events):
    return asyncio.run(exchange(uri, events))


def say(uri, samples, **options):
    reply = send(uri, utterance(pcm(samples), **options))
    assert reply.type == "transcript", reply
    return Transcript.from_event(reply)

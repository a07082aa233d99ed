"""Takes connections. Each has a task of its own, and whatever goes wrong in one ends only that one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import replace

from wyoming.asr import Transcript
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong

from edge.errors import EdgeError
from edge.serve.link import Address, Link, upstream_link
from edge.serve.request import Request

MOST_CLIENTS = 64
REPLY_SECONDS = 600.0  # from a request's first event to its answer, so that a trickle holds no place for ever

log = logging.getLogger(__name__)


class Server:
    def __init__(self, upstream: Address, answer: Callable[[Request], Awaitable[Transcript]]) -> None:
        self._upstream, self._answer = upstream, answer
        self._clients = 0

    async def run(self, address: Address, ready: Callable[[Address], None], until: asyncio.Event | None = None) -> None:
        """`ready` is told where it listens, which for port 0 is known only then."""
        try:
            server = await asyncio.start_server(self._serve, *address)
        except OSError as error:
            raise EdgeError(f"Cannot listen on {address} ({error.strerror}). Choose another --uri.") from error
        with closing(server):
            ready(Address(*server.sockets[0].getsockname()[:2]))
            await (until or asyncio.Event()).wait()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Link(reader, writer, "The client")
        self._clients += 1
        with closing(writer), suppress(asyncio.CancelledError):  # asyncio would log it at every shutdown
            try:
                await self._converse(client)
            except Exception as error:
                text = str(error) if isinstance(error, EdgeError) else f"Unexpected {type(error).__name__}: {error}"
                log.warning("%s", text)
                await client.refuse(text)
            finally:
                self._clients -= 1

    async def _converse(self, client: Link) -> None:
        if self._clients > MOST_CLIENTS:
            raise EdgeError(f"There are {MOST_CLIENTS} clients already. Try again later.")
        while event := await client.read():
            try:
                reply = await asyncio.wait_for(self._reply(event, client), REPLY_SECONDS)
            except TimeoutError as error:
                raise EdgeError(f"A request was not finished in {REPLY_SECONDS:g} s.") from error
            if reply:
                await client.write(reply)

    async def _reply(self, event: Event, client: Link) -> Event | None:
        match event.type:
            case "describe":
                return (await self._info()).event()
            case "ping":
                return Pong(Ping.from_event(event).text).event()
            case "transcribe" | "audio-start" | "audio-chunk" | "audio-stop":
                return (await self._answer(await Request.read(client, event))).event()
        return None

    async def _info(self) -> Info:
        """The upstream's first speech-to-text program. No word may pass before all the audio has been judged."""
        async with upstream_link(self._upstream) as upstream:
            await upstream.write(Describe().event())
            programs = (await upstream.receive("info", Info.from_event)).asr
        if not programs:
            raise EdgeError(f"The service at {self._upstream} offers no speech-to-text. Check --upstream.")
        name = f"{programs[0].name} (voxverify)"
        return Info([replace(programs[0], name=name, supports_transcript_streaming=False, requires_external_vad=True)])

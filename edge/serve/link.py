"""One Wyoming connection, with a limit on every size and every wait."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import NamedTuple, TypeVar, cast
from urllib.parse import urlsplit

from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from edge.errors import EdgeError

LOOPBACK = "127.0.0.1"
PART_LIMIT = 2 << 20  # an event's data, or its payload: ten seconds of 48 kHz stereo
STALL_SECONDS = 30.0
MALFORMED = AttributeError, KeyError, TypeError, RecursionError  # what the package raises on odd JSON

Parsed = TypeVar("Parsed")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, uri: str) -> "Address":
        """Without a host it is loopback, not every interface."""
        with suppress(ValueError):
            parts = urlsplit(uri)
            if parts.scheme == "tcp" and parts.port is not None:
                return cls(parts.hostname or LOOPBACK, parts.port)
        raise EdgeError(f"{uri!r} is not an address of the form tcp://HOST:PORT.")

    def __str__(self) -> str:
        return f"tcp://[{self.host}]:{self.port}" if ":" in self.host else f"tcp://{self.host}:{self.port}"


class Link:
    """`peer` names the other end in messages. Every way in which it can fail is an `EdgeError`."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, peer: str) -> None:
        self._reader, self._writer, self._peer = reader, writer, peer

    async def read(self, seconds: float | None = None) -> Event | None:
        """None when the other end has finished, or has sent what is not Wyoming."""
        async with self._guarded(seconds or STALL_SECONDS):
            event = await async_read_event(cast(asyncio.StreamReader, _Limited(self._reader, self._peer)))
            return event and Event(event.type, {**(event.data or {})}, event.payload)  # `data` may be any JSON

    async def expect(self, *types: str, seconds: float | None = None) -> Event:
        """The next event of one of these types. The protocol says to skip the unknown."""
        while event := await self.read(seconds):
            if event.type in types:
                return event
            if Error.is_type(event.type):
                raise EdgeError(f"{self._peer} reports an error: {event.data.get('text')!r:.200}.")
        raise EdgeError(f"{self._peer} closed the connection too early.")

    async def receive(self, type: str, parse: Callable[[Event], Parsed], seconds: float | None = None) -> Parsed:
        """The next event of this type, as the package's record of it. The package checks no field."""
        event = await self.expect(type, seconds=seconds)
        try:
            return parse(event)
        except (AssertionError, ValueError, *MALFORMED) as error:
            raise EdgeError(f"{self._peer} sent a malformed `{type}`. Upgrade it, or check its address.") from error

    async def write(self, event: Event) -> None:
        async with self._guarded(STALL_SECONDS):
            await async_write_event(event, self._writer)

    async def refuse(self, text: str) -> None:
        """Sends a last error. Closing with input unread would reset the connection, and the error could be lost."""
        with suppress(EdgeError):
            async with self._guarded(STALL_SECONDS):
                await async_write_event(Error(text).event(), self._writer)
                self._writer.write_eof()
                while await self._reader.read(PART_LIMIT):
                    pass

    @asynccontextmanager
    async def _guarded(self, seconds: float) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError as error:
            raise EdgeError(f"{self._peer} stalled for {seconds:g} s.") from error
        except (OSError, EOFError) as error:
            raise EdgeError(f"{self._peer} dropped the connection.") from error
        except UnicodeError as error:
            raise EdgeError(f"{self._peer} cannot be sent text that is not valid Unicode.") from error
        except MALFORMED as error:
            raise EdgeError(f"{self._peer} sent a message that is not a Wyoming event.") from error


class _Limited:
    """The package reads as many bytes as a header announces. Lines have asyncio's own limit of 64 kB."""

    def __init__(self, reader: asyncio.StreamReader, peer: str) -> None:
        self._reader, self._peer, self.readline = reader, peer, reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > PART_LIMIT:
            raise EdgeError(f"{self._peer} announced a message of over {PART_LIMIT >> 20} MB. Send smaller chunks.")
        return await self._reader.readexactly(size)


@asynccontextmanager
async def upstream_link(address: Address) -> AsyncIterator[Link]:
    """A connection for one request: speech-to-text services commonly hang up after a transcript."""
    peer = f"The speech-to-text service at {address}"
    try:
        reader, writer = await asyncio.wait_for(asyncio.open_connection(*address), STALL_SECONDS)
    except OSError as error:
        raise EdgeError(f"{peer} cannot be reached. Start it, or check --upstream.") from error
    with closing(writer):
        yield Link(reader, writer, peer)

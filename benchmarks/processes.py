"""What a command costs as a process of its own. Linux only."""

import asyncio
import re
import resource
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wyoming.asr import Transcript
from wyoming.client import AsyncClient
from wyoming.event import Event, async_read_event, async_write_event

# The process reports its own peak: rusage would count its parent's memory too, from before the exec.
REPORT = "print(open('/proc/self/status').read(), file=sys.stderr)"
IMPORTS = f"import sys, numpy, onnxruntime; {REPORT}"
EDGE = f"import sys, edge.cli; code = edge.cli.main(); {REPORT}; sys.exit(code)"
NO_ERROR = 0, 1


class Cost(NamedTuple):
    seconds: float  # of CPU
    megabytes: float


def cost(script: str, *arguments: object, piped: Path | None = None) -> Cost:
    before = _children_seconds()
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, input=piped.read_bytes() if piped else b"", capture_output=True)
    peak = re.search(rb"VmHWM:\s*(\d+)", done.stderr)
    if done.returncode not in NO_ERROR or not peak:
        sys.exit(done.stderr.decode())
    return Cost(_children_seconds() - before, int(peak[1]) / 1024)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


async def serving_seconds(options: Sequence[object], requests: Sequence[Sequence[Event]]) -> list[float]:
    """The CPU time that one `edge serve` spends on each request, in front of an upstream that answers at once."""
    async with await asyncio.start_server(_transcribe, "127.0.0.1", 0) as upstream:
        addresses = "--uri", "tcp://:0", "--upstream", f"tcp://:{upstream.sockets[0].getsockname()[1]}"
        command = [sys.executable, "-m", "edge", "serve", *addresses, *map(str, options)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as proxy:
            try:
                uri = next(line.split()[-1] for line in proxy.stderr or () if line.startswith("Serving on"))
                return [await _request_seconds(uri, proxy.pid, request) for request in requests]
            finally:
                proxy.kill()


async def _request_seconds(uri: str, pid: int, request: Sequence[Event]) -> float:
    def spent() -> float:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9

    before = spent()
    async with AsyncClient.from_uri(uri) as client:
        for event in request:
            await client.write_event(event)
        reply = await client.read_event()
    if not (reply and Transcript.is_type(reply.type)):
        sys.exit(f"The proxy answered {reply}.")
    await asyncio.sleep(0.005)  # the kernel books a thread's time when it goes to sleep
    return spent() - before


async def _transcribe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while event := await async_read_event(reader):
            if event.type == "audio-stop":
                await async_write_event(Transcript("words").event(), writer)
    writer.close()

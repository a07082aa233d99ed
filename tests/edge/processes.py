"""The `edge` command and real servers, as processes on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE
from threading import Timer

import numpy as np
import pytest
import soxr

from edge import read_audio
from edge.cli import main
from tests.edge.soundcard import eventually

EDGE = [sys.executable, "-m", "edge"]


def run(*argv, **options):
    return subprocess.run([*EDGE, *argv], **{"stdout": PIPE, "stderr": PIPE, "timeout": 120, **options})


@contextmanager
def started(*argv, **options):
    with subprocess.Popen([*EDGE, *argv], **{"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, **options}) as process:
        limit = Timer(120, process.kill)  # ends a read that would hang the suite
        limit.start()
        try:
            yield process
        finally:
            limit.cancel()
            process.kill()


def killed_at(step, *argv):
    """Runs a command that gets SIGKILL just before its `step`th change to a folder. False if it ended before that."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -9)
        return code == -9
    changes = itertools.count()

    def die(event, arguments):
        # Most removals are of a draft that has been renamed already, and change nothing.
        removes = event == "os.remove" and os.path.lexists(arguments[0])
        if (removes or event in ("os.rename", "os.rmdir", "shutil.rmtree")) and next(changes) == step:
            os.kill(os.getpid(), 9)

    try:
        sys.addaudithook(die)
        os._exit(main(list(map(str, argv))))
    finally:
        os._exit(1)


def raw(path, rate=16000):
    return (soxr.resample(read_audio(path)[0], 16000, rate) * 32767).astype("<i2").tobytes()


def after_a_pause(path):
    return np.append(np.zeros(12000), read_audio(path)[0])


def line_with(text, stream):
    for line in stream:
        if text in line:
            return line
    pytest.fail(f"the process ended without printing {text}")


def program(name, package):
    """Servers live in sbin, which an ordinary user's PATH lacks."""
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(f"needs the package {package}")


@contextmanager
def server(argv, ready, **options):
    with subprocess.Popen(argv, stdin=DEVNULL, **options) as process:
        try:
            assert eventually(lambda: process.poll() is not None or ready())
            assert process.poll() is None, f"{argv[0]} did not start"
            yield process
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

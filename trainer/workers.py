"""Runs jobs on this machine's cores, or on a Dask cluster.

A job reads files and writes none, and its arguments hold its seed. So where it runs, and how often, changes nothing.
"""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from itertools import islice
from threading import Thread
from typing import Any, TypeVar

from joblib.externals import loky
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from trainer.errors import TrainerError
from trainer.skips import Skips, collected, skip

AHEAD = 3  # jobs for each worker: enough to keep it busy, and few enough that results never pile up
IDLE_SECONDS = 300
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Result = TypeVar("Result")
Call = Callable[[], Any]
Runner = Callable[[Sequence[Call]], Iterator[Any]]
"""Yields the result of each call, in order."""


def in_parallel(job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], label: str) -> Iterator[Result]:
    """`job(*item)` for each item, in order, behind a progress bar."""
    results = _runner.get()([partial(_with_skips, job, item) for item in arguments])
    for result, skips in tqdm(results, label, total=len(arguments), leave=None, disable=None):
        for (kind, name), cause in skips.items():
            skip(kind, name, cause)
        yield result


@contextmanager
def running_on(runner: Runner) -> Iterator[None]:
    token = _runner.set(runner)
    try:
        yield
    finally:
        _runner.reset(token)


def in_order(submit: Callable[[Call], Any], calls: Iterable[Call], workers: int) -> Iterator[Any]:
    """`submit` returns a future. A call is submitted only once an earlier result has been taken."""
    futures = map(submit, calls)
    pending = deque(islice(futures, AHEAD * workers))
    while pending:
        result = pending.popleft().result()
        pending.extend(islice(futures, 1))
        yield result


def _with_skips(job: Callable[..., Result], arguments: tuple[Any, ...]) -> tuple[Result, Skips]:
    # Threads change the rounding, and a job must give the same result in whichever process it runs.
    with collected() as skips, _thread_pools().limit(limits=1):
        return job(*arguments), skips


_thread_pools = cache(ThreadpoolController)  # finding them takes milliseconds


def _on_cores(calls: Sequence[Call]) -> Iterator[Any]:
    cores = loky.cpu_count()
    if min(cores, len(calls)) <= 1:
        yield from (call() for call in calls)
        return
    pool = _pool(cores)
    try:
        yield from in_order(pool.submit, calls, cores)
    except (Exception, KeyboardInterrupt) as error:
        _pool.cache_clear()
        pool.shutdown(kill_workers=True)  # or the command would wait for jobs that nobody wants
        if isinstance(error, BrokenExecutor):
            raise TrainerError(
                "A worker process was killed, perhaps for lack of memory. LOKY_MAX_CPU_COUNT=N runs only N of them."
            ) from error
        raise


@cache
def _pool(cores: int) -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(
        cores, timeout=IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD
    )


def _serve(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends with it even if it is killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=follow, daemon=True).start()


_runner: ContextVar[Runner] = ContextVar("runner", default=_on_cores)

"""Sends `in_parallel`'s jobs to a Dask cluster.

Each job carries its own arguments. Data that is scattered beforehand, as joblib's Dask backend does it, would be
lost with the worker that holds it.
"""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from socket import gethostname
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from trainer.errors import TrainerError
from trainer.version import code_checksum
from trainer.workers import Call, in_order, running_on

CONNECT_SECONDS = 10

log = logging.getLogger(__name__)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise TrainerError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Give the address that `dask scheduler` prints."
        ) from error
    with client, running_on(partial(_run, client)):
        yield


def _run(client: Client, calls: Sequence[Call]) -> Iterator[Any]:
    checked = (partial(_checked, call, code_checksum()) for call in calls)
    try:
        if not client.nthreads():
            log.warning("The scheduler has no workers yet. Waiting for one.")
            client.wait_for_workers(1)
        yield from in_order(partial(client.submit, pure=False), checked, max(1, sum(client.nthreads().values())))
    except KilledWorker as error:
        raise TrainerError(
            "Several workers died on the same job. Read their logs, or give them more memory."
        ) from error
    except (CancelledError, CommClosedError) as error:
        raise TrainerError(f"The Dask scheduler was lost ({error}). Start it, and run the command again.") from error


def _checked(call: Call, checksum: str) -> Any:
    """With every job, since a worker may join at any time."""
    if checksum != code_checksum():
        raise TrainerError(f"A worker on {gethostname()} runs another version of voxverify. Install this one there.")
    try:
        return call()
    except FileNotFoundError as error:
        raise TrainerError(
            f"A worker on {gethostname()} has no {error.filename}. "
            "Every worker needs the corpus and the output's folder, at the same paths as here."
        ) from error

"""Jobs on local processes, and on a real Dask scheduler with two worker processes on loopback."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from subprocess import DEVNULL

import pytest
from distributed import Client

from edge import Model
from tests.edge.processes import free_port, listening, server
from tests.edge.soundcard import eventually
from tests.trainer.test_selection import rows, select, short_search  # noqa: F401 (a fixture)
from tests.trainer.test_train import SMALL, train
from tests.trainer.voices import write_corpus
from trainer import background, cluster, ubm, workers
from trainer.cli import main
from trainer.corpus import decode
from trainer.errors import TrainerError
from trainer.workers import in_parallel

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"), speakers=10)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    port = free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", {"stderr": DEVNULL, "env": os.environ | workers.ONE_THREAD}
    worker = [*DASK, "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", "1"]
    with ExitStack() as stack:
        stack.enter_context(
            server([*DASK, "scheduler", *LOOPBACK, "--port", str(port)], lambda: listening(port), **quiet)
        )
        for _ in range(2):
            stack.enter_context(
                server([*worker, "--local-directory", tmp_path_factory.mktemp("worker")], lambda: True, **quiet)
            )
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address


def test_results_come_in_order_and_jobs_never_run_far_ahead():
    started = []
    with ThreadPoolExecutor(2) as pool:
        calls = (started.append(number) or (lambda number=number: number) for number in range(50))
        for index, result in enumerate(workers.in_order(pool.submit, calls, workers=2)):
            assert result == index and len(started) <= index + 1 + 2 * workers.AHEAD
    assert index == 49


def test_jobs_run_on_every_core_and_a_killed_process_is_named(tmp_path, monkeypatch):
    def meet(folder):
        (folder / str(os.getpid())).touch()
        assert eventually(lambda: len(list(folder.iterdir())) == 2)
        return os.getpid()

    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 2)
    with pytest.raises(TrainerError, match="lack of memory"):
        list(in_parallel(os._exit, [(1,), (1,)], ""))
    assert len(set(in_parallel(meet, [(tmp_path,)] * 2, "")) - {os.getpid()}) == 2


def test_a_cluster_makes_the_same_choice(address, corpus, tmp_path):
    assert select(corpus, tmp_path / "here") == select(corpus, tmp_path / "there", "--scheduler", address) == 0
    assert rows(tmp_path / "there") == rows(tmp_path / "here")


def test_a_worker_without_the_files_or_with_other_code_is_named(address, tmp_path, monkeypatch):
    with cluster.on_cluster(address):
        with pytest.raises(TrainerError, match=r"has no .*unseen.wav.*same paths"):
            list(in_parallel(decode, [(tmp_path / "unseen.wav", 16000)], ""))
        monkeypatch.setattr(cluster, "code_checksum", lambda: "another")
        with pytest.raises(TrainerError, match="another version"):
            list(in_parallel(abs, [(1,)], ""))


def test_a_cluster_trains_the_same_model_also_when_a_worker_is_killed(address, corpus, tmp_path, monkeypatch):
    """The last test on the cluster, since it leaves one worker."""

    def fatal(*arguments):
        with suppress(FileExistsError):
            (tmp_path / "killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
        return ubm._statistics(*arguments)  # the worker's, which is not patched

    monkeypatch.setattr(background, "JOB_SECONDS", 10)
    monkeypatch.setattr(ubm, "JOB_FRAMES", 1500)
    assert train(corpus, tmp_path / "here") == 0
    assert train(corpus, tmp_path / "there", SMALL, "--scheduler", address) == 0
    monkeypatch.setattr(ubm, "_statistics", fatal)
    assert train(corpus, tmp_path / "despite", SMALL, "--scheduler", address) == 0
    assert len({Model.load(tmp_path / name).fingerprint for name in ("here", "there", "despite")}) == 1
    with Client(address, set_as_default=False) as client:
        assert len(client.nthreads()) == 1


def test_no_scheduler_and_no_extra_are_named(corpus, tmp_path, monkeypatch, capsys):
    command = ["train", str(corpus), "-o", str(tmp_path / "model"), "--scheduler", f"127.0.0.1:{free_port()}"]
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    assert main(command) == 2
    assert "Cannot reach a Dask scheduler" in capsys.readouterr().err
    monkeypatch.delitem(sys.modules, "trainer.cluster")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(command) == 2
    assert "pip install '.[cluster]'" in capsys.readouterr().err

"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmbench
from svmbench import InputError
from svmbench.study.workers import cluster

distributed = pytest.importorskip("distributed")

SCHEDULER = """
import asyncio
from distributed import Scheduler
async def serve():
    async with Scheduler(host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0") as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(serve())
"""  # noqa: E501
WORKER = "--host 127.0.0.1 --nthreads 1 --no-dashboard --dashboard-address 127.0.0.1:0"


@pytest.fixture
def address(here):
    """The workers run in another folder, so relative paths cannot reach them."""
    elsewhere = here / "elsewhere"
    elsewhere.mkdir()

    def start(*arguments, **how):
        how |= {"cwd": elsewhere, "stderr": subprocess.DEVNULL, "start_new_session": True}
        started.append(subprocess.Popen([sys.executable, *arguments], **how))

    started = []
    try:
        start("-c", SCHEDULER, stdout=subprocess.PIPE, text=True)
        address = started[0].stdout.readline().strip()
        for supervision in ("--nanny", "--no-nanny"):
            options = [*WORKER.split(), supervision, "--local-directory", "."]
            start("-m", "distributed.cli.dask_worker", address, *options)
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in started:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()


@pytest.mark.parametrize("loss", [signal.SIGKILL, signal.SIGSTOP])
def test_the_table_is_that_of_a_local_run_though_a_worker_is_lost(
    counting, address, loss, monkeypatch
):
    monkeypatch.setattr(cluster, "_SILENT_SECONDS", 4 if loss == signal.SIGSTOP else 60)
    rng = np.random.default_rng(0)
    np.savez("rows.npz", X=rng.normal(size=(60, 3)), y=np.arange(60) % 2)
    keys = {"data": "rows.npz", "solver": [counting.name, "smo"], "solver__stall": 3}
    keys |= {"C": range(1, 7), "test": 0.25}
    local = svmbench.run(**keys)
    made_locally = len(counting.calls())

    counting.hold.touch()
    with ThreadPoolExecutor(1) as background:
        remote = background.submit(svmbench.run, **keys, cluster=address, output="remote")
        try:
            while len(counting.calls()) < made_locally + 6 and not remote.done():
                time.sleep(0.02)
            counting.file.unlink()
            Path("rows.npz").unlink()
            calls = counting.calls()[made_locally:]
            assert len({dask_worker for _, _, dask_worker in calls}) == 2
            os.kill(next(dask_worker for C, _, dask_worker in calls if C == 3), loss)
        finally:
            counting.hold.unlink()
        table = remote.result(60)

    varying = ["seconds", "peak_mb", "jobs", "threads"]
    pd.testing.assert_frame_equal(table.drop(columns=varying), local.drop(columns=varying))
    assert sorted(counting.values_of_C()[made_locally:]) == [1, 2, 3, 3, 4, 5, 6]
    assert table["jobs"].max() == 2
    assert len(list(Path("remote/models").iterdir())) == 12


def test_an_address_where_nothing_listens(here, monkeypatch):
    import socket

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            svmbench.run(data="xor", cluster=f"127.0.0.1:{reserved.getsockname()[1]}")
    assert not any(Path().iterdir())


def test_a_lane_says_what_its_worker_is_doing(here, address, monkeypatch):
    def held(y, predicted, hold=here / "hold"):
        while hold.exists():
            time.sleep(0.02)
        return 0

    lanes, made = [], cluster._ClusterLane
    monkeypatch.setattr(cluster, "_ClusterLane", lambda *a: lanes.append(made(*a)) or lanes[-1])
    (here / "hold").touch()
    with ThreadPoolExecutor(1) as background:
        remote = background.submit(svmbench.run, metrics=held, trace=False, cluster=address)
        deadline, said = time.monotonic() + 60, False
        while not (said or remote.done() or time.monotonic() > deadline):
            time.sleep(0.02)
            said = any(lane.doing == "scoring the model" for lane in lanes)
        (here / "hold").unlink()
    assert said and remote.result()["status"][0] == "optimal"

"""Fixtures of servers on loopback."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from evosteer.controllers.llm.client import caller
from testbed.model_server import ModelServer
from tests.support import wait_until


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(caller, "FIRST_BACKOFF", 0.001)
    with ModelServer() as running:
        yield running


@pytest.fixture
def cluster(tmp_path_factory):
    """A real Dask scheduler with two workers."""
    from distributed import Client

    elsewhere, processes = tmp_path_factory.mktemp("cluster"), []

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL))
        return processes[-1]

    try:
        described = elsewhere / "scheduler.json"
        scheduler = dask("scheduler", "--port", "0", "--scheduler-file", str(described))
        wait_until(lambda: described.exists() and described.read_text().endswith("}"))
        address = json.loads(described.read_text())["address"]
        workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address, timeout=600, set_as_default=False) as client:
            client.wait_for_workers(2)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)
    finally:
        for process in processes:
            process.kill()
            process.wait()

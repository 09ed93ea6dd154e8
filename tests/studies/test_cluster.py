"""A real Dask scheduler with two workers, on loopback."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from evosteer.studies.design.planning import load_plan
from evosteer.studies.pipeline import Options, run_study
from evosteer.studies.progress import Progress
from evosteer.tracking.store import Store
from tests.platform.test_own_algorithms import SCATTER
from tests.support import ROOT, assert_same_tables, platform, run, study, wait_until, write_study

pytestmark = pytest.mark.slow

GATED = """
import os, time, traceback

class Gated:
    def __init__(self, gate: str, coordinator: int):
        in_a_trial = any(frame.filename.endswith("probes.py") for frame in traceback.extract_stack())
        while os.getpid() != coordinator and not in_a_trial and not os.path.exists(gate):
            time.sleep(0.02)
    def choose(self):
        return 0.1
    def observe(self, parent, child):
        pass
"""


@pytest.fixture
def gated():
    """A study that workers cannot finish until there is a file called `gate`."""
    Path("gated.py").write_text(GATED)
    waiting = {"type": "gated.py:Gated", "gate": str(Path("gate").resolve()), "coordinator": os.getpid()}
    return study(repetitions=10, controllers={"dmab": {}, "auc-bandit": {}, "gated": waiting})


def test_own_code_and_races_give_the_local_results(cluster):
    shutil.copytree(ROOT / "examples" / "own", "own")
    problems = {"objective": "own/mine.py:valley", "bounds": [-5, 5], "optimum": 0, "dimensions": 3}
    mine = {"type": "own/mine.py:SmoothedSuccess", "tune": {"goal": [0.1, 0.2, 0.6]}}
    references = {"cma": {"optimizer": "own/cma_es.py:minimise"}}
    tables = study(problems=problems, controllers={"mine": mine, "dmab": {}}, references=references)
    local, plan = run(tables, "local").results, load_plan(write_study(tables))
    for file in Path("own").glob("*.py"):
        file.write_text("raise SystemExit('a worker read the file')")
    options = Options(scheduler=cluster.address, report=False, publish=False)
    remote = run_study(plan, Store("remote"), options, Progress(quiet=True))
    assert remote.failure is None
    assert_same_tables(local, remote.results)
    assert remote.results.manifest.entry("mine").tuned == local.manifest.entry("mine").tuned


def test_an_own_algorithm_gives_the_local_results(cluster):
    Path("scatter.py").write_text(SCATTER)
    controllers = {"constant": {"tune": {"reach": [0.05, 0.5]}}, "dmab": {}}
    tables = study(algorithm={"type": "scatter.py:Scatter"}, controllers=controllers)
    assert_same_tables(run(tables, scheduler=cluster.address).results, run(tables, "local").results)


def interrupted(tables, cluster, victim, once=lambda: list(Path("mlruns").glob("records/*/*.parquet"))):
    with ThreadPoolExecutor() as background:
        outcome = background.submit(run, tables, scheduler=cluster.address)
        try:
            wait_until(once)
            victim.kill()
            victim.wait()
        finally:
            Path("gate").touch()
        return outcome.result(timeout=600)


def test_a_killed_worker_loses_nothing(gated, cluster):
    assert_same_tables(interrupted(gated, cluster, cluster.workers[0]).results, run(gated, "local").results)


def test_a_lost_scheduler_is_named_and_the_study_resumes(gated, cluster):
    assert "Dask cluster failed" in str(interrupted(gated, cluster, cluster.scheduler).failure)
    assert_same_tables(run(gated).results, run(gated, "local").results)


def test_the_command_takes_a_scheduler(cluster):
    done = platform("study", "run", write_study(study()), "--scheduler", cluster.address, "--json", "--no-report")
    assert json.loads(done.stdout)["runs_computed"] == 8


SLOW = """
import os, sys, time

def objective(x):
    in_a_trial, remote = sys._getframe(2).f_code.co_filename.endswith("probes.py"), os.getpid() != {coordinator}
    with open({calls!r}, "a") as calls:
        calls.write("" if in_a_trial else "r" if remote else "l")
    if remote and not in_a_trial:
        time.sleep(0.6)  # so long that each value is told at once
        with open({calls!r} + str(os.getpid()), "a") as own:
            own.write(".")
            while own.tell() >= 20 and not os.path.exists({gate!r}):
                time.sleep(0.02)
    return x @ x
"""


@pytest.mark.parametrize("victim", ["scheduler", "worker"])
def test_a_kill_in_the_middle_of_a_run_loses_one_evaluation_in_each_worker(cluster, victim):
    calls = Path("calls").resolve()
    Path("slow.py").write_text(
        SLOW.format(calls=str(calls), gate=str(Path("gate").resolve()), coordinator=os.getpid())
    )
    problems = {"objective": "slow.py:objective", "bounds": [-5, 5], "dimensions": 2}
    tables = study(budget=25, problems=problems, controllers={"one-fifth": {}})

    def both_at_the_gate():
        return sum(log.stat().st_size > 12 * 18 for log in Path().glob("mlruns/unfinished/*")) == 2

    killed = cluster.scheduler if victim == "scheduler" else cluster.workers[0]
    assert (interrupted(tables, cluster, killed, both_at_the_gate).failure is None) == (victim == "worker")
    resumed = run(tables).results
    if victim == "worker":
        assert calls.read_text().count("r") <= 2 * 25 + 3 + 2  # each log's last value is checked
    else:  # workers without a scheduler go on for a while, unheard
        assert 0 < calls.read_text().count("l") <= 2 * (25 - 19 + 1)
    assert_same_tables(resumed, run(tables, "local").results)

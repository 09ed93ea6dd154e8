"""Whatever stops a study, running it again gives the same tables and a whole MLflow."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from evosteer.studies.results.results import Results
from evosteer.tracking.store import Store
from tests.gates import IN_A_WORKER, held
from tests.support import PLATFORM, assert_same_tables, platform, run, study, write_study

pytestmark = pytest.mark.slow

TABLES = study(
    budget=2000,
    repetitions=4,
    problems={"functions": "1-24", "dimensions": [2, 10]},
    controllers={"constant": {}, "dmab": {}, "auc-bandit": {}, "one-fifth": {"tune": {"factor": [1.1, 1.5, 3]}}},
)
RUNS = 4 * 24 * 2 * 4
COMMAND = ("study", "run", "study.toml", "--jobs", "2", "--no-report")
STAGES = {  # a file in the store, and the step that makes it
    "lock": "tracking.store.FileLock.acquire",
    "format.json": "tracking.store.write_atomically",
    "races/*/*": "studies.execution.preparations.kept_scores.append_scores",
    "studies/*/study.json": "studies.pipeline.save_source",
    "records/*/*.parquet": "tracking.store.Store.add",
    "mlflow.db": "tracking.mlflow.database.Database.open",
    "mlflow.db-journal": "tracking.mlflow.rows.Rows.flush",
}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run(TABLES, tmp_path_factory.mktemp("unbroken")).results


@pytest.fixture(autouse=True)
def _study_file(_work_in_a_scratch_folder):
    write_study(TABLES)


def start():
    return subprocess.Popen([PLATFORM, *COMMAND], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def workers_of(command):
    return [child for child in psutil.Process(command.pid).children() if "popen_loky" in " ".join(child.cmdline())]


def assert_whole(unbroken):
    assert_same_tables(unbroken, Results.load(Store("mlruns"), "small"))
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        counts = database.execute(
            "SELECT e.name, r.status, COUNT(*) FROM runs r JOIN experiments e USING (experiment_id) "
            "WHERE r.lifecycle_stage = 'active' GROUP BY 1, 2"
        ).fetchall()
    assert {status for _, status, _ in counts} == {"FINISHED"}
    assert {("small", "FINISHED", 4), ("small/runs", "FINISHED", RUNS)} <= set(counts)


def test_killed_at_every_stage(unbroken):
    for there_is, step in STAGES.items():
        with held(*COMMAND, after=step) as stopped:
            stopped.kill()
        assert list(Path("mlruns").glob(there_is))
    platform(*COMMAND)
    assert_whole(unbroken)


@pytest.mark.parametrize("once_there_is", ["races/*/*", "records/*/*.parquet"])
def test_ctrl_c(unbroken, once_there_is):
    with held(*COMMAND, after=STAGES[once_there_is]) as stopped:
        for process in (*workers_of(stopped.command), stopped.command):
            process.send_signal(signal.SIGINT)
        said = stopped.release()
    assert stopped.command.returncode == 1
    assert "Traceback" not in said
    assert "again" in said
    platform(*COMMAND)
    assert_whole(unbroken)


def test_a_killed_worker_is_replaced(unbroken):
    recording = f"{IN_A_WORKER} and arguments[0].keep_trajectories"
    with held(*COMMAND, after="studies.execution.worker_executor.work_on", when=recording) as stopped:
        psutil.Process(stopped.waiting[0]).kill()
        said = stopped.release()
    assert (stopped.command.returncode, "Traceback" in said) == (0, False), said
    assert_whole(unbroken)


def test_code_that_always_crashes_its_worker_loses_no_other_results():
    Path("crash.py").write_text("import os\n\nclass Crash:\n    choose = observe = lambda *_: os._exit(9)\n")
    outcome = run(study(controllers={"crash": {"type": "crash.py:Crash"}, "constant": {}, "dmab": {}}), jobs=2)
    assert "crash: its worker process keeps dying" in str(outcome.failure)
    assert outcome.results.missing == {"crash": 4}


def test_two_commands_on_a_new_store(unbroken):
    Path("mlruns").mkdir()
    with FileLock("mlruns/lock"):  # so that both are at the door when it opens
        commands = [start(), start()]
        for command in commands:
            assert any("Waiting for another command" in line for line in command.stderr)
    outputs = [command.communicate(timeout=600) for command in commands]
    assert [command.returncode for command in commands] == [0, 0], outputs
    assert sorted(f"\n{RUNS} runs computed" in output for output, _ in outputs) == [False, True]
    assert_whole(unbroken)


@pytest.mark.parametrize("largest_file", [2_000, 50_000, 3_000_000])
def test_files_that_cannot_grow(unbroken, largest_file):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    assert "Error:" in platform(*COMMAND, status=1, preexec_fn=limit).stderr
    platform(*COMMAND)
    assert_whole(unbroken)


@pytest.mark.parametrize("size", ["512k", "6m"])
def test_a_full_disk(unbroken, size):
    """The store is on a tiny file system, in a mount namespace of the test's own, and is then copied out."""
    Path("disk").mkdir()
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size={size} tmpfs disk"
    if not shutil.which("unshare") or subprocess.run([*mounted, mount], capture_output=True).returncode:
        pytest.skip("this machine does not allow a mount namespace")
    script = f'{mount} && "$@" --store disk; status=$?; cp -r disk mlruns; exit $status'
    done = subprocess.run([*mounted, script, "sh", PLATFORM, *COMMAND], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    assert "space" in done.stderr or "full" in done.stderr
    platform(*COMMAND)
    assert_whole(unbroken)


def test_a_worker_that_has_grown_is_replaced_quietly():
    Path("greedy.py").write_text(
        "import time\nkept = []\ndef grow(_):\n    kept.append(b'x' * 20_000_000)\n    time.sleep(0.6)\n"
    )
    script = (
        "import greedy; from evosteer.studies.execution.workers import Workers\n"
        "with Workers(2) as workers: [done.result() for _, done in workers.each(greedy.grow, range(12))]"
    )
    env = os.environ | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e7"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True)
    assert done.stderr == ""

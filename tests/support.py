"""Shortcuts for running studies in tests."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from pandas.testing import assert_frame_equal

from evosteer.platform.runs import Run
from evosteer.studies.design.planning import make_plan
from evosteer.studies.pipeline import Options, run_study
from evosteer.studies.progress import Progress
from evosteer.studies.results.tables import read_table
from evosteer.tracking.store import Store
from testbed.processes import PLATFORM

ROOT = Path(__file__).parent.parent
IN_A_PROBE = '__import__("sys")._getframe(2).f_code.co_filename.endswith("probes.py")'
"""For an objective's source: whether this evaluation is the check for edits, and no part of any run."""


def study(**tables):
    """A small study's tables. Keywords replace its top-level keys, and None removes one."""
    small = {
        "name": "small",
        "budget": 120,
        "repetitions": 2,
        "problems": {"functions": [1, 2], "dimensions": [2]},
        "controllers": {"constant": {}, "one-fifth": {}},
    }
    return {key: value for key, value in (small | tables).items() if value is not None}


def plan_of(tables):
    return make_plan(tables, Path.cwd())


def run(tables, store="mlruns", **options):
    """Run a study in this process, by default without the report or MLflow, and return its `Outcome`."""
    options = Options(**{"jobs": 1, "report": False, "publish": False} | options)
    return run_study(plan_of(tables), Store(store), options, Progress(quiet=True))


def write_study(tables, name="study.toml"):
    Path(name).write_text(tomli_w.dumps(tables), encoding="utf-8")
    return name


def platform(*arguments, status=0, **options):
    """Run the command, and check its exit status and that it printed no traceback of ours."""
    done = subprocess.run([PLATFORM, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def outside_data(relative):
    """A file of other people's data, kept beside the checkout. The test skips where it is absent."""
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"{relative} is not available")
    return path


def runs_of(tables):
    """The runs of the study's first controller in its first dimension."""
    plan = plan_of(tables)
    setting = plan.setting(plan.contestants[0], plan.dimensions[0])
    return [Run(setting, case) for case in plan.cases]


def win_share(runs, label, rival):
    """The share won over all pairs of runs on a function. Equal floored errors count half."""
    ours, theirs = (runs[runs["controller"] == name] for name in (label, rival))
    pairs = ours.merge(theirs, on=["function", "dimension"])
    return float((np.sign(pairs["log_error_y"] - pairs["log_error_x"]).mean() + 1) / 2)


def assert_same_tables(first, second):
    for table in "runs", "trajectories":
        assert_frame_equal(read_table(first, table), read_table(second, table), check_exact=True)


def wait_until(condition):
    """The deadline only guards against a hang."""
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)

"""Slow work: progress moves by evaluations, workers share it, and a kill loses little of it."""

import os
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from evosteer.platform import attempt
from evosteer.platform.batching import batches
from evosteer.platform.run_objective import RunObjective
from evosteer.platform.runs import Run
from evosteer.studies import progress
from evosteer.studies.pipeline import Options, run_study
from evosteer.tracking.store import Store
from testbed.model_server import ModelServer
from tests.studies.test_objectives import WANDER, on, sphere
from tests.support import assert_same_tables, plan_of, run, runs_of, study

COUNTED = """
import os, sys

def objective(x, rng=None):
    in_a_run = not sys._getframe(2).f_code.co_filename.endswith("probes.py")
    os.environ["CALLS"] = str(calls := int(os.environ["CALLS"]) + in_a_run)
    if in_a_run and calls == int(os.environ["LAST_CALL"]):
        raise KeyboardInterrupt
    return x @ x + (rng.normal() if rng else 0)
"""


@pytest.fixture
def clock(monkeypatch):
    """Every reading is a second after the last, so whatever runs is slow."""
    seconds = count()
    for module in "attempt", "loop":
        monkeypatch.setattr(f"evosteer.platform.{module}.monotonic", lambda: float(next(seconds)))


@pytest.fixture
def calls(monkeypatch):
    """Runs a study until the objective's `last` call, and returns its outcome and how many calls it made."""
    Path("counted.py").write_text(COUNTED)

    def calls(tables, store="mlruns", last=0):
        monkeypatch.setenv("CALLS", "0")
        monkeypatch.setenv("LAST_CALL", str(last))
        try:
            outcome = run(tables, store)
        except KeyboardInterrupt:
            outcome = None
        return outcome, int(os.environ["CALLS"])

    return calls


RACED = {"constant": {"tune": {"value": [0.01, 0.1, 0.5]}}}
SLOW = {
    "runs": study(problems=on("counted.py:objective"), repetitions=5, controllers={"one-fifth": {}}),
    "noisy": study(problems=on("counted.py:objective", noisy=True), controllers={"one-fifth": {}}),
    "lookahead": study(budget=30, problems=on("counted.py:objective"), controllers={"lookahead": {}}),
    "reference": study(problems=on("counted.py:objective"), controllers=None, references=WANDER),
    "race": study(budget=20, problems=on("counted.py:objective"), controllers=RACED),
}


@pytest.mark.parametrize("share", [0.3, 0.95])
@pytest.mark.parametrize("kind", SLOW)
def test_an_interruption_loses_one_evaluation_and_one_to_check_each_log(clock, calls, kind, share):
    whole, needed = calls(SLOW[kind], "whole")
    stopped, before = calls(SLOW[kind], last=int(share * needed))
    logs = len(list(Path("mlruns").glob("unfinished/*")))
    resumed, after = calls(SLOW[kind])
    assert stopped is None
    assert needed < before + after <= needed + 1 + logs
    assert_same_tables(whole.results, resumed.results)
    assert not list(Path("mlruns").glob("unfinished/*"))


def test_a_run_that_its_cap_has_stopped_goes_on_from_there(clock, calls):
    with ModelServer() as server:
        llm = server.controller("self-hosted") | {"period": 30}
        tables = SLOW["runs"] | {"repetitions": 1, "controllers": {"llm": llm}}
        stopped, before = calls(tables | {"max_calls": 2})
        resumed, after = calls(tables | {"max_calls": 9})
    assert (stopped.runs_computed, resumed.runs_computed) == (0, 1)
    assert (before, after) == (90, 31)
    assert not list(Path("mlruns").glob("unfinished/*"))


@pytest.mark.parametrize("kind", ["runs", "race", "model"])
def test_values_from_an_objective_that_changed_meanwhile_are_not_replayed(clock, calls, kind):
    shifted = COUNTED.replace("raise KeyboardInterrupt", 'os.environ["SHIFT"] = "7"')
    Path("counted.py").write_text(shifted.replace("x @ x", 'x @ x - float(os.environ["SHIFT"])'))
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        model = {"repetitions": 1, "controllers": {"llm": server.controller("self-hosted")}}
        tables = SLOW.get(kind) or SLOW["runs"] | model
        patch.setenv("SHIFT", "0")
        assert "no longer gives" in str(calls(tables, last=10)[0].failure)
        assert not list(Path("mlruns").glob("unfinished/*"))
        patch.setenv("SHIFT", "0")
        resumed, whole = (calls(tables, store)[0].results.runs for store in ("mlruns", "whole"))
    assert resumed["best"].tolist() == whole["best"].tolist()


@pytest.mark.parametrize("kind", ["runs", "race", "reference", "model"])
def test_nor_are_they_after_a_kill_once_the_data_is_put_back(clock, calls, kind):
    shifted_until_the_kill = 'x @ x - 99 * (4 < calls < int(os.environ["LAST_CALL"]))'
    Path("counted.py").write_text(COUNTED.replace("x @ x", shifted_until_the_kill))
    with ModelServer() as server:
        model = {"repetitions": 1, "controllers": {"llm": server.controller("self-hosted")}}
        tables = SLOW.get(kind) or SLOW["runs"] | model
        assert calls(tables, last=20)[0] is None
        assert "has changed" in str(calls(tables)[0].failure)
        resumed, whole = (calls(tables, store)[0].results.runs for store in ("mlruns", "whole"))
    assert resumed["best"].tolist() == whole["best"].tolist()


def test_a_log_gives_a_value_only_for_its_point():
    (one, _) = runs_of(study(problems=on(sphere)))
    points = np.random.default_rng(0).uniform(-5, 5, (6, 2)).tolist()
    first = RunObjective(one, evaluated=lambda: None)
    values = list(map(first, points))
    log = first.take_new_values().content
    for damaged in log[:-5], bytes(30) + log[30:], log[:14] + b"\xff" + log[15:], log[12:]:
        assert list(map(RunObjective(one, damaged), points)) == values
    assert list(map(RunObjective(one, log), points[::-1])) == values[::-1]


@pytest.mark.parametrize("target", [None, 1.0])
def test_a_long_batch_on_ioh_is_divided_until_a_kill_loses_one_run(clock, monkeypatch, target):
    tables = study(budget=400, repetitions=4, target=target, algorithm={"type": "de"}, controllers={"dmab": {}})
    divided = run(tables, "divided").results
    monkeypatch.setattr(attempt, "LONGEST_SECONDS", 1e9)
    assert_same_tables(divided, run(tables, "whole").results)
    assert len(list(Path("whole").glob("records/*/*"))) == 1
    assert len(list(Path("divided").glob("records/*/*"))) >= 6


def test_every_worker_has_an_equal_share_of_few_runs():
    plan = plan_of(study(problems=on(sphere), repetitions=4, controllers={"constant": {}, "dmab": {}, "mab": {}}))
    runs = [Run(plan.setting(contestant, 2), case) for contestant in plan.contestants for case in plan.cases]
    assert [list(map(len, batches(runs, workers, True))) for workers in (2, 12)] == [[2] * 6, [1] * 12]


def test_progress_moves_inside_a_run(clock, monkeypatch, capsys):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0)
    plan = plan_of(study(problems=on(sphere), repetitions=1, controllers={"constant": {}}))
    run_study(plan, Store("mlruns"), Options(1, report=False, publish=False), progress.Progress())
    said = capsys.readouterr().err
    assert all(f": {spent} of 120 evaluations" in said for spent in range(1, 121))

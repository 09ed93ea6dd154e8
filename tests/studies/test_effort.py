"""What `--dry-run` says of time and disk."""

import time
from pathlib import Path

from evosteer.studies.api import Study
from tests.support import platform, study, write_study


def test_the_disk_is_within_a_factor_of_three_and_nothing_is_left_afterwards():
    planned = Study(**study(budget=2000, repetitions=50))
    before = planned.estimate()
    planned.run(jobs=1, quiet=True, report=False)
    used = sum(path.stat().st_size for path in Path("mlruns").rglob("*") if path.is_file())
    assert before["evaluations"] == 2 * 2 * 50 * 2000
    assert used / 3 < before["disk_bytes"] < used * 3
    assert [planned.estimate()[key] for key in ("evaluations", "seconds", "disk_bytes")] == [0, 0, 0]


def test_time_grows_with_the_work_and_falls_with_the_jobs():
    small, large = (Study(**study(budget=budget, repetitions=1000)) for budget in (10**5, 10**6))
    assert large.estimate(jobs=1)["seconds"] > 5 * small.estimate(jobs=1)["seconds"]
    assert large.estimate(jobs=8)["seconds"] < large.estimate(jobs=1)["seconds"] / 5
    shown = platform("study", "run", write_study(large.tables), "--dry-run", "--jobs", 2).stdout
    assert "4,000,000,000 evaluations" in shown
    assert " minutes and " in shown


def slow_bowl(x):
    time.sleep(0.01)
    return float(x @ x)


def test_a_slow_objective_is_timed_and_its_tuning_counts():
    problems = {"objective": slow_bowl, "bounds": [-1, 1], "dimensions": 2}
    plain, tuned = (
        Study(budget=1000, repetitions=10, problems=problems, controllers={"constant": table}).estimate(jobs=1)
        for table in ({}, {"tune": True})
    )
    assert plain["seconds"] > 0.01 * plain["evaluations"]
    assert tuned["seconds"] > 0.005 * tuned["evaluations"] > 0.01 * plain["evaluations"]


def test_rotated_functions_and_uncounted_tries_take_longer():
    def seconds(function, controller):
        problems = {"functions": function, "dimensions": 320}
        return Study(budget=10**6, problems=problems, controllers=[controller]).estimate(jobs=1)["seconds"]

    assert seconds(15, "constant") > 5 * seconds(1, "constant")
    assert seconds(15, "lookahead") > 5 * seconds(15, "constant")

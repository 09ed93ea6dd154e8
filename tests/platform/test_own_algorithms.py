"""A user's ask-and-tell class as the algorithm."""

import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosteer.platform.errors import EvosteerError, InputError
from evosteer.platform.loop import record_batch
from evosteer.studies.analysis.verdict import verdict
from evosteer.studies.api import Study
from evosteer.studies.outputs.report import methods
from tests.support import assert_same_tables, plan_of, platform, run, runs_of, study, write_study

SCATTER = '''
import numpy as np


class Scatter:
    """Points around the best one so far."""

    knobs = {"reach": {"low": 0.01, "high": 1, "log": True}, "mirrored": [False, True]}

    def __init__(self, start, rng, most=9):
        self.best, self.cost, self.rng, self.most = start, np.inf, rng, most

    def ask(self, reach, mirrored):
        steps = reach * self.rng.standard_normal((self.rng.integers(1, self.most), len(self.best)))
        self.points = self.best + (np.vstack([steps, -steps]) if mirrored else steps)
        return self.points

    def tell(self, costs):
        if costs.min() < self.cost:
            self.best, self.cost = self.points[costs.argmin()], costs.min()

    def signals(self):
        return {"distance": np.linalg.norm(self.best)}
'''


class Scatter:
    """Its generations have sizes of their own, so a batch's runs fall out of step."""

    knobs = {"reach": {"low": 0.01, "high": 1, "log": True}, "size": {"low": 1, "high": 9, "integer": True}}

    def __init__(self, start, rng):
        self.best, self.cost, self.rng = start, np.inf, rng

    def ask(self, reach, size):
        self.points = self.best + reach * self.rng.standard_normal((size + self.rng.integers(3), len(self.best)))
        return self.points

    def tell(self, costs):
        if costs.min() < self.cost:
            self.best, self.cost = self.points[costs.argmin()], costs.min()


def changed(**members):
    return {"type": type("Changed", (Scatter,), members)}


@pytest.fixture
def in_a_file():
    Path("scatter.py").write_text(SCATTER)
    controllers = {"constant": {"tune": {"reach": [0.05, 0.5]}}, "dmab": {}}
    return study(algorithm={"type": "scatter.py:Scatter", "most": 5}, controllers=controllers)


CONTROLLERS = [{"type": name} for name in ("uniform", "adaptive-pursuit", "dmab", "auc-bandit")]


@given(st.sampled_from(CONTROLLERS), st.sampled_from([1, 4, 20]), st.randoms(use_true_random=False))
def test_runs_that_are_out_of_step_do_not_depend_on_their_batch(controller, period, random):
    controllers = {"c": controller | {"period": period}}
    runs = runs_of(study(algorithm={"type": Scatter}, repetitions=3, target=1, controllers=controllers))
    together = dict(zip(runs, record_batch(runs), strict=True))
    some = random.sample(runs, random.randint(1, 3))
    for one, record in zip(some, record_batch(some), strict=True):
        np.testing.assert_equal(record.arrays(), together[one].arrays())


def test_one_decision_makes_a_generation_and_the_parent_is_the_previous_median():
    asked, told, observed = [], [], []

    class Logged(Scatter):
        def ask(self, reach, size):
            asked.append((reach, size))
            return super().ask(reach, size)

        def tell(self, costs):
            told.append(costs.tolist())

    class Counting:
        count = 0

        def choose(self):
            self.count += 1
            return {"reach": self.count / 100, "size": 3.4}

        def observe(self, parent, child):
            observed.append((parent, child))

    runs = runs_of(study(budget=40, algorithm={"type": Logged}, controllers={"c": {"type": Counting}}))
    (record,) = record_batch(runs[:1])
    assert asked == [(number / 100, 3) for number in range(1, record.generations + 1)]
    assert {type(size) for _, size in asked} == {int}
    assert record.trajectory.knobs["size"].tolist() == [3] * len(asked)
    assert len(observed) == 40
    assert len(told) == len(asked) - (sum(map(len, told)) < 40)
    medians = [told[0], *([np.median(before)] * len(now) for before, now in pairwise(told))]
    expected = list(zip(np.concatenate(medians), np.concatenate(told), strict=True))
    assert observed[: len(expected)] == expected


def test_a_periods_decision_applies_from_the_next_generation():
    runs = runs_of(study(budget=600, algorithm={"type": Scatter}, controllers={"uniform": {"period": 50}}))
    curve = record_batch(runs)[0].trajectory
    changes = np.flatnonzero(np.diff(curve.knobs["reach"]))
    assert len(changes) > 5
    assert (np.diff(curve.evaluations // 50, prepend=0)[changes] == 1).all()


def test_a_knob_that_is_not_steered_keeps_its_initial_value():
    sizes = set()
    algorithm = changed(ask=lambda self, reach, size: sizes.add(size) or Scatter.ask(self, reach, size))
    (record, *_) = record_batch(runs_of(study(algorithm=algorithm | {"steer": "reach"}, controllers={"mab": {}})))
    assert (sizes, list(record.trajectory.knobs)) == ({5}, ["reach"])


def test_it_works_on_bit_strings():
    class Flipper:
        knobs = {"rate": {"low": 0.01, "high": 0.5, "log": True, "initial": 0.04}}

        def __init__(self, start, rng):
            self.parent, self.cost, self.rng = start, np.inf, rng

        def ask(self, rate):
            self.child = self.parent ^ (self.rng.random(len(self.parent)) < rate)
            return [self.child]

        def tell(self, costs):
            if costs[0] <= self.cost:
                self.parent, self.cost = self.child, costs[0]

    problems = {"suite": "pbo", "functions": 1, "dimensions": 25}
    tables = study(
        budget=3000, target=0, algorithm={"type": Flipper}, problems=problems, controllers={"constant": {}}
    )
    assert [record.best_point.tolist() for record in record_batch(runs_of(tables))] == [[1] * 25] * 2
    with pytest.raises(EvosteerError, match="0s and 1s"):
        record_batch(runs_of(tables | {"algorithm": {"type": Scatter}}))


def test_a_class_reads_the_algorithms_own_signals(in_a_file):
    class Reading:
        def __init__(self, signals):
            self.signals, self.seen = signals, set()

        def choose(self):
            return {
                "reach": min(max(self.signals.distance / 10, 0.01), 1),
                "mirrored": self.signals.generation > 2,
            }

        def observe(self, parent, child):
            pass

    (record, *_) = record_batch(runs_of(in_a_file | {"controllers": {"c": {"type": Reading}}}))
    assert len(set(record.trajectory.knobs["reach"])) > 3
    assert record.trajectory.knobs["mirrored"].argmax(axis=1)[:5].tolist() == [0, 0, 0, 1, 1]


def test_it_works_with_workers_tuning_resume_and_bundles(in_a_file):
    here, there = run(in_a_file, "here"), run(in_a_file, jobs=2)
    assert_same_tables(here.results, there.results)
    assert run(in_a_file).runs_computed == 0
    Path("scatter.py").write_text(SCATTER.replace("Points around", "It scatters points around"))
    assert run(in_a_file).runs_computed == 0
    Path("scatter.py").write_text(SCATTER.replace("-steps", "-2 * steps"))
    assert run(in_a_file).runs_computed == 8

    platform("study", "bundle", "small")
    Path("scatter.py").unlink()
    shutil.rmtree("mlruns")
    assert "--run-code" in platform("study", "verify", "small.bundle.zip", status=2).stderr
    assert "match" in platform("study", "verify", "small.bundle.zip", "--run-code", "--jobs", 1).stdout


def test_an_error_shows_the_users_own_line(in_a_file):
    Path("scatter.py").write_text(SCATTER.replace("costs.argmin()]", "len(costs)]"))
    error = platform("study", "run", write_study(in_a_file), "--jobs", 1, status=1).stderr
    assert "IndexError" in error
    assert 'scatter.py", line 20, in tell' in error
    assert "evosteer" not in error.replace(str(Path.cwd()), "")


def test_the_checker_passes_a_good_class_and_explains_a_bad_one(in_a_file):
    assert "It passes on: real vectors." in platform("algorithms", "check", "scatter.py:Scatter").stdout
    Path("scatter.py").write_text(SCATTER.replace("self.rng.standard_normal", "np.random.standard_normal"))
    assert "only from the `rng`" in platform("algorithms", "check", "scatter.py:Scatter", status=1).stdout


def test_the_checker_finds_points_that_are_not_numbers(in_a_file):
    Path("scatter.py").write_text(SCATTER.replace("return self.points", "return self.points * np.nan"))
    assert "NaN or infinite" in platform("algorithms", "check", "scatter.py:Scatter", status=1).stdout


def test_a_study_says_once_that_its_code_ignores_the_seed(capsys):
    def unseeded(self, reach, size):
        self.points = self.best + np.random.default_rng().normal(0, reach, (size, len(self.best)))
        return self.points

    for algorithm, notices in ({"type": Scatter}, 0), (changed(ask=unseeded), 1):
        Study(**study(algorithm=algorithm, controllers=["constant", "uniform"])).run(
            jobs=1, report=False, publish=False, replace=True
        )
        assert capsys.readouterr().err.count("cannot be reproduced") == notices


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [
        (changed(knobs={}), "at least one knob"),
        (changed(tell=None), "must be a class with knobs, ask"),
        (changed(knobs={"reach": (0.1, 1), "size": [1]}), "reach: expected a dict with low and high"),
        (changed(knobs={"reach": {"low": 1, "high": 0}, "size": [1]}), "low must be below high"),
        (changed(knobs={"reach": {"low": 0, "high": 1, "initial": 2}, "size": [1]}), "initial: expected a number"),
        (changed(knobs={"reach": {"low": 0, "hihg": 1}, "size": [1]}), "did you mean 'high'"),
        (changed(knobs={"reach": {"min": 0, "max": 1}, "size": [1]}), "'min'; choose from: low, high"),
        (changed(knobs={"reach": [1], "size": [1, 1]}), "each only once"),
        (changed(knobs={"my reach": [1]}), "a Python variable"),
        (changed(knobs={"progress": [1]}), "another knob or signal"),
        (changed(knobs={"reach": [1]}), "ask must take each knob"),
        (changed(signals=lambda self: {"size": 1}), "another knob or signal"),
        (changed(signals=lambda self: {"x": self.points}), "signals failed before the first generation"),
        ({"type": Scatter, "sise": 3}, "unknown key 'sise'"),
    ],
)
def test_a_faulty_class_is_refused_before_any_work(algorithm, message):
    with pytest.raises(InputError, match=message):
        plan_of(study(algorithm=algorithm, controllers={"constant": {}}))


@pytest.mark.parametrize(
    ("returned", "message"),
    [(None, "not None"), ([], "shape"), ([1.0, 2.0], "rows of 2 numbers"), ([[1, 2], [3]], "equal length")],
)
def test_what_is_no_generation_is_named(returned, message):
    runs = runs_of(study(algorithm=changed(ask=lambda self, reach, size: returned), controllers={"constant": {}}))
    with pytest.raises(EvosteerError, match=message):
        record_batch(runs)


def test_a_bandit_with_more_arms_than_decisions_is_pointed_out_and_its_arms_are_told_briefly():
    few = {"type": "dmab", "arms": [{"reach": 0.1}, {"size": 3}]}
    tables = study(algorithm={"type": Scatter}, controllers={"dmab": {}, "few": few, "uniform": {}}, budget=60)
    results = run(tables).results
    (note,) = [note for note in verdict(results).caveats if "arms" in note]
    assert note.startswith("dmab has more arms than")
    many, two, _ = methods.controllers(results.manifest).values["Parameters"]
    assert "arms = all 35 combinations of reach = [0.01, " in many
    assert len(many) < 250
    assert "arms = [{reach = 0.1" in two

"""A user's objective: inside its bounds, on any scale, under noise, and several at once."""

from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from evosteer.platform.errors import InputError
from evosteer.platform.loop import record_batch, score_batch
from evosteer.studies.api import Result, Study, verify_bundle
from evosteer.studies.results.tables import read_table
from testbed.model_server import ModelServer
from tests.support import assert_same_tables, plan_of, run, runs_of, study


class Reckless:
    """Asks for points far outside the box, and for one that is nowhere."""

    knobs = {"reach": {"low": 1.0, "high": 9.0}}

    def __init__(self, start, rng):
        self.start, self.rng = start, rng

    def ask(self, reach):
        return [*(self.start + reach * self.rng.standard_normal((4, len(self.start)))), self.start * np.nan]

    def tell(self, costs):
        pass


def wander(objective, start, rng):
    while True:
        objective(start + 3 * rng.standard_normal(len(start)))


def slope(x):
    assert ((x >= 0) & (x <= 1)).all(), f"called at {x}"
    return x[0] + x[1]


def unguarded_slope(x):
    return x[0] + x[1]


def sphere(x):
    return x @ x


def tiny_sphere(x):
    return 2.0**-50 * (x @ x)


def huge_sphere(x):
    return 2.0**60 * (x @ x)


def noisy_sphere(x, rng):
    return np.nan if rng.random() < 0.1 else x @ x + rng.normal()


def on(objective, **more):
    return {"objective": objective, "bounds": [-5, 5], "dimensions": 2} | more


ALGORITHMS = {"es": {"sigma": 0.9}, "de": {"type": "de"}, "cma-es": {"type": "cma-es"}, "own": {"type": Reckless}}
WANDER = {"wander": {"optimizer": wander}}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_nothing_is_evaluated_outside_the_bounds(algorithm):
    tables = study(algorithm=ALGORITHMS[algorithm], controllers={"constant": {}, "uniform": {}}, references=WANDER)
    outcome = run(tables | {"problems": on(slope, bounds=[0, 1])})
    assert outcome.failure is None
    runs = read_table(outcome.results, "runs")
    assert [slope(np.array(point)) for point in runs["best_x"]] == runs["best"].tolist()
    assert runs["best"].between(0, 0.5).all()


def test_bounds_can_be_lifted_and_the_runs_are_then_others():
    free, bound = (on(unguarded_slope, bounds=[0, 1], **more) for more in ({"bounded": False}, {}))
    assert run(study(problems=free)).results.runs["best"].max() < 0
    assert run(study(problems=bound)).runs_computed == 4


@pytest.mark.parametrize(
    ("problems", "inside"),
    [
        ({"suite": "cec2022", "functions": 1001, "dimensions": 10}, True),
        ({"suite": "cec2013", "functions": 1101, "dimensions": 1}, True),
        ({"suite": "bbob", "functions": 1, "dimensions": 2, "bounded": True}, True),
        ({"suite": "bbob", "functions": 1, "dimensions": 2}, False),
    ],
)
def test_which_suites_are_bounded(problems, inside):
    class Watching:
        def __init__(self, lower, upper):
            self.lower, self.upper = lower, upper

        knobs = Reckless.knobs

        def ask(self, reach):
            return [self.upper + reach]

        def tell(self, costs):
            pass

    tables = study(algorithm={"type": Watching}, problems=problems, controllers={"constant": {}})
    (one, *_) = runs = runs_of(tables)
    upper = one.setting.suite.problem(one.case.function, 1, one.setting.dimension).upper
    assert (record_batch(runs)[0].best_point <= upper).all() == inside


def test_cma_es_is_not_lost_outside_a_small_box():
    problems = on(lambda x: sphere(x - 0.3), bounds=[0, 1], dimensions=8)
    tables = study(budget=1500, algorithm={"type": "cma-es"}, problems=problems, controllers={"csa": {}})
    assert run(tables).results.runs["best"].max() < 1e-4


def test_an_optimiser_that_knows_no_bounds_sees_the_box_mirrored():
    def probe(objective):
        assert [objective([x, 0]) for x in (0.25, -0.25, 1.25, 2.25, np.inf)] == [0.25, 0.25, 0.75, 0.25, 1]

    tables = study(problems=on(slope, bounds=[0, 1]), controllers=None, references={"r": {"optimizer": probe}})
    assert run(tables).failure is None


def test_a_cec_suite_without_bounds_has_the_identity_that_it_had_in_the_first_release():
    problems = {"suite": "cec2022", "functions": 1001, "dimensions": 10}
    bound, free = (runs_of(study(problems=problems | more))[0].setting.key for more in ({}, {"bounded": False}))
    assert free == "edfb39a409eb46372e9e3aa3" != bound


@pytest.mark.parametrize("scaled", [tiny_sphere, huge_sphere])
def test_the_scale_decides_no_rank_or_race(scaled):
    controllers = {"constant": {"tune": {"value": {"low": 0.001, "high": 0.9, "log": True}}}, "one-fifth": {}}
    tables = study(budget=400, repetitions=4, controllers=controllers, tuning={"max_runs": 150})
    plain, other = (run(tables | {"problems": on(f, optimum=0)}).results for f in (sphere, scaled))
    assert plain.runs["error"].min() < 1e-10
    assert other.runs["hit"].isna().all()
    assert other.manifest.best_classical == "one-fifth"
    assert other.runs["log_error"].tolist() == pytest.approx(np.log10(other.runs["error"]).tolist())
    fifth = [each.runs[each.runs["controller"] == "one-fifth"] for each in (plain, other)]
    assert fifth[0]["score"].rank().tolist() == fifth[1]["score"].rank().tolist()
    low, high = other.manifest.error_range
    assert other.runs["error"].min() / 10 <= low < other.runs["error"].min()
    assert 1 < high / scaled(np.ones(1)) < 1000


def test_runs_that_reach_the_optimum_rank_by_when_and_stay_on_the_scale():
    runs = run(study(repetitions=5, problems=on(slope, bounds=[0, 1], optimum=0))).results.runs
    assert (runs["error"] == 0).all()
    assert runs["score"].rank().tolist() == runs["hit"].rank().tolist()
    assert runs["log_error"].between(-11, -9).all()


def test_a_target_or_a_floor_may_have_any_size():
    tables = study(budget=600, controllers={"one-fifth": {}})
    stopped = run(tables | {"target": 1e-20, "problems": on(tiny_sphere, optimum=0)}).results.runs
    assert stopped["hit"].tolist() == stopped["evaluations"].tolist()
    assert stopped["error"].between(1e-24, 1e-20).all()
    floored = run(tables | {"problems": on(sphere, optimum=0, floor=1e-8)}).results.runs
    assert (floored["hit"] < floored["evaluations"]).all()
    assert (floored["log_error"] == -8).all()


def test_a_wrong_optimum_is_noticed_on_a_small_scale():
    failure = run(study(problems=on(lambda x: 1e-12 * (x @ x - 1), optimum=0))).failure
    assert "better than its stated optimum" in str(failure)


@pytest.mark.parametrize("value", [1j, np.complex128(1), np.complex64(2 + 1j), np.array(1 + 1j)])
def test_a_complex_value_is_an_error(value):
    with pytest.raises(InputError, match="not the complex"):
        run(study(problems=on(lambda x: value)))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_an_objective_that_never_has_a_value_is_an_error(value):
    with pytest.raises(InputError, match=r"NaN or infinity at all of [0-9,]+ random points"):
        run(study(problems=on([sphere, lambda x: value])))


def test_an_objective_that_mostly_fails_is_run():
    outcome = run(
        study(
            algorithm={"type": "de"},
            problems=on(lambda x: x @ x if x[0] > 4.8 else np.nan),
            controllers={"uniform": {}},
        )
    )
    assert outcome.failure is None
    assert (outcome.results.runs["failures"] > 50).all()


@pytest.mark.parametrize("more", [{}, {"noisy": True}])
def test_noise_from_elsewhere_than_rng_is_refused(more):
    with pytest.raises(InputError, match="set noisy = true"):
        run(study(problems=on(lambda x, rng=None: x @ x + np.random.default_rng().normal(), **more)))


NOISY = study(budget=300, repetitions=6, problems=on(noisy_sphere, noisy=True, optimum=0), references=WANDER)


def test_a_noisy_run_is_judged_by_fresh_values_of_its_final_point():
    results = run(NOISY).results
    runs, curves = read_table(results, "runs"), read_table(results, "trajectories")
    truth = np.array([sphere(np.array(point)) for point in runs["best_x"]])
    luckiest = curves.groupby(["controller", "repetition"], sort=False)["best"].min().to_numpy()
    assert np.abs(runs["best"] - truth).max() < 1  # over four standard errors
    assert (luckiest - truth).mean() < -1.5
    assert (runs["evaluations"] == 300).all()
    assert runs["failures"].between(10, 60).all()
    assert runs["error"].tolist() == runs["best"].clip(lower=0).tolist()
    assert results.runs["score"].tolist() == runs["best"].tolist()
    assert runs["hit"].isna().all()
    assert_same_tables(results, run(NOISY, "again").results)


@pytest.mark.parametrize("maximise", [False, True])
def test_races_judge_noisy_runs_in_the_same_way_whatever_the_batch(maximise):
    runs = runs_of(NOISY | {"problems": on(noisy_sphere, noisy=True, maximise=maximise)})
    alone = [record_batch([one])[0] for one in runs]
    assert score_batch(runs).tolist() == [record.score(runs[0].setting) for record in alone]
    assert score_batch(runs).tolist() == [(-1 if maximise else 1) * record.judged for record in alone]


def test_a_noisy_objective_without_an_optimum_has_no_error():
    runs = read_table(run(study(problems=on(noisy_sphere, noisy=True))).results, "runs")
    assert runs["error"].isna().all()
    assert runs["best"].notna().all()


def test_a_model_is_not_priced_by_lucky_draws():
    with ModelServer() as server:
        tables = study(controllers={"constant": {}, "llm": server.controller("self-hosted")})
        exact = Result(run(tables | {"problems": on(sphere)}, "exact").results)
        noisy = Result(run(tables | {"problems": on(noisy_sphere, noisy=True)}).results)
    assert [len(each.verdict.worth) for each in (exact, noisy)] == [1, 0]
    assert noisy.ranking["ranked"].all()


def test_a_noisy_study_has_no_earlier_view():
    with pytest.raises(InputError, match="run the study with budget = 100"):
        run(NOISY).results.at(100)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (study(algorithm={"type": "de", "repair": "none"}, problems=on(sphere)), "needs bounded = false"),
        (NOISY | {"target": 0.1}, "noise alone"),
        (study(problems=on(noisy_sphere)), "set noisy = true"),
        (study(problems=on(sphere, noisy=True)), r"must take \(x, rng\)"),
        (study(problems=on(sphere, final_evaluations=5)), "needs noisy = true"),
        (study(problems={"dimensions": 2, "noisy": True}), "needs an objective of your own"),
        (study(problems=on([])), "the list is empty"),
        (study(problems=on([{"function": sphere, "bonds": [0, 1]}])), "did you mean 'bounds'"),
        (study(problems=on([sphere], functions=2)), "not 2"),
        (study(algorithm={"type": "ea"}, problems={"dimensions": 9, "bounded": True}), "have no box"),
    ],
)
def test_what_makes_no_sense_is_refused(tables, message):
    with pytest.raises(InputError, match=message):
        plan_of(tables)


def test_each_of_several_objectives_has_its_own_box_and_optimum():
    several = [sphere, {"function": slope, "bounds": [0, 1], "optimum": 0}, tiny_sphere]
    controllers = {"constant": {"tune": {"value": [0.01, 0.3]}}, "one-fifth": {}}
    tables = study(problems=on(several, functions=[1, 2]), controllers=controllers, tuning={"functions": [2, 3]})
    outcome = run(tables)
    runs = outcome.results.runs
    assert outcome.failure is None
    assert runs.groupby("function")["error"].count().to_dict() == {1: 0, 2: 4}
    assert outcome.results.manifest.entry("constant").tuned.races[0].functions == [2, 3]
    alone = run(study(problems=on(sphere), controllers={"one-fifth": {}}), "alone").results.runs
    together = runs[(runs["controller"] == "one-fifth") & (runs["function"] == 1)].reset_index(drop=True)
    assert_frame_equal(alone.drop(columns="run_id"), together.drop(columns="run_id"))


@pytest.mark.slow
def test_several_noisy_objectives_are_reported_exported_and_verified():
    Path("two.py").write_text(
        "bowl = lambda x, rng: x @ x + rng.normal()\nhill = lambda x, rng: x[0] * rng.random()"
    )
    controllers = {"constant": {"tune": {"value": [0.01, 0.3]}}, "one-fifth": {}}
    problems = on(["two.py:bowl", {"function": "two.py:hill", "bounds": [1, 2]}], noisy=True)
    outcome = run(study(problems=problems, controllers=controllers), report=True)
    assert outcome.failure is None
    assert "20 fresh evaluations of its best observed point" in outcome.report.read_text(encoding="utf-8")
    result = Result.load("small")
    panels = result.figures["best-values"].axes
    assert [axes.get_title() for axes in panels] == ["f1 bowl, 2-D", "f2 hill, 2-D"]
    assert result.runs.groupby("function")["best_x"].count().tolist() == [4, 4]
    result.bundle("two.zip")
    assert verify_bundle("two.zip", run_code=True, jobs=1).matches


def test_an_objective_that_always_raises_is_refused_before_it_empties_the_study():
    Path("table.txt").write_text("2", encoding="utf-8")
    Path("reads.py").write_text(
        "def f(x):\n    return float(open('table.txt').read()) * x @ x\n", encoding="utf-8"
    )
    first = run(tables := study(problems=on("reads.py:f"))).results
    Path("table.txt").unlink()
    for command in Study(**tables).estimate, lambda: run(tables):
        with pytest.raises(InputError, match=r"(?s)reads.py:f failed: FileNotFoundError.*line 2"):
            command()
    assert len(Result.load(tables["name"]).runs) == len(first.runs)

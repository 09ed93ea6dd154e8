import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosteer.platform.batching import batches
from evosteer.platform.loop import record_batch, score_batch
from evosteer.platform.recorder import Recorder
from evosteer.platform.runs import Run
from tests.support import plan_of, run, runs_of, study

ALGORITHMS = {
    "es": {"algorithm": {"type": "es"}},
    "de": {"algorithm": {"type": "de", "population": 20, "CR": 0.7}, "controllers": {"uniform": {}}},
    "ea": {"algorithm": {"type": "ea", "offspring": 20}, "problems": {"functions": [1, 2], "dimensions": 300}},
}


@pytest.mark.parametrize("budget", [1, 49, 51, 1003])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_spends_exactly_its_budget(algorithm, budget, monkeypatch):
    noted, note = [], Recorder.note
    monkeypatch.setattr(Recorder, "note", lambda self, *args: noted.append(args[0]) or note(self, *args))
    controllers = {"dmab": {"period": 50}}
    records = record_batch(runs_of(study(budget=budget, **ALGORITHMS[algorithm]) | {"controllers": controllers}))
    assert noted == list(range(1, budget + 1))
    for record in records:
        assert record.trajectory.evaluations[-1] == budget
        assert len(record.trajectory.best) == record.generations + 1


@pytest.mark.parametrize("algorithm", ["es", "de"])
def test_ioh_counts_as_many_evaluations_as_the_runs_do(algorithm):
    problems = {"functions": 1, "dimensions": 2, "instances": 77}
    runs = runs_of(study(budget=999, target=1e-2, repetitions=7, problems=problems, **ALGORITHMS[algorithm]))
    problem = runs[0].setting.suite.problem(1, 77, 2).evaluate
    before = problem.state.evaluations
    records = record_batch(runs)
    spent = [record.trajectory.evaluations[-1] for record in records]
    assert problem.state.evaluations - before == sum(spent)
    assert spent == [record.hit or 999 for record in records]
    assert len(set(spent)) > 3


def test_a_run_can_stop_inside_the_first_population():
    records = record_batch(runs_of(study(target=1e9, **ALGORITHMS["de"])))
    assert {(record.hit, record.generations, *record.trajectory.evaluations) for record in records} == {(1, 0, 1)}


@given(st.sampled_from(list(ALGORITHMS)), st.randoms(use_true_random=False))
def test_a_result_does_not_depend_on_its_batch(algorithm, random):
    runs = runs_of(study(repetitions=6, target=0.5, **ALGORITHMS[algorithm] | {"controllers": {"auc-bandit": {}}}))
    together = dict(zip(runs, record_batch(runs), strict=True))
    some = random.sample(runs, random.randint(1, len(runs)))
    for one, record in zip(some, record_batch(some), strict=True):
        np.testing.assert_equal(vars(record.trajectory), vars(together[one].trajectory))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_different_controllers_in_one_batch_run_as_they_do_alone(algorithm):
    controllers = {name: {} for name in ("constant", "uniform", "adaptive-pursuit", "dmab", "auc-bandit")}
    target = 140 if algorithm == "ea" else 1
    plan = plan_of(study(budget=400, target=target, **ALGORITHMS[algorithm] | {"controllers": controllers}))
    settings = [plan.setting(contestant, plan.dimensions[0]) for contestant in plan.contestants]
    (batch,) = batches([Run(s, case) for s in settings for case in plan.cases], 1, keep_trajectories=True)
    records = record_batch(batch)
    assert len({record.trajectory.evaluations[-1] for record in records}) > 3
    for one, record in zip(batch, records, strict=True):
        np.testing.assert_equal(vars(record.trajectory), vars(record_batch([one])[0].trajectory))


def test_candidates_that_share_a_batch_score_as_they_do_alone():
    plan = plan_of(study(controllers={"auc-bandit": {}}))
    settings = [plan.setting(plan.contestants[0], 2, {"W": w, "C": c}) for w, c in [(5, 0.1), (50, 1), (17, 0)]]
    (batch,) = batches([Run(s, case) for s in settings for case in plan.cases], 1, keep_trajectories=False)
    assert score_batch(batch).tolist() == [score_batch([one])[0] for one in batch]


def test_the_files_of_many_controllers_grow_no_faster_than_their_runs():
    def files(controllers):
        varied = {"constant": {"vary": {"value": [k / 1000 for k in range(1, controllers + 1)]}}}
        plan = plan_of(study(repetitions=20, controllers=varied))
        settings = [plan.setting(contestant, 2) for contestant in plan.contestants]
        divided = batches([Run(s, case) for s in settings for case in plan.cases], 1, keep_trajectories=True)
        return sum(len({run.setting for run in batch}) for batch in divided)

    assert files(320) <= 10 * files(32)


def test_controllers_share_the_start_point_and_the_mutations():
    first, second = (record_batch(runs_of(study(controllers={name: {}}))) for name in ("constant", "decay"))
    for one, other in zip(first, second, strict=True):
        assert one.trajectory.best[:50].tolist() == other.trajectory.best[:50].tolist()
    assert len({record.first for record in first}) == len(first)


def test_far_away_points_are_never_accepted_or_ranked_first():
    controllers = {"far": {"type": "constant", "value": 1e100}, "dmab": {"arms": [1e100, 0.1]}, "constant": {}}
    runs = run(study(problems={"functions": [3, 12, 15], "dimensions": 5}, controllers=controllers)).results.runs
    assert (runs["evaluations"] == 120).all()
    assert np.isfinite(runs["score"]).all()
    far, near = (runs.loc[runs["controller"] == name, "score"].to_numpy() for name in ("far", "constant"))
    assert (far > near).all()


@pytest.mark.parametrize(
    ("tables", "good", "bad"),
    [
        ({"problems": {"functions": 1, "dimensions": 5}}, 0.3, 1e-6),
        (
            {"algorithm": {"type": "ea", "offspring": 1}, "problems": {"functions": 1, "dimensions": 60}},
            "1-bit",
            "5-bit",
        ),
        (
            {"algorithm": {"type": "ea", "offspring": 1}, "problems": {"functions": 24, "dimensions": 60}},
            "1-bit",
            "5-bit",
        ),
    ],
    ids=["minimised", "maximised", "maximised with no known optimum"],
)
def test_the_good_controller_scores_lower_in_either_direction(tables, good, bad):
    controllers = {"good": {"type": "constant", "value": good}, "bad": {"type": "constant", "value": bad}}
    runs = run(study(budget=300, repetitions=20, controllers=controllers, **tables)).results.runs
    scores = runs.groupby("controller")["score"].mean()
    assert scores["good"] < scores["bad"]


def test_an_earlier_hit_scores_better():
    runs = run(study(budget=900, repetitions=9, problems={"functions": 1, "dimensions": 2})).results.runs
    solved = runs.dropna(subset="hit")
    assert len(solved) >= 9
    assert solved["score"].tolist() == pytest.approx((-9 + solved["hit"] / 900).tolist())

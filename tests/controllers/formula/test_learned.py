"""Training a rule."""

import json
from pathlib import Path

import numpy as np
import pytest

from evosteer.platform.errors import EvosteerError, InputError
from evosteer.studies.api import Result, verify_bundle
from evosteer.studies.execution.worker_executor import WorkerExecutor
from evosteer.studies.tuning.evolution import Evolution
from tests.controllers.formula.test_studies import F_AND_CR, formula
from tests.gates import held
from tests.support import plan_of, platform, run, study, win_share, write_study

SMALL = study(algorithm=F_AND_CR, controllers={"learned": {"runs": 300}, "constant": {}})


class Annealer:
    """Samples around the best point, at a distance that it never adapts."""

    knobs = {"size": {"low": 1e-14, "high": 10, "initial": 1, "log": True}}

    def __init__(self, start, rng):
        self.mean, self.rng = start, rng

    def ask(self, size):
        self.points = self.mean + size * self.rng.standard_normal((8, len(self.mean)))
        return self.points

    def tell(self, costs):
        self.mean = self.points[np.argsort(costs)[:2]].mean(axis=0)

    def signals(self):
        return {"late": float(np.abs(self.mean).max())}


def found(outcome, label="learned"):
    return outcome.results.manifest.entry(label).tuned.rules[0]


def test_the_evolution_finds_the_optimum_of_noisy_scores():
    rng, target, evolution = np.random.default_rng(0), np.linspace(-3, 3, 20), Evolution(np.zeros(20), 50, seed=1)
    for _ in range(50):
        costs = ((evolution.ask(4) - target) ** 2).sum(axis=2)
        evolution.tell([scale * (group + rng.normal(0, 10, (5, 12))) for scale, group in enumerate(costs, 1)])
    assert ((evolution.best - target) ** 2).sum() < 0.05 * (target**2).sum()


def test_it_sees_only_training_problems_and_gives_a_formula_and_a_baseline(monkeypatch):
    scored, score = [], WorkerExecutor.score
    monkeypatch.setattr(
        WorkerExecutor, "score", lambda self, runs, *rest: scored.extend(runs) or score(self, runs, *rest)
    )
    outcome = run(SMALL | {"tuning": {"functions": [3, 5]}})
    rule, entry = found(outcome), outcome.results.manifest.entry("learned")
    training = [each for each in scored if each.setting.purpose == "training"]
    assert 270 < len(training) == rule.runs == entry.tuned.runs <= 300
    assert {each.case.function for each in training} == {3, 5} and min(r.case.instance for r in training) > 100
    assert (entry.kind, entry.flat_parameters()["rule"]) == ("classical", rule.rule)
    assert outcome.results.manifest.selection_race

    pasted = run(SMALL | {"controllers": {"pasted": formula(rule.rule)}}, "other").results.runs
    assert pasted["best"].tolist() == outcome.results.runs.query("controller == 'learned'")["best"].tolist()


def test_an_interrupted_training_resumes_to_the_same_rule(monkeypatch):
    whole, computed, score = found(run(SMALL, "whole")), [], WorkerExecutor.score

    def failing_once(self, runs, *rest):
        computed.append(sum(each.setting.purpose == "training" for each in runs))
        if len(computed) == 3:
            computed[-1] = 0
            raise EvosteerError("a worker was lost")
        return score(self, runs, *rest)

    monkeypatch.setattr(WorkerExecutor, "score", failing_once)
    assert "training learned: a worker was lost" in str(run(SMALL).failure)
    assert found(run(SMALL)) == whole
    assert sum(computed) == whole.runs


def test_samples_are_independent_and_a_bundle_verifies_without_running_code():
    outcome = run(SMALL | {"controllers": {"learned": {"runs": 50, "vary": {"sample": [1, 2]}}}})
    assert found(outcome, "learned (sample=1)").rule != found(outcome, "learned (sample=2)").rule
    assert verify_bundle(Result.load("small").bundle(), jobs=1).matches


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"algorithm": {"type": "de"}}, "operator, which is categorical"),
        ({"controllers": {"learned": {"rule": "F = 1"}}}, "finds its own rule"),
        ({"controllers": {"learned": {"tune": {"runs": [100, 200]}}}}, "finds its own rule"),
    ],
)
def test_what_it_cannot_do_is_refused(changes, reason):
    with pytest.raises(InputError, match=reason):
        plan_of(SMALL | changes)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["es", "cma-es", Annealer])
def test_it_brings_a_step_size_down_through_many_decades(algorithm):
    problems, controllers = {"functions": 1, "dimensions": 3}, {"learned": {"runs": 1500}}
    tables = study(algorithm={"type": algorithm}, problems=problems, controllers=controllers)
    assert run(tables | {"budget": 800, "repetitions": 10}).results.runs["error"].median() < 1e-9


@pytest.mark.slow
def test_on_two_workers_it_beats_shade_on_functions_that_it_never_saw():
    algorithm = F_AND_CR | {"operators": ["current-to-pbest/1"], "repair": "midpoint"}
    problems, tuning = {"functions": list(range(2, 25, 2)), "dimensions": 10}, {"functions": list(range(1, 25, 2))}
    controllers = {"learned": {"runs": 6000}, "shade": {}}
    tables = study(algorithm=algorithm, problems=problems, tuning=tuning, controllers=controllers)
    file = write_study(tables | {"budget": 500, "repetitions": 10})
    rows = json.loads(platform("study", "run", file, "--json", "--jobs", 2).stdout)["controllers"]
    assert "F = " in next(row for row in rows if row["name"] == "learned")["parameters"]["rule"]
    assert win_share(Result.load("small")._results.runs, "learned", "shade") > 0.65
    assert 'type = "formula"' in platform("study", "tune", file).stdout


@pytest.mark.slow
def test_a_killed_training_resumes_on_a_cluster_to_the_same_rule(cluster):
    tables = SMALL | {"budget": 1000, "controllers": {"learned": {"runs": 1500}}}
    scored = "studies.execution.preparations.kept_scores.append_scores"
    with held("study", "tune", write_study(tables), "--jobs", 1, after=scored, when="len(calls) > 3") as stopped:
        stopped.kill()
    assert any(path.stat().st_size for path in Path("mlruns").glob("races/*/scores.jsonl"))
    assert not list(Path("mlruns").glob("races/*/rule.json"))
    assert found(run(tables, jobs=None, scheduler=cluster.address)) == found(run(tables, "whole"))

"""Several knobs at once, and signals."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evosteer.controllers.catalogue import CONTROLLERS
from evosteer.controllers.contract import Contract
from evosteer.platform.algorithms.de import DifferentialEvolution
from evosteer.platform.batching import batches
from evosteer.platform.errors import EvosteerError, InputError
from evosteer.platform.knobs import CategoricalKnob, RealKnob, column_names
from evosteer.platform.loop import Batch, record_batch
from evosteer.platform.runs import Run
from evosteer.platform.team import steer_together
from evosteer.studies.api import Study
from tests.support import plan_of, runs_of, study

F_AND_CR = {"type": "de", "steer": ["F", "CR"], "population": 10}
ON_ANY_KNOBS = ["constant", "uniform", "probability-matching", "adaptive-pursuit", "mab", "dmab", "auc-bandit"]


def records_of(controller, algorithm=F_AND_CR, **tables):
    return record_batch(runs_of(study(algorithm=algorithm, controllers={"c": controller}, **tables)))


def resolved(controller, algorithm=F_AND_CR):
    return runs_of(study(algorithm=algorithm, controllers={"c": controller}))[0].setting


def test_steered_constants_give_the_runs_of_the_same_fixed_parameters():
    steered = records_of({"type": "constant", "value": {"F": 0.7, "CR": 0.3}})
    fixed = records_of({"type": "constant"}, {"type": "de", "population": 10, "F": 0.7, "CR": 0.3})
    for one, other in zip(steered, fixed, strict=True):
        assert one.trajectory.best.tolist() == other.trajectory.best.tolist()
        assert set(one.trajectory.knobs["F"][1:]) == {0.7}


def test_every_spelling_of_one_constant_has_one_identity():
    spellings = [{"value": {"CR": 1, "F": 0.7}}, {"value": {"F": 0.7}}, {"F": 0.7}]
    keys = {resolved({"type": "constant", **table}).key for table in spellings}
    assert keys == {resolved({"type": "constant", "F": 0.7}, F_AND_CR | {"steer": ["cr", "F"]}).key}
    named = resolved({"type": "constant", "value": {"operator": "rand/2"}}, {"type": "de", "steer": "operator"})
    assert named.key == resolved({"type": "constant", "value": "rand/2"}, {"type": "de"}).key


@pytest.mark.parametrize("steer", [("F",), ("operator", "F", "CR")], ids=" ".join)
@pytest.mark.parametrize("name", ON_ANY_KNOBS)
def test_controllers_keep_the_contract_on_any_knobs(name, steer):
    outcomes = Contract(CONTROLLERS[name](), DifferentialEvolution(steer=steer)).outcomes()
    assert [why for _, why in outcomes if why] == []


def test_default_arms_are_the_product_of_the_ladders():
    middles = [0.1, 0.3, 0.5, 0.7, 0.9]
    assert list(resolved({"type": "mab"}).controller.arms) == [
        {"F": F, "CR": CR} for F in middles for CR in middles
    ]


@given(st.integers(-50, 50), st.integers(1, 200), st.booleans(), st.booleans())
def test_a_ladder_holds_distinct_valid_values(low, width, log, integer):
    low = abs(low) + 1 if log else low
    knob = RealKnob("k", low, low, low + width, log=log, integer=integer)
    ladder = knob.ladder()
    assert [knob.read(rung) for rung in ladder] == sorted(set(ladder))
    assert len(ladder) == (7 if log else 5) or (integer and len(ladder) >= 2)


def test_a_bandit_finds_the_arm_that_pays():
    arms = [{"F": 0.5, "CR": 0.9}, {"F": 0, "CR": 0}]
    problems = {"functions": 10, "dimensions": 5}
    records = records_of({"type": "adaptive-pursuit", "arms": arms}, budget=600, problems=problems, repetitions=40)
    means = [record.trajectory.knobs["F"][1:].mean() for record in records]
    assert np.mean(means) > 0.25 + 4 * stats.sem(means)  # choosing blindly gives 0.25


def test_a_trajectory_has_each_generations_mean():
    class Counting:
        count = 0

        def choose(self):
            self.count += 1
            return {"CR": self.count / 100}

        def observe(self, parent, child):
            pass

    knobs = records_of({"type": Counting}, budget=35)[0].trajectory.knobs
    assert knobs["CR"][1:] == pytest.approx([0.055, 0.155, 0.23])
    assert knobs["F"][1:].tolist() == [0.5] * 3


def test_a_tuned_constant_searches_every_free_knob():
    tables = study(algorithm=F_AND_CR, tuning={"max_runs": 100})
    tables["controllers"] = {"constant": {"tune": True}, "half": {"type": "constant", "F": 0.5, "tune": True}}
    winners = Study(**tables).tune(jobs=1, quiet=True, publish=False).set_index("controller")
    assert winners[["value.F", "value.CR"]].notna().to_numpy().tolist() == [[True, True], [False, True]]


def test_vary_reaches_into_a_value():
    controllers = {"c": {"type": "constant", "value": {"CR": 0.2}, "vary": {"value": {"F": [0.3, 0.6]}}}}
    plan = plan_of(study(algorithm=F_AND_CR, controllers=controllers))
    values = {c.label: plan.setting(c, 2).controller.value for c in plan.contestants}
    assert values == {"c (F=0.3)": {"F": 0.3, "CR": 0.2}, "c (F=0.6)": {"F": 0.6, "CR": 0.2}}


class WantsOneKnob:
    def __init__(self, knob):
        pass

    choose = observe = print


@pytest.mark.parametrize(
    ("algorithm", "controller", "message"),
    [
        ({"steer": ["F", "RC"]}, {"type": "constant"}, "steer: unknown knob 'RC'"),
        ({"steer": []}, {"type": "constant"}, "steer"),
        ({}, {"type": "constant", "value": 0.5}, "expected a table with values for F, CR"),
        ({}, {"type": "constant", "value": {"CR": 1.5}}, "CR: expected a number from 0 to 1, not 1.5"),
        ({}, {"type": "constant", "value": {"operator": "rand/1"}}, "unknown steered knob 'operator'"),
        ({}, {"type": "mab", "arms": [{"F": "big"}]}, "arms: F: expected a number"),
        ({}, {"type": "one-fifth"}, "sigma alone, but the study steers F and CR"),
        ({}, {"type": "oracle"}, "no oracle"),
        ({}, {"type": WantsOneKnob}, "ask for `knobs`"),
    ],
)
def test_a_pair_that_makes_no_sense_is_refused(algorithm, controller, message):
    with pytest.raises(InputError, match=message):
        resolved(controller, F_AND_CR | algorithm)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (0.5, "a dict with F, CR"),
        ((0.5, 0.5), "a dict with F, CR"),
        ({"F": 0.5, "CR": 1.01}, "CR as a number from 0 to 1, not 1.01"),
        ({"F": math.nan, "CR": 1}, "F as a number"),
        ({"F": None, "CR": 1}, "F as a number"),
        ({"F": 0.5, "cr": 1}, "did you mean 'CR'"),
    ],
)
def test_an_invalid_choice_is_named(chosen, message):
    kind = type("Wrong", (), {"choose": lambda self: chosen, "observe": lambda self, parent, child: None})
    with pytest.raises(EvosteerError, match=message):
        records_of({"type": kind})


def test_columns_that_would_clash_are_told_apart():
    knobs = [CategoricalKnob("a", ("on", "off")), CategoricalKnob("b", ("on", "x")), RealKnob("best", 0, 0, 1)]
    assert column_names(knobs, ["best"]) == {"a": ["a=on", "a=off"], "b": ["b=on", "b=x"], "best": ["knob_best"]}


def test_signals_follow_their_definitions_in_any_company():
    tables = study(algorithm=F_AND_CR, budget=95, controllers={"uniform": {}, "constant": {}})
    plan = plan_of(tables)
    (runs,) = batches([Run(plan.setting(c, 2), case) for c in plan.contestants for case in plan.cases], 1, True)
    batch = Batch(runs)
    read, steering, search = batch.context.signals(), steer_together(runs, batch.context), batch._search
    costs, rate = [], 0
    batch.found()
    costs += search._cost[:, 0].tolist()
    for offspring in range(85):
        if offspring % 10 == 0:
            members, member_costs = search._pool[:, 0].copy(), search._cost[:, 0].tolist()
        expected = {"dimension": 2, "evaluations": len(costs), "generation": offspring // 10, "success_rate": rate}
        expected |= {"progress": len(costs) / 95, "stagnation": len(costs) - 1 - np.argmin(costs)}
        expected["rank"] = sorted(member_costs).index(member_costs[offspring % 10]) / 9
        expected["diversity"] = members.std(axis=0).mean() / 10
        assert {name: read(name)[0] for name in expected} == pytest.approx(expected)
        batch.step(steering)
        parent, child = member_costs[offspring % 10], search.child_cost[0]
        costs.append(child)
        rate += ((child < parent) - rate) / min(offspring + 1, 20)
        assert (read("improved")[0], read("worsened")[0]) == (child < parent, child > parent)


def test_a_class_reads_its_own_runs_signals_and_is_told_of_an_unknown_one():
    class Reading:
        def __init__(self, signals, name="diversity"):
            self.read = lambda: getattr(signals, name)

        def choose(self):
            return {"F": self.read()}

        def observe(self, parent, child):
            pass

    runs = runs_of(study(algorithm=F_AND_CR, controllers={"c": {"type": Reading}}))
    together = [record.trajectory.knobs["F"][1:].tolist() for record in record_batch(runs)]
    assert together == [record_batch([one])[0].trajectory.knobs["F"][1:].tolist() for one in runs]
    assert len({values[0] for values in together}) == len(runs)
    with pytest.raises(EvosteerError, match="unknown signal 'path'"):
        records_of({"type": Reading, "name": "path"})

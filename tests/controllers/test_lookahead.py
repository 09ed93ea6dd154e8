import math

import numpy as np
import pytest

from evosteer.controllers.contract import Contract
from evosteer.controllers.rules.lookahead import Lookahead
from evosteer.platform.algorithms.catalogue import steerings
from evosteer.platform.errors import InputError
from evosteer.platform.loop import Batch, record_batch, score_batch
from tests.support import runs_of, study

PBEST = {"type": "de", "steer": ["F", "CR"], "operators": ["current-to-pbest/1"], "population": 8}
BBOB, PBO = {"functions": [3, 8], "dimensions": 3}, {"functions": [1, 2, 4], "dimensions": 30}
STUDIES = {
    "es": ({"type": "es"}, BBOB),
    "de": ({"type": "de", "population": 8}, BBOB),
    "de, all knobs": ({"type": "de", "population": 8, "steer": ["operator", "F", "CR"]}, BBOB),
    "pbest": (PBEST | {"repair": "midpoint"}, BBOB),
    "ea": ({"type": "ea", "offspring": 3}, PBO),
    "ea on OneMax": ({"type": "ea", "offspring": 3}, PBO | {"functions": 1}),
    "ea rate": ({"type": "ea", "offspring": 1, "steer": ["rate"]}, PBO),
}


def runs_with(algorithm, problems, budget=80, **controller):
    controllers = {"it": {"type": "lookahead"} | controller}
    return runs_of(study(budget=budget, algorithm=algorithm, problems=problems, controllers=controllers))


def patchy(x):
    return math.nan if math.sin(1e4 * x[0]) > 0.9 else float(x @ x)


def noisy(x, rng):
    return float(x @ x + rng.normal())


STUDIES["failures"] = {"type": "es"}, {"objective": patchy, "bounds": [-1, 1], "dimensions": 2}
STUDIES["noise"] = PBEST, {"objective": noisy, "bounds": [-1, 1], "dimensions": 2, "noisy": True}


class Replay(list):
    def choose(self, evaluation):
        return self.pop(0)

    def observe(self, evaluation, parent, child):
        pass


@pytest.mark.parametrize("name", STUDIES)
def test_it_keeps_the_best_try_and_the_others_leave_no_trace(name, monkeypatch):
    runs = runs_with(*STUDIES[name])
    batch, kept, costs = Batch(runs), Replay(), []
    search, steering = batch.context.search, Lookahead.steer([runs[0].setting.controller], batch.context)
    vary = search.vary
    monkeypatch.setattr(search, "vary", lambda choice: (vary(choice), costs.append(search.child_cost.copy()))[0])
    batch.found()
    while batch.running:
        costs.clear()
        batch.step(steering)
        assert len(costs) > 2
        assert costs[-1].tolist() == np.min(costs[:-1], axis=0).tolist()
        kept.append(batch.context.applied().copy())

    blind = Batch(runs)
    blind.found()
    while blind.running:
        blind.step(kept)
    for ours, replayed in zip(batch.records(), blind.records(), strict=True):
        np.testing.assert_equal(ours.arrays(), replayed.arrays())
        assert ours.trajectory.evaluations[-1] == 80
    np.testing.assert_array_equal(batch.scores(), blind.scores())


def test_with_one_value_to_try_it_is_the_constant():
    ahead = runs_with(PBEST, BBOB, range={"F": [0.7, 0.7], "CR": [0.3, 0.3]})
    constant = runs_with(PBEST, BBOB, type="constant", value={"F": 0.7, "CR": 0.3})
    for one, other in zip(record_batch(ahead), record_batch(constant), strict=True):
        np.testing.assert_equal(one.arrays(), other.arrays())


@pytest.mark.parametrize(("name", "rival"), [("es", "one-fifth"), ("pbest", "shade"), ("ea", "auc-bandit")])
def test_it_is_ahead_of_a_good_rule(name, rival):
    algorithm, problems = STUDIES[name]
    problems = problems | {"functions": 1, "instances": "1-10", "dimensions": 100 if name == "ea" else 10}
    ahead, theirs = (score_batch(runs_with(algorithm, problems, 200, type=kind)) for kind in ("lookahead", rival))
    assert (ahead < theirs).mean() >= 0.8


@pytest.mark.parametrize("name", [name for name in steerings() if "(" in name])
def test_it_keeps_the_contract_on_any_knobs(name):
    assert [why for _, why in Contract(Lookahead(tries=2), steerings()[name]).outcomes() if why] == []


@pytest.mark.parametrize(
    ("algorithm", "parameters", "reason"),
    [
        ({"type": "cma-es"}, {}, "sets the knobs for each offspring"),
        (PBEST, {"tries": 0}, "tries"),
        (PBEST, {"range": {"sigma": [0.1, 1]}}, "range: unknown steered real knob 'sigma'"),
        (PBEST, {"range": {"F": [0.5, 2]}}, "F: expected a number from 0 to 1"),
        (PBEST, {"range": {"F": [0.9, 0.5]}}, "lower end must come first"),
        ({"type": "es"}, {"range": {"sigma": [0, 1]}}, "above 0"),
    ],
)
def test_what_makes_no_sense_is_refused(algorithm, parameters, reason):
    with pytest.raises(InputError, match=reason):
        runs_with(algorithm, BBOB, **parameters)

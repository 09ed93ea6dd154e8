"""jDE, JADE and SHADE against plain statements of their definitions, and against COCO's archive."""

import math
from statistics import fmean

import numpy as np
import pytest
from scipy import stats

from evosteer.controllers.catalogue import CONTROLLERS
from evosteer.controllers.contract import Contract
from evosteer.controllers.rules.jade import scatter
from evosteer.platform.algorithms.catalogue import ALGORITHMS
from evosteer.platform.errors import InputError
from evosteer.platform.loop import Batch, record_batch
from evosteer.platform.streams import Streams
from tests.support import runs_of, study

RULES = ["jde", "jade", "shade"]
PBEST = {"steer": ["F", "CR"], "operators": ["current-to-pbest/1"], "repair": "midpoint"}
N = 7


def de_runs(controller, function, dimension, budget, instances=1, repetitions=1, target=None, **algorithm):
    problems = {"functions": function, "dimensions": dimension, "instances": instances}
    tables = {"algorithm": {"type": "de", **PBEST, **algorithm}, "controllers": {"it": controller}}
    return runs_of(study(budget=budget, problems=problems, repetitions=repetitions, target=target, **tables))


@pytest.mark.parametrize("name", RULES)
def test_a_rule_keeps_the_contract(name):
    contract = Contract(CONTROLLERS[name](), ALGORITHMS["de"](**PBEST))
    assert [(holds, why) for holds, why in contract.outcomes() if why] == []


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("algorithm", [{"type": "es"}, {"type": "de"}, {"type": "de", "steer": ["F"]}])
def test_other_knobs_are_refused_with_the_remedy(name, algorithm):
    with pytest.raises(InputError, match=r'steer = \["F", "CR"\]'):
        runs_of(study(algorithm=algorithm, controllers={name: {}}))


@pytest.mark.parametrize("name", RULES)
def test_the_ends_of_a_default_space_run_together_as_they_do_alone(name):
    space = CONTROLLERS[name]().default_space(None)
    ends = [{"type": name} | {key: span[end] for key, span in space.items()} for end in ("low", "high")]
    runs = [run for end in ends for run in de_runs(end, 3, 3, 300, population=N)]
    for together, run in zip(record_batch(runs), runs, strict=True):
        np.testing.assert_equal(together.arrays(), record_batch([run])[0].arrays())


def generations(controller, count=150, repetition=0):
    """Feed a rule made-up costs with ties and failures. Yield each generation's (F, CR, parent, child) rows."""
    run = de_runs(controller, 1, 2, 100, repetitions=repetition + 1, population=N)[-1]
    steering = run.setting.controller.steer([run.setting.controller], Batch([run]).context)
    rng = np.random.default_rng(3)

    def trial():
        F, CR = steering.choose(0)[0].tolist()
        parent, child = rng.integers(0, 5, 2) * 0.7 + [0, math.inf if rng.random() < 0.5 else 0]
        steering.observe(0, np.array([parent]), np.array([child]))
        return F, CR, parent, child

    return Streams([run.seed]), [[trial() for _ in range(N)] for _ in range(count)]


def test_jde_equals_its_definition():
    streams, history = generations({"type": "jde"})
    (rng,) = streams.generators("jde")
    carried = [(0.5, 0.9)] * N
    for generation in history:
        rand = rng.random((4, N))
        for m, (F, CR, parent, child) in enumerate(generation):
            assert (0.1 + 0.9 * rand[0, m] if rand[1, m] < 0.1 else carried[m][0]) == F
            assert (rand[2, m] if rand[3, m] < 0.1 else carried[m][1]) == CR
            if child <= parent:
                carried[m] = F, CR
    assert (0.5, 0.9) not in carried


def drawn_around(mu_F, mu_CR, uniform, normal):
    positive = 0.5 + math.atan(mu_F / 0.1) / math.pi
    F = mu_F + 0.1 * math.tan(math.pi * (0.5 - uniform * positive))
    return min(F, 1), 0 if mu_CR is None else min(max(mu_CR + 0.1 * normal, 0), 1)


def lehmer(values, weights):
    return np.dot(weights, np.square(values)) / np.dot(weights, values)


def test_jade_equals_its_definition():
    streams, history = generations({"type": "jade"})
    (uniform,), (normal,) = streams.generators("F"), streams.generators("CR")
    mu_F = mu_CR = 0.5
    for generation in history:
        for F, CR, _, _ in generation:
            assert pytest.approx(drawn_around(mu_F, mu_CR, uniform.random(), normal.standard_normal())) == (F, CR)
        if improved := [(F, CR) for F, CR, parent, child in generation if child < parent]:
            S_F, S_CR = zip(*improved, strict=True)
            mu_F += 0.1 * (lehmer(S_F, [1] * len(S_F)) - mu_F)
            mu_CR += 0.1 * (fmean(S_CR) - mu_CR)


@pytest.mark.parametrize(("first_CR", "terminal"), [(0.5, False), (0.0, True)])
def test_shade_equals_its_definition(first_CR, terminal):
    memories = [checked_memory_of_shade(first_CR, repetition) for repetition in range(10)]
    assert terminal in [any(CR is None for _, CR in memory) for memory in memories]


def checked_memory_of_shade(first_CR, repetition):
    streams, history = generations({"type": "shade", "CR": first_CR}, 60, repetition)
    (uniform,), (normal,) = streams.generators("F"), streams.generators("CR")
    memory, k = [(0.5, first_CR)] * 6, 0
    for generation in history:
        for (F, CR, _, _), u, cell in zip(generation, *uniform.random((2, N)), strict=True):
            assert pytest.approx(drawn_around(*memory[int(6 * cell)], u, normal.standard_normal())) == (F, CR)
        if improved := [(F, CR, parent - child) for F, CR, parent, child in generation if child < parent]:
            S_F, S_CR, w = zip(*improved, strict=True)
            memory[k] = lehmer(S_F, w), None if memory[k][1] is None or max(S_CR) == 0 else lehmer(S_CR, w)
            k = (k + 1) % 6
    return memory


@pytest.mark.parametrize("mu_F", [0.0, 0.2, 0.9])
def test_f_is_distributed_as_if_it_were_drawn_again_until_positive(mu_F):
    rng, values = np.random.default_rng(0), np.full((20_000, 1, 2), mu_F)
    scatter(values, rng.random((1, 20_000)), np.zeros((1, 20_000)))
    again = mu_F + 0.1 * rng.standard_cauchy(40_000)
    assert stats.ks_2samp(values[:, 0, 0], again[again > 0].clip(max=1)).pvalue > 0.001


@pytest.mark.parametrize(("parent", "child"), [(math.inf, 1.0), (1e308, -1e308), (5e-324, 0.0)])
def test_shade_learns_from_improvements_of_any_size(parent, child):
    (run,) = de_runs({"type": "shade", "H": 1}, 1, 2, 100, population=N)
    steering = run.setting.controller.steer([run.setting.controller], Batch([run]).context)
    for _ in range(3 * N):
        assert all(0 < value <= 1 for value in steering.choose(0)[0])
        steering.observe(0, np.array([parent]), np.array([child]))


# Expected evaluations to an error of 1e-7 in COCO's archive: JADE (Pošík and Klemš 2012) and R-SHADE-10e5.
ARCHIVED = {
    "jade": {(1, 5): 1883, (10, 5): 4477, (1, 10): 6492, (10, 10): 17190, (1, 20): 18787},
    "shade": {(1, 5): 1161, (10, 5): 2837, (1, 10): 3876, (10, 10): 22087, (1, 20): 11358},
}


@pytest.mark.parametrize(("function", "dimension"), ARCHIVED["jade"])
@pytest.mark.parametrize("name", ARCHIVED)
def test_it_matches_the_archive(name, function, dimension):
    if name == "jade":
        controller, algorithm = {}, {"population": 5 * dimension, "p": 0.1, "archive": 0}
    else:
        controller = {"H": 11, "F": 0.38, "CR": 0.94}
        algorithm = {"population": round(3.96 * dimension), "p": 0.09, "archive": 0.12}
    runs = de_runs(controller | {"type": name}, function, dimension, 10**5, "1-15", 4, 1e-7, **algorithm)
    records = record_batch(runs)
    spent = sum(record.trajectory.evaluations[-1] for record in records)
    expected = spent / sum(record.hit is not None for record in records)
    print(f"{name} f{function} {dimension}-D: {expected:.0f}")
    restarts_matter = (function, dimension) == (10, 10)
    assert expected == pytest.approx(ARCHIVED[name][function, dimension], rel=0.2 if restarts_matter else 0.12)

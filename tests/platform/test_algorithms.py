import itertools
import math

import numpy as np
import pytest
from scipy import stats

from evosteer.platform.algorithms import de, ea
from evosteer.platform.evaluation import Evaluator
from evosteer.platform.loop import record_batch
from evosteer.platform.problems.catalogue import SUITES
from evosteer.platform.streams import Streams
from tests.support import runs_of, study


def search_of(algorithm, suite, dimension, rows):
    evaluator = Evaluator(SUITES[suite], dimension, [(1, 1)] * rows)
    arena = algorithm.arena(dimension, evaluator.suite)
    search = algorithm.search(arena, evaluator, Streams([str(row) for row in range(rows)]))
    for member in range(arena.founders):
        search.found(member)
    return search


def test_fast_onemax_gives_what_ioh_gives(monkeypatch):
    problems = {"functions": 1, "dimensions": 200}
    runs = runs_of(study(budget=3000, algorithm={"type": "ea"}, problems=problems, controllers={"dmab": {}}))
    fast = record_batch(runs)
    monkeypatch.setattr(ea, "is_onemax", lambda *problem: False)
    for one, other in zip(fast, record_batch(runs), strict=True):
        np.testing.assert_equal(vars(one.trajectory), vars(other.trajectory))


@pytest.mark.parametrize(("operator", "flipped"), [(0, 1), (1, 3), (2, 5)])
def test_k_bit_operators_flip_distinct_bits(operator, flipped):
    search = search_of(ea.BitStringEA(start="zeros"), "pbo", 6, rows=500)
    search.vary(np.full((500, 1), float(operator)))
    assert set(search.child_cost) == {-flipped}


def test_bit_flip_is_binomial():
    search = search_of(ea.BitStringEA(start="zeros"), "pbo", 10, rows=10_000)
    search.vary(np.full((10_000, 1), 3.0))
    seen = np.bincount(np.minimum(-search.child_cost.astype(int), 4))
    expected = 10_000 * np.append(stats.binom.pmf(range(4), 10, 0.1), stats.binom.sf(3, 10, 0.1))
    assert stats.chisquare(seen, expected).pvalue > 0.001


def test_donors_are_distinct_and_every_choice_is_equally_likely():
    donors, taken, picked = np.empty(5, np.int64), np.empty(6, np.int64), []
    for cell in itertools.product(*(range(n) for n in (6, 5, 4, 3, 2))):
        de._pick_donors(7, 2, (np.array(cell) + 0.5) / [6, 5, 4, 3, 2], donors, taken)
        picked.append(tuple(donors))
    assert sorted(picked) == sorted(itertools.permutations([0, 1, 3, 4, 5, 6], 5))


@pytest.mark.parametrize("strategy", de.DifferentialEvolution().operators)
def test_a_trial_follows_its_strategy_on_the_previous_generation(strategy):
    search = search_of(de.DifferentialEvolution(population=6, operators=(strategy,)), "bbob", 3, rows=1)
    members, best = search._pool[:, 0].copy(), search._cost[:, 0].argmin()
    formula = {
        "rand/1": lambda x, a, b, c, d, e: a + (b - c) / 2,
        "rand/2": lambda x, a, b, c, d, e: a + (b - c) / 2 + (d - e) / 2,
        "rand-to-best/2": lambda x, a, b, c, d, e: a + (members[best] - a) / 2 + (b - c) / 2 + (d - e) / 2,
        "current-to-rand/1": lambda x, a, b, c, d, e: x + (a - x) / 2 + (b - c) / 2,
    }[strategy]
    for target in range(6):
        search.vary(np.zeros((1, 1)))
        possible = [
            formula(members[target], *rest) for rest in itertools.permutations(np.delete(members, target, 0))
        ]
        assert np.abs(possible - search.genotypes()[1][0]).sum(axis=1).min() < 1e-12
        search.select()


def test_crossover_takes_at_least_one_variable_from_the_mutant():
    search = search_of(de.DifferentialEvolution(CR=0), "bbob", 5, rows=50)
    search.vary(np.zeros((50, 1)))
    target, trial = search.genotypes()
    assert set((target != trial).sum(axis=1)) == {1}


@pytest.mark.parametrize("bits", [9, 12])
def test_every_pbo_optimum_that_we_trust_is_the_true_one(bits):
    strings = [list(string) for string in itertools.product((0, 1), repeat=bits)]
    for function, instance in itertools.product(range(1, 26), (1, 2, 52)):
        if bits == 9 or function not in (21, 23):  # these need a square
            problem = SUITES["pbo"].problem(function, instance, bits)
            assert math.isnan(problem.optimum) or problem.optimum == pytest.approx(max(problem.evaluate(strings)))

"""CMA-ES and its step-size rules, against a plain statement, pycma and the BBOB archive."""

import dataclasses
import math

import cma
import numpy as np
import pytest
from cmaes import CMA
from scipy import stats

from evosteer.controllers.llm.dials import FactorDial
from evosteer.platform import sfc64
from evosteer.platform.algorithms.cma_constants import constants, default_population
from evosteer.platform.algorithms.cma_es import CmaEs
from evosteer.platform.errors import InputError
from evosteer.platform.evaluation import Evaluator
from evosteer.platform.loop import Batch, record_batch
from evosteer.platform.problems.catalogue import SUITES
from evosteer.platform.streams import Streams
from evosteer.platform.team import steer_together
from tests.support import plan_of, runs_of, study

slow = pytest.mark.slow


def on_bbob(controller, functions=1, dimension=5, instances=1, algorithm=None, **tables):
    return study(
        algorithm={"type": "cma-es"} | (algorithm or {}),
        problems={"functions": functions, "dimensions": dimension, "instances": instances},
        controllers={"it": {"type": controller} if isinstance(controller, str) else controller},
        **{"repetitions": 1} | tables,
    )


@pytest.mark.parametrize(("n", "population"), [(2, 6), (5, 9), (30, 14), (12, 100)])
def test_the_constants_are_those_of_two_libraries(n, population):
    """pycma has moved on from the tutorial's c_σ and d_σ, and cmaes has the c_μ of its first version."""
    ours, older = constants(n, population), CMA(np.zeros(n), 1, population_size=population)
    newer = cma.CMAEvolutionStrategy(np.zeros(n), 1, {"popsize": population, "verbose": -9}).sp
    named = older._mu_eff, older._c_sigma, older._d_sigma, older._cc, newer.c1, newer.cmu, older._chi_n
    assert ours[1:] == pytest.approx(named)
    assert ours.weights == pytest.approx(list(newer.weights), abs=1e-9)


def normal_numbers(states, count):
    sfc64.fill_normal(states, np.zeros(1, dtype=int), numbers := np.zeros((1, count)))
    return numbers[0]


def test_the_noise_is_normal_far_into_its_tails():
    numbers = normal_numbers(sfc64.seeded(np.array([1])), 4_000_000)
    edges = np.array([-np.inf, *np.linspace(-4.4, 4.4, 177), np.inf])
    expected = len(numbers) * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(numbers, edges)[0], expected).pvalue > 0.001
    assert abs(np.corrcoef(numbers[1:], numbers[:-1])[0, 1]) < 4 / math.sqrt(len(numbers))


def plain_step_sizes(run, rule, generations):
    """The tutorial's algorithm, one run at a time."""
    n, suite, streams = run.setting.dimension, run.setting.suite, Streams([run.seed])
    evaluator, size = Evaluator(suite, n, [run.case[:2]]), default_population(n)
    mean, random = CmaEs().start_points(evaluator, streams)[0], sfc64.seeded(streams.keys("mutation"))
    w, mu_eff, c_s, d_s, c_c, c_1, c_mu, expected = constants(n, size)
    sigma, C, p_s, p_c, s, previous = 2.0, np.eye(n), np.zeros(n), np.zeros(n), 0.0, None
    for generation in range(1, generations + 1):
        yield sigma
        z = normal_numbers(random, size * n).reshape(size, n)
        y = z @ np.linalg.cholesky(C).T
        costs = np.array(evaluator.problems[0].evaluate(mean + sigma * y))
        z, y = z[costs.argsort()], y[costs.argsort()]
        mean = mean + sigma * w.clip(0) @ y
        p_s = (1 - c_s) * p_s + math.sqrt(c_s * (2 - c_s) * mu_eff) * w.clip(0) @ z
        h = np.linalg.norm(p_s) / math.sqrt(1 - (1 - c_s) ** (2 * generation)) < (1.4 + 2 / (n + 1)) * expected
        p_c = (1 - c_c) * p_c + h * math.sqrt(c_c * (2 - c_c) * mu_eff) * w.clip(0) @ y
        active = np.where(w < 0, w * n / (z * z).sum(axis=1), w)
        C = (1 + c_1 * (1 - h) * c_c * (2 - c_c) - c_1 - c_mu * w.sum()) * C
        C += c_1 * np.outer(p_c, p_c) + c_mu * (y.T * active) @ y
        if rule == "csa":
            sigma *= math.exp(min(1, c_s / d_s * (np.linalg.norm(p_s) / expected - 1)))
        elif previous is not None:
            K = (costs < np.interp(0.3 * size, range(size), np.sort(previous))).sum()
            s = 0.7 * s + 0.3 * 2 / size * (K - size / 2)
            sigma *= math.exp(s / (2 - 2 / n))
        previous = costs


@pytest.mark.parametrize("dimension", [2, 5, 11])
@pytest.mark.parametrize("rule", ["csa", "msr"])
def test_a_run_equals_the_plain_statement(rule, dimension):
    runs = runs_of(on_bbob(rule, [8, 10, 12], dimension, budget=40 * default_population(dimension)))
    for run, record in zip(runs, record_batch(runs), strict=True):
        assert record.trajectory.knobs["sigma"] == pytest.approx(list(plain_step_sizes(run, rule, 40)), rel=1e-6)


LANDSCAPES = {
    "flat": lambda x: np.ones(len(x)),
    "undefined": lambda x: np.full(len(x), np.nan),
    "half undefined": lambda x: np.where(x[:, 0] > 0, np.inf, np.abs(x).sum(axis=1)),
    "converged at zero": lambda x: np.abs(x).sum(axis=1),
    "converged elsewhere": lambda x: 80 + np.abs(x - 3).sum(axis=1),
    "one variable counts": lambda x: np.abs(x.sum(axis=1)),
    "unbounded": lambda x: x[:, 0],
}


def assert_finite(controller, landscape, dimension, budget):
    class Made(type(SUITES["bbob"])):
        def problem(self, function, instance, dimension):
            def evaluate(points):
                assert np.isfinite(points).all()
                values = LANDSCAPES[landscape](np.atleast_2d(points))
                return values if np.ndim(points) == 2 else values[0]

            box = {"lower": np.full(dimension, -5.0), "upper": np.full(dimension, 5.0)}
            return dataclasses.replace(SUITES["bbob"].problem(1, 1, 2), evaluate=evaluate, optimum=np.nan, **box)

    (run,) = runs_of(on_bbob(controller, budget=budget))
    setting = dataclasses.replace(run.setting, suite=Made("made", False, False), dimension=dimension)
    runs = [run._replace(setting=setting)]
    batch = Batch(runs)
    steering, read = steer_together(runs, batch.context), batch.context.signals()
    while batch.running:
        batch.step(steering)
    steps = batch.records()[0].trajectory.knobs["sigma"]
    assert np.isfinite([read("path"), read("diversity")]).all()
    assert np.isfinite(steps).all()
    assert steps.min() > 0


@pytest.mark.parametrize(
    ("dimension", "budget"),
    [(1, 4000), *(pytest.param(*size, marks=slow) for size in [(2, 40_000), (7, 20_000), (640, 100)])],
)
@pytest.mark.parametrize("landscape", LANDSCAPES)
@pytest.mark.parametrize("controller", ["csa", "msr", "constant"])
def test_it_stays_finite(controller, landscape, dimension, budget):
    assert_finite(controller, landscape, dimension, budget)


@pytest.mark.parametrize("landscape", ["flat", "one variable counts"])
def test_a_covariance_that_turns_singular_is_mended(landscape):
    assert_finite("csa", landscape, 3, 8000)


@pytest.mark.parametrize("dimension", [3, 30])
def test_a_run_is_the_same_beside_other_controllers_and_problems(dimension):
    tables = {"budget": 400, "target": 30.0, "repetitions": 2}
    runs = [run for c in ("csa", "msr", "dmab") for run in runs_of(on_bbob(c, [1, 3], dimension, **tables))]
    for run, together in zip(runs, record_batch(runs), strict=True):
        np.testing.assert_equal(together.arrays(), record_batch([run])[0].arrays())


def test_evaluating_a_generation_at_once_changes_no_run(monkeypatch):
    runs = runs_of(on_bbob("csa", [1, 7, 21], budget=333, target=0.5, repetitions=3))
    at_once = record_batch(runs)
    monkeypatch.setattr(Evaluator, "can_foresee", False)
    for one, other in zip(at_once, record_batch(runs), strict=True):
        np.testing.assert_equal(one.arrays(), other.arrays())


@pytest.mark.parametrize("controller", ["uniform", "auc-bandit"])
def test_by_default_an_arm_is_a_factor_on_the_step(controller):
    (record,) = record_batch(runs_of(on_bbob(controller, budget=400)))
    steps = np.append(2.0, record.trajectory.knobs["sigma"])
    factors = (steps[1:] / steps[:-1])[steps[1:] < 10]  # which is the end of the range
    assert set(factors.round(9)) == {0.9, 0.95, 1.0, 1.05}


def test_a_factor_applies_once_a_period_and_keeps_to_the_range():
    (record,) = record_batch(runs_of(on_bbob({"type": "uniform", "factors": [1e-5], "period": 16}, budget=64)))
    assert record.trajectory.knobs["sigma"] == pytest.approx(
        np.repeat([2e-5, 2e-10, 2e-12, 2e-12], 2), rel=1e-9, abs=0
    )


@pytest.mark.parametrize(("algorithm", "least"), [({}, 1e-10), ({"range": [0.01, 2]}, 0.01)])
def test_on_the_es_factors_have_a_models_freedom(algorithm, least):
    runs = runs_of(study(algorithm=algorithm, controllers={"uniform": {"factors": [0.1]}}))
    assert record_batch(runs)[0].trajectory.knobs["sigma"][-1] == least
    assert ("reach" in runs[0].setting.controller.identity()) == (not algorithm)


def test_arms_are_step_sizes_themselves():
    (record,) = record_batch(runs_of(on_bbob({"type": "uniform", "arms": [0.5, 0.01]}, budget=400)))
    assert set(record.trajectory.knobs["sigma"]) == {0.5, 0.01}


@pytest.mark.parametrize(
    ("reply", "step"),
    [
        ("Reasoning: it stalls.\nRecommended factor: 0.25", 0.5),
        ("**Recommended factor:** 1/2", 1.0),
        ("0.25", 0.5),
        ("Recommended factor: 100", 10.0),
        ("Recommended step size: 0.3", 0.3),
        ("Step size: 2\nRecommended factor: smaller", None),
        ("Recommended factor: -2", None),
    ],
)
def test_a_model_names_a_factor(reply, step):
    dial = FactorDial(CmaEs().knobs(5), 2.0, None)
    assert (dial.follow(reply) is None, dial.choose(0)) == (step is None, [step or 2.0])


@pytest.mark.parametrize(
    ("controller", "algorithm", "message"),
    [
        ("periodic-one-fifth", {}, "with its own parent"),
        ("csa", {"type": "es"}, "evolution path"),
        ("msr", {"type": "es"}, "generations of a fixed size"),
        ("csa", {"population": 3}, "population"),
        ({"type": "mab", "arms": [1], "factors": [1]}, {}, "either factors or arms"),
        ({"type": "mab", "factors": [1]}, {"type": "de"}, "sigma alone"),
    ],
)
def test_what_makes_no_sense_is_refused(controller, algorithm, message):
    with pytest.raises(InputError, match=message):
        plan_of(on_bbob(controller, algorithm=algorithm))


def expected_evaluations(records):
    """To the target: the evaluations of all runs, over the runs that reached it."""
    return sum(r.trajectory.evaluations[-1] for r in records) / sum(
        r.trajectory.error[-1] <= 1e-7 for r in records
    )


# Expected evaluations to an error of 1e-7 on f1 and f10, from Atamna's runs in the BBOB archive (2015).
ARCHIVE = {
    "csa": {5: (630, 1609), 10: (1296, 4272), 20: (2457, 13306)},
    "msr": {5: (997, 1918), 10: (1786, 4923), 20: (2903, 15354)},
}


@pytest.mark.parametrize("dimension", [5, 10, pytest.param(20, marks=slow)])
@pytest.mark.parametrize("rule", ARCHIVE)
def test_it_matches_the_archive(rule, dimension):
    for function, archived in zip((1, 10), ARCHIVE[rule][dimension], strict=True):
        tables = on_bbob(rule, function, dimension, "1-15", budget=10**5, target=1e-7, repetitions=4)
        measured = expected_evaluations(record_batch(runs_of(tables)))
        print(f"{rule} f{function} {dimension}-D: {measured:.0f}")
        assert measured == pytest.approx(archived, rel=0.1 if dimension == 20 else 0.2)


def pycma_evaluations(function, instance, dimension, seed):
    problem, rng = SUITES["bbob"].problem(function, instance, dimension), np.random.default_rng([instance, seed])
    options = {"randn": lambda *shape: rng.standard_normal(shape), "seed": np.nan, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(rng.uniform(-5, 5, dimension), 2, options)
    while strategy.countevals < 20_000:
        costs = problem.evaluate(np.array(points := strategy.ask()))
        if len(hits := np.flatnonzero(np.array(costs) - problem.optimum <= 1e-7)):
            return strategy.countevals + hits[0] + 1
        strategy.tell(points, costs)
    return 20_000


@slow
@pytest.mark.parametrize(("function", "dimension"), [(2, 8), (6, 3), (9, 3), (11, 8), (13, 3), (14, 8)])
def test_csa_needs_about_as_many_evaluations_as_pycma(function, dimension):
    tables = on_bbob("csa", function, dimension, "1-15", budget=20_000, target=1e-7, repetitions=4)
    ours = [record.trajectory.evaluations[-1] for record in record_batch(runs_of(tables))]
    theirs = [pycma_evaluations(function, i, dimension, seed) for i in range(1, 16) for seed in range(2)]
    p = stats.mannwhitneyu(ours, theirs).pvalue
    print(f"f{function} {dimension}-D: {np.median(ours):.0f}, pycma {np.median(theirs):.0f}, p = {p:.3f}")
    assert np.median(ours) == pytest.approx(np.median(theirs), rel=0.1)
    assert p > 0.001

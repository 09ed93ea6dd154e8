import math

import numpy as np
import pytest
from scipy import stats

from evosteer.studies.analysis.glicko import START, TAU, rating_period
from evosteer.studies.analysis.ranking import standings
from evosteer.studies.stats.friedman import friedman, nemenyi_difference
from evosteer.studies.stats.median import median_of
from evosteer.studies.stats.significance import holm
from evosteer.studies.stats.student import Mean, cautious_mean
from evosteer.studies.stats.wilcoxon import wilcoxon
from testbed.made_up import with_log_errors


def test_wilcoxon_finds_nothing_in_zeros():
    assert wilcoxon(np.zeros(30)).p == 1


@pytest.mark.parametrize("size", [5, 11, 49, 50, 51, 200])
@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_wilcoxon_as_in_r_approximates_with_ties_and_from_fifty_on(size, decimals):
    for differences in np.random.default_rng(size).normal(0.5, 2, (5, size)).round(decimals):
        sizes = np.abs(differences[differences != 0])
        method = "exact" if len(set(sizes)) == len(sizes) < 50 else "asymptotic"
        expected = stats.wilcoxon(differences[differences != 0], correction=True, method=method)
        assert wilcoxon(differences).p == pytest.approx(expected.pvalue, rel=1e-9)


def test_holm():
    p = np.array([0.01, 0.04, 0.03, 0.005])
    assert holm(p) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(p, family=10) == pytest.approx([0.09, 0.28, 0.24, 0.05])


def test_friedman_agrees_with_scipy():
    scores = np.random.default_rng(0).integers(0, 4, (15, 5)) + np.arange(5) // 2
    assert friedman(stats.rankdata(scores, axis=1)).p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)


@pytest.mark.parametrize("controllers", [2, 5, 25, 200])
def test_the_critical_difference_agrees_with_scipy(controllers):
    q = stats.studentized_range.ppf(0.95, controllers, np.inf) / math.sqrt(2)
    expected = q * math.sqrt(controllers * (controllers + 1) / (6 * 24))
    assert nemenyi_difference(controllers, 24) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("units", [6, 24, 1200, 100_000])
@pytest.mark.parametrize("t", [0, 0.5, 2.1, 6])
def test_students_test_and_interval_agree_with_scipy(units, t):
    mean = Mean(-2 * t, 2, units)
    assert mean.p == pytest.approx(2 * stats.t.sf(t, units - 1), rel=1e-4)
    for alpha in 0.05, 1e-8:
        assert mean.interval(alpha) == pytest.approx(stats.t.interval(1 - alpha, units - 1, -2 * t, 2), abs=0.01)


def test_the_interval_allows_for_a_difference_that_was_not_seen():
    assert cautious_mean(np.zeros(24), 1).interval()[1] > 2 / 24
    assert np.isnan(cautious_mean(np.ones(5), 1).interval()).all()


def test_the_median_lies_between_the_middle_two():
    assert median_of(np.array([[1, 1.6e308], [2, 1.7e308], [4, 1.7e308], [9, np.inf]])).tolist() == [3, 1.7e308]


def test_glickmans_example():
    state = np.array([[1500, 200, 0.06], [1400, 30, 0.06], [1550, 100, 0.06], [1700, 300, 0.06]])
    games, points = np.zeros((4, 4)), np.zeros((4, 4))
    games[0, 1:] = games[1:, 0] = 1
    points[0, 1] = points[2, 0] = points[3, 0] = 1
    assert rating_period(state, games, points, tau=0.5)[0] == pytest.approx(
        [1464.05067, 151.51652, 0.059996], rel=1e-6
    )


@pytest.mark.parametrize("problems", [72, 500, 2000])
@pytest.mark.parametrize("chance", [0.55, 0.8, 1])
def test_ratings_do_not_diverge_with_many_games(problems, chance):
    random, state = np.random.default_rng(0), np.tile(START, (2, 1))
    for wins in random.binomial(problems, chance, 100):
        points = np.array([[0, wins], [problems - wins, 0]])
        state = rating_period(state, problems * (1 - np.eye(2)), points, TAU)
    expected = 1 / (1 + 10 ** ((state[1, 0] - state[0, 0]) / 400))
    assert expected == pytest.approx(chance, abs=0.12)


@pytest.mark.parametrize("functions", [1, 2])
def test_ratings_on_few_problems_are_as_steady_as_on_a_whole_suite(functions):
    """The same contest each time, with the runs in another order: the first wins 64% against the last."""
    random, errors = np.random.default_rng(0), np.tile(np.arange(10.0), (functions, 1, 1))
    gaps = []
    for _ in range(12):
        shifted = {label: random.permuted(errors, axis=2) + k * 0.55 for k, label in enumerate("abc")}
        rating = standings(with_log_errors(shifted))["rating"]
        gaps.append(rating["a"] - rating["c"])
    assert min(gaps) > 0
    assert np.std(gaps) < 32

"""Glicko-2 ratings, from a tournament between recorded runs."""

import math

import numpy as np
import pandas as pd

from .comparison import Comparison

ROUNDS = 100
TAU = 1.2
START = (1500.0, 350.0, 0.06)
"""Rating, deviation and volatility."""
MOST_VOLATILE = 0.1
"""Without this cap, hundreds of games in a round can make the ratings overshoot, and diverge."""
MOST_OPPONENTS = 30
"""In one round. In a larger field they are drawn anew each time."""
FEWEST_GAMES = 24
"""Of a pair in one round. The last rounds decide a rating, so with fewer games it is mostly luck."""
_SCALE = 173.7178
_TOLERANCE = 1e-6
_LEAST_DOUBT = 1e-12  # keeps the variance finite when one side is sure to win


def ratings(comparison: Comparison, dimension: int | None = None) -> pd.DataFrame:
    """The table of a tournament in one dimension or in all, best first.

    In each round, a pair plays equally often on every function and dimension, with runs drawn at random.
    """
    scores = comparison.by_case("score")
    if dimension is not None:
        scores = scores.loc[scores.index.get_level_values("dimension") == dimension]
    sizes = scores.groupby(["function", "dimension"]).size().to_numpy()
    # In the order of their scores, so that the draws depend on the results alone.
    labels = sorted(comparison.ranked, key=lambda label: scores[label].to_numpy().tobytes())
    players, runs, starts = len(labels), scores[labels].to_numpy().T, np.cumsum(sizes) - sizes
    repeats = math.ceil(FEWEST_GAMES / max(len(sizes), 1))
    starts, sizes = np.tile(starts, repeats), np.tile(sizes, repeats)
    random = np.random.default_rng(0)

    state, (played, wins, losses) = np.tile(START, (players, 1)), np.zeros((3, players), dtype=int)
    for _ in range(ROUNDS if players > 1 else 0):
        meet = _pairings(players, random)
        sides = np.array(np.nonzero(np.triu(meet)))
        picks = starts + (random.random((*sides.shape, len(sizes))) * sizes).astype(int)
        drawn = runs[sides[..., np.newaxis], picks]  # [side, pair, problem]
        games, won = len(sizes) * meet, np.zeros((players, players), dtype=int)
        won[sides, sides[::-1]] = (drawn < drawn[::-1]).sum(axis=2)
        state = rating_period(state, games, (games + won - won.T) / 2, TAU)
        played, wins, losses = played + games.sum(axis=1), wins + won.sum(axis=1), losses + won.sum(axis=0)
    table = pd.DataFrame(state, labels, ["rating", "deviation", "volatility"])
    table = table.assign(games=played, wins=wins, draws=played - wins - losses, losses=losses)
    return table.sort_values("rating", ascending=False, kind="stable")


def _pairings(players: int, random: np.random.Generator) -> np.ndarray:
    """[player, opponent]: who meets whom in a round. Players sit in a circle, and meet their neighbours."""
    seats = random.permutation(players)
    apart = np.abs(seats[:, np.newaxis] - seats)
    return (apart > 0) & (np.minimum(apart, players - apart) <= MOST_OPPONENTS // 2)


def rating_period(state: np.ndarray, games: np.ndarray, points: np.ndarray, tau: float) -> np.ndarray:
    """Each player's rating, deviation and volatility after i took `points[i, j]` from `games[i, j]` against j."""
    mu, phi = (state[:, 0] - START[0]) / _SCALE, state[:, 1] / _SCALE
    g = 1 / np.sqrt(1 + 3 * phi**2 / math.pi**2)
    expected = (1 + np.tanh(g * (mu[:, np.newaxis] - mu) / 2)) / 2
    v = 1 / np.maximum((games * g**2 * expected * (1 - expected)).sum(axis=1), _LEAST_DOUBT)
    surprise = (g * (points - games * expected)).sum(axis=1)
    players = np.column_stack([v * surprise, phi, v, state[:, 2]]).tolist()
    cap = min(MOST_VOLATILE, 1.5 / math.sqrt(games.max()))  # lower still beyond 225 games against one opponent
    sigma = np.minimum([_volatility(*player, tau=tau) for player in players], cap)
    phi = np.minimum(1 / np.sqrt(1 / (phi**2 + sigma**2) + 1 / v), START[1] / _SCALE)
    return np.column_stack([START[0] + _SCALE * (mu + phi**2 * surprise), _SCALE * phi, sigma])


def _volatility(delta: float, phi: float, v: float, sigma: float, tau: float) -> float:
    """Step 5 of Glickman's description, by the Illinois algorithm."""
    start, excess = math.log(sigma**2), delta**2 - phi**2 - v

    def f(x: float) -> float:
        ex = math.exp(x)
        return ex * (excess - ex) / (2 * (phi**2 + v + ex) ** 2) - (x - start) / tau**2

    a, b = start, math.log(excess) if excess > 0 else start - tau
    while excess <= 0 and f(b) < 0:
        b -= tau
    f_a, f_b = f(a), f(b)
    while abs(b - a) > _TOLERANCE:
        c = a + (a - b) * f_a / (f_b - f_a)
        f_c = f(c)
        a, f_a = (b, f_b) if f_c * f_b <= 0 else (a, f_a / 2)
        b, f_b = c, f_c
    return math.exp(a / 2)

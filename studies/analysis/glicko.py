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
_SCALE = 173.7178
_TOLERANCE = 1e-6
_LEAST_DOUBT = 1e-12  # keeps the variance finite when one side is sure to win


def ratings(comparison: Comparison, dimension: int | None = None) -> pd.DataFrame:
    """The table of a tournament in one dimension or in all, best first.

    In each round, every pair plays one game on every function and dimension, each side with a run drawn at random.
    """
    scores = comparison.by_case("score")
    if dimension is not None:
        scores = scores.loc[scores.index.get_level_values("dimension") == dimension]
    sizes = scores.groupby(["function", "dimension"]).size().to_numpy()
    # In the order of their identities, so that not even a new label changes the draws.
    labels = sorted(comparison.ranked, key=lambda label: sorted(comparison.manifest.entry(label).keys.items()))
    players, runs, starts = len(labels), scores[labels].to_numpy().T, np.cumsum(sizes) - sizes
    random = np.random.default_rng(0)

    games = len(sizes) * (1 - np.eye(players, dtype=int))
    state, won = np.tile(START, (players, 1)), np.zeros((players, players), dtype=int)
    for _ in range(ROUNDS if games.any() else 0):
        picks = starts + (random.random((players, players, len(sizes))) * sizes).astype(int)
        drawn = runs[np.arange(players)[:, np.newaxis, np.newaxis], picks]  # [player, opponent, problem]
        wins = (drawn < drawn.swapaxes(0, 1)).sum(axis=2)
        state = rating_period(state, games, (games + wins - wins.T) / 2, TAU)
        won += wins
    table = pd.DataFrame(state, labels, ["rating", "deviation", "volatility"])
    played, wins, losses = ROUNDS * games.sum(axis=1), won.sum(axis=1), won.sum(axis=0)
    table = table.assign(games=played, wins=wins, draws=played - wins - losses, losses=losses)
    return table.sort_values("rating", ascending=False, kind="stable")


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

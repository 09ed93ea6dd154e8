"""Joining a reward, a credit and a selection rule into something that steers."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...platform.controller import Context
from .credit import Credit
from .selection import Selection

TRANSFORMS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {
    "log": lambda fitness, bits: np.log1p(fitness),
    "exp": lambda fitness, bits: np.exp(500 * fitness / bits),
    "square": lambda fitness, bits: fitness * fitness,
}
"""Monotone transforms of OneMax's fitness."""

_LARGEST_REWARD = 1e300  # sums of rewards must stay finite


class ArmSteering:
    """Holds an arm for `period` evaluations, and then rewards it once.

    The reward is the period's whole improvement or, `by_fitness`, the best improving offspring's fitness.
    """

    def __init__(
        self,
        context: Context,
        choices: np.ndarray,
        period: int,
        selection: Selection,
        credit: Credit | None = None,
        by_fitness: bool = False,
        transform: str | None = None,
    ) -> None:
        runs = len(context.live)
        self._choices, self._period, self._selection, self._credit = choices, period, selection, credit
        self._by_fitness, self._transform = by_fitness, TRANSFORMS[transform] if transform else None
        self._bits = context.arena.dimension
        self._draws = context.streams.uniform("selection", 1)
        self._arm = np.zeros(runs, dtype=np.int64)
        self._reward = np.zeros(runs)
        self._period_begins = True

    def choose(self, evaluation: int) -> np.ndarray:
        if self._period_begins:
            self._selection.pick(next(self._draws), self._arm)
            self._choice = self._choices[self._arm]
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        period_ends = evaluation % self._period == 0
        if self._credit is not None:
            if self._transform:
                parent, child = -self._transform(-parent, self._bits), -self._transform(-child, self._bits)
            _add_to_reward(self._reward, parent, child, self._by_fitness, self._period_begins)
            if period_ends:
                self._credit.add(self._arm, self._reward)
                self._selection.learn(self._arm, self._credit)
        self._period_begins = period_ends


@njit(cache=True)
def _add_to_reward(
    reward: np.ndarray, parent: np.ndarray, child: np.ndarray, by_fitness: bool, afresh: bool
) -> None:
    for i in range(len(reward)):
        if afresh:
            reward[i] = -np.inf if by_fitness else 0.0
        if child[i] < parent[i]:
            if by_fitness:
                reward[i] = max(reward[i], -child[i])
            elif parent[i] < np.inf:
                reward[i] = min(reward[i] + (parent[i] - child[i]), _LARGEST_REWARD)

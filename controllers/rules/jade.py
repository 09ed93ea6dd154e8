"""JADE: F and CR are drawn around two means, which follow the values that improved.

Zhang and Sanderson (2009), "JADE: adaptive differential evolution with optional external archive", IEEE
Transactions on Evolutionary Computation 13(5). Their algorithm is this rule with `current-to-pbest/1`.
"""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from ...platform.arena import Arena
from ...platform.controller import Context, Space, Steering, column
from ...platform.kernels import kernel
from ...platform.parameters import Fraction
from .f_and_cr import ByGeneration, FAndCrRule

SPREAD = 0.1
_LEAST_F = 1e-16  # keeps a rounded F positive


class Jade(FAndCrRule):
    """JADE (Zhang and Sanderson 2009). F is Cauchy and CR normal, around means that move towards the values of
    each generation's improvements."""

    type_name: ClassVar[str] = "jade"
    per_row: ClassVar[frozenset[str]] = frozenset({"F", "CR", "c"})

    F: Fraction = 0.5
    """The first μ_F."""
    CR: Fraction = 0.5
    """The first μ_CR."""
    c: Fraction = 0.1
    """How far a generation moves the means."""

    def default_space(self, arena: Arena) -> Space:
        rate = {"low": 0.01, "high": 0.5, "log": True}
        return {**super().default_space(arena), "c": rate}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _MovingMeans(rows, context)


class _MovingMeans(ByGeneration):
    def __init__(self, rows: Sequence[Jade], context: Context) -> None:
        super().__init__(context)
        self._mu_F, self._mu_CR, self._c = column(rows, "F"), column(rows, "CR"), column(rows, "c")
        self._uniform = context.streams.uniform("F", self.members)
        self._normal = context.streams.normal("CR", self.members)

    def draw(self, values: np.ndarray) -> None:
        values[..., 0], values[..., 1] = self._mu_F, self._mu_CR
        scatter(values, next(self._uniform), next(self._normal))

    def learn(self, values: np.ndarray, parent: np.ndarray, child: np.ndarray) -> None:
        _move_means(self._mu_F, self._mu_CR, self._c, values, parent, child)


def scatter(values: np.ndarray, uniform: np.ndarray, normal: np.ndarray) -> None:
    """Replace each (μ_F, μ_CR) by F ~ Cauchy(μ_F, 0.1) and CR ~ N(μ_CR, 0.1), both cut to at most 1.

    CR is also cut at 0. The paper draws F again until it is positive. Inverting the distribution function on
    its positive part gives the same distribution from one number, which keeps runs paired.
    """
    mu_F, mu_CR = values[..., 0], values[..., 1]
    cauchy = np.tan(np.pi / 2 - uniform.T * (np.pi / 2 + np.arctan(mu_F / SPREAD)))
    values[..., 0] = (mu_F + SPREAD * cauchy).clip(_LEAST_F, 1.0)
    values[..., 1] = (mu_CR + SPREAD * normal.T).clip(0.0, 1.0)


@kernel
def _move_means(
    mu_F: np.ndarray, mu_CR: np.ndarray, c: np.ndarray, values: np.ndarray, parent: np.ndarray, child: np.ndarray
) -> None:
    members, runs = parent.shape
    for i in range(runs):
        successes = sum_F = sum_F2 = sum_CR = 0.0
        for m in range(members):
            if child[m, i] < parent[m, i]:
                F, CR = values[m, i, 0], values[m, i, 1]
                successes, sum_F, sum_F2, sum_CR = successes + 1, sum_F + F, sum_F2 + F * F, sum_CR + CR
        if successes:
            mu_F[i] = (1 - c[i]) * mu_F[i] + c[i] * sum_F2 / sum_F  # the Lehmer mean
            mu_CR[i] = (1 - c[i]) * mu_CR[i] + c[i] * sum_CR / successes

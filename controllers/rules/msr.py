"""The median success rule: a one-fifth rule for strategies that keep no parent.

Ait Elhara, Auger and Hansen, "A Median Success Rule for Non-Elitist Evolution Strategies: Study of Feasibility"
(GECCO 2013). Its damping is 0 in one dimension, where that of two dimensions is used.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from ...platform.algorithms.cma_es import LARGEST, SMALLEST
from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space, Steering, column
from ...platform.errors import InputError
from ...platform.kernels import kernel
from ...platform.parameters import Fraction, Positive


class Msr(Controller):
    """Each generation, σ grows if most offspring beat a good one of the generation before, and else shrinks."""

    type_name: ClassVar[str] = "msr"
    per_row: ClassVar[frozenset[str]] = frozenset({"quantile", "c", "damping", "initial"})

    quantile: Fraction = 0.3
    """The cost to beat is at index quantile × λ of the previous generation's, sorted and counted from 0."""
    c: Annotated[Positive, Field(le=1)] = 0.3
    """The weight of the latest generation in the smoothed success."""
    damping: Positive = 1.0
    """A factor on the paper's d = 2 − 2/dimension. The larger it is, the more slowly σ changes."""
    initial: Positive | None = None
    """The first step size (default: the algorithm's)."""

    def resolve(self, arena: Arena) -> Self:
        knob = self.require_step_size(arena)
        if not arena.per_generation or arena.generation_size is None:
            raise InputError(
                f"msr needs whole generations of a fixed size, as in cma-es, which the {arena.algorithm} lacks"
            )
        return self.with_defaults(initial=knob.initial)

    def default_space(self, arena: Arena) -> Space:
        return {
            "quantile": {"low": 0.1, "high": 0.45},
            "damping": {"low": 0.25, "high": 4.0, "log": True},
            "initial": self.require_step_size(arena).space(),
        }

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _MedianSuccess(rows, context.arena)


class _MedianSuccess:
    def __init__(self, rows: Sequence[Msr], arena: Arena) -> None:
        self._size = size = arena.generation_size or 1
        self._sigma, self._c = column(rows, "initial"), column(rows, "c")
        self._choice = self._sigma[:, np.newaxis]
        self._d = (2 - 2 / max(arena.dimension, 2)) * column(rows, "damping")
        self._index = np.minimum(column(rows, "quantile") * size, size - 1)
        self._s = np.zeros(len(rows))
        self._costs = np.zeros((len(rows), size))
        self._previous: np.ndarray | None = None

    def choose(self, evaluation: int) -> np.ndarray:
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        self._costs[:, (evaluation - 1) % self._size] = child
        if evaluation % self._size == 0:
            if self._previous is not None:
                _adapt(self._sigma, self._s, self._c, self._d, self._index, self._previous, self._costs)
            self._previous = np.sort(self._costs, axis=1)


@kernel
def _adapt(
    sigma: np.ndarray,
    s: np.ndarray,
    c: np.ndarray,
    d: np.ndarray,
    index: np.ndarray,
    previous: np.ndarray,
    costs: np.ndarray,
) -> None:
    size = costs.shape[1]
    for i in range(len(sigma)):
        to_beat, above = previous[i, math.floor(index[i])], previous[i, math.ceil(index[i])]
        if above > to_beat:
            to_beat += index[i] % 1 * (above - to_beat)
        K = 0
        for cost in costs[i]:
            K += cost < to_beat
        z = 2 / size * (K - size / 2)
        s[i] = (1 - c[i]) * s[i] + c[i] * z
        sigma[i] = min(max(sigma[i] * math.exp(s[i] / d[i]), SMALLEST), LARGEST)

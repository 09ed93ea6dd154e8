"""Controls for a model: rules with its period and its range.

`PeriodicOneFifth` is the one-fifth rule as Rechenberg stated it in "Evolutionsstrategie" (1973), on the share of
successes in a period. Its default period and factor are a model's, not his. `Decay` has no paper.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space, Steering, column
from ...platform.errors import located
from ...platform.kernels import kernel
from ...platform.parameters import Count, Positive, Real
from ...platform.roles import Trait
from ..reach import WithinReach


class _Periodic(WithinReach):
    traits: ClassVar[tuple[Trait, ...]] = ("control", "keeps-to-range")
    per_row: ClassVar[frozenset[str]] = frozenset({"factor", "period", "initial"})

    period: Count = 50
    """Evaluations between decisions."""
    initial: Positive | None = None
    """The first step size (default: the algorithm's)."""

    def resolve(self, arena: Arena) -> Self:
        knob = self.require_step_size(arena)
        with located("initial"):
            return self.within(knob, initial=knob.read(self.initial or knob.initial))

    def default_space(self, arena: Arena) -> Space:
        return {"initial": self.require_step_size(arena).space() | {"log": True}}


class PeriodicOneFifth(_Periodic):
    """Each period, σ × factor if more than a fifth of the offspring succeeded, σ / factor if fewer."""

    type_name: ClassVar[str] = "periodic-one-fifth"

    factor: Annotated[Real, Field(ge=1)] = 2.0
    """How much a decision changes the step."""

    def resolve(self, arena: Arena) -> Self:
        resolved = super().resolve(arena)
        self.require_parents(arena)
        return resolved

    def default_space(self, arena: Arena) -> Space:
        return {**super().default_space(arena), "factor": {"low": 1.05, "high": 5.0, "log": True}}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        factor = column(rows, "factor")
        return _Rescaling(rows, context, np.column_stack([1 / factor, np.ones_like(factor), factor]))


class Decay(_Periodic):
    """Each period, σ × factor, whatever happened."""

    type_name: ClassVar[str] = "decay"

    factor: Annotated[Positive, Field(le=1)] = 0.8
    """How much each period shrinks the step."""

    def default_space(self, arena: Arena) -> Space:
        return {**super().default_space(arena), "factor": {"low": 0.3, "high": 1.0}}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _Rescaling(rows, context, np.column_stack([column(rows, "factor")] * 3))


class _Rescaling:
    """`factors` has a column each for a success rate below, at and above one fifth."""

    def __init__(self, rows: Sequence[Controller], context: Context, factors: np.ndarray) -> None:
        knob = rows[0].require_step_size(context.arena)
        (self._low, self._high), self._founders = knob.bounds, context.arena.founders
        self._sigma, self._period = column(rows, "initial"), column(rows, "period", np.int64)
        self._factors, self._choice = factors, self._sigma[:, np.newaxis]
        self._successes = np.zeros(len(rows), dtype=np.int64)

    def choose(self, evaluation: int) -> np.ndarray:
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        state = self._sigma, self._successes, self._period, self._factors, self._low, self._high
        _rescale(evaluation, self._founders, parent, child, *state)


@kernel
def _rescale(
    evaluation: int,
    founders: int,
    parent: np.ndarray,
    child: np.ndarray,
    sigma: np.ndarray,
    successes: np.ndarray,
    period: np.ndarray,
    factors: np.ndarray,
    low: float,
    high: float,
) -> None:
    for i in range(len(sigma)):
        successes[i] += child[i] < parent[i]
        if evaluation % period[i] == 0:
            offspring = min(period[i], evaluation - founders)  # the first period includes the start point
            factor = factors[i, 1 + np.sign(5 * successes[i] - offspring)]
            sigma[i] = min(max(sigma[i] * factor, low), high)
            successes[i] = 0

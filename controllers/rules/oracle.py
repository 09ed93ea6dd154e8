"""The ideal choice where theory knows it: on the sphere, OneMax and LeadingOnes. See `theory.py`."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import PrivateAttr

from ...platform.algorithms.bit_flips import flips_of
from ...platform.algorithms.ea import is_leading_ones, is_onemax
from ...platform.algorithms.es import StrategySearch
from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space, Steering, column
from ...platform.errors import InputError
from ...platform.parameters import Positive
from ...platform.problems.base import Suite
from ...platform.roles import Role
from .theory import MOST_ONEMAX_FLIPS, best_operators, ideal_normalised_step, knows_onemax, leading_ones_choices


class Oracle(Controller):
    """The ideal choice, given the problem. It runs on BBOB's sphere, OneMax and LeadingOnes only."""

    type_name: ClassVar[str] = "oracle"
    per_row: ClassVar[frozenset[str]] = frozenset({"s"})

    s: Positive | None = None
    """On the sphere, σ = s × distance / dimension (default: the s with the fastest expected progress)."""

    _knows_onemax: bool = PrivateAttr(True)

    @property
    def role(self) -> Role:
        return "oracle"

    def resolve(self, arena: Arena) -> Self:
        knob = arena.knobs[0]
        flips_bits = knob.name == "rate" or (knob.kind == "categorical" and flips_of(knob.initial) is not None)
        if arena.per_generation or not (flips_bits or knob.name == "sigma"):
            raise InputError(f"no oracle is known for the {arena.algorithm}")
        if not flips_bits:
            return self.with_defaults(s=ideal_normalised_step(arena.dimension))
        if self.s is not None:
            raise InputError("s: only a step size has this parameter")
        resolved = self.model_copy()
        resolved._knows_onemax = knows_onemax(arena)
        return resolved

    def check_problem(self, suite: Suite, function: int, instance: int) -> None:
        if is_onemax(suite, function, instance):
            if not self._knows_onemax:
                raise InputError(
                    f"on OneMax the oracle is known only for the operator alone, up to {MOST_ONEMAX_FLIPS}-bit"
                )
        elif (suite.name, function) != ("bbob", 1) and not is_leading_ones(suite, function, instance):
            raise InputError(
                "the oracle is known only on the sphere (bbob function 1), OneMax and LeadingOnes (pbo functions "
                f"1 and 2, instance 1), not on {suite.name} function {function}, instance {instance}"
            )

    def default_space(self, arena: Arena) -> Space:
        return {"s": {"low": 0.3, "high": 4.0, "log": True}} if arena.knob_names == ["sigma"] else {}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        arena, search = context.arena, context.search
        assert search is not None
        if isinstance(search, StrategySearch):
            return _SphereOracle(column(rows, "s") / arena.dimension, search)
        suite = search.evaluator.suite
        on_onemax = [is_onemax(suite, *problem) for problem in search.evaluator.ids]
        tables = np.array([_by_fitness(arena, onemax) for onemax in sorted(set(on_onemax))])
        return _FitnessOracle(tables, np.unique(on_onemax, return_inverse=True)[1], search.parent_cost)


def _by_fitness(arena: Arena, onemax: bool) -> np.ndarray:
    if onemax and (knob := arena.knobs[0]).kind == "categorical":
        return best_operators(knob.names, arena.dimension, arena.generation_size or 1)[:, np.newaxis] * 1.0
    return leading_ones_choices(arena)


class _SphereOracle:
    def __init__(self, scale: np.ndarray, search: StrategySearch) -> None:
        self._scale, self._search = scale, search
        self._optimum = np.array([problem.optimal_point for problem in search.evaluator.problems])

    def choose(self, evaluation: int) -> np.ndarray:
        return (self._scale * np.sqrt(np.square(self._search.parent - self._optimum).sum(axis=1)))[:, np.newaxis]

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        pass


class _FitnessOracle:
    """`tables` is [problem, fitness, knob], and `problems` says which each run is on."""

    def __init__(self, tables: np.ndarray, problems: np.ndarray, parent_cost: np.ndarray) -> None:
        self._choices, self._first = np.concatenate(tables), problems * tables.shape[1]
        self._parent_cost = parent_cost

    def choose(self, evaluation: int) -> np.ndarray:
        return self._choices.take(self._first - self._parent_cost.astype(np.int64), axis=0)

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        pass

"""Benchmark problems from ioh. They are built from their ids wherever they are needed."""

import dataclasses
import math
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

import ioh
import numpy as np
from cachetools import LRUCache, cached

from .. import limits
from ..errors import InputError
from .base import Problem, Suite, SuiteFacts

_KEPT_BYTES = 400_000_000
_BYTES_A_PROBLEM, _BYTES_A_VARIABLE = 80_000, 50


@dataclass(frozen=True)
class IohSuite(Suite):
    name: str
    binary: bool
    maximise: bool
    fixed_dimensions: tuple[int, ...] = ()
    bounded: bool = False
    quick = True
    has_instances = False

    def problem(self, function: int, instance: int, dimension: int) -> Problem:
        return _built(self, function, instance, dimension)[0]

    def functions(self) -> list[int]:
        return sorted(self._problem_class.problems)

    def function_name(self, function: int) -> str:
        return self._problem_class.problems.get(function, "")

    def check(self, function: int, dimension: int) -> None:
        super().check(function, dimension)
        if self.fixed_dimensions and dimension not in self.fixed_dimensions:
            raise InputError(f"{self.name} has the dimensions {list(self.fixed_dimensions)}, not {dimension}")
        self.check_dimension(function, dimension)

    def check_dimension(self, function: int, dimension: int) -> None:
        try:
            built = len(self.problem(function, 1, dimension).lower)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{self.name} function {function} in dimension {dimension}: {error}") from None
        if built != dimension:
            raise InputError(f"{self.name} function {function} has dimension {built}, not {dimension}")

    def from_ioh(self, function: int, instance: int, dimension: int) -> Any:
        return ioh.get_problem(function, instance, dimension, self._problem_class)

    def build(self, function: int, instance: int, dimension: int) -> Problem:
        problem = self.from_ioh(function, instance, dimension)
        optimum = problem.optimum.y if math.isfinite(problem.optimum.y) else math.nan
        lower, upper = np.array(problem.bounds.lb, float), np.array(problem.bounds.ub, float)
        return Problem(problem, lower, upper, optimum, np.array(problem.optimum.x, float))

    @property
    def _problem_class(self) -> Any:
        return getattr(ioh.ProblemClass, self.name.upper())


@cached(LRUCache(_KEPT_BYTES, getsizeof=lambda built: built[1]), lock=Lock())
def _built(suite: IohSuite, function: int, instance: int, dimension: int) -> tuple[Problem, int]:
    """A problem and its size. Building one can take longer than a run on it."""
    size = _BYTES_A_PROBLEM + _BYTES_A_VARIABLE * dimension + suite.bytes_per_problem(dimension)
    return suite.build(function, instance, dimension), size


class Bbob(IohSuite):
    """The 24 functions of Hansen, Finck, Ros and Auger (2009), with or without the box as a constraint."""

    has_instances = True
    _BOX = 5
    _CLASSES = (
        ("separable", range(1, 6)),
        ("moderate", range(6, 10)),
        ("ill-conditioned", range(10, 15)),
        ("multimodal", range(15, 20)),
        ("weakly structured", range(20, 25)),
    )

    def check_dimension(self, function: int, dimension: int) -> None:
        """Large problems are slow to build, so none is tried."""
        if dimension < 2:
            raise InputError(f"{self.name} needs at least 2 dimensions")

    def facts(self) -> SuiteFacts:
        return dataclasses.replace(super().facts(), classes={name: list(span) for name, span in self._CLASSES})

    def box_width(self, dimension: int) -> float:
        return 2.0 * self._BOX

    def optimum_of(self, function: int, instance: int, dimension: int) -> float:
        """It is the same in every dimension."""
        return super().optimum_of(function, instance, 2)

    def omitted_penalty(self, function: int, point: np.ndarray) -> float | None:
        weights = {4: 100, 16: 10 / max(len(point), 1), 17: 10, 18: 10, 23: 1}
        if function not in weights:
            return None
        return weights[function] * float(np.sum(np.clip(np.abs(point) - self._BOX, 0, 1e150) ** 2))


class Cec2013(IohSuite):
    def function_name(self, function: int) -> str:
        return f"CEC2013{super().function_name(function).removesuffix(str(function))}"


class Pbo(IohSuite):
    """The pseudo-Boolean functions of Doerr et al. (2020)."""

    _FEWEST_BITS = 5
    _QUADRATIC = (18, 22, 25)

    def check_dimension(self, function: int, dimension: int) -> None:
        if function in self._QUADRATIC:
            limits.check_limit(dimension, limits.QUADRATIC_DIMENSION, f"bits for pbo function {function}")
        if dimension < self._FEWEST_BITS:
            raise InputError(f"pbo needs at least {self._FEWEST_BITS} bits")
        super().check_dimension(function, dimension)

    def build(self, function: int, instance: int, dimension: int) -> Problem:
        """Where exhaustive search contradicts the optimum that ioh states, it is unknown."""
        problem = super().build(function, instance, dimension)
        wrong = function == 24 or (function == 22 and instance != 1) or (function == 23 and dimension < 16)
        return dataclasses.replace(problem, optimum=math.nan) if wrong else problem

    def transformation(self, instance: int) -> tuple[float, float] | None:
        return _pbo_transformation(instance) if instance > 1 else None


@cache
def _pbo_transformation(instance: int) -> tuple[float, float]:
    """An instance's factor and shift, which are the same for every function."""
    bits = 1024
    onemax: Any = ioh.get_problem(1, instance, bits, ioh.ProblemClass.PBO)
    ones = np.array(onemax.optimum.x)
    top, shift = onemax([ones.tolist(), (1 - ones).tolist()])
    return (top - shift) / bits, shift

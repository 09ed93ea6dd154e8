"""Benchmark problems from ioh. They are built from their ids wherever they are needed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import ioh
import numpy as np

from . import limits
from .errors import InputError


@dataclass(frozen=True)
class Problem:
    """One function, in one instance and dimension."""

    evaluate: Callable[[Any], Any]
    """Maps a point (a list) to its value, and an array of points to their values."""
    lower: np.ndarray
    upper: np.ndarray
    optimum: float
    """The best value, or NaN where it is unknown."""
    optimal_point: np.ndarray | None = None


class Suite(ABC):
    """A family of numbered problems with one kind of variable and one direction."""

    name: str
    binary: bool
    maximise: bool
    quick: bool = False
    """Whether an evaluation is known to take only microseconds."""

    @abstractmethod
    def problem(self, function: int, instance: int, dimension: int) -> Problem: ...

    @abstractmethod
    def functions(self) -> list[int]:
        """The numbers of all the suite's functions."""

    @abstractmethod
    def check(self, function: int, dimension: int) -> None:
        """Raise `InputError` if there is no such problem."""

    def identity(self) -> Any:
        """What stands for the suite in a run's identity."""
        return self.name

    def files(self) -> list[Path]:
        """The user's own files that define the suite."""
        return []

    @property
    def largest_dimension(self) -> int:
        return limits.BINARY_DIMENSION if self.binary else limits.REAL_DIMENSION

    @property
    def sign(self) -> float:
        """A cost is `sign` times the value, so that lower is always better."""
        return -1.0 if self.maximise else 1.0


@dataclass(frozen=True)
class IohSuite(Suite):
    name: str
    binary: bool
    maximise: bool
    quick = True
    fixed_dimensions: tuple[int, ...] = ()

    def problem(self, function: int, instance: int, dimension: int) -> Problem:
        cached = _few_cached if dimension > _LARGE_DIMENSION else _many_cached
        return cached(self.name, function, instance, dimension)

    def functions(self) -> list[int]:
        return sorted(_problem_class(self.name).problems)

    def check(self, function: int, dimension: int) -> None:
        known = self.functions()
        if function not in known:
            raise InputError(f"{self.name} has functions {known[0]} to {known[-1]}, not {function}")
        if self.fixed_dimensions and dimension not in self.fixed_dimensions:
            raise InputError(f"{self.name} has the dimensions {list(self.fixed_dimensions)}, not {dimension}")
        if self.name in ("bbob", "sbox"):  # slow to build when large, and defined from 2-D on
            if dimension < 2:
                raise InputError(f"{self.name} needs at least 2 dimensions")
            return
        if self.name == "pbo" and function in _PBO_QUADRATIC:
            limits.check_limit(dimension, limits.QUADRATIC_DIMENSION, f"bits for pbo function {function}")
        if self.name == "pbo" and dimension < _PBO_MIN_BITS:
            raise InputError(f"pbo needs at least {_PBO_MIN_BITS} bits")
        try:
            built = len(self.problem(function, 1, dimension).lower)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{self.name} function {function} in dimension {dimension}: {error}") from None
        if built != dimension:
            raise InputError(f"{self.name} function {function} has dimension {built}, not {dimension}")


SUITES = {
    suite.name: suite
    for suite in (
        IohSuite("bbob", binary=False, maximise=False),
        IohSuite("sbox", binary=False, maximise=False),
        IohSuite("cec2013", binary=False, maximise=True),
        IohSuite("cec2022", binary=False, maximise=False, fixed_dimensions=(10, 20)),
        IohSuite("pbo", binary=True, maximise=True),
        IohSuite("graph", binary=True, maximise=True),
    )
}
_LARGE_DIMENSION = 40  # above it, a problem's matrices are too large to keep many
_PBO_MIN_BITS = 5
_PBO_QUADRATIC = (18, 22, 25)


def _problem_class(suite: str) -> Any:
    return getattr(ioh.ProblemClass, suite.upper())


def _build(suite: str, function: int, instance: int, dimension: int) -> Problem:
    problem: Any = ioh.get_problem(function, instance, dimension, _problem_class(suite))
    optimum = problem.optimum.y
    if not math.isfinite(optimum) or (suite == "pbo" and _pbo_optimum_is_wrong(function, instance, dimension)):
        optimum = math.nan
    lower, upper = np.array(problem.bounds.lb, float), np.array(problem.bounds.ub, float)
    return Problem(problem, lower, upper, optimum, np.array(problem.optimum.x, float))


_many_cached, _few_cached = lru_cache(maxsize=5000)(_build), lru_cache(maxsize=48)(_build)


def _pbo_optimum_is_wrong(function: int, instance: int, dimension: int) -> bool:
    """Where exhaustive search contradicts the optimum that ioh states."""
    return function == 24 or (function == 22 and instance != 1) or (function == 23 and dimension < 16)

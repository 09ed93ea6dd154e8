"""MA-BBOB: random mixtures of BBOB's functions.

Vermetten, Ye, Bäck and Doerr, "MA-BBOB: Many-Affine Combinations of BBOB Functions for Evaluating AutoML
Approaches in Noiseless Numerical Black-Box Optimization Contexts" (2023).
"""

from dataclasses import replace
from typing import Any

import ioh

from ..errors import InputError
from .base import SuiteFacts
from .ioh_suites import IohSuite

_FUNCTIONS, _COMPONENTS = 1000, 24


class ManyAffine(IohSuite):
    """Function f is ioh's `ManyAffine(f)`. Each further instance takes the next thousand: other mixtures."""

    has_instances = True

    def functions(self) -> list[int]:
        """By default as many as BBOB has."""
        return list(range(1, _COMPONENTS + 1))

    def function_name(self, function: int) -> str:
        return "ManyAffine"

    def check(self, function: int, dimension: int) -> None:
        if not 1 <= function <= _FUNCTIONS:
            raise InputError(f"{self.name} has functions 1 to {_FUNCTIONS}, not {function}")
        if dimension < 2:
            raise InputError(f"{self.name} needs at least 2 dimensions")

    def facts(self) -> SuiteFacts:
        return replace(
            super().facts(), function_names={f: self.function_name(f) for f in range(1, _FUNCTIONS + 1)}
        )

    def logged_problem(self, function: int, instance: int) -> tuple[int, int]:
        """ioh calls every mixture function 0, and tells them apart by the instance."""
        if function or not instance:
            return function, instance
        thousands, rest = divmod(instance - 1, _FUNCTIONS)
        return rest + 1, thousands + 1

    def bytes_per_problem(self, dimension: int) -> int:
        return _COMPONENTS * super().bytes_per_problem(dimension)

    @property
    def largest_dimension(self) -> int:
        """Each problem builds all of BBOB."""
        return 100

    def from_ioh(self, function: int, instance: int, dimension: int) -> Any:
        return ioh.problem.ManyAffine(function + _FUNCTIONS * (instance - 1), dimension)  # pyright: ignore[reportAttributeAccessIssue]

"""Between our values and `raw_y`, the value that ioh logs.

On ioh's real-valued suites that is the error. On PBO it is the value before the instance scales and shifts it.
"""

import numpy as np

from ...platform import limits
from ...platform.cases import Case
from ...platform.errors import InputError
from ...platform.problems.catalogue import SUITES
from ...platform.records import Record, Trajectory
from ..results.results import Results

_ROUNDING = 1e-6


class Scale:
    """For one study's suite."""

    def __init__(self, results: Results) -> None:
        self._results, self._suite = results, SUITES.get(results.manifest.suite)
        self.suite, self.maximise = results.manifest.suite, results.manifest.maximise
        self.logs_errors = self._suite is not None and not self._suite.binary
        self.raw_rises = self.maximise and not self.logs_errors
        """Whether a higher `raw_y` is better."""
        self._sign = -1.0 if self.maximise else 1.0

    def function_name(self, function: int) -> str:
        return self._results.manifest.problems.function_names.get(function, "")

    def function_of(self, number: int, name: str, suite: str) -> int | None:
        """`number`, or None if the suite lacks that function. Raise `InputError` if it is of another suite.

        ioh's logger seldom knows the suite, so the function's name has to show it.
        """
        if suite.lower() in SUITES and suite.lower() != self.suite:
            raise InputError(f"these runs are on {suite.lower()}, but the study is on {self.suite}")
        names = self._results.manifest.problems.function_names
        if names.get(self.logged_problem(number, 1)[0]) == name:
            return number
        for other in SUITES.values():
            if name not in names.values() and name in other.facts().function_names.values():
                raise InputError(f"its function {name!r} is of {other.name}, but the study is on {self.suite}")
        if number in names:
            raise InputError(
                f"its function {number} is {name[:60]!r}, but in {self.suite} that is {names[number]!r}"
            )
        return None

    def logged_problem(self, function: int, instance: int) -> tuple[int, int]:
        return self._suite.logged_problem(function, instance) if self._suite else (function, instance)

    def has(self, function: int, dimension: int) -> bool:
        """Whether this study, or a wider one on its suite, could run the problem."""
        manifest = self._results.manifest
        if self._suite is None:
            return function in manifest.functions and dimension in manifest.dimensions
        if dimension > max(limits.REAL_DIMENSION, *manifest.dimensions):
            return False
        try:
            self._suite.check(function, dimension)
        except InputError:
            return False
        return True

    def optimum(self, function: int, instance: int, dimension: int) -> float:
        if self._suite is None:
            return self._own_optimum(function)
        return self._suite.optimum_of(function, instance, dimension)

    def omitted_penalty(self, function: int, point: np.ndarray) -> float | None:
        """What ioh leaves out of `raw_y` for a point outside the box; None on functions where it omits nothing."""
        return self._suite.omitted_penalty(function, point) if self._suite else None

    def is_scaled(self, instance: int) -> bool:
        return self._transformation(instance) is not None

    def raw(self, record: Record, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        if transformation := self._transformation(record.case.instance):
            factor, shift = transformation
            return np.round((values - shift) / factor, 9) + 0.0
        return errors if self.logs_errors and not np.isnan(record.optimum) else values

    def unscaled(self, instance: int, raw: np.ndarray) -> np.ndarray:
        """`raw_y` as `record` takes it: errors stay errors, and the rest become the instance's values."""
        factor, shift = self._transformation(instance) or (1.0, 0.0)
        return raw * factor + shift

    def record(self, case: Case, dimension: int, evaluations: np.ndarray, logged: np.ndarray) -> Record:
        """The run in which these evaluations, in order, had these errors or values. NaN is a failure."""
        sign, optimum = self._sign, self.optimum(case.function, case.instance, dimension)
        cost = logged if self.logs_errors else sign * logged
        cost = np.minimum.accumulate(np.where(np.isfinite(cost), cost, np.inf))
        distance = cost if self.logs_errors else cost - sign * optimum
        if self._suite and distance[-1] < -_ROUNDING:
            raise InputError(
                f"a value is better than the optimum by {-distance[-1]:g}, so the run cannot be of this "
                f"{self.suite} problem"
            )
        error = np.maximum(distance, 0.0)
        best = optimum + sign * error if self.logs_errors else sign * cost + 0.0
        last = np.append(np.diff(evaluations) > 0, True)  # of the rows for one evaluation
        curve = Trajectory(evaluations[last], best[last], error[last])
        return Record(case, curve, None, None, float(curve.best[0]), optimum)

    def _transformation(self, instance: int) -> tuple[float, float] | None:
        return self._suite.transformation(instance) if self._suite else None

    def _own_optimum(self, function: int) -> float:
        results = self._results
        if (problems := results.manifest.problems).noisy:
            raise InputError("the study is noisy, and logs hold only observed values, which cannot be compared")
        if problems.titles:  # format 1 has the optimum only in its runs
            return problems.optima.get(function, np.nan)
        for entry in results.manifest.entries:
            for record in results.records(entry.label, results.manifest.dimensions[0]):
                return record.optimum
        raise InputError("the study has no finished run yet; run it first")

"""A user's objective within one run: its noise, and the values that an interrupted attempt has left."""

import math
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from .errors import EvosteerError, MixedValuesError
from .problems.own import OwnSuite
from .runs import Run
from .streams import Streams

_SAME_WITHIN = 1e-9
_VALUE, _ENTRY = struct.Struct("<d"), struct.Struct("<dI")
_QUOTED, _ROUNDING = 1e-4, 1e-14  # optima are usually quoted to a few digits


class Values(NamedTuple):
    """A stretch of a run's log of values. An entry is a value, with a checksum of it and of its point."""

    offset: int
    content: bytes


class RunObjective:
    """A run is deterministic, so it resumes by starting again and taking its values from the `log`.

    An entry counts only for the very point that it was made for. So a damaged log, or a run that takes another
    path, costs evaluations and no wrong value. The last entry is evaluated again, since a killed attempt has not
    checked that the objective stayed the same.
    """

    def __init__(self, run: Run, log: bytes = b"", evaluated: Callable[[], None] | None = None) -> None:
        """With `evaluated`, which is called after each evaluation, the new values are logged."""
        suite = run.setting.suite
        assert isinstance(suite, OwnSuite)
        self._suite, self._objective = suite, suite.objectives[run.case.function - 1]
        self._log, self._evaluated = log, evaluated
        self._logged, self._new = len(log) // _ENTRY.size, bytearray()
        self._streams = Streams([run.seed])
        self._noise = self._streams.keys("noise").item() if suite.noisy else None
        self._optimum = None if suite.noisy else self._objective.optimum
        self._sign, self._tolerance = suite.sign, math.nan
        self._calls = self.evaluations = 0
        self.counts = True
        """While it is False, values are logged, but are not counted among the `evaluations`."""

    def __call__(self, point: Sequence[float]) -> float:
        return self._value(point, self._noise, self.evaluations)

    def judge(self, point: np.ndarray | None) -> float:
        """The mean of the fresh values of the run's final point that do not fail; the worst value if all do.

        Their noise is the same for all runs on the case, which keeps comparisons paired.
        """
        if point is None:
            return self._sign * math.inf
        noise, given = self._streams.keys("final noise").item(), point.tolist()
        values = [self._value(given, noise, draw) for draw in range(self._suite.final_evaluations)]
        finite = list(filter(math.isfinite, values))
        return math.fsum(value / len(finite) for value in finite) if finite else self._sign * math.inf

    def take_new_values(self) -> Values:
        """Those logged since the last call."""
        content, self._new = bytes(self._new), bytearray()
        return Values(self._calls * _ENTRY.size - len(content), content)

    def _value(self, given: Sequence[float], noise: int | None, draw: int) -> float:
        point = np.array(given, dtype=float)
        where = crc32(point.tobytes())
        value = self._replayed(where) if self._calls < self._logged else None
        fresh = value is None
        if fresh:
            value = math.nan  # no bound can hold a point with NaN
            if not (self._suite.bounded and math.isnan(sum(given))):
                value = self._evaluate(point, noise, draw)
        elif self._calls == self._logged - 1 and math.isfinite(value):
            self._confirm(value, self._evaluate(point, noise, draw))
        if self.counts and self._optimum is not None and math.isfinite(value):
            self._check_against(self._optimum, value)
        self._calls += 1
        self.evaluations += self.counts
        if self._evaluated:
            if fresh or self._new:
                self._new += _ENTRY.pack(value, crc32(_VALUE.pack(value), where))
            self._evaluated()
        return value

    def _evaluate(self, point: np.ndarray, noise: int | None, draw: int) -> float:
        if noise is None:
            return self._objective.value(point)
        return self._objective.value(point, np.random.default_rng([noise, draw]))

    def _confirm(self, logged: float, now: float) -> None:
        """A failure is no evidence, since it may pass."""
        if math.isfinite(now) and not math.isclose(logged, now, rel_tol=_SAME_WITHIN):
            raise MixedValuesError(
                f"the objective {self._objective.code.name} has changed since a run was interrupted, and gives a "
                f"new value for the same point ({logged!r} then, {now!r} now), so that run's saved values were "
                "dropped. Run the study again."
            )

    def _replayed(self, where: int) -> float | None:
        value, checksum = _ENTRY.unpack_from(self._log, self._calls * _ENTRY.size)
        return value if crc32(_VALUE.pack(value), where) == checksum else None

    def _check_against(self, optimum: float, value: float) -> None:
        """The run's first value gives the objective's scale."""
        if math.isnan(self._tolerance):
            scale = abs(value - optimum)
            self._tolerance = max(_QUOTED * max(abs(optimum), min(scale, 1.0)), _ROUNDING * scale)
        if self._sign * (optimum - value) > self._tolerance:
            raise EvosteerError(
                f"the objective {self._objective.code.name} returned {value!r}, which is better than its stated "
                f"optimum {optimum!r}; correct `optimum` or leave it out"
            )


def run_objectives(runs: Sequence[Run]) -> list[RunObjective]:
    """One for each run; none on ioh's problems."""
    return list(map(RunObjective, runs)) if runs[0].setting.suite.own else []

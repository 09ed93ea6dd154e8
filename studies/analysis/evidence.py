"""How far one controller is ahead of another: the measure, the units of evidence and the margin."""

import math
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..results.curves import curve_floor
from ..stats.significance import ALPHA, FEWEST_UNITS, can_succeed
from ..stats.student import Mean, cautious_mean
from .comparison import Comparison

Scale = Literal["error", "evaluations", "wins"]
ERROR_DECADES_PER_EFFORT_DECADE = 10
"""A run that reaches the floor falls through about ten decades, so one decade is worth a tenth of its time."""
_ENOUGH_FUNCTIONS = 10


class Evidence:
    """Paired differences between ranked controllers. A positive one favours the first.

    A lead is a difference in win rate, which is the mean rank on another scale. Ranks, tests, effects and
    intervals all rest on it. It is bounded, so that no single function can carry a claim.

    A gap only says whether a difference is too small to matter. Its `scale` is decades of final `error`, or of
    `evaluations` where at least half of the runs reach the floor. Where an optimum is unknown, it is 1, 0 or -1.
    """

    def __init__(self, comparison: Comparison, contrasts: int) -> None:
        self._wins, self._place = _columns(comparison.wins), 1 / max(len(comparison.ranked) - 1, 1)
        self.scale: Scale
        self.scale, self.margin, losses = _losses(comparison)
        self._losses = _columns(losses)

        functions, cases = len(comparison.functions), comparison.cases.to_frame(index=False)
        across_functions = functions >= _ENOUGH_FUNCTIONS or can_succeed(functions, contrasts)
        self.unit = "function" if across_functions else "repetition"
        """Runs on one function are correlated. With too few functions, a claim holds for these problems only."""
        self._function_of = cases.groupby("function").ngroup().to_numpy()
        self._repetition_of = cases.groupby(["instance", "repetition"]).ngroup().to_numpy()
        self._unit_of = self._function_of if across_functions else self._repetition_of
        self._dimension_of = cases["dimension"].to_numpy()
        self.units = len(np.unique(self._unit_of))

    @property
    def margin_in_words(self) -> str:
        if self.scale == "wins":
            return "level"
        return f"within a factor of {10 ** min(self.margin, 300):.3g} in {self.scale}"

    def leads(self, first: str, second: str) -> np.ndarray:
        """The lead on each shared case."""
        return self._wins[first] - self._wins[second]

    def lead(self, by_case: np.ndarray, dimension: int | None = None) -> Mean:
        """The mean over the cases, as the ranking has it, with the doubt that the units leave."""
        sums, sizes = self._grouped(by_case, self._unit_of, dimension)
        mean = round(sums.sum() / sizes.sum(), 12)  # so that equal means are ties
        return cautious_mean(mean + (sums - mean * sizes) / sizes.mean(), self._place)._replace(value=mean)

    def repetitions_would_help(self, first: str, second: str) -> bool:
        """Whether the doubt comes more from the runs' luck than from real differences between the functions."""
        leads, repetitions = self.leads(first, second), self._repetition_of.max() + 1
        if self.unit == "repetition" or repetitions == 1:
            return True
        means: Any = pd.Series(leads).groupby([self._function_of, self._repetition_of]).mean()
        cells = means.groupby(level=0)
        return not 2 * np.mean(cells.var() / cells.size()) < np.var(cells.mean(), ddof=1)

    def won(self, first: str, second: str, dimension: int | None = None) -> float:
        """The share of paired runs that `first` wins against `second` alone. A tie counts half."""
        return float(1 + np.sign(self.leads(first, second))[self._within(dimension)].mean()) / 2

    def gap(self, first: str, second: str, dimension: int | None = None) -> float:
        return float(self._gaps(first, second)[self._within(dimension)].mean())

    def within_margin(self, first: str, second: str, dimension: int | None = None) -> bool:
        """On every function, and on average by Chebyshev's bound, which skewed gaps do not mislead."""
        gaps = self._gaps(first, second)
        sums, sizes = self._grouped(gaps, self._function_of, dimension)
        units = self.by_unit(gaps, dimension)
        if len(units) < FEWEST_UNITS or np.abs(sums / sizes).max() > self.margin:
            return False
        return bool(abs(units.mean()) + units.std(ddof=1) / math.sqrt(ALPHA * len(units)) <= self.margin)

    def by_unit(self, by_case: np.ndarray, dimension: int | None = None) -> np.ndarray:
        """Each unit's mean of values that follow the shared cases."""
        sums, sizes = self._grouped(by_case, self._unit_of, dimension)
        return np.round(sums / sizes, 12)  # so that equal means are ties

    def _gaps(self, first: str, second: str) -> np.ndarray:
        if self.scale == "wins":
            return np.sign(self.leads(first, second))
        return self._losses[second] - self._losses[first]

    def _within(self, dimension: int | None) -> slice | np.ndarray:
        return slice(None) if dimension is None else self._dimension_of == dimension

    def _grouped(
        self, by_case: np.ndarray, group_of: np.ndarray, dimension: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sum and the size of each group that has cases in the dimension."""
        within = self._within(dimension)
        sums, sizes = np.bincount(group_of[within], by_case[within]), np.bincount(group_of[within])
        return sums[sizes > 0], sizes[sizes > 0]


def _losses(comparison: Comparison) -> tuple[Scale, float, pd.DataFrame]:
    """The scale of gaps, the gap that counts as no difference, and each run's loss."""
    manifest, log_error = comparison.manifest, comparison.by_case("log_error")
    if log_error.isna().to_numpy().any():
        return "wins", 0.0, pd.DataFrame()
    floor, budget = math.log10(curve_floor(manifest)), comparison.by_case("budget")
    left, spent = log_error.clip(lower=floor) - floor, comparison.evaluations_needed()
    if comparison.mostly_solved:
        per_decade = ERROR_DECADES_PER_EFFORT_DECADE
        return "evaluations", manifest.analysis.margin / per_decade, left / per_decade + np.log10(spent)
    return "error", manifest.analysis.margin, left if manifest.target is None else left + spent / budget


def _columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
    return dict(zip(table.columns, np.ascontiguousarray(table.to_numpy().T), strict=True))

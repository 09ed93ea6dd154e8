"""How a controller's decisions follow its recent success."""

import math

import numpy as np

from ...platform.cases import Case
from ...platform.records import Record
from ..results.curves import generations
from .comparison import Comparison

MOST_RUNS = 120
"""In each dimension, spread evenly over the shared cases."""
_BINS, _EVALUATIONS, _GENERATIONS = 50, 50, 10
_FEWEST_PERIODS = 3


class Responses:
    """Runs are divided into periods: the controller's own, or else 50 evaluations and at least 10 generations,
    but at most a quarter of the budget.

    A period's success is the share of its generations that improved the best value. In a (1+1) strategy, that is
    the success rate of the one-fifth rule.
    """

    def __init__(self, comparison: Comparison, label: str) -> None:
        manifest = comparison.manifest
        self._knobs = {knob.name: knob for knob in manifest.knobs}
        self._sums = {name: np.zeros((_BINS + 1, 3)) for name, k in self._knobs.items() if k.kind == "real"}
        self.level_uses = {
            name: np.zeros((_BINS + 1, len(k.names))) for name, k in self._knobs.items() if k.kind == "categorical"
        }
        """By knob, [success, level]: the offspring of the period after."""
        shared = comparison.cases.to_frame(index=False)
        for dimension in comparison.dimensions:
            cases = shared.loc[shared["dimension"] == dimension, list(Case._fields)].to_numpy().tolist()
            cases = [Case(*case) for case in cases[:: math.ceil(len(cases) / MOST_RUNS)]]
            period = manifest.entry(label).parameters[dimension].get("period")
            for record in comparison.results.records(label, dimension, cases=cases):
                self._add(
                    record, period if isinstance(period, int) and period > 1 else None, manifest.budgets[dimension]
                )

    def curve(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """For a real knob: success, the mean decision, and a standard deviation to either side.

        The decision is the factor by which a logarithmic knob changes from the start of one period to the start
        of the next, and otherwise the value that the next one starts with.
        """
        seen = np.flatnonzero(self._sums[name][:, 0] >= _FEWEST_PERIODS)
        count, total, squares = self._sums[name][seen].T
        spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        lines = total / count + np.outer([0, -1, 1], spread)
        mean, low, high = 10 ** lines.clip(-100, 100) if self._is_logarithmic(name) else lines
        return seen / _BINS, mean, low, high

    def _is_logarithmic(self, name: str) -> bool:
        knob = self._knobs[name]
        return knob.kind == "real" and knob.log

    def _add(self, record: Record, period: int | None, budget: int) -> None:
        curve = record.trajectory
        for name in curve.knobs:
            bounds, rows = generations(curve, name)
            if len(rows) < 2:
                return
            length = period or min(
                max(_EVALUATIONS, _GENERATIONS * int(bounds[1] - bounds[0])), math.ceil(budget / 4)
            )
            first = 0 if period else bounds[0]  # a controller's own periods count the first population too
            starts = np.unique(np.searchsorted(bounds[:-1], np.arange(first, bounds[-2] + 1, length)))
            best = np.append(record.first, curve.best)[-len(bounds) :]
            improvements = np.append(0, np.cumsum(best[1:] != best[:-1]))
            bins = np.rint(_BINS * np.diff(improvements[starts]) / np.diff(starts)).astype(int)
            if name in self.level_uses:
                np.add.at(self.level_uses[name], bins, np.add.reduceat(rows, starts)[1:])
                continue
            values = rows[starts]
            decisions = np.diff(np.log10(values.clip(1e-300, 1e300))) if self._is_logarithmic(name) else values[1:]
            np.add.at(self._sums[name], bins, decisions[:, np.newaxis] ** [0, 1, 2])

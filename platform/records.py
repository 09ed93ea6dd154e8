"""What is kept of one finished run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .calls import Call
from .runs import Case, Setting
from .scores import floor_of, score


@dataclass(frozen=True)
class Trajectory:
    """A row at the end of initialisation and one per generation; for outside optimisers, one per improvement.

    The last row is always the run's last evaluation.
    """

    evaluations: np.ndarray
    best: np.ndarray
    """The best value so far, in the problem's own direction."""
    error: np.ndarray
    """Its distance to the optimum, not floored; NaN where the optimum is unknown."""
    sigma: np.ndarray | None = None
    """The step size that made the row's offspring; NaN in the first row."""
    operator_counts: np.ndarray | None = None
    """(rows, operators): how many of the generation's offspring each operator made."""

    def row_at(self, evaluations: np.ndarray | int) -> np.ndarray:
        """The last row at or before each number of evaluations, or the first row if there is none."""
        return np.maximum(np.searchsorted(self.evaluations, evaluations, side="right") - 1, 0)


@dataclass(frozen=True)
class Record:
    case: Case
    trajectory: Trajectory
    generations: int | None
    """None for an outside optimiser."""
    hit: int | None
    """The evaluation that first reached the floor."""
    first: float
    """The value at evaluation 1."""
    optimum: float
    """NaN where it is unknown."""
    calls: Sequence[Call] = ()

    def score(self, setting: Setting) -> float:
        curve, hit = self.trajectory, np.array([self.hit], dtype=float)
        cost = setting.suite.sign * curve.best[-1:]
        return score(cost, curve.error[-1:], hit, setting.budget, floor_of(setting.target)).item()

    def cut(self, budget: int) -> "Record":
        """The run as it stood after `budget` evaluations, judged at the last row within them."""
        curve = self.trajectory
        if curve.evaluations[-1] <= budget:
            return self
        rows = int(np.searchsorted(curve.evaluations, budget, side="right"))
        kept = {name: column[: max(rows, 1)] for name, column in vars(curve).items() if column is not None}
        if rows == 0:  # inside the first population, of which only evaluation 1 is known
            best = np.array([self.first])
            kept |= {"evaluations": np.array([1]), "best": best, "error": np.abs(best - self.optimum)}
        if self.generations is None and kept["evaluations"][-1] < budget:  # no improvement since that row
            kept = {name: np.append(column, column[-1]) for name, column in kept.items()}
            kept["evaluations"][-1] = budget
        return replace(
            self,
            trajectory=Trajectory(**kept),
            generations=None if self.generations is None else max(rows - 1, 0),
            hit=self.hit if self.hit is not None and self.hit <= budget else None,
            calls=[call for call in self.calls if call.evaluations < budget],
        )

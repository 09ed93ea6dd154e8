"""SHADE: JADE's draws, around one of the means that the last few successful generations left.

Tanabe and Fukunaga (2013), "Success-history based parameter adaptation for differential evolution", IEEE CEC, in
the form 1.1 of their "Improving the search performance of SHADE using linear population size reduction", IEEE CEC
2014. Their algorithm is this rule with `current-to-pbest/1`, an archive and the midpoint repair.

The papers have no failed evaluations. Here the trials that beat a failed parent share all of the weight.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from ...platform import limits
from ...platform.arena import Arena
from ...platform.controller import Context, Space, Steering, column
from ...platform.kernels import kernel
from ...platform.parameters import Count, Fraction
from .f_and_cr import ByGeneration, FAndCrRule
from .jade import scatter

TERMINAL = -np.inf
"""The paper's ⊥ in M_CR. A draw around it is cut to 0."""


class Shade(FAndCrRule):
    """SHADE 1.1 (Tanabe and Fukunaga 2014). F and CR are drawn around a random cell of a memory, to which each
    generation writes the means of the values that improved, weighted by how much."""

    type_name: ClassVar[str] = "shade"
    per_row: ClassVar[frozenset[str]] = frozenset({"F", "CR", "H"})

    F: Fraction = 0.5
    """The first F of every cell."""
    CR: Fraction = 0.5
    """The first CR of every cell."""
    H: Annotated[Count, Field(le=limits.WINDOW)] = 6
    """The number of cells."""

    def default_space(self, arena: Arena) -> Space:
        cells = {"low": 1, "high": 100, "log": True, "integer": True}
        return {**super().default_space(arena), "H": cells}

    def bytes_per_run(self, arena: Arena) -> int:
        return super().bytes_per_run(arena) + 16 * self.H

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _SuccessHistory(rows, context)


class _SuccessHistory(ByGeneration):
    def __init__(self, rows: Sequence[Shade], context: Context) -> None:
        super().__init__(context)
        self._H, self._next_cell = column(rows, "H", int), np.zeros(self.runs, dtype=np.int64)
        self._memory = np.tile([[row.F, row.CR] for row in rows], (self._H.max(), 1, 1))
        self._uniform = context.streams.uniform("F", 2 * self.members)
        self._normal = context.streams.normal("CR", self.members)

    def draw(self, values: np.ndarray) -> None:
        uniform = next(self._uniform)
        _read_cells(values, self._memory, self._H, uniform[:, self.members :])
        scatter(values, uniform[:, : self.members], next(self._normal))

    def learn(self, values: np.ndarray, parent: np.ndarray, child: np.ndarray) -> None:
        _write_cell(self._memory, self._H, self._next_cell, values, parent, child)


@kernel
def _read_cells(values: np.ndarray, memory: np.ndarray, H: np.ndarray, uniform: np.ndarray) -> None:
    members, runs, _ = values.shape
    for m in range(members):
        for i in range(runs):
            r = int(uniform[i, m] * H[i])
            values[m, i, 0], values[m, i, 1] = memory[r, i, 0], memory[r, i, 1]


@kernel
def _write_cell(
    memory: np.ndarray, H: np.ndarray, k: np.ndarray, values: np.ndarray, parent: np.ndarray, child: np.ndarray
) -> None:
    """Cell k gets the weighted Lehmer means. Weights are relative to the largest, so that no sum overflows."""
    members, runs = parent.shape
    for i in range(runs):
        largest = 0.0
        for m in range(members):
            if child[m, i] < parent[m, i]:
                largest = max(largest, parent[m, i] - child[m, i])
        if largest == 0:
            continue
        wF = wF2 = wCR = wCR2 = 0.0
        for m in range(members):
            if child[m, i] < parent[m, i]:
                improvement, F, CR = parent[m, i] - child[m, i], values[m, i, 0], values[m, i, 1]
                w = 1.0 if improvement == largest else improvement / largest
                wF, wF2, wCR, wCR2 = wF + w * F, wF2 + w * F * F, wCR + w * CR, wCR2 + w * CR * CR
        cell = memory[k[i], i]
        cell[0] = wF2 / wF
        cell[1] = TERMINAL if cell[1] == TERMINAL or wCR == 0 else wCR2 / wCR
        k[i] = (k[i] + 1) % H[i]

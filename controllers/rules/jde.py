"""jDE: F and CR evolve with the members.

Brest, Greiner, Bošković, Mernik and Žumer (2006), "Self-adapting control parameters in differential evolution: a
comparative study on numerical benchmark problems", IEEE Transactions on Evolutionary Computation 10(6).

Their algorithm is this rule with `rand/1`. Here a trial also replaces a member that it ties with.
"""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from ...platform.arena import Arena
from ...platform.controller import Context, Space, Steering, column
from ...platform.parameters import Fraction
from .f_and_cr import ByGeneration, FAndCrRule


class Jde(FAndCrRule):
    """jDE (Brest et al. 2006). Each member carries its own F and CR. Now and then its trial draws new ones, which
    the member keeps if the trial replaces it."""

    type_name: ClassVar[str] = "jde"
    per_row: ClassVar[frozenset[str]] = frozenset({"F", "CR", "tau_F", "tau_CR"})

    F: Fraction = 0.5
    """Every member's first F."""
    CR: Fraction = 0.9
    """Every member's first CR."""
    tau_F: Fraction = 0.1
    """The chance that a trial draws a new F, uniformly from 0.1 to 1."""
    tau_CR: Fraction = 0.1
    """The chance that a trial draws a new CR, uniformly from 0 to 1."""

    def default_space(self, arena: Arena) -> Space:
        chance = {"low": 0.01, "high": 0.5, "log": True}
        return {**super().default_space(arena), "tau_F": chance, "tau_CR": chance}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _SelfAdaptation(rows, context)


class _SelfAdaptation(ByGeneration):
    def __init__(self, rows: Sequence[Jde], context: Context) -> None:
        super().__init__(context)
        self._carried = np.tile([[row.F, row.CR] for row in rows], (self.members, 1, 1))
        self._tau_F, self._tau_CR = column(rows, "tau_F"), column(rows, "tau_CR")
        self._uniform = context.streams.uniform("jde", 4 * self.members)

    def draw(self, values: np.ndarray) -> None:
        rand_1, rand_2, rand_3, rand_4 = next(self._uniform).T.reshape(4, self.members, self.runs)
        values[..., 0] = np.where(rand_2 < self._tau_F, 0.1 + 0.9 * rand_1, self._carried[..., 0])
        values[..., 1] = np.where(rand_4 < self._tau_CR, rand_3, self._carried[..., 1])

    def learn(self, values: np.ndarray, parent: np.ndarray, child: np.ndarray) -> None:
        replaced = (child <= parent) & (child < np.inf)
        self._carried[replaced] = values[replaced]

"""What jDE, JADE and SHADE share: they draw F and CR for a whole generation, and then learn from it."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space
from ...platform.errors import InputError


class FAndCrRule(Controller):
    """A rule for differential evolution."""

    def resolve(self, arena: Arena) -> Self:
        if arena.knob_names != ["F", "CR"] or arena.per_generation:
            raise InputError(
                f"{self.type_name} sets F and CR for each offspring of de, but the study steers "
                f'{" and ".join(arena.knob_names)} of the {arena.algorithm}; it needs type = "de" and '
                'steer = ["F", "CR"] in [algorithm]'
            )
        return self

    def default_space(self, arena: Arena) -> Space:
        return {"F": {"low": 0.1, "high": 1.0}, "CR": {"low": 0.0, "high": 1.0}}

    def bytes_per_run(self, arena: Arena) -> int:
        return 800 * (arena.generation_size or 1)


class ByGeneration(ABC):
    """Its arrays are (members, runs), with a last axis for F and CR where they hold both."""

    def __init__(self, context: Context) -> None:
        self.members, self.runs = context.arena.generation_size or 1, len(context.live)
        self._values = np.empty((self.members, self.runs, 2))
        self._parent, self._child = np.empty((2, self.members, self.runs))
        self._member = 0

    @abstractmethod
    def draw(self, values: np.ndarray) -> None:
        """Write the F and CR of each member's next trial."""

    @abstractmethod
    def learn(self, values: np.ndarray, parent: np.ndarray, child: np.ndarray) -> None:
        """Take in a generation's values, and the costs of its parents and trials."""

    def choose(self, evaluation: int) -> np.ndarray:
        if self._member == 0:
            self.draw(self._values)
        return self._values[self._member]

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        self._parent[self._member], self._child[self._member] = parent, child
        self._member = (self._member + 1) % self.members
        if self._member == 0:
            self.learn(self._values, self._parent, self._child)

"""The (1+1) evolution strategy of Rechenberg, "Evolutionsstrategie" (1973).

Its defaults are those of Custode, Caraffini, Yaman and Iacca, "An investigation on the use of Large Language
Models for hyperparameter tuning in Evolutionary Algorithms" (GECCO 2024 Companion). Their prose speaks of a
uniform step in a sphere; this follows their equation and their script, which are Gaussian.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import field_validator

from ..arena import Arena
from ..evaluation import Evaluator
from ..kernels import kernel
from ..knobs import Knob, RealKnob
from ..parameters import UNLESS_NONE, Positive
from ..problems.base import Suite
from ..streams import Streams
from .base import Algorithm, Search

_LADDER_ENDS = 0.001, 0.999
_SMALLEST_STEP = 1e-10


class EvolutionStrategy(Algorithm):
    """The offspring is x + σ·N(0, I), and replaces its parent only if it is strictly better."""

    type_name: ClassVar[str] = "es"

    sigma: Positive = 0.1
    """The starting step size."""
    range: Annotated[tuple[Positive, Positive] | None, UNLESS_NONE] = None
    """The step sizes open to bandits (default: 0.001 to 0.999), and to llm, decay and periodic-one-fifth
    (default: 1e-10 to the width of the search box)."""

    @field_validator("range")
    @classmethod
    def _ascending(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise ValueError("the lower end must come first, and be below the upper end")
        return ends

    @property
    def _ends(self) -> tuple[float, float]:
        return self.range or _LADDER_ENDS

    def identity(self) -> Mapping[str, Any]:
        """The controllers that use the knob's reach have it in their own identities."""
        return {**super().identity(), "range": list(self._ends)}

    def knobs(self, dimension: int) -> Sequence[Knob]:
        meaning = "the standard deviation of that noise"
        return [
            RealKnob("sigma", self.sigma, *self._ends, log=True, strict=False, noun="step size", meaning=meaning)
        ]

    def arena(self, dimension: int, suite: Suite) -> Arena:
        description = "It adds Gaussian noise to its current point, and keeps the offspring if it is better."
        knobs = self.steered(dimension)
        if self.range is None:
            width = suite.box_width(dimension)
            knobs = (replace(knobs[0], reach=(min(_SMALLEST_STEP, 1e-6 * width), width)),)
        return Arena("(1+1) evolution strategy", description, knobs, dimension, suite.maximise, 1, 1)

    def search(self, arena: Arena, evaluator: Evaluator, streams: Streams) -> Search:
        return StrategySearch(self.start_points(evaluator, streams), evaluator, streams)


class StrategySearch(Search):
    def __init__(self, start: np.ndarray, evaluator: Evaluator, streams: Streams) -> None:
        super().__init__(evaluator)
        self.parent = start
        self._child = self.parent.copy()
        self._mutation = streams.normal("mutation", evaluator.dimension)
        self._noise = next(self._mutation)

    def found(self, member: int) -> None:
        self.evaluator.evaluate(self.parent, self.child_cost)
        self.parent_cost[:] = self.child_cost

    def vary(self, choice: np.ndarray) -> np.ndarray:
        _mutate(self.parent, choice, self._noise, self._child)
        self.evaluator.evaluate(self._child, self.child_cost)
        return choice

    def select(self) -> None:
        _keep_better(self.parent, self.parent_cost, self._child, self.child_cost)
        self._noise = next(self._mutation)

    def genotypes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.parent, self._child


@kernel
def _mutate(parent: np.ndarray, sigma: np.ndarray, noise: np.ndarray, child: np.ndarray) -> None:
    """x' = x + σ·N(0, I)"""
    for i in range(parent.shape[0]):
        for j in range(parent.shape[1]):
            child[i, j] = parent[i, j] + sigma[i, 0] * noise[i, j]


@kernel
def _keep_better(parent: np.ndarray, parent_cost: np.ndarray, child: np.ndarray, child_cost: np.ndarray) -> None:
    """x ← x' if f(x') < f(x)"""
    for i in range(parent.shape[0]):
        if child_cost[i] < parent_cost[i]:
            parent_cost[i] = child_cost[i]
            for j in range(parent.shape[1]):
                parent[i, j] = child[i, j]

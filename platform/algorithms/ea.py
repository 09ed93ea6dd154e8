"""The (1+λ) evolutionary algorithm on bit strings.

Its defaults are those of Fialho, Schoenauer and Sebag, "Toward Comparison-based Adaptive Operator Selection"
(GECCO 2010). `K-bit` flips K distinct bits. `bit-flip` flips each bit with a probability, the rate.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from .. import limits
from ..arena import Arena
from ..errors import InputError
from ..evaluation import Evaluator
from ..kernels import kernel
from ..knobs import CategoricalKnob, Knob, RealKnob
from ..parameters import AnyCase, Count, Name
from ..problems.base import Suite
from ..streams import Streams
from .base import Algorithm, Search, check_operators
from .bit_flips import USUAL_FLIPS, draw_flips, flips_of

_OPERATORS = "1-bit", "3-bit", "5-bit", "bit-flip"


def is_onemax(suite: Suite, function: int, instance: int) -> bool:
    """Whether the fitness is simply the number of ones."""
    return (suite.name, function, instance) == ("pbo", 1, 1)


def is_leading_ones(suite: Suite, function: int, instance: int) -> bool:
    """Whether the fitness is simply the number of ones before the first zero."""
    return (suite.name, function, instance) == ("pbo", 2, 1)


class BitStringEA(Algorithm):
    """The best of λ offspring replaces the parent unless it is worse."""

    type_name: ClassVar[str] = "ea"
    binary: ClassVar[bool | None] = True

    offspring: Annotated[Count, Field(le=limits.POPULATION)] = 50
    """λ, the number of offspring in a generation."""
    start: Annotated[Literal["random", "zeros"], AnyCase] = "random"
    """The first parent."""
    operators: tuple[Name, ...] = _OPERATORS
    """The mutations on offer: bit-flip, and K-bit for any K. Where the rate alone is steered, bit-flip is used."""

    @field_validator("operators")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if flips_of(name) is None:
                raise ValueError(f"unknown operator {name!r}; choose bit-flip, or K-bit for any K, such as 1-bit")
        check_operators(names, names)
        return names

    def resolve(self, suite: Suite) -> Self:
        limits.check_limit(len(self.operators), limits.LEVELS, "operators")
        resolved = super().resolve(suite)
        if "rate" in (resolved.steer or ()) and "bit-flip" not in self.operators:
            raise InputError("steer: the rate is that of bit-flip, which is not among the operators")
        return resolved

    def knobs(self, dimension: int) -> Sequence[Knob]:
        noun, meaning = "mutation rate", "the probability with which bit-flip flips each bit"
        ladder, reach = (0.5 / dimension, 0.5), (0.001 / dimension, 1.0)
        return [
            CategoricalKnob("operator", self.operators, meaning="the mutation that makes an offspring"),
            RealKnob("rate", 1 / dimension, *ladder, log=True, reach=reach, noun=noun, meaning=meaning),
        ]

    def arena(self, dimension: int, suite: Suite) -> Arena:
        if max(self.flips) > dimension:
            raise InputError(
                f"operators: {max(self.flips)}-bit needs more than the {dimension} bits of the problem"
            )
        name = f"(1+{self.offspring}) evolutionary algorithm on bit strings"
        description = "It flips bits of its current string. The best offspring replaces that, unless it is worse."
        return Arena(name, description, self.steered(dimension), dimension, suite.maximise, 1, self.offspring)

    def search(self, arena: Arena, evaluator: Evaluator, streams: Streams) -> Search:
        return BitStringSearch(self, evaluator, streams)

    def start_points(self, evaluator: Evaluator, streams: Streams) -> np.ndarray:
        if self.start == "zeros":
            return np.zeros((len(evaluator.live), evaluator.dimension), dtype=np.uint8)
        return super().start_points(evaluator, streams)

    def bytes_per_run(self, dimension: int) -> int:
        return 10 * dimension + 8 * self.most_flips(dimension)

    @property
    def flips(self) -> list[int]:
        """For each operator, as `flips_of` gives it."""
        return [flips_of(name) or 0 for name in self.operators]

    def most_flips(self, dimension: int) -> int:
        return dimension if "rate" in (self.steer or ()) else max(USUAL_FLIPS, *self.flips)


class BitStringSearch(Search):
    """An offspring is kept as the list of its flipped bits (see `bit_flips`)."""

    def __init__(self, algorithm: BitStringEA, evaluator: Evaluator, streams: Streams) -> None:
        super().__init__(evaluator)
        rows = len(evaluator.live)
        self._parent = algorithm.start_points(evaluator, streams)
        self._offspring = algorithm.offspring
        operator, rate = algorithm.knob_sources(evaluator.dimension)[0].tolist()
        self._mutation = operator, rate, np.array(algorithm.flips), streams.keys("mutation")
        self._taken = np.zeros(evaluator.dimension, dtype=np.bool_)
        self._born = 0
        self._flips = np.zeros((rows, 1 + algorithm.most_flips(evaluator.dimension)), dtype=np.int32)
        self._best_flips = np.zeros_like(self._flips)
        self._best_cost = np.full(rows, np.inf)
        self._onemax = all(is_onemax(evaluator.suite, *id_) for id_ in evaluator.ids)

    def found(self, member: int) -> None:
        self.evaluator.evaluate(self._parent, self.child_cost)
        self.parent_cost[:] = self.child_cost

    def vary(self, choice: np.ndarray) -> np.ndarray:
        parent, flips, live = self._parent, self._flips, self.evaluator.live
        draw_flips(choice, *self._mutation, self._born + 1, live, self._taken, flips)
        if self._onemax:
            _onemax_cost(parent, self.parent_cost, flips, live, self.child_cost)
        else:
            _flip(parent, flips)
            self.evaluator.evaluate(parent, self.child_cost)
            _flip(parent, flips)
        return choice

    def select(self) -> None:
        self._born += 1
        _remember_best(self._flips, self.child_cost, self._best_flips, self._best_cost)
        if self._born % self._offspring == 0:
            _replace_parent(self._parent, self.parent_cost, self._best_flips, self._best_cost)

    def genotypes(self) -> tuple[np.ndarray, np.ndarray]:
        offspring = self._parent.copy()
        _flip(offspring, self._flips)
        return self._parent, offspring

    def best_points(self) -> np.ndarray:
        if not self._onemax:
            return super().best_points()
        points = self._parent.copy()  # the evaluator has not seen these offspring
        _replace_parent(points, self.parent_cost.copy(), self._best_flips.copy(), self._best_cost.copy())
        return points


@kernel
def _onemax_cost(
    parent: np.ndarray, parent_cost: np.ndarray, flips: np.ndarray, live: np.ndarray, child_cost: np.ndarray
) -> None:
    for i in range(len(live)):
        if live[i]:
            ones_lost = 0
            for k in range(1, flips[i, 0] + 1):
                ones_lost += 2 * np.int64(parent[i, flips[i, k]]) - 1
            child_cost[i] = parent_cost[i] + ones_lost


@kernel
def _flip(strings: np.ndarray, flips: np.ndarray) -> None:
    for i in range(len(strings)):
        for k in range(1, flips[i, 0] + 1):
            strings[i, flips[i, k]] ^= 1


@kernel
def _remember_best(flips: np.ndarray, cost: np.ndarray, best_flips: np.ndarray, best_cost: np.ndarray) -> None:
    for i in range(len(cost)):
        if cost[i] < best_cost[i]:
            best_cost[i] = cost[i]
            for k in range(flips[i, 0] + 1):
                best_flips[i, k] = flips[i, k]


@kernel
def _replace_parent(
    parent: np.ndarray, parent_cost: np.ndarray, best_flips: np.ndarray, best_cost: np.ndarray
) -> None:
    for i in range(len(parent)):
        if best_cost[i] <= parent_cost[i] and best_cost[i] < np.inf:
            parent_cost[i] = best_cost[i]
        else:
            best_flips[i, 0] = 0
        best_cost[i] = np.inf
    _flip(parent, best_flips)

"""Choosing among arms, each of which gives every steered knob a value."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from ...platform import limits
from ...platform.algorithms.ea import is_onemax
from ...platform.arena import Arena
from ...platform.controller import Context, Space, Steering
from ...platform.errors import InputError, located
from ...platform.knobs import Knob, Position, as_choices, read_position
from ...platform.parameters import AnyCase, Count, NonNegative, Positive
from ...platform.problems.base import Suite
from ...platform.roles import Trait
from ..reach import WithinReach
from .selection import Roulette
from .steering import ArmSteering

_MOST_RUNGS_DROPPED = 5
_FACTORS, _MOST_GENERATIONS = (0.9, 0.95, 1.0, 1.05), 10


class ArmController(WithinReach):
    """What every controller that picks among arms has in common."""

    arms: Annotated[tuple[Position, ...], Field(min_length=1, max_length=limits.ARMS)] | None = None
    """The values to choose among; with several knobs, tables of them (default: a grid over the knobs' ranges)."""
    factors: Annotated[tuple[Positive, ...], Field(min_length=1, max_length=limits.ARMS)] | None = None
    """In place of `arms`: each decision multiplies the step size by one of these (the default on cma-es)."""
    period: Count = 1
    """Evaluations for which an arm is held."""
    transform: Annotated[Literal["none", "log", "exp", "square"], AnyCase] | None = None
    """On OneMax, show the controller log(1 + F), exp(500·F/n) or F² in place of the fitness F."""

    def resolve(self, arena: Arena) -> Self:
        if self.transform == "none":
            return self.model_copy(update={"transform": None}).resolve(arena)
        if factors := self.factors or (None if self.arms else _default_factors(arena, self.period)):
            with located("factors"):
                knob = self.require_step_size(arena)
                if self.arms:
                    raise InputError("give either factors or arms, not both")
            return self.within(knob, factors=factors)
        with located("arms"):
            arms = tuple(read_position(arena.knobs, arm) for arm in self.arms or _default_arms(arena.knobs))
            if arena.knobs[0].kind == "categorical" and len(set(map(repr, arms))) < len(arms):
                raise InputError("name each only once")
        return self.model_copy(update={"arms": arms})

    def check_problem(self, suite: Suite, function: int, instance: int) -> None:
        if self.transform and not is_onemax(suite, function, instance):
            raise InputError("transform: it is defined on OneMax only (pbo function 1, instance 1)")

    def choices(self, arena: Arena) -> np.ndarray:
        """A row for each arm."""
        return as_choices(arena.knobs, self.factors or self.arms or ())


def _default_factors(arena: Arena, period: int) -> tuple[float, ...] | None:
    """For a relative knob. They are larger where an arm is held for several generations."""
    knob = arena.knobs[0]
    if knob.kind != "real" or not knob.relative:
        return None
    generations = min(max(period / (arena.generation_size or 1), 1), _MOST_GENERATIONS)
    return tuple(float(f"{factor**generations:.3g}") for factor in _FACTORS)


def _default_arms(knobs: Sequence[Knob]) -> list[dict[str, Any]]:
    """Every combination of the knobs' ladders, which lose rungs where the combinations would be too many."""
    for fewer in range(_MOST_RUNGS_DROPPED + 1):
        ladders = {knob.name: knob.ladder(fewer) for knob in knobs}
        if math.prod(map(len, ladders.values())) <= limits.ARMS:
            return [dict(zip(ladders, values, strict=True)) for values in itertools.product(*ladders.values())]
    raise InputError(
        f"these knobs have more than {limits.ARMS:,} combinations; list the arms, or steer fewer knobs"
    )


class Uniform(ArmController):
    """An arm at random, whatever happened."""

    type_name: ClassVar[str] = "uniform"
    traits: ClassVar[tuple[Trait, ...]] = ("control",)
    per_row: ClassVar[frozenset[str]] = frozenset({"weights"})

    weights: tuple[NonNegative, ...] | None = None
    """The arms' relative chances (default: equal)."""

    @classmethod
    def for_trials(cls, knobs: Sequence[Knob]) -> Self:
        """For trying an algorithm out: a few arms that give each knob every rung of its ladder."""
        ladders = {knob.name: knob.ladder() for knob in knobs}
        rungs = range(max(map(len, ladders.values())))
        return cls(arms=tuple({name: ladder[k % len(ladder)] for name, ladder in ladders.items()} for k in rungs))

    def resolve(self, arena: Arena) -> Self:
        resolved = super().resolve(arena)
        arms = len(resolved.choices(arena))
        if self.weights is not None and (len(self.weights) != arms or not any(self.weights)):
            raise InputError(f"weights: expected {arms} numbers, one for each arm and not all 0")
        return resolved

    def default_space(self, arena: Arena) -> Space:
        options = _leanings(arena.knobs, self.resolve(arena).choices(arena))
        distinct = dict.fromkeys(tuple(round(w, 3) for w in option) for option in options if any(option))
        return {"weights": [list(option) for option in distinct]}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        choices = rows[0].choices(context.arena)
        weights = np.array([row.weights or [1.0] * len(choices) for row in rows])
        roulette = Roulette(weights / weights.sum(1, keepdims=True))
        return ArmSteering(context, choices, rows[0].period, roulette, relative=bool(rows[0].factors))


def _leanings(knobs: Sequence[Knob], choices: np.ndarray) -> Iterator[list[float]]:
    """For each knob, chances that rise or fall along its ladder, or that favour or drop one level."""
    for knob, values in zip(knobs, choices.T.tolist(), strict=True):
        rungs = list(dict.fromkeys(values))
        if knob.kind == "real":
            # The ES's ladder is mostly small.
            tilts = range(-4, 5) if knob.strict or knob.relative else range(-2, 7)
            yield from ([2.0 ** (tilt * rungs.index(value) / 2) for value in values] for tilt in tilts)
        else:
            for weight, rung in itertools.product((1.0, 4.0, 16.0, 0.0), rungs):
                yield [weight if value == rung else 1.0 for value in values]

"""Choosing among arms: a ladder of step sizes, or some of an algorithm's operators."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from ...platform import limits
from ...platform.algorithms.base import check_operators
from ...platform.algorithms.ea import is_onemax
from ...platform.controller import Context, Controller, Space, Steering
from ...platform.errors import InputError
from ...platform.knobs import Arena, StepSize
from ...platform.parameters import AnyCase, Count, Name, NonNegative, Real
from ...platform.problems import Suite
from .selection import Roulette
from .steering import ArmSteering

LADDER_RUNGS = 7


class ArmController(Controller):
    """What every controller that picks among arms has in common."""

    arms: Annotated[tuple[Real | Name, ...], Field(min_length=1, max_length=limits.ARMS)] | None = None
    """Step sizes (default: 7, log-spaced over the range) or operators' names (default: all)."""
    period: Count = 1
    """Evaluations for which an arm is held."""
    transform: Annotated[Literal["none", "log", "exp", "square"], AnyCase] | None = None
    """On OneMax, see log(1 + F), exp(500·F/n) or F² in place of the fitness F."""

    def resolve(self, arena: Arena) -> Self:
        if self.transform == "none":
            return self.model_copy(update={"transform": None}).resolve(arena)
        knob = arena.knob
        if isinstance(knob, StepSize):
            if any(isinstance(arm, str) or arm <= 0 for arm in self.arms or ()):
                raise InputError(f"arms: expected step sizes above 0, not {list(self.arms or ())}")
            # Rounded, so that the ladder and the runs' identities are the same on every machine.
            inner = (float(f"{rung:.6g}") for rung in np.geomspace(knob.low, knob.high, LADDER_RUNGS)[1:-1])
            return self.with_defaults(arms=(knob.low, *inner, knob.high))
        try:
            check_operators([str(arm) for arm in self.arms or knob.names], knob.names)
        except ValueError as error:
            raise InputError(f"arms: {error}") from None
        return self.with_defaults(arms=knob.names)

    def check_problem(self, suite: Suite, function: int, instance: int) -> None:
        if self.transform and not is_onemax(suite, function, instance):
            raise InputError("transform: it is defined on OneMax only (pbo function 1, instance 1)")

    def choices(self, arena: Arena) -> np.ndarray:
        """What each arm stands for: a step size or an operator's index."""
        assert self.arms is not None
        if isinstance(arena.knob, StepSize):
            return np.array(self.arms, dtype=float)
        return np.array([arena.knob.names.index(str(arm)) for arm in self.arms])


class Uniform(ArmController):
    """An arm at random, whatever happened."""

    type_name: ClassVar[str] = "uniform"
    per_row: ClassVar[frozenset[str]] = frozenset({"weights"})

    weights: tuple[NonNegative, ...] | None = None
    """The arms' relative chances (default: equal)."""

    def resolve(self, arena: Arena) -> Self:
        resolved = super().resolve(arena)
        arms = len(resolved.choices(arena))
        if self.weights is not None and (len(self.weights) != arms or not any(self.weights)):
            raise InputError(f"weights: expected {arms} numbers, one for each arm and not all 0")
        return resolved

    def default_space(self, arena: Arena) -> Space:
        """Chances that rise or fall along the ladder, or that favour or drop one operator."""
        arms = range(len(self.resolve(arena).choices(arena)))
        if isinstance(arena.knob, StepSize):
            options = [[2.0 ** (tilt * j / 2) for j in arms] for tilt in range(-2, 7)]
        else:
            options = [[w if j == k else 1.0 for j in arms] for w in (1.0, 4.0, 16.0, 0.0) for k in arms]
        distinct = dict.fromkeys(tuple(round(w, 3) for w in option) for option in options if any(option))
        return {"weights": [list(option) for option in distinct]}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        choices = rows[0].choices(context.arena)
        weights = np.array([row.weights or [1.0] * len(choices) for row in rows])
        return ArmSteering(context, choices, rows[0].period, Roulette(weights / weights.sum(1, keepdims=True)))

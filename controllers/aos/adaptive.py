"""What the adaptive types share: each is one selection rule, over any credit."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from ...platform import limits
from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space, Steering, column
from ...platform.errors import InputError
from ...platform.parameters import AnyCase, Count, Positive
from .arms import ArmController
from .auc import AucCredit
from .credit import Credit, OwnWindowCredit
from .selection import Selection
from .steering import ArmSteering

CreditName = Literal["instantaneous", "average", "extreme", "auc", "f-auc"]


class Adaptive(ArmController):
    """Parameters left out take `operator_defaults`, or with a real knob `ladder_defaults` where it has them."""

    per_row: ClassVar[frozenset[str]] = frozenset({"W", "D", "C", "gamma", "alpha", "beta", "p_min"})
    operator_defaults: ClassVar[dict[str, Any]]
    ladder_defaults: ClassVar[dict[str, Any]] = {}
    rule_space: ClassVar[Space]

    credit: Annotated[CreditName, AnyCase] | None = None
    """How rewards become credit: instantaneous, average, extreme, auc or f-auc."""
    W: Annotated[Count, Field(le=limits.WINDOW)] | None = None
    """The window's length (default: 50, or with several knobs four times the arms if that is more)."""
    D: Annotated[Positive, Field(le=1)] | None = None
    """For auc and f-auc, the decay of a position's weight (default: 0.5)."""
    normalise: bool | None = None
    """For the other credits, divide by the largest credit (default: if a knob is real)."""

    @classmethod
    @abstractmethod
    def rule(cls, rows: Sequence[Controller], credit: Credit) -> Selection: ...

    @property
    def ranks_rewards(self) -> bool:
        return self.credit in ("auc", "f-auc")

    def resolve(self, arena: Arena) -> Self:
        on_ladder = any(knob.kind == "real" for knob in arena.knobs)
        defaults = self.operator_defaults | (self.ladder_defaults if on_ladder else {})
        resolved = super().resolve(arena).with_defaults(**defaults)
        window = 50 if len(arena.knobs) == 1 else max(50, 4 * len(resolved.arms or ()))
        if resolved.ranks_rewards:
            if self.normalise:
                raise InputError(f"normalise: the {resolved.credit} credit is always normalised")
            return resolved.with_defaults(W=window, D=0.5).model_copy(update={"normalise": None})
        if self.D is not None:
            raise InputError(f"D: it applies only to the credits auc and f-auc, not to {resolved.credit}")
        if resolved.credit != "instantaneous":
            return resolved.with_defaults(W=window, normalise=on_ladder)
        if self.W not in (None, 1):
            raise InputError("W: the instantaneous credit has no window")
        return resolved.with_defaults(W=1, normalise=on_ladder)

    def default_space(self, arena: Arena) -> Space:
        resolved = self.resolve(arena)
        space = dict(self.rule_space)
        if "p_min" in space:
            space["p_min"] = {"low": 0.0, "high": min(0.2, 0.8 / len(resolved.choices(arena)))}
        if resolved.credit != "instantaneous":
            longest = 500 if len(arena.knobs) == 1 else max(500, 8 * len(resolved.arms or ()))
            space["W"] = {"low": 10 if resolved.ranks_rewards else 1, "high": longest, "log": True}
        if resolved.ranks_rewards:
            space["D"] = {"low": 0.1, "high": 1.0}
        return space

    def bytes_per_run(self, arena: Arena) -> int:
        return 8 * (self.W or 1) * len(self.factors or self.arms or ())

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        first, W = rows[0], column(rows, "W", np.int64)
        choices = first.choices(context.arena)
        if first.ranks_rewards:
            credit = AucCredit(len(choices), W, column(rows, "D"))
        else:
            extreme = first.credit != "average"
            credit = OwnWindowCredit(len(choices), W, extreme, bool(first.normalise))
        rule = cls.rule(rows, credit)
        return ArmSteering(
            context,
            choices,
            first.period,
            rule,
            credit,
            first.credit == "f-auc",
            first.transform,
            bool(first.factors),
        )

"""The controller that does nothing."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from ..platform.controller import Context, Controller, Space, Steering, column
from ..platform.errors import InputError, unknown_name
from ..platform.knobs import Arena, StepSize
from ..platform.parameters import Name, Real


class Constant(Controller):
    """One step size or operator for the whole run."""

    type_name: ClassVar[str] = "constant"
    per_row: ClassVar[frozenset[str]] = frozenset({"value"})

    value: Real | Name | None = None
    """A step size (default: the starting one) or an operator's name (default: the first)."""

    def resolve(self, arena: Arena) -> Self:
        knob = arena.knob
        if isinstance(knob, StepSize):
            if isinstance(self.value, str) or (self.value is not None and self.value <= 0):
                raise InputError(f"value: expected a step size above 0, not {self.value!r}")
            return self.with_defaults(value=knob.initial)
        if self.value is not None and self.value not in knob.names:
            raise InputError(f"value: {unknown_name('operator', str(self.value), knob.names)}")
        return self.with_defaults(value=knob.names[0])

    def default_space(self, arena: Arena) -> Space:
        if isinstance(arena.knob, StepSize):
            return {"value": {"low": arena.knob.low, "high": arena.knob.high, "log": True}}
        return {"value": list(arena.knob.names)}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        knob = context.arena.knob
        if isinstance(knob, StepSize):
            return _Hold(column(rows, "value"))
        return _Hold(np.array([knob.names.index(str(row.value)) for row in rows]))


class _Hold:
    def __init__(self, choice: np.ndarray) -> None:
        self._choice = choice

    def choose(self, evaluation: int) -> np.ndarray:
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        pass

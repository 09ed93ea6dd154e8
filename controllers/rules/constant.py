"""The controller that does nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PrivateAttr

from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space, Steering
from ...platform.errors import InputError, located, unknown_key
from ...platform.knobs import Position, as_choices, read_position
from ...platform.roles import Trait
from ...platform.user_code.folder import StudyFolder


class Constant(Controller):
    """One value of each knob for the whole run."""

    type_name: ClassVar[str] = "constant"
    traits: ClassVar[tuple[Trait, ...]] = ("constant",)
    per_row: ClassVar[frozenset[str]] = frozenset({"value"})

    value: Position | None = None
    """A number, or a name such as an operator's; with several knobs, a table (default: the algorithm's own)."""

    _by_name: dict[str, Any] = PrivateAttr(default_factory=dict)

    @classmethod
    def from_study(cls, table: Mapping[str, Any], folder: StudyFolder) -> Self:
        """`F = 0.5` is short for `value = { F = 0.5 }`."""
        constant = cls.from_table({"value": table.get("value")})
        constant._by_name = {name: value for name, value in table.items() if name != "value"}
        return constant

    def resolve(self, arena: Arena) -> Self:
        for name in self._by_name:
            if name not in arena.knob_names:
                raise InputError(unknown_key(name, ["value", *arena.knob_names]))
        value = self.value
        if self._by_name:
            value = (value if isinstance(value, Mapping) else {}) | self._by_name
        with located("value"):
            return type(self)().model_copy(update={"value": read_position(arena.knobs, value)})

    def default_space(self, arena: Arena) -> Space:
        free = [knob for knob in arena.knobs if knob.name not in self._by_name]
        if len(arena.knobs) == len(free) == 1:
            return {"value": arena.knobs[0].space()}
        return {f"value.{knob.name}": knob.space() for knob in free}

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _Hold(as_choices(context.arena.knobs, [row.value for row in rows]))


class _Hold:
    def __init__(self, choice: np.ndarray) -> None:
        self._choice = choice

    def choose(self, evaluation: int) -> np.ndarray:
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        pass

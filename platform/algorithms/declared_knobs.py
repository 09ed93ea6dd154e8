"""Reading the `knobs` that a user's algorithm declares."""

import keyword
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .. import limits
from ..arena import COMMON_SIGNALS
from ..errors import InputError, located
from ..knobs import CategoricalKnob, Knob, RealKnob, level_name
from ..parameters import Range, Real
from ..text import printable

_EXAMPLE = '{"inertia": {"low": 0.1, "high": 1.0, "initial": 0.7}, "topology": ["ring", "star"]}'
_LONGEST_NAME = 40


@dataclass(frozen=True)
class DeclaredKnob:
    knob: Knob
    levels: tuple[Any, ...] = ()
    """A categorical knob's levels, as the user's class has them."""

    def value(self, choice: float) -> Any:
        """What `ask` is given."""
        return self.levels[int(choice)] if self.levels else self.knob.decode(choice)

    @property
    def initial(self) -> Any:
        return self.value(self.knob.encode(self.knob.initial))


class _KnobRange(Range):
    initial: Real | None = None
    meaning: str = ""

    def knob(self, name: str) -> RealKnob:
        middle = math.sqrt(self.low) * math.sqrt(self.high) if self.log else (self.low + self.high) / 2
        given = {"log": self.log, "integer": bool(self.integer), "meaning": printable(self.meaning)}
        knob = RealKnob(name, middle, self.low, self.high, **given)
        with located("initial"):
            initial = knob.decode(middle) if self.initial is None else knob.read(self.initial)
        return RealKnob(name, initial, self.low, self.high, **given)


def read_knobs(table: Any) -> list[DeclaredKnob]:
    if not isinstance(table, Mapping) or not table:
        raise InputError(f"expected a dict with at least one knob, such as {_EXAMPLE}")
    limits.check_limit(len(table), limits.KNOBS, "knobs")
    declared = []
    for name, values in table.items():
        check_name(name, taken=[*COMMON_SIGNALS, "diversity"])
        with located(name):
            declared.append(_declared(name, values))
    limits.check_limit(sum(len(each.levels) for each in declared), limits.LEVELS, "levels in all knobs")
    return declared


def check_name(name: Any, taken: Collection[str]) -> None:
    """Knobs and signals are arguments, attributes, columns and the variables of formulas."""
    usable = isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)
    if not usable or name.startswith("_") or len(name) > _LONGEST_NAME:
        raise InputError(f"{name!r:.60} must be a name that a Python variable could have, without a leading _")
    if name in taken:
        raise InputError(f"{name!r} is the name of another knob or signal; choose another")


def _declared(name: str, values: Any) -> DeclaredKnob:
    if isinstance(values, Mapping):
        return DeclaredKnob(_KnobRange.from_table(values).knob(name))
    if not isinstance(values, list) or not all(isinstance(level, str | int | float) for level in values):
        raise InputError(f"expected a dict with low and high, or a list of levels, as in {_EXAMPLE}")
    names = tuple(map(level_name, values))
    if not names or len(set(names)) < len(names):
        raise InputError("name at least one level, and each only once")
    if not all(level.strip() and level.isprintable() and len(level) <= _LONGEST_NAME for level in names):
        raise InputError(f"a level has 1 to {_LONGEST_NAME} printable characters")
    return DeclaredKnob(CategoricalKnob(name, names), tuple(values))

"""What is tuned: for each parameter, a list of values or a range."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ...platform import limits
from ...platform.digests import spelled_alike
from ...platform.errors import InputError, located
from ...platform.parameters import Range

Values = dict[str, Any]
"""One candidate: a value for each tuned parameter."""
_EXAMPLE = "as in tune = { C = [0.1, 1], gamma = { low = 1, high = 100, log = true } }"
_MOST_CORNERS = 64


@dataclass(frozen=True)
class SearchSpace:
    """Names and values are sorted, so nothing depends on the order in which they were written."""

    axes: Mapping[str, tuple[Any, ...] | Range]

    @classmethod
    def read(cls, table: Any, taken_as: Callable[[Values], Values]) -> Self:
        """`taken_as` gives the parameters as the controller holds them, which tells the whole numbers."""
        if not isinstance(table, Mapping) or not table:
            raise InputError(f"expected true, or a list or a range for each parameter, {_EXAMPLE}")
        axes = {}
        for name in sorted(table, key=str):
            with located(name):
                axes[name] = _axis(table[name])
        written = first_values(table)
        lows = taken_as(written)
        for name, axis in axes.items():
            if isinstance(axis, Range) and axis.integer is None:
                ends = lows, taken_as(written | {name: table[name]["high"]})
                axes[name] = axis.model_copy(update={"integer": all(type(end.get(name)) is int for end in ends)})
        return cls(axes)

    @property
    def is_grid(self) -> bool:
        return not any(isinstance(axis, Range) for axis in self.axes.values())

    @property
    def size(self) -> float:
        """The number of candidates; infinite with a range of real numbers."""
        return math.prod(
            (a.high - a.low + 1 if a.integer else math.inf) if isinstance(a, Range) else len(a)
            for a in self.axes.values()
        )

    def extremes(self) -> Iterator[Values]:
        """A grid's candidates. With ranges: corners of the space, and every listed value and end at least once."""
        levels = {name: axis.ends if isinstance(axis, Range) else axis for name, axis in self.axes.items()}
        corners = (dict(zip(levels, values, strict=True)) for values in itertools.product(*levels.values()))
        yield from itertools.islice(corners, None if self.is_grid else _MOST_CORNERS)
        if not self.is_grid:
            first = {name: values[0] for name, values in levels.items()}
            yield from (first | {name: value} for name, values in levels.items() for value in values)

    def holds(self, values: Values) -> bool:
        return all(
            isinstance(value, int | float) and axis.low <= value <= axis.high
            if isinstance(axis, Range)
            else value in axis
            for value, axis in ((values.get(name), axis) for name, axis in self.axes.items())
        )

    def table(self) -> dict[str, Any]:
        return {name: a.model_dump() if isinstance(a, Range) else list(a) for name, a in self.axes.items()}

    def identity(self) -> Any:
        """The table, with 1 and 1.0 alike."""
        return spelled_alike(self.table())


def _axis(given: Any) -> tuple[Any, ...] | Range:
    if isinstance(given, Mapping):
        return Range.from_table(given)
    if not isinstance(given, list | tuple | range) or not given:
        raise InputError(f"expected a list of values or a range, {_EXAMPLE}")
    limits.check_limit(len(given), limits.TUNED_VALUES, "values in a list")
    try:
        values = json.loads(json.dumps(list(given), sort_keys=True, allow_nan=False))
    except (TypeError, ValueError):
        raise InputError(
            "a value must be a finite number, text, true, false, or a list or table of those"
        ) from None
    distinct = {_order(value): value for value in values}
    return tuple(distinct[key] for key in sorted(distinct))


def _order(value: Any) -> tuple[str, float]:
    if type(value) in (int, float):
        return "", value
    return json.dumps(spelled_alike(value)), 0


def first_values(table: Any) -> Values:
    """One candidate of a `tune` table, as written. Whatever is malformed is left for `SearchSpace.read`."""
    if not isinstance(table, Mapping):
        return {}
    values = {}
    for name, axis in table.items():
        if isinstance(axis, Mapping) and "low" in axis:
            values[name] = axis["low"]
        elif isinstance(axis, list | tuple | range) and axis:
            values[name] = min(axis, key=repr)
    return values

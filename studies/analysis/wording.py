"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from ...platform.calls import STATUSES
from ...platform.knobs import Knob

NOTHING = "–"
_ROOM_FOR_NAMES = 90


def listed(names: Iterable[str], room: float = _ROOM_FOR_NAMES) -> str:
    """Such as "a, b and c", or "a, b and 5 others" if the names take more `room` in characters."""
    names = list(names)
    fitting = max(sum(length <= room for length in accumulate(map(len, names))), 1)
    if len(names) > fitting + 1:
        names[fitting:] = [f"{len(names) - fitting} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, form: str = ",.0f") -> str:
    if not math.isfinite(value):
        return NOTHING if math.isnan(value) else "∞" if value > 0 else "−∞"
    return format(value, "z" + form)


def plain(value: float) -> str:
    """Such as 0.5 or 1e-8."""
    return f"{value:g}".replace("e-0", "e-")


def assignments(parameters: Mapping[str, Any]) -> str:
    """Such as "C = 0.5, arms = [1, 2]"."""
    return ", ".join(f"{name} = {as_setting(value)}" for name, value in parameters.items())


def _grid(tables: Sequence[Any]) -> dict[str, list[str]]:
    """Each key's values, if the list has a table for every combination of them, as a bandit's arms do."""
    if len(tables) < 5 or not all(isinstance(t, Mapping) and t.keys() == tables[0].keys() for t in tables):
        return {}
    rows = [tuple(as_setting(table[key]) for key in tables[0]) for table in tables]
    levels = [list(dict.fromkeys(column)) for column in zip(*rows, strict=True)]
    whole = math.prod(map(len, levels)) == len(set(rows)) == len(rows)
    return dict(zip(tables[0], levels, strict=True)) if whole else {}


def as_setting(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{assignments(value)}}}"
    if isinstance(value, list | tuple):
        if levels := _grid(value):
            return f"all {len(value):,} combinations of {assignments(levels)}"
        return f"[{', '.join(map(as_setting, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def abridged(text: str, longest: int) -> str:
    """A prompt or a reply, without its middle if it is long."""
    half = longest // 2
    if len(text) <= longest + 100:
        return text
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} more characters …]\n{text[-half:]}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def statuses(counts: Any) -> str:
    """Such as "180 ok, 2 clamped"."""
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def ratio(value: float) -> str:
    if not 1e-4 <= value < 1e5:
        return number(value, ".0e")
    return f"{value:,.{max(2 - math.floor(math.log10(value)), 0)}f}"


def points(share: float) -> str:
    """A difference of shares in percentage points. Only 0 is shown as 0, since a claim may hang on the sign."""
    size = round(abs(100 * share), 9)
    decimals = -math.floor(math.log10(size)) if 0 < size < 1 else 0
    return number(100 * share, f".{decimals}f")


def in_points(lead: float, low: float, high: float) -> str:
    """Such as "12 points (95% interval -3 to 27)"."""
    interval = "" if math.isnan(low) else f" (95% interval {points(low)} to {points(high)})"
    return f"{points(lead)} point{'' if points(lead) == '1' else 's'}{interval}"


def heading(knob: Knob) -> str:
    """A knob's words as a title. A name such as `pBest` keeps its case."""
    return knob.words.capitalize() if knob.noun or (knob.name.islower() and len(knob.name) > 2) else knob.name

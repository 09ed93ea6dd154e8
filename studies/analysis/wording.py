"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable
from typing import Any

from ...platform.calls import STATUSES
from .evidence import Measure

NOTHING = "–"
_MOST_NAMED = 6


def listed(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    names = list(names)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} others"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float, form: str = ",.0f") -> str:
    if not math.isfinite(value):
        return NOTHING if math.isnan(value) else "∞" if value > 0 else "−∞"
    return format(value, "z" + form)


def dollars(amount: float) -> str:
    if math.isnan(amount):
        return "unknown"
    decimals = max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 0
    return f"${amount:,.{decimals}f}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def statuses(counts: Any) -> str:
    """Such as "180 ok, 2 clamped"."""
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def effect_size(effect: float, measure: Measure) -> str:
    """An effect in a table: first over second as a ratio, or the share of runs won."""
    if measure == "wins" or math.isnan(effect):
        return number((1 + effect) / 2, ".0%")
    if abs(effect) >= 4:
        return f"1e{-effect:.0f}"
    digits = 3 if measure == "evaluations" or effect < 0 else 2
    return f"{10**-effect:.{max(digits - 1 - math.floor(-effect), 0)}f}"


def effect_range(low: float, high: float, measure: Measure) -> str:
    ends = (low, high) if measure == "wins" else (high, low)
    return NOTHING if math.isnan(low) else " to ".join(effect_size(end, measure) for end in ends)


def by_how_much(contrast: Any, measure: Measure) -> str:
    """What the first side of a contrast does, such as "wins 71% of the paired runs and ends with …"."""
    size = effect_size(contrast.effect, measure)
    claims = {
        "error": f" and ends with {size} times the error",
        "evaluations": f" and needs {size} times the evaluations",
    }
    interval = f" (95% interval {effect_range(contrast.low, contrast.high, measure)})"
    won = f"wins {contrast.won:.0%} of the paired runs"
    return won + claims.get(measure, "") + ("" if math.isnan(contrast.low) else interval)

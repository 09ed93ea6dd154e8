"""What a prompt may know of a run. Templates see the public attributes of these classes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...platform.knobs import Knob

HIDDEN = "hidden"
"""What stands for an outcome when the model is blind."""
_NO_OUTCOMES = ("dimension", "evaluations", "generation", "progress")
_FEWEST_DIGITS, _MOST_DIGITS = 6, 17


class Offspring(NamedTuple):
    choice: Sequence[float]
    """For each knob its value, or its level's place among the names that the model sees."""
    parent: float
    """A cost: lower is better."""
    child: float
    points: tuple[list[float], list[float]] | None = None
    """The parent's and the offspring's genotypes, where the log shows them."""


@dataclass(frozen=True)
class View:
    """How a run is shown to the model."""

    knobs: Sequence[Knob]
    names: tuple[str, ...]
    """The operators, where they alone are steered."""
    sign: float
    """A fitness is `sign` times a cost."""
    detail: str | None
    digits: int | None
    blind: bool

    @property
    def shows_points(self) -> bool:
        return self.detail in ("genotypes", "lineage")


class Tally:
    """How some offspring fared."""

    def __init__(self, offspring: Sequence[Offspring], view: View) -> None:
        self.count = len(offspring)
        self.successes: Any = HIDDEN
        self.success_percent: Any = HIDDEN
        self.gain = HIDDEN
        if not view.blind:
            gains = [o.parent - o.child for o in offspring if o.child < o.parent]
            self.successes = len(gains)
            self.success_percent = round(100 * len(gains) / self.count)
            self.gain = f"{sum(filter(math.isfinite, gains)):.3g}"


class Period(Tally):
    """The offspring between two decisions. Its text never changes, which keeps prompt caches valid."""

    def __init__(self, number: int, last: int, offspring: Sequence[Offspring], best: float, view: View) -> None:
        super().__init__(offspring, view)
        self.number = number
        self.first, self.last = last - len(offspring) + 1, last
        choice = offspring[0].choice
        self.step = None if view.names else plain(choice[0])
        self.knobs = {} if view.names else {k.name: shown(k, c) for k, c in zip(view.knobs, choice, strict=True)}
        self.setting = None if view.names else describe(view.knobs, choice)
        self.signals: dict[str, Any] = {}
        """At its end."""
        self.reply = ""
        """The model's reply to the call that followed it, once there is a complete one."""
        self._offspring, self._best, self._view = offspring, best, view

    @cached_property
    def best(self) -> str:
        """The best fitness since the start of the run."""
        return HIDDEN if self._view.blind else self._fitness(self._best)

    @cached_property
    def operators(self) -> dict[str, Tally]:
        """The operators that were used."""
        uses = {name: [o for o in self._offspring if o.choice[0] == k] for k, name in enumerate(self._view.names)}
        return {name: Tally(offspring, self._view) for name, offspring in uses.items() if offspring}

    @cached_property
    def lines(self) -> list[str]:
        """One line for each offspring; none for a blind model."""
        return [] if self._view.blind else list(map(self._line, self._offspring))

    @cached_property
    def log(self) -> str:
        return "\n".join(self.lines)

    def _line(self, offspring: Offspring) -> str:
        fitness = self._fitness(offspring.child)
        if offspring.points is None:
            return fitness
        parent, child = (f"[{', '.join(f'{x:.{self._view.digits or 4}g}' for x in p)}]" for p in offspring.points)
        line = f"{child}: {fitness}"
        return f"{parent}: {self._fitness(offspring.parent)} -> {line}" if self._view.detail == "lineage" else line

    def _fitness(self, cost: float) -> str:
        return f"{self._view.sign * cost + 0.0:.{self._digits}g}" if math.isfinite(cost) else "failed"

    @cached_property
    def _digits(self) -> int:
        """By default, enough to show the period's smallest improvement and its typical change."""
        if self._view.digits:
            return self._view.digits
        changed = [o for o in self._offspring if o.child != o.parent and math.isfinite(o.child - o.parent)]
        if not changed:
            return _FEWEST_DIGITS
        sizes = [abs(o.child - o.parent) / max(abs(o.child), abs(o.parent)) for o in changed]
        gains = [size for size, o in zip(sizes, changed, strict=True) if o.child < o.parent]
        finest = min([sorted(sizes)[len(sizes) // 2], *gains])
        return min(max(math.ceil(-math.log10(finest)) + 2, _FEWEST_DIGITS), _MOST_DIGITS)


def latest(period: Period, count: int) -> Period:
    """The period with only its last `count` lines in its log."""
    shorter = Period(period.number, period.last, period._offspring, period._best, period._view)
    shorter.lines, shorter.signals = period.lines[-count:], period.signals
    return shorter


def typical_period(view: View, length: int, dimension: int) -> Period:
    """A made-up period of a usual size, for checking a template and estimating its tokens."""
    random = np.random.default_rng(0)
    costs = (view.sign * (120 + 30 * random.random(length))).tolist()
    costs[0] = view.sign * 135.0 - 0.001  # a small improvement makes for 8 digits, as is usual on BBOB
    point = random.uniform(-5, 5, dimension).tolist()
    points = (point, point) if view.shows_points else None
    choice = [
        0.05 if knob.name == "sigma" and knob.kind == "real" else knob.encode(knob.initial) for knob in view.knobs
    ]
    offspring = [
        Offspring([k % len(view.names)] if view.names else choice, view.sign * 135.0, cost, points)
        for k, cost in enumerate(costs)
    ]
    return Period(1, length + 1, offspring, min(costs), view)


def plain(number: float) -> str:
    return f"{number:.6g}"


def shown(knob: Knob, choice: float) -> str:
    value = knob.decode(choice)
    return plain(value) if isinstance(value, float) else str(value)


def describe(knobs: Sequence[Knob], choice: Sequence[float]) -> str:
    return ", ".join(f"{knob.name} = {shown(knob, each)}" for knob, each in zip(knobs, choice, strict=True))


def as_shown(signals: Mapping[str, float], blind: bool) -> dict[str, Any]:
    rounded = {name: int(x) if x.is_integer() else float(f"{x:.4g}") for name, x in signals.items()}
    return {name: HIDDEN if blind and name not in _NO_OUTCOMES else x for name, x in rounded.items()}

"""A yardstick that makes each offspring several times, and pays only for the best.

After the greedy approximate oracle of Tanabe and Fukunaga (arXiv:2010.01035), which sets F and CR. This one sets
any knobs that are decided for one offspring. It is greedy and sees the noise, so it is no bound: a rival that
looks further than one offspring can beat it, and no rival can pick its luck.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Steering
from ...platform.errors import InputError, located, unknown_name
from ...platform.knobs import Knob, RealKnob
from ...platform.parameters import Count, Real
from ...platform.roles import Role, Trait

_LEAST_F = 0.4  # a greedy choice of smaller ones wins single trials, and collapses the population


class Lookahead(Controller):
    """A yardstick for how much better control could be, though not a bound. It makes each offspring several times,
    from the same random numbers with other knob values, and keeps the best. Only that evaluation is counted."""

    type_name: ClassVar[str] = "lookahead"
    traits: ClassVar[tuple[Trait, ...]] = ("greedy",)

    tries: Annotated[Count, Field(le=1000)] = 10
    """How many knob settings are tried for each offspring."""
    range: dict[str, tuple[Real, Real]] | None = None
    """For each real knob, the ends between which it is drawn (default: the knob's own, but F from 0.4)."""

    @property
    def role(self) -> Role:
        return "oracle"

    def resolve(self, arena: Arena) -> Self:
        if arena.per_generation:
            raise InputError(
                f"lookahead sets the knobs for each offspring, but the {arena.algorithm} takes one setting for a "
                "whole generation"
            )
        real = {knob.name: knob for knob in arena.knobs if knob.kind == "real"}
        ranges = {name: _default_range(knob) for name, knob in real.items()}
        for name, (low, high) in (self.range or {}).items():
            with located("range"):
                if name not in real:
                    raise InputError(unknown_name("steered real knob", name, real))
                with located(name):
                    ranges[name] = real[name].read(low), real[name].read(high)
                    if low > high or (real[name].log and low <= 0):
                        raise InputError("the lower end must come first, and on a logarithmic scale be above 0")
        return self.model_copy(update={"range": ranges or None})

    def bytes_per_run(self, arena: Arena) -> int:
        return 32 * self.tries * len(arena.knobs)

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return _BestTry(rows[0], context)


def _default_range(knob: RealKnob) -> tuple[float, float]:
    return (_LEAST_F if knob.name == "F" else knob.low), knob.high


class _BestTry:
    def __init__(self, controller: Lookahead, context: Context) -> None:
        assert context.search is not None
        self._search, self._knobs, self._ranges = context.search, context.arena.knobs, controller.range or {}
        outcomes = math.prod(len(knob.names) if knob.kind == "categorical" else math.inf for knob in self._knobs)
        self._tries, self._runs = int(min(controller.tries, outcomes)), np.arange(len(context.live))
        self._draws = context.streams.uniform("lookahead", len(self._knobs) * self._tries)

    def choose(self, evaluation: int) -> np.ndarray:
        draws = next(self._draws).T.reshape(len(self._knobs), self._tries, -1)
        choices = np.stack(list(map(self._values, self._knobs, draws)), axis=-1)
        costs = np.empty(choices.shape[:2])
        with self._search.evaluator.uncounted():
            for choice, cost in zip(choices, costs, strict=True):
                self._search.vary(choice)
                cost[:] = self._search.child_cost
        return choices[costs.argmin(axis=0), self._runs]

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        pass

    def _values(self, knob: Knob, draws: np.ndarray) -> np.ndarray:
        """(tries, runs). Levels take turns from a random one on, so all are tried and a tie favours none."""
        if knob.kind == "categorical":
            levels = len(knob.names)
            return (np.floor(draws[0] * levels) + np.arange(self._tries)[:, np.newaxis]) % levels
        low, high = self._ranges[knob.name]
        return low * np.exp(draws * math.log(high / low)) if knob.log else low + draws * (high - low)

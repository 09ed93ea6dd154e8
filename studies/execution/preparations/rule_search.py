"""What preparations share whose result is the text of a rule."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ....controllers.formula.controller import Formula
from ....controllers.formula.syntax import IDLE
from ....platform.runs import Run, Setting
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...design.training import Block, Training
from ...results.races import load_rule, save_rule
from ...tuning.summary import FoundRule, Tuned
from .base import Preparation

Trial = tuple[Sequence[str], Sequence[Block]]
"""Each of these rules on each of these blocks."""
_QUICK_BLOCKS, _SLOW_BLOCKS = 100, 24


class RuleSearch(Preparation):
    """One rule serves all of the study's dimensions, since it can read `dimension`."""

    def __init__(self, plan: Plan, contestant: Contestant) -> None:
        self._plan, self._label = plan, contestant.label
        self._training = training = Training.of(plan, plan.dimensions)
        self._idle = {d: plan.setting(contestant, d, {"rule": IDLE}, "training") for d in plan.dimensions}
        self._problems = [dataclasses.asdict(training), [setting.key for setting in self._idle.values()]]
        """For a key: the algorithm, the training problems and their budgets."""
        every = len(training.functions) * len(training.dimensions)
        wanted = _QUICK_BLOCKS if self.sample.quick else _SLOW_BLOCKS
        self._blocks = every * math.ceil(wanted / every)
        """How many rules are compared on: the same number for each function and dimension."""

    @classmethod
    def of(cls, plan: Plan, contestant: Contestant) -> Sequence[Self]:
        return [cls(plan, contestant)]

    @property
    def settings(self) -> list[Setting]:
        return list(self._idle.values())

    @property
    def journal_keys(self) -> list[str]:
        return []

    def recall(self, store: Store) -> Tuned | None:
        found = load_rule(store, self.key)
        return Tuned.of_rule(found, self.journal_keys) if found else None

    def _tables(self, trials: Sequence[Trial], scores: Callable[[list[Run]], list[float]]) -> list[np.ndarray]:
        """Each trial's scores as (blocks, rules). All are computed together."""
        runs = []
        for rules, blocks in trials:
            formulas = [Formula(rule=rule) for rule in rules]
            settings = {
                d: [dataclasses.replace(self._idle[d], controller=formula) for formula in formulas]
                for d in {block.dimension for block in blocks}
            }
            runs += [Run(setting, block.case) for block in blocks for setting in settings[block.dimension]]
        parts = np.split(np.array(scores(runs)), np.cumsum([len(rules) * len(blocks) for rules, blocks in trials]))
        return [part.reshape(len(blocks), -1) for part, (_, blocks) in zip(parts, trials, strict=False)]

    def _keep(self, store: Store, **outcome: Any) -> Tuned:
        problems = {name: list(getattr(self._training, name)) for name in ("dimensions", "functions", "instances")}
        found = FoundRule(key=self.key, **problems, **outcome)
        save_rule(store, found)
        return Tuned.of_rule(found, self.journal_keys)

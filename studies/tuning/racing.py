"""Running a race on Optuna, by ask and tell: a whole grid at once, or ranges in elitist rounds."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from ...platform.parameters import Range
from .elimination import ranks
from .pruner import FRacePruner
from .rules import Rules
from .sampler import RaceSampler
from .space import SearchSpace, Values
from .summary import Candidate, Stop

Score = Callable[[Sequence[tuple[Values, int]]], Sequence[float]]
"""Gives the score of each candidate on the block with that number."""

_ELITES = 3
_ROUNDS, _MOST_ROUNDS = 8, 25
_FEWEST_NEWCOMERS, _MOST_NEWCOMERS = 4, 40
_FIRST_ROUND_WEIGHT = 2.0
_SHARE_BEFORE_FIRST_TEST = 0.7


@dataclass(eq=False)
class _Runner:
    trial: optuna.Trial
    values: Values
    round: int
    scores: list[float] = field(default_factory=list)
    """By block, with those computed ahead."""
    reported: int = 0
    fell: bool = False
    left: int = 0
    mean_rank: float = 1.0

    def summary(self) -> Candidate:
        return Candidate(
            parameters=self.values,
            round=self.round,
            blocks=self.reported,
            fell_at=self.reported if self.fell else None,
            left=self.left,
            mean_rank=self.mean_rank,
            mean_score=fmean(self.scores[: self.reported]),
        )


class Racing:
    """One race. It is a function of its arguments and the scores, so replaying the scores resumes it."""

    def __init__(self, name: str, space: SearchSpace, rules: Rules, score: Score, seed: int) -> None:
        self._space, self._rules, self._score = space, rules, score
        self._distributions = {name: distribution(axis) for name, axis in space.axes.items()}
        self.storage = optuna.storages.InMemoryStorage()
        self.study = optuna.create_study(
            storage=self.storage,
            study_name=name,
            sampler=RaceSampler(self._distributions, seed),
            pruner=FRacePruner(rules.first_test, rules.confidence),
        )
        self._runners: list[_Runner] = []
        self._field: list[_Runner] = []
        self._clock = 0
        self.round_starts: list[int] = []
        self.runs = 0

    @property
    def survivors(self) -> int:
        return len(self._field)

    def race_grid(self, candidates: Sequence[Values]) -> Stop:
        self.round_starts.append(0)
        for values in candidates:
            self._enter(values)
        return self._race(self._rules.max_runs, enough=1)

    def race_rounds(self, start: Values | None) -> Stop:
        """Each round, newcomers meet the elites of the last. `start` is a candidate for the first round."""
        rules, first = self._rules, self._rules.first_test
        rounds = min(rules.max_runs // (first * (_FEWEST_NEWCOMERS + _ELITES)), _ROUNDS)
        rounds = min(max(rounds, rules.max_runs // (_MOST_NEWCOMERS * rules.max_blocks), 1), _MOST_ROUNDS)
        to_come = rounds - 1
        while True:
            weight = 1.0 if self._runners else _FIRST_ROUND_WEIGHT
            budget = int((rules.max_runs - self.runs) * weight / (weight + to_come))
            affordable = max(int(budget * _SHARE_BEFORE_FIRST_TEST) // first, 2)
            self.round_starts.append(self._clock)
            for _ in range(int(min(affordable, _MOST_NEWCOMERS * weight, self._space.size - len(self._runners)))):
                self._enter(None if self._runners else start)
            if not to_come or len(self._runners) == self._space.size:
                return self._race(rules.max_runs, enough=1)
            self._race(self.runs + budget, enough=_ELITES)
            self._drop(sorted(self._field, key=lambda runner: runner.mean_rank)[_ELITES:])
            to_come -= 1

    def finish(self) -> tuple[list[Candidate], int]:
        """Tell the survivors their mean rank. Return all candidates, and the winner's index."""
        for runner in self._field:
            self.study.tell(runner.trial, runner.mean_rank)
        candidates = [runner.summary() for runner in self._runners]
        left = (runner.trial.number for runner in self._field)
        winner = min(left, key=lambda k: (candidates[k].mean_rank, candidates[k].mean_score))
        return candidates, winner

    def _enter(self, values: Values | None) -> None:
        """Add this candidate, or else the sampler's next."""
        if values is not None:
            self.study.enqueue_trial({name: _choice(value) for name, value in values.items()})
        trial = self.study.ask(self._distributions)
        values = values or {name: self._value(name, drawn) for name, drawn in trial.params.items()}
        self._runners.append(_Runner(trial, values, len(self.round_starts)))
        self._field.append(self._runners[-1])

    def _value(self, name: str, drawn: Any) -> Any:
        axis = self._space.axes[name]
        return drawn if isinstance(axis, Range) else axis[int(self._distributions[name].to_internal_repr(drawn))]

    def _race(self, limit: int, enough: int) -> Stop:
        """Race block by block until `enough` are left, or a whole block would take the runs past `limit`."""
        for block in range(self._rules.max_blocks):
            if not self._compute(block, limit):
                self._rank(block)
                return "max-runs"
            self._clock += 1
            for runner in self._field:
                if runner.reported == block:  # an elite has reported its earlier blocks
                    runner.trial.report(runner.scores[block], block)
                    runner.reported += 1
            if block + 1 >= self._rules.first_test:
                beaten = [runner for runner in self._field if runner.trial.should_prune()]
                if beaten:
                    self._rank(block + 1)
                    self._drop(beaten)
                if len(self._field) <= enough:
                    self._rank(block + 1)
                    return "one-left"
        self._rank(self._rules.max_blocks)
        return "max-blocks"

    def _compute(self, block: int, limit: int) -> bool:
        """Have every survivor's score on this block, if the limit allows it. Few rows take later blocks along."""
        lacking = sum(len(runner.scores) == block for runner in self._field)
        if not lacking:
            return True
        rules = self._rules
        rows = lacking if rules.rows_share_batches else 1
        end = max(rules.first_test, block + min(math.ceil(rules.width / rows), block))
        wanted: list[tuple[_Runner, int]] = []
        for later in range(block, min(end, rules.max_blocks)):
            missing = [(runner, later) for runner in self._field if len(runner.scores) <= later]
            if self.runs + len(wanted) + len(missing) > limit:
                break
            wanted += missing
        if wanted:
            scores = self._score([(runner.values, later) for runner, later in wanted])
            for (runner, _), score in zip(wanted, scores, strict=True):
                runner.scores.append(score)
            self.runs += len(wanted)
        return bool(wanted)

    def _rank(self, blocks: int) -> None:
        table = np.array([runner.scores[:blocks] for runner in self._field]).T
        for runner, mean_rank in zip(self._field, ranks(table).mean(axis=0).tolist(), strict=True):
            runner.mean_rank, runner.left = mean_rank, self._clock

    def _drop(self, beaten: Sequence[_Runner]) -> None:
        for runner in beaten:
            runner.fell = True
            self.study.tell(runner.trial, state=TrialState.PRUNED)
        self._field = [runner for runner in self._field if not runner.fell]


def distribution(axis: tuple[Any, ...] | Range) -> BaseDistribution:
    if not isinstance(axis, Range):
        return CategoricalDistribution([_choice(value) for value in axis])
    if axis.integer:
        return IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return FloatDistribution(axis.low, axis.high, log=axis.log)


def _choice(value: Any) -> Any:
    """Optuna stores only numbers and text."""
    return json.dumps(value) if isinstance(value, list | dict) else value

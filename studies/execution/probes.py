"""Trying users' code outside any run, to see whether it still gives what it gave. No probe calls a model."""

import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from ...controllers.llm.client.conversation import NumberedCalls
from ...controllers.llm.made_up import MadeUpReplies
from ...controllers.llm.own_calls import Interruption
from ...platform.cases import Case
from ...platform.digests import digest
from ...platform.errors import EvosteerError, InputError
from ...platform.loop import Batch
from ...platform.optimiser import Optimiser
from ...platform.problems.base import Problem, Suite
from ...platform.problems.own import OwnSuite
from ...platform.problems.probe import USUAL_TRIES, Probe, probe_objective
from ...platform.runs import Run, Setting
from ...platform.team import steer_together
from ...platform.user_code.data_files import FileWatch, Interrupted
from ...platform.user_code.hangs import ending_hangs, naming_hangs
from ...tracking.revisions import Evidence

_MOST_EVALUATIONS, _FEWEST_EVALUATIONS = 2_000, 20
_SECONDS, _SECONDS_AGAIN = 2.0, 0.2
_NUMBERS_PER_MARK = 10
_ROUNDING = 1e-12
_REPLIES = ("0.5", "increase", "0.1", "decrease", "1")


@dataclass(frozen=True)
class ObjectiveTrial:
    """A few evaluations of a user's objective."""

    suite: OwnSuite
    function: int
    dimension: int
    remedy = "set noisy = true, and take all random numbers from its second argument, rng"

    @property
    def name(self) -> str:
        return f"objective {self.function}"

    @property
    def subject(self) -> str:
        return f"the objective {self.suite.objectives[self.function - 1].code.name}"

    def observe(self, folder: Path, whole: bool) -> Evidence:
        """Points that fail are no evidence, since a failure may pass. A `whole` trial refuses undeclared noise."""
        objective, errors, probe = self.suite.objectives[self.function - 1], [""], Probe([], None)
        seconds: list[float] = []

        def value(point: list[float]) -> float:
            noise = [np.random.default_rng(0)] if self.suite.noisy else []
            began = time.perf_counter()
            try:
                return objective.value(np.array(point), *noise)
            except EvosteerError as error:  # its real runs will tell why
                errors.append(str(error))
                return math.nan
            finally:
                seconds.append(time.perf_counter() - began)

        problem = replace(self.suite.problem(self.function, 1, self.dimension), evaluate=value)
        with FileWatch(folder) as watch:
            probe = probe_objective(problem, whole, lambda: bool(errors[-1]))
        if whole and len(errors) > len(probe.values):  # it raised at every point
            raise InputError(errors[-1])
        if len(probe.values) > USUAL_TRIES and not (probe.repeated or errors[-1]):
            raise InputError(
                f"{self.subject} returned NaN or infinity at all of {len(probe.values):,} random points within "
                f"its bounds, in {self.dimension}-D. Fix it, or narrow the bounds to where it has values."
            )
        first, again = probe.repeated or (0.0, 0.0)
        if math.isfinite(again) and not math.isclose(first, again, rel_tol=_ROUNDING):
            raise InputError(
                f"{self.subject} gave {first!r} and then {again!r} for one point. If it is noisy, {self.remedy}."
            )
        gave = {
            f"{self.name} at {k}": f"{value:.9e}" for k, value in enumerate(probe.values) if math.isfinite(value)
        }
        works = any(map(math.isfinite, probe.values[:USUAL_TRIES]))
        gave[self.name] = "works" if works else "fails"
        return Evidence(gave, watch.files, errors[-1], seconds={self.function: median_low(seconds or [0.0])})


@dataclass(frozen=True)
class TrialRun:
    """A run of a user's controller, algorithm or optimiser on made-up costs, so that it evaluates no objective."""

    subject: str
    setting: Setting
    lower: np.ndarray
    upper: np.ndarray
    remedy = "take them all from its argument rng"

    @property
    def name(self) -> str:
        return f"run {self.setting.key_without_budget}"

    def observe(self, folder: Path, whole: bool) -> Evidence:
        """A `whole` trial runs twice. Code that does not repeat itself is known by its files alone."""
        evidence = self._run(folder, _SECONDS if whole else _SECONDS_AGAIN)
        if whole and evidence.gave[self.name] and not evidence.agrees_with(self._run(folder, _SECONDS_AGAIN)):
            return Evidence({self.name: ""}, evidence.files, repeats=False)
        return evidence

    def _run(self, folder: Path, seconds: float) -> Evidence:
        """Marks of all its points and choices, for as long as it has time."""
        real = self.setting.suite
        suite = _MadeUpSuite(real.binary, real.maximise, self.lower, self.upper, seconds)
        suite.bounded = real.bounded
        budget = min(self.setting.budget, _MOST_EVALUATIONS)
        run = Run(replace(self.setting, suite=suite, budget=budget, target=None, purpose="probe"), Case(1, 1, 0))
        failure = ""
        with FileWatch(folder, confined=True) as watch, ending_hangs(), np.errstate(all="ignore"):
            try:
                _drive(run, suite.seen)
            except (EvosteerError, Interruption) as error:  # its real runs will tell why
                failure = str(error)
                suite.seen += ["failed"] * _NUMBERS_PER_MARK
        ends = range(_NUMBERS_PER_MARK, len(suite.seen) + 1, _NUMBERS_PER_MARK)
        marks = "".join(digest(suite.seen[end - _NUMBERS_PER_MARK : end])[:4] for end in ends)
        return Evidence({self.name: marks}, watch.files, failure)


Trial = ObjectiveTrial | TrialRun


def observe(task: tuple[str, Trial, Path]) -> Evidence:
    """A worker's task: a contestant's label, one of its trials, and the study's folder."""
    label, trial, folder = task
    with naming_hangs(label):
        return trial.observe(folder, whole=True)


def _drive(run: Run, seen: list[str]) -> None:
    method = run.setting.controller
    if isinstance(method, Optimiser):
        if method.record(run).trajectory.evaluations[-1] < run.setting.budget:
            seen += ["ended"] * _NUMBERS_PER_MARK
        return
    replies = MadeUpReplies(_REPLIES, lambda prompt: seen.extend([digest(prompt.texts)] * _NUMBERS_PER_MARK))
    batch = Batch([run], False, [NumberedCalls(replies)] if method.calls_model else ())
    steering = steer_together([run], batch.context)
    batch.found()
    while batch.running:
        batch.step(steering)
        seen += map(_rounded, batch.context.applied()[0].tolist())


def _rounded(number: float) -> str:
    """So that another processor gives the same."""
    return f"{number:.6g}"


class _MadeUpSuite(Suite):
    """Costs fall and stall in turns, whatever the point, so that rounding changes no comparison."""

    name = "probe"

    def __init__(self, binary: bool, maximise: bool, lower: np.ndarray, upper: np.ndarray, seconds: float) -> None:
        self.binary, self.maximise, self.seen = binary, maximise, list[str]()
        self._box, self._seconds, self._deadline = (lower, upper), seconds, math.inf
        rng, steps = np.random.default_rng(0), np.arange(_MOST_EVALUATIONS)
        logs = 3 - np.cumsum(steps % 150 < 50) / 50 + rng.normal(0, 0.05, len(steps))
        self._costs = enumerate((10 ** logs.round(2)).tolist())
        self._weights = rng.uniform(1, 2, len(lower))

    def functions(self) -> list[int]:
        return [1]

    def problem(self, function: int, instance: int, dimension: int) -> Problem:
        return Problem(self._evaluate, *self._box, math.nan)

    def _evaluate(self, given: Any) -> Any:
        spent, cost = next(self._costs)
        if spent == _FEWEST_EVALUATIONS:
            self._deadline = time.monotonic() + self._seconds
        if time.monotonic() > self._deadline:
            raise Interrupted
        self.seen.append(_rounded(float(np.sum(np.abs(np.ravel(given) - self._box[0]) * self._weights))))
        return self.sign * cost

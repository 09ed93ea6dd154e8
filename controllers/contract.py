"""The checks that every controller and algorithm passes, built in or a user's own."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from ..platform.algorithms.base import Algorithm
from ..platform.algorithms.own import OwnAlgorithm
from ..platform.cases import Case
from ..platform.controller import Method
from ..platform.errors import EvosteerError
from ..platform.loop import Batch, record_batch, run_to_end
from ..platform.problems.base import Problem
from ..platform.problems.catalogue import SUITES, usual_suite
from ..platform.problems.ioh_suites import IohSuite
from ..platform.records import Record
from ..platform.runs import Run, Setting
from .llm.client.conversation import NumberedCalls
from .llm.made_up import MadeUpReplies
from .llm.own_calls import Interruption

Compute = Callable[[Sequence[Run]], list[Record]]
_BUDGET = 303
_CASES = [Case(1, 1, repetition) for repetition in range(3)]


def record_with_signals(runs: Sequence[Run]) -> list[Record]:
    """As if the controller read signals, so that the algorithm has to give them."""
    batch = Batch(runs)
    batch.context.signals()
    return run_to_end(batch, runs).records()


def record_with_replies(texts: Sequence[str], runs: Sequence[Run]) -> list[Record]:
    """In place of a model, each run's calls get these replies in turn."""
    try:
        return record_batch(runs, [NumberedCalls(MadeUpReplies(texts)) for _ in runs])
    except Interruption as interruption:
        raise interruption.cause from None
    except EvosteerError as error:
        made_up = f"The model's replies were made up: {', '.join(map(repr, texts))}. --reply gives others."
        raise EvosteerError(f"{error}\n{made_up}") from None


class Contract:
    """One controller on one algorithm. Each check is a method whose docstring says what it holds."""

    def __init__(
        self, controller: Method, algorithm: Algorithm, binary: bool = False, compute: Compute = record_batch
    ) -> None:
        """Raise `InputError` if the controller refuses the algorithm."""
        suite, dimension = usual_suite(algorithm.binary or binary), 60 if algorithm.binary or binary else 2
        algorithm = algorithm.resolve(suite)
        resolved = controller.resolve(algorithm.arena(dimension, suite))
        self._setting = Setting(algorithm, resolved, suite, dimension, _BUDGET, None, seed=0)
        self._compute = compute

    def starts(self) -> None:
        """Raise `EvosteerError` unless the controller's first few choices suit the algorithm."""
        self._records(budget=2 * self._setting.arena.founders + 10)

    def outcomes(self) -> Iterator[tuple[str, str | None]]:
        """What each check holds, and why it failed, or None."""
        for check in (
            self.valid_choices,
            self.repeatable,
            self.independent,
            self.extensible,
            self.stops_at_target,
            self.survives_failure,
            self.portable,
        ):
            try:
                check()
                yield check.__doc__ or "", None
            except EvosteerError as error:
                yield check.__doc__ or "", str(error)

    def valid_choices(self) -> None:
        """Every choice is valid, at any budget."""
        for budget in _BUDGET, 1, 49, 51:
            for record in self._records(budget=budget):
                curve = record.trajectory
                _require(curve.evaluations[-1] == budget, f"a run did not spend exactly {budget} evaluations")
                if isinstance(self._setting.algorithm, OwnAlgorithm) and record.failures is not None:
                    _require(not len(record.failures), "ask returned points that are NaN or infinite, or huge")
                for knob in self._setting.arena.knobs:
                    values, (least, most) = curve.knobs[knob.name][1:], knob.limits
                    valid = knob.kind == "categorical" or ((least <= values) & (values <= most)).all()
                    _require(valid, f"{knob.name} must be {knob.valid}")

    def repeatable(self) -> None:
        """The same seed gives the same run."""
        _require_same(self._records(), self._records(), "take random numbers only from the `rng` argument")

    def independent(self) -> None:
        """A run does not depend on the others beside it."""
        alone = [record for case in _CASES for record in self._records([case])]
        _require_same(self._records(), alone, "keep state on `self`, not in the class or in globals")

    def extensible(self) -> None:
        """A longer budget extends the same run, unless the controller reads signals."""
        if self._setting.controller.reads_budget:
            return
        for case, whole in zip(_CASES, self._records(), strict=True):
            shorter = int(whole.trajectory.evaluations[whole.trajectory.row_at(_BUDGET - 100)])
            advice = "a choice may depend only on what came before it"
            _require_same([whole.cut(shorter)], self._records([case], budget=shorter), advice)

    def stops_at_target(self) -> None:
        """A run may end early while the others go on."""
        target = float(np.median([record.trajectory.error[-1] for record in self._records(budget=_BUDGET // 2)]))
        alone = [record for case in _CASES for record in self._records([case], target=target)]
        _require_same(self._records(target=target), alone, "keep state on `self`, not in the class or in globals")

    def survives_failure(self) -> None:
        """It copes with a flat function, and with values that are not finite."""
        suite = self._setting.suite
        for value in (1.0,) if self._setting.controller.role == "oracle" else (1.0, math.nan):
            self._records(suite=_FlatSuite(suite.name, suite.binary, suite.maximise, value=value))

    def portable(self) -> None:
        """It runs the same in a worker process."""
        sent = cloudpickle.loads(cloudpickle.dumps(self._setting))
        _require_same(
            self._records(),
            self._records(controller=sent.controller, algorithm=sent.algorithm),
            "its code must not change as it loads",
        )

    def _records(self, cases: Sequence[Case] = _CASES, **changes: Any) -> list[Record]:
        setting = dataclasses.replace(self._setting, **changes)
        return self._compute([Run(setting, case) for case in cases])


@dataclass(frozen=True)
class _FlatSuite(IohSuite):
    value: float = 0.0

    def problem(self, function: int, instance: int, dimension: int) -> Problem:
        def flat(points: Any) -> Any:
            return [self.value] * len(points) if np.ndim(points) == 2 else self.value

        problem = SUITES[self.name].problem(function, instance, dimension)
        return dataclasses.replace(problem, evaluate=flat, optimum=math.nan)

    def identity(self) -> Any:
        return ["flat", repr(self.value)]


def _require(holds: bool | np.bool_, otherwise: str) -> None:
    if not holds:
        raise EvosteerError(otherwise)


def _require_same(first: Sequence[Record], second: Sequence[Record], advice: str) -> None:
    for one, other in zip(first, second, strict=True):
        for ours, theirs in zip(one.trajectory.columns(), other.trajectory.columns(), strict=True):
            _require(np.array_equal(ours, theirs, equal_nan=True), f"the runs differ; {advice}")

"""The study file's `[problems]`, and the suite that it describes."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from ...platform import limits
from ...platform.errors import InputError, located, unknown_name
from ...platform.parameters import Count, Name, NonNegative, Parameters, Real, as_list
from ...platform.problems.base import Suite
from ...platform.problems.catalogue import SUITES, usual_suite
from ...platform.problems.own import Objective, OwnSuite
from ...platform.user_code.code import UserCode
from ...platform.user_code.folder import StudyFolder
from .number_sets import Numbers

Bounds = tuple[Real, Real] | tuple[tuple[Real, Real], ...]
_FINAL_EVALUATIONS = 20
_OF_OWN_OBJECTIVES = ("bounds", "optimum", "maximise", "floor", "noisy", "final_evaluations")


class ObjectiveSpec(Parameters):
    """One of several objectives. What it leaves out is taken from `[problems]`."""

    function: Any
    bounds: Bounds | None = None
    optimum: Real | None = None


class ProblemsSpec(Parameters):
    suite: Name | None = None
    """One of ioh's suites (default: bbob, or pbo for the EA)."""
    functions: Numbers | None = None
    """By default, the whole suite."""
    dimensions: Numbers
    instances: Numbers = (1,)
    bounded: bool | None = None
    """Whether no point outside the box is evaluated (default: on your own functions and the CEC suites)."""
    objective: Any = None
    """Your own function in place of a suite: "file.py:name", or from Python the function itself. Or a list."""
    bounds: Bounds | None = None
    """Its box: one pair for all variables, or a pair for each."""
    optimum: Real | None = None
    """Its best value, if known."""
    maximise: bool | None = None
    floor: NonNegative | None = None
    """Errors up to it count as solved (default: 0)."""
    noisy: bool | None = None
    """Whether it takes `rng` as its second argument, and may give other values for the same point."""
    final_evaluations: Annotated[Count, Field(le=limits.FINAL_EVALUATIONS)] | None = None
    """How many fresh evaluations of its final point judge a noisy run."""

    @model_validator(mode="after")
    def _suite_or_objective(self) -> Self:
        own = self.objective is not None
        for key in ("suite",) if own else _OF_OWN_OBJECTIVES:
            if getattr(self, key) is not None:
                raise ValueError(f"{key} {'cannot be combined with' if own else 'needs'} an objective of your own")
        if own and self.instances != (1,):
            raise ValueError("an objective of your own has no instances; raise repetitions instead")
        if self.final_evaluations and not self.noisy:
            raise ValueError("final_evaluations needs noisy = true")
        if self.floor is not None and self.noisy:
            raise ValueError("floor cannot be combined with noisy = true, since no noisy run counts as solved")
        return self


def read_suite(problems: ProblemsSpec, binary: bool | None, folder: StudyFolder) -> Suite:
    """`binary` is the algorithm's, and decides the default."""
    if problems.objective is None:
        name = problems.suite or usual_suite(binary).name
        if name not in SUITES:
            raise InputError(unknown_name("suite", name, SUITES))
        suite: Any = SUITES[name]
    else:
        entries = as_list(problems.objective)
        if not entries:
            raise InputError("objective: the list is empty")
        limits.check_limit(len(entries), limits.OBJECTIVES, "objectives")
        objectives = tuple(_objective(entry, problems, folder) for entry in entries)
        judging = (problems.final_evaluations or _FINAL_EVALUATIONS) if problems.noisy else 0
        suite = OwnSuite(objectives, bool(problems.maximise), True, problems.floor or 0.0, judging)
    if problems.bounded is None:
        return suite
    if suite.binary:
        raise InputError("bounded: bit strings have no box")
    return dataclasses.replace(suite, bounded=problems.bounded)


def _objective(entry: Any, problems: ProblemsSpec, folder: StudyFolder) -> Objective:
    with located("objective"):
        given = ObjectiveSpec.from_table(entry if isinstance(entry, Mapping) else {"function": entry})
    if not (bounds := given.bounds or problems.bounds):
        raise InputError("an objective of your own needs bounds, such as [-5, 5]")
    code = UserCode(given.function, folder)
    _check_arguments(code, bool(problems.noisy))
    return Objective(code, bounds, problems.optimum if given.optimum is None else given.optimum)


def _check_arguments(code: UserCode, noisy: bool) -> None:
    def takes(count: int) -> bool:
        try:
            inspect.signature(code.definition).bind(*[None] * count)
        except TypeError:
            return False
        except ValueError:  # compiled, with no signature
            pass
        return True

    if noisy and not takes(2):
        raise InputError(f"with noisy = true, {code.name} must take (x, rng), and draw all its noise from rng")
    if not noisy and not takes(1) and takes(2):
        raise InputError(f"{code.name} takes two arguments; if the second is rng, set noisy = true")

"""Checking a study in full, before any work starts."""

import math
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from ...platform import limits
from ...platform.algorithms.base import Algorithm
from ...platform.algorithms.catalogue import ALGORITHMS
from ...platform.algorithms.own import OwnAlgorithm
from ...platform.errors import InputError, located, unknown_name
from ...platform.parameters import canonical_name
from ...platform.problems.base import Suite
from ...platform.recorder import trajectory_bytes
from ...platform.text import refuse_control_characters
from ...platform.user_code.code import UserCode, names_code
from ...platform.user_code.folder import StudyFolder
from .analysis_spec import BEST_CLASSICAL
from .contestants import read_contestants
from .plan import Plan
from .problems_spec import ProblemsSpec, read_suite
from .rule_checks import check_rules
from .spec import StudySpec
from .study_file import find_study_file, read_study_file
from .tuning_checks import check_tuning


def load_plan(study: str | Path) -> Plan:
    """The plan of a study file or a preset."""
    path = find_study_file(study)
    table = read_study_file(path)
    with located(path.name):
        return make_plan(table, path.parent).updated(source=path)


def make_plan(table: Mapping[str, Any], root: Path, trusted: bool = True) -> Plan:
    """The plan of a study's tables, or `InputError` with the place and the cause.

    Paths are relative to `root`. A study that is not `trusted` may have only built-in parts.
    """
    refuse_control_characters(table)
    spec, folder = StudySpec.from_table(table), StudyFolder(root, trusted)
    with located("algorithm"):
        algorithm = read_algorithm(spec.algorithm, folder)
    with located("problems"):
        suite = _suite(spec.problems, algorithm, folder)
    limits.check_limit(spec.problems.dimensions[-1], suite.largest_dimension, "dimensions")
    with located("algorithm"):
        algorithm = algorithm.resolve(suite)
        for dimension in spec.problems.dimensions:
            algorithm.arena(dimension, suite)
    functions = spec.problems.functions or tuple(suite.functions())
    plan = Plan(spec, table, folder, algorithm, suite, functions, tuple(read_contestants(spec, folder)))
    _check_sizes(plan)
    with located("problems"):
        _check_problems(plan)
    _check_contestants(plan)
    with located("analysis"):
        _check_contrasts(plan)
    check_rules(plan)
    check_tuning(plan)
    return plan


def read_algorithm(table: Mapping[str, Any], folder: StudyFolder) -> Algorithm:
    """A built-in algorithm or a user's, from the study's `[algorithm]` table."""
    named, parameters = table.get("type", "es"), {key: value for key, value in table.items() if key != "type"}
    if names_code(named):
        return OwnAlgorithm.load(UserCode(named, folder), parameters)
    if canonical_name(named) not in ALGORITHMS:
        raise InputError(unknown_name("type", named, ALGORITHMS) + '\n  `type` may also be "file.py:Class".')
    return ALGORITHMS[canonical_name(named)].from_table(parameters)


def _suite(problems: ProblemsSpec, algorithm: Algorithm, folder: StudyFolder) -> Suite:
    suite = read_suite(problems, algorithm.binary, folder)
    if algorithm.binary not in (None, suite.binary):
        kinds = {True: "bit strings", False: "real numbers"}
        raise InputError(
            f"{suite.name} problems take {kinds[suite.binary]}, "
            f"but the algorithm {algorithm.type_name!r} works on {kinds[not suite.binary]}"
        )
    return suite


def _check_sizes(plan: Plan) -> None:
    spec = plan.spec
    problems = len(plan.functions) * len(plan.dimensions) * len(spec.problems.instances)
    limits.check_limit(problems * spec.repetitions * len(plan.contestants), limits.RUNS, "runs")
    limits.check_limit(spec.problems.instances[-1], limits.INSTANCE, "as an instance's number")
    for dimension in plan.dimensions:
        budget = spec.budget_in(dimension)
        limits.check_limit(budget, limits.BUDGET, "evaluations as a run's budget")
        arena = plan.algorithm.arena(dimension, plan.suite)
        limits.check_limit(arena.generations(budget), limits.GENERATIONS, "generations in a run's budget")
        what = "bytes for a run's trajectory, which has every knob and level in every generation,"
        limits.check_limit(trajectory_bytes(arena, budget), limits.TRAJECTORY_BYTES, what)


def _check_problems(plan: Plan) -> None:
    for function, dimension in product(plan.functions, plan.dimensions):
        plan.suite.check(function, dimension)
    if plan.spec.target is not None:
        instance, dimension = plan.spec.problems.instances[-1], plan.dimensions[0]
        if all(math.isnan(plan.suite.problem(f, instance, dimension).optimum) for f in plan.functions):
            raise InputError("target is a distance from the optimum, which is unknown for these problems")


def _check_contestants(plan: Plan) -> None:
    # No check tells instances above 1 apart.
    instances = {plan.spec.problems.instances[0], plan.spec.problems.instances[-1]}
    for contestant in plan.contestants:
        with located(contestant.place):
            controllers = [plan.setting(contestant, dimension).controller for dimension in plan.dimensions]
            for function, instance in product(plan.functions, instances):
                controllers[0].check_problem(plan.suite, function, instance)


def _check_contrasts(plan: Plan) -> None:
    contrasts = plan.spec.analysis.between_labels(plan.families).contrasts or ()
    kinds = (contestant.method.role for contestant in plan.contestants)
    if any(BEST_CLASSICAL in pair for pair in contrasts) and "classical" not in kinds:
        raise InputError(f"contrasts: {BEST_CLASSICAL} needs a controller without a model, and the study has none")

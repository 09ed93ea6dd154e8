"""Roughly the time and the disk that a study's runs take. `benchmarks/growth.py` sets these beside real studies.

The rates are those of the benchmarks' machine. Only a user's objective is timed, on its test calls.
"""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from ...controllers.aos.adaptive import Adaptive
from ...controllers.formula.controller import RuleController
from ...controllers.rules.lookahead import Lookahead
from ...platform.algorithms.cma_es import CmaEs
from ...platform.algorithms.ea import BitStringEA, is_onemax
from ...platform.batching import rows_that_fit
from ...platform.problems.many_affine import ManyAffine
from ...platform.runs import Setting
from ..design.plan import Plan
from .agreement import CheckedRevision

_US = 1e-6
# To start, and to store, report and publish.
_SECONDS_A_STUDY, _SECONDS_A_DIMENSION, _SECONDS_A_SETTING, _SECONDS_A_RUN = 1.8, 0.2, 0.03, 300 * _US
_SECONDS_A_SCORE, _SECONDS_TO_START_TUNING = 80 * _US, 1.0
_SECONDS_A_STEP = 4 * _US  # of a batch, however few its runs
_ROWS_WHILE_TUNING = 50
_USUAL_GENERATION = 20  # of a user's algorithm
_BYTES_A_STUDY, _BYTES_A_SETTING, _BYTES_A_RUN, _BYTES_A_SCORE = 4_000_000, 150_000, 15_000, 80
_BYTES_A_CURVE = 5_000  # of a run, in MLflow
_BYTES_A_REAL, _BYTES_A_COUNT = 3, 0.7  # compressed
_BBOB_CHEAP, _BBOB_UNROTATED = (1, 5, 8), (2, 3, 4, 20)


class Load(NamedTuple):
    setting: Setting
    runs: float


class Effort(NamedTuple):
    seconds: float
    """Without model calls, and as if a user's controller or algorithm were a few lines."""
    disk_bytes: int


def effort_of(plan: Plan, kept: Sequence[Load], scored: Sequence[Load], workers: int) -> Effort:
    """If no run stops at a target. Of the `scored` runs only the score is kept."""
    if not kept and not scored:
        return Effort(0, 0)
    computing = sum(_computing(plan, load, _rows(load)) for load in kept)
    computing += sum(_computing(plan, load, min(_rows(load), _ROWS_WHILE_TUNING)) for load in scored)
    runs, scores = sum(load.runs for load in kept), sum(load.runs for load in scored)
    seconds = computing / min(workers, max(runs + scores, 1)) + _building(plan, tuned=bool(scored))
    seconds += _SECONDS_A_STUDY + _SECONDS_A_DIMENSION * len(plan.dimensions) + _SECONDS_A_SETTING * len(kept)
    seconds += _SECONDS_A_RUN * runs + _SECONDS_A_SCORE * scores + _SECONDS_TO_START_TUNING * bool(scored)
    disk = _BYTES_A_STUDY + _BYTES_A_SCORE * scores + sum(map(_disk, kept))
    return Effort(seconds, round(disk))


def _rows(load: Load) -> float:
    return 1 if load.setting.controller.calls_model else min(load.runs, rows_that_fit(load.setting, True))


def _computing(plan: Plan, load: Load, rows: float) -> float:
    """In batches of so many rows."""
    setting, controller = load.setting, load.setting.controller
    objective = fmean(_evaluating(plan, setting, function) for function in plan.functions)
    offspring = objective + _varying(setting) + _SECONDS_A_STEP / rows
    tries = 1 + controller.tries if isinstance(controller, Lookahead) else 1
    run = setting.budget * (tries * offspring + _steering(setting)) + setting.suite.final_evaluations * objective
    return load.runs * run


def _evaluating(plan: Plan, setting: Setting, function: int) -> float:
    suite, n = setting.suite, setting.dimension
    if suite.own and isinstance(setting.revision, CheckedRevision):
        return setting.revision.evidence.seconds.get(function, 0.0) + (8 if suite.noisy else 1.5) * _US
    if suite.binary:
        counted = isinstance(setting.algorithm, BitStringEA) and all(
            is_onemax(suite, each, plan.spec.problems.instances[-1]) for each in plan.functions
        )
        return 0.0 if counted else (0.2 + n / 200) * _US
    if isinstance(suite, ManyAffine):
        return (0.5 + n / 4 + n**2 / 1000) * _US
    if function in _BBOB_CHEAP:
        return (0.2 + n / 500) * _US
    return (0.25 + n / 25 + (0 if function in _BBOB_UNROTATED else n**2 / 1600)) * _US


def _varying(setting: Setting) -> float:
    """To make an offspring and record it."""
    n = 0 if isinstance(setting.algorithm, BitStringEA) else setting.dimension
    if not setting.algorithm.quick:
        return (1.2 + n / 50) * _US
    return (0.1 + n / 150 + (n**2 / 8000 if isinstance(setting.algorithm, CmaEs) else 0)) * _US


def _steering(setting: Setting) -> float:
    controller = setting.controller
    if isinstance(controller, RuleController):
        return (0.3 + len(controller.rule) / 2500) * _US
    if isinstance(controller, Adaptive):
        return (0.1 + len(controller.arms or ()) / 400) * _US
    return 0.0 if controller.quick else 0.5 * _US


def _building(plan: Plan, tuned: bool) -> float:
    """ioh's rotated problems, which each worker builds for itself."""
    if plan.suite.own or plan.suite.binary:
        return 0.0
    problems = len(plan.functions) * (len(plan.spec.problems.instances) + (3 if tuned else 0))
    parts = 24 if isinstance(plan.suite, ManyAffine) else 1
    return problems * parts * sum(20 + n**3 / 100 for n in plan.dimensions) * _US


def _disk(load: Load) -> float:
    setting, arena = load.setting, load.setting.arena
    reals = sum(knob.kind == "real" for knob in arena.knobs)
    levels = sum(len(knob.names) for knob in arena.knobs if knob.kind == "categorical")
    generations = setting.budget / (arena.generation_size or _USUAL_GENERATION)
    trajectory = generations * (_BYTES_A_REAL * reals + _BYTES_A_COUNT * levels)
    point = arena.dimension * (5 if setting.suite.binary else 30)  # also as text, for MLflow
    return _BYTES_A_SETTING + load.runs * (_BYTES_A_RUN + _BYTES_A_CURVE * (reals + levels) + trajectory + point)

"""Dividing runs into batches. Results never depend on the division; speed and memory do."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from .recorder import trajectory_rows
from .runs import Run, Setting

_MAX_ROWS = 500
_MAX_SLOW_ROWS = 20  # a slow batch holds back results, and gains little from its size
_MAX_BYTES = 150_000_000
_BYTES_PER_TRAJECTORY_ROW = 40
_BYTES_PER_MATRIX_ENTRY = 24


def batches(runs: Sequence[Run], workers: int, keep_trajectories: bool) -> list[list[Run]]:
    """Batches for `workers` processes, the longest first.

    A batch that keeps trajectories holds one setting. Otherwise rows may differ in `per_row` parameters.
    """
    keys = {
        setting: setting.key if keep_trajectories else _shape(setting) for setting in {run.setting for run in runs}
    }
    groups: defaultdict[Hashable, list[Run]] = defaultdict(list)
    for run in runs:
        groups[keys[run.setting]].append(run)

    divided = []
    for group in groups.values():
        group.sort(key=lambda run: run.case)  # neighbours on one problem are evaluated together
        fitting = -(-len(group) // _rows_that_fit(group[0].setting, keep_trajectories))
        parts = min(len(group), max(fitting, -(-workers // len(groups))))
        divided += [group[len(group) * k // parts : len(group) * (k + 1) // parts] for k in range(parts)]
    return sorted(divided, key=work, reverse=True)


def work(runs: Sequence[Run]) -> int:
    """A rough measure of computing time, in evaluations of a small problem."""
    return sum(run.setting.budget * (1 + min(run.setting.dimension, 100) // 10) for run in runs)


def _shape(setting: Setting) -> Hashable:
    shared = setting.algorithm, repr(setting.suite.identity()), setting.dimension, setting.budget
    return *shared, setting.target, setting.controller.batch_key()


def _rows_that_fit(setting: Setting, keep_trajectories: bool) -> int:
    size = setting.algorithm.bytes_per_run(setting.dimension)
    if not setting.suite.binary:
        size += _BYTES_PER_MATRIX_ENTRY * setting.dimension**2  # each row may have a problem of its own
    if keep_trajectories:
        size += _BYTES_PER_TRAJECTORY_ROW * trajectory_rows(setting.arena, setting.budget)
    slow = setting.controller.replaces_algorithm or not setting.suite.quick
    return max(1, min(_MAX_SLOW_ROWS if slow else _MAX_ROWS, _MAX_BYTES // size))

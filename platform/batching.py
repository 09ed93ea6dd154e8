"""Dividing runs into batches. Results never depend on the division; speed and memory do."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain

from .optimiser import Optimiser
from .recorder import trajectory_bytes
from .runs import Run, Setting

_MAX_ROWS = 1000
_MAX_SLOW_ROWS = 20  # a slow batch holds back results, and gains little from its size
_MAX_BYTES = 150_000_000
_SETTINGS_MIXED = 16  # each setting gets a file from every batch that it is in


def batches(runs: Sequence[Run], workers: int, keep_trajectories: bool) -> list[list[Run]]:
    """Batches for `workers` processes, the longest first. The rows of one differ only in controller and case."""
    keys, alike = {}, Counter[Hashable]()
    for setting in dict.fromkeys(run.setting for run in runs):
        shape, kind = _shape(setting, keep_trajectories), setting.controller.batch_key()
        keys[setting] = shape, (kind, alike[shape, kind] // _SETTINGS_MIXED if keep_trajectories else 0)
        alike[shape, kind] += 1
    shapes: defaultdict[Hashable, defaultdict[Hashable, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        shape, kind = keys[run.setting]
        shapes[shape][kind].append(run)

    divided: list[list[Run]] = []
    for kinds in shapes.values():
        groups = list(kinds.values())
        most_rows = min(rows_that_fit(group[0].setting, keep_trajectories) for group in groups)
        side_by_side = max(1, most_rows // max(map(len, groups)))
        teams = min(len(groups), max(workers, -(-len(groups) // side_by_side)))
        for first in range(teams):
            team = sorted(chain(*groups[first::teams]), key=lambda run: run.case)  # one call for each problem
            # Where evaluations may be slow, each worker gets a share of every team, and so all end together.
            for_workers = -(-workers // (teams * len(shapes))) if team[0].setting.suite.quick else workers
            divided += evenly(team, max(-(-len(team) // most_rows), for_workers))
    return sorted(divided, key=work, reverse=True)


def evenly(runs: list[Run], parts: int) -> list[list[Run]]:
    """So many batches, or one for each run."""
    parts = min(parts, len(runs))
    return [runs[len(runs) * k // parts : len(runs) * (k + 1) // parts] for k in range(parts)]


def work(runs: Sequence[Run]) -> int:
    """A rough measure of computing time, in evaluations of a small problem."""
    return sum(run.setting.budget * (1 + min(run.setting.dimension, 100) // 10) for run in runs)


def _shape(setting: Setting, keep_trajectories: bool) -> Hashable:
    """Users' code keeps to batches of its own, so that its failure costs no other results."""
    controller = setting.controller
    sociable = setting.quick and controller.role != "oracle"
    shared = setting.algorithm, repr(setting.suite.identity()), setting.dimension, setting.budget, setting.target
    if sociable:
        return shared
    return shared, setting.key if keep_trajectories else controller.batch_key()


def rows_that_fit(setting: Setting, keep_trajectories: bool) -> int:
    size = setting.algorithm.bytes_per_run(setting.dimension) + setting.controller.bytes_per_run(setting.arena)
    size += setting.suite.bytes_per_problem(setting.dimension)  # each row may have a problem of its own
    if keep_trajectories:
        size += trajectory_bytes(setting.arena, setting.budget)
    slow = isinstance(setting.controller, Optimiser) or not setting.suite.quick
    return max(1, min(_MAX_SLOW_ROWS if slow else _MAX_ROWS, _MAX_BYTES // size))

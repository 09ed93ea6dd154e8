"""Keeping each run's best cost and trajectory while a batch advances."""

import numpy as np
from numba import njit

from .evaluation import Evaluator
from .knobs import Arena, Operators
from .records import Record, Trajectory
from .runs import Case, Setting
from .scores import floor_of, score


def trajectory_rows(arena: Arena, evaluations: int) -> int:
    """One row for initialisation and one for each generation begun."""
    return 1 + -(-max(evaluations - arena.founders, 0) // arena.generation_size)


class Recorder:
    def __init__(self, setting: Setting, evaluator: Evaluator, keep_trajectories: bool) -> None:
        arena, runs = setting.arena, len(evaluator.live)
        rows = trajectory_rows(arena, setting.budget) if keep_trajectories else 1
        self._setting, self._live, self._keep = setting, evaluator.live, keep_trajectories
        self._founders, self._generation_size = arena.founders, arena.generation_size
        self._floor = floor_of(setting.target)
        self._target = -np.inf if setting.target is None else setting.target
        self._optimum = setting.suite.sign * np.array([problem.optimum for problem in evaluator.problems])
        self._best = np.full(runs, np.inf)
        self._hit = np.full(runs, np.nan)
        self._spent = np.full(runs, setting.budget)
        self._curve = np.empty((runs, rows))
        self._sigma = self._uses = None
        if isinstance(arena.knob, Operators):
            self._uses = np.zeros((runs, rows, len(arena.knob.names)), dtype=np.int32)
        else:
            self._sigma = np.empty((runs, rows))
            self._sigma[:, 0] = np.nan

    def note(self, evaluation: int, cost: np.ndarray, choice: np.ndarray | None) -> bool:
        """Take in one evaluation of every live run. Return whether any of them has reached the target."""
        row = 0
        if evaluation == 1:
            self._first = cost.copy()
        elif self._keep and choice is not None:
            row = 1 + (evaluation - self._founders - 1) // self._generation_size
            if self._sigma is not None:
                self._sigma[:, row] = choice
            elif self._uses is not None:
                _count_operators(self._uses, row, choice, self._live)
        return _note_costs(
            evaluation,
            cost,
            self._optimum,
            self._floor,
            self._target,
            self._live,
            self._best,
            self._hit,
            self._spent,
            self._curve,
            row,
        )

    def scores(self) -> np.ndarray:
        return score(self._best, self._best - self._optimum, self._hit, self._setting.budget, self._floor)

    def records(self, cases: list[Case]) -> list[Record]:
        arena, sign = self._setting.arena, self._setting.suite.sign
        generation_ends = arena.founders + arena.generation_size * np.arange(self._curve.shape[1])
        records = []
        for run, (case, spent) in enumerate(zip(cases, self._spent.tolist(), strict=True)):
            rows = trajectory_rows(arena, spent)
            cost = self._curve[run, :rows]
            trajectory = Trajectory(
                evaluations=np.minimum(generation_ends[:rows], spent),
                best=sign * cost + 0.0,  # adding 0 turns -0 into 0
                error=np.maximum(cost - self._optimum[run], 0.0),
                sigma=None if self._sigma is None else self._sigma[run, :rows],
                operator_counts=None if self._uses is None else self._uses[run, :rows],
            )
            hit = None if np.isnan(self._hit[run]) else int(self._hit[run])
            first, optimum = sign * self._first[run] + 0.0, sign * self._optimum[run]
            records.append(Record(case, trajectory, rows - 1, hit, first, optimum))
        return records


@njit(cache=True)
def _note_costs(
    evaluation: int,
    cost: np.ndarray,
    optimum: np.ndarray,
    floor: float,
    target: float,
    live: np.ndarray,
    best: np.ndarray,
    hit: np.ndarray,
    spent: np.ndarray,
    curve: np.ndarray,
    row: int,
) -> bool:
    ended = False
    for i in range(len(cost)):
        if not live[i]:
            continue
        if cost[i] < best[i]:
            best[i] = cost[i]
            error = cost[i] - optimum[i]
            if error <= floor and np.isnan(hit[i]):
                hit[i] = evaluation
            if error <= target:
                spent[i], live[i], ended = evaluation, False, True
        curve[i, row] = best[i]
    return ended


@njit(cache=True)
def _count_operators(uses: np.ndarray, row: int, choice: np.ndarray, live: np.ndarray) -> None:
    for i in range(len(choice)):
        if live[i]:
            uses[i, row, choice[i]] += 1

"""The one loop: a batch of runs advances in lock-step, one evaluation at a time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np

from .controller import Context, Steering
from .evaluation import Evaluator
from .knobs import StepSize
from .recorder import Recorder
from .records import Record
from .runs import Run
from .streams import Streams
from .team import Member, Team

Steer = Callable[[Context], Steering]


def record_batch(runs: Sequence[Run], steer: Steer | None = None) -> list[Record]:
    """Compute runs that share a batch (see `batching`), with their trajectories.

    `steer` starts the steering where that takes more than parameters, as a model's connection does.
    """
    return _advance(runs, steer, keep_trajectories=True).records([run.case for run in runs])


def score_batch(runs: Sequence[Run], steer: Steer | None = None) -> np.ndarray:
    """Like `record_batch`, but keep only each run's score."""
    return _advance(runs, steer, keep_trajectories=False).scores()


def _advance(runs: Sequence[Run], steer: Steer | None, keep_trajectories: bool) -> Recorder:
    setting = runs[0].setting
    controller, founders = setting.controller, setting.arena.founders
    evaluator = Evaluator(setting.suite, setting.dimension, [run.case[:2] for run in runs])
    streams = Streams([run.seed for run in runs])
    search = setting.algorithm.search(evaluator, streams)
    recorder = Recorder(setting, evaluator, keep_trajectories)
    insight = search if controller.omniscient else None
    context = Context(setting.arena, streams, evaluator.live, search.genotypes, insight)
    steering = steer(context) if steer else _steering(runs, context)

    parent_cost, child_cost = search.parent_cost, search.child_cost
    for evaluation in range(1, setting.budget + 1):
        if evaluation <= founders:
            search.found(evaluation - 1)
            some_ended = recorder.note(evaluation, child_cost, None)
        else:
            choice = steering.choose(evaluation)
            search.vary(choice)
            some_ended = recorder.note(evaluation, child_cost, choice)
            steering.observe(evaluation, parent_cost, child_cost)
            search.select()
        if some_ended:
            if not evaluator.live.any():
                break
            evaluator.drop_finished()
    return recorder


def _steering(runs: Sequence[Run], context: Context) -> Steering:
    keys = {setting: setting.controller.batch_key() for setting in {run.setting for run in runs}}
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for row, run in enumerate(runs):
        groups[keys[run.setting]].append(row)

    def start(rows: list[int], live: np.ndarray) -> Steering:
        controllers = [runs[row].setting.controller for row in rows]
        own = replace(context, streams=Streams([runs[row].seed for row in rows]), live=live)
        return controllers[0].steer(controllers, own)

    if len(groups) == 1:
        return start(list(range(len(runs))), context.live)
    members = [Member(np.array(rows), live := context.live[rows], start(rows, live)) for rows in groups.values()]
    return Team(members, context.live, float if isinstance(context.arena.knob, StepSize) else np.int64)

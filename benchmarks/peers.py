"""What a researcher would write by hand. Each is competent, and none is slowed on purpose."""

import math
import random
from collections import deque
from collections.abc import Iterator
from itertools import product
from typing import Any

import ioh
import numpy as np

BUDGET = 1000
DIMENSIONS = (2, 5, 30)
FUNCTIONS = range(1, 25)


def bbob(function: int, dimension: int) -> Any:
    return ioh.get_problem(function, 1, dimension, ioh.ProblemClass.BBOB)


class PlainStrategy:
    """A (1+1)-ES with the one-fifth rule, which is as cheap as a controller can be."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)
        self.sigma = 0.1
        self.curves: list[tuple[float, float]] = []

    def __call__(self, problem: Any) -> None:
        dimension = problem.meta_data.n_variables
        self.sigma, shrink = 0.1, 1.5**-0.25
        parent = self.rng.uniform(-5, 5, dimension)
        best = problem(parent.tolist())
        self.curves = curves = [(best, self.sigma)]
        for noise in self.rng.standard_normal((BUDGET - 1, dimension)):
            child = parent + self.sigma * noise
            value = problem(child.tolist())
            if value < best:
                parent, best = child, value
                self.sigma *= 1.5
            elif value > best:
                self.sigma *= shrink
            curves.append((best, self.sigma))


def plain_runs(controllers: int, repetitions: int = 10) -> Iterator[tuple[dict[str, int], PlainStrategy]]:
    strategy = PlainStrategy()
    for function, dimension in product(FUNCTIONS, DIMENSIONS):
        problem = bbob(function, dimension)
        for controller, repetition in product(range(controllers), range(repetitions)):
            problem.reset()
            strategy(problem)
            yield {"controller": controller, "f": function, "d": dimension, "repetition": repetition}, strategy


def ioh_experiment(folder: str, name: str) -> None:
    """One controller's grid through `ioh.Experiment`, logging every evaluation and σ."""
    ioh.Experiment(
        PlainStrategy(),
        fids=list(FUNCTIONS),
        iids=[1],
        dims=list(DIMENSIONS),
        reps=10,
        problem_class=ioh.ProblemClass.BBOB,
        logger_triggers=[ioh.logger.trigger.ALWAYS],
        logged_attributes=["sigma"],
        output_directory=f"{folder}/{name}",
        zip_output=False,
        merge_output=False,
    )()


def mlflow_script(folder: str, controllers: int) -> None:
    """The grid, serially, with one `log_batch` of 30 points a curve for each run."""
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
    experiment = client.create_experiment("script", artifact_location=f"{folder}/artifacts")
    steps = np.unique(np.geomspace(1, BUDGET, 34).round().astype(int)).tolist()[-30:]
    for parameters, strategy in plain_runs(controllers):
        run = client.create_run(experiment).info.run_id
        metrics = [
            Metric(name, strategy.curves[step - 1][column], 0, step)
            for column, name in enumerate(("best", "sigma"))
            for step in steps
        ]
        client.log_batch(run, metrics, [Param(key, str(value)) for key, value in parameters.items()])
        client.set_terminated(run)


class PlainDmab:
    """Ex-DMAB for one run."""

    def __init__(self, arms: int, C: float, gamma: float, W: int) -> None:
        self.arms, self.C, self.gamma = range(arms), C, gamma
        self.windows: list[deque[float]] = [deque(maxlen=W) for _ in self.arms]
        self.restart()

    def restart(self) -> None:
        self.n, self.q, self.m, self.M = ([0.0 for _ in self.arms] for _ in range(4))

    def choose(self) -> int:
        spread = 2 * math.log(sum(self.n) or 1)
        bounds = [q + self.C * math.sqrt(spread / n) if n else math.inf for q, n in zip(self.q, self.n)]  # noqa: B905
        top = max(bounds)
        if bounds.count(top) == 1:
            return bounds.index(top)
        return random.choice([arm for arm in self.arms if bounds[arm] == top])

    def observe(self, arm: int, parent: float, child: float) -> None:
        self.windows[arm].append(max(parent - child, 0.0))
        credit = max(self.windows[arm])
        self.n[arm] += 1
        self.q[arm] += (credit - self.q[arm]) / self.n[arm]
        self.m[arm] += credit - self.q[arm] + 0.15
        self.M[arm] = max(self.M[arm], self.m[arm])
        if self.M[arm] - self.m[arm] > self.gamma:
            self.restart()

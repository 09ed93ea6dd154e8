"""Signals that describe a population."""

import numpy as np

from ..kernels import compiled

RANK = "the next parent's rank in the population, from 0 (best) to 1"
DIVERSITY = "the population's standard deviation as a share of the box's width, averaged over the variables"
UNIFORM_DIVERSITY = 12**-0.5


@compiled(error_model="numpy")
def diversities(members: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """`members` is (members, runs, variables). The sums have one order, whatever the batch."""
    size, runs, dimension = members.shape
    result = np.zeros(runs)
    for i in range(runs):
        for j in range(dimension):
            mean = squares = 0.0
            for m in range(size):
                mean += members[m, i, j] / size
            for m in range(size):
                squares += (members[m, i, j] - mean) ** 2
            result[i] += np.sqrt(squares / size) / widths[i, j] / dimension
    return result


def ranks(costs: np.ndarray) -> np.ndarray:
    """`costs` is (members, runs). Of equal members, the earlier ranks first."""
    return costs.argsort(axis=0, kind="stable").argsort(axis=0) / (len(costs) - 1)

"""The active (μ/μ_w, λ) CMA-ES, whose step size is left to a controller.

Hansen, "The CMA Evolution Strategy: A Tutorial" (2016), arXiv:1604.00772. The names are those of its algorithm
summary. There are three departures:

- C's square root is its Cholesky factor A, which needs no eigenvalues. So y = A·z, and z stands for C^(-1/2)·y.
- No run stops or restarts. Instead, σ and C are kept within what floats can hold.
- On bounded problems, the penalty for leaving the box is on a point's rank, and so has no scale.
"""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from .. import limits, sfc64
from ..arena import Arena
from ..evaluation import Evaluator
from ..kernels import compiled, kernel
from ..knobs import Knob, RealKnob
from ..parameters import UNLESS_NONE, Count, Positive
from ..problems.base import Suite
from ..streams import Streams
from . import populations
from .base import Algorithm, Search
from .cma_constants import Constants, constants, default_population
from .generations import GenerationSearch

SMALLEST, LARGEST = 1e-100, 1e100
"""The limits of σ, and of C's largest variance."""
PATH = "the length of the conjugate evolution path over its expectation; above 1 if recent steps were aligned"
_ROUNDING = 1e-15
_PENALTY = 0.5  # less lets the mean stray from the box, and more slows the approach to an optimum on its bound


class CmaEs(Algorithm):
    """CMA-ES. It adapts the mean and the covariance; the controller alone sets the step size."""

    type_name: ClassVar[str] = "cma-es"

    sigma: Annotated[Positive, Field(ge=1e-50, le=1e50)] = 2.0
    """The starting step size."""
    population: Annotated[Annotated[Count, Field(ge=4, le=limits.POPULATION)] | None, UNLESS_NONE] = None
    """λ, the number of offspring in a generation (default: 4 + ⌊3·ln(dimension)⌋)."""

    def knobs(self, dimension: int) -> Sequence[Knob]:
        ends = float(f"{self.sigma / 1e12:.6g}"), float(f"{self.sigma * 5:.6g}")
        noun, meaning = "step size", "the overall scale of that distribution"
        return [
            RealKnob("sigma", self.sigma, *ends, log=True, strict=False, relative=True, noun=noun, meaning=meaning)
        ]

    def arena(self, dimension: int, suite: Suite) -> Arena:
        size = self.population or default_population(dimension)
        description = (
            f"It draws each generation of {size} points from a Gaussian distribution, moves the distribution's "
            "mean to the better half of them, and slowly adapts its shape. No point survives its generation."
        )
        return Arena(
            "CMA evolution strategy",
            description,
            self.steered(dimension),
            dimension,
            suite.maximise,
            founders=0,
            generation_size=size,
            per_generation=True,
            signals={"path": PATH, "diversity": populations.DIVERSITY},
        )

    def search(self, arena: Arena, evaluator: Evaluator, streams: Streams) -> Search:
        return CmaSearch(self.start_points(evaluator, streams), arena, evaluator, streams)

    def bytes_per_run(self, dimension: int) -> int:
        return 8 * dimension * (2 * dimension + 5 * (self.population or default_population(dimension)))


class CmaSearch(GenerationSearch):
    """Generations have one size, so the runs of a batch are in step. Only the upper triangle of C is kept."""

    def __init__(self, start: np.ndarray, arena: Arena, evaluator: Evaluator, streams: Streams) -> None:
        super().__init__(arena, evaluator)
        runs, size, n = self.points.shape
        self._constants = constants(n, size)
        self.mean, self.C = start, np.tile(np.eye(n), (runs, 1, 1))
        self._A_transposed = self.C.copy()
        self._p_sigma, self._p_c = np.zeros((2, runs, n))
        self._z, self._y, self._told = np.zeros((3, runs, size, n))
        self._sigma, self._path = np.ones((2, runs))
        self._diversity: np.ndarray | None = np.full(runs, populations.UNIFORM_DIVERSITY)
        self._random = sfc64.seeded(streams.keys("mutation"))
        self._room = *np.empty((2, n)), *np.empty((2, size))
        self._generation = 0
        # C changes slowly in many dimensions, so its factor may be some generations old, as the tutorial advises.
        self._factor_every = max(1, int(0.5 / (n * (self._constants.c_1 + self._constants.c_mu))))

    def ask(self, rows: np.ndarray, choice: np.ndarray) -> None:
        sfc64.fill_normal(self._random, rows, self._z.reshape(len(choice), -1))
        _sample(rows, choice, self.mean, self._A_transposed, self._z, self._sigma, self._y, self.points)

    def tell(self, rows: np.ndarray) -> None:
        self._generation += 1
        order = self.costs.argsort(axis=1, kind="stable")
        if self.evaluator.suite.bounded:
            _demote_outsiders(rows, self.points, *self.evaluator.box, self._sigma, self.C, order)
        state = self.mean, self._p_sigma, self._p_c, self.C, self._path
        _update(rows, self._constants, self._generation, order, self._sigma, self._z, self._y, *state, *self._room)
        if self._generation % self._factor_every == 0:
            _factorise(rows, self.C, self._p_c, self._A_transposed, self._room[0])
        self.points, self._told, self._diversity = self._told, self.points, None

    def signal(self, name: str) -> np.ndarray:
        """Both describe the last complete generation. Before the first, the path is 1."""
        if name == "path":
            return self._path
        if self._diversity is None:
            lower, upper = self.evaluator.box
            self._diversity = np.asarray(populations.diversities(self._told.transpose(1, 0, 2), upper - lower))
        return self._diversity


@kernel
def _sample(
    rows: np.ndarray,
    choice: np.ndarray,
    mean: np.ndarray,
    A_transposed: np.ndarray,
    z: np.ndarray,
    sigma: np.ndarray,
    y: np.ndarray,
    x: np.ndarray,
) -> None:
    """y = A·z and x = m + σ·y. The choice becomes the σ that was used."""
    _, size, n = z.shape
    for r in rows:
        sigma[r] = choice[r, 0] = min(choice[r, 0], LARGEST) if choice[r, 0] > SMALLEST else SMALLEST
        for k in range(size):
            y[r, k] = 0.0
            _add_rows(y[r, k], z[r, k], A_transposed[r], 0)
            for j in range(n):
                x[r, k, j] = mean[r, j] + sigma[r] * y[r, k, j]


@compiled(error_model="numpy")
def _demote_outsiders(
    rows: np.ndarray,
    x: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    sigma: np.ndarray,
    C: np.ndarray,
    order: np.ndarray,
) -> None:
    """A point outside the box has the cost of the nearest one inside, so nothing else would draw the mean back.

    Its place in the order grows with its distance from the box, in standard deviations.
    """
    _, size, n = x.shape
    for r in rows:
        places = np.arange(size) / size
        for rank, k in enumerate(order[r]):
            for j in range(n):
                outside = max(lower[r, j] - x[r, k, j], x[r, k, j] - upper[r, j], 0.0)
                places[rank] += _PENALTY * (outside / sigma[r]) ** 2 / C[r, j, j] / n
        order[r] = order[r][places.argsort(kind="mergesort")]


@kernel
def _update(
    rows: np.ndarray,
    c: Constants,
    generation: int,
    order: np.ndarray,
    sigma: np.ndarray,
    z: np.ndarray,
    y: np.ndarray,
    mean: np.ndarray,
    p_sigma: np.ndarray,
    p_c: np.ndarray,
    C: np.ndarray,
    path: np.ndarray,
    y_w: np.ndarray,
    z_w: np.ndarray,
    w: np.ndarray,
    factors: np.ndarray,
) -> None:
    """The last four arrays are room to work in."""
    _, size, n = z.shape
    longest_path = (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - c.c_sigma) ** (2 * generation))
    for r in rows:
        # Selection and recombination
        y_w[:], z_w[:] = 0.0, 0.0
        for rank in range(size // 2):
            _add(y_w, c.weights[rank], y[r, order[r, rank]])
            _add(z_w, c.weights[rank], z[r, order[r, rank]])
        _add(mean[r], float(sigma[r]), y_w)

        # Cumulation
        _scale(p_sigma[r], 1 - c.c_sigma)
        _add(p_sigma[r], math.sqrt(c.c_sigma * (2 - c.c_sigma) * c.mu_eff), z_w)
        path[r] = math.sqrt(_squared_length(p_sigma[r])) / c.expected_length
        h_sigma = 1.0 if path[r] < longest_path else 0.0
        _scale(p_c[r], 1 - c.c_c)
        _add(p_c[r], h_sigma * math.sqrt(c.c_c * (2 - c.c_c) * c.mu_eff), y_w)

        # C ← decay·C + c_1·p_c·p_cᵀ + c_μ·Σ w·y·yᵀ
        decay = 1 + c.c_1 * (1 - h_sigma) * c.c_c * (2 - c.c_c) - c.c_1 - c.c_mu * c.weights.sum()
        for rank, k in enumerate(order[r]):
            w[k] = c.weights[rank] * (n / _squared_length(z[r, k]) if c.weights[rank] < 0 else 1.0)
        for j in range(n):
            for k in range(size):
                factors[k] = c.c_mu * w[k] * y[r, k, j]
            row, along, of_path = C[r, j, j:], p_c[r, j:], c.c_1 * p_c[r, j]
            for i in range(n - j):
                row[i] = decay * row[i] + of_path * along[i]
            _add_rows(C[r, j], factors, y[r], j)


@kernel
def _factorise(
    rows: np.ndarray, C: np.ndarray, p_c: np.ndarray, A_transposed: np.ndarray, room: np.ndarray
) -> None:
    """Without selection, as on a plateau, C drifts towards a singular matrix, zero or infinity. Stop it there."""
    n = C.shape[1]
    for r in rows:
        largest = SMALLEST**2
        for j in range(n):
            largest = max(largest, C[r, j, j])
        within = min(max(largest, SMALLEST), LARGEST)
        if within != largest:
            _scale(p_c[r], math.sqrt(within / largest))
            for j in range(n):
                _scale(C[r, j], within / largest)
        lift = _ROUNDING
        while lift < LARGEST:
            if _cholesky(C[r], A_transposed[r], room):
                break
            lift *= 10
            for j in range(n):
                C[r, j, j] = max(abs(C[r, j, j]), SMALLEST**2) * (1 + lift)


@kernel
def _cholesky(C: np.ndarray, U: np.ndarray, factors: np.ndarray) -> bool:
    """Write the upper triangle with UᵀU = C. Return whether C is positive definite beyond rounding."""
    n = len(C)
    for j in range(n):
        for i in range(j, n):
            U[j, i] = C[j, i]
        for k in range(j):
            factors[k] = -U[k, j]
        _add_rows(U[j], factors[:j], U, j)
        if not U[j, j] > max(_ROUNDING * C[j, j], SMALLEST**2):
            return False
        _scale(U[j, j:], 1 / math.sqrt(U[j, j]))
    return True


@kernel
def _add_rows(total: np.ndarray, factors: np.ndarray, rows: np.ndarray, first: int) -> None:
    """total[first:] += Σ factors[k]·rows[k, first:]. Four rows a pass are quicker, and give the same sums."""
    total, whole = total[first:], len(factors) // 4 * 4
    for k in range(0, whole, 4):
        a, b, c, d = factors[k], factors[k + 1], factors[k + 2], factors[k + 3]
        s, t, u, v = rows[k, first:], rows[k + 1, first:], rows[k + 2, first:], rows[k + 3, first:]
        for j in range(len(total)):
            total[j] = total[j] + a * s[j] + b * t[j] + c * u[j] + d * v[j]
    for k in range(whole, len(factors)):
        _add(total, factors[k], rows[k, first:])


@kernel
def _add(total: np.ndarray, factor: float, vector: np.ndarray) -> None:
    for j in range(len(total)):
        total[j] += factor * vector[j]


@kernel
def _scale(vector: np.ndarray, factor: float) -> None:
    for j in range(len(vector)):
        vector[j] *= factor


@kernel
def _squared_length(vector: np.ndarray) -> float:
    total = 0.0
    for value in vector:
        total += value * value
    return total

"""Differential evolution with binomial crossover.

Storn and Price (1997), "Differential evolution: a simple and efficient heuristic for global optimization over
continuous spaces", Journal of Global Optimization 11(4). The first four strategies are those that Fialho,
Schoenauer and Sebag (2010) choose among. `current-to-pbest/1`, its archive and the midpoint repair are from Zhang
and Sanderson (2009), "JADE: adaptive differential evolution with optional external archive", IEEE TEVC 13(5).

Departures: x_pbest is one of at least two members, and a parent that finds the archive full takes a random
entry's place, where JADE thins the archive after the generation.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from .. import limits
from ..arena import Arena
from ..errors import InputError
from ..evaluation import Evaluator
from ..kernels import compiled, kernel
from ..knobs import CategoricalKnob, Knob, RealKnob
from ..parameters import UNLESS_NONE, AnyCase, Count, Fraction, Name, NonNegative, Positive
from ..problems.base import Suite
from ..streams import Streams
from . import populations
from .base import Algorithm, Search, check_operators, uniform_points

STRATEGIES = ("rand/1", "rand/2", "rand-to-best/2", "current-to-rand/1", "current-to-pbest/1")
RAND_1, RAND_2, RAND_TO_BEST_2, CURRENT_TO_RAND_1, CURRENT_TO_PBEST_1 = range(5)
DONORS = 5
_OPERATOR, _F, _CR = range(3)


class DifferentialEvolution(Algorithm):
    """Donors come from the previous generation, and a trial replaces its target if it is no worse."""

    type_name: ClassVar[str] = "de"

    population: Annotated[Count, Field(gt=DONORS, le=limits.POPULATION)] | None = None
    """The number of members; by default 10 times the dimension."""
    F: Positive = 0.5
    """The weight of a difference vector; if it is steered, its initial value."""
    CR: Fraction = 1.0
    """The rate of binomial crossover; if it is steered, its initial value."""
    operators: tuple[Name, ...] = STRATEGIES[:CURRENT_TO_PBEST_1]
    """The mutation strategies on offer, which may include current-to-pbest/1. If `operator` is not steered, the
    first is used."""
    p: Annotated[Fraction | None, UNLESS_NONE] = None
    """The share of the best members that current-to-pbest/1 is drawn to (default: 0.1); at least two of them."""
    archive: Annotated[Annotated[NonNegative, Field(le=10)] | None, UNLESS_NONE] = None
    """How many beaten parents current-to-pbest/1 also draws from, as a multiple of the population (default: 1)."""
    repair: Annotated[Literal["none", "clip", "midpoint"] | None, AnyCase, UNLESS_NONE] = None
    """A variable that leaves the box stays there (none), or moves to the bound (clip) or halfway between the bound
    and the parent's value (midpoint). The default is midpoint on bounded problems, and none elsewhere."""

    @field_validator("operators")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        check_operators(names, STRATEGIES)
        return names

    def resolve(self, suite: Suite) -> Self:
        pbest = {"p": None, "archive": None}
        if STRATEGIES[CURRENT_TO_PBEST_1] in self.operators:
            pbest = {
                "p": 0.1 if self.p is None else self.p,
                "archive": 1.0 if self.archive is None else self.archive,
            }
        if suite.bounded and self.repair == "none":
            raise InputError('repair = "none" leaves the box, so it needs bounded = false in [problems]')
        repair = self.repair or ("midpoint" if suite.bounded else None)
        return super().resolve(suite).model_copy(update=pbest | {"repair": repair})

    def members(self, dimension: int) -> int:
        return self.population or 10 * dimension

    def archive_size(self, dimension: int) -> int:
        return round((self.archive or 0) * self.members(dimension))

    def knobs(self, dimension: int) -> Sequence[Knob]:
        return [
            CategoricalKnob("operator", self.operators, meaning="the mutation strategy"),
            RealKnob("F", self.F, 0.0, max(self.F, 1.0), meaning="the weight of a difference between members"),
            RealKnob("CR", self.CR, 0.0, 1.0, meaning="the chance that a variable is taken from the mutant"),
        ]

    def arena(self, dimension: int, suite: Suite) -> Arena:
        members, steered = self.members(dimension), self.steered(dimension)
        fixed = [f"{knob.name} = {knob.initial}" for knob in self.knobs(dimension) if knob not in steered]
        description = (
            f"For each of its {members} members in turn, it builds a mutant from differences between other "
            "members, and crosses it with that member. The result replaces the member unless it is worse."
        )
        if fixed:
            description += f" Throughout, {' and '.join(fixed)}."
        signals = {"rank": populations.RANK, "diversity": populations.DIVERSITY}
        name = "differential evolution"
        return Arena(name, description, steered, dimension, suite.maximise, members, members, signals=signals)

    def search(self, arena: Arena, evaluator: Evaluator, streams: Streams) -> Search:
        return PopulationSearch(self, evaluator, streams)

    def bytes_per_run(self, dimension: int) -> int:
        points = 2 * self.members(dimension) + self.archive_size(dimension)
        return 8 * dimension * points + super().bytes_per_run(dimension)


class PopulationSearch(Search):
    """Arrays are (members, runs, variables). The pool holds the population, and after it the archive."""

    def __init__(self, algorithm: DifferentialEvolution, evaluator: Evaluator, streams: Streams) -> None:
        super().__init__(evaluator)
        rows, dimension = len(evaluator.live), evaluator.dimension
        self._members = members = algorithm.members(dimension)
        self._columns, self._initial = algorithm.knob_sources(dimension)
        self._strategies = np.array([STRATEGIES.index(name) for name in algorithm.operators])
        self._repair = algorithm.repair
        self._leaders = np.zeros(
            (1 if algorithm.p is None else max(2, round(algorithm.p * members)), rows), np.int64
        )
        self._pool = np.zeros((members + algorithm.archive_size(dimension), rows, dimension))
        self._pool_size = np.full(rows, members)
        self._cost = np.full((members, rows), np.inf)
        self._trials, self._trial_cost = np.zeros((members, rows, dimension)), self._cost.copy()
        self._target = 0
        self._scratch = np.empty((2, DONORS + 1), np.int64)
        self._signals: dict[str, np.ndarray] = {}

        crosses_over = algorithm.CR < 1 or self._columns[_CR] >= 0
        self._founders = uniform_points(evaluator, streams)
        self._mutation = streams.uniform("mutation", DONORS + (1 + dimension if crosses_over else 0))
        self._draws = next(self._mutation)
        self._evictions = streams.uniform("archive", members)

    def found(self, member: int) -> None:
        self._pool[member] = next(self._founders)
        self.evaluator.evaluate(self._pool[member], self.child_cost)
        self._cost[member] = self.child_cost
        if member == self._members - 1:
            self._begin_generation()

    def vary(self, choice: np.ndarray) -> np.ndarray:
        trial = self._trials[self._target]
        _make_trials(
            self._pool,
            self._pool_size,
            self._members,
            self._leaders,
            self._target,
            self._strategies,
            choice,
            self._columns,
            self._initial,
            self._draws,
            self.evaluator.live,
            self._scratch,
            trial,
        )
        if self._repair in ("clip", "midpoint"):
            _repair(trial, self._pool[self._target], *self.evaluator.box, self._repair == "midpoint")
        self.evaluator.evaluate(trial, self.child_cost)
        self.parent_cost[:] = self._cost[self._target]
        return choice

    def select(self) -> None:
        self._trial_cost[self._target] = self.child_cost
        self._target = (self._target + 1) % self._members
        self._draws = next(self._mutation)
        if self._target == 0:
            if len(self._pool) > self._members:
                _archive_beaten(self._pool, self._pool_size, self._cost, self._trial_cost, next(self._evictions))
            _keep_no_worse(self._pool, self._cost, self._trials, self._trial_cost)
            self._begin_generation()

    def genotypes(self) -> tuple[np.ndarray, np.ndarray]:
        return self._pool[self._target], self._trials[self._target]

    def signal(self, name: str) -> np.ndarray:
        if name not in self._signals:
            lower, upper = self.evaluator.box
            if name == "rank":
                self._signals[name] = populations.ranks(self._cost)
            else:
                self._signals[name] = populations.diversities(self._pool[: self._members], upper - lower)
        return self._signals[name][self._target] if name == "rank" else self._signals[name]

    def _begin_generation(self) -> None:
        if len(self._leaders) == 1:
            self._leaders[0] = self._cost.argmin(axis=0)
        else:
            self._leaders[:] = self._cost.argsort(axis=0, kind="stable")[: len(self._leaders)]
        self._signals.clear()


@kernel
def _make_trials(
    pool: np.ndarray,
    pool_size: np.ndarray,
    members: int,
    leaders: np.ndarray,
    target: int,
    strategies: np.ndarray,
    choice: np.ndarray,
    columns: np.ndarray,
    initial: np.ndarray,
    draws: np.ndarray,
    live: np.ndarray,
    scratch: np.ndarray,
    trials: np.ndarray,
) -> None:
    """One trial in each run. Its uniform `draws` serve the donors first, and then the crossover."""
    donors, taken = scratch[0], scratch[1]
    for i in range(len(live)):
        if not live[i]:
            continue
        strategy = strategies[int(_knob(_OPERATOR, i, choice, columns, initial))]
        F, CR = _knob(_F, i, choice, columns, initial), _knob(_CR, i, choice, columns, initial)
        x, v = pool[target, i], trials[i]
        if strategy == CURRENT_TO_PBEST_1:
            pbest = leaders[int(draws[i, 0] * len(leaders)), i]
            a, b = _pick_pair(members, pool_size[i], target, draws[i, 1], draws[i, 2])
            _current_to(v, F, x, pool[pbest, i], pool[a, i], pool[b, i])
        else:
            _pick_donors(members, target, draws[i], donors, taken)
            a, b, c, d, e = donors[0], donors[1], donors[2], donors[3], donors[4]
            if strategy == CURRENT_TO_RAND_1:
                _current_to(v, F, x, pool[a, i], pool[b, i], pool[c, i])
            elif strategy == RAND_1:
                _rand_1(v, F, pool[a, i], pool[b, i], pool[c, i])
            elif strategy == RAND_2:
                _rand_1(v, F, pool[a, i], pool[b, i], pool[c, i])
                _add_difference(v, F, pool[d, i], pool[e, i])
            else:  # rand-to-best/2
                _current_to(v, F, pool[a, i], pool[leaders[0, i], i], pool[b, i], pool[c, i])
                _add_difference(v, F, pool[d, i], pool[e, i])
        if CR < 1:
            _cross_over(v, x, CR, draws[i, DONORS:])


_inlined = compiled(inline="always")


@_inlined
def _knob(knob: int, run: int, choice: np.ndarray, columns: np.ndarray, initial: np.ndarray) -> float:
    return choice[run, columns[knob]] if columns[knob] >= 0 else initial[knob]


@_inlined
def _rand_1(v: np.ndarray, F: float, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for j in range(len(v)):
        v[j] = a[j] + F * (b[j] - c[j])


@_inlined
def _current_to(v: np.ndarray, F: float, x: np.ndarray, goal: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
    for j in range(len(v)):
        v[j] = x[j] + F * (goal[j] - x[j]) + F * (b[j] - c[j])


@_inlined
def _add_difference(v: np.ndarray, F: float, d: np.ndarray, e: np.ndarray) -> None:
    for j in range(len(v)):
        v[j] += F * (d[j] - e[j])


@_inlined
def _cross_over(v: np.ndarray, x: np.ndarray, CR: float, draws: np.ndarray) -> None:
    """Each variable stays the mutant's with probability CR, and a random one of them always."""
    j_rand, rand = int(draws[0] * len(v)), draws[1:]
    for j in range(len(v)):
        mutant, parent = v[j], x[j]
        v[j] = mutant if (rand[j] < CR) | (j == j_rand) else parent


@kernel
def _repair(trial: np.ndarray, parent: np.ndarray, lower: np.ndarray, upper: np.ndarray, midpoint: bool) -> None:
    for i in range(trial.shape[0]):
        for j in range(trial.shape[1]):
            x, u = parent[i, j], trial[i, j]
            clipped = min(max(u, lower[i, j]), upper[i, j])
            trial[i, j] = (x + clipped) / 2 if midpoint & (clipped != u) else clipped


@kernel
def _pick_donors(members: int, target: int, draws: np.ndarray, donors: np.ndarray, taken: np.ndarray) -> None:
    """Draw distinct members other than the target. `taken` is kept sorted, to step over them."""
    taken[0] = target
    for k in range(DONORS):
        member = int(draws[k] * (members - 1 - k))
        place = 0
        while place <= k and member >= taken[place]:
            member += 1
            place += 1
        for later in range(k + 1, place, -1):
            taken[later] = taken[later - 1]
        taken[place] = donors[k] = member


@kernel
def _pick_pair(members: int, pool_size: int, target: int, first: float, second: float) -> tuple[int, int]:
    """A member other than the target, and an entry of the population or the archive that is neither."""
    a = int(first * (members - 1))
    a += a >= target
    b = int(second * (pool_size - 2))
    b += b >= min(a, target)
    b += b >= max(a, target)
    return a, b


@kernel
def _archive_beaten(
    pool: np.ndarray, pool_size: np.ndarray, cost: np.ndarray, trial_cost: np.ndarray, draws: np.ndarray
) -> None:
    members, runs = cost.shape
    for m in range(members):
        for i in range(runs):
            if trial_cost[m, i] < cost[m, i]:
                full = pool_size[i] == len(pool)
                place = members + int(draws[i, m] * (len(pool) - members)) if full else pool_size[i]
                pool_size[i] += not full
                for j in range(pool.shape[2]):
                    pool[place, i, j] = pool[m, i, j]


@kernel
def _keep_no_worse(population: np.ndarray, cost: np.ndarray, trials: np.ndarray, trial_cost: np.ndarray) -> None:
    members, runs, dimension = trials.shape
    for m in range(members):
        for i in range(runs):
            if trial_cost[m, i] <= cost[m, i] and trial_cost[m, i] < np.inf:
                cost[m, i] = trial_cost[m, i]
                for j in range(dimension):
                    population[m, i, j] = trials[m, i, j]

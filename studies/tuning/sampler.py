"""The Optuna sampler that proposes each round's candidates from all that the earlier rounds showed."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial
from scipy.stats import qmc

from .surrogate import Surrogate

_MOST_MODELLED = 200
_POOL = 160
_DRAWS = 64
_BOLDNESS = 0.7
_MOST_TRIES = 2_000


class RaceSampler(BaseSampler):
    """First it covers the space evenly. Once trials have reported, it is Thompson sampling on a `Surrogate`.

    Unlike TPE it learns from every score of every trial, running and pruned ones included.
    """

    def __init__(self, space: Mapping[str, BaseDistribution], seed: int) -> None:
        self._space, self._rng = dict(space), np.random.default_rng(seed)
        self._reports = -1
        self._proposals: Iterator[np.ndarray] = iter(())

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        trials = study.get_trials(deepcopy=False)
        reports = sum(len(earlier.intermediate_values) for earlier in trials)
        if reports != self._reports:
            self._reports, self._proposals = reports, self._propose([t for t in trials if t.intermediate_values])
        taken, values = [earlier.params for earlier in trials], {}
        for _ in range(_MOST_TRIES):
            if (values := self._values(next(self._proposals))) not in taken:
                break
        return values

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return _value(param_distribution, self._rng.random())

    def _propose(self, trials: Sequence[FrozenTrial]) -> Iterator[np.ndarray]:
        """Points of the unit cube, the most promising first."""
        even = qmc.Sobol(len(self._space), rng=self._rng)
        if len(trials) > 1:
            trials = sorted(trials, key=lambda trial: (len(trial.intermediate_values), trial.number))
            trials = trials[-_MOST_MODELLED:]
            tried = np.array(
                [[_unit(d, trial.params[name]) for name, d in self._space.items()] for trial in trials]
            )
            model = Surrogate(self._features(tried), _table(trials))
            pool = even.random(256)[:_POOL]
            for spread in 0.15, 0.05:
                known = np.vstack([tried, pool])
                centres = known[model.mean(self._features(known)).argsort()[:4]]
                near = np.repeat(centres, _POOL // 8, axis=0)
                pool = np.vstack([pool, np.clip(self._rng.normal(near, spread), 0, 1)])
            features = self._features(pool)
            mean = model.mean(features)
            yield pool[mean.argmin()]
            yield from pool[(mean + _BOLDNESS * model.deviations(features, _DRAWS, self._rng)).argmin(axis=1)]
        while True:
            yield from even.random(max(even.num_generated, 16))  # doubling keeps the points balanced

    def _values(self, point: np.ndarray) -> dict[str, Any]:
        return {name: _value(d, float(unit)) for (name, d), unit in zip(self._space.items(), point, strict=True)}

    def _features(self, points: np.ndarray) -> np.ndarray:
        """What the model sees. Numbers lie along an axis, and other choices are all equally far apart."""
        columns = []
        for distribution, units in zip(self._space.values(), points.T, strict=True):
            if isinstance(distribution, CategoricalDistribution):
                count = len(distribution.choices)
                index = np.minimum((units * count).astype(int), count - 1)
                ordered = all(isinstance(choice, int | float) for choice in distribution.choices)
                columns.append((index + 0.5) / count if ordered else np.eye(count)[index] / 2)
            else:
                columns.append(units)
        return np.column_stack(columns)


def _table(trials: Sequence[FrozenTrial]) -> np.ndarray:
    blocks = sorted({block for trial in trials for block in trial.intermediate_values})
    return np.array([[trial.intermediate_values.get(block, np.nan) for block in blocks] for trial in trials])


def _axis(distribution: BaseDistribution) -> tuple[FloatDistribution | IntDistribution, float, float]:
    """A range's ends on its own scale. Whole numbers own half a unit on each side."""
    assert isinstance(distribution, FloatDistribution | IntDistribution)
    margin = 0.5 if isinstance(distribution, IntDistribution) else 0
    low, high = distribution.low - margin, distribution.high + margin
    return (distribution, math.log(low), math.log(high)) if distribution.log else (distribution, low, high)


def _unit(distribution: BaseDistribution, value: Any) -> float:
    if isinstance(distribution, CategoricalDistribution):
        return (distribution.to_internal_repr(value) + 0.5) / len(distribution.choices)
    numbers, low, high = _axis(distribution)
    return ((math.log(value) if numbers.log else value) - low) / (high - low)


def _value(distribution: BaseDistribution, unit: float) -> Any:
    """The value at this point of the unit interval, with no more digits than tell candidates apart."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[min(int(unit * len(distribution.choices)), len(distribution.choices) - 1)]
    numbers, low, high = _axis(distribution)
    value = math.exp(low + unit * (high - low)) if numbers.log else low + unit * (high - low)
    scale = value * min(high - low, 1) if numbers.log else high - low
    digits = None if isinstance(numbers, IntDistribution) else 2 - math.floor(math.log10(scale))
    return min(max(round(value, digits), numbers.low), numbers.high)

"""Independent samples of one writer or one training, judged together."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..results.races import found_rules
from ..stats.student import Mean
from .factors import name_without
from .tested import Tested
from .wording import listed

_FEWEST_FOR_AN_INTERVAL = 3


class Sampled(NamedTuple):
    name: str
    rival: str
    won: list[float]
    """For each sample, the share of paired runs that it wins against the rival."""

    @property
    def mean(self) -> float:
        return float(np.mean(self.won))

    @property
    def interval(self) -> tuple[float, float]:
        """Student's, of the mean on these runs. Each sample is one observation."""
        count = len(self.won)
        if count < _FEWEST_FOR_AN_INTERVAL:
            return math.nan, math.nan
        low, high = Mean(self.mean, float(np.std(self.won, ddof=1)) / math.sqrt(count), count).interval()
        return max(low, 0.0), min(high, 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        doubt = "" if math.isnan(low) else f" (95% interval for the mean: {low:.0%} to {high:.0%})"
        return (
            f"Against {self.rival}, the {len(self.won)} samples of {self.name} win from {min(self.won):.0%} to "
            f"{max(self.won):.0%} of their paired runs, and {self.mean:.0%} on average{doubt}."
        )


def sample_findings(tested: Tested) -> Iterator[str]:
    """A sentence for each set of rules that differ only in `sample`, and a warning for a model's lone rule."""
    comparison, groups = tested.comparison, defaultdict[str, list[str]](list)
    for label in filter(comparison.ranked.__contains__, found_rules(comparison.manifest)):
        groups[name_without(comparison.manifest.entry(label), "sample")].append(label)
    lone = [labels[0] for labels in groups.values() if len(labels) == 1 and labels[0] in tested.models]
    if lone:
        yield (
            f"One written rule is one sample of its writer, so the result of {listed(lone)} may not hold for "
            "another attempt; `vary = { sample = [1, 2, 3] }` writes several."
        )
    for name, labels in groups.items():
        rivals = [rival for rival in (tested.baseline, *comparison.of_kind("classical")) if rival not in labels]
        if len(labels) > 1 and rivals and (rival := rivals[0]):
            yield str(Sampled(name, rival, [tested.evidence.won(label, rival) for label in labels]))

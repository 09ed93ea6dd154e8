"""Whether a contrast was unfair, in that one side used step sizes that the other was not allowed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from ...platform.knobs import RealKnob
from ..results.manifest import Entry
from .comparison import Comparison
from .wording import listed, plain

_NOTABLE_SHARE = 0.05
_RUNS_SAMPLED, _MOST_NAMED = 500, 3
Limits = tuple[float, float]


def unequal_freedom(comparison: Comparison, pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A sentence for each set of limits that bound one side of some pairs, and that the other side left."""
    manifest, knob = comparison.manifest, comparison.manifest.knobs[0]
    if len(manifest.knobs) > 1 or knob.kind != "real" or knob.strict:
        return
    steps = cache(lambda label: _steps(comparison, label, knob))
    bound: defaultdict[Limits, dict[str, None]] = defaultdict(dict)
    shares: defaultdict[Limits, dict[str, float]] = defaultdict(dict)
    for pair in pairs:
        for held, other in pair, pair[::-1]:
            limits = _limits(manifest.entry(held), knob)
            if not limits or limits == _limits(manifest.entry(other), knob) or not len(steps(other)):
                continue
            if other not in shares[limits]:
                outside = (steps(other) < limits[0] * (1 - 1e-6)) | (steps(other) > limits[1] * (1 + 1e-6))
                shares[limits][other] = float(outside.mean())
            if shares[limits][other] >= _NOTABLE_SHARE:
                bound[limits][held] = None
    for limits, labels in bound.items():
        free = sorted(shares[limits].items(), key=lambda item: -item[1])[:_MOST_NAMED]
        went = listed(f"{label} ({share:.0%} of its steps)" for label, share in free if share >= _NOTABLE_SHARE)
        yield (
            f"Not all had the same freedom: {listed(labels)} could use only {knob.words}s in the range from "
            f"{plain(limits[0])} to {plain(limits[1])}, and {went} went outside those limits."
        )


def _limits(entry: Entry, knob: RealKnob) -> Limits | None:
    if "keeps-to-range" in entry.traits:
        return knob.bounds
    arms = [arm for table in entry.parameters.values() for arm in table.get("arms", ()) if isinstance(arm, float)]
    return (min(arms), max(arms)) if len(set(arms)) > 1 and not knob.relative else None


def _steps(comparison: Comparison, label: str, knob: RealKnob) -> np.ndarray:
    """Those taken before a run was solved, in an even sample of the runs."""
    stride, steps = -(-len(comparison.cases) // _RUNS_SAMPLED) or 1, [np.empty(0)]
    for dimension in comparison.dimensions:
        for record in islice(comparison.records(label, dimension), 0, None, stride):
            curve = record.trajectory
            if knob.name in curve.knobs:
                used = curve.knobs[knob.name][curve.evaluations <= (record.hit or np.inf)]
                steps.append(used[~np.isnan(used)][:: len(used) // 1000 + 1])
    return np.concatenate(steps)

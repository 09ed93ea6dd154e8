"""Which pairs of controllers are tested, and how each test ends."""

import math
from collections.abc import Iterable
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd

from ..design.analysis_spec import BEST_CLASSICAL
from ..results.manifest import Entry
from ..stats.significance import ALPHA, holm
from ..stats.student import Mean
from .comparison import Comparison
from .evidence import Evidence

Pair = tuple[str, str]
COLUMNS = [
    "first",
    "second",
    "role",
    "dimension",
    "units",
    "effect",
    "low",
    "high",
    "p",
    "p_holm",
    "outcome",
    "won",
    "gap",
]
_MOST_FOR_ALL_PAIRS = 30  # beyond this, only the leader is tested
_MIRRORED = {"better": "worse", "worse": "better"}


def planned_pairs(comparison: Comparison) -> list[Pair]:
    """The study's own contrasts, or the default ones, as far as both sides are ranked."""
    asked, best = comparison.manifest.analysis.contrasts, comparison.manifest.best_classical
    if asked is not None:
        pairs = [(best if a == BEST_CLASSICAL else a, best if b == BEST_CLASSICAL else b) for a, b in asked]
        return _new([(a, b) for a, b in pairs if a in comparison.ranked and b in comparison.ranked and a and b])
    if (pairs := _against_baselines(comparison)) or len(comparison.rivals) > _MOST_FOR_ALL_PAIRS:
        return pairs
    return list(combinations(comparison.rivals, 2))


def _against_baselines(comparison: Comparison) -> list[Pair]:
    """Without a choice made in training, choosing a baseline by these runs would bias the test. So take all."""
    best = comparison.manifest.best_classical
    baselines = [best] if best and best in comparison.ranked else comparison.of_kind("classical")
    return list(product(comparison.of_kind("model"), baselines))


def controls_of(comparison: Comparison, model: str) -> list[str]:
    """The controllers that have a model's freedom but not its judgement, and its own blind twin."""
    entry = comparison.manifest.entry
    return [
        label
        for label in comparison.order
        if "control" in entry(label).traits or _is_blind_twin(entry(label), entry(model))
    ]


def _is_blind_twin(entry: Entry, model: Entry) -> bool:
    ours, theirs = entry.flat_parameters(), model.flat_parameters()
    blinded = ours.pop("blind", False) and not theirs.pop("blind", False)
    return blinded and all(ours.get(name) == theirs.get(name) for name in ("model", "prompt", "period", "detail"))


def run_contrasts(comparison: Comparison, evidence: Evidence) -> pd.DataFrame:
    """A row with `COLUMNS` for each pair, overall (`dimension` is NA) and in each dimension.

    Holm's correction runs within each `role`: once among the overall tests, and once among those by dimension.
    It widens the intervals as much as it raises the p-values. `won` and `gap` only describe the pair.
    """
    models, leader = comparison.of_kind("model"), comparison.leader
    yardsticks = [(oracle, leader) for oracle in comparison.of_kind("oracle") if leader]
    families: dict[str, Iterable[Pair]] = {
        "planned": planned_pairs(comparison),
        "baseline": _against_baselines(comparison),
        "control": [(model, control) for model in models for control in controls_of(comparison, model)],
        "reference": product(models, comparison.of_kind("reference")),
        "bound": [pair for pair in yardsticks if "greedy" not in comparison.manifest.entry(pair[0]).traits],
        "yardstick": yardsticks,
        "leader": [(leader, label) for label in comparison.rivals if leader],
    }
    scopes = [[None], comparison.dimensions] if len(comparison.dimensions) > 1 else [[None]]
    rows, tested = [], []
    for role, family in families.items():
        pairs = _new(family, tested) if len(comparison.cases) else []
        tested += pairs
        # The leader is picked after looking, so its tests are corrected as if all pairs had been tested.
        size = math.comb(len(comparison.rivals), 2) if role == "leader" else len(pairs)
        for scope in scopes:
            tests = list(product(pairs, scope))
            leads = [evidence.lead(evidence.leads(*pair), dimension) for pair, dimension in tests]
            adjusted = holm(np.array([lead.p for lead in leads]), size * len(scope))
            for (pair, dimension), lead, p_holm in zip(tests, leads, adjusted, strict=True):
                rows.append((*pair, role, dimension, *_concluded(evidence, pair, dimension, lead, p_holm)))
    return pd.DataFrame(rows, columns=COLUMNS).astype({"dimension": "Int64"})


def from_side_of(label: str, contrasts: Iterable[Any]) -> list[Any]:
    """Of rows from `itertuples`, those that involve a controller, each turned so that it comes first."""
    return [row if row.first == label else _turned(row) for row in contrasts if label in (row.first, row.second)]


def _turned(row: Any) -> Any:
    sides = {"first": row.second, "second": row.first, "outcome": _MIRRORED.get(row.outcome, row.outcome)}
    return row._replace(**sides, effect=-row.effect, low=-row.high, high=-row.low, won=1 - row.won, gap=-row.gap)


def _new(pairs: Iterable[Pair], known: Iterable[Pair] = ()) -> list[Pair]:
    """The pairs of two different controllers that are not yet known, each once, whichever way round."""
    seen, new = set(map(frozenset, known)), []
    for pair in pairs:
        if pair[0] != pair[1] and frozenset(pair) not in seen:
            seen.add(frozenset(pair))
            new.append(pair)
    return new


def _concluded(
    evidence: Evidence, pair: Pair, dimension: int | None, lead: Mean, p_holm: float
) -> tuple[Any, ...]:
    """The columns from `units` on."""
    low, high = np.clip(lead.interval(ALPHA * lead.p / p_holm), -1, 1)
    if evidence.within_margin(*pair, dimension):
        outcome = "equivalent"
    else:
        outcome = "better" if low > 0 else "worse" if high < 0 else "inconclusive"
    described = evidence.won(*pair, dimension), evidence.gap(*pair, dimension)
    return lead.units, lead.value, low, high, lead.p, min(p_holm, 1.0), outcome, *described

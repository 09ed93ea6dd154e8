"""The effect of each factor that a study varies."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..results.manifest import Entry
from .comparison import Comparison
from .evidence import Evidence

COLUMNS = ["family", "factor", "level", "against", "pairs", "mean_rank", "effect", "low", "high"]


def factor_effects(comparison: Comparison, evidence: Evidence) -> pd.DataFrame:
    """Each level `against` its factor's first, averaged over the `pairs` of controllers that differ in it alone.

    `effect` is the level's lead in win rate. The first level's own row has no effect.
    """
    families: dict[str, list[Entry]] = defaultdict(list)
    for entry in comparison.manifest.entries:
        if entry.factors and entry.label in comparison.ranked and len(comparison.cases):
            families[entry.family].append(entry)
    rows = [
        (family, factor, *row)
        for family, members in families.items()
        for factor in members[0].factors
        for row in _levels(comparison, evidence, members, factor)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _levels(
    comparison: Comparison, evidence: Evidence, members: list[Entry], factor: str
) -> Iterator[tuple[Any, ...]]:
    labels: dict[str, dict[str, str]] = defaultdict(dict)  # by level, and by the other factors' levels
    for entry in members:
        others = {name: level for name, level in entry.factors.items() if name != factor}
        labels[str(entry.factors[factor])][str(others)] = entry.label
    if len(labels) < 2:
        return
    first, mean_ranks = next(iter(labels)), comparison.ranks.mean()
    for level, at_level in labels.items():
        pairs = [(label, labels[first][others]) for others, label in at_level.items() if others in labels[first]]
        effect = (np.nan, np.nan, np.nan)
        if pairs and level != first:
            lead = evidence.lead(np.mean([evidence.leads(*pair) for pair in pairs], axis=0))
            effect = (lead.value, *np.clip(lead.interval(), -1, 1))
        yield level, first, len(pairs), mean_ranks[list(at_level.values())].mean(), *effect


def name_without(entry: Entry, factor: str) -> str:
    """What the controllers that differ from this one only in the factor are called together."""
    others = ", ".join(f"{name}={level}" for name, level in entry.factors.items() if name != factor)
    return f"{entry.family} ({others})" if others else entry.family


def transform_groups(comparison: Comparison) -> dict[str, dict[str, str]]:
    """The controllers that differ only in `transform`: by a name for the group, each transform's label."""
    entries = [entry for entry in comparison.manifest.entries if entry.label in comparison.ranked]
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in filter(_transform, entries):
        plain = next((other for other in entries if not _transform(other) and _alike(other, entry)), None)
        name = name_without(entry, "transform") if "transform" in entry.factors else (plain or entry).label
        groups[name] |= ({"none": plain.label} if plain else {}) | {_transform(entry): entry.label}
    return {name: group for name, group in groups.items() if len(group) > 1}


def _transform(entry: Entry) -> str:
    return str(entry.flat_parameters().get("transform") or "")


def _alike(plain: Entry, entry: Entry) -> bool:
    """Members of one family are alike even if each was tuned to other values."""
    apart = {"transform": None}
    siblings = plain.family == entry.family and plain.factors | apart == entry.factors | apart
    return siblings or (plain.type, plain.flat_parameters() | apart) == (
        entry.type,
        entry.flat_parameters() | apart,
    )

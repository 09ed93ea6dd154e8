"""How much room a yardstick shows above the baseline, and what share of it each controller took."""

import math
from collections.abc import Iterator

import pandas as pd

from ..stats.significance import ALPHA
from .tables import Table, as_number, table_of
from .tested import Tested
from .wording import listed, number, ratio

_LEAST_GAP = 1e-9  # anything less is rounding
_MOST_NAMED = 3


def gap_closed(tested: Tested) -> pd.DataFrame:
    """A row for each yardstick and rival, overall (`dimension` is NA) and in each dimension.

    `gap` is the yardstick's over the baseline, on the evidence's scale. `closed` is the rival's own gap over the
    baseline as a share of that, and NaN where the yardstick is no better than the baseline.
    """
    comparison, evidence, baseline, rows = tested.comparison, tested.evidence, tested.baseline or "", []
    scopes = [None, *comparison.dimensions] if len(comparison.dimensions) > 1 else [None]
    for yardstick in _yardsticks(tested):
        for dimension in scopes:
            gap = evidence.gap(yardstick, baseline, dimension)
            for label in comparison.rivals:
                closed = evidence.gap(label, baseline, dimension) / gap if gap > _LEAST_GAP else math.nan
                rows.append((yardstick, baseline, label, dimension, gap, closed))
    columns = ["yardstick", "baseline", "controller", "dimension", "gap", "closed"]
    return pd.DataFrame(rows, columns=columns).astype({"dimension": "Int64"})


def gap_sentences(tested: Tested) -> Iterator[str]:
    """They name the models, or else the controllers that closed most."""
    shares = gap_closed(tested)
    for yardstick in _yardsticks(tested):
        overall = shares.loc[(shares["yardstick"] == yardstick) & shares["dimension"].isna()]
        closed = overall.set_index("controller")["closed"].drop(tested.baseline).dropna()
        named = (tested.models or list(closed.loc[closed > 0].sort_values(ascending=False).index))[:_MOST_NAMED]
        each = [f"{label} closes {number(closed[label], '.0%')}" for label in named if label in closed]
        of_it = f" Of that gap, {listed(each, math.inf)}." if each else " No controller closes any of that gap."
        yield f"{_room(tested, yardstick)}{of_it if len(closed) else ''}{_caution(tested, yardstick)}"


def gap_tables(tested: Tested) -> Iterator[Table]:
    shares, scale = gap_closed(tested), tested.evidence.scale
    measured = "paired wins" if scale == "wins" else f"the mean logarithm of the {scale}"
    for place, yardstick in enumerate(_yardsticks(tested), 1):
        own = shares.loc[shares["yardstick"] == yardstick]
        columns: dict[str, object] = {"Controller": own["controller"].unique()}
        for dimension, rows in own.groupby("dimension", dropna=False, sort=False):
            heading = "Gap closed" if dimension is pd.NA else f"{dimension}-D"
            columns[heading] = rows["closed"], as_number(".0%")
        caption = (
            f"Gap closed towards {yardstick}. In {measured}, {tested.baseline} is 0% and {yardstick} is 100%; a "
            "dash means that there is no gap. A few functions can dominate these "
            f"shares.{_caution(tested, yardstick)}"
        )
        yield table_of("gap-closed" if place == 1 else f"gap-closed-{place}", caption, columns)


def _yardsticks(tested: Tested) -> list[str]:
    return tested.comparison.of_kind("oracle") if tested.baseline and len(tested.comparison.cases) else []


def _room(tested: Tested, yardstick: str) -> str:
    evidence, baseline = tested.evidence, tested.baseline or ""
    gap, lead = evidence.gap(yardstick, baseline), evidence.lead(evidence.leads(yardstick, baseline))
    if gap <= _LEAST_GAP:
        return (
            f"{yardstick} does no better than the baseline ({baseline}), so it shows no room to improve on that."
        )
    if evidence.scale == "wins":
        size = f"wins {evidence.won(yardstick, baseline):.0%} of the paired runs"
    else:
        verb = "ends with" if evidence.scale == "error" else "needs"
        size = f"{verb} {ratio(10 ** -min(gap, 308))} times the {evidence.scale}"
    doubt = "" if lead.value > 0 and lead.p < ALPHA else ", but is not shown to be ahead"
    return f"Against the baseline ({baseline}), {yardstick} {size}{doubt}."


def _caution(tested: Tested, yardstick: str) -> str:
    if "greedy" not in tested.comparison.manifest.entry(yardstick).traits:
        return ""
    return f" {yardstick} sees how each try turns out, noise included, but is greedy: a yardstick and no bound."

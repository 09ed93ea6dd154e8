"""The table of standings."""

from typing import Any

import numpy as np
import pandas as pd

from ...platform.calls import STATUSES
from ..results.results import Results
from .bills import COSTS, bills
from .comparison import Comparison
from .glicko import ratings


def standings(results: Results) -> pd.DataFrame:
    """A row for each controller that has runs, indexed by label, in order of mean rank.

    `cost_usd` is `running_cost_usd`, for every finished run, plus `preparation_cost_usd`, for tuning it or
    writing its rule. `calls` includes the `preparation_calls`; `fallbacks` and the statuses leave out a race.
    `mean_rank`, `win_rate`, `mean_log_error`, `rating`, `solved` (a share) and `ert` (expected running time) rest
    on the `ranked_runs` that every controller has completed. NaN stands for what is unknown or does not apply.
    Imported results and controllers that mostly fell back are not `ranked`: they come last, and are measured on
    their own runs.
    """
    return standings_of(Comparison(results))


def standings_of(comparison: Comparison) -> pd.DataFrame:
    runs, apart = comparison.results.runs, [*comparison.fell_back, *comparison.imported]
    labels = pd.Index([*comparison.order, *apart], name="controller")
    finished: Any = runs.groupby("controller")
    judged = pd.concat([comparison.runs, runs.loc[runs["controller"].isin(apart)]])
    tuned = {entry.label: entry.tuned.runs for entry in comparison.manifest.entries if entry.tuned}
    ranked = labels.isin(comparison.ranked) & (len(comparison.cases) > 0)
    columns = {
        "kind": labels.map(comparison.kinds),
        "ranked": ranked,
        "runs": finished.size(),
        "ranked_runs": ranked * len(comparison.cases),
        "mean_rank": comparison.ranks.mean(),
        "win_rate": comparison.wins.mean(),
        "mean_log_error": true_log_errors(judged).groupby("controller")["log_error"].mean(),
        "rating": ratings(comparison)["rating"] if ranked.any() else np.nan,
        **running_times(judged, ["controller"]),
        **bills(comparison.results)[[*COSTS, "calls", "preparation_calls", "fallbacks", *STATUSES]],
        "tuning_runs": [tuned.get(label, 0) for label in labels],
    }
    return pd.DataFrame(columns, labels)


def true_log_errors(runs: pd.DataFrame) -> pd.DataFrame:
    """With an infinite `log_error` where a run found no finite value. For scores it is capped, at about 308."""
    return runs.assign(log_error=runs["log_error"].mask(np.isinf(runs["error"]), np.inf))


def running_times(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The share of runs `solved`, and `ert`: the evaluations spent for each solved run, infinite if none was."""
    runs = runs.loc[runs["error"].notna()]
    effort = runs[by].assign(solved=runs["hit"].notna(), ert=runs["hit"].fillna(runs["evaluations"]).astype(float))
    means: Any = effort.groupby(by).mean()
    return means.assign(ert=means["ert"] / means["solved"])

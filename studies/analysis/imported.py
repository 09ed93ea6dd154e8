"""Imported results beside the study's own, on the problems that both ran. Their runs are not paired."""

import numpy as np
import pandas as pd

from ..results.results import PROBLEM
from .comparison import Comparison
from .ranking import true_log_errors


def shared_problems(comparison: Comparison, imported: str) -> pd.DataFrame:
    """The runs of an imported entry and of the ranked controllers, on the problems that both ran."""
    runs = comparison.results.runs
    theirs, ours = runs.loc[runs["controller"] == imported], comparison.runs
    problems = theirs[PROBLEM].drop_duplicates().merge(ours[PROBLEM].drop_duplicates())
    return pd.concat([theirs, ours]).merge(problems)


def beside_imported(comparison: Comparison, imported: str) -> pd.DataFrame:
    """By label: `problems`, `runs`, `mean_log_error`, and the share of all pairs of runs `won` against it.

    Each problem weighs the same, however often it was run. The table is empty if no problem is shared.
    """
    runs = true_log_errors(shared_problems(comparison, imported))
    scores = {key: group.to_numpy() for key, group in runs.groupby(["controller", *PROBLEM])["score"]}
    by_problem = runs.groupby(["controller", *PROBLEM]).agg(runs=("score", "size"), error=("log_error", "mean"))
    by_problem["won"] = [_share_won(scores[key], scores[(imported, *key[1:])]) for key in by_problem.index]
    table = by_problem.groupby("controller").agg(
        problems=("runs", "size"), runs=("runs", "sum"), mean_log_error=("error", "mean"), won=("won", "mean")
    )
    return table.sort_values("won", ascending=False, kind="stable")


def _share_won(ours: np.ndarray, theirs: np.ndarray) -> float:
    theirs = np.sort(theirs)
    not_beaten = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return 1 - float(not_beaten.mean()) / (2 * len(theirs))

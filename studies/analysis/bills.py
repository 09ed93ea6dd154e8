"""What each controller's model calls came to: those in its runs, and those that tuned it or wrote its rule."""

import math
from typing import Any

import pandas as pd

from ...platform.calls import STATUSES
from ..results.manifest import Entry, Manifest
from ..results.results import Results
from ..tuning.summary import Bill
from .comparison import Comparison

COSTS = ["running_cost_usd", "preparation_cost_usd", "cost_usd"]
_COLUMNS = [*Bill.model_fields, "fallbacks", *STATUSES]


def bills(results: Results) -> Any:
    """A row of totals for each controller that has runs. What is unknown is NaN.

    The statuses leave out a race, most of whose calls were for other candidates.
    """
    running: Any = results.runs.groupby("controller")[_COLUMNS].sum(skipna=False)
    preparing = _preparations(results.manifest).loc[running.index]
    return (running + preparing).assign(
        running_cost_usd=running["cost_usd"],
        preparation_cost_usd=preparing["cost_usd"],
        preparation_calls=preparing["calls"],
    )


def per_run(comparison: Comparison, column: str) -> Any:
    """Each ranked controller's mean. What preparing it took is spread over its runs in the study."""
    running, manifest = comparison.by_case(column).mean(skipna=False), comparison.manifest
    in_study = manifest.runs_per_entry + manifest.runs_outside_view
    return running + _preparations(manifest).loc[running.index, column] / in_study


def with_known_bills(comparison: Comparison) -> list[str]:
    """The ranked models, but for those whose race has no bill."""
    entry = comparison.manifest.entry
    return [label for label in comparison.of_kind("model") if not lacks_bill(entry(label))]


def lacks_bill(entry: Entry) -> bool:
    return math.isnan(preparation_bill(entry)["calls"])


def was_prepared_by_calls(entry: Entry) -> bool:
    return entry.kind == "model" and entry.tuned is not None


def preparation_bill(entry: Entry) -> dict[str, float]:
    """NaN throughout if the store does not say what its race took."""
    bill = entry.tuned.bill if entry.tuned and was_prepared_by_calls(entry) else Bill()
    return bill.figures() if bill else dict.fromkeys(Bill.model_fields, math.nan)


def _preparations(manifest: Manifest) -> pd.DataFrame:
    """A reply with no usable rule is no fallback, since no run lacked a decision for it."""
    rows = {}
    for entry in manifest.entries:
        writing = entry.tuned.calls if entry.tuned else []
        statuses = {status: sum(call.status == status for call in writing) for status in STATUSES}
        rows[entry.label] = {**preparation_bill(entry), "fallbacks": 0, **statuses}
    return pd.DataFrame(rows.values(), list(rows))

"""The work and the money that a study still needs. Nothing is written."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import loky

from ...tracking.store import Store
from ..design.plan import Plan
from .effort import Load, effort_of
from .preparations.preparing import most_runs, most_selection_runs
from .revising import fresh_labels
from .spending.checks import estimate
from .starting import resumed

COUNTS = ("runs", "runs_to_compute", "tuning_runs")
_SHARE_SAVED = 0.3  # of its most runs, by a usual race


def work_left(
    plan: Plan, only: Sequence[str], store: Store, fresh: Sequence[str] = (), jobs: int | None = None
) -> tuple[dict[str, Any], str]:
    """The figures as JSON content, and the estimate of spending as text."""
    plan = resumed(plan, store, fresh_labels(plan, fresh, only, offline=False))
    contestants = plan.select(only)
    spending, text = estimate(plan, contestants, store)
    missing = {contestant: plan.missing_runs(contestant, store) for contestant in contestants}
    rows = [
        {
            "name": contestant.label,
            "runs": len(plan.cases) * len(plan.dimensions),
            "runs_to_compute": len(missing[contestant]),
            "tuning_runs": most_runs(plan, contestant),
        }
        for contestant in contestants
    ]
    totals = {key: sum(row[key] for row in rows) for key in COUNTS}
    selection = 0 if plan.best_classical or only else most_selection_runs(plan)
    kept = [Load(*each) for each in Counter(run.setting for runs in missing.values() for run in runs).items()]
    most, usual = [], []
    for contestant, row in zip(contestants, rows, strict=True):
        racing = selection / len(rows) + (row["tuning_runs"] if contestant.tune is not None else 0)
        runs = selection / len(rows) + row["tuning_runs"]
        for dimension in plan.dimensions:
            if runs:
                setting = plan.setting(contestant, dimension)
                most.append(Load(setting, runs / len(plan.dimensions)))
                usual.append(Load(setting, (runs - _SHARE_SAVED * racing) / len(plan.dimensions)))
    evaluations = round(sum(load.runs * load.setting.budget for load in (*kept, *most)))
    effort = effort_of(plan, kept, usual, jobs or loky.cpu_count())
    counts = {**totals, "selection_runs": selection, "evaluations": evaluations, **effort._asdict()}
    return {"study": plan.name, **counts, **spending, "controllers": rows}, text

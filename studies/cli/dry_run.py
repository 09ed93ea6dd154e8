"""`--dry-run`: the work and the money that a study still needs. Nothing is written."""

from collections.abc import Sequence

from ...tracking.store import Store
from ..models.stage import estimate
from ..plan import Plan
from ..tuning.stage import most_tuning_runs, recall_tuning
from .options import print_json
from .tables import print_table


def show_dry_run(plan: Plan, only: Sequence[str], store: Store, as_json: bool) -> None:
    plan = recall_tuning(plan, store)
    contestants = plan.select(only)
    rows = [
        {
            "name": contestant.label,
            "runs": len(plan.cases) * len(plan.dimensions),
            "runs_to_compute": len(plan.missing_runs(contestant, store)),
            "tuning_runs": most_tuning_runs(plan, contestant) if contestant.awaits_tuning else 0,
        }
        for contestant in contestants
    ]
    totals = {key: sum(row[key] for row in rows) for key in ("runs", "runs_to_compute", "tuning_runs")}
    spending, spending_text = estimate(plan, contestants, store)
    if as_json:
        print_json({"study": plan.name, **totals, **spending, "controllers": rows})
        return
    print(f"The study {plan.name} is valid. Nothing was run or written.\n")
    lines = [list(row.values()) for row in rows] + [["all", *totals.values()]]
    print_table(["Controller", "Runs", "Still to compute", "Tuning runs, at most"], lines)
    if spending_text:
        print(f"\n{spending_text}")

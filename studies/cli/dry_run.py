"""`--dry-run`."""

from collections.abc import Sequence

from rich.filesize import decimal

from ...tracking.store import Store
from ..design.plan import Plan
from ..execution.work_left import COUNTS, work_left
from .options import print_json
from .tables import print_table


def show_dry_run(
    plan: Plan, only: Sequence[str], store: Store, as_json: bool, jobs: int | None, fresh: Sequence[str] = ()
) -> None:
    work, spending = work_left(plan, only, store, fresh, jobs)
    if as_json:
        print_json(work)
        return
    print(f"The study {plan.name} is valid. Nothing was run or written.\n")
    rows = [[row.get("name", "all"), *(row[key] for key in COUNTS)] for row in (*work["controllers"], work)]
    print_table(["Controller", "Runs", "Still to compute", "Tuning runs, at most"], rows)
    if work["selection_runs"]:
        print(
            f"\nChoosing best-classical on training problems takes at most {work['selection_runs']:,} more runs."
        )
    if work["evaluations"]:
        print(
            f"\nThat is at most {work['evaluations']:,} evaluations: roughly {_duration(work['seconds'])} and "
            f"{decimal(work['disk_bytes'])} of disk, and less if runs reach a target.\n"
            "Model calls, and a slow controller or algorithm of your own, add their time."
        )
    if spending:
        print(f"\n{spending}")


def _duration(seconds: float) -> str:
    for unit, size in ("days", 86_400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"

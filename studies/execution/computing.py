"""Computing the runs that a study lacks."""

from collections import defaultdict
from collections.abc import Sequence

from ...platform.errors import EvosteerError
from ...platform.runs import Run
from ..design.contestants import Contestant
from ..design.plan import Plan
from .executor import Executor
from .resources import Resources


def compute(plan: Plan, contestants: Sequence[Contestant], resources: Resources) -> None:
    """Compute and store the contestants' missing runs. Their failures are raised at the end."""
    missing: defaultdict[Executor, dict[str, Run]] = defaultdict(dict)  # twins under two labels share their runs
    labels: dict[str, str] = {}
    for contestant in contestants:
        for run in plan.missing_runs(contestant, resources.store):
            missing[resources.executor(run.setting)][run.id] = run
            labels[run.setting.key] = contestant.label
    if missing:
        resources.store.set_damaged_files_aside()
    failures: dict[str, EvosteerError] = {}
    for executor in resources.workers, resources.models:  # a model's failure is raised, so what is free goes first
        if runs := list(missing[executor].values()):
            failures |= {labels[key]: error for key, error in executor.record(runs).items()}
    if failures:
        raise EvosteerError("\n".join(f"{label}: {error}" for label, error in failures.items()))


def count_finished(plan: Plan, contestants: Sequence[Contestant], resources: Resources) -> int:
    """The runs that the store has of the contestants' settings."""
    keys = {setting.key for contestant in contestants for setting in plan.settings(contestant)}
    return sum(len(resources.store.cases(key)) for key in keys)

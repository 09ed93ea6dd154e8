"""Taking a study up where it stopped."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ...tracking.store import Store
from ..design.plan import Plan
from ..progress import Progress
from .models.executor import open_models
from .models.files import with_model_files
from .preparations.preparing import recall
from .renewing import renewed
from .resources import Resources
from .revising import revised
from .spending.checks import check_models
from .spending.models_used import models_of
from .worker_executor import WorkerExecutor
from .workers import Workers


def resumed(plan: Plan, store: Store, fresh: Sequence[str] = (), workers: Workers | None = None) -> Plan:
    """The plan with what the store knows of it, but for the `fresh` labels. Nothing is written."""
    plan = with_model_files(plan, store)
    check_models(plan)
    return recall(renewed(revised(plan, store, workers or Workers(1), fresh), store, fresh), store)


@contextmanager
def open_resources(
    plan: Plan, store: Store, workers: Workers, offline: bool, progress: Progress
) -> Iterator[Resources]:
    """Lock the store, and make the executors. They start nothing until a run is asked for."""
    known = with_model_files(plan, store)
    used = [llm for contestant in known.contestants for llm in models_of(known, contestant)]
    with store.locked(), open_models(recall(known, store), used, store, offline, progress) as models:
        yield Resources(store, WorkerExecutor(workers, store, progress), models, progress)

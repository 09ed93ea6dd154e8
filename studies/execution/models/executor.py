"""The executor of runs that call a model. What they need is imported only when there are some to make."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from ....controllers.llm.client.errors import StoppedError
from ....controllers.llm.client.model import Model
from ....platform.calls import Conversation
from ....platform.errors import EvosteerError
from ....platform.runs import Run
from ....tracking.journal import StoreJournal
from ....tracking.store import Store
from ...design.plan import Plan
from ...progress import Progress
from ..executor import UNTOLD, Tally
from .files import note_model_files
from .lookup import prepared_keys

if TYPE_CHECKING:
    from .running import ModelRunner


class ModelExecutor:
    def __init__(self, plan: Plan, used: Sequence[Model], store: Store, offline: bool, progress: Progress) -> None:
        self._arguments = plan, used, store, offline, progress
        self._runner: ModelRunner | None = None
        self._stopped = False
        self._lock = Lock()

    def record(self, runs: Sequence[Run]) -> dict[str, EvosteerError]:
        """One cap holds for all, so a failure is raised."""
        self.runner().record(runs)
        return {}

    def score(self, runs: Sequence[Run], slots: int | None = None, tally: Tally = UNTOLD) -> np.ndarray:
        return self.runner().score(runs, tally)

    def conversation(self, llm: Model, key: str) -> Conversation:
        """For calls outside any run, as in a preparation. They are capped, journalled and bundled like a run's.

        `key` is a digest of all that decides the replies, apart from the prompts.
        """
        return self.runner().conversation(llm, key)

    def runner(self) -> "ModelRunner":
        from .running import ModelRunner

        with self._lock:
            if self._stopped:
                raise StoppedError
            self._runner = self._runner or ModelRunner(*self._arguments)
            return self._runner

    def stop(self) -> None:
        """Send no more calls, and release the threads that wait in `score`."""
        with self._lock:
            self._stopped = True
            if self._runner:
                self._runner.stop()

    def close(self) -> None:
        self.stop()
        if self._runner:
            self._runner.close()


@contextmanager
def open_models(
    plan: Plan, used: Sequence[Model], store: Store, offline: bool, progress: Progress
) -> Iterator[ModelExecutor]:
    """For use under the store's lock, with every model that the study may call."""
    journal = StoreJournal(store, plan.name)
    note_model_files(used, journal)
    for key in prepared_keys(plan):  # another study may have done the work
        journal.note_preparation(key)
    models = ModelExecutor(plan, used, store, offline, progress)
    try:
        yield models
    finally:
        models.close()

"""Model runs in a study."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...platform.runs import Run
from ...tracking.store import Store
from ..contestants import Contestant
from ..plan import Plan
from ..progress import Progress


class Models:
    def record(self, runs: Sequence[Run]) -> None:
        """Compute the runs and `store.add` each as it ends. Raise `EvosteerError` if the study must stop."""
        raise NotImplementedError

    def score(self, runs: Sequence[Run]) -> np.ndarray:
        """The runs' scores, for a race, under the same cap. Safe to call from several threads."""
        raise NotImplementedError


def check_spending(plan: Plan, contestants: Sequence[Contestant], store: Store, offline: bool) -> None:
    """Before any work, and without writing: refuse a paid model with no cap or price, showing the estimate."""


def estimate(plan: Plan, contestants: Sequence[Contestant], store: Store) -> tuple[dict[str, Any], str]:
    """For `--dry-run`: the calls, tokens and dollars still needed, as JSON content and as text."""
    return {}, ""


@contextmanager
def open_models(plan: Plan, store: Store, offline: bool, progress: Progress) -> Iterator[Models]:
    """Costs nothing, and imports no SDK, until a run is asked for."""
    yield Models()

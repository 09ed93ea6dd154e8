"""Tuning in a study."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...platform.runs import Run
from ...tracking.store import Store
from ..contestants import Contestant
from ..plan import Plan

if TYPE_CHECKING:
    from ..workbench import Workbench


def check_tuning(plan: Plan) -> None:
    """Raise `InputError`, with its place in the study, for any tuning that cannot work."""


def recall_tuning(plan: Plan, store: Store) -> Plan:
    """The plan with the winners of the races that the store has finished, and best-classical if it has that."""
    return plan


def tune(plan: Plan, labels: Sequence[str], bench: "Workbench") -> Plan:
    """The plan after racing those of these contestants that await tuning."""
    return plan


def choose_best_classical(plan: Plan, labels: Sequence[str], bench: "Workbench") -> Plan:
    """The plan with `best_classical`, chosen on training problems. `labels` are the contestants being run."""
    return plan


def most_tuning_runs(plan: Plan, contestant: Contestant) -> int:
    """The most runs that tuning the contestant can take."""
    return 0


def training_runs(plan: Plan, contestant: Contestant, count: int) -> list[Run]:
    """The contestant's runs on the first `count` training blocks, for a pilot."""
    raise NotImplementedError

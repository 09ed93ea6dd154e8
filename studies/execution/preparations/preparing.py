"""Bringing a plan up to date with its preparations: those of its contestants, then the race for best-classical."""

import dataclasses
from collections.abc import Mapping, Sequence

from ....platform.errors import EvosteerError
from ....platform.runs import Setting
from ....tracking.store import Store
from ...design.best_classical import classical_candidates
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...design.race_plan import plan_selection
from ...tuning.summary import Tuned
from ..resources import Resources
from .base import PlannedCalls, Preparation
from .catalogue import PREPARATIONS
from .race import RacePreparation
from .side_by_side import run_side_by_side

Prepared = tuple[Plan, list[EvosteerError]]
"""The plan with all that was finished, and why the rest was not."""


def recall(plan: Plan, store: Store) -> Plan:
    """The plan with the results of the preparations that the store has finished."""
    return _with_results(plan, {}, store)


def prepare(plan: Plan, contestants: Sequence[Contestant], resources: Resources) -> Prepared:
    """Do what these contestants still await."""
    return _run([each for c in contestants for each in _awaited(plan, c)], plan, resources)


def choose_best_classical(plan: Plan, contestants: Sequence[Contestant], resources: Resources) -> Prepared:
    """Race for best-classical, if all its candidates are among these contestants and are ready."""
    candidates, labels = classical_candidates(plan), {contestant.label for contestant in contestants}
    ready = all(candidate.label in labels and not candidate.awaits_preparation for candidate in candidates)
    if plan.best_classical or not candidates or not ready:
        return plan, []
    return _run([RacePreparation(plan_selection(plan, candidates)[0])], plan, resources)


def most_runs(plan: Plan, contestant: Contestant) -> int:
    """The most runs that preparing the contestant can still take."""
    return sum(preparation.most_runs for preparation in _awaited(plan, contestant))


def planned_calls(plan: Plan, contestant: Contestant) -> list[PlannedCalls]:
    """The calls outside any run that preparing the contestant can still take."""
    return [calls for preparation in _awaited(plan, contestant) for calls in preparation.planned_calls]


def most_selection_runs(plan: Plan) -> int:
    """The most runs that choosing best-classical can take."""
    candidates = classical_candidates(plan)
    return plan_selection(plan, candidates)[0].rules.max_runs if len(candidates) > 1 else 0


def possible_settings(plan: Plan, contestant: Contestant) -> list[Setting]:
    """The contestant's settings or, while it awaits its preparation, those that this may run."""
    if contestant.awaits_preparation:
        return [setting for preparation in _awaited(plan, contestant) for setting in preparation.settings]
    return plan.settings(contestant)


def _awaited(plan: Plan, contestant: Contestant) -> Sequence[Preparation]:
    if contestant.preparation is None or contestant.tuned:
        return []
    return PREPARATIONS[contestant.preparation].of(plan, contestant)


def _run(preparations: Sequence[Preparation], plan: Plan, resources: Resources) -> Prepared:
    unfinished = {each.key: each for each in preparations if each.recall(resources.store) is None}
    outcomes = run_side_by_side(list(unfinished.values()), resources) if unfinished else []
    fresh = {key: result for key, result in zip(unfinished, outcomes, strict=True) if isinstance(result, Tuned)}
    failures = [outcome for outcome in outcomes if isinstance(outcome, EvosteerError)]
    return _with_results(plan, fresh, resources.store) if preparations else plan, failures


def _with_results(plan: Plan, fresh: Mapping[str, Tuned], store: Store) -> Plan:
    def result(preparation: Preparation) -> Tuned | None:
        return fresh.get(preparation.key) or preparation.recall(store)

    prepared = []
    for contestant in plan.contestants:
        parts = list(map(result, _awaited(plan, contestant)))
        if parts and all(parts):
            prepared.append(dataclasses.replace(contestant, tuned=Tuned.joined(list(filter(None, parts)))))
    if prepared:
        plan = plan.updated(*prepared)

    candidates = classical_candidates(plan)
    if plan.best_classical or not candidates or any(candidate.awaits_preparation for candidate in candidates):
        return plan
    race, labels = plan_selection(plan, candidates)
    if len(labels) == 1:
        return plan.updated(best_classical=next(iter(labels.values())))
    if chosen := result(RacePreparation(race)):
        return plan.updated(best_classical=labels[chosen.races[0].best["controller"]], selection_race=race.key)
    return plan

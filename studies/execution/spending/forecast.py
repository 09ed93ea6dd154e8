"""A study's estimate beside its caps, and the refusal to spend without one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from random import Random
from typing import Any, Self

from ....controllers.llm.client.spending import Cap
from ....controllers.own import OwnController
from ....platform.calls import dollars
from ....platform.errors import InputError, located
from ....platform.runs import Run, Setting
from ....tracking.journal import StoreJournal
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ..models.lookup import cap_of
from ..preparations.preparing import most_runs, planned_calls, possible_settings
from .estimate import Estimate, estimate_new_run, estimate_planned, estimate_runs
from .models_used import models_of

_SAMPLED_CANDIDATES = 24


@dataclass(frozen=True)
class Forecast:
    plan: Plan
    needs: Mapping[Contestant, Estimate]
    cap: Cap

    @classmethod
    def of_study(cls, plan: Plan, contestants: Sequence[Contestant], store: Store) -> Self:
        journal, needs, counted = StoreJournal(store, plan.name), {}, set()
        for contestant in contestants:
            with located(contestant.place):
                if contestant.awaits_preparation:
                    raced = _with_race(plan, contestant, journal) if contestant.calls_model else Estimate()
                    own = (estimate_planned(calls, journal) for calls in planned_calls(plan, contestant))
                    needs[contestant] = sum(own, raced)
                    continue
                runs = [run for run in plan.missing_runs(contestant, store) if run.setting.key not in counted]
                counted |= {run.setting.key for run in runs}  # twins under two labels share their runs
                needs[contestant] = estimate_runs(runs, journal, _evidence(plan, contestant))
        return cls(plan, needs, cap_of(plan, journal))

    @classmethod
    def of_runs(cls, plan: Plan, runs: Mapping[Contestant, Sequence[Run]], store: Store) -> Self:
        journal, needs = StoreJournal(store, plan.name), {}
        for contestant, own in runs.items():
            with located(contestant.place):
                needs[contestant] = estimate_runs(own, journal, _evidence(plan, contestant))
        return cls(plan, needs, cap_of(plan, journal))

    @property
    def total(self) -> Estimate:
        return sum(self.needs.values(), Estimate())

    def check(self) -> None:
        if refusal := self._refusal():
            raise InputError(f"{refusal}\n{self._estimates()}")

    def describe(self) -> str:
        spec, spent, total = self.plan.spec, self.cap.spent, self.total
        lines = [self._estimates()]
        if spent.calls:
            lines.append(f"So far: {spent.calls:,} calls" + (f" and {dollars(spent.usd)}." if spent.usd else "."))
        priced = sum(need.cost_usd or 0 for need in self.needs.values())
        if refusal := self._refusal():
            lines.append(f"It will not run as it is: {refusal}")
        elif spec.max_cost_usd is not None and priced and spent.usd + priced > spec.max_cost_usd:
            lines.append(f"It will probably stop unfinished, at max_cost_usd = {spec.max_cost_usd:g}.")
        elif spec.max_calls is not None and total.calls and spent.calls + total.calls > spec.max_calls:
            lines.append(f"It will probably stop unfinished, at max_calls = {spec.max_calls}.")
        return "\n".join(lines)

    def as_json(self) -> dict[str, Any]:
        models = [{"name": contestant.label, **asdict(need)} for contestant, need in self.needs.items()]
        return {**asdict(self.total), "spent_usd": self.cap.spent.usd, "models": models}

    def _estimates(self) -> str:
        lines = ["Model calls still to make:", *(f"  {c.label}: {need}" for c, need in self.needs.items())]
        if len(self.needs) > 1:
            lines.append(f"  In all: {self.total}")
        if any(contestant.awaits_preparation and contestant.calls_model for contestant in self.needs):
            lines.append("Tuning is counted at its most, and may end sooner.")
        if any(need.cost_usd != 0 and not need.measured for need in self.needs.values()):
            lines.append("The replies' length, thinking included, is a guess; --pilot measures it.")
        if any(isinstance(c.method, OwnController) and not need.measured for c, need in self.needs.items()):
            lines.append("The number of calls that your own class makes is a guess; --pilot measures it.")
        return "\n".join(lines)

    def _refusal(self) -> str | None:
        models = (llm for c, need in self.needs.items() if need.calls for llm in models_of(self.plan, c))
        return next(filter(None, map(self.cap.unbounded, models)), None)


def _evidence(plan: Plan, contestant: Contestant) -> list[Setting]:
    """The settings whose replies show how long the contestant's are: its pilot's and its own."""
    return [*plan.settings(contestant, "training"), *plan.settings(contestant)]


def _with_race(plan: Plan, contestant: Contestant, journal: StoreJournal) -> Estimate:
    """A race at its largest, shared evenly by a sample of the candidates, and then the dearest of them."""
    candidates = possible_settings(plan, contestant)
    sample = Random(0).sample(candidates, min(len(candidates), _SAMPLED_CANDIDATES))
    each = [estimate_new_run(setting, journal) for setting in sample]
    race = sum(each, Estimate()).times(most_runs(plan, contestant) / len(each))
    dearest = max(each, key=lambda estimate: (estimate.cost_usd or 0, estimate.calls))
    return race + dearest.times(len(plan.cases) * len(plan.dimensions))

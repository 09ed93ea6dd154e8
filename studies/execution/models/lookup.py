"""The model of a setting, what its runs will ask of it, and the cap on them all."""

from itertools import chain
from typing import Protocol, cast

from ....controllers.llm.client.model import Model, model_of
from ....controllers.llm.client.spending import Cap
from ....platform.arena import Arena
from ....platform.calls import Prompt
from ....platform.journal import Journal
from ....platform.runs import Run, Setting
from ...design.plan import Plan


class Asker(Protocol):
    """What the estimate needs of a method whose `calls_model` is true."""

    def calls_in_run(self, arena: Arena, budget: int) -> int | None:
        """None if they cannot be foreseen."""
        ...

    def typical_prompts(self, arena: Arena, numbers: list[int]) -> list[Prompt]: ...


def llm_of(setting: Setting) -> Model:
    llm = model_of(setting.controller)
    assert llm
    return llm.with_limits()


def asker_of(setting: Setting) -> Asker:
    return cast(Asker, setting.controller)


def calls_in_run(setting: Setting) -> int | None:
    return asker_of(setting).calls_in_run(setting.arena, setting.budget)


def model_settings(plan: Plan) -> list[Setting]:
    """Those of the study's own runs that call a model, as far as they are known."""
    ready = [c for c in plan.contestants if c.calls_model and not c.awaits_preparation]
    return [setting for contestant in ready for setting in plan.settings(contestant)]


def prepared_keys(plan: Plan) -> list[str]:
    """Those under which the journal has the replies of the study's finished preparations."""
    return [key for contestant in plan.contestants if contestant.tuned for key in contestant.tuned.journal_keys]


def cap_of(plan: Plan, journal: Journal) -> Cap:
    runs = (Run(setting, case).journal_id for setting in model_settings(plan) for case in plan.cases)
    return Cap(journal, plan.spec.max_cost_usd, plan.spec.max_calls, chain(runs, prepared_keys(plan)))

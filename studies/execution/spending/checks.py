"""Checks before any model is called. The estimates are imported only when there is a model to pay."""

from collections.abc import Sequence
from typing import Any

from ....platform import limits
from ....platform.errors import located
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ..models.lookup import calls_in_run
from ..preparations.preparing import possible_settings
from .consent import Consent, check_consent
from .models_used import models_of, needs_model


def check_spending(
    plan: Plan, contestants: Sequence[Contestant], store: Store, offline: bool, consent: Consent
) -> None:
    """Before any work: refuse what would spend unasked, or without a bound. The store is left as it is."""
    if not consent.pay_again and any(c.calls_model and plan.missing_runs(c, store) for c in plan.contestants):
        from .upgrades import check_upgrade

        check_upgrade(plan, store)
    if not consent.pay_again and plan.suite.own and any(map(needs_model, plan.contestants)):
        from .edits import check_edit

        check_edit(plan, store)
    if not offline and (unfinished := [c for c in contestants if needs_model(c) and plan.missing_runs(c, store)]):
        from .forecast import Forecast

        Forecast.of_study(plan, unfinished, store).check()
        check_consent(plan, unfinished, store, consent)


def estimate(plan: Plan, contestants: Sequence[Contestant], store: Store) -> tuple[dict[str, Any], str]:
    """For `--dry-run`: the calls, tokens and dollars still needed, as JSON content and as text."""
    from .forecast import Forecast

    forecast = Forecast.of_study(plan, list(filter(needs_model, contestants)), store)
    return forecast.as_json(), forecast.describe() if forecast.needs else ""


def check_models(plan: Plan) -> None:
    """Refuse runs with too many calls, and model files that neither exist nor are known to the journal."""
    for contestant in filter(needs_model, plan.contestants):
        with located(contestant.place):
            for llm in models_of(plan, contestant):
                if file := llm.model_file:
                    file.identity()
            if contestant.calls_model:
                calls = max(calls_in_run(setting) or 0 for setting in possible_settings(plan, contestant))
                limits.check_limit(
                    calls, limits.CALLS_PER_RUN, "model calls in a run (the budget over the period)"
                )

"""An upgrade that changes a prompt or the reader outdates runs that were paid for. It never spends unasked."""

from dataclasses import replace

from ....controllers.llm.client.client import Client
from ....controllers.llm.client.errors import NotJournaledError
from ....controllers.llm.client.pricing import tariff_of
from ....controllers.llm.controller import Llm, is_outdated
from ....platform.loop import record_batch
from ....platform.runs import Run, Setting
from ....tracking.journal import StoreJournal
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...results.manifest import Entry, Manifest, record_keys
from ..models.lookup import cap_of, llm_of
from .consent import paying_again
from .estimate import Estimate, estimate_new_run
from .forecast import Forecast
from .forerunners import is_like_contestant, is_like_study, stored_manifests


def check_upgrade(plan: Plan, store: Store) -> None:
    """Raise `InputError` before the stored study is touched, so that it still shows the earlier runs."""
    manifests = stored_manifests(store)
    current = record_keys(entry for each in manifests for entry in each.entries if not is_outdated(entry.details))
    prices = {}
    for contestant in plan.contestants:
        if not isinstance(contestant.method, Llm) or contestant.method.provider == "local":
            continue
        settings = plan.settings(contestant)
        earlier = [
            (manifest, entry)
            for manifest in manifests
            for entry in manifest.entries
            if entry.type == Llm.type_name and is_outdated(entry.details)
            if (manifest.name, entry.label) == (plan.name, contestant.label)
            or (is_like_study(manifest, plan) and is_like_contestant(entry, plan, contestant))
        ]
        agreed = any(setting.key in current or setting.revision.fresh for setting in settings)
        paid = [] if agreed else [run for pair in earlier for run in _paid_runs(*pair, plan, settings, store)]
        if paid and _may_cost(settings[0]) and (contestant.awaits_preparation or not _replay(paid, plan, store)):
            prices[contestant.label] = _price(plan, contestant, settings, store)
    if prices:
        cause = "this version of evosteer asks models, or reads their replies, in a new way"
        raise paying_again(cause, prices, "Until then, `platform study show` and `report` have the earlier runs.")


def _paid_runs(manifest: Manifest, entry: Entry, plan: Plan, settings: list[Setting], store: Store) -> list[Run]:
    """Today's runs, as far as the entry has made them."""
    runs = []
    for setting in settings:
        if key := entry.keys.get(setting.dimension):
            as_long = replace(setting, budget=min(setting.budget, manifest.budgets[setting.dimension]))
            runs += [Run(as_long, case) for case in sorted(store.cases(key).keys() & set(plan.cases))]
    return runs


def _may_cost(setting: Setting) -> bool:
    tariff = tariff_of(llm_of(setting))
    return tariff.paid or not tariff.known


def _replay(runs: list[Run], plan: Plan, store: Store) -> bool:
    """Whether the journal has all their replies, as it does if only the reader has changed and agrees."""
    journal = StoreJournal(store, plan.name)
    client = Client(journal, cap_of(plan, journal), (), offline=True, say=lambda warning: None)
    try:
        for run in runs:
            record_batch([run], [client.conversation(llm_of(run.setting), run.setting.journal_key, run.case)])
    except NotJournaledError:
        return False
    return True


def _price(plan: Plan, contestant: Contestant, settings: list[Setting], store: Store) -> Estimate:
    if contestant.awaits_preparation:
        return Forecast.of_study(plan, [contestant], store).total
    journal = StoreJournal(store, plan.name)
    return sum((estimate_new_run(setting, journal) for setting in settings), Estimate()).times(len(plan.cases))

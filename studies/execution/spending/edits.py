"""An edit of a user's objectives outdates all the study's runs. Those that were paid for need consent."""

from ....controllers.own import UsersOwn
from ....platform.errors import InputError
from ....tracking.journal import StoreJournal
from ....tracking.revisions import read_fresh
from ....tracking.store import Store
from ...design.plan import Plan
from ...results.describe import describe
from ...results.manifest import Manifest, stored_manifest
from .forecast import Forecast
from .models_used import needs_model


def check_edit(plan: Plan, store: Store) -> None:
    """Raise `InputError` before the stored study is touched. `--fresh` agrees for those that it names."""
    then, marks = stored_manifest(store, plan.name), read_fresh(store, plan.name)
    renewed = {label for (label, _), each in plan.revisions.items() if each.fresh != marks.get(each.subject, "")}
    if not then or not _edited(then, plan, renewed):
        return
    charged = StoreJournal(store, plan.name).charges()
    begun = {e.label for e in then.entries if charged or e.tuned or any(map(store.cases, e.keys.values()))}
    outdated = [c for c in plan.contestants if needs_model(c) and c.label in begun - renewed]
    needs = Forecast.of_study(plan, outdated, store).needs
    if prices := [f"  {c.label}: {need}\n" for c, need in needs.items() if need.calls and need.cost_usd != 0]:
        raise InputError(
            "the study's objectives, or their data, have changed, so these paid runs would be made again:\n"
            + "".join(prices)
            + "  To pay for that, add --pay-again (in Python, pay_again=True). Undoing the edit keeps the runs."
        )


def _edited(then: Manifest, plan: Plan, renewed: set[str]) -> bool:
    now = describe(plan)
    if (then.suite_key, then.problems.bounded) != (now.suite_key, now.problems.bounded):
        return True
    if any(now.objective_values.get(at, value) != value for at, value in then.objective_values.items()):
        return True
    # An edit that no trial shows changes only the ends of keys; see `Revision.renewed`.
    others = renewed | {c.label for c in plan.contestants if isinstance(c.method, UsersOwn)}
    keys = {(e.label, key[:12]): key for e in now.entries if e.label not in others for key in e.keys.values()}
    return any(keys.get((e.label, key[:12]), key) != key for e in then.entries for key in e.keys.values())

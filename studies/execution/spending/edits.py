"""An edit of a user's objectives outdates all the study's runs. Those that were paid for need consent."""

from ....controllers.own import UsersOwn
from ....tracking.journal import StoreJournal
from ....tracking.revisions import read_fresh
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...results.describe import describe
from ...results.manifest import Entry, Manifest, record_keys, stored_manifest
from ..agreement import CheckedRevision
from .consent import paying_again
from .forecast import Forecast
from .forerunners import is_like_contestant, is_like_study, stored_manifests
from .models_used import needs_model


def check_edit(plan: Plan, store: Store) -> None:
    """Raise `InputError` before the stored study is touched. `--fresh` agrees for those that it names."""
    now, marks = describe(plan), read_fresh(store, plan.name)
    renewed = {label for (label, _), each in plan.revisions.items() if each.fresh != marks.get(each.subject, "")}
    own = {c.label for c in plan.contestants if isinstance(c.method, UsersOwn)}
    earlier = [(m.name, _begun(m, store), _edited(m, now, own | renewed)) for m in _earlier(plan, now, store)]

    def outdating(contestant: Contestant) -> list[str]:
        """The studies that have paid for it, unless one of them did so on today's objectives."""
        found = {
            name: edited
            for name, begun, edited in earlier
            if any(e.label == contestant.label or is_like_contestant(e, plan, contestant) for e in begun)
        }
        revisions = (plan.revisions.get((contestant.label, dimension)) for dimension in plan.dimensions)
        changed = any(isinstance(revision, CheckedRevision) and revision.supersedes for revision in revisions)
        return list(found) if changed or all(found.values()) else []

    outdated = [c for c in plan.contestants if needs_model(c) and c.label not in renewed and outdating(c)]
    needs = Forecast.of_study(plan, outdated, store).needs
    if paid := [c for c, need in needs.items() if need.calls and need.cost_usd != 0]:
        name = outdating(paid[0])[0]
        since = "" if name == plan.name else f" since the study {name!r} ran on them"
        cause = f"the study's objectives, or their data, have changed{since}"
        raise paying_again(cause, {c.label: needs[c] for c in paid}, "Undoing the edit keeps the runs.")


def _earlier(plan: Plan, now: Manifest, store: Store) -> list[Manifest]:
    """The stored study. If its name is new, those that it may be, going by what their objectives are called."""
    if own := stored_manifest(store, plan.name):
        return [own]
    titles = set(now.problems.titles.values())
    like = [manifest for manifest in stored_manifests(store) if is_like_study(manifest, plan)]
    return [m for m in like if not m.problems.titles or titles.intersection(m.problems.titles.values())]


def _begun(then: Manifest, store: Store) -> list[Entry]:
    charged = StoreJournal(store, then.name).charges()
    models = [entry for entry in then.entries if entry.kind == "model"]
    return [entry for entry in models if charged or entry.tuned or any(map(store.cases, entry.keys.values()))]


def _edited(then: Manifest, now: Manifest, ignored: set[str]) -> bool:
    """The keys of the `ignored` labels may have changed for other reasons."""
    if (then.suite_key, then.problems.bounded) != (now.suite_key, now.problems.bounded):
        return True
    if any(now.objective_values.get(at, value) != value for at, value in then.objective_values.items()):
        return True
    # An edit that no trial shows changes only the ends of keys; see `Revision.renewed`.
    stored = record_keys(then.entries)
    new = record_keys(entry for entry in now.entries if entry.label not in ignored) - stored
    return not {key[:12] for key in new}.isdisjoint(key[:12] for key in stored)

"""Finding what stood for a contestant in stored studies, whatever it and they were called."""

from ....controllers.llm.client.model import OF_CONNECTION
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...results.manifest import Entry, Manifest, stored_manifest


def stored_manifests(store: Store) -> list[Manifest]:
    return [manifest for name in store.study_names() if (manifest := stored_manifest(store, name))]


def is_like_study(manifest: Manifest, plan: Plan) -> bool:
    """Whether it is the plan's own, or may be that under another name."""
    then = manifest.seed, manifest.suite, manifest.algorithm["type"]
    now = plan.spec.seed, plan.suite.name, plan.algorithm.parameters()["type"]
    return manifest.name == plan.name or then == now


def is_like_contestant(entry: Entry, plan: Plan, contestant: Contestant) -> bool:
    """Whether they have the same parameters, apart from those that were tuned or that decide little."""
    now = plan.setting(contestant, plan.dimensions[0]).controller.parameters()
    then, free = next(iter(entry.parameters.values()), {}), {*OF_CONNECTION, "max_tokens"}
    if entry.tuned and contestant.preparation:
        free |= {name.partition(".")[0] for best in entry.tuned.best.values() for name in best}
    if "deployment" in now:
        free.add("base_url")
    return all(now.get(name) == then.get(name) for name in (now.keys() | then.keys()) - free)

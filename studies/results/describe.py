"""From a plan to the description that is stored with its results."""

from ...platform.digests import digest
from ..design.contestants import Contestant
from ..design.plan import Plan
from .manifest import Entry, Manifest, installed_versions


def describe(plan: Plan) -> Manifest:
    spec = plan.spec
    return Manifest(
        name=plan.name,
        seed=spec.seed,
        budgets={dimension: spec.budget_in(dimension) for dimension in plan.dimensions},
        target=spec.target,
        repetitions=spec.repetitions,
        algorithm=plan.algorithm.parameters(),
        arenas={dimension: plan.algorithm.arena(dimension, plan.suite) for dimension in plan.dimensions},
        suite=plan.suite.name,
        problems=plan.suite.facts(),
        suite_key=digest(plan.suite.identity()),
        objective_values={k: v for each in plan.revisions.values() for k, v in each.objective_values.items()},
        maximise=plan.suite.maximise,
        functions=list(plan.functions),
        instances=list(spec.problems.instances),
        entries=[_entry(plan, contestant) for contestant in plan.contestants],
        analysis=spec.analysis.between_labels(plan.families),
        best_classical=plan.best_classical,
        selection_race=plan.selection_race,
        versions=installed_versions(),
    )


def _entry(plan: Plan, contestant: Contestant) -> Entry:
    settings = {dimension: plan.setting(contestant, dimension) for dimension in plan.dimensions}
    first = settings[plan.dimensions[0]]
    return Entry(
        label=contestant.label,
        type=first.controller.type_label,
        kind=first.controller.role,
        traits=first.controller.traits,
        reads_budget=first.controller.reads_budget,
        family=contestant.family,
        factors={name: getattr(level, "__name__", level) for name, level in contestant.factors.items()},
        parameters={dimension: setting.controller.parameters() for dimension, setting in settings.items()},
        keys={} if contestant.awaits_preparation else {d: setting.key for d, setting in settings.items()},
        tuned=contestant.tuned,
        details=first.controller.details(first.arena),
    )

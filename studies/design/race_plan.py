"""Races as a study asks for them: checked, and with an identity, before anything is computed."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

from ...platform import limits
from ...platform.controller import Method
from ...platform.digests import digest
from ...platform.errors import InputError, located
from ...platform.parameters import dotted
from ...platform.runs import Setting
from ..tuning.rules import Rules
from ..tuning.space import SearchSpace, Values
from .analysis_spec import BEST_CLASSICAL
from .contestants import Contestant
from .plan import Plan
from .training import Training

VERSION = 1
"""Raise it whenever a race's outcome would change."""
FIRST_TEST, MAX_BLOCKS, MAX_RUNS = 11, 50, 5_000
_WIDTH, _WIDTH_ON_BITS = 16, 64  # rows at which a batch's fixed cost is about half of its whole


@dataclass(frozen=True, eq=False)
class RacePlan:
    label: str
    """For messages; no part of the identity."""
    space: SearchSpace
    training: Training
    rules: Rules
    setting: Callable[[Values, int], Setting]
    """A candidate's setting in one dimension."""
    known: dict[str, Values]
    """By the digest of their settings: a grid's distinct candidates, or the extremes of a space with ranges."""
    quick: bool
    """Whether a step of any of its runs is known to take only microseconds."""
    start: Values | None = None
    """The controller's defaults, if the space has ranges and holds them."""

    @cached_property
    def key(self) -> str:
        parts = dataclasses.asdict(self.training), dataclasses.asdict(self.rules), list(self.known)
        return digest([VERSION, self.space.identity(), self.start, *parts])

    @property
    def sample(self) -> Setting:
        return self.setting(next(iter(self.known.values())), self.training.dimensions[-1])


@lru_cache(maxsize=256)
def plan_races(plan: Plan, contestant: Contestant) -> list[RacePlan]:
    """The races that tune a contestant, or `InputError` if they cannot work."""
    groups: dict[str, tuple[int, ...]] = {contestant.label: plan.dimensions}
    if plan.spec.tuning.per == "dimension":
        groups = {f"{contestant.label} in {dimension}-D": (dimension,) for dimension in plan.dimensions}
    with located(contestant.place), located("tune"):
        return [plan_race(plan, contestant, dimensions, label) for label, dimensions in groups.items()]


def plan_selection(plan: Plan, contestants: Iterable[Contestant]) -> tuple[RacePlan, dict[str, str]]:
    """The race for best-classical, and the label of each of its candidates.

    It has seeds of its own, since tuned controllers were chosen for doing well on the training seeds, and no
    more blocks than the comparison has runs.
    """
    by_key: dict[str, Contestant] = {}
    for contestant in sorted(contestants, key=lambda contestant: contestant.label):
        by_key.setdefault(digest([plan.setting(contestant, d).key for d in plan.dimensions]), contestant)

    def setting(values: Values, dimension: int) -> Setting:
        return plan.setting(by_key[values["controller"]], dimension, purpose="selection")

    training = Training.of(plan, plan.dimensions)
    quick = all(plan.setting(contestant, plan.dimensions[0]).quick for contestant in by_key.values())
    rules = _rules(plan, training, quick, share_batches=False)
    blocks = min(rules.max_blocks, max(rules.first_test, len(plan.cases) * len(plan.dimensions)))
    runs = min(plan.spec.tuning.max_runs or limits.RUNS, blocks * len(by_key))
    rules = dataclasses.replace(rules, max_blocks=blocks, max_runs=max(runs, len(by_key)))
    known = {key: {"controller": key} for key in sorted(by_key)}
    race = RacePlan(
        BEST_CLASSICAL, SearchSpace({"controller": tuple(known)}), training, rules, setting, known, quick
    )
    return race, {key: contestant.label for key, contestant in by_key.items()}


def most_race_runs(plan: Plan, candidates: int) -> tuple[int, int]:
    """The most runs of a selection between so many candidates, and of a race over ranges."""
    rules = _rules(plan, Training.of(plan, plan.dimensions), quick=True, share_batches=True)
    return min(plan.spec.tuning.max_runs or limits.RUNS, candidates * rules.max_blocks), rules.max_runs


def check_on_training(plan: Plan, controller: Method, training: Training) -> None:
    for function, instance in product(training.functions, {training.instances[0], training.instances[-1]}):
        controller.check_problem(plan.suite, function, instance)


def plan_race(plan: Plan, contestant: Contestant, dimensions: tuple[int, ...], label: str) -> RacePlan:
    def setting(values: Values, dimension: int) -> Setting:
        return plan.setting(contestant, dimension, values, purpose="training")

    space = SearchSpace.read(
        _table(plan, contestant, dimensions[0]),
        lambda values: values | dotted(setting(values, dimensions[0]).controller.parameters()),
    )
    if space.is_grid:
        limits.check_limit(int(space.size), limits.GRID, "candidates in a grid")
    training, known, batch_keys = Training.of(plan, dimensions), {}, set()
    for values in space.extremes():
        settings = [setting(values, dimension) for dimension in dimensions]
        known.setdefault(digest([each.key for each in settings]), values)
        if (batch_key := settings[0].controller.batch_key()) not in batch_keys:
            batch_keys.add(batch_key)
            check_on_training(plan, settings[0].controller, training)
    if len(known) < 2:
        raise InputError("there is only one candidate; give more values, or fix the parameter outside tune")

    quick = setting(next(iter(known.values())), dimensions[0]).quick
    rules = _rules(plan, training, quick, share_batches=len(batch_keys) == 1)
    cap, fewest = plan.spec.tuning.max_runs, len(known) if space.is_grid else 2
    if cap is not None and cap < fewest * rules.first_test:
        raise InputError(
            f"{fewest * rules.first_test:,} runs are needed for {fewest:,} candidates to reach the first test "
            f"after {rules.first_test} blocks, but tuning.max_runs is {cap:,}"
        )
    if space.is_grid:
        whole = len(known) * rules.max_blocks
        rules = dataclasses.replace(rules, max_runs=min(cap or whole, whole))
        limits.check_limit(rules.max_runs, limits.RUNS, "runs in a race")
        return RacePlan(label, space, training, rules, setting, known, quick)
    defaults = dotted(setting({}, dimensions[0]).controller.parameters())
    start = {name: defaults[name] for name in space.axes} if space.holds(defaults) else None
    return RacePlan(label, space, training, rules, setting, known, quick, start)


def _table(plan: Plan, contestant: Contestant, dimension: int) -> object:
    """The `tune` table. What the study fixes drops out of a default space."""
    if isinstance(contestant.tune, dict) and (fixed := contestant.tune.keys() & dotted(contestant.given)):
        raise InputError(f"{min(fixed)} is also fixed in the controller's table; remove one of the two")
    if contestant.tune is not True:
        return contestant.tune
    controller = contestant.build(contestant.given)
    space = controller.default_space(plan.algorithm.arena(dimension, plan.suite))
    if free := {name: axis for name, axis in space.items() if name not in dotted(contestant.given)}:
        return free
    cause = (
        f"the study fixes {', '.join(space)}" if space else f"{controller.type_label} has no default space here"
    )
    raise InputError(
        f"true leaves nothing to tune, since {cause}; name the values, as in tune = {{ name = [1, 2] }}"
    )


def _rules(plan: Plan, training: Training, quick: bool, share_batches: bool) -> Rules:
    """Those of a race over ranges. A grid and a selection have another `max_runs`."""
    tuning, functions, dimensions = plan.spec.tuning, len(training.functions), len(training.dimensions)
    max_blocks = tuning.max_blocks or max(MAX_BLOCKS, 2 * functions * dimensions, tuning.first_test or 0)
    first_test = tuning.first_test or min(max(FIRST_TEST, functions), max_blocks)
    width = _WIDTH_ON_BITS if plan.suite.binary else _WIDTH
    width = width * dimensions if quick else 1
    max_runs = tuning.max_runs or max(MAX_RUNS, 20 * first_test)
    return Rules(first_test, max_blocks, tuning.confidence, max_runs, width, share_batches)

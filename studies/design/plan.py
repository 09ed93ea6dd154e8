"""A study, checked in full: every run that it asks for is known to be computable."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from ...platform.algorithms.base import Algorithm
from ...platform.cases import Case
from ...platform.parameters import overlaid
from ...platform.problems.base import Suite
from ...platform.runs import Revision, Run, Setting
from ...platform.user_code.folder import StudyFolder
from ...tracking.store import Store
from .contestants import Contestant
from .labels import matching
from .spec import StudySpec


@dataclass(frozen=True, eq=False)
class Plan:
    spec: StudySpec
    table: Mapping[str, Any]
    """The study as the user wrote it."""
    folder: StudyFolder
    """Has the user's files as they were read, once, when the plan was made."""
    algorithm: Algorithm
    suite: Suite
    functions: tuple[int, ...]
    contestants: tuple[Contestant, ...]
    source: Path | None = None
    """The study file or script that defines it, if there is one."""
    best_classical: str | None = None
    """The label of the controller without a model that did best on the training problems."""
    selection_race: str | None = None
    """The key of the race that chose it."""
    revisions: Mapping[tuple[str, int], Revision] = field(default_factory=dict)
    """By label and dimension, once the plan has met its store."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def dimensions(self) -> tuple[int, ...]:
        return self.spec.problems.dimensions

    @property
    def families(self) -> dict[str, str]:
        """For each label, the table that it came from."""
        return {contestant.label: contestant.family for contestant in self.contestants}

    @cached_property
    def cases(self) -> list[Case]:
        """The runs of each contestant in each dimension."""
        grid = product(self.functions, self.spec.problems.instances, range(self.spec.repetitions))
        return [Case(*case) for case in grid]

    def setting(
        self,
        contestant: Contestant,
        dimension: int,
        candidate: Mapping[str, Any] | None = None,
        purpose: str = "test",
    ) -> Setting:
        """The contestant's setting, with the `candidate` values of its parameters or else the tuned ones."""
        if candidate is None:
            candidate = contestant.tuned.best[dimension] if contestant.tuned else {}
        spec, arena = self.spec, self.algorithm.arena(dimension, self.suite)
        controller = contestant.build(overlaid(contestant.given, candidate)).resolve(arena)
        budget, revision = spec.budget_in(dimension), self.revisions.get((contestant.label, dimension), Revision())
        return Setting(
            self.algorithm, controller, self.suite, dimension, budget, spec.target, spec.seed, purpose, revision
        )

    def settings(self, contestant: Contestant, purpose: str = "test") -> list[Setting]:
        """One for each dimension."""
        return [self.setting(contestant, dimension, purpose=purpose) for dimension in self.dimensions]

    def missing_runs(self, contestant: Contestant, store: Store) -> list[Run]:
        """The contestant's runs that the store does not have."""
        missing = []
        for setting in self.settings(contestant):
            finished = {} if contestant.awaits_preparation else store.cases(setting.key)
            missing += [Run(setting, case) for case in self.cases if case not in finished]
        return missing

    def select(self, patterns: Sequence[str]) -> list[Contestant]:
        """The contestants whose label or family matches a pattern; all of them if there is none."""
        chosen = matching(self.families, patterns)
        return [contestant for contestant in self.contestants if contestant.label in chosen]

    def updated(self, *contestants: Contestant, **changes: Any) -> "Plan":
        """A copy in which these contestants replace those with their labels."""
        by_label = {contestant.label: contestant for contestant in (*self.contestants, *contestants)}
        return dataclasses.replace(self, contestants=tuple(by_label.values()), **changes)

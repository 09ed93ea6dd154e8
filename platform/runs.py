"""What a run is, and the identity that its result is stored under."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .algorithms.base import Algorithm
from .arena import Arena
from .cases import Case
from .controller import Method
from .digests import digest
from .problems.base import Suite
from .scores import BBOB_FLOOR, floor_of


@dataclass(frozen=True, eq=False)
class Revision:
    """Tells apart runs that a study and its code describe alike."""

    subject: str = ""
    """Whose it is."""
    tag: str = ""
    """Stands for what users' code gave, and for the files that it read."""
    fresh: str = ""
    """The mark of the last `--fresh`."""
    objective_values: Mapping[str, str] = field(default_factory=dict)
    """What a user's objectives gave at fixed points."""

    def renewed(self, key: str) -> str:
        """Keys keep their beginnings, and so their order, on which random draws in the analysis depend."""
        return key[:12] + digest([key, self.tag, self.fresh])[:12] if self.tag or self.fresh else key


@dataclass(frozen=True, eq=False)
class Setting:
    """All that decides a run's result, apart from its function, instance and repetition."""

    algorithm: Algorithm
    controller: Method
    suite: Suite
    dimension: int
    budget: int
    target: float | None
    seed: int
    purpose: str = "test"
    """Runs made for another purpose, such as "training", get other random streams."""
    revision: Revision = field(default_factory=Revision)

    @cached_property
    def arena(self) -> Arena:
        return self.algorithm.arena(self.dimension, self.suite)

    @property
    def quick(self) -> bool:
        """Whether a step of its runs is known to take only microseconds. Users' code and models may be slow."""
        return self.algorithm.quick and self.controller.quick and self.suite.quick

    @property
    def floor(self) -> float:
        return floor_of(self.target, self.suite.floor)

    @cached_property
    def key_without_budget(self) -> str:
        """Shared by settings whose runs are the same for as long as both last."""
        return self.revision.renewed(self._as_written)

    @cached_property
    def journal_key(self) -> str:
        """What a model's replies are kept under. It outlasts a longer budget, and a new way to read them."""
        identity = {name: value for name, value in self.controller.identity().items() if name != "reading"}
        identity |= {"budget": self.budget} if self.controller.reads_budget else {}
        return self.revision.renewed(self._key_with(identity))

    @cached_property
    def _as_written(self) -> str:
        return self._key_with(self.controller.identity())

    def _key_with(self, controller: Mapping[str, Any]) -> str:
        return digest(
            {
                "algorithm": self.algorithm.identity(),
                "controller": controller,
                "suite": self.suite.identity(),
                "dimension": self.dimension,
                "seed": self.seed,
                "purpose": self.purpose,
                **({"bounded": True} if self.suite.bounded else {}),
            }
        )

    @cached_property
    def key(self) -> str:
        parts: list[object] = [self._as_written, self.budget, self.target]
        if self.floor != floor_of(self.target, BBOB_FLOOR) or self.suite.noisy:
            parts += self.floor, self.suite.final_evaluations
        return self.revision.renewed(digest(parts))


class Run(NamedTuple):
    setting: Setting
    case: Case

    @property
    def id(self) -> str:
        return self.case.within(self.setting.key)

    @property
    def journal_id(self) -> str:
        """What its model calls are charged to."""
        return self.case.within(self.setting.journal_key)

    @property
    def seed(self) -> str:
        """The text that the run's random streams derive from. The controller is no part of it."""
        setting = self.setting
        return self.case.within(f"{setting.seed}-{setting.purpose}-{setting.suite.name}-d{setting.dimension}")

"""The contract of work that is done before a contestant's runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ....controllers.llm.client.model import Model
from ....platform.calls import Prompt
from ....platform.runs import Run, Setting
from ....tracking.store import Store
from ...design.contestants import Contestant
from ...design.plan import Plan
from ...tuning.summary import Tuned
from ..executor import UNTOLD, Tally
from ..resources import Resources


class Score(Protocol):
    def __call__(self, runs: Sequence[Run], tally: Tally = UNTOLD, spare: Iterable[Run] = ()) -> np.ndarray:
        """The scores of runs of one method, from its executor and on a fair share of the workers.

        Workers that slow runs would leave idle take the first `spare` runs, whose scores go only to the tally.
        """
        ...


class PlannedCalls(NamedTuple):
    """A conversation that a preparation will open with `resources.models.conversation`."""

    llm: Model
    key: str
    prompts: Sequence[Prompt]
    """Of a usual size, one for each call that it may make."""


class Preparation(ABC):
    """Finds values for some of a contestant's parameters, on training problems. Making one computes nothing."""

    key: str
    """A digest of all that decides the result. Twins under two labels share it, and so the work."""
    doing: str
    """For messages, such as "racing for dmab"."""
    most_runs: int

    @classmethod
    @abstractmethod
    def of(cls, plan: Plan, contestant: Contestant) -> Sequence[Self]:
        """What the contestant needs. Each gives the values for some of the study's dimensions."""

    @property
    @abstractmethod
    def settings(self) -> list[Setting]:
        """Settings that stand for all that it may run, for estimates and checks."""

    @property
    def sample(self) -> Setting:
        """One of them in the largest dimension, which tells how long the work takes."""
        return max(self.settings, key=lambda setting: setting.dimension)

    @property
    def most_evaluations(self) -> int:
        return self.most_runs * self.sample.budget

    @property
    def planned_calls(self) -> Sequence[PlannedCalls]:
        """Its calls to a model outside any run, for the estimate and the check of the cap."""
        return ()

    @abstractmethod
    def recall(self, store: Store) -> Tuned | None:
        """The result, if an earlier `run` left it in the store."""

    @abstractmethod
    def run(self, score: Score, resources: Resources) -> Tuned:
        """Do or resume the work, keep it in the store, and return the values with the effort that they took."""

    @classmethod
    def surroundings(cls) -> AbstractContextManager[Any]:
        """Imports and settings of the whole process, entered once around all that run side by side."""
        return nullcontext()

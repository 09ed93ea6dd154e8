"""The contract between the loop and whatever steers it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from .algorithms.base import Search
from .arena import Arena
from .calls import Conversation
from .errors import InputError
from .knobs import RealKnob
from .parameters import Parameters
from .problems.base import Suite
from .roles import Role, Trait
from .signals import Read
from .streams import Streams
from .user_code.folder import StudyFolder

Space = Mapping[str, Any]
"""What to tune, as in a study file: for each parameter a list, or a table with `low`, `high` and `log`."""


class Steering(Protocol):
    """A controller at work on a batch of runs, with one array row per run.

    Evaluations count from 1. The arrays are reused, so copy whatever must be kept.
    """

    def choose(self, evaluation: int) -> np.ndarray:
        """The choices for this evaluation's offspring, as floats: a row for each run, a column for each knob.

        It is called at every evaluation, but only the choices of the `deciding` runs are taken. So that a run
        does not depend on its batch, draw random numbers whichever runs are deciding.
        """
        ...

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        """Learn the costs of the offspring and of its parent. Lower is better; infinity is a failure."""
        ...


@dataclass(frozen=True)
class Context:
    """What a controller is given when a batch starts."""

    arena: Arena
    streams: Streams
    live: np.ndarray
    """False for the runs that have ended. Updated in place."""
    deciding: np.ndarray
    """During `choose`, the runs whose choice will be taken: all, or those that begin a generation."""
    signals: Callable[[], Read]
    """Call it when the steering starts, for the function that reads signals."""
    applied: Callable[[], np.ndarray]
    """During `observe`, the choices that made the offspring."""
    genotypes: Callable[[], tuple[np.ndarray, np.ndarray]]
    """During `observe`, the parents and their offspring."""
    search: Search | None = None
    """The algorithm's whole state. Only an oracle gets it."""
    conversations: Sequence[Conversation] = ()
    """For a controller that calls a model, one for each run."""


class Method(Parameters, ABC):
    """The parameters of what a study compares. They drive validation, help, tuning, identity and tracking."""

    type_name: ClassVar[str]
    traits: ClassVar[tuple[Trait, ...]] = ()
    version: ClassVar[int] = 1
    """Raise it whenever results would change."""
    per_row: ClassVar[frozenset[str]] = frozenset()
    """The parameters that may differ between the rows of one batch."""
    example: ClassVar[Mapping[str, Any]] = {}
    """Values for the required parameters, with which `platform controllers` finds the other defaults."""
    quick: ClassVar[bool] = True
    """Whether a decision is known to take only microseconds."""
    preparation: ClassVar[str | None] = None
    """The kind of work, such as a training, that finds some of its parameters before its runs."""

    @property
    @abstractmethod
    def role(self) -> Role: ...

    @property
    def calls_model(self) -> bool:
        """Whether its runs call a model, and so must stay in the process that has the cap and the journal."""
        return False

    @property
    def reads_budget(self) -> bool:
        """Whether a run may differ from the beginning of a longer one."""
        return False

    @classmethod
    def from_study(cls, table: Mapping[str, Any], folder: StudyFolder) -> Self:
        """Validate a study's table. A file that it names is read through `folder`."""
        return cls.from_table(table)

    def resolve(self, arena: Arena) -> Self:
        """Fill in the defaults that depend on the arena, or raise `InputError` if it cannot steer there."""
        return self

    def check_problem(self, suite: Suite, function: int, instance: int) -> None:
        """Raise `InputError` if the controller is not defined on this problem."""

    def default_space(self, arena: Arena) -> Space:
        """What `tune = true` searches."""
        return {}

    def parameters(self) -> dict[str, Any]:
        """The parameters as a study file would give them."""
        return self.model_dump(mode="json", exclude_none=True)

    def identity(self) -> Mapping[str, Any]:
        """Everything about the controller that decides a run's result."""
        return {"type": self.type_name, "version": self.version, **self.parameters()}

    @property
    def type_label(self) -> str:
        """The type as it is shown."""
        return self.type_name

    def details(self, arena: Arena) -> dict[str, Any]:
        """What is stored with a study beside the parameters, such as a prompt's template."""
        return {}

    def batch_key(self) -> Hashable:
        """Controllers with equal keys can share a batch."""
        return repr({key: value for key, value in self.identity().items() if key not in self.per_row})

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which parameters that are still None take these values."""
        return self.model_copy(update={k: v for k, v in defaults.items() if getattr(self, k) is None})

    def bytes_per_run(self, arena: Arena) -> int:
        """The memory that one run's state takes, where that can be much."""
        return 0


class Controller(Method):
    """A method that steers the study's algorithm."""

    @property
    def role(self) -> Role:
        return "model" if self.calls_model else "classical"

    @classmethod
    @abstractmethod
    def steer(cls, rows: Sequence[Any], context: Context) -> Steering:
        """Start steering a batch. `rows` holds each run's resolved controller, of this class."""

    def require_step_size(self, arena: Arena) -> RealKnob:
        """The one steered knob, which must be a step size."""
        knob = arena.knobs[0]
        if arena.knob_names != ["sigma"] or knob.kind != "real":
            steered = " and ".join(arena.knob_names)
            raise InputError(f"{self.type_name} sets the step size sigma alone, but the study steers {steered}")
        return knob

    def require_parents(self, arena: Arena) -> None:
        if arena.per_generation:
            raise InputError(
                f"{self.type_name} compares each offspring with its own parent, but offspring of the "
                f"{arena.algorithm} have none"
            )


def column(rows: Sequence[Method], parameter: str, dtype: type = float) -> np.ndarray:
    """One parameter's value in each row of a batch."""
    return np.array([getattr(row, parameter) for row in rows], dtype=dtype)

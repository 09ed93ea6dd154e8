"""The contract between the loop and an evolutionary algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from ..errors import unknown_name
from ..evaluation import Evaluator
from ..knobs import Arena
from ..parameters import Parameters
from ..problems import Suite
from ..streams import Streams


class Search(ABC):
    """A batch of runs of one algorithm, with one array row per run."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.parent_cost = np.full(len(evaluator.live), np.inf)
        """The cost of the latest offspring's parent."""
        self.child_cost = np.full(len(evaluator.live), np.inf)
        """The cost of the latest point evaluated."""

    @abstractmethod
    def found(self, member: int) -> None:
        """Draw and evaluate one member of the first population."""

    @abstractmethod
    def vary(self, choice: np.ndarray) -> None:
        """Make and evaluate one offspring with each run's choice."""

    @abstractmethod
    def select(self) -> None:
        """Let the latest offspring compete."""

    def genotypes(self) -> tuple[np.ndarray, np.ndarray]:
        """The latest offspring's parents and the offspring themselves, on real-valued problems."""
        raise NotImplementedError


class Algorithm(Parameters, ABC):
    """An algorithm's parameters."""

    type_name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it whenever results would change."""
    binary: ClassVar[bool] = False

    @abstractmethod
    def arena(self, dimension: int, suite: Suite) -> Arena: ...

    @abstractmethod
    def search(self, evaluator: Evaluator, streams: Streams) -> Search: ...

    def start_points(self, evaluator: Evaluator, streams: Streams) -> np.ndarray:
        """The point that each run evaluates first."""
        return next(uniform_points(evaluator, streams))

    def bytes_per_run(self, dimension: int) -> int:
        """Roughly the memory that one run's state and noise take."""
        return 400 * dimension

    def parameters(self) -> dict[str, Any]:
        return {"type": self.type_name, **self.model_dump(mode="json")}

    def identity(self) -> Mapping[str, Any]:
        return {"version": self.version, **self.parameters()}


def uniform_points(evaluator: Evaluator, streams: Streams) -> Iterator[np.ndarray]:
    """Yield, again and again, one point per run that is uniform in its problem's box."""
    lower, upper = (np.array([getattr(p, end) for p in evaluator.problems]) for end in ("lower", "upper"))
    return (lower + (upper - lower) * draws for draws in streams.uniform("start", evaluator.dimension))


def check_operators(names: Sequence[str], known: Sequence[str]) -> None:
    """Raise `ValueError` unless `names` are some of `known`, each once."""
    for name in names:
        if name not in known:
            raise ValueError(unknown_name("operator", name, known))
    if not names or len(set(names)) < len(names):
        raise ValueError("name at least one operator, and each only once")

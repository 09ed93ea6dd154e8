"""A user's algorithm: a plain ask-and-tell class for one run, lifted to a batch."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict, PrivateAttr

from .. import limits
from ..arena import COMMON_SIGNALS, Arena
from ..digests import spelled_alike
from ..errors import EvosteerError, InputError, located
from ..evaluation import Evaluator
from ..knobs import Knob
from ..problems.base import Suite
from ..streams import Streams
from ..text import printable
from ..user_code.arguments import Arguments
from ..user_code.code import UserCode, explain, showing_users_line
from . import populations
from .base import Algorithm, Search
from .declared_knobs import DeclaredKnob, check_name, read_knobs
from .generations import GenerationSearch

_SUPPLIED = ("lower", "upper", "start", "dimension", "rng")


class OwnAlgorithm(Algorithm):
    """The class declares `knobs`, makes a generation in `ask(**knobs)` and learns its costs in `tell(costs)`."""

    model_config = ConfigDict(arbitrary_types_allowed=True)
    type_name: ClassVar[str] = "own"
    binary: ClassVar[bool | None] = None
    quick: ClassVar[bool] = False

    code: UserCode
    values: dict[str, Any]
    wanted: list[str]
    declared: list[DeclaredKnob]
    title: str
    description: str
    _arenas: dict[tuple[int, bool], Arena] = PrivateAttr(default_factory=dict)

    @classmethod
    def load(cls, code: UserCode, table: Mapping[str, Any]) -> Self:
        """`table` is the study's `[algorithm]`, without its type."""
        kind = code.definition
        if not isinstance(kind, type) or not all(callable(getattr(kind, name, None)) for name in ("ask", "tell")):
            raise InputError(f"{code.name} must be a class with knobs, ask(self, …) and tell(self, costs)")
        with located(f"{code.name}: knobs"):
            declared = read_knobs(getattr(kind, "knobs", None))
        try:
            inspect.signature(kind.ask).bind(None, **{each.knob.name: None for each in declared})
        except TypeError as error:
            raise InputError(f"{code.name}: ask must take each knob by its name: {error}") from None
        arguments = Arguments(kind, _SUPPLIED)
        parameters = {name: value for name, value in table.items() if name != "steer"}
        fields = {"code": code, "values": arguments.validate(parameters), "wanted": arguments.wanted}
        description = printable(" ".join((inspect.getdoc(kind) or "").split("\n\n")[0].split()))
        fields |= {"declared": declared, "title": printable(kind.__name__), "description": description}
        return cls.from_table(fields | ({"steer": table["steer"]} if "steer" in table else {}))

    def __hash__(self) -> int:
        return hash(self._identity_text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OwnAlgorithm) and self._identity_text == other._identity_text

    @property
    def _identity_text(self) -> str:
        return repr(self.identity())

    def knobs(self, dimension: int) -> Sequence[Knob]:
        return [each.knob for each in self.declared]

    def steered_by_default(self) -> tuple[str, ...]:
        return tuple(each.knob.name for each in self.declared)

    def arena(self, dimension: int, suite: Suite) -> Arena:
        if (key := (dimension, suite.binary)) not in self._arenas:
            signals = {"diversity": populations.DIVERSITY}
            signals |= dict.fromkeys(self._signal_names(dimension, suite), "a signal of the algorithm's own")
            self._arenas[key] = Arena(
                algorithm=f"{self.title} algorithm",
                description=self.description,
                knobs=self.steered(dimension),
                dimension=dimension,
                maximise=suite.maximise,
                founders=0,
                generation_size=None,
                per_generation=True,
                signals=signals,
            )
        return self._arenas[key]

    def search(self, arena: Arena, evaluator: Evaluator, streams: Streams) -> Search:
        return OwnSearch(self, arena, evaluator, streams)

    def bytes_per_run(self, dimension: int) -> int:
        """The size of its generations is not known beforehand."""
        return 8 * dimension * limits.POPULATION

    def parameters(self) -> dict[str, Any]:
        values = {name: value for name, value in self.values.items() if value is not None}
        return {"type": self.code.name, **({"steer": list(self.steer)} if self.steer else {}), **values}

    def identity(self) -> Mapping[str, Any]:
        code = self.type_name, self.version, self.code.fingerprint
        return {"type": code, "steer": self.steer, "values": spelled_alike(self.values)}

    def start_run(self, lower: np.ndarray, upper: np.ndarray, start: np.ndarray, rng: np.random.Generator) -> Any:
        """The user's object for one run."""
        offered = {"lower": lower.copy(), "upper": upper.copy(), "dimension": len(lower), "rng": rng}
        offered["start"] = start.astype(int if start.dtype == np.uint8 else float)
        with showing_users_line(f"{self.code.name} failed"):
            return self.code.definition(**Arguments.for_one_run(self.values, self.wanted, offered))

    def _signal_names(self, dimension: int, suite: Suite) -> list[str]:
        """Those of an object that is made for the purpose, in the unit box."""
        if not hasattr(self.code.definition, "signals"):
            return []
        start = np.zeros(dimension, np.uint8) if suite.binary else np.full(dimension, 0.5)
        trial = self.start_run(np.zeros(dimension), np.ones(dimension), start, np.random.default_rng(0))
        with showing_users_line(f"{self.code.name}.signals failed before the first generation", InputError):
            names = list(trial.signals().keys())
        with located(f"{self.code.name}: signals"):
            for name in names:
                check_name(name, taken=[*COMMON_SIGNALS, *(each.knob.name for each in self.declared)])
        return names


class OwnSearch(GenerationSearch):
    def __init__(self, algorithm: OwnAlgorithm, arena: Arena, evaluator: Evaluator, streams: Streams) -> None:
        super().__init__(arena, evaluator)
        evaluator.mirrors = True
        self._algorithm, self._name, self._signals = algorithm, algorithm.code.name, arena.signals
        self._steered = [each for each in algorithm.declared if each.knob in arena.knobs]
        self._fixed = {each.knob.name: each.initial for each in algorithm.declared if each not in self._steered}
        starts, generators = algorithm.start_points(evaluator, streams), streams.generators("mutation")
        self._objects = list(map(algorithm.start_run, *evaluator.box, starts, generators))
        self._signal_values: dict[str, np.ndarray] = {}

    def ask(self, rows: np.ndarray, choice: np.ndarray) -> None:
        for row, values in zip(rows.tolist(), choice[rows].tolist(), strict=True):
            knobs = {each.knob.name: each.value(value) for each, value in zip(self._steered, values, strict=True)}
            try:
                returned = self._objects[row].ask(**self._fixed, **knobs)
            except (Exception, SystemExit) as error:
                raise explain(error, f"{self._name} failed") from None
            points = self._checked(returned)
            self.make_room(len(points))
            self.points[row, : len(points)], self.sizes[row] = points, len(points)

    def tell(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            try:
                self._objects[row].tell(self.costs[row, : self.sizes[row]].copy())
            except (Exception, SystemExit) as error:
                raise explain(error, f"{self._name} failed") from None
        if self._signal_values:
            self._read_signals(rows)

    def follow_signals(self) -> None:
        """They are read now, and after each generation."""
        self._signal_values = {name: np.zeros(len(self._objects)) for name in self._signals}
        self._read_signals(np.arange(len(self._objects)))

    def signal(self, name: str) -> np.ndarray:
        return self._signal_values[name]

    def _read_signals(self, rows: np.ndarray) -> None:
        lower, upper = self.evaluator.box
        for row in rows.tolist():
            values = {"diversity": populations.UNIFORM_DIVERSITY}
            if self.generations[row]:
                members, width = self.points[row, : self.sizes[row], np.newaxis], upper[[row]] - lower[[row]]
                values["diversity"] = populations.diversities(members.astype(float), width).item()
            with showing_users_line(f"{self._name}.signals failed"):
                values |= {
                    name: float(value) for name, value in getattr(self._objects[row], "signals", dict)().items()
                }
            if values.keys() != self._signals.keys():
                raise EvosteerError(f"{self._name}.signals must give the same names from the start on")
            for name, value in values.items():
                self._signal_values[name][row] = value

    def _checked(self, returned: Any) -> np.ndarray:
        dimension, wanted = self.evaluator.dimension, f"{self._name}.ask must return one or more points"
        try:
            points = np.asarray(returned)
        except ValueError:
            raise EvosteerError(f"{wanted} of equal length") from None
        if points.dtype.kind not in "biuf":
            raise EvosteerError(f"{wanted} of real numbers, not {returned!r:.80}")
        if points.ndim != 2 or points.shape[1] != dimension or not len(points):
            raise EvosteerError(
                f"{wanted}, as rows of {dimension} numbers, not the shape {points.shape}; return a single point "
                "x as [x]"
            )
        if len(points) > limits.POPULATION:
            raise EvosteerError(f"{wanted}, and at most {limits.POPULATION:,}, not {len(points):,}")
        if self.evaluator.suite.binary and not ((points == 0) | (points == 1)).all():
            raise EvosteerError(f"{wanted} of 0s and 1s, since these problems take bit strings")
        return points

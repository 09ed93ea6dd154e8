"""A user's controller: a plain class for one run, lifted to a batch."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numba import njit
from pydantic import ConfigDict

from ..platform.controller import Context, Controller, Space, Steering
from ..platform.errors import EvosteerError, InputError, unknown_name
from ..platform.knobs import Arena, Operators
from ..platform.user_code.arguments import Arguments, spelled_alike
from ..platform.user_code.code import UserCode, explain, showing_users_line


class UsersOwn(Controller):
    """What users' controllers and optimisers share: code, and parameters read from its signature."""

    model_config = ConfigDict(arbitrary_types_allowed=True)
    quick: ClassVar[bool] = False
    supplied: ClassVar[tuple[str, ...]]
    """The arguments that the platform passes, to code that asks for them by name."""
    positional: ClassVar[int] = 0
    """How many arguments come before those."""

    code: UserCode
    values: dict[str, Any]
    wanted: list[str]

    @classmethod
    def check_subject(cls, code: UserCode) -> None:
        """Raise `InputError` if the code has the wrong shape."""

    @property
    def type_label(self) -> str:
        return self.code.name

    def default_space(self, arena: Arena) -> Space:
        return getattr(self.code.subject, "space", {})

    def parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if value is not None}

    def identity(self) -> Mapping[str, Any]:
        return {"type": self.batch_key(), "values": spelled_alike(self.values)}

    def batch_key(self) -> Hashable:
        return self.type_name, self.version, self.code.fingerprint

    def files(self) -> list[Path]:
        return self.code.files()

    def arguments(self, **offered: Any) -> dict[str, Any]:
        """The keyword arguments for one run."""
        return copy.deepcopy(self.values) | {name: offered[name] for name in self.wanted}


class OwnType:
    """Builds controllers of one piece of user code."""

    def __init__(self, kind: type[UsersOwn], reference: Any, folder: Path) -> None:
        self._kind, self._code = kind, UserCode(reference, folder)
        kind.check_subject(self._code)
        self._arguments = Arguments(self._code.subject, kind.supplied, kind.positional)
        self.required = self._arguments.required

    def build(self, table: Mapping[str, Any]) -> Controller:
        return self._kind(code=self._code, values=self._arguments.validate(table), wanted=self._arguments.wanted)


class OwnController(UsersOwn):
    type_name: ClassVar[str] = "own"
    supplied: ClassVar[tuple[str, ...]] = ("knob", "dimension", "rng")

    @classmethod
    def check_subject(cls, code: UserCode) -> None:
        methods = [getattr(code.subject, name, None) for name in ("choose", "observe")]
        if not isinstance(code.subject, type) or not all(map(callable, methods)):
            raise InputError(f"{code.name} must be a class with choose(self) and observe(self, parent, child)")

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        code, arena = rows[0].code, context.arena
        with showing_users_line(f"{code.name} failed"):
            objects = [
                code.subject(**row.arguments(knob=arena.knob, dimension=arena.dimension, rng=rng))
                for row, rng in zip(rows, context.streams.generators("own"), strict=True)
            ]
        return _Lifted(code.name, objects, context)


class _Lifted:
    def __init__(self, name: str, objects: list[Any], context: Context) -> None:
        knob = context.arena.knob
        self._name, self._objects, self._live = name, objects, context.live
        self._operators = knob.names if isinstance(knob, Operators) else None
        self._choice = np.zeros(len(objects), dtype=np.int64 if self._operators else float)
        self._rows: slice | np.ndarray = slice(None)
        self._running = objects

    def choose(self, evaluation: int) -> np.ndarray:
        if np.count_nonzero(self._live) < len(self._running):
            self._rows = np.flatnonzero(self._live)
            self._running = [self._objects[row] for row in self._rows]
        try:
            chosen = [controller.choose() for controller in self._running]
        except (Exception, SystemExit) as error:
            raise explain(error, f"{self._name} failed") from None
        try:
            self._choice[self._rows] = list(map(self._operators.index, chosen)) if self._operators else chosen
        except (TypeError, ValueError, OverflowError):
            raise self._refusal(chosen) from None
        if not _none_negative(self._choice):
            raise self._refusal(chosen)
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        outcomes = zip(self._running, parent[self._rows].tolist(), child[self._rows].tolist(), strict=True)
        try:
            for controller, parent_cost, child_cost in outcomes:
                controller.observe(parent_cost, child_cost)
        except (Exception, SystemExit) as error:
            raise explain(error, f"{self._name} failed") from None

    def _refusal(self, chosen: list[Any]) -> EvosteerError:
        if self._operators:
            wrong = next(str(name) for name in chosen if not isinstance(name, str) or name not in self._operators)
            problem = unknown_name("operator", wrong, self._operators)
            return EvosteerError(f"{self._name}.choose must return an operator's name: {problem}")
        wrong = next((step for step in chosen if not (isinstance(step, int | float) and step >= 0)), chosen[0])
        return EvosteerError(f"{self._name}.choose must return a step size of 0 or more, not {wrong!r}")


@njit(cache=True)
def _none_negative(choice: np.ndarray) -> bool:
    """NaN counts as negative."""
    valid = True
    for i in range(len(choice)):
        valid &= choice[i] >= 0
    return valid

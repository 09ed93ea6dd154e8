"""A user's controller: a plain class for one run."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import ConfigDict

from ..platform.arena import Arena
from ..platform.controller import Context, Controller, Method, Space, Steering
from ..platform.digests import spelled_alike
from ..platform.errors import InputError, located
from ..platform.user_code.arguments import Arguments
from ..platform.user_code.code import UserCode, showing_users_line
from ..platform.user_code.folder import StudyFolder
from .lifted import Lifted, RunSignals
from .llm.client.model import Model
from .llm.own_calls import RunModel


class UsersOwn(Method):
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
    def check_shape(cls, code: UserCode) -> None:
        """Raise `InputError` if the code has the wrong shape."""

    @property
    def type_label(self) -> str:
        return self.code.name

    def default_space(self, arena: Arena) -> Space:
        return getattr(self.code.definition, "space", {})

    @property
    def reads_budget(self) -> bool:
        return "signals" in self.wanted or "budget" in self.wanted

    def parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if value is not None}

    def identity(self) -> Mapping[str, Any]:
        return {"type": self.batch_key(), "values": spelled_alike(self.values)}

    def batch_key(self) -> Hashable:
        return self.type_name, self.version, self.code.fingerprint

    def arguments(self, **offered: Any) -> dict[str, Any]:
        """The keyword arguments for one run."""
        return Arguments.for_one_run(self.values, self.wanted, offered)


class OwnType:
    """Builds controllers of one piece of user code."""

    def __init__(self, kind: type[UsersOwn], reference: Any, folder: StudyFolder) -> None:
        self._kind, self._code, self._folder = kind, UserCode(reference, folder), folder
        kind.check_shape(self._code)
        self._arguments = Arguments(self._code.definition, kind.supplied, kind.positional)
        self.required = self._arguments.required
        self.asks_model = "llm" in self._arguments.wanted

    def build(self, table: Mapping[str, Any]) -> Method:
        fields: dict[str, Any] = {"code": self._code, "wanted": self._arguments.wanted}
        if self.asks_model:
            with located("llm"):
                if not isinstance(table.get("llm"), Mapping):
                    raise InputError(
                        'the class asks for a model; give it a table, such as llm = { model = "local" }'
                    )
                fields["llm"] = Model.from_study(table["llm"], self._folder).with_limits()
            table = {name: value for name, value in table.items() if name != "llm"}
        return self._kind(**fields, values=self._arguments.validate(table))


class OwnController(UsersOwn, Controller):
    type_name: ClassVar[str] = "own"
    supplied: ClassVar[tuple[str, ...]] = ("knob", "knobs", "signals", "dimension", "rng", "llm")

    llm: Model | None = None

    @property
    def calls_model(self) -> bool:
        return self.llm is not None

    def calls_in_run(self, arena: Arena, budget: int) -> None:
        """They cannot be foreseen."""

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | ({"llm": self.llm.parameters()} if self.llm else {})

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), **({"llm": self.llm.deciding_fields()} if self.llm else {})}

    @classmethod
    def check_shape(cls, code: UserCode) -> None:
        methods = [getattr(code.definition, name, None) for name in ("choose", "observe")]
        if not isinstance(code.definition, type) or not all(map(callable, methods)):
            raise InputError(f"{code.name} must be a class with choose(self) and observe(self, parent, child)")

    def resolve(self, arena: Arena) -> Self:
        if "knob" in self.wanted and len(arena.knobs) > 1:
            raise InputError(
                f"{self.code.name} asks for `knob`, but the study steers {' and '.join(arena.knob_names)}; "
                "ask for `knobs`, and return a dict from choose"
            )
        return self

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        code, arena = rows[0].code, context.arena
        if rows[0].llm and len(context.conversations) != len(rows):
            raise InputError(f"{code.name} calls a model, so it runs only within a study")
        read = context.signals() if "signals" in rows[0].wanted or rows[0].llm else None
        objects = []
        for number, (row, rng) in enumerate(zip(rows, context.streams.generators("own"), strict=True)):
            knobs, signals = dict(zip(arena.knob_names, arena.knobs, strict=True)), RunSignals(arena, read, number)
            llm = RunModel(context.conversations[number], partial(_spent, signals)) if row.llm else None
            offered = row.arguments(
                knob=arena.knobs[0], knobs=knobs, signals=signals, dimension=arena.dimension, rng=rng, llm=llm
            )
            with showing_users_line(f"{code.name} failed"):
                objects.append(code.definition(**offered))
        return Lifted(code.name, objects, context)


def _spent(signals: RunSignals) -> int:
    return int(signals.evaluations)

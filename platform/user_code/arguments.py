"""The parameters of a user's class or function, read from its signature."""

import copy
import inspect
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from types import GenericAlias
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ..errors import InputError, unknown_key
from ..text import refuse_control_characters

_LENIENT = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


class Arguments:
    """`supplied` names the arguments that the platform passes if they are asked for; the rest are parameters."""

    def __init__(self, definition: Any, supplied: Collection[str], skip: int = 0) -> None:
        signature = inspect.signature(definition)
        with suppress(NameError):  # a name that only the type checker imports
            signature = inspect.signature(definition, eval_str=True)
        listed = list(signature.parameters.values())[skip:]
        named = [p for p in listed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.wanted = [p.name for p in named if p.name in supplied]
        self.declared = {p.name: p for p in named if p.name not in supplied}
        self.required = [name for name, p in self.declared.items() if p.default is p.empty]
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in listed)
        self._adapters = {name: _adapter(_kind(p)) for name, p in self.declared.items()}

    def validate(self, table: Mapping[str, Any]) -> dict[str, Any]:
        """The table's values in their declared types, and the defaults that a study file could spell."""
        for name in self.required:
            if name not in table:
                raise InputError(f"{name}: this key is required")
        values = {name: p.default for name, p in self.declared.items() if _is_plain(p.default)}
        for name, value in table.items():
            if name not in self.declared and not self._takes_any:
                raise InputError(unknown_key(name, self.declared))
            if not _is_plain(value):
                raise InputError(f"{name}: expected a number, text, true or false, or a list or table of them")
            try:
                values[name] = self._adapters[name].validate_python([value])[0] if name in self.declared else value
            except ValidationError as error:
                raise InputError(
                    f"{name}: {error.errors()[0]['msg'].removeprefix('Input ')}, not {value!r}"
                ) from None
        refuse_control_characters(values)  # its defaults are shown too
        return values

    @staticmethod
    def for_one_run(
        values: Mapping[str, Any], wanted: Collection[str], offered: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The keyword arguments: a copy of the parameters, and what the code asks for of all that is offered."""
        return copy.deepcopy(dict(values)) | {name: offered[name] for name in wanted}


def _kind(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str):
        return parameter.annotation
    return {float: float, int: int | float, bool: bool, str: str}.get(type(parameter.default), Any)


def _adapter(kind: Any) -> TypeAdapter[Any]:
    listed: Any = GenericAlias(list, kind)  # a dataclass by itself would refuse the config
    return TypeAdapter(listed, config=_LENIENT)


def _is_plain(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True

"""Typed parameters, declared once, and readable messages when they are wrong."""

import ast
import inspect
import math
import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from .errors import InputError, unknown_key


def _no_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    return value


def canonical_name(value: Any) -> Any:
    """Read `One_Fifth` as `one-fifth`."""
    return re.sub(r"[_\s]", "-", value.strip().lower()) if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    """Read a lone value as a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def dotted(table: Mapping[str, Any]) -> dict[str, Any]:
    """The table, with each entry of its inner tables also under a name such as `value.F`."""
    inner = {name: dotted(value) for name, value in table.items() if isinstance(value, Mapping)}
    return dict(table) | {f"{name}.{key}": value for name, each in inner.items() for key, value in each.items()}


def overlaid(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the table with changes, where a name such as `value.F` reaches into an inner table."""
    result = dict(table)
    for name, value in changes.items():
        outer, dot, rest = str(name).partition(".")
        if dot:
            inner = result.get(outer)
            value = overlaid(inner if isinstance(inner, Mapping) else {}, {rest: value})
        result[outer] = value
    return result


Whole = Annotated[int, BeforeValidator(_no_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_no_boolean)]
Real = Annotated[float, BeforeValidator(_no_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_no_boolean)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(_no_boolean)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(_no_boolean)]
AnyCase = BeforeValidator(canonical_name)
Name = Annotated[str, AnyCase]
UNLESS_NONE = Field(exclude_if=lambda value: value is None)
"""For an algorithm's parameter that is no part of a run's identity until it is set."""


class Parameters(BaseModel):
    """An immutable table of a study file. A field's docstring is its help text."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, Mapping):
            for key in table:
                if key not in cls.model_fields:
                    raise ValueError(unknown_key(str(key), cls.model_fields))
        return table

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> Self:
        """Validate what a user wrote, or raise `InputError` with every fault in it."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise InputError("\n".join(dict.fromkeys(map(_describe, error.errors())))) from None

    @classmethod
    def help_texts(cls) -> dict[str, str]:
        """By field. pydantic can read them too, but only while importing, which would slow every command."""
        texts = dict.fromkeys(cls.model_fields, "")
        for base in reversed([base for base in cls.__mro__ if issubclass(base, Parameters)]):
            definition: Any = ast.parse(inspect.getsource(base)).body[0]
            for statements in pairwise(definition.body):
                match statements:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        texts[name] = inspect.cleandoc(text)
        return texts


class Range(Parameters):
    """The values of a number: those of a user's knob, or those that are tuned."""

    low: Real
    high: Real
    log: bool = False
    integer: bool | None = None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not 0 < self.high - self.low < math.inf:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("with log, low must be above 0")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("with integer, low and high must be whole numbers")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        return (int(self.low), int(self.high)) if self.integer else (self.low, self.high)


def _describe(fault: Any) -> str:
    # A union adds its members' type names to the location.
    keys = [str(key) for key in fault["loc"] if "[" not in str(key) and key not in ("str", "int", "float", "bool")]
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = "this key is required"
    else:
        message = f"{fault['msg'].removeprefix('Input ')}, not {repr(fault['input'])[:60]}"
    return f"{'.'.join(keys)}: {message}" if keys else message

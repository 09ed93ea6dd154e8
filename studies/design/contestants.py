"""From a study's `[controllers]` and `[references]` tables to the contestants that it compares."""

import itertools
import math
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from ...controllers.catalogue import CONTROLLERS
from ...controllers.own import OwnController, OwnType
from ...controllers.reference import Reference
from ...platform import limits
from ...platform.controller import Method
from ...platform.errors import InputError, located, unknown_name
from ...platform.parameters import canonical_name, overlaid
from ...platform.text import on_one_line
from ...platform.user_code.code import names_code
from ...platform.user_code.folder import StudyFolder
from ..tuning.space import first_values
from ..tuning.summary import Tuned
from .analysis_spec import BEST_CLASSICAL
from .spec import StudySpec

Build = Callable[[Mapping[str, Any]], Method]
_LONGEST_LABEL = 200


@dataclass(frozen=True, eq=False)
class Contestant:
    label: str
    build: Build
    """Validates parameters into an unresolved controller, or raises `InputError`."""
    given: Mapping[str, Any]
    """The parameters that the study fixes."""
    family: str
    """The label of the table that it came from, which `vary` may have multiplied."""
    place: str
    """Where that table is, for messages: `controllers.NAME`."""
    factors: Mapping[str, Any] = field(default_factory=dict)
    """Its level of each parameter in `vary`."""
    tune: Any = None
    """The table's `tune`, as written: true or a table of spaces. None if it is not tuned."""
    tuned: Tuned | None = None

    @cached_property
    def method(self) -> Method:
        """With the parameters that the study fixes."""
        return self.build(self.given)

    @property
    def preparation(self) -> str | None:
        """The kind of work that must find some of its parameters first."""
        return "race" if self.tune is not None else self.method.preparation

    @property
    def awaits_preparation(self) -> bool:
        return self.preparation is not None and self.tuned is None

    @property
    def calls_model(self) -> bool:
        return self.method.calls_model


def read_contestants(spec: StudySpec, folder: StudyFolder) -> list[Contestant]:
    contestants: dict[str, Contestant] = {}
    for section in "controllers", "references":
        for label, table in getattr(spec, section).items():
            with located(f"{section}.{label}"):
                for contestant in _expand(section, _checked_label(label), dict(table), folder):
                    if contestants.setdefault(contestant.label, contestant) is not contestant:
                        raise InputError(f"the label {contestant.label!r} is used twice")
                    limits.check_limit(len(contestants), limits.CONTROLLERS, "controllers")
    return list(contestants.values())


class BuiltInType:
    def __init__(self, name: str, folder: StudyFolder) -> None:
        if canonical_name(name) not in CONTROLLERS:
            hint = '\n  `type` defaults to the table\'s name, and may also be "file.py:Class".'
            raise InputError(unknown_name("type", name, CONTROLLERS) + hint)
        kind = CONTROLLERS[canonical_name(name)]
        self.build = partial(kind.from_study, folder=folder)
        self.required = [key for key, declared in kind.model_fields.items() if declared.is_required()]


def controller_type(named: Any, folder: StudyFolder) -> BuiltInType | OwnType:
    """The type with a built-in name, or of a user's class."""
    return OwnType(OwnController, named, folder) if names_code(named) else BuiltInType(named, folder)


def _checked_label(label: str) -> str:
    if not label.strip() or len(label) > _LONGEST_LABEL or not label.isprintable():
        raise InputError(f"a label has 1 to {_LONGEST_LABEL} printable characters")
    if label == BEST_CLASSICAL:
        raise InputError(f"{BEST_CLASSICAL} is the name of the best controller without a model; choose another")
    return unicodedata.normalize("NFC", label)


def _expand(section: str, label: str, table: dict[str, Any], folder: StudyFolder) -> Iterator[Contestant]:
    """One contestant for each combination of the levels in `vary`."""
    tune, vary = _by_dotted_name(table.pop("tune", None)), _by_dotted_name(table.pop("vary", {}))
    _check_vary(vary, tune)
    names = {factor: _level_names(factor, levels) for factor, levels in vary.items()}
    builders: dict[int, Build] = {}  # a user's file is loaded once
    for combination in itertools.product(*(range(len(levels)) for levels in vary.values())):
        chosen = dict(zip(vary, combination, strict=True))
        factors = {factor: vary[factor][k] for factor, k in chosen.items()}
        given = overlaid(table, factors)
        named = given.pop("type", label) if section == "controllers" else given.pop("optimizer", None)
        if named is None:
            raise InputError('optimizer: this key is required, as in optimizer = "file.py:function"')
        if id(named) not in builders:
            find = controller_type if section == "controllers" else partial(OwnType, Reference)
            builders[id(named)] = _builder(find(named, folder), tune)
        shown = f"{label} ({', '.join(names[factor][k] for factor, k in chosen.items())})" if vary else label
        shown = on_one_line(shown)  # a level may have lines
        place = f"{section}.{label}"
        yield Contestant(shown, builders[id(named)], given, label, place, factors, None if tune is False else tune)


def _by_dotted_name(axes: Any) -> Any:
    """In `tune` and `vary`, TOML reads `value.F = […]` as a table inside a table."""
    if not isinstance(axes, Mapping):
        return axes
    flat = {}
    for name, axis in axes.items():
        if (
            isinstance(axis, Mapping)
            and axis
            and all(isinstance(v, Mapping | list | tuple) for v in axis.values())
        ):
            flat |= {f"{name}.{key}": value for key, value in _by_dotted_name(axis).items()}
        else:
            flat[name] = axis
    return flat


def _check_vary(vary: Any, tune: Any) -> None:
    if not isinstance(vary, Mapping) or not all(isinstance(v, list | tuple) and v for v in vary.values()):
        raise InputError("vary: expected a list of levels for each parameter, as in vary = { period = [10, 50] }")
    for name in vary:
        if isinstance(tune, Mapping) and name in tune:
            raise InputError(f"vary: {name} is also tuned; put it in either vary or tune")
    limits.check_limit(math.prod(map(len, vary.values())), limits.CONTROLLERS, "combinations in vary")


def _builder(kind: BuiltInType | OwnType, tune: Any) -> Build:
    """A required parameter that is only given in `tune` takes one of its values until the race is run."""
    stand_ins = {name: value for name, value in first_values(tune).items() if name in kind.required}
    return lambda table: kind.build({**stand_ins, **table})


def _level_names(factor: str, levels: list[Any]) -> list[str]:
    """Short names for a factor's levels: text stands alone, without its provider or folder if that is clear."""
    full = [
        level if isinstance(level, str) else f"{factor.removeprefix('value.')}={_plain(level)}" for level in levels
    ]
    if factor == "value" and all(isinstance(level, Mapping) for level in levels):
        return [", ".join(f"{name}={value}" for name, value in level.items()) for level in levels]
    if factor in ("model", "prompt", "type", "optimizer"):
        short = [name.rpartition(":")[2].rpartition("/")[2] for name in full]
        return short if len(set(short)) == len(short) else full
    return full


def _plain(level: Any) -> str:
    return getattr(level, "__name__", None) or str(level).lower()

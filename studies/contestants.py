"""From a study's `[controllers]` and `[references]` tables to the contestants that it compares."""

import itertools
import math
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from ..controllers.catalogue import CONTROLLERS
from ..platform import limits
from ..platform.controller import Controller
from ..platform.errors import InputError, located, unknown_name
from ..platform.parameters import canonical_name
from .analysis.spec import BEST_CLASSICAL
from .spec import StudySpec
from .tuning.summary import Tuned

_LONGEST_LABEL = 200


@dataclass(frozen=True, eq=False)
class Contestant:
    label: str
    build: Callable[[Mapping[str, Any]], Controller]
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

    @property
    def awaits_tuning(self) -> bool:
        return self.tune is not None and self.tuned is None

    @property
    def uses_model(self) -> bool:
        return self.build(self.given).uses_model


def read_contestants(spec: StudySpec, folder: Path) -> list[Contestant]:
    contestants: dict[str, Contestant] = {}
    for section, find_type in ("controllers", controller_type), ("references", _reference_type):
        for label, table in getattr(spec, section).items():
            with located(place := f"{section}.{label}"):
                for contestant in _expand(
                    _checked_label(label), place, dict(table), partial(find_type, folder=folder)
                ):
                    if contestants.setdefault(contestant.label, contestant) is not contestant:
                        raise InputError(f"the label {contestant.label!r} is used twice")
                    limits.check_limit(len(contestants), limits.CONTROLLERS, "controllers")
    return list(contestants.values())


def controller_type(table: dict[str, Any], label: str, folder: Path) -> Callable[..., Controller]:
    """Take `type` out of the table, and return what builds that controller from parameters."""
    named = table.pop("type", label)
    if not isinstance(named, str) or ":" in named:
        from ..controllers.own import own_controller_type

        return own_controller_type(named, folder)
    if canonical_name(named) not in CONTROLLERS:
        hint = "\n  A table's name is its type, unless it has a `type` key." if named == label else ""
        raise InputError(unknown_name("type", named, CONTROLLERS) + hint)
    return partial(CONTROLLERS[canonical_name(named)].from_study, folder=folder)


def _reference_type(table: dict[str, Any], label: str, folder: Path) -> Callable[..., Controller]:
    from ..controllers.reference import reference_type

    if "optimizer" not in table:
        raise InputError('optimizer: this key is required, as in optimizer = "file.py:function"')
    return reference_type(table.pop("optimizer"), folder)


def _checked_label(label: str) -> str:
    if not label.strip() or len(label) > _LONGEST_LABEL or not label.isprintable():
        raise InputError(f"a label has 1 to {_LONGEST_LABEL} printable characters")
    if label == BEST_CLASSICAL:
        raise InputError(f"{BEST_CLASSICAL} is the name of the best controller without a model; choose another")
    return unicodedata.normalize("NFC", label)


def _expand(label: str, place: str, table: dict[str, Any], find_type: Callable[..., Any]) -> Iterator[Contestant]:
    """One contestant for each combination of the levels in `vary`."""
    tune, vary = table.pop("tune", None), table.pop("vary", {})
    if not isinstance(vary, Mapping) or not all(isinstance(v, list | tuple) and v for v in vary.values()):
        raise InputError("vary: expected a list of levels for each parameter, as in vary = { period = [10, 50] }")
    for name in vary:
        if name in table or (isinstance(tune, Mapping) and name in tune):
            raise InputError(f"vary: {name} is also {'fixed' if name in table else 'tuned'}; give it once")
    limits.check_limit(math.prod(map(len, vary.values())), limits.CONTROLLERS, "combinations in vary")
    names = {factor: level_names(factor, levels) for factor, levels in vary.items()}
    for combination in itertools.product(*(range(len(levels)) for levels in vary.values())):
        chosen = dict(zip(vary, combination, strict=True))
        factors = {factor: vary[factor][k] for factor, k in chosen.items()}
        given = table | factors
        build = find_type(given, label)
        shown = f"{label} ({', '.join(names[factor][k] for factor, k in chosen.items())})" if vary else label
        yield Contestant(shown, build, given, label, place, factors, None if tune is False else tune)


def level_names(factor: str, levels: list[Any]) -> list[str]:
    """Short names for a factor's levels: text stands alone, without its provider or folder if that is clear."""
    full = [level if isinstance(level, str) else f"{factor}={_plain(level)}" for level in levels]
    if factor in ("model", "prompt", "type", "optimizer"):
        short = [name.rpartition(":")[2].rpartition("/")[2] for name in full]
        return short if len(set(short)) == len(short) else full
    return full


def _plain(level: Any) -> str:
    return getattr(level, "__name__", None) or str(level).lower()

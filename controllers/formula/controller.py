"""Controllers that follow a rule: a few assignments, run before each decision."""

import ast
from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

from pydantic import Field

from ...platform.arena import Arena
from ...platform.controller import Context, Controller, Space, Steering
from ...platform.errors import InputError, located
from ...platform.parameters import Count, Real
from ...platform.roles import Trait
from .constants import constants_of, constants_space, with_constants
from .steering import RuleSteering, program_of
from .syntax import IDLE, RuleError, names, parse, tidied


class RuleController(Controller):
    """A run is known by its rule's text, whoever wrote that, so all kinds share their runs and their batches."""

    traits: ClassVar[tuple[Trait, ...]] = ("rule",)
    rule: str = IDLE

    @property
    def reads_budget(self) -> bool:
        return _reads_progress(self.rule)

    def identity(self) -> Mapping[str, Any]:
        return {"type": "formula", "version": Formula.version, "rule": self.rule}

    def batch_key(self) -> Hashable:
        return "formula"

    def bytes_per_run(self, arena: Arena) -> int:
        return 16 * len(self.rule)

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        return RuleSteering([row.rule for row in rows], context)


class Formula(RuleController):
    """A rule of your own: a few assignments in Python's syntax, which read signals and set knobs."""

    type_name: ClassVar[str] = "formula"
    example: ClassVar[Mapping[str, Any]] = {"rule": IDLE}

    rule: str = Field()
    """It runs before each decision, and keeps its other names between them."""
    constants: dict[str, Real] | None = None
    """Other values for the rule's constants, which are its lines such as `grow = 1.5`."""

    def resolve(self, arena: Arena) -> Self:
        """The constants are written into the rule, so that its text alone gives the same runs."""
        rule = checked_rule(self.rule, arena, self.constants)
        constants = {name: constant.value for name, constant in constants_of(rule).items()}
        return self.model_copy(update={"rule": rule, "constants": constants or None})

    def default_space(self, arena: Arena) -> Space:
        return constants_space(self.resolve(arena).rule, arena)


class FoundByPreparation(RuleController):
    """Its rule is found on the training problems, before its runs."""

    rule: str = IDLE
    """The rule that was found; do not set it. Paste it into a `formula` to use it again."""
    sample: Count = 1
    """Each number gives an independent rule, as in `vary = { sample = [1, 2, 3] }`."""

    def recipe(self) -> dict[str, Any]:
        """What tells it from others whose rules are not yet found."""
        return self.parameters()


def checked_rule(rule: str, arena: Arena, constants: Mapping[str, float] | None = None) -> str:
    """The text that is run and stored, or `InputError` with the line and the reason."""
    with located("rule"):
        whole = rule = tidied(rule)
        try:
            whole = tidied(with_constants(rule, constants)) if constants else rule
            program_of(whole, arena)
        except RuleError as error:
            raise error.quoting(rule, whole.count("\n") - rule.count("\n")) from None
    return whole


def check_unsteered(rule: str, knobs: Sequence[str]) -> None:
    """Setting a knob that the study does not steer would silently do nothing."""
    for name in names(parse(tidied(rule)), ast.Store):
        if name.id in knobs:
            raise InputError(f"line {name.lineno}: the knob {name.id} is not steered; see `steer` in [algorithm]")


@lru_cache(maxsize=256)
def _reads_progress(rule: str) -> bool:
    try:
        return any(name.id == "progress" for name in names(parse(tidied(rule)), ast.Load))
    except InputError:
        return False

"""What a model is asked when it writes a rule, and how its reply is read."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from jinja2 import StrictUndefined, Template

from ...platform.arena import Arena
from ...platform.calls import Prompt
from ...platform.errors import InputError
from ...platform.knobs import Knob
from ...platform.signals import signals_of
from ..llm.client import tokens
from .compiler import FUNCTIONS
from .proposal import Proposal
from .written import LlmRule, template

_SHOWN = 3
_FENCE, _LANGUAGE = re.compile("```+|~~~+"), re.compile(r"\A ?[\w+-]* *\r?\n")
_FACTORS = (0.5, 0.8, 0.9, 1, 1.1, 1.5, 2)


def prompt_for(
    writer: LlmRule, arena: Arena, budgets: Mapping[int, int], idle: Proposal, earlier: Sequence[Proposal]
) -> Prompt:
    """`idle` has the scores of leaving the knobs alone. A short context is shown fewer proposals."""
    limited = writer.with_limits()
    best = sorted((each for each in earlier if each.scores), key=lambda each: each.score)
    unscored = [each for each in reversed(earlier) if not (each.scores or each.error)]
    failed = [each for each in reversed(earlier) if each.error]
    for shown in range(_SHOWN, -1, -1):
        text = _compiled().render(
            arena=arena,
            budgets=budgets,
            signals=signals_of(arena),
            functions=FUNCTIONS,
            tuned=writer.tune_constants,
            idle=idle.scored,
            best=best[:shown],
            unscored=unscored[:shown],
            failed=failed[:shown],
            number=len(earlier) + 1,
            sample=writer.sample,
        )
        if tokens.generous(text) + (limited.max_tokens or 0) <= (limited.context or 0):
            return Prompt.of(text, _menu(arena.knobs) if writer.model == "local" else ())
    raise InputError(f"context: {limited.context:,} tokens cannot hold the prompt and max_tokens of reply")


def rule_in(reply: str) -> str:
    """The last fenced code block, or `InputError`."""
    blocks = _FENCE.split(reply)[1:-1:2]
    if not blocks:
        raise InputError("the reply has no fenced code block")
    return _LANGUAGE.sub("", blocks[-1])


@cache
def _compiled() -> Template:
    return Template(template(), undefined=StrictUndefined, trim_blocks=True)


def _menu(knobs: Sequence[Knob]) -> list[list[str]]:
    """The embedded model is too small to write a rule, so it fills in two blanks for each knob."""
    form = [["```\n"]]
    for knob in knobs:
        scaled = knob.kind == "real" and knob.log
        values = [repr(value) for value in (_FACTORS if scaled else knob.ladder())]
        form += [[f"{knob.name} {'*=' if scaled else '='} "], values, [" if improved else "], values, ["\n"]]
    return [*form, ["```"]]

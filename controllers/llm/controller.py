"""The `llm` controller's parameters."""

import io
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr

from ...platform.arena import Arena
from ...platform.calls import Prompt
from ...platform.controller import Context, Controller, Space, Steering
from ...platform.digests import digest
from ...platform.errors import InputError, located, unknown_name
from ...platform.knobs import Position, read_position
from ...platform.parameters import AnyCase, Count, Real, as_list, canonical_name
from ...platform.roles import Trait
from ...platform.signals import check_signals, signals_of
from ...platform.user_code.folder import StudyFolder
from . import replies
from .client.model import Model
from .dials import ALIASES, subject_of
from .prompts import names_in
from .question import Question, descriptions
from .steering import ModelSteering

PROMPTS = ("log", "summary", "examples")
_WORDING = 3
"""Part of a run's identity. Raise it whenever a built-in template changes."""
_TEMPLATE_BYTES = 100_000
_ANSWERS = {"step-size": ("step", "direction", "factor"), "operators": ("operator", "mix"), "knobs": ("values",)}
_ANSWER_TO_EXAMPLES = {"step-size": "direction", "operators": "operator", "knobs": "values"}


class Llm(Model, Controller):
    """Each period, a language model reads the run so far and sets the knobs."""

    type_name: ClassVar[str] = "llm"
    traits: ClassVar[tuple[Trait, ...]] = ("keeps-to-range",)
    quick: ClassVar[bool] = False
    example: ClassVar[Mapping[str, Any]] = {"model": "local"}

    prompt: str | None = None
    """log, summary, examples or a Jinja file (default: examples for local models, otherwise log)."""
    period: Count = 50
    """Evaluations between decisions."""
    answer: Annotated[Literal["step", "factor", "direction", "operator", "mix", "values"], AnyCase] | None = None
    """What the model is asked for (default: step, factor on cma-es, operator or values; examples: direction)."""
    factor: Annotated[Real, Field(gt=1)] | None = None
    """How much a direction changes the step (default: 2)."""
    initial: Position | None = None
    """The first period's value; with several knobs, a table of them (default: the algorithm's)."""
    detail: Annotated[Literal["fitness", "genotypes", "lineage"], AnyCase] | None = None
    """What a line of the log holds (default: fitness)."""
    digits: Annotated[Count, Field(le=17)] | None = None
    """Significant digits (default: as many as it takes to show each period's progress)."""
    blind: bool = False
    """Hide every outcome from the model."""
    show: Annotated[tuple[str, ...] | None, BeforeValidator(as_list), Field(max_length=100)] = None
    """Signals to put into a built-in prompt, such as progress and diversity."""
    hide_names: bool = False
    """Show the operators under meaningless names."""

    _own_template: str | None = PrivateAttr(None)
    _told: str | None = PrivateAttr(None)
    _reach: list[Any] = PrivateAttr(default_factory=list)

    @classmethod
    def from_study(cls, table: Mapping[str, Any], folder: StudyFolder) -> Self:
        llm = super().from_study(table, folder)
        if canonical_name(llm.prompt) in PROMPTS:
            llm = llm.model_copy(update={"prompt": canonical_name(llm.prompt)})
        elif llm.prompt is not None:
            llm._own_template = _read_template(llm.prompt, folder)
        return llm

    @property
    def calls_model(self) -> bool:
        return True

    @property
    def reads_budget(self) -> bool:
        return "progress" in (self.show or ()) or self._reads_all_signals

    @property
    def _reads_all_signals(self) -> bool:
        return re.search(r"\{[{%][^}]*\bsignals\b", self._own_template or "") is not None

    @property
    def edition(self) -> list[int]:
        """The versions of its wording and its reader. A template of one's own has no version."""
        return [_WORDING if self._own_template is None else 0, replies.VERSION]

    def manner(self) -> str:
        return repr([super().manner(), self.prompt, self.answer])

    def template(self, arena: Arena) -> str:
        return self._own_template if self._own_template is not None else _built_in(self._prompt_name(arena))

    def resolve(self, arena: Arena) -> Self:
        llm = self.with_limits().with_defaults(prompt="examples" if self.provider == "local" else "log")
        subject = subject_of(arena)
        answers = (_ANSWER_TO_EXAMPLES[subject],) if llm.prompt == "examples" else _ANSWERS[subject]
        if self.answer not in (None, *answers):
            raise InputError(f"answer: with these knobs and this prompt, expected {' or '.join(answers)}")
        relative = "factor" in answers and getattr(arena.knobs[0], "relative", False)
        llm = llm.with_defaults(answer="factor" if relative else answers[0])
        llm = llm._for_operators(arena) if subject == "operators" else llm._for_values(arena)
        with located("show"):
            check_signals(self.show or (), arena)
        shown = tuple(name for name in signals_of(arena) if name in (self.show or ()))
        llm = llm.model_copy(update={"show": shown or None})
        # A user's algorithm describes itself in words that are no part of its own identity.
        told = {name: text for name, text in descriptions(arena).items() if name in names_in(llm.template(arena))}
        llm._reach = [knob.reach for knob in arena.knobs if knob.kind == "real" and knob.reach]
        if llm._reach and (llm._own_template is None or names_in(llm._own_template) & {"low", "high"}):
            told["reach"] = llm._reach
        llm._told = digest([arena.algorithm, told]) if told or arena.per_generation else None
        llm.question(arena).typical_prompts([0, 1], longest_period=4)  # a faulty template fails before any work
        return llm

    def _for_values(self, arena: Arena) -> Self:
        if self.hide_names:
            raise InputError(f"hide_names: {' and '.join(arena.knob_names)} has no names to hide; operators do")
        with located("initial"):
            llm = self.model_copy(update={"initial": read_position(arena.knobs, self.initial)})
        llm = llm.with_defaults(detail="fitness", factor=2.0)
        # What has no effect is dropped, so that levels of `vary` which make the same prompts share their runs.
        idle = {"factor": llm.answer != "direction", "detail": llm.prompt in ("summary", "examples")}
        idle["digits"] = llm.prompt == "examples"
        return llm.model_copy(update={name: None for name, unused in idle.items() if unused})

    def _for_operators(self, arena: Arena) -> Self:
        for name in "initial", "factor", "detail":
            if getattr(self, name) is not None:
                raise InputError(f"{name}: it does not apply where the operator alone is steered")
        if self.hide_names and len(arena.knobs[0].ladder()) > len(ALIASES):
            raise InputError(f"hide_names: at most {len(ALIASES)} operators can be hidden")
        return self

    def question(self, arena: Arena) -> Question:
        """For a resolved controller."""
        assert self.context and self.max_tokens and self.answer
        return Question(
            arena,
            self.template(arena),
            room=max(self.context - self.max_tokens, 0),
            constrained=self.prompt == "examples",
            show=self.show or (),
            signals=tuple(signals_of(arena)) if self._reads_all_signals else self.show or (),
            **{name: getattr(self, name) for name in Question.PARAMETERS},
        )

    def calls_in_run(self, arena: Arena, budget: int) -> int:
        """The most calls that a run makes."""
        calls = max((budget - 1) // self.period - arena.founders // self.period, 0)
        return min(calls, max(arena.generations(budget) - 1, 0)) if arena.per_generation else calls

    def typical_prompts(self, arena: Arena, numbers: list[int]) -> list[Prompt]:
        """The prompts of the calls with these ascending numbers, in a made-up run."""
        return self.question(arena).typical_prompts(numbers)

    def default_space(self, arena: Arena) -> Space:
        space: dict[str, Any] = {"period": [25, 50, 100]}
        if subject_of(arena) != "operators":
            for knob in arena.knobs:
                space[f"initial.{knob.name}" if len(arena.knobs) > 1 else "initial"] = knob.space()
        return space

    def identity(self) -> Mapping[str, Any]:
        """What is under "reading" changes no request, so the journal's replies outlast it."""
        identity = {"type": self.type_name, "version": self.version, **self.deciding_fields()}
        own = self._own_template
        identity["prompt"] = [self.prompt, _WORDING] if own is None else {"template": own}
        identity["reading"] = [replies.VERSION, *self._reach]
        return identity | ({"told": self._told} if self._told else {})

    def details(self, arena: Arena) -> dict[str, Any]:
        prompt = {"name": self._prompt_name(arena), "template": self.template(arena)}
        return {"prompt": prompt, "edition": self.edition}

    def _prompt_name(self, arena: Arena) -> str:
        if self._own_template is not None:
            return Path(str(self.prompt)).stem
        return f"{subject_of(arena)}-{self.prompt}"

    @classmethod
    def steer(cls, rows: Sequence[Self], context: Context) -> Steering:
        if len(context.conversations) != len(rows):
            raise InputError("a model steers only within a study, which has its journal and its cap")
        return ModelSteering([row.question(context.arena) for row in rows], context)


def is_outdated(details: Mapping[str, Any]) -> bool:
    """Whether a stored `llm` with these details was asked or read in another way than today."""
    return details.get("edition") not in ([_WORDING, replies.VERSION], [0, replies.VERSION])


@cache
def _built_in(name: str) -> str:
    return (Path(__file__).parent / "templates" / f"{name}.jinja").read_text(encoding="utf-8")


def _read_template(name: str, folder: StudyFolder) -> str:
    try:
        content = folder.read(name, "prompt template", _TEMPLATE_BYTES)
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except FileNotFoundError as error:
        raise InputError(
            f"prompt: {error if Path(name).suffix else unknown_name('prompt', name, PROMPTS)}"
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"prompt: {Path(name).name} is not UTF-8 text; save it as UTF-8") from None

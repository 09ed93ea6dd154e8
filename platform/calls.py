"""Calls to a model: what is asked, how a controller asks, and what is kept."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, get_args

Status = Literal["ok", "clamped", "unparsed", "truncated", "refused"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Message(NamedTuple):
    role: str
    """system, user or assistant."""
    blocks: list[str]
    """The text, divided at its cache points."""


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    cache_points: Sequence[tuple[int, int]] = ()
    """Each (message, block) up to whose end later prompts of the conversation will be the same."""
    form: Sequence[Sequence[str]] = ()
    """If given, a local model must reply with one text from each of these, in order."""

    @classmethod
    def of(cls, text: str, form: Sequence[Sequence[str]] = ()) -> "Prompt":
        """One message from the user."""
        return cls([Message("user", [text])], form=form)

    @cached_property
    def texts(self) -> list[dict[str, Any]]:
        return [{"role": role, "content": "".join(blocks)} for role, blocks in self.messages]

    @cached_property
    def text(self) -> str:
        return "".join(message["content"] for message in self.texts)

    @property
    def cached_text(self) -> str:
        """The text up to the last cache point."""
        last = self.cache_points[-1] if self.cache_points else (0, -1)
        numbered = ((m, b, text) for m, (_, blocks) in enumerate(self.messages) for b, text in enumerate(blocks))
        return "".join(text for m, b, text in numbered if (m, b) <= last)


@dataclass(frozen=True)
class Call:
    evaluations: int
    """The decision followed this evaluation."""
    messages: list[dict[str, Any]]
    """The prompt: each message's `role` and its `content` as text."""
    reply: str
    status: Status
    decision: str | None
    """What was applied, as text; None after a fallback."""
    input_tokens: int
    """All tokens of the prompt, cached ones included."""
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: float | None
    """None where the price is unknown."""
    time: float
    """When the call was sent, in seconds since the epoch."""
    latency: float
    """Seconds."""
    model: str
    """The model id that the server returned."""

    @property
    def fell_back(self) -> bool:
        """Whether the call gave no usable decision."""
        return self.decision is None


class Decision(NamedTuple):
    text: str
    clamped: bool = False


Follow = Callable[[str], Decision | None]
"""Reads a complete reply and acts on it. None means that it holds no usable decision."""


class Conversation(Protocol):
    """The calls of one run, or of one piece of work, to one model. They are numbered, so that they replay."""

    calls: list[Call]
    cut_at: int | None
    """The tokens at which the server was seen to cut prompts."""

    def ask(self, prompt: Prompt, follow: Follow, evaluations: int = 0) -> Call:
        """Make the next call, or find its reply in the journal. Raise `EvosteerError` if the work must stop."""
        ...


def mostly_fell_back(fallbacks: Any, calls: Any) -> Any:
    """Whether so few calls gave a decision that no model did the steering. It takes numbers or columns."""
    return 2 * fallbacks > calls


def total_usd(costs: Sequence[float | None]) -> float | None:
    """None if any is unknown."""
    known = [cost for cost in costs if cost is not None]
    return float(sum(known)) if len(known) == len(costs) else None


def dollars(amount: float) -> str:
    if math.isnan(amount):
        return "unknown"
    decimals = max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 0
    return f"${amount:,.{decimals}f}"

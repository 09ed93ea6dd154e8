"""What model calls need from a journal: replies that are never paid for twice, and an account of spending."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from .runs import Case

Ending = Literal["complete", "length", "refusal"]


@dataclass(frozen=True)
class Reply:
    """A server's answer, before it is read. The fields that `Call` also has mean the same there."""

    text: str
    ending: Ending
    input_tokens: int
    """0 if the server did not say."""
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    model: str
    cost_usd: float | None = None
    time: float = 0.0
    latency: float = 0.0


class CallKey(NamedTuple):
    setting: str
    """The setting's key without its budget, so that a longer run finds the calls of a shorter one."""
    case: Case
    number: int
    """Counted from 0 within the run."""
    prompt: str
    """A hash of the messages."""


class Spent(NamedTuple):
    usd: float
    calls: int


class Journal(Protocol):
    """Safe to use from several threads. What is written survives a kill, and if `durable` also a power cut."""

    def recall(self, key: CallKey) -> Reply | None: ...

    def keep(self, key: CallKey, reply: Reply, durable: bool) -> None: ...

    def spent(self) -> Spent:
        """All that the study has spent. A reservation that was never settled counts in full."""
        ...

    def reserve(self, usd: float, durable: bool) -> str:
        """Set aside the most that one call can cost, and return the reservation's ticket."""
        ...

    def settle(self, ticket: str, actual: Spent) -> None: ...

"""What model calls need from a journal: replies that are never paid for twice, and an account of spending."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from .cases import Case

Ending = Literal["complete", "length", "refusal", "unknown", "error"]
"""A reply that ends in an error is paid for, but is asked again and never journalled."""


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
    reason: str = ""
    """Why it is not complete, in the server's words."""
    tier: str = ""
    """A class of service that may cost more than the usual one, such as "service_tier=priority"."""


class CallKey(NamedTuple):
    setting: str
    """Its `journal_key`."""
    case: Case
    number: int
    """Counted from 0 within the run."""
    prompt: str
    """A hash of the messages."""

    @property
    def run(self) -> str:
        """Its run's `journal_id`."""
        return self.case.within(self.setting)


class Spent(NamedTuple):
    usd: float
    calls: int


class Request(NamedTuple):
    """All that the worst case of a call depends on."""

    account: str
    """Stands for a model on a server."""
    size: int
    """The bytes of the prompt."""
    max_tokens: int


class Charge(NamedTuple):
    usd: float
    calls: int
    run: str = ""
    request: Request | None = None
    """Given for as long as `usd` is the worst case, since no reply has told the cost."""


class Journal(Protocol):
    """Safe to use from several threads. What is written survives a kill, and if `durable` also a power cut."""

    def replies(self, setting: str) -> Mapping[CallKey, Reply]: ...

    def keep(self, key: CallKey, reply: Reply, durable: bool) -> None: ...

    def charges(self) -> dict[str, Charge]:
        """The study's own, by ticket, also from before it was deleted."""
        ...

    def other_charges(self) -> dict[str, Charge]:
        """Those of the store's other studies."""
        ...

    def charge(self, ticket: str, charge: Charge, durable: bool = False) -> None:
        """It replaces the ticket's earlier charge."""
        ...

    def habits(self, account: str) -> Mapping[str, Any]:
        """What any study in the store has learned of how this account is billed."""
        ...

    def note_habits(self, account: str, habits: Mapping[str, Any]) -> None: ...

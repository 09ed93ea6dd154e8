"""The cap. A call is sent only if the most that it can cost fits beside all that is spent or in flight."""

import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from threading import Condition, Event

from ....platform.calls import dollars
from ....platform.errors import CapReachedError
from ....platform.journal import Charge, Journal, Request, Spent
from .errors import StoppedError
from .model import Model
from .pricing import tariff_of

WorstCase = Callable[[Request], float]
_KEPT = "Everything is kept; raise {} and run the study again to continue."


class Cap:
    """One for all of a study's threads. It counts the study's own ledger, and whatever else its `runs` cost.

    A journal's key among the `runs` stands for all that are under it.
    """

    def __init__(
        self, journal: Journal, max_cost_usd: float | None, max_calls: int | None, runs: Iterable[str] = ()
    ) -> None:
        self._journal, self._max_usd, self._max_calls = journal, max_cost_usd, max_calls
        self.spent = Spent(0.0, 0)
        """What is settled, or was left open by an earlier command."""
        self._in_flight: dict[str, Charge] = {}
        self._assumed: dict[str, Charge] = {}
        """Settled at their worst case."""
        self._changed = Condition()
        self._repricings = 0
        own = journal.charges()
        self._elsewhere: defaultdict[str, dict[str, Charge]] = defaultdict(dict)
        for ticket, charge in journal.other_charges().items():
            if ticket not in own:
                self._elsewhere[charge.run][ticket] = charge
        for ticket, charge in own.items():
            self._count(ticket, charge)
        if self._elsewhere:
            wanted = set(runs)
            for run in [run for run in self._elsewhere if run in wanted or run.partition("-")[0] in wanted]:
                self.include(run)

    def include(self, run: str) -> None:
        """Count what this run has cost under other studies' names."""
        with self._changed:
            for ticket, charge in self._elsewhere.pop(run, {}).items():
                self._count(ticket, charge)

    def unbounded(self, llm: Model) -> str | None:
        """Why no limit of the study would bind this model's calls, if none would."""
        tariff = tariff_of(llm)
        if tariff.paid and self._max_usd is None:
            return f"{llm.model} is paid for, so the study needs a cap: put max_cost_usd = … at its top."
        if not tariff.known and llm.api_key_env and self._max_calls is None:
            return (
                f"{llm.model} takes a key and may be paid for, but its price is unknown, so max_cost_usd cannot "
                "limit it: give the controller a price, or put max_calls = … at the top of the study."
            )
        return None

    def reserve(self, run: str, request: Request, worst: WorstCase, stopping: Event, durable: bool) -> str:
        """Return a ticket. Wait while calls in flight may yet leave room, since most cost far less than feared."""
        while True:
            ticket = uuid.uuid4().hex[:16]
            with self._changed:
                while refusal := self._refusal(worst(request)):
                    if stopping.is_set():
                        raise StoppedError
                    if not self._in_flight:
                        raise CapReachedError(refusal)
                    self._changed.wait(0.2)
                repricings = self._repricings
                charge = self._in_flight[ticket] = Charge(worst(request), 1, run, request)
            try:
                self._journal.charge(ticket, charge, durable)
            except OSError:
                self._release(ticket, Charge(0.0, 0))
                raise
            if repricings == self._repricings:
                return ticket
            self.settle(ticket, Spent(0.0, 0))

    def settle(self, ticket: str, actual: Spent | None) -> None:
        """None leaves the charge at its worst case."""
        with self._changed:
            charge = self._in_flight[ticket]
            charge = charge if actual is None else Charge(*actual, charge.run)
            self._release(ticket, charge)
        if actual is not None:
            self._journal.charge(ticket, charge)

    def reprice(self, account: str, worst: WorstCase) -> None:
        """The worst case has risen, also for the calls in flight and those whose cost was never told."""
        with self._changed:
            self._repricings += 1
            for charges in self._in_flight, self._assumed:
                for ticket, charge in charges.items():
                    request = charge.request
                    if request and request.account == account and (usd := worst(request)) > charge.usd:
                        charges[ticket] = charge._replace(usd=usd)
                        self._journal.charge(ticket, charges[ticket])
                        if charges is self._assumed:
                            self.spent = Spent(self.spent.usd + usd - charge.usd, self.spent.calls)

    def _release(self, ticket: str, charge: Charge) -> None:
        with self._changed:
            del self._in_flight[ticket]
            self._count(ticket, charge)
            self._changed.notify_all()

    def _count(self, ticket: str, charge: Charge) -> None:
        self.spent = Spent(self.spent.usd + charge.usd, self.spent.calls + charge.calls)
        if charge.request:
            self._assumed[ticket] = charge

    def _refusal(self, usd: float) -> str | None:
        spent, most = self.spent, self._max_usd
        if most is None:
            most = 0 if self._max_calls is None else math.inf
        if usd and spent.usd + sum(charge.usd for charge in self._in_flight.values()) + usd > most:
            return (
                f"the cap is reached: {dollars(spent.usd)} of max_cost_usd = {most:g} is spent, "
                f"and the next call could cost {dollars(usd)}. {_KEPT.format('max_cost_usd')}"
            )
        if self._max_calls is not None and spent.calls + len(self._in_flight) >= self._max_calls:
            made = f"{spent.calls:,} calls have been made, and max_calls = {self._max_calls}"
            return f"the cap is reached: {made}. {_KEPT.format('max_calls')}"
        return None

"""The life of one call: reserved, sent, retried, journalled and settled."""

import random
import time
from dataclasses import dataclass, replace
from functools import partial

from ....platform.calls import Prompt
from ....platform.journal import CallKey, Journal, Reply, Request, Spent
from . import tokens
from .billing import Meter
from .endpoints import Endpoint, timeout_of
from .errors import CallFailedError, ModelError, StoppedError
from .model import Model
from .pricing import tariff_of
from .spending import Cap

FIRST_BACKOFF = 0.5
"""Seconds. It doubles with each failure of a call."""
_LONGEST_BACKOFF = 30.0
_ATTEMPTS_BEFORE_ANY_REPLY, _ATTEMPTS_IN_AN_OUTAGE, _ATTEMPTS = 6, 7, 12
_RATE_LIMIT_PATIENCE = 300.0


@dataclass
class Caller:
    """Pays for one model's replies."""

    llm: Model
    endpoint: Endpoint
    journal: Journal
    cap: Cap
    meter: Meter
    served: set[str]
    """The ids that the server has given its model so far."""

    def reply(self, key: CallKey, prompt: Prompt) -> Reply:
        self.endpoint.prepare(self.llm)
        first_tried = time.monotonic()
        throttle, attempt = self.endpoint.throttle, 0
        while True:
            attempt += 1
            with throttle.slot(self.endpoint.stopping) as began:
                try:
                    return self._attempt(key, prompt)
                except CallFailedError as failure:
                    pause = self._pause(failure, attempt, first_tried)
                    if failure.overloaded:
                        throttle.slow_down(began)
                    throttle.hold(pause if throttle.last_success is None else failure.retry_after)
            self.endpoint.stopping.wait(pause)

    def _attempt(self, key: CallKey, prompt: Prompt) -> Reply:
        llm, meter, stopping = self.llm, self.meter, self.endpoint.stopping
        meter.check(llm)
        request = Request(meter.account, tokens.most(prompt), llm.max_tokens or 0)
        durable = llm.provider != "local"
        ticket = self.cap.reserve(key.run, request, partial(meter.worst, llm), stopping, durable)
        charge: Spent | None = Spent(0.0, 0)
        try:
            if stopping.is_set():
                raise StoppedError
            charge, sent_at, began = None, time.time(), time.monotonic()
            try:
                reply = self.endpoint.send(llm, tariff_of(llm), prompt, key)
            except CallFailedError as failure:
                charge = None if failure.maybe_billed else Spent(0.0, 0)
                raise
            latency, cost = time.monotonic() - began, meter.cost(llm, request, reply)
            charge = None if cost is None else Spent(cost, 1)
            self._check(reply)
            reply = replace(reply, cost_usd=cost, time=sent_at, latency=latency)
            self.journal.keep(key, reply, durable)
        finally:
            self.cap.settle(ticket, charge)
        self.endpoint.throttle.succeeded(began, timeout_of(llm))
        return reply

    def _check(self, reply: Reply) -> None:
        if reply.ending == "error":
            raise CallFailedError(f"the server broke off its reply: {reply.reason}", passing=True)
        if reply.model and self.served and reply.model not in self.served:
            self.endpoint.stopping.set()
            raise ModelError(
                f"{self.llm.model}: the model behind this name has changed from {min(self.served)} to "
                f"{reply.model}, and runs of the two must not be pooled.\n  Serve the first again, or make new "
                "runs: name the model exactly, or give the server a new `deployment`."
            )
        if reply.model:
            self.served.add(reply.model)

    def _pause(self, failure: CallFailedError, attempt: int, first_tried: float) -> float:
        """How long to wait before the next attempt. Raise `ModelError` if there is to be none."""
        answered = self.endpoint.throttle.last_success
        if failure.rate_limited:
            waited = time.monotonic() - max(answered or 0, first_tried)
            hopeless = waited + failure.retry_after > _RATE_LIMIT_PATIENCE
        elif answered is None:
            hopeless = next(self.endpoint.early_failures) >= _ATTEMPTS_BEFORE_ANY_REPLY
        else:
            hopeless = attempt >= (_ATTEMPTS if answered > first_tried else _ATTEMPTS_IN_AN_OUTAGE)
        if self.endpoint.stopping.is_set():
            raise StoppedError from None
        if hopeless or not failure.passing or failure.retry_after > _RATE_LIMIT_PATIENCE:
            self.endpoint.stopping.set()  # before the slot is free, so that no other call goes out
            again = "\n  Finished runs and all replies are kept; run the study again to continue."
            raise ModelError(f"{self.llm.model}: {failure.cause}{again}") from None
        backoff = min(FIRST_BACKOFF * 2 ** min(attempt - 1, 10), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
        return failure.retry_after or backoff

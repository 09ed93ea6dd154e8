"""Where a call goes: a hosted model, or a local one that starts with its first call."""

import json
from collections.abc import Callable, Hashable
from dataclasses import replace
from itertools import count
from threading import Event, Lock
from typing import TYPE_CHECKING, Any

from ....platform.calls import Prompt
from ....platform.digests import digest
from ....platform.journal import CallKey, Reply
from .errors import StoppedError
from .local_server import LocalServer
from .model import Model
from .pricing import Tariff
from .throttle import Throttle

if TYPE_CHECKING:
    from .connection import Connection

_USUAL_TIMEOUT, _LOCAL_TIMEOUT = 120.0, 3600.0
_SLOWEST_TOKENS_A_SECOND = 20


def address(llm: Model) -> Hashable:
    """Controllers with equal addresses share an endpoint, and with it their `concurrency`."""
    return llm.model, llm.base_url, llm.model_file and llm.context


def timeout_of(llm: Model) -> float:
    usual = max(_USUAL_TIMEOUT, (llm.max_tokens or 0) / _SLOWEST_TOKENS_A_SECOND)
    return llm.timeout or (_LOCAL_TIMEOUT if llm.provider == "local" else usual)


class Endpoint:
    def __init__(self, concurrency: int) -> None:
        self.concurrency = concurrency
        self.throttle = Throttle(concurrency)
        self.stopping = Event()
        """Once it is set, no more calls are sent."""
        self.early_failures = count(1)
        """Counts the attempts that failed before the first reply."""
        self._connections: dict[str, Connection] = {}
        self._lock = Lock()

    def prepare(self, llm: Model) -> "Connection":
        """Do what can fail without costing anything."""
        account = repr([llm.api_key_env, llm.options.get("extra_headers"), llm.options.get("extra_query")])
        with self._lock:
            if self.stopping.is_set():
                raise StoppedError
            if account not in self._connections:
                self._connections[account] = self._connect(llm)
            return self._connections[account]

    def send(self, llm: Model, tariff: Tariff, prompt: Prompt, key: CallKey) -> Reply:
        connection = self.prepare(llm)
        body = connection.dialect.request(llm, tariff, prompt, key.run)
        return connection.send(body, timeout_of(llm))

    def close(self) -> None:
        for connection in list(self._connections.values()):
            connection.close()

    def _connect(self, llm: Model) -> "Connection":
        from .connection import Connection

        return Connection(llm)


class LocalEndpoint(Endpoint):
    """Its replies are a function of the request, so runs that ask the same greedy question share the answer."""

    def __init__(self, llm: Model, say: Callable[[str], None]) -> None:
        super().__init__(concurrency=1)
        assert llm.model_file and llm.context
        self._file, self._context, self._say = llm.model_file, llm.context, say
        self._server: LocalServer | None = None
        self._answers: dict[str, Reply] = {}

    def send(self, llm: Model, tariff: Tariff, prompt: Prompt, key: CallKey) -> Reply:
        settings: dict[str, Any] = {"temperature": 0, "max_tokens": llm.max_tokens}
        if prompt.form:
            parts = (" | ".join(json.dumps(text, ensure_ascii=False) for text in part) for part in prompt.form)
            settings["grammar"] = "root ::= " + " ".join(f"({part})" for part in parts)
        settings |= llm.options
        if settings["temperature"] != 0:
            settings["seed"] = int(digest([key, settings.get("seed")])[:7], 16)
        question = digest([key.prompt, settings])
        if question not in self._answers:
            reply = self.prepare(llm).send({"messages": prompt.texts, **settings}, timeout_of(llm))
            self._answers[question] = replace(reply, model=self._file.shown, cache_read_tokens=0)
        return self._answers[question]

    def close(self) -> None:
        super().close()
        if self._server:
            self._server.close()

    def _connect(self, llm: Model) -> "Connection":
        from .connection import Connection

        self._server = self._server or LocalServer(self._file.fetch(self._say), self._context)
        if self.stopping.is_set():  # while the model was loading
            self._server.close()
            raise StoppedError
        return Connection(llm, self._server.url, self._server.key)

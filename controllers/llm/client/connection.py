"""Sending one request through a vendor's SDK. Keys stay in this module, and retries are not its job."""

import importlib
import json
import os
import re
import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import httpx2

from ....platform.errors import InputError
from ....platform.journal import Reply
from ....platform.text import on_one_line
from .dialects import ChatCompletions, Messages
from .errors import CallFailedError
from .model import Model
from .pricing import is_nearby
from .rejections import ending_of, failure_of, status_within

_CONNECT_SECONDS = 10
_SHORTEST_SECRET = 8
_PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length"}
_PLAIN_HEADERS |= {"user-agent", "anthropic-version"}


class Connection:
    """`url` and `key` are given for a local model, and otherwise come from the controller and the environment."""

    def __init__(self, llm: Model, url: str | None = None, key: str | None = None) -> None:
        vendor = "anthropic" if llm.provider == "anthropic" else "openai"
        self.dialect = Messages() if vendor == "anthropic" else ChatCompletions()
        self._url = url or llm.base_url or os.environ.get(f"{vendor.upper()}_BASE_URL") or self.dialect.url
        self._host = urlsplit(self._url).netloc.rpartition("@")[2]
        vendor_variable = f"{vendor.upper()}_API_KEY"
        self._variable = llm.api_key_env or (None if url or llm.base_url else vendor_variable)
        self._key = key or (_read_key(self._variable, llm.model) if self._variable else "")
        self._is_vendors_key = self._variable == vendor_variable
        self._options = {
            option: {name: str(value) for name, value in llm.options.get(f"extra_{table}", {}).items()}
            for option, table in (("headers", "headers"), ("params", "query"))
        }
        self._sdk = importlib.import_module(vendor)
        self._client_type = self._sdk.Anthropic if vendor == "anthropic" else self._sdk.OpenAI
        self._tls = httpx2.create_ssl_context()
        self._clients: dict[int, Any] = {}

    def send(self, body: Mapping[str, Any], timeout: float) -> Reply:
        options = self._options | {"timeout": httpx2.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))}
        try:
            response = self._client().post(self.dialect.path, body=body, cast_to=httpx2.Response, options=options)
        except self._sdk.APIStatusError as error:
            return self._turned_away(error.response, error.status_code, body)
        except self._sdk.APIConnectionError as error:
            unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            late = not unsent and isinstance(error, self._sdk.APITimeoutError)
            if unsent:
                cause = f"cannot reach {self._host} ({self._hide_key(str(error.__cause__))}); is the server up?"
            elif late:
                cause = f"{self._host} gave no reply within {timeout:g} s; `timeout` sets that limit"
            else:
                cause = f"the connection to {self._host} broke"
            raise CallFailedError(cause, passing=True, maybe_billed=not unsent, overloaded=late) from None
        try:
            content = json.loads(response.content)
            if status := status_within(content):
                return self._turned_away(response, status, body)
            reply = self.dialect.reply(content)
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = f"{self._host} sent an unreadable reply; check base_url: {self._explanation(response)}"
            raise CallFailedError(cause, passing=True, maybe_billed=True) from None
        shown = {name: self._printable(getattr(reply, name)) for name in ("model", "reason", "tier")}
        return replace(reply, text=self._hide_key(reply.text), **shown)

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()

    def _client(self) -> Any:
        """Each thread has its own, since the work of a shared pool grows with the square of its connections."""
        if (thread := threading.get_ident()) not in self._clients:
            http = httpx2.Client(
                verify=self._tls,
                trust_env=not is_nearby(self._url),
                event_hooks={"request": [] if self._is_vendors_key else [self._withhold_vendor_headers]},
            )
            self._clients[thread] = self._client_type(
                api_key=self._key or "none", base_url=self._url, max_retries=0, http_client=http
            )
        return self._clients[thread]

    def _withhold_vendor_headers(self, request: httpx2.Request) -> None:
        """The SDKs add headers from the environment, which are meant for the vendor's account alone."""
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers.update(self._options["headers"])
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _turned_away(self, response: httpx2.Response, status: int, body: Mapping[str, Any]) -> Reply:
        """Some errors are a way to end a reply. The others are raised."""
        explanation = self._explanation(response)
        if ending := ending_of(status, response.text):
            return Reply("", ending, 0, 0, 0, 0, "", 0.0 if ending == "refusal" else None, reason=explanation)
        variable = self._variable if self._key else None
        raise failure_of(status, response, f"{self._host} answered {status}: {explanation}", variable, body)

    def _explanation(self, response: httpx2.Response) -> str:
        try:
            return self._printable(str(response.json()["error"]["message"]))
        except (ValueError, LookupError, TypeError):
            return self._printable(response.text)

    def _printable(self, text: str) -> str:
        text = re.sub(r"\bsk-[\w*.-]+", "[key]", self._hide_key(text))  # vendors echo a wrong key's ends
        return on_one_line(text[:300])

    def _hide_key(self, text: str) -> str:
        text = text.encode(errors="replace").decode().replace("\0", "")
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _read_key(variable: str, model: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"{model} needs a key in the environment variable {variable}, which is not set")
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"the key in {variable} holds spaces or characters outside ASCII; copy it again")
    return key

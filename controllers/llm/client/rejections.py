"""What a server's error means: a reply after all, a reason to try again, or what to change."""

import re
from collections.abc import Mapping
from typing import Any

import httpx2

from ....platform.journal import Ending
from .errors import CallFailedError

_NO_CREDIT = re.compile(
    r"insufficient_quota|spend_limit|credit balance|billing_(?:error|hard_limit)|budget_exceeded"
)
_FILTERED = re.compile(r"content_filter|content_policy|\bflagged\b")
_CUT_OFF = re.compile(r"max_tokens_exceeded|max_(?:\w+_)?tokens\b[^.]{0,60}\b(?:was|were|been) reached")
_TOO_LONG = re.compile(r"context.(?:length|size|window)|too long", re.IGNORECASE)
_TOO_MANY = re.compile(r"too large|at most|maximum|greater than|less than|exceed|[<>]", re.IGNORECASE)
_PASSING_STATUSES = {408, 409, 425, 429, *range(500, 600)} - {501}
_MAYBE_BILLED_STATUSES = {408, 502, 504, 520, 524}
"""A gateway gave up, and the model behind it may have gone on."""
_STATUS_BY_WORD = {"rate_limit": 429, "overloaded": 529, "invalid_request": 400, "authentication": 401}


def status_within(content: Any) -> int | None:
    """The status of an error that came as a success with no reply."""
    content = content[0] if isinstance(content, list) else content
    if not (error := content.get("error")) or content.get("choices"):
        return None
    code = str(error.get("code") or error.get("status")) if isinstance(error, Mapping) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return next((status for word, status in _STATUS_BY_WORD.items() if word in str(error)), 502)


def ending_of(status: int, text: str) -> Ending | None:
    if status in (400, 403) and _FILTERED.search(text):
        return "refusal"
    return "length" if status == 400 and _CUT_OFF.search(text) else None


def failure_of(
    status: int, response: httpx2.Response, said: str, variable: str | None, request: Mapping[str, Any]
) -> CallFailedError:
    """`variable` held the key that was sent, if any was."""
    wait = _retry_after(response.headers)
    if status == 402 and wait:  # the calls in flight have used up what the account may have pending
        return CallFailedError(said, passing=True, rate_limited=True, overloaded=True, retry_after=wait)
    if status == 402 or _NO_CREDIT.search(response.text):
        return CallFailedError(f"the account has no credit left. {said}")
    if status in _PASSING_STATUSES:
        billed, crowded = status in _MAYBE_BILLED_STATUSES, status in (429, 503, 529)
        return CallFailedError(said, True, billed, status == 429, crowded, wait)
    return CallFailedError(f"{_problem(status, response, variable, request)}. {said}")


def _problem(status: int, response: httpx2.Response, variable: str | None, request: Mapping[str, Any]) -> str:
    text = response.text
    if status in (401, 403):
        return f"the key in {variable} was refused" if variable else "a key is needed (api_key_env)"
    if status == 404:
        return "the model is unknown to the server, or base_url is wrong"
    if response.is_redirect:
        return "the server redirects, and prompts go only to the address that you named"
    if status == 413 or _TOO_LONG.search(text):
        return "the prompt and max_tokens are too long together; set `context` to the model's context, in tokens"
    if re.search(r"max_(?:completion_)?tokens", text):
        if _TOO_MANY.search(text) or response.url.path.endswith("/messages"):
            return "the server does not take such long replies; lower `max_tokens`"
        other = "max_completion_tokens" if "max_tokens" in request else "max_tokens"
        return f'the server may want the other name for the limit; set max_tokens_field = "{other}"'
    if "prompt_cache" in text or "cache_control" in text:
        return "the server takes no cache marks; set cache = false"
    if "effort" in text:
        return "the model does not take this `effort`; change it or leave it out"
    named = [name for name in request if name not in ("model", "messages") and name in text]
    return f"the request was refused; check {named[0]} in `options`" if named else "the request was refused"


def _retry_after(headers: httpx2.Headers) -> float:
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1.0):
        if re.fullmatch(r"\d{1,9}(?:\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    return 0.0

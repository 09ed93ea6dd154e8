"""A run's model calls as an MLflow trace: one root span, and one span for each call."""

import base64
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...platform.calls import Call, total_usd

SOURCE_RUN = "mlflow.sourceRun"
_LONGEST_PREVIEW = 1000
_WHOLE_PROMPTS = 1_000_000
"""The characters in a trace up to which its prompts are whole."""
_KEPT_START, _KEPT_END = 1000, 3000


@dataclass(frozen=True)
class Trace:
    name: str
    inputs: Mapping[str, Any]
    outputs: Mapping[str, Any]
    calls: Sequence[Call]
    """At least one."""
    tags: Mapping[str, str]

    @property
    def start_ns(self) -> int:
        return min(_interval(call)[0] for call in self.calls)

    @property
    def end_ns(self) -> int:
        return max(_interval(call)[1] for call in self.calls)

    @property
    def fallbacks(self) -> int:
        return sum(call.fell_back for call in self.calls)

    @property
    def status(self) -> str:
        return "ERROR" if self.fallbacks else "OK"

    @property
    def previews(self) -> tuple[str, str]:
        """What the list of traces shows as the request and the response."""
        return self.name, _json(self.outputs)[:_LONGEST_PREVIEW]

    @property
    def usage(self) -> dict[str, int]:
        return _usage(self.calls)

    @property
    def cost(self) -> float | None:
        return total_usd([call.cost_usd for call in self.calls])

    def metadata(self, run_id: str) -> dict[str, str]:
        request, response = self.previews
        shown = {"mlflow.traceInputs": request, "mlflow.traceOutputs": response}
        return {SOURCE_RUN: run_id, "mlflow.trace_schema.version": "3", **shown}

    def spans(self, run_id: str) -> Iterator["Span"]:
        """The calls, then the root."""
        for number, call in enumerate(self.calls, 1):
            reply = {"choices": [{"message": {"role": "assistant", "content": call.reply}}]}
            attributes = {
                "mlflow.spanInputs": {"messages": call.messages},
                "mlflow.spanOutputs": reply,
                "mlflow.message.format": "openai",
                "mlflow.chat.tokenUsage": _usage([call]),
                "served_model": call.model,
                "evaluations": call.evaluations,
                "status": call.status,
                "decision": call.decision,
                "cost_usd": call.cost_usd,  # the UI shows MLflow's own attribute only if it is split by direction
            }
            if call.cost_usd is not None:  # given a model and no cost, MLflow would guess one from its name
                attributes |= {"mlflow.llm.model": call.model, "mlflow.llm.cost": {"total_cost": call.cost_usd}}
            name = f"after evaluation {call.evaluations}" if call.evaluations else f"call {number}"
            yield Span(
                run_id, number, name, *_interval(call), attributes, call, call.status if call.fell_back else None
            )
        attributes = {"mlflow.spanInputs": self.inputs, "mlflow.spanOutputs": self.outputs}
        error = f"{self.fallbacks:,} of {len(self.calls):,} calls gave no decision" if self.fallbacks else None
        yield Span(run_id, 0, self.name, self.start_ns, self.end_ns, attributes, None, error)


@dataclass(frozen=True)
class Span:
    run_id: str
    number: int
    name: str
    start_ns: int
    end_ns: int
    attributes: Mapping[str, Any]
    call: Call | None
    """None for the root."""
    error: str | None

    @property
    def id(self) -> str:
        return self._id_of(self.number)

    @property
    def parent_id(self) -> str | None:
        return self._id_of(0) if self.call else None

    @property
    def type(self) -> str:
        return "CHAT_MODEL" if self.call else "CHAIN"

    @property
    def model(self) -> str | None:
        model = self.attributes.get("mlflow.llm.model")
        return model and _storable(model)

    @property
    def status(self) -> str:
        return "ERROR" if self.error else "OK"

    def content(self) -> dict[str, Any]:
        """The form in which MLflow stores a span."""
        attributes = {"mlflow.traceRequestId": trace_id(self.run_id), "mlflow.spanType": self.type}
        events = []
        if self.error:  # the UI marks a span for this, and not for its status
            cause = {"exception.type": "No usable decision", "exception.message": self.error}
            events.append({"name": "exception", "time_unix_nano": self.end_ns, "attributes": cause})
        return {
            "trace_id": _base64(self.run_id),
            "span_id": _base64(self.id),
            "parent_span_id": self.parent_id and _base64(self.parent_id),
            "name": self.name,
            "kind": "SPAN_KIND_INTERNAL",
            "start_time_unix_nano": self.start_ns,
            "end_time_unix_nano": self.end_ns,
            "events": events,
            "status": {"code": f"STATUS_CODE_{self.status}", "message": self.error or ""},
            "attributes": {key: _json(value) for key, value in {**attributes, **self.attributes}.items()},
            "links": [],
        }

    def _id_of(self, number: int) -> str:
        return span_id_in(self.run_id, f"{number + 1:08x}")


def span_id_in(run_id: str, span_id: str) -> str:
    """The id, in this run's trace, of the span with that one's place."""
    return run_id[-8:] + span_id[-8:]


def bounded(calls: Iterable[Call]) -> list[Call]:
    """Prompts that repeat a growing log would fill a trace with the square of their number."""
    kept, characters = [], 0
    for call in calls:
        characters += sum(len(message["content"]) for message in call.messages)
        kept.append(call if characters <= _WHOLE_PROMPTS else replace(call, messages=_abridged(call.messages)))
    return kept


def _abridged(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The beginning and the end of a prompt."""
    length = sum(len(message["content"]) for message in messages)
    if length <= _KEPT_START + _KEPT_END:
        return [dict(message) for message in messages]
    gap = f"\n[… {length - _KEPT_START - _KEPT_END:,} characters that only calls.parquet has …]\n"
    kept, start = [], 0
    for message in messages:
        text = message["content"]
        head, tail = text[: max(_KEPT_START - start, 0)], text[max(length - _KEPT_END - start, 0) :]
        if shown := head + (gap if start <= _KEPT_START < start + len(text) else "") + tail:
            kept.append({**message, "content": shown})
        start += len(text)
    return kept


def trace_id(run_id: str) -> str:
    """Derived from the run's id, so that writing a trace twice leaves one."""
    return f"tr-{run_id}"


def _json(value: Any) -> str:
    return _storable(json.dumps(value, ensure_ascii=False))


def _storable(text: str) -> str:
    """A server may reply with half of a surrogate pair, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()


def _interval(call: Call) -> tuple[int, int]:
    start = round(call.time * 1e6) * 1000
    return start, start + round(call.latency * 1e9)


def _usage(calls: Sequence[Call]) -> dict[str, int]:
    sent, received = sum(call.input_tokens for call in calls), sum(call.output_tokens for call in calls)
    return {
        "input_tokens": sent,
        "output_tokens": received,
        "total_tokens": sent + received,
        "cache_read_input_tokens": sum(call.cache_read_tokens for call in calls),
        "cache_creation_input_tokens": sum(call.cache_write_tokens for call in calls),
    }


def _base64(hexadecimal: str) -> str:
    return base64.b64encode(bytes.fromhex(hexadecimal)).decode()

"""Replies that are no decision, errors in disguise, and the early stop that names the cause."""

import itertools
import os
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from evosteer.controllers.llm.client.errors import ModelError
from evosteer.controllers.llm.client.throttle import Throttle
from testbed.model_server import Answer, Raw, error, varied_reply
from tests.studies.models.support import ONE_RUN, calls_of, completion, model_study, spent
from tests.support import platform, run, write_study

HALF = "Recommended step size: 0.0"
DETAILS = {"type": "refusal", "category": "reasoning_extraction", "explanation": "It asks for reasoning."}
REFUSED = Raw(200, {"content": [], "stop_reason": "refusal", "stop_details": DETAILS})
LIMIT_REACHED = "Could not finish the message because max_tokens or model output limit was reached."


def first_then_fine(server, response, kind="openai"):
    server.reply = lambda request: varied_reply(request) if request.number else response
    outcome = run(model_study(server.controller(kind), **ONE_RUN))
    assert outcome.failure is None
    return calls_of(outcome)


@pytest.mark.parametrize(
    ("response", "status"),
    [
        *[(completion(HALF, word), "refused") for word in ("SAFETY", "recitation", "content_filter: OTHER")],
        *[(completion(HALF, word), "truncated") for word in ("MAX_TOKENS", "tool_calls", "novel", None, "")],
        (completion(choices=[{"finish_reason": "content_filter"}]), "refused"),
        (completion(choices=[{"finish_reason": "length", "message": None}]), "truncated"),
        (
            completion(
                choices=[
                    {"message": {"content": HALF}, "finish_reason": "stop", "native_finish_reason": "MAX_TOKENS"}
                ]
            ),
            "truncated",
        ),
        (error(400, LIMIT_REACHED), "truncated"),
        (error(403, "Your input was flagged."), "refused"),
    ],
)
def test_only_an_ending_known_to_be_complete_gives_a_decision(server, response, status):
    calls = first_then_fine(server, response)
    assert calls["status"].tolist() == [status, "ok"]
    assert calls["decision"].isna().tolist() == [True, False]


@pytest.mark.parametrize("word", ["pause_turn", "tool_use", None])
def test_anthropics_other_endings(server, word):
    response = Raw(200, {"content": [{"type": "text", "text": HALF}], "stop_reason": word})
    assert first_then_fine(server, response, "anthropic")["status"].tolist() == ["truncated", "ok"]


@pytest.mark.parametrize(
    ("response", "billed"),
    [
        (completion(HALF, "error"), 1),
        (Raw(200, {"error": {"code": 429, "message": "Slow down."}}), 0),
        (Raw(200, [{"error": {"code": "503"}}]), 0),
        (Raw(200, {"type": "error", "error": {"type": "overloaded_error"}}), 0),
        (error(402, "Too much is in flight.", retry_after_ms=5), 0),
    ],
)
def test_errors_in_disguise_are_retried(server, response, billed):
    assert first_then_fine(server, response)["status"].tolist() == ["ok", "ok"]
    assert spent().calls == 2 + billed


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_an_answer_that_is_only_in_the_thinking_is_kept(server, field):
    choice = {"message": {"content": "", field: "Recommended step size: 0.3"}, "finish_reason": "stop"}
    assert first_then_fine(server, completion(choices=[choice]))["decision"][0] == "0.3"


@pytest.mark.parametrize(
    ("kind", "response", "words"),
    [
        ("anthropic", REFUSED, "reasoning_extraction: It asks for reasoning"),
        ("anthropic", Answer("0.1", thinking=20_000), "Raise `max_tokens`, or lower `effort`"),
        ("openai", completion(finish="novel"), "novel"),
        ("openai", "I would \x1b[2Jrather not say.", "rather not say"),
    ],
)
def test_unusable_replies_stop_the_study_within_ten_calls(server, kind, response, words):
    server.reply = response
    controller = server.controller(kind, concurrency=32, vary={"prompt": ["log", "summary"]})
    failure = run(model_study(controller, budget=1000, repetitions=20)).failure
    assert isinstance(failure, ModelError)
    assert words in str(failure)
    assert "\x1b" not in str(failure)
    assert len(server.requests) == 10


def test_one_useless_prompt_is_noticed_beside_a_good_one(server):
    server.reply = lambda request: "Hm." if "latest periods" in request.text else "0.1"
    controller = server.controller(vary={"prompt": ["log", "summary"]})
    assert "Hm." in str(run(model_study(controller, budget=1000, repetitions=5)).failure)
    assert sum("latest periods" in request.text for request in server.requests) == 10


def test_a_model_that_fails_now_and_then_carries_on(server):
    replies = itertools.cycle(["0.1", "Hm.", "Hm."])
    server.reply = lambda request: next(replies)
    assert run(model_study(server.controller(concurrency=1), budget=1000)).failure is None


def test_the_defaults_leave_room_to_think_and_effort_reaches_each_vendor(server, vendor):
    server.reply = Answer("0.2", thinking=9000)
    assert set(calls_of(run(model_study(server.controller(vendor), **ONE_RUN)))["status"]) == {"ok"}
    assert server.requests[0].body.keys().isdisjoint({"temperature", "output_config", "reasoning_effort"})
    run(model_study(server.controller(vendor, effort="low"), **ONE_RUN))
    body = server.requests[-1].body
    assert (body["output_config"]["effort"] if vendor == "anthropic" else body["reasoning_effort"]) == "low"


@pytest.mark.parametrize(("kind", "wanted"), [("openai", "max_tokens"), ("self-hosted", "max_completion_tokens")])
def test_the_error_names_the_setting_for_the_other_name_of_the_limit(server, kind, wanted):
    def reply(request):
        sent = next(name for name in request.body if name.startswith("max_"))
        return "0.2" if sent == wanted else error(400, f"Unsupported parameter: '{sent}'.")

    server.reply = reply
    assert f'max_tokens_field = "{wanted}"' in str(run(model_study(server.controller(kind))).failure)
    assert run(model_study(server.controller(kind, max_tokens_field=wanted))).failure is None


@pytest.mark.parametrize("more", [{"repetitions": 3}, {"problems": {"functions": [1, 2], "dimensions": [2, 3]}}])
def test_a_change_of_the_model_behind_a_name_stops_the_study(server, more):
    server.reply = completion(model="first")
    run(model_study(server.controller("self-hosted")))
    server.reply = completion(model="second")
    outcome = run(model_study(server.controller("self-hosted"), **more))
    assert "changed from first to second" in str(outcome.failure)
    assert set(calls_of(outcome)["model_id"]) == {"first"}
    assert run(model_study(server.controller("self-hosted", deployment="new"), **more)).failure is None


def test_a_server_with_one_slow_queue_gets_only_as_many_calls_as_it_can_answer_in_time(monkeypatch):
    monkeypatch.setattr("evosteer.controllers.llm.client.throttle.time", SimpleNamespace(monotonic=lambda: 1000))

    def let_in_after(*seconds):
        throttle = Throttle(8)
        for each in seconds:
            throttle.succeeded(1000 - each, timeout=120)
        with ExitStack() as in_flight:
            while throttle._is_open():
                in_flight.enter_context(throttle.slot(threading.Event()))
            return throttle._in_flight

    assert let_in_after(25) == 2  # slow from its first reply
    assert let_in_after(1) == 8
    assert let_in_after(1, 100) == 4  # it turns slow


@pytest.mark.slow
def test_a_pilot_prints_on_a_console_that_lacks_a_replys_letters(server):
    server.reply = "σ is large → shrink.\nRecommended step size: 0.2"
    study, console = write_study(model_study(server.controller())), os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "read as 0.2" in platform("study", "run", study, "--pilot", env=console, errors="replace").stdout

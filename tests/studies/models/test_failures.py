import threading
from pathlib import Path

import httpx2
import pytest

from evosteer.controllers.llm.client.errors import ModelError
from evosteer.platform.errors import InputError
from testbed.model_server import Answer, ModelServer, Raw, error, varied_reply
from tests.studies.models.support import calls_of, model_study, spent
from tests.support import assert_same_tables, run, wait_until

KEY = "sk-test-0123456789abcdef"
TOO_LATE = Raw(599)
"""Stands for a reply that waits in a server's queue until the call times out."""
SPEND_LIMIT = {"error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (error(401, "Bad key."), "key"),
        (error(404, "No such model."), "model is unknown"),
        (error(402, "Pay."), "no credit"),
        (error(429, "Quota.", "insufficient_quota"), "no credit"),
        (Raw(429, SPEND_LIMIT), "no credit"),
        (error(400, "Your credit balance is too low."), "no credit"),
        (error(400, "This exceeds the maximum context length."), "set `context`"),
        (error(429, "Come back tomorrow.", retry_after=86400), "tomorrow"),
        (Raw(307, "", {"location": "/elsewhere"}), "redirects"),
    ],
)
def test_a_dead_model_stops_the_study_at_its_first_call(server, vendor, response, cause):
    server.reply = response
    outcome = run(model_study(None, controllers={"constant": {}, "model": server.controller(vendor)}))
    assert isinstance(outcome.failure, ModelError)
    assert cause in str(outcome.failure)
    assert len(server.requests) == 1
    assert outcome.results.missing == {"model": 4}
    assert spent() == (0, 0)


@pytest.mark.parametrize("response", [error(500, "Oops."), Raw(200, {}), Raw(200, "<html>"), Raw(0)])
def test_a_server_that_never_replies_properly_stops_the_study(server, vendor, response):
    server.reply = response
    outcome = run(model_study(server.controller(vendor)))
    assert isinstance(outcome.failure, ModelError)
    assert outcome.runs_computed == 0
    assert len(server.requests) <= 7


def test_a_server_that_is_down(server, vendor):
    with ModelServer() as gone:
        controller = gone.controller(vendor)
    assert "cannot reach 127.0.0.1" in str(run(model_study(controller)).failure)
    assert spent() == (0, 0)


def test_passing_errors_are_retried_and_change_nothing(server, vendor):
    tables = model_study(server.controller(vendor, cache=False), budget=220)
    smooth = run(tables, "smooth")
    faults = [
        error(500, "Oops."),
        error(529, "Busy."),
        error(429, "Wait.", retry_after_ms=5),
        Raw(0),
        Raw(200, {}),
    ]
    schedule = dict(zip(range(16, 31, 3), faults, strict=True))
    server.reply = lambda request: schedule.get(request.number) or varied_reply(request)
    assert_same_tables(run(tables).results, smooth.results)
    assert len(server.requests) == 2 * 16 + 5
    assert spent().calls == 16 + 2


def test_a_call_that_times_out_is_counted_and_retried(server, vendor):
    smooth = run(model_study(server.controller(vendor)), "smooth")
    server.reply = lambda request: Answer("0.9", delay=3600) if request.number == 10 else varied_reply(request)
    assert_same_tables(run(model_study(server.controller(vendor, timeout=1))).results, smooth.results)
    assert spent().calls >= 8 + 1  # on a busy machine, other calls may time out too


def test_running_out_of_credit_keeps_everything(server, vendor):
    server.reply = lambda request: error(402, "Pay.") if request.number >= 5 else varied_reply(request)
    tables = model_study(server.controller(vendor))
    assert "no credit" in str(run(tables).failure)
    server.reply = varied_reply
    assert run(tables).failure is None
    assert len(server.answered) == 8


def test_each_call_has_an_honest_status(server, vendor):
    answers = ["0.2", "70", "Hm.", Answer("0.0", "length"), Answer("0.3", prompt_tokens=20), Answer("", "refusal")]
    answers += [error(400, "Filtered.", "content_filter"), "\ud800\0 0.4"]
    server.reply = lambda request: answers[request.number]
    problems = {"functions": 1, "dimensions": 2}
    outcome = run(model_study(server.controller(vendor), budget=450, repetitions=1, problems=problems))
    statuses = ["ok", "clamped", "unparsed", "truncated", "truncated", "refused", "refused", "unparsed"]
    assert calls_of(outcome)["status"].tolist() == statuses
    sigma = next(outcome.results.records("model", 2)).trajectory.knobs["sigma"]
    assert (set(sigma[100:250]), set(sigma[250:])) == ({10}, {0.3})
    assert outcome.results.runs["fallbacks"].item() == 5
    assert outcome.results.runs["cost_usd"].item() == pytest.approx(server.bill)


def test_a_server_that_silently_cuts_the_log_at_its_context_is_noticed_and_gets_a_shorter_one(server):
    server.reply = Answer("0.2", prompt_tokens=3072)
    problems = {"functions": 1, "dimensions": 2}
    calls = calls_of(
        run(model_study(server.controller("self-hosted"), budget=1000, repetitions=1, problems=problems))
    )
    cut = calls[calls["input_tokens"] == 3072]
    assert cut["status"].tolist() in (["truncated"], ["ok", "truncated"])  # a slight cut may pass
    assert "oldest entries are left out" in server.requests[-1].text
    assert set(calls[calls["input_tokens"] < 3072]["status"]) == {"ok"}


def test_calls_are_concurrent_within_a_limit_that_a_models_controllers_share(server):
    def reply(request):
        if request.number == 1:
            wait_until(lambda: server.peak_in_flight >= 3)
        return Answer("0.1", delay=0.01)

    server.reply = reply
    run(model_study(server.controller(concurrency=3, timeout=3600, vary={"prompt": ["log", "summary"]})))
    assert server.peak_in_flight == 3


def test_one_slow_call_holds_up_only_its_own_run(server):
    def reply(request):
        if request.number == 1:
            wait_until(lambda: len(server.answered) >= 3 * 5)  # the other three runs, to their ends
        return "0.1"

    server.reply = reply
    assert run(model_study(server.controller(concurrency=2), budget=300)).failure is None
    assert len(server.requests) == 20


@pytest.mark.parametrize("overload", [error(429, "Slow down.", "rate_limit_error", retry_after_ms=20), TOO_LATE])
def test_a_burst_of_rate_limits_or_timeouts_halves_the_calls_in_flight(server, overload, monkeypatch):
    whole, half, crowds = threading.Barrier(8, timeout=600), threading.Barrier(4, timeout=600), []
    send = httpx2.Client.send

    def send_or_time_out(*arguments, **options):
        if (response := send(*arguments, **options)).status_code == TOO_LATE.status:
            raise httpx2.ReadTimeout("")
        return response

    def reply(request):
        if 1 <= request.number <= 8:  # the first call goes out alone
            whole.wait()
            return overload
        if 9 <= request.number <= 12:
            half.wait()
        crowd = server.in_flight
        if len(server.answered) <= 4:  # after more replies, the limit creeps back up
            crowds.append(crowd)
        return Answer("0.1", delay=0.03)

    server.reply = reply
    monkeypatch.setattr(httpx2.Client, "send", send_or_time_out)
    outcome = run(model_study(server.controller("openai", concurrency=8, timeout=3600), repetitions=8))
    assert (outcome.failure, outcome.runs_computed) == (None, 16)
    assert max(crowds) == 4


def test_a_users_objective_is_never_entered_twice_at_once(server):
    Path("objective.py").write_text(
        "import threading, time\n"
        "inside = threading.Lock()\n"
        "def f(x):\n"
        "    assert inside.acquire(blocking=False)\n"
        "    time.sleep(0.0002)\n"
        "    inside.release()\n"
        "    return float(sum(x * x))\n"
    )
    problems = {"objective": "objective.py:f", "bounds": [-5, 5], "dimensions": 2}
    outcome = run(model_study(server.controller(), problems=problems, repetitions=4))
    assert (outcome.failure, outcome.runs_computed) == (None, 4)


@pytest.fixture
def account(vendor, monkeypatch):
    prefix = vendor.upper()
    monkeypatch.setenv(f"{prefix}_API_KEY", KEY)
    monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", "X-Team: private-team")
    for name in "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN":
        monkeypatch.setenv(name, "private-account")
    return f"{prefix}_API_KEY"


def test_a_vendors_key_and_headers_go_to_a_base_url_only_when_named(server, vendor, account, monkeypatch):
    def headers(store, **parameters):
        assert run(model_study(server.controller(vendor, **parameters), budget=51), store).failure is None
        return server.requests[-1].headers

    monkeypatch.setenv("OTHER_KEY", " other-key\n")
    anonymous = headers("a", options={"extra_headers": {"X-Title": "mine"}})
    other = headers("b", api_key_env="OTHER_KEY")
    assert "authorization" not in anonymous
    assert anonymous["x-title"] == "mine"
    assert other["authorization"] == "Bearer other-key"
    assert KEY not in str([anonymous, other])
    assert "private" not in str([anonymous, other])
    named = headers("c", api_key_env=account)
    assert (named["authorization"], named["x-team"]) == (f"Bearer {KEY}", "private-team")


def test_the_sdks_own_variable_for_a_gateway_is_followed(server, vendor, account, monkeypatch):
    controller = server.controller(vendor)
    monkeypatch.setenv(f"{vendor.upper()}_BASE_URL", controller.pop("base_url"))
    assert run(model_study(controller)).failure is None
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_missing_key_is_named(server):
    failure = run(model_study(server.controller(api_key_env="UNSET_KEY"))).failure
    assert isinstance(failure, InputError)
    assert "UNSET_KEY" in str(failure)
    assert not server.requests


def test_a_key_that_the_server_echoes_reaches_no_file_or_message(server, vendor, account):
    server.reply = lambda request: f"Hello {KEY}." if request.number < 7 else error(401, f"Wrong key: {KEY}")
    outcome = run(model_study(server.controller(vendor, api_key_env=account, concurrency=1)), publish=True)
    assert "Wrong key: [key]" in str(outcome.failure)
    assert set(calls_of(outcome)["reply"]) == {"Hello [key]."}
    assert not [path for path in Path("mlruns").rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]

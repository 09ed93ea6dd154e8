from pathlib import Path

import pytest

from evosteer.platform.errors import InputError
from tests.controllers.llm.support import model_runs

SECRET = "gsk_Zx81kQpL0aa93hhTTw4412bb"
SERVER = {"base_url": "http://localhost:1/v1"}


def key(**parameters):
    return model_runs(**parameters)[0].setting.key


def test_what_cannot_change_a_result_is_no_part_of_its_identity():
    assert key() == key(concurrency=3, price={"input": 1, "output": 2}, api_key_env="K", timeout=5, cache=False)
    assert key() == key(max_tokens_field="max_completion_tokens", show=[])
    assert key() == key(model="OpenAI: any", prompt="Log", period=50.0, detail="fitness", initial=0.1)
    assert key(options={"temperature": 1}) == key(options={"extra_body": {"temperature": 1.0}})
    assert key(prompt="summary") == key(prompt="summary", detail="lineage")
    assert key(deployment="lab", **SERVER) == key(deployment="lab", base_url="http://localhost:2/v1")


def test_everything_else_is():
    changes = [{}, SERVER, {"deployment": "lab", **SERVER}, {"model": "openai:other"}, {"prompt": "summary"}]
    changes += [{"period": 10}, {"blind": True}, {"digits": 3}, {"detail": "genotypes"}, {"context": 4096}]
    changes += [{"max_tokens": 9}, {"options": {"temperature": 0}}, {"answer": "direction"}, {"initial": 0.5}]
    changes += [{"effort": "low"}, {"show": "progress"}]
    assert len({key(**change) for change in changes}) == len(changes)


@pytest.mark.parametrize(("parameter", "form"), [("prompt", "{}.jinja"), ("model", "local:{}.gguf")])
def test_a_file_is_known_by_its_content(parameter, form, monkeypatch):
    monkeypatch.setenv("EVOSTEER_CACHE", "cache")

    def key_with(name, content):
        Path(form.format(name).removeprefix("local:")).write_text(content)
        return key(**{parameter: form.format(name)})

    assert key_with("a", "first") == key_with("b", "first") != key_with("a", "second")


def test_parameters_show_no_header_value():
    controller = model_runs(options={"extra_headers": {"x-team": "ours"}, "seed": 1})[0].setting.controller
    assert controller.parameters()["options"] == {"extra_headers": {"x-team": "…"}, "seed": 1}
    assert controller.options["extra_headers"] == {"x-team": "ours"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "antropic:x"}, "did you mean 'anthropic'"),
        ({"model": "claude-haiku-5-5"}, "anthropic:NAME"),
        ({"model": "local:weights.bin"}, "GGUF"),
        ({"model": "local", **SERVER}, "does not apply"),
        ({"prompt": "sumary"}, "did you mean 'summary'"),
        ({"prompt": "absent.jinja"}, "no file"),
        ({"context": 2050}, "raise context"),
        ({"hide_names": True}, "no names"),
        ({"answer": "mix"}, "step or direction"),
        ({"deployment": "lab"}, "base_url"),
        ({"base_url": "localhost:8000"}, "expected an address"),
        ({"base_url": f"https://me:{SECRET}@localhost/v1"}, "password"),
        ({"base_url": f"https://localhost/v1?key={SECRET}"}, "query"),
        ({"api_key": SECRET}, "did you mean 'api_key_env'"),
        ({"api_key_env": SECRET}, "not a key"),
        ({"options": {"api_key": SECRET}}, "secret"),
        ({"options": {"extra_headers": {"Authorization": SECRET}}}, "secret"),
        ({"options": {"n": 5}}, "cap"),
        ({"options": {"extra_body": {"max_tokens": 10**6}}}, "max_tokens"),
        ({"options": {"temperature": float("nan")}}, "finite"),
        ({"options": {"servers": [{"url": "u", "authorization_token": "abc"}]}}, "secret"),
        ({"options": {"headers": [["X-Team", f"Bearer {SECRET}"]]}}, "secret"),
        ({"options": {"metadata": {"accessToken": "abc"}}}, "secret"),
        ({"options": {"hook": "https://me:abc@example.org"}}, "secret"),
        ({"options": {"extra_headers": {"x-team": SECRET}}}, "secret"),
        *[
            ({"options": {name: []}}, "no upper bound")
            for name in ("plugins", "models", "mcp_servers", "prediction")
        ],
        ({"model": "anthropic:x", "effort": "none"}, "effort"),
        ({"show": ["progres"]}, "did you mean 'progress'"),
        ({"price": {"input": -1, "output": 1}}, "price.input"),
    ],
)
def test_bad_parameters_are_refused_without_repeating_a_key(parameters, message):
    with pytest.raises(InputError, match=message) as refusal:
        model_runs(**parameters)
    assert SECRET not in str(refusal.value)

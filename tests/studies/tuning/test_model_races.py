"""Tuning a model's parameters."""

import pytest

from evosteer.platform.errors import CapReachedError, InputError
from tests.support import run, study


def tables(server, **more):
    model = server.controller("openai", prompt="summary", tune={"period": [30, 50]})
    tuning = {"first_test": 2, "max_blocks": 3}
    return study(controllers={"luna": model, "constant": {}}, tuning=tuning, repetitions=1, **more)


def test_a_race_counts_against_the_cap_and_resumes_without_paying_twice(server):
    stopped = run(tables(server, max_cost_usd=5, max_calls=7))
    assert isinstance(stopped.failure, CapReachedError)
    assert len(server.requests) <= 7
    assert set(stopped.results.runs["controller"]) == {"constant"}

    results = run(tables(server, max_cost_usd=5)).results
    assert results.manifest.entry("luna").tuned.runs == 6
    assert len(server.requests) == 3 * (3 + 2) + results.runs["calls"].sum()


def test_a_paid_model_is_not_tuned_without_a_cap(server):
    with pytest.raises(InputError, match="max_cost_usd"):
        run(tables(server))
    assert not server.requests


def test_a_paid_candidate_behind_a_free_one_is_not_tuned_without_a_cap(server):
    model = server.controller("openai", prompt="summary")
    model["tune"] = {"model": ["openai:at-home", model.pop("model")]}
    with pytest.raises(InputError, match="max_cost_usd"):
        run(study(controllers={"either": model}, tuning={"first_test": 2, "max_blocks": 2}))
    assert not server.requests

"""A user's class that asks a model."""

import shutil
from pathlib import Path

import pytest

from evosteer.platform.errors import CapReachedError, InputError
from evosteer.studies.api import Result, Study, verify_bundle
from testbed.model_server import Answer
from tests.studies.models.support import ONE_RUN, calls_of, model_study, spent
from tests.studies.publishing.support import Mlflow
from tests.support import assert_same_tables, platform, run

CHAIN = """
class Chain:
    def __init__(self, llm, period=50):
        self.llm, self.period, self.seen, self.sigma = llm, period, 0, 0.1

    def choose(self):
        if self.seen and self.seen % self.period == 0:
            try:
                notes = self.llm.ask(f"Sum up {self.seen} offspring.", system="Be brief.")
                self.sigma = float(self.llm.ask(f"{notes} Name a step."))
            except Exception:
                pass
        return self.sigma

    def observe(self, parent, child):
        self.seen += 1
"""


@pytest.fixture
def chain(server):
    Path("chain.py").write_text(CHAIN)
    server.reply = lambda request: "0.3" if "Name a step" in request.text else "Slow."
    return {"type": "chain.py:Chain", "llm": {k: v for k, v in server.controller().items() if k != "type"}}


def test_its_calls_are_capped_whatever_it_catches_and_replayed(server, chain):
    with pytest.raises(InputError, match="max_cost_usd"):
        run(model_study(chain, max_cost_usd=None))
    stopped = run(model_study(chain, max_calls=3))
    assert isinstance(stopped.failure, CapReachedError)
    assert stopped.results.missing == {"model": 4}
    whole = run(model_study(chain))
    assert len(server.requests) == spent().calls == 16
    assert calls_of(whole)["evaluations"].tolist()[:4] == [51, 51, 101, 101]
    assert next(whole.results.records("model", 2)).trajectory.knobs["sigma"][-1] == 0.3
    shutil.copytree("mlruns/journal", "reviewer/journal")
    assert_same_tables(whole.results, run(model_study(chain), "reviewer", offline=True).results)
    estimate = Study(**model_study(chain, repetitions=3)).estimate()
    assert (estimate["calls"], estimate["cost_usd"]) == (8, pytest.approx(server.bill / 2, rel=0.15))


def test_it_gets_no_text_of_a_reply_that_was_cut_off(server, chain):
    server.reply = Answer("0.0", "length")
    outcome = run(model_study(chain, **ONE_RUN))
    assert outcome.results.runs["fallbacks"].item() == 4
    assert next(outcome.results.records("model", 2)).trajectory.knobs["sigma"][-1] == 0.1


def test_it_needs_a_model(chain):
    with pytest.raises(InputError, match="llm = "):
        run(model_study({"type": "chain.py:Chain"}))


@pytest.mark.slow
def test_it_is_tuned_ranked_reported_traced_and_bundled_as_a_model(server, chain):
    controllers = {"constant": {}, "model": chain | {"tune": {"period": [40, 50]}}}
    tables = model_study(None, controllers=controllers, tuning={"first_test": 2, "max_blocks": 2})
    result = Study(**tables).run(quiet=True, jobs=1)
    assert result._results.manifest.entry("model").kind == "model"
    assert "claude-haiku-5-5" in result.report.read_text(encoding="utf-8")
    assert len(Mlflow().traces("small/runs")) == 4
    assert verify_bundle(Result.load("small").bundle("chain.zip"), run_code=True, jobs=1).matches


def test_it_is_checked_on_made_up_replies(server, chain):
    check = "controllers", "check", "chain.py:Chain", "--algorithm", "es"
    assert "It passes on: es" in platform(*check).stdout
    llm = f'llm = {{ model = "{chain["llm"]["model"]}", base_url = "{server.url}" }}'
    failed = platform(*check, "--set", llm, "--reply", "Slow.", "--reply", "-1", status=1)
    assert "not -1.0" in failed.stdout and "--reply" in failed.stdout
    assert not server.requests

"""A model writes a rule."""

from pathlib import Path
from zipfile import ZipFile

import pytest

from evosteer.controllers.formula.writing import rule_in
from evosteer.platform.errors import CapReachedError, InputError
from evosteer.studies.api import Result, Study, verify_bundle
from testbed.model_server import PRICES, Answer, ModelServer
from tests.controllers.formula.test_studies import F_AND_CR, formula
from tests.studies.publishing.support import Mlflow
from tests.support import run, study

GOOD = "grow = 1.1  # 1.05 to 2.5\nsigma *= grow ** 4 if improved else 1 / grow"


def fenced(rule):
    return f"This may work.\n```python\n{rule}\n```\nGood luck!"


MIX = [
    fenced("sigma = 1e-7"),
    fenced("import os\nos.mkdir('escaped')"),
    "I would rather not \ud83d.",
    fenced("sigma = (1 +"),
    fenced("sigma = log(-1)"),
    Answer(fenced("sigma = 0.5"), ending="length"),
    fenced(GOOD),
    fenced("sigma = 0.0000001  # again"),
    fenced("sigma = open('secret')"),
    fenced("sigma = uniform(5, 50)"),
]


@pytest.fixture
def server():
    with ModelServer(lambda request: MIX[request.number % len(MIX)]) as running:
        yield running


def written(server, **parameters):
    table = server.controller() | {"type": "llm-rule", "candidates": len(MIX), "per_round": 3} | parameters
    return study(controllers={"written": table, "constant": {}}, max_cost_usd=1, tuning={"max_runs": 150})


def found(outcome, label="written"):
    assert outcome.failure is None
    return outcome.results.manifest.entry(label).tuned.rules[0]


def test_the_good_rule_wins_and_its_constant_is_tuned(server):
    outcome = run(written(server))
    rule = found(outcome)
    assert (rule.winner, len(server.answered), len(rule.races)) == (7, 10, 2)
    assert rule.rule == GOOD.replace("1.1", repr(rule.races[1].best["constants.grow"]))
    assert [proposal.number for proposal in rule.proposals if not proposal.error] == [1, 5, 7, 10]
    assert not Path("escaped").exists()

    first, fourth, last = (server.requests[number].text for number in (0, 3, 9))
    assert all(told in first for told in ("(1+1)", "- sigma", "- success_rate", "cauchy", "120 evaluations"))
    assert "line 1: a rule has no imports" in fourth and "no fenced code block" in fourth
    assert f"so far scored {rule.proposals[6].scored}:\n```\n{GOOD}" in last and "repeats proposal 1" in last
    assert run(study(controllers={"pasted": formula(rule.rule)})).runs_computed == 0


def test_it_is_estimated_capped_resumed_and_replayed(server):
    tables = written(server, tune_constants=False)
    with pytest.raises(InputError, match="needs a cap"):
        run({key: value for key, value in tables.items() if key != "max_cost_usd"})
    estimate = Study(**tables).estimate()
    assert (estimate["calls"], len(server.requests)) == (10, 0)

    assert isinstance(run(tables | {"max_calls": 4}).failure, CapReachedError)
    assert (len(server.answered), Study(**tables).estimate()["calls"]) == (4, 6)
    rule = found(run(tables))
    assert (rule.rule, rule.cost_usd) == (GOOD, pytest.approx(server.bill))
    thinking = 10 * 1000 * PRICES["output"] / 1e6  # which the estimate allows for
    assert server.bill < estimate["cost_usd"] - thinking < 4 * server.bill
    assert verify_bundle(Result.load("small").bundle(), jobs=1).matches
    assert any(
        name.endswith(f"{rule.key}/rule.json") for name in ZipFile(Result.load("small").bundle()).namelist()
    )
    found(run(written(server, tune_constants=False, candidates=11)))
    assert len(server.requests) == 11


def test_each_sample_is_a_conversation_of_its_own(server):
    outcome = run(written(server, candidates=5, tune_constants=False, vary={"sample": [1, 2]}))
    assert [found(outcome, f"written (sample={n})").rule for n in (1, 2)] == ["sigma = log(-1)", GOOD]


def test_fresh_asks_again_only_for_the_rule_that_it_names(server):
    tables = written(server, candidates=1, tune_constants=False, vary={"sample": [1, 2]})
    tables["controllers"]["learned"] = {"runs": 50}
    server.reply = fenced(GOOD)
    for fresh, calls in ((), 2), (["learned"], 2), (["written (sample=2)"], 3), ((), 3):
        assert run(tables, fresh=fresh).failure is None
        assert len(server.requests) == calls


def test_its_races_are_run_anew_with_it(server):
    tables = written(server, candidates=2, tune_constants=False)
    server.reply = lambda request: fenced(f"sigma = {1 + request.number % 2}")
    before, after = (found(run(tables, fresh=fresh)).races[0].key for fresh in ((), ["written"]))
    assert before != after


def test_the_verdict_the_report_and_mlflow_show_the_rules_and_their_bill(server):
    tables = written(server, candidates=5, tune_constants=False, vary={"sample": [1, 2]})
    tables["controllers"] |= {"learned": {"runs": 50}, "mine": formula("sigma = 0.5  # <b>bold</b>")}
    outcome = run(tables | {"repetitions": 6}, report=True, publish=True)
    result, label = Result.load("small"), "written (sample=2)"
    ranking, rule = result.ranking, found(outcome, label)
    assert ranking.loc[label, ["kind", "ranked", "calls", "ok", "fallbacks"]].tolist() == ["model", True, 5, 3, 0]
    assert ranking["cost_usd"].sum() == pytest.approx(server.bill) == result.calls["cost_usd"].sum()
    worth = {each.model: each.usd_per_run for each in result.verdict.worth}
    assert worth[label] == pytest.approx(rule.cost_usd / 12)
    assert {
        each.model: each.usd_per_run for each in result.on(functions=1).on(dimensions=2).verdict.worth
    } == worth
    assert "the 2 samples of written win from" in result.verdict.in_full

    page = outcome.report.read_text(encoding="utf-8")
    assert all(text in page for text in (GOOD, "&lt;b&gt;bold", "figure-training", "as proposal 2 of 5"))
    assert "F-Race tuned" not in page and "The rule of learned was learned" in page
    mlflow = Mlflow()
    published = mlflow.runs("small")[label]
    assert (published.data.params["rule"], published.data.metrics["cost_usd"]) == (GOOD, rule.cost_usd)
    assert mlflow.curve(published, "training_score") == rule.curve and "rule.txt" in mlflow.files(published)
    assert [len(trace.data.spans) for trace in mlflow.traces("small")] == [6, 6]


def test_a_model_with_no_usable_rule_is_not_ranked(server):
    server.reply = fenced("CR = 0.1\nF = 0.5")
    outcome = run(written(server, candidates=2) | {"algorithm": {"type": "de", "steer": "F"}})
    assert "none of the 2 replies" in str(outcome.failure) and "CR is not steered" in str(outcome.failure)
    assert set(outcome.results.runs["controller"]) == {"constant"}


@pytest.mark.parametrize(
    "reply",
    [
        "```\nx = 0\n```\nBetter:\n```py\nx = 1\n```",
        "Here it is: ```python\r\nx = 1\r\n```",
        "1. So:\n   ~~~ python\n   x = 1\n   ~~~\n",
        "```python\nx = 1```.",
        "```x = 1```",
    ],
)
def test_the_last_fenced_block_is_the_rule(reply):
    assert rule_in(reply).strip() == "x = 1"


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [{"type": "es"}, F_AND_CR | {"steer": ["operator", "F"]}])
def test_the_embedded_model_runs_through(embedded_model, algorithm):
    controllers = {"written": {"type": "llm-rule", "model": "local", "candidates": 2}}
    outcome = run(study(algorithm=algorithm, controllers=controllers))
    assert "if improved else" in found(outcome).rule
    assert len(outcome.results.runs) == 4

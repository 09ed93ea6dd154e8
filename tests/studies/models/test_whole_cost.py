"""All that was paid to obtain a controller is shown, and stays under the cap."""

import json
import re
import shutil
from pathlib import Path

import pytest
from rich.console import Console

from evosteer.platform.calls import dollars
from evosteer.platform.errors import CapReachedError
from evosteer.studies.analysis.comparison import Comparison
from evosteer.studies.analysis.ranking import standings
from evosteer.studies.analysis.tables import ranking_table
from evosteer.studies.api import Result, Study, verify_bundle
from evosteer.studies.cli.ranking import _print_ranking
from evosteer.studies.results.deleting import Deletion
from evosteer.tracking.store import Store
from testbed.model_server import varied_reply
from tests.studies.models.support import ONE_RUN, model_study
from tests.studies.publishing.support import Mlflow
from tests.support import platform, run, write_study

COSTS = ["running_cost_usd", "preparation_cost_usd", "cost_usd"]
RULE = "```\nsigma *= 1.2 if improved else 0.9\n```"


def tuned(server, tune=None, **tables):
    model = server.controller(prompt="summary", tune=tune or {"period": [30, 50]})
    tuning = {"first_test": 2, "max_blocks": 2} | tables.pop("tuning", {})
    return model_study(model, **ONE_RUN | {"tuning": tuning} | tables)


def written(server, **tables):
    server.reply = lambda request: RULE if "fenced" in request.text else varied_reply(request)
    model = server.controller(type="llm-rule", candidates=2, tune_constants=False)
    return model_study(model, **ONE_RUN | tables)


@pytest.mark.parametrize(
    "more",
    [
        {"problems": {"functions": 1, "dimensions": [2, 3]}, "tuning": {"per": "dimension"}},
        {"tune": {"initial": {"low": 0.01, "high": 1}}, "tuning": {"max_runs": 12}},
        {"target": 1},
    ],
)
def test_a_race_that_was_stopped_and_resumed_adds_up_to_the_bill(server, more):
    tables = tuned(server, **more)
    assert isinstance(run(tables | {"max_calls": 3}).failure, CapReachedError)
    results = run(tables).results
    row, running = standings(results).loc["model"], results.runs["cost_usd"].sum()
    assert row[COSTS].tolist() == pytest.approx([running, server.bill - running, server.bill])
    assert row["calls"] == len(server.answered) == row["preparation_calls"] + results.runs["calls"].sum()


def test_a_race_is_not_charged_for_what_a_longer_budget_asked(server):
    run(tuned(server, budget=200))
    shorter, alone = (standings(run(tuned(server), store).results) for store in ("mlruns", "other"))
    assert shorter.loc["model", COSTS].tolist() == pytest.approx(alone.loc["model", COSTS].tolist())


def forget_bills():
    """As in a store from before races had them."""

    def without(table):
        return {name: value for name, value in table.items() if name != "bill"}

    for path in *Path("mlruns").rglob("race.json"), *Path("mlruns").rglob("study.json"):
        path.write_text(json.dumps(json.loads(path.read_text(), object_hook=without)))


def test_a_race_with_no_recorded_cost_is_unknown_until_the_journal_tells(server):
    run(tables := tuned(server))
    forget_bills()
    result = Result.load("small")
    assert result.ranking.loc["model", [*COSTS, "calls"]].isna().tolist() == [False, True, True, True]
    table = ranking_table(result.verdict.comparison)
    assert dict(zip(table.headings, table.rows()[0], strict=True))["Cost"] == "unknown"
    assert any("tuning model" in note for note in result.verdict.notes)
    result.write_report("report.html")
    assert "figure-quality" not in Path("report.html").read_text(encoding="utf-8")
    assert verify_bundle(result.bundle(), jobs=1).matches
    paid = server.bill
    assert standings(run(tables).results).loc["model", "cost_usd"] == pytest.approx(paid) == server.bill

    forget_bills()
    shutil.rmtree("mlruns/journal")
    assert standings(run(tables).results)["cost_usd"].isna().all() and server.bill == paid


@pytest.mark.parametrize("prepared", [tuned, written])
@pytest.mark.parametrize("command", ["run", "tune"])
def test_every_command_that_pays_says_once_what_is_spent(server, capsys, prepared, command):
    getattr(Study(**prepared(server)), command)(jobs=1, publish=False, report=False)
    assert capsys.readouterr().err.count("The study has spent $0.000") == 1


def test_replaying_says_nothing_of_spending(server, capsys):
    run(written(server))
    shutil.rmtree("mlruns/races")
    Study(**written(server)).run(jobs=1, publish=False, report=False, offline=True)
    assert "has spent" not in capsys.readouterr().err


@pytest.mark.parametrize("prepared", [tuned, written])
def test_a_renamed_study_keeps_what_its_preparation_cost_and_its_replies(server, prepared):
    run(tables := prepared(server))
    tables |= {"name": "renamed", "max_calls": len(server.requests)}
    more = {"controllers": tables["controllers"] | {"other": server.controller()}}
    assert isinstance(run(tables | more).failure, CapReachedError)
    assert len(server.requests) == tables["max_calls"]
    assert run(tables).failure is None
    Deletion(Store("mlruns"), "small", replies=True).carry_out()
    assert verify_bundle(Result.load("renamed").bundle(), jobs=1).matches


@pytest.mark.parametrize("first", [{}, {"budget": 60, "seed": 5}])
def test_the_cap_remembers_replaced_runs_after_the_study_is_deleted(server, first):
    tables = model_study(server.controller(), **ONE_RUN)
    run(tables | first)
    for _ in range(2):
        run(tables, fresh=["*"])
        Deletion(Store("mlruns"), "small", replies=False).carry_out()
    paid = len(server.requests)
    assert isinstance(run(tables | {"repetitions": 3, "max_calls": paid + 1}).failure, CapReachedError)
    assert len(server.requests) == paid + 1


@pytest.mark.slow
def test_the_terminal_the_report_latex_and_mlflow_show_both_costs(server):
    tables = tuned(server, repetitions=3)
    tables["controllers"] |= {"constant": {}}
    [winner] = json.loads(platform("study", "tune", write_study(tables), "--json").stdout)["controllers"]
    racing = server.bill
    assert winner["cost_usd"] == pytest.approx(racing)
    assert Mlflow().runs("small/tuning")["model"].data.metrics["cost_usd"] == pytest.approx(racing)
    shown = platform("study", "run", "study.toml", "--jobs", 1).stdout
    platform("study", "report", "small", "--paper", "paper")
    latex = next(Path("paper").rglob("ranking*.tex")).read_text()
    for text in shown, latex, Path("mlruns/studies/small/report.html").read_text(encoding="utf-8"):
        assert all(word in text for word in ("Running", "Preparation", dollars(racing), dollars(server.bill)))
    metrics = Mlflow().runs("small")["model"].data.metrics
    assert [metrics[name] for name in COSTS] == pytest.approx([server.bill - racing, racing, server.bill])


def test_a_rule_that_is_paid_for_is_run_although_another_model_reaches_the_cap(server):
    tables = written(server, max_calls=3)
    tables["controllers"] = {"other": server.controller(), **tables["controllers"]}
    assert run(tables).results.missing == {"other": 1}


def test_a_narrow_terminal_keeps_the_labels_and_the_costs_whole(server):
    tables = tuned(server)
    tables["controllers"]["one-fifth"] = {}
    console = Console(width=80, record=True)
    _print_ranking(console, ranking_table(Comparison(run(tables).results)))
    assert re.search(rf"(?m)^model .* {re.escape(dollars(server.bill))}$", console.export_text())

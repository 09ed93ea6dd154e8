"""A view shows what a study of that size would have shown, and one run can be looked at closely."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from evosteer.platform.algorithms.catalogue import ALGORITHMS
from evosteer.platform.errors import InputError
from evosteer.studies.analysis.comparison import Comparison
from evosteer.studies.analysis.curves import read_curves
from evosteer.studies.analysis.ranking import standings
from evosteer.studies.analysis.responses import Responses
from evosteer.studies.analysis.verdict import verdict
from evosteer.studies.api import Result
from evosteer.studies.cli.main import app
from evosteer.studies.outputs.report.contents import Plot, sections, unfolded
from evosteer.studies.outputs.report.reported import ReportedStudy
from evosteer.studies.results.tables import read_table
from evosteer.tracking.record_files import encode
from testbed.made_up import as_model, with_entry
from tests.studies.report import studies
from tests.studies.report.studies import tables
from tests.studies.report.test_knobs import Cloud
from tests.support import run, study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def command(*arguments):
    return CliRunner().invoke(app, ["study", *arguments], catch_exceptions=False).stdout


def assert_same_report(view, real):
    ours, theirs = tables(view), tables(real)
    assert list(ours) == list(theirs)
    for name, table in ours.items():
        pd.testing.assert_frame_equal(table.values, theirs[name].values, check_exact=True, obj=name)
    assert verdict(view).sentences == verdict(real).sentences


def drawn(results, name):
    plots = (part for part in unfolded(sections(ReportedStudy(results))) if isinstance(part, Plot))
    (figure,) = next(plot for plot in plots if plot.name == name).figures()
    return figure


@pytest.mark.parametrize("algorithm", [*ALGORITHMS, Cloud])
@pytest.mark.parametrize(
    "budgets", [(7, 87), pytest.param((1, 2, 19, 20, 21, 40, 51, 52, 149, 150), marks=pytest.mark.slow)]
)
def test_a_view_at_any_budget_has_the_tables_of_a_real_study(algorithm, budgets):
    problems = {"functions": [1, 2, 3], "dimensions": 16 if algorithm == "ea" else 2}
    controllers = {"constant": {}, "uniform": {}, "dmab": {}}
    design = {"algorithm": {"type": algorithm}, "problems": problems, "controllers": controllers, "repetitions": 6}
    whole = run(study(**design, budget=150)).results
    for budget in budgets:
        view, real = whole.at(budget), run(study(**design, name=f"at-{budget}", budget=budget)).results
        assert_same_report(view, real)
        runs = (read_table(each, "runs").drop(columns="best_x") for each in (view, real))
        pd.testing.assert_frame_equal(*runs, check_exact=True)


def test_a_view_says_who_reads_the_budget():
    def sweep(objective, start, budget):
        for step in range(budget):
            objective(start * step / budget)

    def shrink(objective, start):
        while True:
            objective(start := 0.9 * start)

    controllers = {"constant": {}, "timed": {"type": "formula", "rule": "sigma = 1.01 - progress"}}
    results = run(
        study(controllers=controllers, references={"sweep": {"optimizer": sweep}, "shrink": {"optimizer": shrink}})
    ).results
    assert "can differ for timed and sweep, which" in str(verdict(results.at(50)))
    assert "Note" not in str(verdict(results))


def test_a_view_says_where_old_runs_do_not_know_their_improvements():
    results = run(study(algorithm={"type": "de"}, controllers={"uniform": {}})).results
    old = [replace(each, improvements=None, failures=None) for each in results.records("uniform", 2)]
    results.store.add("old", encode(old))
    results = with_entry(results, results.manifest.entry("uniform").model_copy(update={"keys": {2: "old"}}))
    assert "judged as early as evaluation 40" in str(verdict(results.at(50)))
    assert "as early as" not in str(verdict(results.at(60)))


def test_a_view_of_some_problems_is_a_study_of_those():
    whole = run(study(repetitions=6, problems={"functions": "1-4", "dimensions": [2, 3, 5]})).results
    real = run(study(name="part", repetitions=6, problems={"functions": [2, 4], "dimensions": [3]})).results
    assert_same_report(whole.on("2,4", 3), real)
    options = ["--functions", "2,4", "--dimensions", "3", "--json"]
    shown = json.loads(command("show", "small", *options))["controllers"]
    assert shown == json.loads(command("show", "part", "--json"))["controllers"]
    assert Result(whole).on(np.array([2, 4]), 3).ranking.equals(Result(real).ranking)
    assert Path(json.loads(command("report", "small", *options))["report"]).name != "report.html"
    for arguments, cause in [
        (["--functions", "3-9"], "has no 5; it has 1, 2, 3, 4"),
        (["--dimensions", "x"], "--dimensions: expected whole numbers"),
        (["--width", "3.33"], "add --paper"),
        (["--paper", "p", "--width", "85"], "3 to 12 inches"),
        (["--paper", "p", "--name", "constnat=a=b"], "did you mean 'constant'"),
    ]:
        with pytest.raises(InputError, match=cause):
            command("report", "small", *arguments)


def test_each_function_has_its_own_curves():
    results = run(study()).results
    finals = results.runs.groupby(["function", "controller"])["log_error"].mean()
    for function, axes in enumerate(drawn(results, "convergence-by-function-2d").axes, 1):
        assert axes.get_title() == f"f{function}"
        assert [line.get_ydata()[-1] for line in axes.lines] == pytest.approx(10 ** finals[function].to_numpy())


def test_one_run_shows_its_error_its_knobs_and_each_reply_beside_its_decision():
    results = as_model(run(study()).results, "one-fifth", ["ok", "unparsed", "ok"], text="Halve\x1b[31m <b>it")
    (record,) = [each for each in results.records("one-fifth", 2) if each.case == (2, 1, 1)]
    close = Result(results).inspect("one-fifth", function=2, repetition=1)
    error, sigma = (axes.lines[0].get_ydata() for axes in close.figure.axes)
    assert error == pytest.approx(record.trajectory.error)
    assert sigma[:-1] == pytest.approx(record.trajectory.knobs["sigma"][1:])
    assert close.replies["Decision"].tolist() == ["0.1", "–", "0.1"]
    assert close.replies["Error"].tolist() == record.trajectory.error[[9, 19, 29]].tolist()

    printed = command("inspect", "small", "one-fifth", "--function", "2", "--out", "run.html")
    assert (printed.count("Halve"), "\x1b" in printed) == (3, False)
    assert Path("run.html").read_text(encoding="utf-8").count("&lt;b&gt;it") == 3
    assert "one-run" in tables(results)
    with pytest.raises(InputError, match="no run with dimension 5; it has 2"):
        command("inspect", "small", "constant", "--dimension", "5")


def test_decisions_against_success_reveal_the_one_fifth_rule():
    controllers = {"one-fifth": {}, "periodic-one-fifth": {"period": 25}, "decay": {}}
    problems = {"functions": [1, 2], "dimensions": 30}
    results = run(study(budget=500, repetitions=10, problems=problems, controllers=controllers)).results
    curves = {label: Responses(Comparison(results), label).curve("sigma")[:2] for label in controllers}
    success, factor = curves["one-fifth"]
    assert np.log(factor) / np.log(1.5) == pytest.approx(50 * success - 12.5 * (1 - success), abs=0.3)
    success, factor = curves["periodic-one-fifth"]
    assert np.sign(np.log(factor).round(1)).tolist() == np.sign((success - 0.2).round(3)).tolist()
    assert curves["decay"][1] == pytest.approx(0.8)
    assert [axes.get_title() for axes in drawn(results, "step-sizes-against-success").axes] == list(controllers)


def test_the_first_period_is_as_long_as_the_others():
    """Or its decisions would stand alone at success rates of their own, and make the curve zigzag."""
    algorithm = {"type": "de", "population": 20, "steer": ["F", "CR"]}
    results = run(study(budget=1000, repetitions=20, algorithm=algorithm, controllers={"jde": {}})).results
    tenths = 10 * Responses(Comparison(results), "jde").curve("CR")[0]
    assert len(tenths) > 3 and tenths == pytest.approx(tenths.round())


def test_a_distant_end_of_the_range_does_not_flatten_the_step_sizes():
    results = run(study(algorithm={"type": "cma-es"}, controllers={"constant": {}, "csa": {}})).results
    low, high = drawn(results, "step-sizes").axes[0].get_ylim()
    assert 1e-5 < low < 2 < 10 <= high


def test_a_short_run_of_a_population_has_decisions_against_success_for_each_knob():
    algorithm = {"type": "de", "steer": ["operator", "F"]}
    results = run(
        study(algorithm=algorithm, budget=160, repetitions=5, controllers={"constant": {}, "uniform": {}})
    ).results
    assert drawn(results, "knob-F-against-success").axes[0].lines[0].get_ydata() == pytest.approx(0.5, abs=0.1)
    assert [axes.get_title() for axes in drawn(results, "operator-use-against-success").axes] == ["uniform"]


def test_failed_first_evaluations_leave_the_curves_readable():
    problems = {"objective": lambda x: x @ x if x[0] % 0.2 < 0.1 else np.nan, "bounds": [-5, 5], "optimum": 0}
    problems["dimensions"] = 2
    results = run(study(repetitions=6, problems=problems, controllers={"constant": {}, "uniform": {}})).results
    starts = [each.first for each in results.records("constant", 2)]
    assert np.isinf(starts).any()
    curves = read_curves(Comparison(results))[2]
    for label, final in results.runs.groupby("controller")["log_error"].mean().items():
        assert np.nanmax(curves[label].log_error[1, 1]) < 2
        assert curves[label].log_error[1, 1][-1] == pytest.approx(final)
    results = run(study(name="few", budget=2, repetitions=30, problems=problems)).results
    assert np.isinf(results.runs["error"]).any()
    assert drawn(results, "box-plots").axes[0].get_xlim()[1] < 1e3
    assert np.isinf(standings(results)["mean_log_error"]).all()
    assert f"In {np.isinf(results.runs['error']).sum()} runs of " in str(verdict(results))


def test_box_plots_of_bit_strings_show_no_error_that_cannot_occur():
    problems = {"suite": "pbo", "functions": [1, 2, 19], "dimensions": [9, 64, 100]}
    tables = study(algorithm={"type": "ea", "offspring": 2}, problems=problems, controllers={"uniform": {}})
    results = run(tables).results
    assert (results.runs["error"] == 0).any()
    assert all(axes.get_ylim()[0] > 0.01 for axes in drawn(results, "box-plots").axes)


@pytest.mark.parametrize("count", [31, pytest.param(1000, marks=pytest.mark.slow)])
def test_very_many_controllers_get_a_report(count):
    controllers = {"constant": {"vary": {"value": np.geomspace(0.001, 1, count).round(7).tolist()}}}
    done = run(study(budget=10, repetitions=6, problems=studies.ONE_PROBLEM, controllers=controllers), report=True)
    assert done.failure is None
    page = done.report.read_text(encoding="utf-8")
    assert all(entry.label in page for entry in done.results.manifest.entries)
    assert len(page) < 1e6 + 3000 * count


def test_the_words_fit_the_study():
    maximised = studies.own(lambda x: -float(x @ x), maximise=True)
    ranking = tables(maximised)["ranking"]
    assert "lower is better" not in ranking.caption
    medians = ranking.values.set_index("Controller")["Median best"]
    assert medians.to_dict() == pytest.approx(maximised.runs.groupby("controller")["best"].median().to_dict())
    assert drawn(maximised, "best-values").axes[0].lines[0].get_ydata()[-1] == pytest.approx(medians["constant"])

    stopping = run(study(name="stops", target=20, problems=studies.ONE_PROBLEM)).results
    assert tables(stopping)["time-to-optimum"].caption.startswith("Time to an error of 20.")

    references = {"once": {"optimizer": lambda objective, start: objective(start)}}
    methods = sections(ReportedStudy(run(study(name="r", controllers=None, references=references)).results))[
        "Methods"
    ]
    assert methods[0].startswith("Each optimiser was minimising")
    assert "evolution strategy" not in " ".join(part for part in methods if isinstance(part, str))


@pytest.mark.parametrize(("per", "title"), [("study", "constant"), ("dimension", "constant in 3-D")])
def test_a_view_of_one_dimension_says_where_a_race_was_run(per, title):
    tuned, problems = {"constant": {"tune": {"value": [0.1, 0.5]}}}, {"functions": 1, "dimensions": [2, 3]}
    results = run(study(budget=5, problems=problems, controllers=tuned, tuning={"per": per})).results
    assert sections(ReportedStudy(results.on(dimensions=3)))["Tuning"][-1].title == f"The race of {title}"


@pytest.mark.parametrize(("floor", "goal"), [({}, "the optimum"), ({"floor": 0.5}, "an error of 0.5")])
def test_captions_name_the_error_at_which_a_run_counts_as_solved(floor, goal):
    shown = tables(studies.own(lambda x: 0.0, optimum=0, **floor))
    assert f"reached {goal}." in shown["anytime"].caption
    assert f"reached {goal}." in shown["ert-2d"].caption

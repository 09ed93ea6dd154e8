import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import matplotlib as mpl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from evosteer.platform.errors import InputError
from evosteer.studies.analysis.colours import colours
from evosteer.studies.analysis.verdict import verdict
from evosteer.studies.cli.main import app
from evosteer.studies.cli.ranking import controllers_json, print_results
from evosteer.studies.outputs.report.formats import latex_text
from evosteer.studies.outputs.report.paper import figures, write_paper
from evosteer.studies.outputs.report.writing import current_report, write_report
from evosteer.studies.progress import Progress
from evosteer.studies.results.spreadsheets import spreadsheet_safe
from tests.studies.report import studies
from tests.studies.report.studies import tables
from tests.support import run, study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


class Page(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.tags, self.texts = set(), []
        self.source = write_report(results, Progress(quiet=True)).read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def report(*arguments):
    done = CliRunner().invoke(app, ["study", "report", "small", "--json", *arguments], catch_exceptions=False)
    return json.loads(done.stdout)


@pytest.mark.parametrize("edge", studies.EDGES)
def test_a_degenerate_study_still_gets_a_verdict_json_and_a_report(edge, capsys):
    results = studies.EDGES[edge]()
    page = Page(results)
    print_results(results)
    shown = capsys.readouterr().out + " ".join(page.texts)
    assert verdict(results).winner is None
    assert verdict(results).sentences[0] in page.texts
    assert not re.search(r"\b(nan|inf|None)\b|<NA>", shown)
    assert len(json.loads(json.dumps(controllers_json(results), allow_nan=False))) == len(results.manifest.entries)


def test_markup_stays_text_in_the_page_and_the_terminal(capsys):
    results = studies.full_of_markup()
    page = Page(results)
    assert "script" not in page.tags
    assert not re.search(r'(src|href)="[^#]|url\([^#]|@import', page.source)
    assert any(text.startswith("</pre>" + " ".join(studies.MARKUP)) for text in page.texts)
    print_results(results)
    printed = capsys.readouterr().out
    assert all(label in page.texts and f"\n{label}  " in printed for label in studies.MARKUP)
    assert "12 ok, 6 unparsed" in printed


def test_markup_stays_text_in_latex_csv_and_pdf():
    with pytest.warns(UserWarning, match="missing from font"):  # the default font has no Chinese
        write_paper(studies.full_of_markup(), Path("paper"))
    with Path("paper/ranking.csv").open(encoding="utf-8") as file:
        assert {row["Controller"] for row in csv.DictReader(file)} == set(map(spreadsheet_safe, studies.MARKUP))
    assert "'=HYPERLINK" in Path("paper/contrasts.csv").read_text(encoding="utf-8")
    latex = Path("paper/ranking.tex").read_text(encoding="utf-8")
    assert r"\$\textbackslash{}frac\{1\$ \textbackslash{}input\{x\} 50\% \& \_a\textasciicircum{}b \#" in latex
    assert Path("paper/convergence.pdf").read_bytes().startswith(b"%PDF")
    stems = [
        {path.stem.partition("-part")[0] for path in Path("paper").glob(f"*.{end}")} for end in ("tex", "csv")
    ]
    assert stems[0] | {"one-run"} == stems[1]


@given(st.text(r"\{}$&#^_%~[]*ab -"))
def test_latex_has_no_live_character_left(text):
    harmless = re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[][*]?\}", "", latex_text(text))
    assert set(harmless) <= set("ab -")


def test_what_a_spreadsheet_would_evaluate():
    assert all(spreadsheet_safe(text) == "'" + text for text in ["=1", "+1", "-a", "@a", "\t1", "  =1"])
    assert [spreadsheet_safe(cell) for cell in ("a=1", -1.5, None)] == ["a=1", -1.5, None]


def test_the_report_is_written_again_only_when_the_results_change():
    first = run(study(budget=5, problems=studies.ONE_PROBLEM), report=True)
    written = first.report.stat().st_mtime_ns
    assert write_report(first.results, Progress(quiet=True)).stat().st_mtime_ns == written
    assert current_report(first.results) == first.report
    assert current_report(run(study(budget=5, problems=studies.ONE_PROBLEM, repetitions=3)).results) is None


def test_a_smaller_budget_is_judged_as_a_shorter_study_and_spares_the_main_report():
    short = run(study(name="short", budget=40, problems=studies.ONE_PROBLEM)).results
    run(study(problems=studies.ONE_PROBLEM))
    view = report("--at", "40")
    assert view["controllers"] == controllers_json(short)
    assert "as they stood after 40 evaluations" in Path(view["report"]).read_text(encoding="utf-8")
    assert not Path("mlruns/studies/small/report.html").exists()
    for arguments, cause in [
        (["--only", "constant", "--out", "mlruns/studies/small/report.html"], "whole study's report"),
        (["--at", "121"], "1 to 120"),
        (["--only", "constnat"], "did you mean 'constant'"),
        (["--out", "figure.pdf"], "--paper"),
    ]:
        with pytest.raises(InputError, match=cause):
            report(*arguments)


def test_figures_follow_the_users_style_and_keep_their_colours_in_a_selection():
    results = run(study()).results
    with mpl.rc_context({"lines.linewidth": 4}):
        (line,) = figures(results.only(["one-fifth"]))["convergence"].axes[0].lines
    assert (line.get_color(), line.get_linewidth()) == (colours(results.manifest)["one-fifth"], 4)


def test_the_invariance_table_and_the_oracles_operators():
    results = studies.invariance()
    table = tables(results)["invariance"].values.set_index("Controller")
    assert table["Same path"].to_dict() == {"f-auc": "yes", "dmab": "no"}
    assert table.at["f-auc", "F"] == table.at["f-auc", "exp F"]
    assert figures(results)["operator-use"].axes[0].get_title() == "what the oracle would do"


def test_an_import_stands_on_the_shared_problems_and_outside_the_tests():
    results = studies.with_an_import()
    label, runs = results.manifest.entries[-1].label, results.runs[results.runs["function"] == 1]
    table = next(table for name, table in tables(results).items() if name.startswith("imported"))
    errors = table.values.set_index("Controller")["Mean log error"]
    assert errors.to_dict() == pytest.approx(runs.groupby("controller")["log_error"].mean().to_dict())
    assert label not in verdict(results).contrasts[["first", "second"]].to_numpy()
    assert "On the 1 problem that both ran" in verdict(results).in_full
    assert label in tables(results)["ranking"].values["Controller"].tolist()
    assert controllers_json(results)[-1]["mean_rank"] is None


def test_tuning_effort_stands_beside_the_result():
    controllers = {"constant": {"tune": {"value": [0.001, 0.1, 1]}}, "one-fifth": {}}
    results = run(study(problems=studies.ONE_PROBLEM, controllers=controllers)).results
    notes = tables(results)["ranking"].values.set_index("Controller")["Notes"]
    assert f"tuned with {results.manifest.entry('constant').tuned.effort}" in notes["constant"]
    assert "race-1-constant" in figures(results)

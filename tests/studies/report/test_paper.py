"""Figures and tables go into a paper as they are."""

import re
import subprocess
from itertools import combinations
from pathlib import Path

import matplotlib as mpl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from evosteer.platform.errors import EvosteerError, InputError
from evosteer.studies.analysis.tables import as_number, table_of
from evosteer.studies.api import Study
from evosteer.studies.design.display_names import check_names
from evosteer.studies.outputs.report.latex_tables import as_latex
from evosteer.studies.outputs.report.paper import figures, write_paper
from evosteer.studies.outputs.report.sheet import Sheet, ems, lines_of, short_names, using
from evosteer.studies.results.manifest import Entry
from evosteer.studies.results.results import Results
from evosteer.tracking.store import Store
from tests.studies.report import studies
from tests.studies.report.article import COLUMN, PAGE, complaints
from tests.support import run, study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


@pytest.fixture
def faults(monkeypatch):
    """Collects the text in saved figures that is too small, cut off or on top of other text."""
    found, save = [], Figure.savefig

    def checked(figure, *arguments, **options):
        save(figure, *arguments, **options)
        figure.set_layout_engine(None)
        drawn, renderer = [], FigureCanvasAgg(figure).get_renderer()
        with monkeypatch.context() as patched:
            patched.setattr(Text, "draw", lambda text, _: drawn.append(text))
            figure.draw(renderer)
        texts = {
            text: text.get_window_extent(renderer) for text in drawn if text.get_visible() and text.get_text()
        }
        frame = figure.bbox.padded(1)
        found.extend(f"small: {text}" for text in texts if text.get_fontsize() < 7)
        found.extend(f"cut: {t}" for t, box in texts.items() if frame.count_contains(box.corners()) < 4)
        pairs = combinations(texts, 2)
        found.extend(f"{a} on {b}" for a, b in pairs if texts[a].padded(-1).overlaps(texts[b].padded(-1)))

    monkeypatch.setattr(Figure, "savefig", checked)
    return found


def quickstart():
    Study.load("quickstart").run(quiet=True, report=False, publish=False)
    return Results.load(Store("mlruns"), "quickstart")


@pytest.mark.slow
@pytest.mark.parametrize("make", [quickstart, studies.fourteen_with_long_labels, studies.invariance])
def test_every_file_fits_a_two_column_acm_article(make, faults, request):
    if make is quickstart:
        request.getfixturevalue("embedded_model")
    results = make()
    for width in COLUMN, PAGE:
        folder = Path(f"{width}", "paper").resolve()
        write_paper(results, folder, width, {results.manifest.entries[0].label: r"Fixed $\sigma_0 = 10^{-1}$"})
        assert complaints(folder, width) == []
    assert faults == []


def test_a_columns_figures_are_legible_and_show_display_names(faults):
    tables = study(problems=studies.ONE_PROBLEM, analysis={"names": {"one-fifth": r"$\frac{1}{5}$ & \$2"}})
    results = run(tables).results
    with mpl.rc_context({"xtick.labelsize": 4, "savefig.bbox": "tight"}):
        write_paper(results, Path("paper"), COLUMN, {"constant": r"$\sigma$ fixed"})
    assert faults == []
    assert (
        float(re.search(rb"MediaBox \[ 0 0 (\S+)", Path("paper/convergence.pdf").read_bytes())[1]) == 72 * COLUMN
    )
    ranking = Path("paper/ranking.tex").read_text(encoding="utf-8")
    assert r"$\frac{1}{5}$ \& \$2 &" in ranking
    assert r"$\sigma$ fixed &" in ranking
    assert "one-fifth" in Path("paper/ranking.csv").read_text(encoding="utf-8")


@pytest.mark.slow
def test_figures_are_set_by_latex_where_the_users_style_asks_for_it():
    controllers = {
        r"50% & _a^b #1 $5 {x} \y ~": {"type": "constant", "tune": {"value": [1e-7, 0.5]}},
        "σ ≤ 1": {"type": "one-fifth", "vary": {"factor": [1.5, 2]}},
        "dmab": {},
    }
    results = run(study(controllers=controllers, repetitions=6, problems={"functions": [1, 6], "dimensions": 2}))
    with mpl.rc_context({"text.usetex": True}):
        write_paper(results.results, Path("paper"), names={"dmab": r"$\frac{1}{5}$ & \$2"})

    def text_of(name):
        return subprocess.check_output(["pdftotext", f"paper/{name}.pdf", "-"], text=True)

    assert all(piece in text_of("convergence") for piece in ("50% &", "#1 $5 {x}", "σ ≤ 1", "& $2"))
    assert "20%" in text_of("step-sizes-against-success")


def test_only_a_paper_needs_latex_and_says_so_where_there_is_none(monkeypatch):
    monkeypatch.setenv("PATH", "")
    tables = study(
        problems=studies.ONE_PROBLEM,
        controllers={"never set before": {"type": "constant", "tune": {"value": [0.1, 0.5]}}},
    )
    with mpl.rc_context({"text.usetex": True}):
        outcome = run(tables, report=True, publish=True)
        assert outcome.failure is None
        with pytest.raises(EvosteerError, match=r"(?s)LaTeX could not set.*text\.usetex"):
            write_paper(outcome.results, Path("paper"))


def test_a_second_view_replaces_the_first_but_not_the_users_files():
    results = run(study(budget=5, problems={"functions": 1, "dimensions": [2, 3]})).results
    write_paper(results, Path("paper"))
    for name in "notes.tex", "glicko-2d.tex":
        Path("paper", name).write_text("mine")
    for folder in "paper", "fresh":
        write_paper(results.on(dimensions=3).only(["constant"]), Path(folder))
    ours, fresh = ({path.name for path in Path(folder).iterdir()} for folder in ("paper", "fresh"))
    assert ours == fresh | {"notes.tex", "glicko-2d.tex"}


@pytest.mark.parametrize(
    "name", [r"$\input{x}$", "5$", "$a%b$", "$a^^5cb$", r"$\text{\input x}$", "", "a\nb", "other", r"$\frac{1$"]
)
def test_a_display_name_that_would_break_a_paper_is_refused(name):
    with pytest.raises(InputError, match="names: "):
        check_names({"one": name}, ["one", "other"])


def test_a_long_wide_table_is_split_and_loses_no_cell():
    columns = {f"f{k}": ([1000 * k + row for row in range(90)], as_number(".0f")) for k in range(1, 25)}
    table = table_of("t", "T.", {"Controller": [f"c{row}" for row in range(90)], **columns})
    with using(Sheet(COLUMN, 7.6)):
        parts = as_latex(table)
    rows = [line.split(" & ") for part in parts for line in re.findall(r"^(c\d.*) \\\\$", part, re.MULTILINE)]
    assert sorted(int(cell) for row in rows for cell in row[1:]) == sorted(table.values.iloc[:, 1:].stack())
    assert all(int(cell) % 1000 == int(row[0][1:]) for row in rows for cell in row[1:])
    assert max(part.count("\n") for part in parts) < 70
    assert max(map(len, rows)) < 10


@given(st.text("ab W,", max_size=200), st.integers(2, 40))
def test_wrapping_keeps_every_character_within_the_width(text, room):
    lines = lines_of(text, room)
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert max(map(ems, lines)) <= room


def test_long_labels_keep_the_part_that_differs():
    results = studies.fourteen_with_long_labels(functions=1, dimensions=2)
    shown = [text for row in figures(results)["convergence"].subfigs for text in row.legends[0].texts]
    assert {text.get_text() for text in shown} == {entry.label for entry in results.manifest.entries}

    labels = [f"rule ({'x + ' * 30}{k} * {'y + ' * 30}1)" for k in range(16)]
    names = short_names([Entry(label=label, type="t", kind="classical", family="rule") for label in labels])
    assert list(names.values()) == [f"rule … {k} …" for k in range(16)]

"""The report as one HTML page that needs no script and no network."""

import io
import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ...analysis.tables import Table
from ...analysis.verdict import Verdict
from .contents import sections, title_of
from .drawing import FAINT, INK, MUTED
from .methods import summary
from .one_run import OneRun
from .reported import ReportedStudy
from .sheet import Sheet, short_names, using
from .table_layout import column_parts

STYLE = {
    "figure.dpi": 72,
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.titlesize": 9,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#afb8c1",
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.alpha": 0.55,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": "#424a53",
    "xtick.major.pad": 5.5,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "evosteer",
}
_TALLEST = 10.5  # inches, so that a figure is printed on one page
_MOST_COLUMNS, _DENSE_EMS_ACROSS, _DENSE_GAP = 10, 83, 0.85
_NAMING = ("Controller", "First", "Second")
_PATH, _NEEDLESS_DIGITS = re.compile(r'<path d="[^"]*"'), re.compile(r"(?<=\.\d\d)\d+")
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


class Cell(NamedTuple):
    text: str
    kind: str
    names_controller: bool
    shade: str | None


def render(study: ReportedStudy, stamp: str) -> str:
    """`stamp` is the page's first line."""
    return stamp + _rendered(study, summary(study.manifest), study.verdict, lambda: sections(study))


def render_run(run: OneRun) -> str:
    parts = [run.plot, run.table] if run.record.calls else [run.plot]
    page = _rendered(ReportedStudy(run.results), [repr(run)], None, lambda: {"One run": parts})
    return f"<!DOCTYPE html>\n{page}"


def _rendered(
    study: ReportedStudy, phrases: list[str], verdict: Verdict | None, contents: Callable[[], Mapping[str, Any]]
) -> str:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        svg=_svg, cells=partial(_cells, study), split=_split, title_of=title_of, kind=lambda p: type(p).__name__
    )
    on_screen = Sheet(height=_TALLEST, names=short_names(study.manifest.entries))
    with matplotlib.style.context(["default", STYLE]), using(on_screen), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser has its own fonts
        return templates.get_template("report.html.jinja").render(
            name=study.manifest.name,
            summary=phrases,
            verdict=verdict,
            sections=contents(),
            looks=study.looks,
            most_columns=_MOST_COLUMNS,
            version=study.manifest.versions.get("evosteer", ""),
        )


def _svg(figure: Figure) -> Markup:
    """Matplotlib escapes the text in it."""
    buffer = io.StringIO()
    FigureCanvasSVG(figure)
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)  # or saving would draw it twice
    figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
    svg = buffer.getvalue()
    svg = _PATH.sub(lambda path: _NEEDLESS_DIGITS.sub("", path[0]), svg)
    return Markup(svg[svg.index("<svg") :])


def _split(table: Table) -> list[Table]:
    """Parts that need no scrolling, which paper cannot do."""
    if len(table.headings) <= _MOST_COLUMNS:
        return [table]
    parts = column_parts(table, _DENSE_EMS_ACROSS, _DENSE_GAP)
    return [replace(table, values=table.values.loc[:, [column.heading for column, _ in part]]) for part in parts]


def _cells(study: ReportedStudy, table: Table) -> list[list[Cell]]:
    shades: Any = {} if table.shades is None else table.shades.to_dict("list")
    return [
        [
            Cell(
                text,
                _class_of(table, heading, text),
                heading in _NAMING and text in study.looks.colours,
                _shade(shades[heading][row]) if heading in shades else None,
            )
            for heading, text in zip(table.headings, texts, strict=True)
        ]
        for row, texts in enumerate(table.rows(minus="−"))
    ]


def _class_of(table: Table, heading: str, text: str) -> str:
    """A cell's class in the style sheet."""
    if heading in table.formats:
        return "number"
    return text if heading == "Outcome" else heading.lower().split()[0]


def _shade(goodness: float) -> str | None:
    """Blue for good and orange for bad."""
    if math.isnan(goodness):
        return None
    return f"rgb({'0 114 178' if goodness > 0 else '213 94 0'} / {0.42 * abs(goodness):.2f})"

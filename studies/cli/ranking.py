"""A study's verdict and ranking, for the terminal and as JSON."""

import math
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from ...platform.calls import STATUSES
from ..analysis import tables
from ..analysis.ranking import standings
from ..results.results import Results
from .best_points import best_point_lines
from .tables import plain_console

_WIDEST_SENTENCE = 110


def print_results(results: Results) -> None:
    from ..analysis.verdict import verdict

    console, found = plain_console(), verdict(results)
    width = min(console.width, _WIDEST_SENTENCE) if console.is_terminal else None
    for place, sentence in enumerate(found.sentences):
        console.print(sentence, style=None if place else "bold", width=width)

    ranking = tables.ranking_table(found.comparison)
    if not ranking.values.empty:
        _print_ranking(console, ranking)
    if lines := list(best_point_lines(results)):
        console.print("", *lines, sep="\n", width=width)
    if found.notes:
        console.print("", *found.notes, sep="\n", style="yellow", width=width)


def _print_ranking(console: Console, ranking: tables.Table) -> None:
    """Where the terminal is narrow, headings take two lines and the notes go below, as may the bills."""
    columns = dict(zip(ranking.headings, zip(*ranking.rows(), strict=True), strict=True))
    narrow = sum(2 + max(map(len, [heading, *cells])) for heading, cells in columns.items()) > console.width
    notes = columns.pop("Notes", ()) if narrow else ()
    shown = {heading: heading.rsplit(maxsplit=1) if narrow else [heading] for heading in columns}
    parts = [headings := list(columns)]
    if "Calls" in columns and sum(2 + max(map(len, [*shown[h], *columns[h]])) for h in headings) > console.width:
        parts = [headings[: headings.index("Calls")], [headings[0], *headings[headings.index("Calls") :]]]
    for part in parts:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for heading in part:
            if heading in ranking.formats:
                table.add_column("\n".join(shown[heading]), justify="right", no_wrap=True)
            else:
                table.add_column(heading, overflow="fold")
        for row in zip(*map(columns.__getitem__, part), strict=True):
            table.add_row(*row)
        console.print("", table)
    if remarks := [f"{label}: {note}" for label, note in zip(columns["Controller"], notes, strict=False) if note]:
        console.print("", *remarks, sep="\n", style="dim")


def controllers_json(results: Results) -> list[dict[str, Any]]:
    """The controllers that have runs, in order of mean rank. What is unknown or infinite is null."""
    controllers = []
    for label, row in standings(results).to_dict("index").items():
        counts = {status: row.pop(status) for status in STATUSES}
        figures = {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
        parameters = results.manifest.entry(str(label)).flat_parameters()
        controllers.append({"name": label, "parameters": parameters, **figures, "statuses": counts})
    return controllers

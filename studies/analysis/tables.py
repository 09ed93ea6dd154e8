"""Tables that the terminal, the report, LaTeX and CSV all show."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from ...platform.calls import dollars
from ..stats.median import median_of
from .bills import preparation_bill, was_prepared_by_calls
from .comparison import Comparison
from .ranking import standings_of
from .wording import counted, number, statuses

Format = Callable[[Any], str]
_KINDS = {
    "oracle": "a yardstick, not a rival",
    "reference": "reference optimiser",
    "imported": "imported: not ranked, on its own problems",
}


@dataclass(frozen=True)
class Table:
    name: str
    """The stem of its files."""
    caption: str
    values: pd.DataFrame
    """Unrounded, under the headings that are shown."""
    formats: Mapping[str, Format] = field(default_factory=dict)
    """For each column of numbers, how to show one."""
    shades: pd.DataFrame | None = None
    """For some columns, how good each cell is, from -1 to 1."""
    in_latex: bool = True
    """Not if it holds what a model wrote, which no article's fonts need cover."""

    @property
    def headings(self) -> list[str]:
        return list(self.values.columns)

    def rows(self, minus: str = "-") -> list[list[str]]:
        """`minus` begins a negative number."""
        shown = [self._cells(heading, minus) for heading in self.headings]
        return [list(row) for row in zip(*shown, strict=True)]

    def _cells(self, heading: str, minus: str) -> list[str]:
        if heading not in self.formats:
            return list(map(str, self.values[heading]))
        return [re.sub("^-", minus, self.formats[heading](value)) for value in self.values[heading]]


def as_number(form: str = ",.0f") -> Format:
    return partial(number, form=form)


def table_of(name: str, caption: str, columns: Mapping[str, Any], shades: pd.DataFrame | None = None) -> Table:
    """A column is its text, or a tuple of its numbers and their `Format`."""
    values = {heading: list(c[0] if isinstance(c, tuple) else c) for heading, c in columns.items()}
    formats = {heading: c[1] for heading, c in columns.items() if isinstance(c, tuple)}
    return Table(name, caption, pd.DataFrame(values), formats, shades)


def ranking_table(comparison: Comparison) -> Table:
    """The standings, with the columns that apply to the study."""
    table, manifest = standings_of(comparison), comparison.manifest
    columns: dict[str, Any] = {"Controller": table.index, "Mean rank": (table["mean_rank"], as_number(".2f"))}
    if len(comparison.ranked) > 1:
        columns["Win rate"] = table["win_rate"], as_number(".0%")
    one_problem = len(comparison.cases.droplevel("repetition").unique()) == 1
    if table["mean_log_error"].notna().to_numpy().any():
        if comparison.solved_share < 1:
            columns["Mean log error"] = table["mean_log_error"], as_number(".2f")
        if manifest.target is not None or comparison.mostly_solved:
            columns["Solved"] = table["solved"], as_number(".0%")
            columns["Expected evaluations"] = table["ert"], as_number()
        in_generations = manifest.arena.generation_size != 1
        if in_generations and comparison.solved_share == 1 and manifest.target is not None and one_problem:
            columns["Mean generations"] = (
                comparison.by_case("generations").mean().reindex(table.index),
                as_number(),
            )
    elif one_problem:
        median = pd.Series(median_of(comparison.by_case("best").to_numpy()), comparison.ranked)
        columns["Median best"] = median.reindex(table.index), as_number(".10g")
    columns["Rating"] = table["rating"], as_number(".0f")
    if "model" in set(table["kind"]):
        columns["Calls"] = table["calls"], as_number()
        columns["Fallbacks"] = table["fallbacks"], as_number()
        if any(map(was_prepared_by_calls, manifest.entries)):
            columns["Running cost"] = table["running_cost_usd"], dollars
            columns["Preparation cost"] = table["preparation_cost_usd"], dollars
        columns["Cost"] = table["cost_usd"], dollars
    notes = [_notes(comparison, str(label), row) for label, row in table.iterrows()]
    if any(notes):
        columns["Notes"] = notes
    paired = counted(len(comparison.cases), "paired run")
    caption = f"Standings. Controllers by mean rank over {paired}, best first."
    if "Win rate" in columns:
        caption += " The win rate is the same measure: the share of paired runs won against all the others."
    if "Median best" in columns:
        caption += f" The objective is {'maximised' if manifest.maximise else 'minimised'}."
    if manifest.problems.noisy:
        caption += " Each run is judged by fresh evaluations of its final point."
    if "Preparation cost" in columns:
        caption += " Preparation is tuning a model, or having it write a rule; Calls and Cost include it."
    return table_of("ranking", caption, columns)


def _notes(comparison: Comparison, label: str, row: pd.Series) -> str:
    entry = comparison.manifest.entry(label)
    made = preparation_bill(entry)["calls"]
    calls = f", {counted(int(made), 'call')}" if made > 0 else ""
    notes = [
        "not ranked: mostly fell back" if label in comparison.fell_back else "",
        _KINDS.get(entry.kind, ""),
        "best classical in training" if label == comparison.manifest.best_classical else "",
        f"{entry.tuned.verb} with {entry.tuned.effort}{calls}" if entry.tuned else "",
        statuses(row),
    ]
    return "; ".join(filter(None, notes))

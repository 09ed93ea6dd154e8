"""One run, looked at closely: its error, its knobs and, for a model, each reply beside its decision."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ....platform.cases import Case
from ....platform.errors import InputError, unknown_name
from ....platform.knobs import Knob
from ....platform.records import Record
from ...analysis.tables import Table, as_number, table_of
from ...analysis.wording import NOTHING, heading
from ...results.curves import curve_floor, evenly_spaced, generations, uses_between
from ...results.results import Results
from .drawing import (
    FAINT,
    INK,
    drawable,
    from_logarithms,
    log_scale,
    new_figure,
    panel_parts,
    shortened,
    show_counts,
    show_shares,
    stack_shares,
)
from .parts import Plot
from .sheet import sheet

_MOST_POINTS, _MOST_MARKED, _STAGES, _MOST_LEVELS_NAMED = 2000, 60, 50, 6


@dataclass(frozen=True)
class OneRun:
    results: Results
    label: str
    dimension: int
    record: Record

    @classmethod
    def chosen(cls, results: Results, label: str, **case: int | None) -> "OneRun":
        """The middle one of the runs on the first problem that fits `case`."""
        labels = [entry.label for entry in results.manifest.entries]
        if label not in labels:
            raise InputError(unknown_name("controller", label, labels))
        runs = results.runs.loc[results.runs["controller"] == label]
        if runs.empty:
            raise InputError(f"{label} has no finished runs")
        for column in "function", "dimension", "instance", "repetition":
            there, wanted = sorted(set(runs[column].tolist())), case.get(column)
            if wanted is not None and wanted not in there:
                raise InputError(f"{label} has no run with {column} {wanted}; it has {str(there)[1:-1]:.200}")
            if wanted is not None or column != "repetition":
                runs = runs.loc[runs[column] == (there[0] if wanted is None else wanted)]
        row = runs.sort_values("score", kind="stable").iloc[(len(runs) - 1) // 2]
        dimension, cases = int(row["dimension"]), [Case(*map(int, row[list(Case._fields)]))]
        return cls(results, label, dimension, next(results.records(label, dimension, True, cases)))

    @property
    def where(self) -> str:
        function, instance, repetition = self.record.case
        return f"f{function} in {self.dimension}-D, instance {instance}, repetition {repetition}"

    @property
    def plot(self) -> Plot:
        caption = f"One run. {self.label} on {self.where}."
        if 0 < len(self.record.calls) <= _MOST_MARKED:
            caption += " Grey lines mark the model's calls."
        return Plot("one-run", caption, self._figures)

    @cached_property
    def figure(self) -> Figure:
        return self._figures()[0]

    @property
    def replies(self) -> pd.DataFrame:
        """A row for each call to a model."""
        return self.table.values

    @cached_property
    def table(self) -> Table:
        calls, progress = self.record.calls, self.record.progress()
        name, values = self._quality
        columns = {
            "After evaluation": ([call.evaluations for call in calls], as_number()),
            name: (values[progress.row_at(np.array([call.evaluations for call in calls]))], as_number(".4g")),
            "Status": [call.status for call in calls],
            "Decision": [call.decision or NOTHING for call in calls],
            "Reply": [call.reply.encode(errors="replace").decode() for call in calls],
        }
        caption = f"Each reply beside its decision. {self.label} on {self.where}."
        return replace(table_of("one-run", caption, columns), in_latex=False)

    def __repr__(self) -> str:
        name, values = self._quality
        end = self.record.trajectory.evaluations[-1]
        return f"{self.label} on {self.where}. {name} after {end:,} evaluations: {values[-1]:.6g}."

    @cached_property
    def _quality(self) -> tuple[str, np.ndarray]:
        progress, name = self.record.progress(), self.results.manifest.problems.curve_name
        return (name, progress.best) if math.isnan(self.record.optimum) else ("Error", progress.error)

    def _figures(self) -> list[Figure]:
        steered = [knob for knob in self.results.manifest.knobs if knob.name in self.record.trajectory.knobs]
        rows: list[Knob | None] = [None, *steered]
        figures, calls = [], self.record.calls
        for which, tall in panel_parts(len(rows), 1, max(sheet().scaled(1.7), 1.3), 0.4):
            figures.append(new_figure(tall))
            grid = figures[-1].subplots(len(rows[which]), sharex=True, squeeze=False)[:, 0]
            for axes, knob in zip(grid, rows[which], strict=True):
                if knob:
                    self._draw_knob(axes, knob)
                else:
                    self._draw_quality(axes)
                if len(calls) <= _MOST_MARKED:
                    marks = [call.evaluations for call in calls]
                    axes.vlines(marks, 0, 1, FAINT, linewidth=0.8, transform=axes.get_xaxis_transform(), zorder=1)
                axes.grid(False, axis="x")
            grid[-1].set(xlabel="Evaluations", xlim=(0, self.record.trajectory.evaluations[-1] + 1))
            show_counts(grid[-1].xaxis)
        return figures

    def _draw_quality(self, axes: Axes) -> None:
        (name, values), evaluations = self._quality, self.record.progress().evaluations
        values = drawable(values)
        if name == "Error":
            values = from_logarithms(np.log10(np.maximum(values, curve_floor(self.results.manifest))))
            log_scale(axes.yaxis, 4)
        rows = _thinned(len(values))
        axes.step(evaluations[rows], values[rows], where="post", color=INK, marker="o" if len(rows) == 1 else "")
        axes.set_ylabel(name)

    def _draw_knob(self, axes: Axes, knob: Knob) -> None:
        curve = self.record.trajectory
        axes.set_ylabel(shortened(heading(knob), 18))
        if knob.kind == "real":
            bounds, values = generations(curve, knob.name)
            rows = _thinned(len(values))
            shown = values[rows].clip(1e-250, 1e250) if knob.log else values[rows]
            axes.step(
                np.append(bounds[rows], bounds[-1]), [*shown, *shown[-1:]] or [np.nan], where="post", color=INK
            )
            if knob.log:
                log_scale(axes.yaxis, 4)
            return
        edges = np.append(0, evenly_spaced(int(curve.evaluations[-1]), _STAGES))
        uses = uses_between(curve, knob.name, edges)
        areas = stack_shares(axes, edges, uses)
        axes.set_ylim(0, 1)
        show_shares(axes.yaxis, 2)
        used = np.argsort(-uses.sum(axis=0), kind="stable")[: min(uses.any(axis=0).sum(), _MOST_LEVELS_NAMED)]
        names = [shortened(knob.names[k], 18) for k in sorted(used)]
        axes.legend(
            [areas[k] for k in sorted(used)], names, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
        )


def _thinned(rows: int) -> np.ndarray:
    return np.unique(np.linspace(0, rows - 1, min(rows, _MOST_POINTS)).astype(int))

"""Figures of how controllers compare at the end."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ...analysis.bills import per_run, with_known_bills
from ...stats.friedman import nemenyi_difference
from .drawing import (
    INK,
    MUTED,
    add_legend,
    legend_groups,
    legend_height,
    line_height,
    name_axes,
    new_figure,
    panels,
    show_counts,
    wrapped,
)
from .reported import MOST_DRAWN, ReportedStudy
from .rows import NAMES_SHARE, Rows, rows_in_parts
from .sheet import sheet

_MOST_CONTRASTS = 24
_LONGEST_ROW = 400
_LEAD = "Lead in win rate (points)"


def shown_contrasts(study: ReportedStudy) -> pd.DataFrame:
    """All contrasts if they are few. Otherwise those that were asked for, or else the leader's."""
    contrasts, leader = study.verdict.contrasts, study.comparison.leader
    choices = (contrasts, contrasts.loc[contrasts["role"].isin(["planned", "bound", "yardstick"])])
    few = (choice for choice in choices if 0 < choice["dimension"].isna().to_numpy().sum() <= _MOST_CONTRASTS)
    return next(few, contrasts.loc[(contrasts["first"] == leader) | (contrasts["second"] == leader)])


def contrast_intervals(study: ReportedStudy) -> list[Figure]:
    contrasts = shown_contrasts(study)
    scopes = {"Overall": contrasts.loc[contrasts["dimension"].isna()].head(MOST_DRAWN)}
    if len(study.comparison.dimensions) < sheet().across(4, 1.6):
        scopes |= {f"{dimension}-D": rows for dimension, rows in contrasts.groupby("dimension")}
    room = sheet().width * (NAMES_SHARE if len(scopes) == 1 else 0.36)
    names = [_versus(first, second, room) for first, second in scopes["Overall"][["first", "second"]].to_numpy()]
    figures = []
    for rows in rows_in_parts(names, 0.85):
        figures.append(new_figure(0.85 + rows.height))
        grid = panels(figures[-1], list(scopes), 4, name_single=False)
        for axes in grid[1:]:
            axes.sharex(grid[0])
        for k, (axes, scope) in enumerate(zip(grid, scopes.values(), strict=True)):
            shown = scope.iloc[rows.which]
            colours = [study.looks.colours[label] for label in shown["first"]]
            _intervals(axes, shown, rows, colours, shown["outcome"].isin(["better", "worse"]).tolist())
            axes.xaxis.set_major_locator(_lead_ticks(len(scopes)))
            rows.lay_out(axes, named=not k)
        name_axes(figures[-1], _LEAD)
    return figures


def _versus(first: str, second: str, room: float) -> str:
    halves = [wrapped(label, room / 2 - 0.1) for label in (first, second)]
    if any("\n" in half for half in halves):
        return f"{wrapped(first, room)}\nvs {wrapped(second, room - 0.15)}"
    return " vs ".join(halves)


def factor_intervals(effects: pd.DataFrame) -> list[Figure]:
    effects = effects.loc[effects["effect"].notna()].head(MOST_DRAWN)
    parts = effects[["family", "factor", "level", "against"]].to_numpy()
    names = [f"{family}: {factor} {level} vs {against}"[:_LONGEST_ROW] for family, factor, level, against in parts]
    figures = []
    for rows in rows_in_parts([wrapped(name, NAMES_SHARE * sheet().width) for name in names], 0.6):
        figures.append(new_figure(0.6 + rows.height))
        axes = figures[-1].add_subplot()
        _intervals(axes, effects.iloc[rows.which], rows, [INK] * len(rows.y), [True] * len(rows.y))
        axes.xaxis.set_major_locator(_lead_ticks(1))
        rows.lay_out(axes)
        name_axes(figures[-1], _LEAD)
    return figures


def _lead_ticks(panels_across: int) -> MaxNLocator:
    return MaxNLocator(max(round(sheet().width / panels_across), 3), steps=[1, 2, 2.5, 5, 10])


def _intervals(axes: Axes, leads: pd.DataFrame, rows: Rows, colours: list[str], filled: list[bool]) -> None:
    middle, low, high = 100 * leads[["effect", "low", "high"]].to_numpy(float).T
    axes.axvline(0, color=MUTED, linewidth=0.7)
    axes.hlines(rows.y, low, high, colors=colours, linewidth=1.4)
    faces = [colour if is_filled else "white" for colour, is_filled in zip(colours, filled, strict=True)]
    axes.scatter(middle, rows.y, s=26, facecolors=faces, edgecolors=colours, linewidths=1.2, zorder=3)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)


def unit_ranks(study: ReportedStudy) -> pd.DataFrame:
    """The rivals' ranks in each unit of evidence, by their mean rank within it."""
    within = study.comparison.by_case("score")[study.comparison.rivals].rank(axis="columns")
    means = {label: study.evidence.by_unit(ranks.to_numpy()) for label, ranks in within.items()}
    return pd.DataFrame(means).rank(axis="columns")


def critical_differences(study: ReportedStudy, ranks: pd.DataFrame, join_all: bool) -> list[Figure]:
    """Demšar's diagram. `join_all` is for when Friedman's test finds no difference to look for."""
    means, count = ranks.mean().sort_values(kind="stable"), ranks.shape[1]
    critical, values = nemenyi_difference(count, len(ranks)), means.to_numpy()
    ends = np.searchsorted(values, values + (count if join_all else critical)) - 1
    cliques = [
        (first, last) for first, last in enumerate(ends) if last > max(first, ends[first - 1] if first else 0)
    ]
    two_sides = not any("\n" in wrapped(str(label), 0.3 * sheet().width - 0.45) for label in means.index)
    names = [f"{wrapped(str(label), 0.6 * sheet().width - 0.45)} · {mean:.2f}" for label, mean in means.items()]
    top, figures = line_height() * (1 + 0.6 * len(cliques)), []
    for rows in rows_in_parts(names[: math.ceil(count / 2)] if two_sides else names, 0.6 + top):
        figures.append(new_figure(0.6 + top + rows.height))
        axes = figures[-1].add_subplot()
        places = [(place, y, 1) for place, y in zip(rows.which, top + rows.y, strict=True)]
        if two_sides:
            places += [(count - 1 - place, y, count) for place, y, _ in places if place < count // 2]
        for place, y, edge in places:
            colour = study.looks.colours[str(means.index[place])]
            axes.plot([values[place]] * 2 + [edge], [0, y, y], color=colour, linewidth=1.3, clip_on=False)
            side, offset = ("right", (-6, 0)) if edge == 1 else ("left", (6, 0))
            anchor = {"textcoords": "offset points", "ha": side, "va": "center", "annotation_clip": False}
            axes.annotate(names[place], (edge, y), offset, **anchor)
        for row, (first, last) in enumerate(cliques):
            y = [line_height() * (0.7 + 0.6 * row)] * 2
            axes.plot(values[[first, last]], y, color=INK, linewidth=3, solid_capstyle="round", clip_on=False)
        axes.set(xlim=(1, count), ylim=(top + rows.height, 0), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(round(1.4 * sheet().width), integer=True))
        axes.xaxis.set_ticks_position("top")
        title = f"Mean rank over {len(ranks)} {study.evidence.unit}s (critical difference {critical:.2f})"
        figures[-1].suptitle(wrapped(title, sheet().width - 0.1), fontsize="medium")
        axes.spines[["left", "right", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.grid(False)
    return figures


def quality_and_cost(study: ReportedStudy) -> list[Figure]:
    """Against dollars, or against tokens unless every model has a price and some of them cost anything."""
    models = study.looks.in_study_order(with_known_bills(study.comparison)[:MOST_DRAWN])
    return [_quality_and_cost(study, group) for group in legend_groups(models)]


def _quality_and_cost(study: ReportedStudy, shown: list[str]) -> Figure:
    comparison, looks, baseline = study.comparison, study.looks, study.verdict.baseline
    models, ranks = looks.in_study_order(with_known_bills(comparison)), comparison.ranks.mean().to_dict()
    cost = per_run(comparison, "cost_usd")[models]
    priced = bool(cost.notna().all() and cost.any())
    if not priced:
        cost = per_run(comparison, "input_tokens") + per_run(comparison, "output_tokens")
    labels = [*shown, baseline] if baseline else shown
    figure = new_figure(max(sheet().scaled(2.6), 2) + legend_height(labels))
    axes = figure.add_subplot()
    handles: list[Line2D] = [axes.plot(cost[m], ranks[m], markersize=8, **looks.point(m))[0] for m in shown]
    if baseline:
        handles.append(axes.axhline(ranks[baseline], **looks.line(baseline)))
    axes.set(xlim=(0, 1.08 * cost[models].max() or 1), ylim=(len(comparison.ranked) + 0.2, 0.8))
    axes.set(xlabel="Dollars per run" if priced else "Tokens per run", ylabel="Mean rank (best at the top)")
    if priced:
        axes.xaxis.set_major_locator(MaxNLocator(round(sheet().width)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    else:
        show_counts(axes.xaxis, 6)
    add_legend(figure, handles, labels)
    return figure

"""Figures of what happens during a run."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ...analysis.colours import PALETTE
from .drawing import (
    FAINT,
    MUTED,
    drawable,
    from_logarithms,
    legend_groups,
    legend_height,
    log_scale,
    name_axes,
    new_figure,
    panel_parts,
    panels,
    show_counts,
    show_shares,
)
from .reported import ReportedStudy
from .sheet import sheet

Lines = Mapping[str, Mapping[str, tuple[np.ndarray, ...]]]
"""By panel title and label: x, y and perhaps the lower and upper ends of a band."""


def convergence(study: ReportedStudy) -> list[Figure]:
    return _error_figure(study, _mean_over_problems(study, "log_error"))


def by_function(study: ReportedStudy, dimension: int) -> list[Figure]:
    """A small panel for each function whose optimum is known, with the mean over its instances."""
    curves, lines = study.curves[dimension], {}
    for function, group in groupby(curves[study.labels[0]].log_error, lambda problem: problem[0]):
        problems = list(group)
        if function in study.functions:
            lines[study.manifest.problems.title(function)] = {
                label: (curves[label].evaluations, np.mean([curves[label].log_error[p] for p in problems], axis=0))
                for label in study.best(len(PALETTE))
            }
    return _error_figure(study, lines, small=len(lines) > 6)


def beside_imported(study: ReportedStudy, imported: str) -> list[Figure]:
    lines = {}
    for dimension, curves in study.curves.items():
        shared = sorted(curves[imported].log_error.keys() & curves[study.labels[0]].log_error.keys())
        if shared:
            lines[f"{dimension}-D"] = {
                label: (curves[label].evaluations, np.mean([curves[label].log_error[p] for p in shared], axis=0))
                for label in [*study.labels, imported]
            }
    return _error_figure(study, lines)


def best_values(study: ReportedStudy) -> list[Figure]:
    """Where the optimum is unknown, each problem has its own scale, so each has its own panel."""
    lines = {}
    for dimension, curves in study.curves.items():
        for function, problems in groupby(curves[study.labels[0]].best, lambda problem: problem[0]):
            if function not in study.functions:
                continue
            problem = next(problems)
            title = f"{study.manifest.problems.title(function)}, {dimension}-D"
            lines[title] = {
                label: (curves[label].evaluations, drawable(curves[label].best[problem])) for label in study.labels
            }
    name = study.manifest.problems.curve_name
    return line_figure(study, lines, "Evaluations", name, lambda a: show_counts(a.xaxis, 3), len(lines) > 6)


def ecdf(study: ReportedStudy) -> list[Figure]:
    lines = {}
    for title, curves in _mean_over_problems(study, "reached").items():
        start = min(np.argmax(share > share[0] + 0.002) or len(share) for _, share in curves.values())
        start = start - 1 if start < len(next(iter(curves.values()))[0]) - 2 else 0  # skip the flat beginning
        lines[title] = {label: (x[start:], share[start:]) for label, (x, share) in curves.items()}

    def finish(axes: Axes) -> None:
        log_scale(axes.xaxis)
        axes.set_ylim(0, min(max(axes.get_ylim()[1], 0.05), 1.02))
        show_shares(axes.yaxis)

    return line_figure(study, lines, "Evaluations", "Targets reached", finish)


def telling_efforts(study: ReportedStudy, first: str) -> dict[str, dict[str, np.ndarray]]:
    """By class and label, log10 of a controller's evaluations over `first`'s, for paired runs and targets."""
    ratios: dict[str, dict[str, np.ndarray]] = {}
    for name, functions in study.comparison.classes.items():
        ours = _efforts(study, first, functions)
        for label in (label for label in study.labels if label != first):
            theirs = _efforts(study, label, functions)
            # Leave out the targets that neither reached, and those that both met at the start.
            telling = (np.isfinite(ours) | np.isfinite(theirs)) & (np.maximum(ours, theirs) > 1)
            if telling.any():
                ratios.setdefault(name, {})[label] = np.sort(np.log10(theirs[telling]) - np.log10(ours[telling]))
    return ratios


def effort_ratios(study: ReportedStudy, ratios: Mapping[str, Mapping[str, np.ndarray]]) -> list[Figure]:
    every = np.concatenate([[0], *(each for by_label in ratios.values() for each in by_label.values())])
    low, high = np.quantile(every[np.isfinite(every)], [0.005, 0.995])
    x = np.linspace(min(low, 0) - 0.03, max(high, 0) + 0.03, 121)
    lines = {
        name: {label: (10**x, np.searchsorted(each, x, "right") / len(each)) for label, each in by_label.items()}
        for name, by_label in ratios.items()
    }

    def finish(axes: Axes) -> None:
        axes.axvline(1, color=MUTED, linewidth=0.7, zorder=1)
        axes.set_ylim(-0.02, 1.02)
        show_shares(axes.yaxis)
        log_scale(axes.xaxis)

    return line_figure(study, lines, "Ratio of evaluations", "Share at or below", finish)


def _efforts(study: ReportedStudy, label: str, functions: list[int]) -> np.ndarray:
    by_problem = (item for curves in study.curves.values() for item in curves[label].efforts.items())
    return np.concatenate([[], *(np.ravel(runs) for (function, _), runs in by_problem if function in functions)])


def _mean_over_problems(study: ReportedStudy, name: str) -> Lines:
    return {
        f"{dimension}-D": {
            label: (curves[label].evaluations, np.mean(list(getattr(curves[label], name).values()), axis=0))
            for label in study.labels
        }
        for dimension, curves in study.curves.items()
        if getattr(curves[study.labels[0]], name)
    }


def _error_figure(study: ReportedStudy, logarithms: Lines, small: bool = False) -> list[Figure]:
    lines = {
        title: {label: (x, from_logarithms(y)) for label, (x, y) in panel.items()}
        for title, panel in logarithms.items()
    }

    def finish(axes: Axes) -> None:
        show_counts(axes.xaxis, 2 if small else 4)
        log_scale(axes.yaxis, 3 if small else 6)

    return line_figure(study, lines, "Evaluations", "Error", finish, small)


def line_figure(
    study: ReportedStudy,
    lines: Lines,
    x_name: str,
    y_name: str,
    finish: Callable[[Axes], None],
    small: bool = False,
) -> list[Figure]:
    """A panel for each title. Many controllers are split over rows, with the others in grey behind them."""
    labels = study.looks.in_study_order(label for panel in lines.values() for label in panel)
    titles, columns = list(lines), sheet().across(4, 1.5) if small else sheet().across(2 if len(lines) == 4 else 3)
    height = 1.15 if small else sheet().scaled(2.7 if len(lines) > 1 else 3.2)
    blocks = [
        _Block(group, titles[which], tall)
        for family in _groups(study, labels)
        for group in legend_groups(family)
        for which, tall in panel_parts(len(titles), columns, height, legend_height(group) + 0.3 * small)
    ]

    def draw(row: SubFigure, block: _Block) -> None:
        grid = panels(row, block.titles, columns, name_single=len(lines) > 1 or study.has_several_settings)
        for k, (axes, title) in enumerate(zip(grid, block.titles, strict=True)):
            _draw_lines(study, axes, lines[title], block.group)
            finish(axes)
            if not small:
                axes.set(xlabel=x_name, ylabel="" if k % columns else y_name)
        if small:
            name_axes(row, x_name, y_name, block.group)
        study.looks.line_legend(row, block.group)

    figures = []
    for part in sheet().parts(blocks, lambda part: sum(block.height for block in part)):
        heights = [block.height for block in part]
        figures.append(new_figure(sum(heights)))
        rows = figures[-1].subfigures(len(part), 1, squeeze=False, height_ratios=heights).flat
        for row, block in zip(rows, part, strict=True):
            draw(row, block)
    return figures


class _Block(NamedTuple):
    """Some panels under one legend."""

    group: list[str]
    titles: list[str]
    height: float


def _draw_lines(
    study: ReportedStudy, axes: Axes, panel: Mapping[str, tuple[np.ndarray, ...]], coloured: list[str]
) -> None:
    for label, (x, y, *band) in panel.items():
        looks = study.looks.line(label) if label in coloured else {"color": FAINT, "linewidth": 0.7, "zorder": 1.8}
        axes.plot(x, y, marker="o" if len(x) == 1 else "", **looks)
        if band and label in coloured:
            axes.fill_between(x, band[0], band[1], color=looks["color"], alpha=0.18, linewidth=0)
    axes.margins(x=0.01)


def _groups(study: ReportedStudy, labels: Sequence[str]) -> Iterator[list[str]]:
    """Groups small enough for distinct colours, which keep a family together if it fits."""
    most = (
        len(labels) if len(labels) <= len(PALETTE) + 1 else 1 + math.ceil(len(labels) / math.ceil(len(labels) / 9))
    )
    group: list[str] = []
    for _, members in groupby(labels, lambda label: study.manifest.entry(label).family):
        family = list(members)
        for part in (family[start : start + most] for start in range(0, len(family), most)):
            if len(group) + len(part) > most:
                yield group
                group = []
            group += part
    yield group

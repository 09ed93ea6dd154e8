"""Box plots of the runs on each function."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ...results.curves import curve_floor
from .drawing import (
    FAINT,
    INK,
    add_legend,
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
    wrapped,
)
from .reported import ReportedStudy
from .rows import NAMES_SHARE, rows_in_parts
from .sheet import sheet

_FILLS = (0.85, 0.0, 0.3, 0.55)  # for each turn of the palette
_BOXES_AN_INCH = 11.2


def final_results(study: ReportedStudy) -> list[Figure]:
    """The final error, or the best value on functions whose optimum is unknown."""
    values, raw = study.comparison.by_case("log_error"), study.functions_without_optimum
    if study.manifest.problems.binary:
        values = values.clip(lower=np.log10(curve_floor(study.manifest)))
    failed = np.isinf(study.comparison.by_case("error"))
    worst = values.mask(failed).max(axis="columns").groupby(["function", "dimension"]).transform("max")
    values = values.mask(failed, worst, axis="index")
    unknown = values.index.get_level_values("function").isin(raw)
    values.loc[unknown] = study.comparison.by_case("best").loc[unknown]
    name = "Final error" if not raw else "Final error, or best value" if study.has_errors else "Best value"
    return _box_figure(study, values, name, raw)


def times_to_target(study: ReportedStudy) -> list[Figure]:
    comparison = study.comparison
    spent = comparison.evaluations_needed()
    if len(comparison.functions) == 1:
        return _box_figure(study, spent, "Evaluations", comparison.functions)
    return _box_figure(study, pd.DataFrame(np.log10(spent)), "Evaluations", [])


def _box_figure(study: ReportedStudy, values: pd.DataFrame, name: str, linear: list[int]) -> list[Figure]:
    """`values` are logarithms, except on the `linear` functions."""
    if len(study.comparison.functions) == 1:
        return _labelled_boxes(study, values, name, bool(linear))
    functions, figures = study.functions, []
    for labels in legend_groups(study.labels):
        boxes = max(len(labels), 6) * len(study.comparison.dimensions)
        columns = sheet().across(3 if len(functions) in (5, 6, 9) else 4, max(boxes / _BOXES_AN_INCH, 1.6))
        height = sheet().scaled(1.85 if len(functions) > 4 else 2.4)
        for which, tall in panel_parts(len(functions), columns, height, legend_height(labels) + 0.1):
            figures.append(figure := new_figure(tall))
            grid = panels(figure, list(map(study.manifest.problems.title, functions[which])), columns)
            for axes, function in zip(grid, functions[which], strict=True):
                _boxes_by_dimension(study, axes, values.loc[function].loc[:, labels], function in linear)
            name_axes(figure, "", name, labels)
            keys = [Patch(facecolor=_fill(study, label), edgecolor=study.looks.colours[label]) for label in labels]
            add_legend(figure, keys, labels)
    return figures


def _boxes_by_dimension(study: ReportedStudy, axes: Axes, runs: pd.DataFrame, linear: bool) -> None:
    labels, dimensions = list(runs.columns), study.comparison.dimensions
    offsets = (np.arange(len(labels)) - (len(labels) - 1) / 2) * 0.8 / len(labels)
    groups = [(dimensions.index(int(str(d))), group) for d, group in runs.groupby("dimension")]
    places = np.concatenate([place + offsets for place, _ in groups])
    quartiles = np.vstack([_quartiles(group, linear) for _, group in groups])
    _draw_boxes(study, axes, labels * len(groups), places, quartiles, min(0.3 / len(labels), 0.1), upright=True)
    named = dimensions if len(dimensions) > 1 else []
    axes.set_xticks(range(len(named)), [f"{dimension}-D" for dimension in named])
    axes.set_xlim(-0.5, len(dimensions) - 0.5)
    axes.grid(False, axis="x")
    for place in range(1, len(dimensions), 2):
        axes.axvspan(place - 0.5, place + 0.5, color=FAINT, alpha=0.28, linewidth=0, zorder=0)
    if linear:
        axes.yaxis.set_major_locator(MaxNLocator(3))
    else:
        log_scale(axes.yaxis, 4)


def _labelled_boxes(study: ReportedStudy, values: pd.DataFrame, name: str, linear: bool) -> list[Figure]:
    labels = study.labels_by_rank
    by_dimension = {f"{dimension}-D": runs for dimension, runs in values.groupby("dimension")}
    titles, columns = list(by_dimension), min(sheet().across(3), len(by_dimension))
    lines = [titles[start : start + columns] for start in range(0, len(titles), columns)]
    ticks, figures = max(round(sheet().width * 0.7 / columns), 2), []
    for rows in rows_in_parts([wrapped(label, NAMES_SHARE * sheet().width) for label in labels], 0.8):
        shown = [labels[k] for k in rows.which]
        for part in sheet().parts(lines, lambda part, rows=rows: len(part) * (0.8 + rows.height)):
            figures.append(new_figure(len(part) * (0.8 + rows.height)))
            named = [title for line in part for title in line]
            grid = panels(figures[-1], named, columns, name_single=study.has_several_settings)
            for k, (axes, title) in enumerate(zip(grid, named, strict=True)):
                quartiles = _quartiles(by_dimension[title].loc[:, shown], linear)
                _draw_boxes(study, axes, shown, rows.y, quartiles, 0.06, upright=False)
                rows.lay_out(axes, named=not k % columns)
                axes.set_xlabel(name)
                if name == "Evaluations":
                    show_counts(axes.xaxis, ticks)
                elif linear:
                    axes.xaxis.set_major_locator(MaxNLocator(ticks))
                else:
                    log_scale(axes.xaxis, ticks)
    return figures


def _quartiles(runs: pd.DataFrame, linear: bool) -> np.ndarray:
    """[controller, 5], from least to greatest. Unless `linear`, `runs` holds their logarithms."""
    values = drawable(runs.to_numpy())
    if np.isfinite(values).all():
        quartiles = np.quantile(values, np.linspace(0, 1, 5), axis=0).T
    else:
        quartiles = pd.DataFrame(values).quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy().T
    return quartiles if linear else from_logarithms(quartiles)


def _fill(study: ReportedStudy, label: str) -> tuple[float, float, float, float]:
    return to_rgba(study.looks.colours[label], _FILLS[study.looks.turns[label]])


def _draw_boxes(
    study: ReportedStudy,
    axes: Axes,
    labels: list[str],
    at: np.ndarray,
    quartiles: np.ndarray,
    half: float,
    upright: bool,
) -> None:
    """All boxes as three collections, which is many times quicker than `Axes.boxplot`."""

    def shapes(across: list[float], quartile: list[int]) -> list[np.ndarray]:
        points = np.stack([at[:, np.newaxis] + across, quartiles[:, quartile]], axis=-1)
        return list(points if upright else points[..., ::-1])

    edges, fills = [study.looks.colours[label] for label in labels], [_fill(study, label) for label in labels]
    whiskers = shapes([0, 0], [0, 1]) + shapes([0, 0], [3, 4])
    boxes = shapes([-half, half, half, -half], [1, 1, 3, 3])
    flat = quartiles[:, 1] == quartiles[:, 3]  # where the median would hide the box's colour
    medians = [edge if is_flat else INK for edge, is_flat in zip(edges, flat, strict=True)]
    axes.add_collection(LineCollection(whiskers, colors=edges * 2, linewidths=0.8))
    axes.add_collection(PolyCollection(boxes, facecolors=fills, edgecolors=edges, linewidths=0.8, zorder=2))
    axes.add_collection(
        LineCollection(shapes([-half, half], [2, 2]), colors=medians, linewidths=0.8 + flat, zorder=3)
    )
    axes.autoscale()

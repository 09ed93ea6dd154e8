"""What the controllers did with each knob."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from ....controllers.rules.theory import best_operators, knows_onemax
from ....platform.knobs import CategoricalKnob, Knob, RealKnob
from ...analysis.curves import climbs_onemax
from ...analysis.tables import Table, as_number, table_of
from ...analysis.wording import heading
from .curve_figures import Lines, line_figure
from .drawing import (
    MUTED,
    add_legend,
    legend_groups,
    legend_height,
    level_colours,
    log_scale,
    name_axes,
    new_figure,
    panel_parts,
    panel_titles,
    panels,
    shortened,
    show_counts,
    stack_shares,
)
from .reported import ReportedStudy
from .sheet import sheet

_FIGURE_NAMES = {("real", "sigma"): "step-sizes", ("categorical", "operator"): "operator-use"}
_NEAR = 100  # an end of the range that is further from the curves by this factor would flatten them


def figure_name(knob: Knob) -> str:
    return _FIGURE_NAMES.get((knob.kind, knob.name), f"knob-{knob.name}")


def mean_values(study: ReportedStudy, knob: RealKnob) -> Lines:
    """For each dimension, the controllers that set the knob."""
    lines = {}
    for dimension, curves in study.curves.items():
        means = {label: curves[label].values[knob.name].curve() for label in study.labels}
        if panel := {label: curve for label, curve in means.items() if len(curve[0])}:
            lines[f"{dimension}-D"] = panel
    return lines


def value_figure(study: ReportedStudy, knob: RealKnob, lines: Lines) -> list[Figure]:
    limits = {limit for ends in _ranges(study, knob) for limit in ends}
    if knob.log:
        means = np.concatenate([curve[1] for panel in lines.values() for curve in panel.values()])
        limits = {limit for limit in limits if np.nanmin(means) / _NEAR <= limit <= np.nanmax(means) * _NEAR}

    def finish(axes: Axes) -> None:
        show_counts(axes.xaxis)
        if knob.log:
            log_scale(axes.yaxis, 6)
        for limit in limits:
            axes.axhline(limit, color=MUTED, linewidth=0.7, linestyle=(0, (1, 3)), zorder=1)
        axes.update_datalim([(0, limit) for limit in limits], updatex=False)
        axes.autoscale_view()

    return line_figure(study, lines, "Evaluations", shortened(heading(knob), 24), finish)


def range_limits(study: ReportedStudy, knob: RealKnob) -> Table | None:
    """None where a generation's mean would hide the values that made its offspring."""
    arena, ranges = study.manifest.arena, _ranges(study, knob)
    if arena.generation_size != 1 and not arena.per_generation:
        return None
    counts = {
        label: np.sum([curves[label].at_limits[knob.name] for curves in study.curves.values()], axis=0)
        for label in study.comparison.order
    }
    shares = pd.DataFrame({label: own / own.sum() for label, own in counts.items() if own.any()}).T
    low, high = (f"{end:g}" for end in knob.bounds) if len(ranges) == 1 else ("its start", "its end")
    headings = [f"At or below {low}", "Inside the range", f"At or above {high}"]
    columns = {text: (shares[k], as_number(".1%")) for k, text in enumerate(headings)}
    name, of_knob = f"range-limits-{knob.name}", f" of {knob.words}"
    if knob.name == "sigma":
        name, of_knob = "range-limits", ""
    caption = (
        f"Time at the range's limits{of_knob}. The share of offspring made at each limit. A controller that is "
        "often at one may be held back."
    )
    return table_of(name, caption, {"Controller": shares.index, **columns})


def level_uses(study: ReportedStudy, knob: CategoricalKnob) -> dict[str, np.ndarray]:
    """[stage, level] for each controller, without constant ones if there are others. An oracle's comes first."""
    manifest, kinds = study.manifest, study.comparison.kinds
    uses = {
        label: np.sum([curves[label].level_uses[knob.name] for curves in study.curves.values()], axis=0)
        for label in sorted(study.labels, key=lambda label: kinds[label] != "oracle")
    }
    uses = {label: counts for label, counts in uses.items() if counts.any()}
    uses = {label: uses[label] for label in uses if "constant" not in manifest.entry(label).traits} or uses
    has_theory = climbs_onemax(manifest) and knows_onemax(manifest.arena)
    if not uses or not has_theory or any(kinds[label] == "oracle" for label in uses):
        return uses
    ideal = np.zeros_like(next(iter(uses.values())))
    for bits in study.curves:
        choices = best_operators(knob.names, bits, manifest.arenas[bits].generation_size or 1)
        np.add.at(ideal, (np.arange(bits) * len(ideal) // bits, choices[:bits]), 1 / bits)
    return {"what the oracle would do": ideal, **uses}


def level_figure(
    study: ReportedStudy, knob: CategoricalKnob, by_label: Mapping[str, np.ndarray], stages: str = ""
) -> list[Figure]:
    """`by_label` holds uses as [stage, level]. The stages divide 100%, by default of the run or the fitness."""
    if not stages:
        stages = (
            "Fitness, as a share of the optimum" if climbs_onemax(study.manifest) else "Share of the run elapsed"
        )
    labels, colours, figures = list(by_label), level_colours(len(knob.names)), []
    columns = sheet().across(3 if len(labels) in (3, 5, 6, 9) or max(map(len, labels)) > 24 else 4, 1.6)
    titles, taller = panel_titles(labels, columns)
    named = slice(None, None, math.ceil(len(knob.names) / len(legend_groups(knob.names)[0])))
    around = 0.45 + legend_height(knob.names[named])
    for which, tall in panel_parts(len(labels), columns, max(sheet().scaled(1.5), 1.1) + taller, around):
        figures.append(figure := new_figure(tall))
        grid = panels(figure, titles[which], columns)
        for k, (axes, label) in enumerate(zip(grid, labels[which], strict=True)):
            _draw_shares(axes, by_label[label])
            axes.set_xticks([0, 0.5, 1] if k + columns >= len(grid) else [])
            axes.set_yticks([] if k % columns else [0, 0.5, 1])
        name_axes(figure, stages, "Share of offspring")
        add_legend(figure, [Patch(color=colour) for colour in colours[named]], knob.names[named])
    return figures


def _draw_shares(axes: Axes, uses: np.ndarray) -> None:
    seen = np.flatnonzero(uses.sum(axis=1))
    stack_shares(axes, np.append(seen, seen[-1] + 1) / len(uses), uses[seen])
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.grid(False)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))


def _ranges(study: ReportedStudy, knob: RealKnob) -> set[tuple[float, float]]:
    """One, unless it differs between dimensions."""
    everywhere = (each for arena in study.manifest.arenas.values() for each in arena.knobs)
    return {each.bounds for each in everywhere if each.kind == "real" and each.name == knob.name}

"""Each controller's decisions against its recent success."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ....platform.knobs import Knob, RealKnob
from ...analysis.responses import MOST_RUNS
from ...analysis.wording import heading
from .drawing import MUTED, log_scale, name_axes, new_figure, panel_parts, panel_titles, panels, show_shares
from .knob_parts import figure_name, level_figure
from .parts import Plot
from .reported import ReportedStudy
from .sheet import sheet

_DOTTED = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (1, 2)), "zorder": 1}


def against_success(study: ReportedStudy, knob: Knob) -> Iterator[Plot]:
    name, one_by_one = f"{figure_name(knob)}-against-success", study.manifest.arena.generation_size == 1
    success = "Recent success rate" if one_by_one else "Share of recent generations that improved"
    title = f"{heading(knob)} against success."
    method = (
        f"Success is the share of a period's generations that improved the best value, in up to {MOST_RUNS} runs"
    )
    method += " of each dimension."
    if knob.kind == "categorical":
        uses = {label: each.level_uses[knob.name] for label, each in study.responses.items()}
        if uses := {label: counts for label, counts in uses.items() if counts.any()}:
            caption = f"{title} What made the offspring of the next period. {method}"
            yield Plot(name, caption, partial(level_figure, study, knob, uses, success))
        return
    curves = {label: each.curve(knob.name) for label, each in study.responses.items()}
    if curves := {label: curve for label, curve in curves.items() if len(curve[0])}:
        decision = "The factor by which it changes over a period" if knob.log else "Its value after a period"
        caption = f"{title} {decision}: the mean, and one standard deviation. {method}"
        if knob.log and one_by_one:
            caption += " The one-fifth rule gives a rising curve through the point where the dotted lines cross."
        yield Plot(name, caption, partial(_figure, study, knob, curves, success))


def _figure(
    study: ReportedStudy, knob: RealKnob, curves: dict[str, tuple[np.ndarray, ...]], success: str
) -> list[Figure]:
    labels, figures = list(curves), []
    columns = min(sheet().across(3 if max(map(len, labels)) > 24 else 4, 1.6), len(labels))
    titles, taller = panel_titles(labels, columns)
    for which, tall in panel_parts(len(labels), columns, max(sheet().scaled(1.9), 1.35) + taller, 0.3):
        figures.append(new_figure(tall))
        for axes, label in zip(panels(figures[-1], titles[which], columns), labels[which], strict=True):
            x, mean, low, high = curves[label]
            axes.plot(x, mean, marker=".", markersize=3, color=study.looks.colours[label])
            axes.fill_between(x, low, high, color=study.looks.colours[label], alpha=0.18, linewidth=0)
            axes.set_xlim(-0.02, max(curve[0][-1] for curve in [*curves.values(), [[0.3]]]) + 0.02)
            show_shares(axes.xaxis, 3)
            if not knob.log:
                axes.yaxis.set_major_locator(MaxNLocator(4))
                continue
            log_scale(axes.yaxis, 4)
            axes.set_ylim(min(low.min(), 0.5) / 1.2, max(high.max(), 2) * 1.2)
            axes.axhline(1, **_DOTTED)
            if study.manifest.arena.generation_size == 1:
                axes.axvline(0.2, **_DOTTED)
        name_axes(figures[-1], success, "Factor" if knob.log else "Next value")
    return figures

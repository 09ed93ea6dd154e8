"""A picture of a race: who fell when."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...analysis.colours import OUTCOME_COLOURS
from ...analysis.wording import assignments
from ...tuning.summary import Race
from .drawing import line_height, new_figure, wrapped
from .rows import NAMES_SHARE, rows_in_parts
from .sheet import sheet

_MOST_NAMED = 40
_LONGEST_NAME = 200


def race_figure(race: Race, title: str = "") -> Figure:
    """One line for each candidate, from its entry to its fall. Those that lasted longest are at the top."""
    candidates = race.candidates
    order = race.order
    texts = [title, f"Winner: {_described(race.best)}", f"{race.runs:,} runs; stopped because {race.reason}"]
    caption = "\n".join(wrapped(text, sheet().width - 0.1) for text in texts if text)
    around = 0.9 + line_height() * (caption.count("\n") + 1)
    names = [_described(candidates[k].parameters) for k in order[:_MOST_NAMED]]
    listing, *more = rows_in_parts([wrapped(name, NAMES_SHARE * sheet().width) for name in names], around)
    named = len(order) <= _MOST_NAMED and not more
    y = listing.y if named else np.arange(len(order))
    figure = new_figure(around + (listing.height if named else sheet().scaled(3.7)))
    axes = figure.subplots()
    for kind, marker in ("winner", "*"), ("survived", "o"), ("fell", "x"):
        rows, colour = [row for row, k in enumerate(order) if race.outcome(k) == kind], OUTCOME_COLOURS[kind]
        if rows:
            starts = [race.round_starts[candidates[order[row]].round - 1] for row in rows]
            ends = [candidates[order[row]].left for row in rows]
            axes.hlines(y[rows], starts, ends, color=colour, linewidth=1.5 if named or kind != "fell" else 0.7)
            size = 11 if kind == "winner" else 5 if named else 3
            axes.plot(ends, y[rows], marker, color=colour, markersize=size, label=kind, clip_on=False)
    for start in race.round_starts[1:]:
        axes.axvline(start, color="#dddddd", linewidth=0.8, zorder=0)
    if named:
        listing.lay_out(axes)
    else:
        axes.invert_yaxis()
        axes.set_yticks([])
        axes.set_ylabel(f"{len(order):,} candidates")
    rounds = f", over {len(race.round_starts)} rounds" if len(race.round_starts) > 1 else ""
    axes.set(xlabel=f"Blocks raced{rounds}", xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(caption, fontsize="medium")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _described(parameters: dict[str, Any]) -> str:
    text = assignments(parameters)
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"

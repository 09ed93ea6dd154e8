"""What all figures share. They follow the matplotlib style and the sheet that are in force."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from ...analysis.colours import colours
from ...results.manifest import Manifest
from .formats import latex_marked_up
from .sheet import ems, even_chunks, lines_of, sheet, uninterpreted

INK, MUTED, FAINT = "#24292f", "#6e7781", "#d8dee4"
_LONGEST_LABEL = 52
_LEGEND_KEY = 4.0  # ems, with the space around it
_MOST_DECADES = 250
_LEVEL_COLOURS = ("#253858", "#7f9cc0", "#d9c8a9", "#8c6d46", "#5c5c5c", "#c4c4c4")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = ("o", "s", "^", "D")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def wrapped(text: str, inches: float, size: Any = "font.size") -> str:
    """The whole text, or a label's display name, in lines of that width. Only a display name is interpreted."""
    return "\n".join(map(_for_matplotlib, lines_of(sheet().marked_up(text), inches / _em(size))))


def shortened(text: str, longest: int = _LONGEST_LABEL) -> str:
    """One line that is not interpreted. Labels are `wrapped` instead, since any part may tell two apart."""
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return _for_matplotlib(uninterpreted(text))


def _for_matplotlib(marked_up: str) -> str:
    if mpl.rcParams["text.usetex"]:
        return latex_marked_up(marked_up)
    return marked_up if mpl.rcParams["text.parse_math"] else marked_up.replace(r"\$", "$")


def _em(size: Any = "font.size") -> float:
    """In inches, of the font whose size is under this key of the style."""
    return FontProperties(size=mpl.rcParams[size]).get_size_in_points() / 72


def line_height() -> float:
    return 1.3 * _em()


def drawable(values: np.ndarray) -> np.ndarray:
    """NaN in place of what no axis can hold, such as infinity or the largest float as a penalty."""
    return np.where(np.abs(values) < 1e300, values, np.nan)


class Looks:
    """How each controller is drawn. Where a large study repeats a colour, the line and the marker change."""

    def __init__(self, whole_study: Manifest) -> None:
        self.colours = colours(whole_study)
        self.turns: dict[str, int] = {}
        """How many earlier controllers have the same colour."""
        seen: Counter[str] = Counter()
        for label, colour in self.colours.items():
            self.turns[label] = seen[colour] % len(_DASHES)
            seen[colour] += 1

    def in_study_order(self, labels: Iterable[str]) -> list[str]:
        wanted = set(labels)
        return [label for label in self.colours if label in wanted]

    def line(self, label: str) -> dict[str, Any]:
        return {"color": self.colours[label], "linestyle": _DASHES[self.turns[label]]}

    def point(self, label: str) -> dict[str, Any]:
        return {"color": self.colours[label], "marker": _MARKERS[self.turns[label]], "linestyle": "none"}

    def line_legend(self, figure: Figure | SubFigure, labels: Sequence[str]) -> None:
        add_legend(figure, [Line2D([], [], linewidth=2, **self.line(label)) for label in labels], labels)


def level_colours(levels: int) -> list[Any]:
    if levels <= len(_LEVEL_COLOURS):
        return list(_LEVEL_COLOURS[:levels])
    return list(mpl.colormaps["turbo"](np.linspace(0.02, 0.98, levels)))


def stack_shares(axes: Axes, edges: np.ndarray, uses: np.ndarray) -> list[PolyCollection]:
    """`uses` is [period, level], and `edges` bound the periods. Return each level's area."""
    shares = uses / np.maximum(uses.sum(axis=1, keepdims=True), 1e-9)
    heights, colours = np.vstack([shares, shares[-1:]]).T, level_colours(uses.shape[1])
    return axes.stackplot(edges, heights, colors=colours, step="post", linewidth=0)


def new_figure(height: float) -> Figure:
    return Figure(figsize=(sheet().width, min(height, sheet().height)), layout="constrained")


def panels(
    figure: Figure | SubFigure, titles: Sequence[str], columns: int = 3, name_single: bool = True
) -> list[Axes]:
    """One titled panel for each title, row by row."""
    grid = figure.add_gridspec(math.ceil(len(titles) / columns), min(columns, len(titles)))
    axes = [figure.add_subplot(grid[divmod(k, columns)]) for k in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        # A fixed place saves measuring the ticks again.
        panel.set_title(title if len(titles) > 1 or name_single else "", y=1)
    return axes


def panel_titles(texts: Iterable[str], columns: int) -> tuple[list[str], float]:
    """The texts wrapped to a panel's width, and the height that the longest adds to one line."""
    titles = [wrapped(text, (sheet().width - 0.3) / columns - 0.45, "axes.titlesize") for text in texts]
    return titles, max(title.count("\n") for title in titles) * line_height()


def panel_parts(count: int, columns: int, row_height: float, around: float) -> list[tuple[slice, float]]:
    """Which panels each part of a figure holds, and its height. `around` is the height without any."""
    rows = math.ceil(count / columns)
    parts = math.ceil(rows / max(int(min((sheet().height - around) / row_height, rows)), 1))
    shares = np.array_split(np.arange(rows), parts)
    return [(slice(s[0] * columns, (s[-1] + 1) * columns), around + len(s) * row_height) for s in shares]


def name_axes(figure: Figure | SubFigure, x_name: str, y_name: str = "", legend: Sequence[str] = ()) -> None:
    """Once for all its panels, which lie below the `legend` of these labels."""
    if x_name:
        figure.supxlabel(wrapped(x_name, sheet().width - 0.1), fontsize="medium")
    if y_name:
        above = legend_height(legend) * figure.dpi / figure.bbox.height if legend else 0
        figure.supylabel(y_name, y=(1 - above) / 2, fontsize="medium")


def _legend_layout(labels: Sequence[str]) -> tuple[list[str], int]:
    """The names, and the number of columns."""
    em = _em("legend.fontsize")
    names = [wrapped(label, sheet().width - 0.1 - _LEGEND_KEY * em, "legend.fontsize") for label in labels]
    widest = max(ems(sheet().marked_up(label)) for label in labels) + _LEGEND_KEY
    rows = math.ceil(len(labels) / max(int((sheet().width - 0.1) / em / widest), 1))
    return names, math.ceil(len(labels) / rows)


def legend_height(labels: Sequence[str]) -> float:
    names, columns = _legend_layout(labels)
    ems_down = sum(1.25 * name.count("\n") + 1.45 for name in names) / len(names) * math.ceil(len(names) / columns)
    return 0.1 + ems_down * _em("legend.fontsize")


def legend_groups(labels: Sequence[str]) -> list[list[str]]:
    """One group, unless its legend would take most of the sheet."""
    return even_chunks(labels, lambda group: legend_height(group) <= 0.55 * sheet().height)


def add_legend(figure: Figure | SubFigure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    names, columns = _legend_layout(labels)
    spacing = {"handletextpad": 0.5, "columnspacing": 1.2, "labelspacing": 0.35, "borderpad": 0.2}
    figure.legend(handles, names, loc="outside upper center", ncols=columns, frameon=False, **spacing)


class _RoundNumbers(LogLocator):
    """Ticks at decades, then at 1, 2 and 5, then at even steps, as the axis narrows."""

    def __init__(self, ticks: int) -> None:
        super().__init__()
        self._ticks = ticks

    def tick_values(self, vmin: float, vmax: float) -> Any:
        low, high = sorted(np.log10([vmin, vmax]))
        if high - low >= 2:
            decades = MaxNLocator(self._ticks, steps=[1, 2, 3, 5, 10], integer=True).tick_values(low, high)
            return [10.0**decade for decade in decades if low - 1 < decade <= high]
        if high - low >= 0.8:
            within = [1, 3] if high - low > self._ticks / 3 else [1, 2, 5]
            return np.outer(10.0 ** np.arange(math.floor(low), high), within).ravel()
        scale = 10.0 ** math.floor(low)
        values = MaxNLocator(self._ticks, steps=[1, 2, 5, 10]).tick_values(10**low / scale, 10**high / scale)
        return [scale * value for value in values if value > 0]


def from_logarithms(logarithms: Any) -> np.ndarray:
    """The values themselves, within what a logarithmic axis and its margins can hold."""
    return 10.0 ** np.clip(logarithms, -_MOST_DECADES, _MOST_DECADES)


def log_scale(axis: Axis, ticks: int = 5) -> None:
    """Make the axis logarithmic, with a few round ticks."""
    axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
    if min(axis.get_view_interval()) <= 0:  # it has no data
        axis.set_view_interval(1, 10, ignore=True)
    axis.set_major_locator(_RoundNumbers(ticks))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _power(value, *axis.get_view_interval())))


def _power(value: float, low: float, high: float) -> str:
    exponent = math.log10(value)
    if abs(exponent) > 3.5 and abs(math.log10(high) - math.log10(low)) >= 2:
        whole = str(round(exponent))
        if mpl.rcParams["text.parse_math"] or mpl.rcParams["text.usetex"]:
            return f"1e{whole}"  # a raised exponent would be too small to print
        return "10" + whole.translate(_SUPERSCRIPTS)
    return short_number(value)


def show_shares(axis: Axis, ticks: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def show_counts(axis: Axis, ticks: int = 4) -> None:
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))


def short_number(value: float) -> str:
    for size, suffix in (1e9, ""), (1e6, "M"), (1e3, "k"):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:g}{suffix}" if suffix else f"{value:g}"
    return f"{value:g}"

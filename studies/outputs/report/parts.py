"""The kinds of part that a report has, beside tables and paragraphs."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.figure import Figure

from ...analysis.tables import Table


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figures: Callable[[], list[Figure]]
    """Draws it: in several parts where the sheet is too short for one."""


@dataclass(frozen=True)
class Folded:
    """A part that the reader opens."""

    title: str
    part: Table | Plot

"""Fitting a table's columns into a width. All lengths are in ems."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ...analysis.tables import Table
from .sheet import ems, even_chunks, sheet, uninterpreted

_KEYS = ("#", "Controller", "First", "Second", "Dimension", "Dimensions", "Family", "Factor", "Level")
_NARROWEST_TEXT, _NARROWEST_KEY, _SHARE_OF_KEYS = 13.0, 6.5, 0.55


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    """Marked up."""
    numeric: bool
    widest: float
    """With no cell broken. A heading may always be broken between its words."""

    @classmethod
    def of(cls, heading: str, cells: Sequence[str], numeric: bool) -> "Column":
        shown = [sheet().marked_up(cell) if heading in _KEYS else uninterpreted(cell) for cell in cells]
        return cls(heading, shown, numeric, max(map(ems, [*heading.split(), *shown])))


def column_parts(table: Table, room: float, gap: float) -> list[list[tuple[Column, float]]]:
    """Each part's columns with their widths. Every part begins with those that name the row."""
    cells = zip(table.headings, zip(*table.rows(minus="−"), strict=True), strict=True)
    columns = [Column.of(heading, texts, heading in table.formats) for heading, texts in cells]
    keys = list(takewhile(lambda column: column.heading in _KEYS, columns)) or columns[:1]
    for_keys = max(min(_SHARE_OF_KEYS * room, _least(keys, gap)), _least(keys, gap, _NARROWEST_KEY))

    def fits(part: list[Column]) -> bool:
        return for_keys + _least(part, gap) <= room + gap

    parts = even_chunks(columns[len(keys) :], fits) or [[]]
    return [list(zip(keys + part, _widths(keys + part, room, gap).tolist(), strict=True)) for part in parts]


def _least(columns: list[Column], gap: float, text: float = _NARROWEST_TEXT) -> float:
    return sum(gap + (c.widest if c.numeric else min(c.widest, text)) for c in columns)


def _widths(columns: list[Column], room: float, gap: float) -> np.ndarray:
    """Numbers keep their width, and the widest texts are narrowed alike until all fit."""
    widest, text = np.array([c.widest for c in columns]), np.array([not c.numeric for c in columns])
    left, ordered = room - gap * (len(columns) - 1) - widest[~text].sum(), np.sort(widest[text])
    limits = (left - (ordered.cumsum() - ordered)) / np.arange(len(ordered), 0, -1)
    return np.where(text, np.minimum(widest, limits.max(initial=3)), widest)

"""Plain tables and text for the terminal."""

import textwrap
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from ...platform.text import printable

_WIDTH_WITHOUT_TERMINAL = 10_000  # so that a file or a pipe gets whole lines


def plain_console() -> Console:
    """Text is never read as markup."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_WITHOUT_TERMINAL
    return console


def wrapped(text: str, indent: int) -> str:
    return textwrap.fill(printable(text), 100, initial_indent=" " * indent, subsequent_indent=" " * indent)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Whole numbers stand to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, cell in zip(headings, rows[0], strict=True):
        table.add_column(heading, justify="right" if isinstance(cell, int) else "left", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row))
    plain_console().print(table)

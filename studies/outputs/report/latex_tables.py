"""Tables as LaTeX that fits the sheet."""

from itertools import zip_longest

from ...analysis.tables import Table
from .formats import latex_marked_up, latex_text
from .sheet import chunks, ems, even_chunks, lines_of, sheet, uninterpreted, words_of
from .table_layout import Column, column_parts

_SIZE, _LEADING, _PADDING, _RULES = 8, 9.5, 3, 20  # points
_EM = 0.9 * _SIZE  # as `ems` counts them: an article's fonts are narrower than its guess
_POINTS = 72.27


def as_latex(table: Table) -> list[str]:
    """One booktabs `tabular` for each part, to `\\input` in a float. The caption is a comment above it."""
    parts = column_parts(table, sheet().width * _POINTS / _EM, 2 * _PADDING / _EM)
    return [tabular for part in parts for tabular in _tabulars(table.caption, part)]


def _tabulars(caption: str, columns: list[tuple[Column, float]]) -> list[str]:
    broken = [width < column.widest for column, width in columns]
    headings = [lines_of(uninterpreted(column.heading), width) for column, width in columns]
    if sum(max(ems(c.heading), c.widest) * _EM + 2 * _PADDING for c, _ in columns) <= sheet().width * _POINTS:
        headings = [[" ".join(lines)] for lines in headings]
    most = int((sheet().height * _POINTS - _RULES) / _LEADING) - max(map(len, headings))
    cells = [[_pieces(cell, width, most) for cell in column.cells] for column, width in columns]
    rows = [row for pieces in zip(*cells, strict=True) for row in zip_longest(*pieces, fillvalue=("", 1))]

    alignment = "".join(
        f"p{{{width * _EM:.1f}pt}}" if is_broken else "r" if column.numeric else "l"
        for (column, width), is_broken in zip(columns, broken, strict=True)
    )
    stacked = [
        _stacked(lines, "r" if column.numeric else "l")
        for lines, (column, _) in zip(headings, columns, strict=True)
    ]

    def row_of(texts: list[str]) -> str:
        ragged = (rf"\raggedright {text}" if each else text for text, each in zip(texts, broken, strict=True))
        return " & ".join(ragged) + (r" \tabularnewline" if broken[-1] else r" \\")

    top = [
        f"% {latex_text(caption)}",
        rf"{{\fontsize{{{_SIZE}}}{{{_LEADING}}}\selectfont\setlength{{\tabcolsep}}{{{_PADDING}pt}}%",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        *(r"\toprule", row_of(stacked), r"\midrule"),
    ]
    space, spaced = (r" \addlinespace[2pt]", 2 / _LEADING) if any(broken) else ("", 0)
    lines = [(row_of([text for text, _ in row]) + space, max(tall for _, tall in row) + spaced) for row in rows]
    return [
        "\n".join([*top, *(line for line, _ in part), r"\bottomrule", r"\end{tabular}}", ""])
        for part in even_chunks(lines, lambda part: sum(height for _, height in part) <= most)
    ]


def _pieces(cell: str, width: float, most_lines: int) -> list[tuple[str, int]]:
    """The cell as LaTeX, with its height in lines. One that is taller than the sheet goes on in further rows."""
    if ems(cell) <= width:
        return [(latex_marked_up(cell), 1)]
    lines = chunks(words_of(cell, width), lambda line: ems("".join(line).rstrip()) <= width)
    pieces = []
    for start in range(0, len(lines), most_lines):
        part = lines[start : start + most_lines]
        words = (latex_marked_up(w) + ("" if w[-1].isspace() else r"\allowbreak{}") for line in part for w in line)
        pieces.append(("".join(words).removesuffix(r"\allowbreak{}"), len(part)))
    return pieces or [("", 1)]


def _stacked(lines: list[str], side: str) -> str:
    text = r"\\".join(map(latex_marked_up, lines))
    return rf"\shortstack[{side}]{{{text}}}" if len(lines) > 1 else text

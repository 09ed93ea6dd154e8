"""The report's parts one by one, for a paper or a notebook. Figures follow the user's own matplotlib style."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from ....platform.errors import EvosteerError, InputError
from ....tracking.files import write_atomically
from ...analysis.tables import Table
from ...design.display_names import check_names
from ...results.results import Results
from .contents import Part, Plot, sections, unfolded
from .formats import as_csv
from .latex_tables import as_latex
from .reported import ReportedStudy
from .rule_parts import RuleText
from .sheet import Sheet, short_names, using

T = TypeVar("T")
PAGE_WIDTH = 7.0
_NARROWEST, _WIDEST = 3.0, 12.0
_TALLEST = 7.6  # inches, which leaves room for a caption on a page of ACM, IEEE or LNCS
_SMALLEST_TEXT = 7.5  # points
_SIZES = ("axes.titlesize", "axes.labelsize", "legend.fontsize", "xtick.labelsize", "ytick.labelsize")
_TRUETYPE = 42
_LEDGER = ".evosteer-files.json"


def figures(results: Results) -> dict[str, Figure]:
    """Every figure of the report, by name. Pyplot does not know them."""
    study = ReportedStudy(results)
    with using(Sheet(names=_names(study, {}))):
        plots = [part for part in unfolded(sections(study)) if isinstance(part, Plot)]
        return {name: figure for plot in plots for name, figure, _ in _numbered(plot, plot.figures())}


def write_paper(
    results: Results, folder: Path, width: float = PAGE_WIDTH, names: Mapping[str, str] | None = None
) -> None:
    """Write each figure as PDF, each table as LaTeX and CSV, and the verdict, captions and methods as text."""
    if not _NARROWEST <= width <= _WIDEST:
        raise InputError(
            f"--width: expected {_NARROWEST:g} to {_WIDEST:g} inches, not {width:g}; a column has 3.33"
        )
    study = ReportedStudy(results)
    with using(Sheet(width, _TALLEST, _names(study, names or {}))), mpl.rc_context(_print_style()):
        contents = sections(study)
        files = dict(_files(unfolded(contents)))
    texts = {
        "verdict.txt": f"{study.verdict.in_full}\n",
        "methods.txt": "\n\n".join(part for part in contents["Methods"] if isinstance(part, str)) + "\n",
    }
    if rules := [part for part in unfolded(contents) if isinstance(part, RuleText)]:
        texts["rules.txt"] = "\n".join(f"# {rule.label}, {rule.origin}\n{rule.text}\n" for rule in rules)
    _replace_view(folder, files | {name: _encoded(text) for name, text in texts.items()})


def _print_style() -> dict[Any, Any]:
    """What a paper changes in the user's style: sizes that are still matplotlib's own or too small to print, and
    Type 3 fonts, which publishers refuse."""
    given, default = mpl.rcParams, mpl.rcParamsDefault
    base = max(0 if given["font.size"] == default["font.size"] else given["font.size"], _SMALLEST_TEXT)
    style: dict[Any, Any] = {
        "pdf.fonttype": _TRUETYPE,
        "savefig.bbox": "standard",
        "text.parse_math": True,
        "font.size": base,
    }
    with mpl.rc_context(style):
        sizes = {k: base if given[k] == default[k] else FontProperties(size=given[k]).get_size() for k in _SIZES}
    return style | {key: max(size, _SMALLEST_TEXT) for key, size in sizes.items()}


def _names(study: ReportedStudy, given: Mapping[str, str]) -> dict[str, str]:
    names = {**study.manifest.analysis.names, **given}
    check_names(names, study.looks.colours)
    return short_names(study.manifest.entries) | names


def _files(parts: list[Part]) -> Iterator[tuple[str, bytes]]:
    captions = []
    for part in parts:
        if isinstance(part, Plot):
            for name, figure, caption in _numbered(part, part.figures()):
                captions.append(f"{name}.pdf: {caption}\n")
                yield f"{name}.pdf", _as_pdf(figure, name)
        elif isinstance(part, Table):
            yield f"{part.name}.csv", _encoded(as_csv(part))
            for name, latex, caption in _numbered(part, as_latex(part) if part.in_latex else []):
                captions.append(f"{name}.tex: {caption}\n")
                yield f"{name}.tex", _encoded(latex)
    yield "captions.txt", _encoded("".join(captions))


def _as_pdf(figure: Figure, name: str) -> bytes:
    try:
        figure.savefig(pdf := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    except (RuntimeError, LookupError, FileNotFoundError) as error:
        if not mpl.rcParams["text.usetex"]:
            raise
        lines = str(error).splitlines()
        cause = next((line for line in lines if line.startswith("!")), lines[0])
        raise EvosteerError(
            f"LaTeX could not set the figure {name}: {cause}\n"
            "  Your matplotlib style has text.usetex, which needs LaTeX with the fonts cm-super. "
            "Give a label that LaTeX cannot set another name with --name."
        ) from None
    return pdf.getvalue()


def _numbered(whole: Plot | Table, pieces: Sequence[T]) -> Iterator[tuple[str, T, str]]:
    """Each piece with its name and its caption."""
    for number, piece in enumerate(pieces, 1):
        name = whole.name if number == 1 else f"{whole.name}-part{number}"
        yield name, piece, whole.caption + (f" (Part {number} of {len(pieces)}.)" if len(pieces) > 1 else "")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a reply may hold half of a surrogate pair


def _replace_view(folder: Path, files: Mapping[str, bytes]) -> None:
    """An earlier view's files go, unless the user has changed them."""
    earlier = {}
    with suppress(FileNotFoundError, ValueError, TypeError):
        earlier = dict(json.loads((folder / _LEDGER).read_bytes()))
    for name, content in files.items():
        write_atomically(folder / name, content)
    for path in folder.iterdir():
        if path.name in earlier.keys() - files.keys() and _digest(path.read_bytes()) == earlier[path.name]:
            path.unlink()
    write_atomically(folder / _LEDGER, json.dumps({name: _digest(content) for name, content in files.items()}))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

"""`study report` and `study inspect`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...platform.errors import InputError
from ...platform.text import on_one_line
from .options import (
    DEFAULT_STORE,
    At,
    Dimensions,
    Functions,
    Json,
    Name,
    Only,
    StoreFolder,
    load_results,
    load_view,
    print_json,
)

Out = Annotated[Path | None, Option(metavar="FILE", help="Where to write the HTML page.")]
_LONGEST_REPLY = 70


def report(
    name: Name,
    store: StoreFolder = DEFAULT_STORE,
    at: At = None,
    only: Only = None,
    functions: Functions = None,
    dimensions: Dimensions = None,
    out: Out = None,
    paper: Annotated[
        Path | None, Option(metavar="DIR", help="Also write every figure as PDF and every table as LaTeX and CSV.")
    ] = None,
    width: Annotated[
        float | None,
        Option(metavar="INCHES", help="The width of --paper's files: 3.33 fits a column (default: 7, a page)."),
    ] = None,
    names: Annotated[
        list[str] | None,
        Option("--name", metavar="LABEL=NAME", help="For --paper: what to call a controller. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a stored study's HTML report, or files for a paper."""
    from ...platform.digests import digest
    from ..outputs.report.writing import report_path, write_page
    from ..progress import Progress
    from .ranking import controllers_json, print_results

    results = load_view(name, store, only, at, functions, dimensions)
    if results.runs.empty:
        raise InputError(f"{results.manifest.name} has no finished runs to report on; `study run` computes them")
    if paper and paper.is_file():
        raise InputError(f"--paper: {paper} is a file; name a folder")
    if not paper and (names or width is not None):
        raise InputError("--width and --name are for the files of --paper; add --paper DIR")

    manifest, main = results.manifest, report_path(results)
    view = "" if at is None else f"-at-{at}"
    if only:
        view += f"-only-{digest([entry.label for entry in manifest.entries])[:6]}"
    if functions or dimensions:
        view += f"-on-{digest([manifest.functions, manifest.dimensions])[:6]}"
    path = _page_path(main, main.stem + view, out)

    progress = Progress()
    if paper:
        from ..outputs.report.paper import PAGE_WIDTH, write_paper

        shown = dict(_label_and_name(text, [entry.label for entry in manifest.entries]) for text in names or ())
        with progress.task("Writing the figures and tables"):
            write_paper(results, paper, PAGE_WIDTH if width is None else width, shown)
    write_page(results, path, progress)
    if as_json:
        print_json({"study": results.manifest.name, "report": str(path), "controllers": controllers_json(results)})
    else:
        print_results(results)
        print(f"\nReport: {path}" + (f"\nFigures and tables: {paper}" if paper else ""))


def inspect(
    name: Name,
    controller: Annotated[str, Argument(metavar="CONTROLLER", help="The controller's label.")],
    store: StoreFolder = DEFAULT_STORE,
    function: Annotated[int | None, Option(metavar="N", help="Default: the first.")] = None,
    dimension: Annotated[int | None, Option(metavar="N", help="Default: the first.")] = None,
    instance: Annotated[int | None, Option(metavar="N", help="Default: the first.")] = None,
    repetition: Annotated[
        int | None, Option(metavar="N", help="Counted from 0. Default: the run with the median result.")
    ] = None,
    out: Out = None,
) -> None:
    """Show one run: its error, its knobs and any model's replies."""
    from ...platform.digests import digest
    from ..outputs.report.one_run import OneRun
    from ..outputs.report.writing import report_path, write_run_page
    from .tables import print_table

    results = load_results(name, store)
    run = OneRun.chosen(
        results, controller, function=function, dimension=dimension, instance=instance, repetition=repetition
    )
    path = _page_path(report_path(results), f"run-{digest([run.label, run.where])[:8]}", out)
    write_run_page(run, path)
    print(run)
    if run.record.calls:
        print()
        print_table(run.table.headings, [list(map(_one_line, row)) for row in run.table.rows()])
    print(f"\nPage: {path}")


def _one_line(cell: str) -> str:
    """Of a long reply the end, where the decision is. The page has all of it."""
    text = on_one_line(" ".join(cell.split()))
    return text if len(text) <= _LONGEST_REPLY else f"…{text[1 - _LONGEST_REPLY :]}"


def _page_path(main: Path, stem: str, out: Path | None) -> Path:
    """`main` is the whole study's report, which nothing else may replace."""
    path = main.with_stem(stem)
    if not out and not os.access(main.parent, os.W_OK):
        return Path(f"{main.parent.name}.{path.name}")  # in the working folder
    if out and (out.is_dir() or not out.suffix):
        path = out / path.name
    elif out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"--out: expected an .html file or a folder, not {out}; --paper writes PDF, LaTeX and CSV"
        )
    elif out:
        path = out
    if stem != main.stem and path.resolve() == main:
        raise InputError(f"--out: {main} is the whole study's report; write this view elsewhere")
    return path


def _label_and_name(text: str, labels: list[str]) -> tuple[str, str]:
    """Both may hold an equals sign."""
    if "=" not in text:
        raise InputError(f"--name: expected LABEL=NAME, not {text!r}")
    fitting = (label for label in labels if text.startswith(f"{label}="))
    label = max(fitting, key=len, default=text.partition("=")[0])
    return label, text[len(label) + 1 :]

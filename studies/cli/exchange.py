"""`study export` and `study import`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ...platform.errors import InputError
from .options import DEFAULT_STORE, Name, Only, StoreFolder, load_results, open_store


def export(
    name: Name,
    out: Annotated[
        Path, Option(metavar="PATH", help="FILE.csv or FILE.parquet; for --format ioh, a folder or FILE.zip.")
    ],
    table: Annotated[
        Literal["runs", "trajectories", "calls"] | None,
        Option(case_sensitive=False, help="A row for each run (the default), generation or model call."),
    ] = None,
    form: Annotated[
        Literal["ioh"] | None,
        Option("--format", case_sensitive=False, help="Write IOHanalyzer's format instead of a table."),
    ] = None,
    store: StoreFolder = DEFAULT_STORE,
    only: Only = None,
) -> None:
    """Write a stored study as a table, or for IOHanalyzer."""
    from ..analysis.wording import counted

    if table and form:
        raise InputError("give either --table or --format")
    results = load_results(name, store).only(only or ())
    if form:
        from ..exchange.ioh_export import export_ioh

        print(f"Wrote {counted(export_ioh(results, out), 'run')} to {out}.")
    else:
        from ..results.tables import write_table

        print(f"Wrote {counted(write_table(results, table or 'runs', out), 'row')} to {out}.")
    if missing := sum(results.missing.values()):
        print(f"The study is unfinished: it lacks {counted(missing, 'run')}.")


def import_(
    path: Annotated[
        Path | None,
        Argument(
            help="Results from ioh or COCO (a folder, archive, .json or .info), or a bundle.", metavar="PATH"
        ),
    ] = None,
    into: Annotated[
        str | None, Option(metavar="NAME", help="The study to add the results to; for a bundle, a new name.")
    ] = None,
    label: Annotated[str | None, Option(metavar="TEXT", help="What to call the imported algorithm.")] = None,
    remove: Annotated[
        str | None, Option(metavar="LABEL", help="Instead, take this imported algorithm out of the study.")
    ] = None,
    store: StoreFolder = DEFAULT_STORE,
    only: Only = None,
) -> None:
    """Import results from ioh or COCO, or a bundle.

    Results are added to the study that --into names. A bundle becomes a stored study. No imported code is run.
    """
    from ..analysis.wording import counted
    from ..exchange.bundle_import import import_bundle
    from ..exchange.bundles import is_bundle
    from ..exchange.importing import import_results, remove_import
    from ..progress import Progress

    if (path is None) == (remove is None):
        raise InputError("give either a PATH to import or --remove LABEL")
    if path and is_bundle(path):
        if label or only:
            raise InputError("a bundle is imported whole, without --label or --only")
        name = import_bundle(path, open_store(store), into)
        return print(
            f"The bundle is now the study {name!r}. Its numbers are as given: `study verify` checks them."
        )
    if into is None:
        if path and not path.exists():
            raise InputError(f"there is no file or folder {path}")
        raise InputError("--into NAME is needed: the study that the results belong to")
    results = load_results(into, store)
    name = results.manifest.name
    if path is None:
        remove_import(results.store, name, remove or "")
        return print(f"Removed {remove} from {name}.")
    for added in import_results(path, results.store, name, only or (), label, Progress().say):
        count = f"{counted(added.runs, 'run')} on {added.problems:,} of the study's problems"
        early = f"; {added.ended_early:,} ended unsolved before its budget" if added.ended_early else ""
        print(f"{added.label}: {count}{early}{'' if added.new else ' (imported before)'}.")
    return None

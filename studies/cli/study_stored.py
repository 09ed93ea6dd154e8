"""Commands on the studies in a store."""

import sys
from typing import Annotated

import typer
from typer import Option

from ...platform.errors import InputError, unknown_name
from .options import (
    DEFAULT_STORE,
    At,
    Dimensions,
    Functions,
    Json,
    Name,
    Only,
    StoreFolder,
    TrackingUri,
    load_view,
    open_store,
    print_json,
    study_name,
)


def list_(store: StoreFolder = DEFAULT_STORE, as_json: Json = False) -> None:
    """List the studies in the store, and the presets."""
    from ..design.study_file import preset_names
    from ..results.stored import count_finished, count_missing, load_with_imports
    from .tables import print_table

    rows, records = [], open_store(store)
    for name in records.study_names():
        manifest = load_with_imports(records, name)
        finished = count_finished(records, manifest)
        counts = {"runs": sum(finished.values()), "missing": sum(count_missing(manifest, finished).values())}
        rows.append({"name": name, "controllers": len(finished), **counts})
    if as_json:
        print_json({"studies": rows, "presets": preset_names()})
        return
    if rows:
        print_table(
            ["Study", "Controllers", "Finished runs", "Missing runs"], [list(row.values()) for row in rows]
        )
    else:
        print(f"The store {store} has no studies yet.")
    print(f"\nPresets: {', '.join(preset_names())}")


def show(
    name: Name,
    store: StoreFolder = DEFAULT_STORE,
    at: At = None,
    only: Only = None,
    functions: Functions = None,
    dimensions: Dimensions = None,
    as_json: Json = False,
) -> None:
    """Print a stored study's verdict and ranking."""
    from .ranking import controllers_json, print_results

    results = load_view(name, store, only, at, functions, dimensions)
    if as_json:
        print_json({"study": results.manifest.name, "controllers": controllers_json(results)})
    else:
        print_results(results)


def delete(
    name: Name,
    store: StoreFolder = DEFAULT_STORE,
    yes: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
    replies: Annotated[bool, Option("--replies", help="Also delete the model replies that it paid for.")] = False,
    tracking_uri: TrackingUri = None,
) -> None:
    """Remove a study from the store and from MLflow.

    Runs that another study uses are kept.
    """
    from ..outputs.mlflow.publisher import Publisher
    from ..progress import Progress
    from ..results.deleting import Deletion

    records, name = open_store(store), study_name(name)
    if name not in records.study_names():
        raise InputError(f"in {records.root}: {unknown_name('study', name, records.study_names())}")
    publishers = [Publisher(records, name, uri, Progress()) for uri in dict.fromkeys([tracking_uri, None])]
    lost = f"{name!r}, its runs{', its paid replies' if replies else ''} and your notes on it in MLflow"
    if not (yes or (sys.stdin.isatty() and typer.confirm(f"Delete {lost}?", err=True))):
        raise InputError(f"nothing was deleted; --yes deletes {lost}")
    with records.locked():
        before, deletion = records.size(), Deletion(records, name, replies)
        for publisher in publishers:
            publisher.withdraw()
        deletion.carry_out()
        print(f"Deleted {name}, which freed {max(before - records.size(), 0) / 1e6:,.1f} MB.")

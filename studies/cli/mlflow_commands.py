"""`ui` and `study publish`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ...platform.errors import EvosteerError, InputError
from .options import DEFAULT_STORE, Name, Replace, StoreFolder, TrackingUri, load_results, open_store

if TYPE_CHECKING:
    from ...tracking.store import Store
    from ..progress import Progress


def ui(
    name: Annotated[
        str | None, Argument(help="The study to open (default: the one that changed last).", metavar="[NAME]")
    ] = None,
    store: StoreFolder = DEFAULT_STORE,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="Default: 5000, or a free port if that is taken.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the link.")] = False,
) -> None:
    """Open MLflow on a study. It is served on this machine only, until Ctrl-C."""
    from ...tracking.mlflow.destinations import own_database
    from ...tracking.mlflow.ui import HOST, listen, serve
    from ..progress import Progress

    progress, records = Progress(), open_store(store)
    if not records.study_names():
        raise InputError(
            f"{records.root} holds no study; start with `platform study run quickstart`, or give --store"
        )
    name = load_results(name, store).manifest.name if name else _changed_last(records)
    with listen(port) as listener:
        link = f"http://{HOST}:{listener.getsockname()[1]}/{_refresh(records, name, progress)}"

        def announce() -> None:
            progress.say(f"MLflow shows {name} at this link, until Ctrl-C:")
            print(link, flush=True)
            if sys.stdout.isatty() and not no_browser:
                typer.launch(link)

        with suppress(KeyboardInterrupt):
            serve(own_database(records), listener, announce)


def publish(
    name: Name, store: StoreFolder = DEFAULT_STORE, tracking_uri: TrackingUri = None, replace: Replace = False
) -> None:
    """Bring a stored study up to date in MLflow."""
    from ..outputs.mlflow.publisher import Publisher
    from ..progress import Progress
    from ..results.results import Results

    found = load_results(name, store)
    records, name = found.store, found.manifest.name
    publisher = Publisher(records, name, tracking_uri, Progress(), replace)
    with records.locked():
        publisher.publish(Results.load(records, name), check=True)


def _changed_last(store: "Store") -> str:
    return max(store.study_names(), key=lambda name: (store.study_folder(name) / "study.json").stat().st_mtime)


def _refresh(store: "Store", name: str, progress: "Progress") -> str:
    """Bring the store's MLflow up to date, unless a running command is about to. Return the study's link."""
    from ...tracking.mlflow.destinations import Address
    from ..outputs.mlflow.publisher import Publisher
    from ..results.results import Results

    publisher = Publisher(store, name, None, progress)
    if store.busy():
        return publisher.link_meanwhile(Results.load(store, name))
    with Address(store, None).open() as database:
        absent = [other for other in store.study_names() if other != name and not database.stamp(other)]
    with store.locked():
        for other in absent:
            try:
                Publisher(store, other, None, progress).update(Results.load(store, other))
            except EvosteerError as error:
                progress.say(f"{other} is left out: {error}")
        return publisher.update(Results.load(store, name))

"""Arguments and options that several commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from ...tracking.store import Store
    from ..results.results import Results

DEFAULT_STORE = Path("mlruns")

Study = Annotated[str, Argument(help="A study file, or the name of a preset.", metavar="STUDY")]
Name = Annotated[str, Argument(help="The name of a study in the store.", metavar="NAME")]
StoreFolder = Annotated[Path, Option("--store", metavar="DIR", help="The folder that holds all results.")]
TrackingUri = Annotated[
    str | None,
    Option(
        envvar="MLFLOW_TRACKING_URI",
        metavar="URI",
        help="Use this MLflow server or database instead of the store's own.",
    ),
]
Replace = Annotated[bool, Option("--replace", help="Overwrite another study that has the same name.")]
NewOrOldStore = Annotated[
    Path | None, Option("--store", metavar="DIR", help="The folder that holds all results.  [default: mlruns]")
]
PayAgain = Annotated[
    bool, Option("--pay-again", help="Pay again for model runs that an upgrade or an edit has outdated.")
]
SendKey = Annotated[
    list[str] | None,
    Option(
        metavar="VARIABLE",
        help="Allow a study from a bundle to send the API key in this environment variable. Repeatable.",
    ),
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        "-j",
        min=1,
        max=1024,
        metavar="N",
        help="The number of worker processes (default: one for each core).",
    ),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Compute on this Dask cluster.")]
Only = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="Only the controllers whose label matches; * matches any text. Repeatable."),
]
At = Annotated[int | None, Option(metavar="N", help="Compare the runs at a smaller budget of N evaluations.")]
Functions = Annotated[str | None, Option(metavar="LIST", help="Only these functions, such as 1-5,10.")]
Dimensions = Annotated[str | None, Option(metavar="LIST", help="Only these dimensions, such as 5,30.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check the study, and show the work and cost it needs.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def open_store(folder: Path) -> "Store":
    from ...tracking.store import Store
    from ..progress import Progress

    return Store(folder, Progress().say)


def study_name(name: str) -> str:
    """This name, or the name in this study file."""
    from ..design.study_file import read_study_file

    if name.endswith(".toml") and Path(name).is_file():
        return str(read_study_file(Path(name))["name"])
    return name


def load_results(name: str, store: Path) -> "Results":
    from ..results.results import Results

    return Results.load(open_store(store), study_name(name))


def load_view(
    name: str, store: Path, only: list[str] | None, at: int | None, functions: str | None, dimensions: str | None
) -> "Results":
    results = load_results(name, store).only(only or ())
    if functions is not None or dimensions is not None:
        results = results.on(functions, dimensions)
    return results if at is None else results.at(at)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))

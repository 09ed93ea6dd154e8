"""Reading a study's stored results."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from ...platform.calls import dollars
from ...platform.parameters import as_list
from ...tracking.store import Store
from ..analysis.bills import COSTS, was_prepared_by_calls
from ..analysis.ranking import standings
from ..exchange.bundle_import import import_bundle
from ..exchange.bundles import write_bundle
from ..exchange.importing import import_results
from ..exchange.ioh_export import export_ioh
from ..outputs.mlflow.publisher import Publisher
from ..outputs.report.writing import write_page
from ..progress import Progress
from ..results.results import Results
from ..results.tables import read_table, write_table
from .arguments import STORE, Patterns, plain, uri_or_default

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..analysis.verdict import Verdict
    from ..outputs.report.one_run import OneRun


class Result:
    """A study's stored results. Reading them runs none of the study's code.

    `Study.run` returns one, and `Result.load` opens one. The examples use the study from the example of `Study`.

    Example:
        >>> early = Result.load("first").at(100).on(functions=[1, 2])
        >>> errors = early.runs.groupby("controller")["error"].median()
        >>> early.figures["convergence"].savefig("early.pdf")
    """

    def __init__(self, results: Results, runs_computed: int = 0, report: Path | None = None) -> None:
        self._results = results
        self.runs_computed = runs_computed
        self.report = report

    @classmethod
    def load(cls, name: str, store: Path | str = STORE) -> Self:
        """Open the stored study of this name."""
        return cls(Results.load(Store(store, Progress().say), name))

    @classmethod
    def from_bundle(cls, bundle: Path | str, store: Path | str = STORE, name: str | None = None) -> Self:
        """Add a bundle to the store, under its own name or this one, and open it.

        Example:
            >>> theirs = Result.from_bundle(Result.load("first").bundle(), name="copy")
        """
        return cls.load(import_bundle(bundle, Store(store), name), store)

    def only(self, *patterns: Patterns) -> "Result":
        """The results of the controllers whose label matches, as in `only("shade", "constant*")`."""
        return Result(self._results.only([each for given in patterns for each in as_list(given)]))

    def at(self, evaluations: int) -> "Result":
        """The results as they stood at a smaller budget."""
        return Result(self._results.at(evaluations))

    def on(self, functions: Any = None, dimensions: Any = None) -> "Result":
        """The results on some of the problems, given as in a study: 3, [1, 2] or "1-5, 10"."""
        return Result(self._results.on(plain(functions), plain(dimensions)))

    def inspect(
        self,
        controller: str,
        *,
        function: int | None = None,
        dimension: int | None = None,
        instance: int | None = None,
        repetition: int | None = None,
    ) -> "OneRun":
        """One run, with its `figure` and a model's `replies`. By default, the median run on the first problem.

        Example:
            >>> Result.load("first").inspect("one-fifth", function=3).figure.savefig("run.png")
        """
        from ..outputs.report.one_run import OneRun

        case = {"function": function, "dimension": dimension, "instance": instance, "repetition": repetition}
        return OneRun.chosen(self._results, controller, **case)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row for each controller, by label and best first."""
        return standings(self._results)

    @cached_property
    def verdict(self) -> "Verdict":
        """Print it for the sentences. Its `winner` is a label or None, and `contrasts` a data frame of the tests.

        Example:
            >>> tests = Result.load("first").verdict.contrasts[["first", "second", "effect", "outcome"]]
        """
        from ..analysis.verdict import verdict

        return verdict(self._results)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each run, with its final error and best point."""
        return read_table(self._results, "runs")

    @cached_property
    def trajectories(self) -> pd.DataFrame:
        """A row for each generation of each run, with its error and knobs."""
        return read_table(self._results, "trajectories")

    @cached_property
    def calls(self) -> pd.DataFrame:
        """A row for each model call, with its prompt, reply and cost."""
        return read_table(self._results, "calls")

    @cached_property
    def figures(self) -> "dict[str, Figure]":
        """The report's figures by name, in the current matplotlib style."""
        from ..outputs.report.paper import figures

        return figures(self._results)

    def write_report(self, path: Path | str) -> None:
        """Write the report as one HTML page."""
        write_page(self._results, Path(path), Progress(quiet=True))

    def write_paper(self, folder: Path | str, width: float = 7.0, names: Mapping[str, str] | None = None) -> None:
        """Write every figure as PDF, and every table as LaTeX and CSV. `width` is in inches.

        Example:
            >>> Result.load("first").write_paper("paper", width=3.33, names={"one-fifth": "1/5 rule"})
        """
        from ..outputs.report.paper import write_paper

        write_paper(self._results, Path(folder), width, names)

    def export(self, table: str, path: Path | str) -> None:
        """Write `runs`, `trajectories` or `calls` as CSV or Parquet, or with `ioh`, IOHanalyzer's format.

        Example:
            >>> Result.load("first").export("runs", "runs.csv")
        """
        if table == "ioh":
            export_ioh(self._results, path)
        else:
            write_table(self._results, table, Path(path))

    def with_imported(self, path: Path | str, label: str | None = None) -> "Result":
        """Add results from ioh or COCO to the stored study, and return it. `label` renames the algorithm.

        Example:
            >>> Result.load("smoke").only("one-fifth").export("ioh", "logs")
            >>> both = Result.load("smoke").with_imported("logs", label="earlier")
        """
        store, name = self._results.store, self._results.manifest.name
        import_results(Path(path), store, name, label=label, say=Progress().say)
        return Result(Results.load(store, name))

    def bundle(self, path: Path | str | None = None) -> Path:
        """Write the whole stored study as one archive, by default NAME.bundle.zip, and return its path.

        Example:
            >>> verify_bundle(Result.load("first").bundle(), only=["constant"]).matches
            True
        """
        return write_bundle(self._results.store, self._results.manifest.name, path)

    def publish(self, tracking_uri: str | None = None, *, replace: bool = False) -> None:
        """Bring the whole stored study up to date in MLflow. `replace` overwrites another study of its name."""
        store, name = self._results.store, self._results.manifest.name
        with store.locked():
            Publisher(store, name, uri_or_default(tracking_uri), Progress(), replace).publish(
                Results.load(store, name)
            )

    def __repr__(self) -> str:
        columns = ["mean_rank", "win_rate", "mean_log_error", "rating", "calls", "fallbacks"]
        costs = COSTS if any(map(was_prepared_by_calls, self._results.manifest.entries)) else ["cost_usd"]
        shown = self.ranking[columns].round(2).join(self.ranking[costs].map(dollars))
        return f"{self.verdict}\n\n{shown.to_string()}"

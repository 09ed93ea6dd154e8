"""The Python API: define or load a study, run it, and get data frames, the verdict and figures."""

import dataclasses
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Never, Self

import numpy as np
import pandas as pd

from ..platform.calls import dollars
from ..platform.errors import CapReachedError, EvosteerError, InputError
from ..platform.parameters import as_list
from ..tracking.store import Store
from .analysis.bills import COSTS, was_prepared_by_calls
from .analysis.ranking import standings
from .design.planning import make_plan
from .design.spec import StudySpec
from .design.study_file import find_study_file, read_study_file
from .exchange.bundle_import import import_bundle
from .exchange.bundles import write_bundle
from .exchange.importing import import_results
from .exchange.ioh_export import export_ioh
from .exchange.verifying import verify_bundle
from .execution.work_left import work_left
from .outputs.mlflow.publisher import Publisher
from .outputs.report.writing import write_page
from .pipeline import Options, run_study, tune_study
from .progress import Progress
from .results.results import Results
from .results.tables import read_table, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .analysis.verdict import Verdict
    from .execution.environment import Environment
    from .outputs.report.one_run import OneRun

__all__ = ["CapReachedError", "EvosteerError", "InputError", "Result", "Study", "verify_bundle"]

Patterns = str | Sequence[str]
Table = Mapping[str, Any]
_STORE = Path("mlruns")


class Study:
    """An algorithm, problems, a budget and the controllers to compare. It is checked when it is made.

    The keywords are the top-level keys of a study file. Where the file would name code, pass the class or
    function itself.

    Args:
        name: Names the study in the store and in MLflow.
        budget: Evaluations per run. Give either this or `budget_per_dimension`.
        problems: A suite or an objective, and the dimensions, such as `{"functions": "1-5", "dimensions": 2}`.
        controllers: A list of types, or a dict from labels to a type or to a dict with `type` and parameters.
        algorithm: Its `type`, its parameters and the knobs to `steer` (default: the (1+1)-ES).
        repetitions: Runs per function, dimension and instance (default: 10).
        seed: Every run's random numbers derive from it (default: 0).
        target: A run stops once its error is this small.
        max_cost_usd: The cap on the cost of all model calls. `max_calls` caps their number.
        references: Outside optimisers to compare with, given like `controllers`.
        tuning: The training problems and the settings of F-Race.
        analysis: The planned contrasts, the margin and display names.
        folder: What relative paths in the other arguments start from.

    Example:
        >>> problems = {"functions": "1-3", "dimensions": 2}
        >>> study = Study("first", budget=200, problems=problems, controllers=["constant", "one-fifth"])
        >>> study.run().runs_computed
        60
    """

    def __init__(
        self,
        name: str = "study",
        *,
        budget: int | None = None,
        budget_per_dimension: int | None = None,
        problems: Table | None = None,
        controllers: Table | Sequence[Any] | None = None,
        algorithm: Table | None = None,
        repetitions: int | None = None,
        seed: int | None = None,
        target: float | None = None,
        max_cost_usd: float | None = None,
        max_calls: int | None = None,
        references: Table | Sequence[Any] | None = None,
        tuning: Table | None = None,
        analysis: Table | None = None,
        folder: Path | str = ".",
        **misspelt: Never,
    ) -> None:
        given = locals()
        tables = {key: given[key] for key in StudySpec.model_fields if given[key] is not None}
        self._folder, self._source = Path(folder).resolve(), _running_script()
        self.tables: dict[str, Any] = _plain(tables | misspelt)  # the check below suggests the likely key
        for section, key in ("controllers", "type"), ("references", "optimizer"):
            if section in tables:
                self.tables[section] = _spelled_out(self.tables[section], key)
        make_plan(self.tables, self._folder)  # and again for each use, since code may be edited meanwhile

    @classmethod
    def load(cls, study: str | Path, **changes: Any) -> Self:
        """Read a study file or a preset. `changes` replace its top-level keys.

        Example:
            >>> study = Study.load("quickstart", repetitions=2)
        """
        path = find_study_file(study)
        tables = read_study_file(path) | changes
        if "folder" in tables:
            raise InputError("unknown key 'folder'")
        loaded = cls(folder=path.parent, **tables)
        loaded._source = path
        return loaded

    def estimate(
        self, store: Path | str = _STORE, only: Patterns = (), fresh: Patterns = (), jobs: int | None = None
    ) -> dict[str, Any]:
        """The runs, time, disk, calls and dollars still needed, as `--dry-run --json` gives them.

        Example:
            >>> Study.load("quickstart").estimate(only="constant")["runs_to_compute"]
            360
        """
        plan = make_plan(self.tables, self._folder)
        return work_left(plan, as_list(only), Store(store), as_list(fresh), jobs)[0]

    def run(
        self,
        store: Path | str = _STORE,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        only: Patterns = (),
        offline: bool = False,
        report: bool = True,
        publish: bool = True,
        tracking_uri: str | None = None,
        replace: bool = False,
        fresh: Patterns = (),
        pay_again: bool = False,
        send_key: Patterns = (),
        quiet: bool = False,
    ) -> "Result":
        """Tune, compute what is missing, report and publish. If it raises, what was finished is kept.

        Args:
            store: The folder that holds all results.
            jobs: How many processes compute (default: one for each core).
            scheduler: The address of a Dask cluster to compute on.
            only: Labels or patterns of the controllers to run (default: all).
            offline: Use only stored model replies, and call no model.
            report: Whether to write the HTML report.
            publish: Whether to publish to MLflow.
            tracking_uri: Another MLflow server or database to use (default: `MLFLOW_TRACKING_URI`).
            replace: Overwrite another study of the same name.
            fresh: Labels or patterns of the controllers to tune and run again, despite stored results.
            pay_again: Agree to pay for model runs that an upgrade or an edit of the objectives has outdated.
            send_key: The environment variables whose API keys a study from a bundle may send.
            quiet: Show no progress.

        Example:
            >>> result = Study.load("smoke").run(jobs=1, only="one-*", report=False)
            >>> list(result.ranking.index[result.ranking["ranked"]])
            ['one-fifth']
        """
        options = Options(
            jobs, scheduler, as_list(only), offline, report, publish, _uri(tracking_uri), replace,
            as_list(fresh), pay_again, as_list(send_key),
        )  # fmt: skip
        outcome = run_study(*self._job(store, quiet, options))
        if outcome.failure:
            raise outcome.failure
        return Result(outcome.results, outcome.runs_computed, outcome.report)

    def tune(
        self,
        store: Path | str = _STORE,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        only: Patterns = (),
        offline: bool = False,
        report: bool = True,
        publish: bool = True,
        tracking_uri: str | None = None,
        replace: bool = False,
        fresh: Patterns = (),
        pay_again: bool = False,
        send_key: Patterns = (),
        quiet: bool = False,
    ) -> pd.DataFrame:
        """Only tune, with the arguments of `run`. Return the winning values for each controller and dimension.

        Example:
            >>> controllers = {"one-fifth": {"tune": {"factor": [1.2, 1.5, 2]}}}
            >>> study = Study("tuned", budget=100, problems={"dimensions": 2}, controllers=controllers)
            >>> list(study.tune().columns)
            ['controller', 'dimension', 'tuning_runs', 'factor']
        """
        options = Options(
            jobs, scheduler, as_list(only), offline, report, publish, _uri(tracking_uri), replace,
            as_list(fresh), pay_again, as_list(send_key),
        )  # fmt: skip
        plan = tune_study(*self._job(store, quiet, options))
        tuned = [(contestant.label, contestant.tuned) for contestant in plan.contestants if contestant.tuned]
        return pd.DataFrame(
            {"controller": label, "dimension": dimension, "tuning_runs": outcome.runs, **best}
            | ({"preparation_cost_usd": outcome.bill.figures()["cost_usd"]} if outcome.bill else {})
            for label, outcome in tuned
            for dimension, best in outcome.best.items()
        )

    def environment(self, signals: Sequence[str] | None = None, period: int = 1) -> "Environment":
        """A Gymnasium environment over the training problems. An episode is one run.

        An observation has the `signals` (default: all), then the knobs. An action holds for `period` evaluations.

        Example:
            >>> env = Study.load("smoke").environment(signals=["success_rate"], period=50)
            >>> observation, info = env.reset(seed=0)
            >>> observation, reward, ended, _, info = env.step([0.5])
        """
        if find_spec("gymnasium") is None:
            raise InputError('an environment needs Gymnasium: pip install "evosteer[gymnasium]"')
        from .execution.environment import Environment

        return Environment(make_plan(self.tables, self._folder), signals, period)

    def _job(self, store: Path | str, quiet: bool, options: Options) -> tuple[Any, Store, Options, Progress]:
        progress, chosen = Progress(quiet), dataclasses.replace(options, named_store=store is not _STORE)
        if chosen.jobs is not None and chosen.jobs < 1:
            raise InputError(f"jobs: expected 1 or more, or None for all cores, not {chosen.jobs}")
        plan = make_plan(self.tables, self._folder).updated(source=self._source)
        return plan, Store(store, progress.say), chosen, progress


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
    def load(cls, name: str, store: Path | str = _STORE) -> Self:
        """Open the stored study of this name."""
        return cls(Results.load(Store(store, Progress().say), name))

    @classmethod
    def from_bundle(cls, bundle: Path | str, store: Path | str = _STORE, name: str | None = None) -> Self:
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
        return Result(self._results.on(_plain(functions), _plain(dimensions)))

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
        from .outputs.report.one_run import OneRun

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
        from .analysis.verdict import verdict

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
        from .outputs.report.paper import figures

        return figures(self._results)

    def write_report(self, path: Path | str) -> None:
        """Write the report as one HTML page."""
        write_page(self._results, Path(path), Progress(quiet=True))

    def write_paper(self, folder: Path | str, width: float = 7.0, names: Mapping[str, str] | None = None) -> None:
        """Write every figure as PDF, and every table as LaTeX and CSV. `width` is in inches.

        Example:
            >>> Result.load("first").write_paper("paper", width=3.33, names={"one-fifth": "1/5 rule"})
        """
        from .outputs.report.paper import write_paper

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
            Publisher(store, name, _uri(tracking_uri), Progress(), replace).publish(Results.load(store, name))

    def __repr__(self) -> str:
        columns = ["mean_rank", "win_rate", "mean_log_error", "rating", "calls", "fallbacks"]
        costs = COSTS if any(map(was_prepared_by_calls, self._results.manifest.entries)) else ["cost_usd"]
        shown = self.ranking[columns].round(2).join(self.ranking[costs].map(dollars))
        return f"{self.verdict}\n\n{shown.to_string()}"


def _running_script() -> Path | None:
    """None in a notebook, and under an installed program such as pytest."""
    script = Path(getattr(sys.modules["__main__"], "__file__", "")).resolve()
    return script if script.is_file() and not script.is_relative_to(Path(sys.prefix).resolve()) else None


def _uri(given: str | None) -> str | None:
    return given or os.environ.get("MLFLOW_TRACKING_URI")


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, ranges and paths, as a study file would give them."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value


def _spelled_out(section: Any, key: str) -> Any:
    if isinstance(section, list | tuple):
        labels = [getattr(kind, "__name__", str(kind)) for kind in section]
        if len(set(labels)) < len(labels):
            raise InputError(f"the labels {labels} repeat; give a dictionary from labels to tables")
        section = dict(zip(labels, section, strict=True))
    if not isinstance(section, Mapping):
        return section
    return {label: table if isinstance(table, Mapping) else {key: table} for label, table in section.items()}

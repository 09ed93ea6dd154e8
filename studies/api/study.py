"""Defining a study, and running it."""

import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Never, Self

import pandas as pd

from ...platform.errors import InputError
from ...platform.parameters import as_list
from ...tracking.store import Store
from ..design.plan import Plan
from ..design.planning import make_plan
from ..design.spec import StudySpec
from ..design.study_file import find_study_file, read_study_file
from ..execution.work_left import work_left
from ..pipeline import Options, run_study, tune_study
from ..progress import Progress
from .arguments import STORE, Patterns, plain, uri_or_default
from .result import Result

if TYPE_CHECKING:
    from ..execution.environment import Environment

Table = Mapping[str, Any]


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
        self.tables: dict[str, Any] = plain(tables | misspelt)  # the check below suggests the likely key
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
        self, store: Path | str = STORE, only: Patterns = (), fresh: Patterns = (), jobs: int | None = None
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
        store: Path | str = STORE,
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
    ) -> Result:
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
        outcome = run_study(*self._job(locals()))
        if outcome.failure:
            raise outcome.failure
        return Result(outcome.results, outcome.runs_computed, outcome.report)

    def tune(
        self,
        store: Path | str = STORE,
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
        plan = tune_study(*self._job(locals()))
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
        from ..execution.environment import Environment

        return Environment(make_plan(self.tables, self._folder), signals, period)

    def _job(self, given: Table) -> tuple[Plan, Store, Options, Progress]:
        """From the arguments of `run` or `tune`."""
        if given["jobs"] is not None and given["jobs"] < 1:
            raise InputError(f"jobs: expected 1 or more, or None for all cores, not {given['jobs']}")
        options = Options(
            **{name: given[name] for name in ("jobs", "scheduler", "offline", "report", "publish")},
            **{name: as_list(given[name]) for name in ("only", "fresh", "send_key")},
            tracking_uri=uri_or_default(given["tracking_uri"]),
            replace=given["replace"],
            pay_again=given["pay_again"],
            named_store=given["store"] is not STORE,
        )
        plan, progress = (
            make_plan(self.tables, self._folder).updated(source=self._source),
            Progress(given["quiet"]),
        )
        return plan, Store(given["store"], progress.say), options, progress


def _running_script() -> Path | None:
    """None in a notebook, and under an installed program such as pytest."""
    script = Path(getattr(sys.modules["__main__"], "__file__", "")).resolve()
    return script if script.is_file() and not script.is_relative_to(Path(sys.prefix).resolve()) else None


def _spelled_out(section: Any, key: str) -> Any:
    if isinstance(section, list | tuple):
        labels = [getattr(kind, "__name__", str(kind)) for kind in section]
        if len(set(labels)) < len(labels):
            raise InputError(f"the labels {labels} repeat; give a dictionary from labels to tables")
        section = dict(zip(labels, section, strict=True))
    if not isinstance(section, Mapping):
        return section
    return {label: table if isinstance(table, Mapping) else {key: table} for label, table in section.items()}

"""The comparison: one MLflow run for each controller."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from ....platform.calls import STATUSES, mostly_fell_back
from ....platform.digests import digest
from ....tracking.mlflow.runs import Body, MlflowRun, Status
from ...analysis.bills import COSTS, preparation_bill, was_prepared_by_calls
from ...analysis.ranking import standings
from ...results.curves import MeanCurves
from ...results.manifest import Entry
from ...results.results import PROBLEM, Results
from ...results.tables import write_table
from .curves import in_dimension, mean_curves
from .parameters import content_of, outcomes, parameters
from .rules import with_rule

TRAJECTORIES, REPORT = "trajectories.parquet", "report.html"
_SCORES = ["mean_rank", "mean_log_error", "rating", "solved", "ert", "runs", "cost_usd", "calls", "fallbacks"]


def identity_of(entry: Entry) -> str:
    return digest(entry.keys)


class ControllerRuns:
    """While a study is `live`, an unfinished controller has a stand-in with no files, marked as running.

    MLflow cannot change a curve, so the stand-in is replaced each time that its repetitions have doubled.
    """

    def __init__(self, results: Results, scratch: Path, live: bool = False) -> None:
        self._results, self._scratch, self._live = results, scratch, live
        self._runs: dict[Any, Any] = dict(iter(results.runs.groupby("controller")))

    def has_runs(self, entry: Entry) -> bool:
        return entry.label in self._runs

    def runs_of(self, entry: Entry) -> pd.DataFrame:
        return self._runs[entry.label] if self.has_runs(entry) else self._results.runs.head(0)

    def is_stand_in(self, entry: Entry) -> bool:
        return not self.has_runs(entry) or (self._live and entry.label in self._results.missing)

    def content(self, entry: Entry) -> str:
        runs = self.runs_of(entry)
        if not self.is_stand_in(entry):
            return content_of(self._parameters(entry), runs["run_id"].tolist(), *filter(None, outcomes(runs)))
        manifest, counts = self._results.manifest, runs.groupby(PROBLEM).size().tolist()
        covered = len(counts) == manifest.runs_per_entry // manifest.repetitions
        return content_of(self._parameters(entry), "stand-in", min(counts).bit_length() if covered else 0)

    def describe(self, entry: Entry, tags: Mapping[str, str], body: Callable[[], Body] | None) -> MlflowRun:
        """`body` stands for `self.body`, if that has been begun."""
        missing = self._results.missing.get(entry.label, 0)
        scores = self._scores(entry) | {"missing_runs": float(missing)}
        versions = ", ".join(map(" ".join, (self._results.manifest.versions | entry.versions).items()))
        tags = {**tags, "evosteer.versions": versions, "evosteer.missing_runs": str(missing)}
        fell_back = mostly_fell_back(scores["fallbacks"], self.runs_of(entry)["calls"].sum())
        status: Status = "FAILED" if fell_back else "FINISHED"
        if missing:
            status = "RUNNING" if self._live else "KILLED"
        identity = identity_of(entry), self.content(entry), entry.label
        body = body or partial(self.body, entry)
        return MlflowRun(*identity, self._parameters(entry), body, tags, scores, status=status)

    def body(self, entry: Entry) -> Body:
        if not self.has_runs(entry):
            return Body()
        results, manifest = self._results, self._results.manifest
        own = Results(results.store, manifest.model_copy(update={"entries": [entry]}))
        own.runs = self._runs[entry.label]
        curves = {}
        for dimension, longest in own.runs.groupby("dimension")["evaluations"].max().to_dict().items():
            means = MeanCurves(manifest, dimension, longest, own.records(entry.label, dimension))
            curves |= {in_dimension(key, dimension): curve for key, curve in mean_curves(means, manifest).items()}
        if self.is_stand_in(entry):
            return Body(curves=curves)
        folder = self._scratch / digest(entry.label)
        files = [folder / TRAJECTORIES, folder / "runs.csv"]
        if entry.kind == "model":
            files.append(folder / "calls.parquet")
        for path in files:
            write_table(own, path.stem, path)
        return with_rule(Body(curves=curves, files=files), entry, folder)

    @cached_property
    def _standings(self) -> pd.DataFrame:
        return standings(self._results)

    def _scores(self, entry: Entry) -> dict[str, float]:
        prepared = was_prepared_by_calls(entry)
        if not self.has_runs(entry):
            bill, scores = preparation_bill(entry), {"runs": 0.0, "fallbacks": 0.0}
            costs = dict.fromkeys(("cost_usd", "preparation_cost_usd"), bill["cost_usd"]) if prepared else {}
            return scores | costs | {"calls": float(bill["calls"])}
        names = [*_SCORES, *(STATUSES if entry.kind == "model" else ()), *(["tuning_runs"] if entry.tuned else ())]
        if prepared:
            names += [*COSTS, "preparation_calls"]
        row = self._standings.loc[entry.label]
        scores = {name: float(row[name]) for name in names}
        if math.isinf(scores["ert"]):  # MLflow would show the largest number
            scores["ert"] = math.nan
        return scores

    def _parameters(self, entry: Entry) -> dict[str, str]:
        manifest = self._results.manifest
        budgets = list(manifest.budgets.values())
        problems = {
            "functions": manifest.functions,
            "dimensions": manifest.dimensions,
            "instances": manifest.instances,
            "budget": budgets[0] if len(set(budgets)) == 1 else budgets,
        }
        if entry.kind != "imported":
            problems["repetitions"] = manifest.repetitions
        return parameters(manifest, entry, entry.flat_parameters(), **problems)


def with_report(run: MlflowRun, report: Path | None, stamp: str) -> MlflowRun:
    """The run with the report attached, or with none. `stamp` changes whenever the report does."""
    tags = {**run.tags, "evosteer.report": stamp if report else ""}
    return replace(run, tags=tags, attachments={REPORT: report})

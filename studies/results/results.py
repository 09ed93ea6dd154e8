"""A study's results, read from the store alone: no user code runs, and nothing is computed."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...platform.calls import STATUSES
from ...platform.cases import Case
from ...platform.digests import digest
from ...platform.errors import InputError
from ...platform.records import Record
from ...platform.scores import log_error, score
from ...tracking.record_files import SUMMARY, summarise
from ...tracking.store import Store
from ..design.labels import matching
from ..design.number_sets import some_of
from .error_range import error_range
from .imports import imported_records
from .manifest import Entry, Manifest
from .stored import count_missing, finished_cases, load_with_imports

PROBLEM = ["function", "dimension", "instance"]
CASE = [*PROBLEM, "repetition"]
RUN_COLUMNS = ["controller", "suite", *CASE, "evaluations", "generations", "best", "error", "hit", "failures"]
RUN_COLUMNS += ["cost_usd", "calls", "fallbacks", *STATUSES, "input_tokens", "output_tokens"]
RUN_COLUMNS += ["budget", "log_error", "score", "run_id"]


class Results:
    def __init__(self, store: Store, manifest: Manifest, cut_short: bool = False) -> None:
        self.store = store
        self.manifest = manifest
        self.cut_short = cut_short
        """Whether the runs are judged at a smaller budget than they had."""
        if manifest.problems.optima and not manifest.problems.noisy:
            self.manifest = manifest.model_copy(update={"error_range": self._error_range()})

    @classmethod
    def load(cls, store: Store, name: str) -> "Results":
        return cls(store, load_with_imports(store, name))

    def only(self, patterns: Sequence[str]) -> "Results":
        """The same study with only the controllers that match; see `labels.matching`."""
        if not patterns:
            return self
        labels = matching({entry.label: entry.family for entry in self.manifest.entries}, patterns)
        entries = [self.manifest.entry(label) for label in labels]
        return Results(self.store, self.manifest.model_copy(update={"entries": entries}), self.cut_short)

    def at(self, budget: int) -> "Results":
        """The same study, judged after `budget` evaluations."""
        largest = max(self.manifest.budgets.values())
        if not 1 <= budget <= largest:
            raise InputError(f"--at: expected 1 to {largest:,} evaluations, the study's budget, not {budget:,}")
        if self.manifest.problems.noisy:
            if budget == largest:
                return self
            raise InputError(
                "--at: a noisy run is judged by fresh evaluations of its final point, and has none from earlier; "
                f"run the study with budget = {budget}"
            )
        budgets = {dimension: min(whole, budget) for dimension, whole in self.manifest.budgets.items()}
        return Results(
            self.store, self.manifest.model_copy(update={"budgets": budgets}), self.cut_short or budget < largest
        )

    def on(self, functions: Any = None, dimensions: Any = None) -> "Results":
        """The same study on some of its problems, given as a study file would give them."""
        manifest = self.manifest
        budgets = {d: manifest.budgets[d] for d in some_of(manifest.dimensions, dimensions, "--dimensions")}
        chosen = {"functions": some_of(manifest.functions, functions, "--functions"), "budgets": budgets}
        view = manifest.model_copy(update=chosen)
        view.runs_outside_view += manifest.runs_per_entry - view.runs_per_entry
        return Results(self.store, view, self.cut_short)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """Every finished run, with `RUN_COLUMNS`; by controller, dimension, function, instance and repetition.

        NaN stands for an unknown `cost_usd`, `error` or `log_error`, and NA for no `hit` or `generations`
        and for unknown `failures`.
        """
        settings, tables = self._summaries
        runs = pa.concat_tables([SUMMARY.empty_table(), *tables]).to_pandas()
        of_run = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        runs["controller"] = pd.array([entry.label for entry, _ in settings], dtype="str").take(of_run)
        runs["suite"] = self.manifest.suite
        runs["dimension"] = np.array([dimension for _, dimension in settings], dtype=int)[of_run]
        runs["budget"] = runs["dimension"].map(self.manifest.budgets).astype(int)
        error, hit, floor = runs["error"].to_numpy(float), runs["hit"].to_numpy(float), self.manifest.floor
        cost = runs["best"].to_numpy(float) * (-1 if self.manifest.maximise else 1)
        runs["log_error"] = log_error(error, floor)
        runs["score"] = score(cost, error, hit, runs["budget"].to_numpy(), floor)
        keys = [entry.keys[dimension] for entry, dimension in settings]
        cases = map(Case, *(runs[name].tolist() for name in Case._fields))
        runs["run_id"] = pd.array(
            [case.within(keys[k]) for case, k in zip(cases, of_run, strict=True)], dtype="str"
        )
        return runs.astype(dict.fromkeys(("hit", "generations", "failures"), "Int64")).loc[:, RUN_COLUMNS]

    @cached_property
    def missing(self) -> dict[str, int]:
        """For each unfinished controller, how many of its runs are missing."""
        return count_missing(self.manifest, self.runs["controller"].value_counts().to_dict())

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the description or the set of finished runs does."""
        return digest([self.manifest.model_dump(mode="json"), self.missing])

    def records(
        self, label: str, dimension: int, with_calls: bool = False, cases: Sequence[Case] | None = None
    ) -> Iterator[Record]:
        """One controller's finished runs in one dimension, or these, in the order of `runs` and read as needed."""
        entry = self.manifest.entry(label)
        if dimension not in entry.keys:
            return iter(())
        key, budget = entry.keys[dimension], self.manifest.budgets[dimension]
        records = self.store.records(key, cases or self.cases(entry, dimension), with_calls)
        if entry.kind == "imported":
            return imported_records(records, budget, self.manifest.target, self.manifest.solved_within)
        return (record.cut(budget) for record in records) if self.cut_short else records

    def best_points(self, label: str) -> list[np.ndarray | None]:
        """Those of one controller's runs, in the order of `runs`. None stands for an unknown one."""
        entry, points = self.manifest.entry(label), []
        for dimension in self._dimensions(entry):
            if self.cut_short or entry.kind == "imported":
                points += [record.best_point for record in self.records(label, dimension)]
            else:
                points += self.store.best_points(entry.keys[dimension], self.cases(entry, dimension))
        return points

    def cases(self, entry: Entry, dimension: int) -> list[Case]:
        """Those of its finished runs."""
        return finished_cases(self.store, self.manifest, entry, dimension)

    @cached_property
    def _summaries(self) -> tuple[list[tuple[Entry, int]], list[pa.Table]]:
        settings = [(entry, dimension) for entry in self.manifest.entries for dimension in self._dimensions(entry)]
        return settings, [self._summary(*setting) for setting in settings]

    def _error_range(self) -> tuple[float, float]:
        runs = pa.concat_tables([SUMMARY.empty_table(), *self._summaries[1]])
        first, optimum, error = (runs[name].to_numpy() for name in ("first", "optimum", "error"))
        return error_range(np.abs(first - optimum), error)

    def _dimensions(self, entry: Entry) -> list[int]:
        return [dimension for dimension in self.manifest.dimensions if dimension in entry.keys]

    def _summary(self, entry: Entry, dimension: int) -> pa.Table:
        if self.cut_short or entry.kind == "imported":
            records = self.records(entry.label, dimension, with_calls=True)
            return pa.Table.from_pylist([summarise(record) for record in records], SUMMARY)
        key = entry.keys[dimension]
        located, files = self.store.cases(key), self.store.files(key)  # in this order, since a writer may add one
        starts = dict(zip(files, np.cumsum([0, *map(len, files.values())]).tolist(), strict=False))
        rows = [starts[path] + row for path, row in map(located.__getitem__, self.cases(entry, dimension))]
        return pa.concat_tables([SUMMARY.empty_table(), *files.values()]).take(np.array(rows, dtype=int))

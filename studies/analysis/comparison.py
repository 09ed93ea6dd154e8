"""Who is compared with whom, and on which runs."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...platform.calls import mostly_fell_back
from ...platform.cases import Case
from ...platform.records import Record
from ..results.results import CASE, Results


class Comparison:
    """The ranked controllers, and the cases that all of them have completed.

    Labels are sorted, so that nothing depends on the order of the study file.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.manifest = manifest = results.manifest
        self.kinds = {entry.label: entry.kind for entry in sorted(manifest.entries, key=lambda e: e.label)}
        totals: Any = results.runs.groupby("controller")[["calls", "fallbacks"]].sum()
        started = [label for label in self.kinds if label in totals.index]
        gave_up = totals.index[mostly_fell_back(totals["fallbacks"], totals["calls"])]

        self.absent = [label for label in self.kinds if label not in totals.index]
        """Controllers with no finished run."""
        self.imported = [label for label in started if self.kinds[label] == "imported"]
        self.fell_back = [label for label in started if label in gave_up]
        """Controllers most of whose calls gave no decision, so that no model steered them."""
        apart = {*self.imported, *self.fell_back}
        self.ranked = [label for label in started if label not in apart]

        runs = results.runs.loc[results.runs["controller"].isin(self.ranked)]
        shared = runs.groupby(CASE)["score"].transform("size") == len(self.ranked)
        self.runs: pd.DataFrame = runs.loc[shared].sort_values([*CASE, "controller"])
        """The ranked controllers' runs on the shared cases."""
        self.cases = pd.MultiIndex.from_frame(self.runs[CASE].iloc[:: max(len(self.ranked), 1)])

    def by_case(self, column: str) -> pd.DataFrame:
        """A column of `runs`, with a row for each shared case and a column for each ranked controller."""
        values = self.runs[column].to_numpy(float, na_value=np.nan)
        return pd.DataFrame(values.reshape(len(self.cases), len(self.ranked)), self.cases, self.ranked)

    def records(self, label: str, dimension: int) -> Iterator[Record]:
        """A controller's runs on the shared cases of one dimension, in the same order for every controller."""
        return (run for run in self.results.records(label, dimension) if (dimension, *run.case) in self._shared)

    @cached_property
    def _shared(self) -> set[tuple[int, ...]]:
        return set(self.cases.reorder_levels(["dimension", *Case._fields]).tolist())

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each controller's rank on each case, from 1 for the best; ties share."""
        return self.by_case("score").rank(axis="columns")

    @cached_property
    def wins(self) -> pd.DataFrame:
        """On each case, the share of the others that a controller beats; a tie counts half. NaN for a lone one."""
        return (len(self.ranked) - self.ranks) / (len(self.ranked) - 1)

    @cached_property
    def order(self) -> list[str]:
        """The ranked controllers, best first."""
        return list(map(str, self.ranks.mean().sort_values(kind="stable").index))

    @cached_property
    def rivals(self) -> list[str]:
        """The ranked controllers that are no yardsticks, best first."""
        return [label for label in self.order if self.kinds[label] != "oracle"]

    def of_kind(self, kind: str) -> list[str]:
        """Of the ranked controllers, best first."""
        return [label for label in self.order if self.kinds[label] == kind]

    @property
    def leader(self) -> str | None:
        """The rival with the best mean rank."""
        return self.rivals[0] if self.rivals and len(self.cases) else None

    @property
    def foremost(self) -> str:
        """The leader, or the best yardstick in a study that has nothing else."""
        return self.leader or self.order[0]

    @cached_property
    def functions(self) -> list[int]:
        return sorted(self.runs["function"].unique().tolist())

    @cached_property
    def classes(self) -> dict[str, list[int]]:
        """The functions by class. A suite that states none has a single class."""
        stated = self.manifest.problems.classes or {"all functions": self.functions}
        classes = {name: [f for f in self.functions if f in members] for name, members in stated.items()}
        return {name: functions for name, functions in classes.items() if functions}

    @cached_property
    def dimensions(self) -> list[int]:
        return sorted(self.runs["dimension"].unique().tolist())

    @cached_property
    def solved_share(self) -> float:
        return float(self.runs["hit"].notna().to_numpy().mean()) if len(self.runs) else 0.0

    @property
    def mostly_solved(self) -> bool:
        """Then time tells controllers apart better than the final error does."""
        return self.solved_share >= 0.5

    def evaluations_needed(self) -> pd.DataFrame:
        """Like `by_case`. A run that was not solved stands at its budget."""
        return self.by_case("hit").fillna(self.by_case("budget"))

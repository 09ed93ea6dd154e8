"""A study as the report sees it. Each part is computed once, when it is first needed."""

from functools import cached_property

from ...analysis.comparison import Comparison
from ...analysis.curves import Curves, read_curves
from ...analysis.responses import Responses
from ...analysis.verdict import Verdict
from ...results.results import Results
from .drawing import Looks

MOST_DRAWN = 30
"""Of controllers, and of functions. Tables have them all."""


class ReportedStudy:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.manifest = results.manifest
        self.comparison = Comparison(results)
        self.verdict = Verdict(self.comparison)
        self.evidence = self.verdict.evidence

    @cached_property
    def looks(self) -> Looks:
        """From the whole study, so that a controller keeps its colour when only some are shown."""
        whole = Results.load(self.results.store, self.manifest.name).manifest
        entries = {entry.label: entry for entry in (*whole.entries, *self.manifest.entries)}
        return Looks(whole.model_copy(update={"entries": list(entries.values())}))

    @cached_property
    def labels(self) -> list[str]:
        """The controllers that figures show, in the order of the study file."""
        return self.best(MOST_DRAWN)

    @property
    def labels_by_rank(self) -> list[str]:
        return [label for label in self.comparison.order if label in self.labels]

    def best(self, count: int) -> list[str]:
        """The best-ranked controllers, always with the best model and its baseline, in the study file's order."""
        central = [*self.verdict.models[:1], self.verdict.baseline] if self.verdict.models else []
        chosen = set(list(dict.fromkeys(filter(None, [*central, *self.comparison.order])))[:count])
        return [entry.label for entry in self.manifest.entries if entry.label in chosen]

    @property
    def functions(self) -> list[int]:
        """Those that get a panel of their own."""
        return self.comparison.functions[:MOST_DRAWN]

    @cached_property
    def curves(self) -> dict[int, dict[str, Curves]]:
        return read_curves(self.comparison)

    @cached_property
    def responses(self) -> dict[str, Responses]:
        """Of the drawn controllers that decide anything."""
        deciding = (label for label in self.labels if "constant" not in self.manifest.entry(label).traits)
        return {label: Responses(self.comparison, label) for label in deciding}

    @property
    def has_several_settings(self) -> bool:
        """Whether a lone panel needs a title to say what it shows."""
        return len(self.manifest.dimensions) > 1 or bool(self.has_errors and self.functions_without_optimum)

    @cached_property
    def has_errors(self) -> bool:
        """Whether any problem's optimum is known."""
        return bool(self.comparison.runs["error"].notna().to_numpy().any())

    @cached_property
    def functions_without_optimum(self) -> list[int]:
        runs = self.comparison.runs
        return sorted(set(runs.loc[runs["error"].isna(), "function"].tolist()))

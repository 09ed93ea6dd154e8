"""A study's tests, and the questions that the verdict and the findings put to them."""

from functools import cached_property
from typing import Any

from ..stats.significance import FEWEST_UNITS
from .comparison import Comparison
from .contrasts import from_side_of, planned_pairs, run_contrasts
from .evidence import Evidence
from .price import Worth, worth_against
from .wording import in_points, listed

_VERBS = {
    "better": "is ahead of",
    "equivalent": "is equivalent to",
    "inconclusive": "cannot be told apart from",
    "worse": "is behind",
}


class Tested:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.evidence = Evidence(comparison, len(planned_pairs(comparison)))
        self.contrasts = run_contrasts(comparison, self.evidence)
        """`effect` is the lead of `first` in win rate, and `low` and `high` bound it."""
        self.overall = self.contrasts.loc[self.contrasts["dimension"].isna()]
        self.planned = self.overall.loc[self.overall["role"] == "planned"]
        self._rows = list(self.overall.itertuples())
        self.models = comparison.of_kind("model")
        self.has_enough_data = self.evidence.units >= FEWEST_UNITS

    @cached_property
    def winner(self) -> str | None:
        """The controller that is shown to be ahead of every rival, if there is one."""
        outcomes = {contrast.outcome for contrast in self.against_rivals}
        return self.comparison.leader if outcomes == {"better"} else None

    @cached_property
    def baseline(self) -> str | None:
        """The controller that models are priced against: best-classical, or else the best one in these runs."""
        best, classical = self.comparison.manifest.best_classical, self.comparison.of_kind("classical")
        return best if best in classical else next(iter(classical), None)

    @cached_property
    def worth(self) -> list[Worth]:
        """Each model's evaluations and price against `baseline`. None under noise: curves hold lucky draws."""
        comparison = self.comparison
        priced = self.baseline and self.models and len(comparison.cases) and not comparison.manifest.problems.noisy
        return worth_against(comparison, self.models, self.baseline or "") if priced else []

    @cached_property
    def against_rivals(self) -> list[Any]:
        """The leader's contrasts, with the nearest rival first."""
        return self.against(self.comparison.leader, self.comparison.rivals)

    def against(self, label: str | None, others: list[str]) -> list[Any]:
        """The overall contrasts from one controller's side, in the order of `others`."""
        rows = {row.second: row for row in from_side_of(label or "", self._rows)}
        return [rows[other] for other in others if other in rows]


def claim(contrast: Any) -> str:
    """Such as "a is ahead of b: it leads by 12 points (95% interval 3 to 21)"."""
    stated = f"{contrast.first} {_VERBS[contrast.outcome]} {contrast.second}"
    if contrast.effect < 0:
        return f"{stated}: it trails by {in_points(-contrast.effect, -contrast.high, -contrast.low)}"
    return f"{stated}: it leads by {in_points(contrast.effect, contrast.low, contrast.high)}"


def outcomes(contrasts: list[Any]) -> str:
    """Such as "is ahead of a and b; it cannot be told apart from c"."""
    groups = {verb: [c.second for c in contrasts if c.outcome == outcome] for outcome, verb in _VERBS.items()}
    return "; it ".join(f"{verb} {listed(labels)}" for verb, labels in groups.items() if labels)

"""What a study shows, in at most four sentences."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from ..results.results import Results
from ..stats.significance import ALPHA, FEWEST_UNITS
from .caveats import caveats
from .comparison import Comparison
from .findings import findings
from .freedom import unequal_freedom
from .gap_closed import gap_closed
from .tested import Tested, claim
from .wording import counted, in_points, listed


def verdict(results: Results) -> "Verdict":
    return Verdict(Comparison(results))


class Verdict(Tested):
    """As text, the sentences and any notes. `contrasts` holds their tests, and `winner` a label or None."""

    def __str__(self) -> str:
        return "\n".join([*self.sentences, *self.notes])

    __repr__ = __str__

    @cached_property
    def sentences(self) -> list[str]:
        """Who leads and whether that is established; by how much; the study's own question; what to do."""
        comparison = self.comparison
        if not len(comparison.cases):
            return ["There is nothing to rank yet: no run was completed by every controller that can be ranked."]
        if not self.against_rivals:
            return [f"{comparison.foremost} has no rival here, so there is no verdict."]
        return [self._who_leads(), self._by_how_much(), *self._question(), *self._what_to_do()]

    @cached_property
    def caveats(self) -> list[str]:
        pairs = zip(self.overall["first"], self.overall["second"], strict=True)
        return [*caveats(self.comparison), *unequal_freedom(self.comparison, pairs)]

    @property
    def notes(self) -> list[str]:
        return [f"Note: {caveat}" for caveat in self.caveats]

    @cached_property
    def findings(self) -> list[str]:
        """The details, for the report."""
        return [sentence for sentence in findings(self) if sentence not in self.sentences]

    @cached_property
    def gap_closed(self) -> pd.DataFrame:
        """The share of the gap from the baseline to each yardstick that each controller closed."""
        return gap_closed(self)

    @property
    def in_full(self) -> str:
        return "\n".join([str(self), *self.findings])

    def _rivals_with(self, outcome: str) -> list[Any]:
        return [contrast for contrast in self.against_rivals if contrast.outcome == outcome]

    @cached_property
    def _quoted(self) -> Any:
        """The contrast that decides the first sentence."""
        return [*self._rivals_with("inconclusive"), *self._rivals_with("equivalent"), *self.against_rivals][0]

    def _who_leads(self) -> str:
        leader, outcome = self.comparison.leader, self._quoted.outcome
        rivals = listed(contrast.second for contrast in self._rivals_with(outcome))
        if self._quoted.effect == 0 and outcome != "equivalent":
            return f"{leader} and {self._quoted.second} are level, so no lead is established."
        if not self.has_enough_data:
            return f"{leader} leads so far, but there is too little data for a verdict."
        if outcome == "better":
            where = " on these problems" if self.evidence.unit == "repetition" else ""
            return f"{leader} is best{where}: its lead over {rivals} is established."
        if outcome == "equivalent":
            margin = self.evidence.margin_in_words
            return f"{leader} leads, but is equivalent to {rivals}: they are {margin} on every function studied."
        return f"{leader} leads, but that is not established: it cannot be told apart from {rivals}."

    def _by_how_much(self) -> str:
        contrast, rates = self._quoted, self.comparison.wins.mean()
        against = " against all the others" if len(rates) > 2 else ""
        if contrast.effect == 0 and contrast.outcome != "equivalent":
            return f"Each wins {rates[contrast.first]:.0%} of its paired runs{against}."
        return (
            f"It wins {rates[contrast.first]:.0%} of its paired runs{against}, and {contrast.second} "
            f"{rates[contrast.second]:.0%}: a lead of {in_points(contrast.effect, contrast.low, contrast.high)}."
        )

    def _question(self) -> Iterator[str]:
        """The first contrast that was asked for, or else the best model against the baseline."""
        asked: list[Any] = []
        if self.comparison.manifest.analysis.contrasts:
            asked = list(self.planned.head(1).itertuples())
        elif self.models and self.baseline:
            asked = self.against(self.models[0], [self.baseline])
        for contrast in asked:
            is_quoted = {contrast.first, contrast.second} == {self._quoted.first, self._quoted.second}
            if self.has_enough_data and not is_quoted:
                yield f"{claim(contrast)}."

    def _what_to_do(self) -> Iterator[str]:
        contrast = self._quoted
        pair = f"{contrast.first} and {contrast.second}"
        if not self.has_enough_data:
            functions = counted(len(self.comparison.functions), "function")
            yield f"With {functions}, a test needs at least {FEWEST_UNITS} repetitions."
        elif contrast.outcome != "inconclusive":
            return
        elif contrast.p < ALPHA:
            yield f"To tell {pair} apart, name only this pair in the study's contrasts and run it with a new seed."
        elif self.evidence.repetitions_would_help(contrast.first, contrast.second):
            yield f"To tell {pair} apart, add repetitions."
        else:
            yield (
                f"Which of {pair} is better depends on the function, so look at the report's curves for each "
                "function before you add repetitions."
            )

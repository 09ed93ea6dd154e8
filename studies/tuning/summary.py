"""What a study remembers of its tuning."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ...controllers.formula.proposal import Proposal
from ...platform.calls import Call, dollars, total_usd
from ...platform.journal import Reply
from ...platform.parameters import UNLESS_NONE

Stop = Literal["one-left", "max-blocks", "max-runs"]
_REASONS: dict[Stop, str] = {
    "one-left": "one candidate was left",
    "max-blocks": "it reached max_blocks",
    "max-runs": "another whole block would have passed max_runs",
}


class Bill(BaseModel):
    """What some model calls came to."""

    cost_usd: float | None = 0.0
    """None where the price is unknown."""
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @classmethod
    def of(cls, parts: Sequence["Call | Reply | Bill"]) -> "Bill":
        return cls(
            cost_usd=total_usd([part.cost_usd for part in parts]),
            calls=sum(part.calls if isinstance(part, Bill) else 1 for part in parts),
            input_tokens=sum(part.input_tokens for part in parts),
            output_tokens=sum(part.output_tokens for part in parts),
        )

    def __str__(self) -> str:
        return f"{self.calls:,} calls, " + ("cost unknown" if self.cost_usd is None else dollars(self.cost_usd))

    def figures(self) -> dict[str, float]:
        """With NaN for an unknown cost."""
        return {name: math.nan if figure is None else figure for name, figure in self}


class Candidate(BaseModel):
    """One set of values in a race."""

    parameters: dict[str, Any]
    """The tuned parameters only."""
    round: int
    """The round that it entered in, from 1."""
    blocks: int
    """The blocks that it was judged on."""
    fell_at: int | None
    """The blocks that it had run when it fell. None for a survivor."""
    left: int
    """When it fell or the race ended, in blocks raced since the first round began."""
    mean_rank: float
    """Among those still racing when it fell or the race ended, so comparable only between those."""
    mean_score: float
    """Over its own blocks."""


class Race(BaseModel):
    """A finished race."""

    key: str
    """Its identity, and the name of its files in the store."""
    method: Literal["grid", "iterated"]
    space: dict[str, Any]
    """What was searched, as a study file gives it."""
    dimensions: list[int]
    functions: list[int]
    instances: list[int]
    first_test: int
    confidence: float
    candidates: list[Candidate]
    """In order of entry. An index here is a trial's number in the Optuna journal."""
    winner: int
    """An index into `candidates`."""
    round_starts: list[int]
    """When each round began, on the clock of `Candidate.left`. A grid has one round."""
    blocks: int
    """The distinct blocks raced."""
    runs: int
    """Every run that was computed."""
    stopped: Stop
    bill: Annotated[Bill | None, UNLESS_NONE] = None
    """For its runs' calls. None if they call no model, or if the race was stored without it."""

    @property
    def best(self) -> dict[str, Any]:
        return self.candidates[self.winner].parameters

    @property
    def survivors(self) -> int:
        return sum(candidate.fell_at is None for candidate in self.candidates)

    @property
    def order(self) -> list[int]:
        """The candidates' indices: the winner, then those that lasted longest."""
        lasted = [(each.fell_at is not None, -each.left, each.mean_rank) for each in self.candidates]
        return sorted(range(len(lasted)), key=lambda number: (number != self.winner, lasted[number]))

    def outcome(self, number: int) -> str:
        if number == self.winner:
            return "winner"
        return "survived" if self.candidates[number].fell_at is None else "fell"

    @property
    def reason(self) -> str:
        """Completes "The race stopped because …"."""
        return _REASONS[self.stopped]


class FoundRule(BaseModel):
    """A rule that was learned, or written by a model, and how it came about."""

    key: str
    """Its identity, and the name of its files in the store."""
    method: Literal["learned", "written"]
    rule: str
    dimensions: list[int]
    functions: list[int]
    instances: list[int]
    runs: int
    """Every training run, those of its races included."""
    curve: list[tuple[int, float]]
    """The runs spent, with the mean score that the rule then had on fixed training problems.

    The first point is that of leaving the knobs alone.
    """
    proposals: list[Proposal] = []
    """What the model wrote, one for each of `calls`."""
    calls: list[Call] = []
    winner: int | None = None
    """The number of the proposal that became the rule."""
    races: list[Race] = []
    """Between the proposals, and then for the winner's constants."""

    @property
    def cost_usd(self) -> float:
        """NaN where the price is unknown."""
        return Bill.of(self.calls).figures()["cost_usd"]


class Tuned(BaseModel):
    """What preparing one controller found, and the effort that it took."""

    best: dict[int, dict[str, Any]]
    """For each of the study's dimensions, the winning values of the tuned parameters."""
    candidates: int
    survivors: int
    runs: int
    races: list[Race] = []
    """One race, or with `per = "dimension"` one for each dimension."""
    rules: list[FoundRule] = []
    """In place of races, the one rule that was found."""
    journal_keys: list[str] = Field(default=[], exclude=True)
    """Those of the replies that it took. Only a plan has them."""

    @classmethod
    def of_rule(cls, found: FoundRule, journal_keys: list[str]) -> "Tuned":
        best = {dimension: {"rule": found.rule} for dimension in found.dimensions}
        counts: dict[str, Any] = {"candidates": len(found.proposals) or 1, "survivors": 1}
        return cls(best=best, **counts, runs=found.runs, rules=[found], journal_keys=journal_keys)

    @classmethod
    def of(cls, race: Race, journal_keys: list[str]) -> "Tuned":
        best = dict.fromkeys(race.dimensions, race.best)
        counts: dict[str, Any] = {"candidates": len(race.candidates), "survivors": race.survivors}
        return cls(best=best, **counts, runs=race.runs, races=[race], journal_keys=journal_keys)

    @classmethod
    def joined(cls, parts: list["Tuned"]) -> "Tuned":
        """The whole of parts that cover different dimensions. Whatever else they hold adds up."""
        whole = dict(parts[0])
        for part in parts[1:]:
            whole = {name: whole[name] | value if name == "best" else whole[name] + value for name, value in part}
        return cls(**whole)

    @property
    def calls(self) -> list[Call]:
        """Those that wrote its rule."""
        return [call for found in self.rules for call in found.calls]

    @property
    def bill(self) -> Bill | None:
        """For all its calls. None if a race has none."""
        bills = [race.bill for race in self.races if race.bill]
        return Bill.of([*bills, *self.calls]) if len(bills) == len(self.races) else None

    def place_of(self, race: Race) -> str:
        """Such as "5-D", if each dimension had a race of its own. Otherwise empty."""
        return f"{race.dimensions[0]}-D" if len(self.races) > 1 else ""

    @property
    def store_keys(self) -> list[str]:
        """The names of its files in the store."""
        races = [*self.races, *(race for found in self.rules for race in found.races)]
        return [each.key for each in (*races, *self.rules)]

    @property
    def verb(self) -> str:
        """What was done to the controller."""
        return self.rules[0].method if self.rules else "tuned"

    @property
    def effort(self) -> str:
        """What is shown beside a result."""
        if self.rules and not self.calls:
            return f"{self.runs:,} runs"
        return f"{self.candidates:,} candidates, {self.runs:,} runs"

"""What the report says about language models."""

import math
from dataclasses import dataclass, replace

from ....platform.calls import STATUSES, Call, dollars
from ....platform.cases import Case
from ...analysis.bills import bills, was_prepared_by_calls
from ...analysis.tables import Table, as_number, table_of
from ...analysis.wording import NOTHING, abridged, number
from ...results.races import found_rules
from .reported import ReportedStudy

_LONGEST_TEXT = 2400


@dataclass(frozen=True)
class Exchange:
    """One call, as it is shown."""

    where: str
    call: Call

    @property
    def messages(self) -> list[tuple[str, str]]:
        """Each message's role and text. Of a long conversation, the beginning and the end."""
        shown = [
            (str(message["role"]), abridged(str(message["content"]), _LONGEST_TEXT))
            for message in self.call.messages
        ]
        if len(shown) > 6:
            shown[3:-3] = [("…", f"[{len(shown) - 6} more messages]")]
        return [*shown, ("reply", abridged(self.call.reply, _LONGEST_TEXT) or "[empty]")]


@dataclass(frozen=True)
class Samples:
    label: str
    exchanges: list[Exchange]


def model_labels(study: ReportedStudy) -> list[str]:
    """The models that have runs, ranked or not."""
    comparison = study.comparison
    return [label for label in (*comparison.order, *comparison.fell_back) if comparison.kinds[label] == "model"]


def calls(study: ReportedStudy) -> Table:
    labels = model_labels(study)
    totals = bills(study.results).loc[labels]
    totals["in_races"] = totals["calls"] - totals[list(STATUSES)].sum(axis=1)
    races = ["in_races"] if totals["in_races"].ne(0).any() else []
    counts = ["calls", *races, *STATUSES, "input_tokens", "output_tokens"]
    columns = {name.replace("_", " ").capitalize(): (totals[name], as_number()) for name in counts}
    caption = (
        "How calls ended. A clamped value was moved into the knob's range. Truncated means that the reply or "
        "the prompt was cut short. After an unparsed, refused or cut reply, the knobs stay as they were."
    )
    if races:
        caption += " Calls in races have no status here, but their tokens and cost count."
    return table_of("calls", caption, {"Controller": labels, **columns, "Cost": (totals["cost_usd"], dollars)})


def worth(study: ReportedStudy) -> Table | None:
    rows = study.verdict.worth
    if not rows:
        return None

    def evaluations(count: float) -> str:
        return "not reached" if math.isinf(count) else number(count)

    columns = {
        "Controller": [row.model for row in rows],
        "Model needs": ([row.model_needs for row in rows], evaluations),
        "Baseline needs": ([row.baseline_needs for row in rows], evaluations),
        "Cost of a run": ([row.usd_per_run for row in rows], dollars),
        "Pays off above": ([row.break_even for row in rows], lambda p: NOTHING if math.isinf(p) else dollars(p)),
    }
    caption = (
        f"Worth its price? The evaluations that each model and {study.verdict.baseline} need to reach the "
        "other's final result, in the median run. If one evaluation costs more than the last column, the saved "
        "evaluations pay for the calls. The verdict says whether the difference is real."
    )
    return table_of("price", caption + cost_of_a_run(study), columns)


def cost_of_a_run(study: ReportedStudy) -> str:
    """A sentence for captions, if it is more than that of the run's own calls."""
    prepared = any(map(was_prepared_by_calls, study.manifest.entries))
    return " Each run bears an equal share of its controller's preparation." if prepared else ""


def samples(study: ReportedStudy, label: str) -> Samples:
    """The first and the last call of the first run that made any, and the first call that fell back."""
    runs, exchanges = study.results.runs, []
    own = runs.loc[runs["controller"] == label]
    for column in "calls", "fallbacks":
        for dimension, *case in own.loc[own[column] > 0, ["dimension", *Case._fields]].head(1).to_numpy().tolist():
            made = next(study.results.records(label, dimension, with_calls=True, cases=[Case(*case)])).calls
            failed = [call for call in made if call.fell_back]
            for call in [made[0], made[-1]] if column == "calls" else failed[:1]:
                exchange = Exchange(f"f{case[0]} in {dimension}-D, after evaluation {call.evaluations:,}", call)
                if exchange not in exchanges:
                    exchanges.append(exchange)
    if written := found_rules(study.manifest).get(label):
        for place in sorted({1, written.winner or 1, len(written.calls)}):
            exchanges.append(Exchange(f"Proposal {place}", replace(written.calls[place - 1], decision=None)))
    return Samples(label, exchanges)

"""The details that the report gives below the verdict."""

import math
from collections.abc import Iterator

from ...platform.calls import dollars
from ..stats.significance import can_succeed
from .bills import bills
from .contrasts import controls_of, from_side_of
from .gap_closed import gap_sentences
from .imported import beside_imported
from .price import Worth
from .samples import sample_findings
from .tested import Tested, claim, outcomes
from .wording import counted, listed

_MOST_SPELT_OUT = 4
_MOST_SUMMED_UP = 12


def findings(tested: Tested) -> list[str]:
    if not len(tested.comparison.cases):
        return []
    sources = [_yardsticks, gap_sentences, _imported]
    if tested.has_enough_data and not tested.overall.empty:
        sources = [_leader, _planned, _by_dimension, _controls, sample_findings, _prices, *sources, _basis]
    return [sentence for source in sources for sentence in source(tested)]


def _leader(tested: Tested) -> Iterator[str]:
    if len({contrast.outcome for contrast in tested.against_rivals}) > 1:
        yield f"{tested.comparison.leader} {outcomes(tested.against_rivals)}."


def _planned(tested: Tested) -> Iterator[str]:
    """The planned contrasts, unless they are all pairs."""
    planned, manifest = tested.planned, tested.comparison.manifest
    if not tested.models and manifest.analysis.contrasts is None:
        return
    if tested.models and (best := manifest.best_classical) in planned[["first", "second"]].to_numpy():
        yield f"The baseline is {best}, which did best of the classical controllers on the training problems."
    if len(planned) <= _MOST_SPELT_OUT:
        yield from (f"{claim(contrast)}." for contrast in planned.itertuples())
        return
    side = min(("first", "second"), key=lambda column: planned[column].nunique())
    for label, group in list(planned.groupby(side, sort=False))[:_MOST_SUMMED_UP]:
        yield f"{label} {outcomes(from_side_of(str(label), group.itertuples()))}."


def _by_dimension(tested: Tested) -> Iterator[str]:
    """Differences that show in a dimension but not overall."""
    overall = tested.planned[["first", "second", "outcome"]].rename(columns={"outcome": "overall"})
    tests = tested.contrasts.merge(overall)
    tests = tests.loc[tests["outcome"].isin(["better", "worse"]) & (tests["outcome"] != tests["overall"])]
    for dimension, found in tests.groupby("dimension"):
        first, *others = found.itertuples()
        more = f" The contrasts by dimension show {len(others)} more." if others else ""
        yield f"In {dimension}-D, {claim(first)}.{more}"


def _controls(tested: Tested) -> Iterator[str]:
    models, references = tested.models, tested.comparison.of_kind("reference")
    controls = {model: tested.against(model, controls_of(tested.comparison, model)) for model in models}
    if len(models) <= 2:
        for model in models:
            if controls[model]:
                yield f"Among the control conditions, {model} {outcomes(controls[model])}."
            if references:
                yield f"Of the reference optimisers, {model} {outcomes(tested.against(model, references))}."
        return
    if any(controls.values()):
        ahead = [model for model, tests in controls.items() if {test.outcome for test in tests} == {"better"}]
        yield f"Models that are ahead of all their control conditions: {listed(ahead) or 'none'}."
    for reference in references:
        yield f"The reference {reference} {outcomes(tested.against(reference, models))}."


def _prices(tested: Tested) -> Iterator[str]:
    """A price is put only on a model that is shown to be better."""
    if not tested.baseline:
        return
    ahead = {test.second for test in tested.against(tested.baseline, tested.models) if test.outcome == "worse"}
    if ahead:
        yield from map(_price, [worth for worth in tested.worth if worth.model in ahead][:_MOST_SPELT_OUT])
    if others := [model for model in tested.models if model not in ahead]:
        spent = bills(tested.comparison.results).loc[others, "cost_usd"].sum(skipna=False)
        who, its = (f"{others[0]} is", "its") if len(others) == 1 else (f"{len(others)} models are", "their")
        unproven = f"{who} not shown to be ahead of {tested.baseline}"
        if spent > 0:
            yield f"{unproven}, so nothing here justifies the {dollars(spent)} that {its} calls cost."
        else:
            yield f"{unproven}; {its} calls {'cost nothing' if spent == 0 else 'have no known price'}."


def _price(worth: Worth) -> str:
    if worth.saved <= 0:
        return f"In the median run, {worth.model} saves no evaluations over {worth.baseline}."
    saving = (
        f"In the median run, {worth.model} matches the final result of {worth.baseline} after "
        f"{worth.model_needs:,.0f} evaluations, and saves {worth.saved:,.0f}"
    )
    if math.isnan(worth.usd_per_run) or worth.usd_per_run == 0:
        return f"{saving}; {'its calls cost nothing' if worth.usd_per_run == 0 else 'its price is unknown'}."
    return (
        f"{saving}. At {dollars(worth.usd_per_run)} a run, it pays for itself "
        f"once an evaluation costs more than {dollars(worth.break_even)}."
    )


def _yardsticks(tested: Tested) -> Iterator[str]:
    for test in tested.against(tested.comparison.leader, tested.comparison.of_kind("oracle")):
        yield f"{test.second} is a yardstick, not a rival: it sees what no real controller can. {claim(test)}."


def _imported(tested: Tested) -> Iterator[str]:
    comparison = tested.comparison
    leader = comparison.foremost
    for label in comparison.imported[:_MOST_SPELT_OUT]:
        table = beside_imported(comparison, label)
        if table.empty:
            yield f"The imported {label} shares no problem with the ranked runs."
        else:
            yield (
                f"On the {counted(table.at[label, 'problems'], 'problem')} that both ran, {leader} wins "
                f"{table.at[leader, 'won']:.0%} of all pairs of runs against the imported {label}, "
                "which stands outside the tests."
            )


def _basis(tested: Tested) -> Iterator[str]:
    evidence, comparison = tested.evidence, tested.comparison
    text = f"This rests on paired tests of the win rate across {evidence.units} {evidence.unit}s"
    text += ", with Holm's correction."
    if evidence.unit == "repetition":
        text += f" With only {counted(len(comparison.functions), 'function')}, it holds for these problems alone."
    tests, pairs = len(tested.planned), math.comb(len(comparison.rivals), 2)
    if not can_succeed(evidence.units, tests):
        text += f" That is very little data for {tests} contrasts: plan fewer, or add {evidence.unit}s."
    elif (tested.overall["role"] == "leader").any() and not can_succeed(evidence.units, pairs):
        text += " That is enough for the planned contrasts, but very little to pick the best of so many."
    yield text

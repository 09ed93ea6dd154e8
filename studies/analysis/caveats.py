"""What a reader must know before trusting the ranking. The terminal and the report both show these."""

import math
from collections.abc import Iterator
from typing import Any

from ..design.analysis_spec import BEST_CLASSICAL
from .bills import lacks_bill
from .comparison import Comparison
from .wording import counted, listed


def caveats(comparison: Comparison) -> list[str]:
    sources = _smaller_budget, _left_out, _found_nothing, _too_many_arms, _unknown_bills
    return [sentence for source in sources for sentence in source(comparison)]


def _smaller_budget(comparison: Comparison) -> Iterator[str]:
    """How a view differs from a study that was really run at its budget."""
    manifest, runs = comparison.manifest, comparison.runs
    if not comparison.results.cut_short:
        return
    yield f"Runs are judged as they stood after {counted(max(manifest.budgets.values()), 'evaluation')}."
    if readers := [entry.label for entry in manifest.entries if entry.reads_budget]:
        yield f"A study really run at this budget can differ for {listed(readers)}, which may read the budget."
    if manifest.best_classical or any(entry.tuned for entry in manifest.entries):
        yield "Tuning was for the whole budget, and may not suit this one."
    of_format_1 = runs["failures"].isna() & runs["generations"].notna()
    early = runs.loc[of_format_1 & runs["hit"].isna() & (runs["evaluations"] < runs["budget"]), "evaluations"]
    if len(early):
        yield (
            "Runs stored by version 0.1 know their best value only at the ends of generations, so some are judged "
            f"as early as evaluation {early.min():,}. `study run --fresh '*'` computes them anew."
        )


def _left_out(comparison: Comparison) -> Iterator[str]:
    manifest = comparison.manifest
    if comparison.ranked and len(comparison.cases) < manifest.runs_per_entry:
        yield (
            f"The study is unfinished: it is ranked on the {len(comparison.cases):,} of "
            f"{manifest.runs_per_entry:,} runs that every ranked controller has completed."
        )
    if absent := [label for label in comparison.absent if comparison.kinds[label] != "imported"]:
        yield f"The study is unfinished. These have no runs yet, and are left out: {listed(absent, math.inf)}."
    if apart := [label for label in comparison.absent if comparison.kinds[label] == "imported"]:
        yield f"Imported, but with no problem in common with this study: {listed(apart)}."
    if comparison.fell_back:
        yield (
            f"Not ranked: {listed(comparison.fell_back, math.inf)}. Most calls gave no usable decision and "
            "fell back, so those runs do not show a model steering."
        )
    asked = {name for pair in manifest.analysis.contrasts or () for name in pair}
    if BEST_CLASSICAL in asked and manifest.best_classical not in comparison.ranked:
        yield f"Contrasts with {BEST_CLASSICAL} are skipped: it is not yet chosen, or not among these runs."


def _found_nothing(comparison: Comparison) -> Iterator[str]:
    runs = comparison.runs
    if len(labels := runs.loc[runs["failures"].ge(runs["evaluations"]).fillna(False), "controller"]):
        yield (
            f"In {counted(len(labels), 'run')} of {listed(labels.unique())}, no evaluation gave a finite value. "
            "Such a run ranks last."
        )


def _too_many_arms(comparison: Comparison) -> Iterator[str]:
    """Several knobs give a bandit a hundred arms or more, and some algorithms let it choose once a generation."""
    manifest, labels = comparison.manifest, {}
    groups: Any = comparison.runs.groupby(["controller", "dimension"])
    for (label, dimension), runs in groups:
        match manifest.entry(label).parameters.get(dimension):
            case {"arms": [*arms], "period": int(period), "credit": _}:
                by_generation = manifest.arenas[dimension].per_generation and runs["generations"].max() < len(arms)
                if by_generation or runs["evaluations"].max() <= period * (len(arms) - 1):
                    labels[label] = None
    if labels:
        yield (
            f"{listed(labels)} {'have' if len(labels) > 1 else 'has'} more arms than a run has decisions, which "
            "leaves no time to learn. List fewer in `arms`."
        )


def _unknown_bills(comparison: Comparison) -> Iterator[str]:
    if unknown := [e.label for e in comparison.manifest.entries if lacks_bill(e)]:
        yield (
            f"What tuning {listed(unknown)} cost was not recorded, so the whole cost is unknown. "
            "`study run` recovers it, if the journal has that race's replies."
        )

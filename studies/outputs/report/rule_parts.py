"""What the report says about rules: their text, their training and what they took."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
from matplotlib.figure import Figure

from ....platform.calls import dollars
from ...analysis.tables import Table, as_number, table_of
from ...analysis.wording import counted
from ...results.manifest import Manifest
from ...results.races import found_rules
from ...tuning.summary import FoundRule
from .curve_figures import line_figure
from .drawing import drawable, show_counts
from .reported import MOST_DRAWN, ReportedStudy

_LONGEST_ERROR = 120


@dataclass(frozen=True)
class RuleText:
    label: str
    origin: str
    text: str


def texts(manifest: Manifest) -> Iterator[RuleText]:
    found = found_rules(manifest)
    for entry in (entry for entry in manifest.entries if "rule" in entry.traits and entry.keys):
        source = origin(found[entry.label]) if entry.label in found else "given in the study"
        rule = entry.flat_parameters()["rule"]
        for where, text in rule.items() if isinstance(rule, Mapping) else [("", rule)]:
            yield RuleText(entry.label, f"{source}, for {where}" if where else source, text.strip("\n"))


def efforts(manifest: Manifest) -> Table | None:
    found = found_rules(manifest)
    rules = list(found.values())
    columns = {
        "Controller": list(found),
        "Method": [rule.method for rule in rules],
        "Training runs": ([rule.runs for rule in rules], as_number()),
        "Calls": ([len(rule.calls) for rule in rules], as_number()),
        "Cost": ([rule.cost_usd for rule in rules], dollars),
        "Score before": ([rule.curve[0][1] for rule in rules], as_number(".3g")),
        "Score after": ([rule.curve[-1][1] for rule in rules], as_number(".3g")),
    }
    caption = (
        "The effort behind each rule. Scores are means on training problems, first with the knobs left alone "
        "and then with the final rule; lower is better."
    )
    return table_of("rules", caption, columns) if found else None


def training_curves(study: ReportedStudy) -> list[Figure]:
    """Learning takes far more runs than writing, so each method has a panel."""
    lines: dict[str, dict[str, tuple[np.ndarray, ...]]] = {}
    for label, rule in islice(found_rules(study.manifest).items(), MOST_DRAWN):
        runs, scores = np.array(rule.curve).T
        lines.setdefault(rule.method.capitalize(), {})[label] = runs, drawable(scores)
    return line_figure(study, lines, "Training runs", "Mean training score", lambda axes: show_counts(axes.xaxis))


def proposals(label: str, rule: FoundRule, name: str) -> Table:
    outcomes = [
        each.error.partition("\n")[0][:_LONGEST_ERROR] or ("chosen" if each.number == rule.winner else "raced")
        for each in rule.proposals
    ]
    columns = {
        "Proposal": ([each.number for each in rule.proposals], as_number()),
        "Score": ([each.score if each.scores else math.nan for each in rule.proposals], as_number(".3g")),
        "Result": outcomes,
    }
    return table_of(name, f"The proposals of {label}. Each is one call, with its mean training score.", columns)


def origin(rule: FoundRule) -> str:
    """Completes "The rule was …"."""
    runs = counted(rule.runs, "training run")
    if rule.method == "learned":
        return f"learned by an evolution strategy in {runs}"
    models = " and ".join(dict.fromkeys(call.model for call in rule.calls))
    tuned = any(name.startswith("constants.") for race in rule.races for name in race.space)
    return (
        f"written by {models or 'a model'} as proposal {rule.winner} of {len(rule.proposals)}, and chosen"
        f"{' and tuned' if tuned else ''} in {runs}"
    )

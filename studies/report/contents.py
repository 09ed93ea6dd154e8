"""What a report holds, and in which order. A part is there only if it applies to the study."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from matplotlib.figure import Figure

from ..analysis.contrasts import of_kind
from ..analysis.factors import factor_effects
from ..analysis.outsiders import shared_problems
from ..analysis.statistics import ALPHA, FEWEST_UNITS, friedman_p
from ..analysis.tables import Table, ranking_table
from ..analysis.wording import p_value
from ..tuning.figure import race_figure
from . import box_figures, comparison_figures, curve_figures, methods, model_parts, result_tables
from .model_parts import Samples
from .subject import Subject

_MOST_OPEN_ROWS = 15


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Folded:
    """A part that the reader opens."""

    title: str
    part: Table | Plot


Part = Table | Plot | Folded | Samples | str


def sections(subject: Subject) -> dict[str, list[Part]]:
    """The parts under each heading."""
    samples = [model_parts.samples(subject, label) for label in model_parts.model_labels(subject)]
    compared = {
        "Contrasts": _contrasts,
        "Head to head": _head_to_head,
        "Factors": _factors,
        "Progress": _progress,
        "Time to the target": _time_to_target,
        "By function": _by_function,
        "Decisions": _decisions,
        "Imported results": _imported,
    }
    parts: dict[str, Iterable[Part | None]] = {
        "Ranking": [ranking_table(subject.comparison)],
        **{title: section(subject) for title, section in compared.items() if len(subject.comparison.cases)},
        "Models": _models(subject, samples),
        "Tuning": _tuning(subject),
        "Methods": [*methods.paragraphs(subject, samples), methods.controllers(subject.manifest)],
    }
    present = {title: [part for part in section if _has_content(part)] for title, section in parts.items()}
    return {title: list(filter(None, section)) for title, section in present.items() if section}


def unfolded(contents: dict[str, list[Part]]) -> list[Part]:
    return [part.part if isinstance(part, Folded) else part for section in contents.values() for part in section]


def _has_content(part: Part | None) -> bool:
    return not part.values.empty if isinstance(part, Table) else part is not None


def _contrasts(subject: Subject) -> Iterator[Part]:
    contrasts = subject.verdict.contrasts
    if contrasts.empty:
        return
    favours = "right" if subject.evidence.measure == "wins" else "left"
    caption = f"Effects with 95% intervals; further {favours} favours the first controller. A filled point is a "
    caption += "difference that the tests confirm" + ("." if favours == "right" else ", and grey is the margin.")
    yield Plot("contrasts", caption, partial(comparison_figures.contrast_intervals, subject))
    overall, by_dimension = contrasts.loc[contrasts["dimension"].isna()], contrasts.dropna(subset="dimension")
    table = result_tables.contrasts(subject, overall, "contrasts", "The first controller against the second.")
    yield table if len(overall) <= _MOST_OPEN_ROWS else Folded(f"All {len(overall):,} contrasts", table)
    if len(by_dimension):
        table = result_tables.contrasts(subject, by_dimension, "contrasts-by-dimension", "Contrasts by dimension.")
        yield Folded("Contrasts in each dimension", table)


def _head_to_head(subject: Subject) -> Iterator[Part | None]:
    comparison = subject.comparison
    if len(comparison.rivals) > 2 and subject.evidence.units >= FEWEST_UNITS:
        ranks = comparison_figures.unit_ranks(subject)
        p = friedman_p(ranks.to_numpy())
        caption = (
            f"Critical differences. Controllers are ranked within each {subject.evidence.unit}, and a bar joins those "
            f"that Nemenyi's test of all pairs cannot tell apart (Friedman's p: {p_value(p)}). It is a coarser test "
            "than the contrasts."
        )
        draw = partial(comparison_figures.critical_differences, subject, ranks, p >= ALPHA)
        yield Plot("critical-differences", caption, draw)
    if len(comparison.ranked) > 1:
        yield result_tables.win_matrix(subject)
        yield result_tables.ranks_by_group(subject)
        for dimension in comparison.dimensions:
            yield Folded(f"Glicko-2 ratings in {dimension}-D", result_tables.glicko(subject, dimension))


def _factors(subject: Subject) -> Iterator[Part | None]:
    yield result_tables.invariance(subject)
    effects = factor_effects(subject.comparison, subject.evidence)
    if effects["effect"].notna().any():
        caption = "The effect of each level against its factor's first, with the other factors held equal."
        yield Plot("factors", caption, partial(comparison_figures.factor_intervals, subject, effects))
        table = result_tables.factors(subject, effects)
        yield table if len(effects) <= _MOST_OPEN_ROWS else Folded("The effects as a table", table)


def _progress(subject: Subject) -> Iterator[Part]:
    if subject.has_errors:
        caption = f"Convergence: the geometric mean of the error, floored at {subject.manifest.floor:g}."
        yield Plot("convergence", caption, partial(curve_figures.convergence, subject))
        caption = "Runtime distributions (ECDFs): the share reached of 51 log-spaced targets, over all runs."
        yield Plot("ecdf", caption, partial(curve_figures.ecdf, subject))
        yield result_tables.anytime(subject)
    if subject.functions_without_optimum:
        caption = "Where the optimum is unknown: the median of the best value so far, on the first instance."
        yield Plot("best-values", caption, partial(curve_figures.best_values, subject))


def _time_to_target(subject: Subject) -> Iterator[Part]:
    comparison, leader = subject.comparison, subject.comparison.leader
    if subject.evidence.measure == "evaluations":
        caption = "Evaluations to the target: median, quartiles and range. A run that missed stands at the budget."
        yield Plot("time-to-target", caption, partial(box_figures.times_to_target, subject))
    one_problem = len(comparison.functions) == len(comparison.dimensions) == 1
    if one_problem and subject.manifest.target is not None and comparison.solved_share:
        yield result_tables.time_to_optimum(subject)
    if leader and (ratios := curve_figures.telling_efforts(subject, leader)):
        caption = (
            f"Effort ratios: the evaluations that each controller needs over those that {leader} needs, for paired "
            f"runs and 11 targets. Further right favours {leader}. A curve starts above 0 by the targets that only "
            f"it reached, and ends below 100% by those that only {leader} reached."
        )
        yield Plot("effort-ratios", caption, partial(curve_figures.effort_ratios, subject, ratios))
    for table in result_tables.expected_running_times(subject) if subject.has_errors else ():
        yield Folded(table.caption.partition(":")[0], table)


def _by_function(subject: Subject) -> Iterator[Part]:
    if subject.comparison.solved_share < 1:
        caption = "Final results: median, quartiles and range of the runs."
        yield Plot("box-plots", caption, partial(box_figures.final_results, subject))


def _decisions(subject: Subject) -> Iterator[Part]:
    if limits := result_tables.range_limits(subject):
        caption = (
            "The geometric mean of the step size over the runs, with a 95% band. Dotted lines mark the range."
        )
        yield Plot("step-sizes", caption, partial(curve_figures.step_sizes, subject))
        yield limits
    if curve_figures.operator_choosers(subject):
        caption = "Which operators made the offspring, over all runs."
        yield Plot("operator-use", caption, partial(curve_figures.operator_use, subject))


def _imported(subject: Subject) -> Iterator[Part | None]:
    for number, label in enumerate(subject.comparison.imported, 1):
        name = _file_name("imported", number, label)
        yield result_tables.imported(subject, label, name)
        if (shared := shared_problems(subject.comparison, label)).groupby("controller")[
            "error"
        ].count().all() and len(shared):
            caption = f"Convergence on the problems shared with {label}."
            yield Plot(name, caption, partial(curve_figures.beside_imported, subject, label))


def _models(subject: Subject, samples: list[Samples]) -> Iterator[Part | None]:
    if of_kind(subject.comparison, "model") and len(subject.comparison.cases):
        caption = "Quality against cost." + (" The line is the baseline." if subject.verdict.baseline else "")
        yield Plot("quality-and-cost", caption, partial(comparison_figures.quality_and_cost, subject))
    yield model_parts.worth(subject)
    yield model_parts.calls(subject)
    yield from (sample for sample in samples if sample.exchanges)


def _tuning(subject: Subject) -> Iterator[Part | None]:
    yield methods.races(subject.manifest)
    races = [(entry, race) for entry in subject.manifest.entries if entry.tuned for race in entry.tuned.races]
    for number, (entry, race) in enumerate(races, 1):
        where = f" in {race.dimensions[0]}-D" if race.dimensions != subject.manifest.dimensions else ""
        caption = f"The race of {entry.label}{where}: who fell when."
        plot = Plot(_file_name("race", number, entry.label), caption, partial(race_figure, race))
        yield Folded(f"The race of {entry.label}{where}", plot)


def _file_name(kind: str, number: int, label: str) -> str:
    return "-".join([kind, str(number), *re.findall(r"[a-z0-9]+", label.lower()[:40])])

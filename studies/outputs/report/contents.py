"""What a report holds, and in which order. A part is there only if it applies to the study."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from ...analysis.bills import with_known_bills
from ...analysis.colours import PALETTE
from ...analysis.curves import TARGETS, error_targets
from ...analysis.factors import factor_effects
from ...analysis.gap_closed import gap_tables
from ...analysis.imported import shared_problems
from ...analysis.tables import Table, ranking_table
from ...analysis.wording import heading, p_value, plain
from ...results.races import found_rules, tuning_races
from ...stats.friedman import friedman
from ...stats.significance import ALPHA, FEWEST_UNITS
from . import (
    box_figures,
    comparison_figures,
    curve_figures,
    knob_parts,
    methods,
    model_parts,
    result_tables,
    rule_parts,
)
from .model_parts import Samples
from .one_run import OneRun
from .parts import Folded, Plot
from .race_figure import race_figure
from .reported import MOST_DRAWN, ReportedStudy
from .response_figures import against_success
from .rule_parts import RuleText

_MOST_OPEN_ROWS = 15


Part = Table | Plot | Folded | Samples | RuleText | str


def sections(study: ReportedStudy) -> dict[str, list[Part]]:
    """The parts under each heading."""
    samples = [model_parts.samples(study, label) for label in model_parts.model_labels(study)]
    compared = {
        "Room to improve": lambda study: gap_tables(study.verdict),
        "Contrasts": _contrasts,
        "Head to head": _head_to_head,
        "Factors": _factors,
        "Progress": _progress,
        "Time to the target": _time_to_target,
        "By function": _by_function,
        "Decisions": _decisions,
        "One run": _one_run,
        "Imported results": _imported,
    }
    parts: dict[str, Iterable[Part | None]] = {
        "Ranking": [ranking_table(study.comparison), *_what_is_drawn(study)],
        **{title: section(study) for title, section in compared.items() if len(study.comparison.cases)},
        "Models": _models(study, samples),
        "Rules": _rules(study),
        "Tuning": _tuning(study),
        "Methods": [*methods.paragraphs(study, samples), methods.controllers(study.manifest)],
    }
    present = {title: [part for part in section if _has_content(part)] for title, section in parts.items()}
    return {title: list(filter(None, section)) for title, section in present.items() if section}


def unfolded(contents: dict[str, list[Part]]) -> list[Part]:
    return [part.part if isinstance(part, Folded) else part for section in contents.values() for part in section]


def _has_content(part: Part | None) -> bool:
    return not part.values.empty if isinstance(part, Table) else part is not None


def _folded(table: Table | None, unless_short: bool = False) -> Part | None:
    if table is None or (unless_short and len(table.values) <= _MOST_OPEN_ROWS):
        return table
    return Folded(title_of(table.caption), table)


def title_of(caption: str) -> str:
    """A caption begins with a title of its own."""
    return re.split(r"(?<=[.?]) ", caption, maxsplit=1)[0].rstrip(".")


def _what_is_drawn(study: ReportedStudy) -> Iterator[str]:
    if len(study.comparison.ranked) > MOST_DRAWN:
        yield f"Figures and the win matrix show the best {MOST_DRAWN} controllers; --only chooses others."
    if len(study.comparison.functions) > MOST_DRAWN:
        yield f"Figures by function show the first {MOST_DRAWN} functions; --functions chooses others."


def _contrasts(study: ReportedStudy) -> Iterator[Part | None]:
    contrasts = study.verdict.contrasts
    if contrasts.empty:
        return
    caption = (
        "Effects. The first controller's lead in win rate, with its 95% interval after Holm's correction. A point "
        "is filled if the difference is established."
    )
    yield Plot("contrasts", caption, partial(comparison_figures.contrast_intervals, study))
    overall, by_dimension = contrasts.loc[contrasts["dimension"].isna()], contrasts.dropna(subset="dimension")
    caption = "All contrasts. The first controller's lead over the second in win rate, in percentage points."
    yield _folded(result_tables.contrasts(overall, "contrasts", caption), unless_short=True)
    if len(by_dimension):
        caption = "Contrasts by dimension. Holm's correction treats them separately from the overall ones."
        yield _folded(result_tables.contrasts(by_dimension, "contrasts-by-dimension", caption))
    yield _folded(result_tables.pairs(study, overall))


def _head_to_head(study: ReportedStudy) -> Iterator[Part | None]:
    comparison = study.comparison
    if 2 < len(comparison.rivals) <= MOST_DRAWN and study.evidence.units >= FEWEST_UNITS:
        ranks = comparison_figures.unit_ranks(study)
        p = friedman(ranks.to_numpy()).p
        caption = (
            f"Critical differences. Controllers are ranked afresh within each {study.evidence.unit}. A bar "
            "joins those that Nemenyi's test, which the verdict does not use, cannot tell apart. Friedman's "
            f"p is {p_value(p)}."
        )
        draw = partial(comparison_figures.critical_differences, study, ranks, p >= ALPHA)
        yield Plot("critical-differences", caption, draw)
    if len(comparison.ranked) > 1:
        yield result_tables.win_matrix(study)
        yield result_tables.ranks_by_group(study)
        yield from (_folded(result_tables.glicko(study, dimension)) for dimension in comparison.dimensions)


def _factors(study: ReportedStudy) -> Iterator[Part | None]:
    yield result_tables.invariance(study)
    effects = factor_effects(study.comparison, study.evidence)
    if effects["effect"].notna().to_numpy().any():
        caption = "Effects of the factors. Each level against the first, other factors equal, with 95% intervals."
        yield Plot("factors", caption, partial(comparison_figures.factor_intervals, effects))
        yield _folded(result_tables.factors(effects), unless_short=True)


def _progress(study: ReportedStudy) -> Iterator[Part | None]:
    if study.has_errors:
        floor = plain(error_targets(study.manifest, study.comparison.dimensions[0])[-1])
        caption = f"Convergence. The geometric mean of the error; less than {floor} counts as {floor}."
        yield Plot("convergence", caption, partial(curve_figures.convergence, study))
        caption = (
            f"Runtime distributions (ECDFs). The share of targets reached, over all runs. There are {TARGETS} "
            f"targets, log-spaced down to {floor}."
        )
        yield Plot("ecdf", caption, partial(curve_figures.ecdf, study))
        yield _folded(result_tables.anytime(study), unless_short=True)
    if study.functions_without_optimum:
        caption = "Best value so far. The median on each function whose optimum is unknown, in its first instance."
        if study.manifest.problems.noisy:
            caption = "Best observed value so far. Noise makes this median optimistic, so no rank uses it."
        yield Plot("best-values", caption, partial(curve_figures.best_values, study))


def _time_to_target(study: ReportedStudy) -> Iterator[Part | None]:
    comparison, leader = study.comparison, study.comparison.leader
    if study.evidence.scale == "evaluations":
        caption = "Evaluations needed. Median, quartiles and range; a run that missed stands at the budget."
        yield Plot("time-to-target", caption, partial(box_figures.times_to_target, study))
    one_problem = len(comparison.functions) == len(comparison.dimensions) == 1
    if one_problem and study.manifest.target is not None and comparison.solved_share:
        yield result_tables.time_to_optimum(study)
    if leader and (ratios := curve_figures.telling_efforts(study, leader)):
        caption = (
            "Effort ratios. The evaluations that a controller needs to reach a target, divided by those of the "
            f"leader, {leader}, for paired runs and 11 targets. A ratio below 1 is faster than the leader. A "
            "curve starts at the share of targets that only the leader missed, and falls short of 100% by the "
            "share that only the leader reached."
        )
        yield Plot("effort-ratios", caption, partial(curve_figures.effort_ratios, study, ratios))
    if study.has_errors:
        yield from map(_folded, result_tables.expected_running_times(study))


def _by_function(study: ReportedStudy) -> Iterator[Part]:
    comparison, most = study.comparison, len(PALETTE)
    for dimension, curves in study.curves.items():
        with_error = {function for function, _ in curves[study.labels[0]].log_error}
        if len(comparison.functions) > 1 and with_error.intersection(study.functions):
            caption = f"Convergence on each function in {dimension}-D. The geometric mean of the error"
            caption += f", for the best {most} controllers." if len(comparison.ranked) > most else "."
            draw = partial(curve_figures.by_function, study, dimension)
            plot = Plot(f"convergence-by-function-{dimension}d", caption, draw)
            yield Folded(title_of(caption), plot) if len(comparison.dimensions) > 1 else plot
    if study.comparison.solved_share < 1:
        caption = "Final results. Median, quartiles and range of the runs."
        yield Plot("box-plots", caption, partial(box_figures.final_results, study))


def _decisions(study: ReportedStudy) -> Iterator[Part | None]:
    for knob in study.manifest.knobs:
        name = knob_parts.figure_name(knob)
        if knob.kind == "categorical":
            if uses := knob_parts.level_uses(study, knob):
                caption = f"{heading(knob)} use. Which {knob.words} made the offspring, over all runs."
                yield Plot(name, caption, partial(knob_parts.level_figure, study, knob, uses))
        elif lines := knob_parts.mean_values(study, knob):
            mean = "geometric mean" if knob.log else "mean"
            caption = (
                f"{heading(knob)}. The {mean} over the runs, with a 95% band. A dotted line marks an end of the "
                "range."
            )
            yield Plot(name, caption, partial(knob_parts.value_figure, study, knob, lines))
            yield _folded(knob_parts.range_limits(study, knob), unless_short=True)
        yield from against_success(study, knob)


def _one_run(study: ReportedStudy) -> Iterator[Part | None]:
    """Of the best model, or else of the leader."""
    run = OneRun.chosen(study.results, [*study.verdict.models, study.comparison.foremost][0])
    yield run.plot
    yield _folded(run.table) if run.record.calls else None


def _imported(study: ReportedStudy) -> Iterator[Part | None]:
    for number, label in enumerate(study.comparison.imported, 1):
        name = _file_name("imported", number, label)
        yield result_tables.imported(study, label, name)
        if shared_problems(study.comparison, label)["error"].notna().to_numpy().any():
            caption = f"Convergence on the shared problems. Only those that {label} also ran."
            yield Plot(name, caption, partial(curve_figures.beside_imported, study, label))


def _models(study: ReportedStudy, samples: list[Samples]) -> Iterator[Part | None]:
    if with_known_bills(study.comparison) and len(study.comparison.cases):
        caption = "Quality against cost." + (" The line is the baseline." if study.verdict.baseline else "")
        caption += model_parts.cost_of_a_run(study)
        yield Plot("quality-and-cost", caption, partial(comparison_figures.quality_and_cost, study))
    yield model_parts.worth(study)
    yield model_parts.calls(study)
    yield from (sample for sample in samples if sample.exchanges)


def _rules(study: ReportedStudy) -> Iterator[Part | None]:
    found = found_rules(study.manifest)
    yield from rule_parts.texts(study.manifest)
    yield rule_parts.efforts(study.manifest)
    if found:
        caption = "Training. The mean score of the best rule so far, on fixed training problems; lower is better."
        yield Plot("training", caption, partial(rule_parts.training_curves, study))
    for number, (label, rule) in enumerate(found.items(), 1):
        if rule.proposals:
            yield _folded(rule_parts.proposals(label, rule, _file_name("proposals", number, label)))


def _tuning(study: ReportedStudy) -> Iterator[Part | None]:
    yield methods.races(study.manifest)
    for number, (entry, race, place) in enumerate(tuning_races(study.manifest), 1):
        where = f" in {place}" if place else ""
        caption = f"When each candidate was dropped. Each line is a candidate of {entry.label}{where}."
        plot = Plot(_file_name("race", number, entry.label), caption, lambda race=race: [race_figure(race)])
        yield Folded(f"The race of {entry.label}{where}", plot)


def _file_name(kind: str, number: int, label: str) -> str:
    return "-".join([kind, str(number), *re.findall(r"[a-z0-9]+", label.lower()[:40])])

"""The generated account of how a study was made."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from ...analysis.evidence import ERROR_DECADES_PER_EFFORT_DECADE
from ...analysis.glicko import FEWEST_GAMES, MOST_OPPONENTS, MOST_VOLATILE, ROUNDS, TAU
from ...analysis.tables import Table, as_number, table_of
from ...analysis.wording import NOTHING, as_setting, assignments, counted, listed, plain
from ...results.manifest import Entry, Manifest
from ...results.races import found_rules, tuning_races
from ...stats.significance import ALPHA
from .model_parts import Samples
from .reported import ReportedStudy
from .rule_parts import origin

_ALL = math.inf


def summary(manifest: Manifest) -> list[str]:
    """The design in a few phrases."""
    problems = (
        f"{counted(len(manifest.functions), 'objective')} of one's own"
        if manifest.problems.own
        else counted(len(manifest.functions), f"{manifest.suite.upper()} function")
    )
    dimensions = listed(f"{dimension:,}-D" for dimension in manifest.dimensions)
    repeats = counted(len(manifest.instances) * manifest.repetitions, "run")
    return [
        counted(len(manifest.entries), "controller"),
        problems,
        dimensions,
        f"{repeats} of each",
        _budgets(manifest),
    ]


def paragraphs(study: ReportedStudy, samples: Sequence[Samples]) -> list[str]:
    parts = _design(study.manifest), _controllers(study.manifest, samples), _statistics(study)
    return [text for part in parts if (text := " ".join(part))]


def _design(manifest: Manifest) -> Iterator[str]:
    settings = {k: v for k, v in manifest.algorithm.items() if k not in ("type", "steer") and v is not None}
    if manifest.algorithm["type"] in ("de", "ea") and "operator" not in manifest.arena.knob_names:
        settings["operators"] = ["bit-flip"] if manifest.algorithm["type"] == "ea" else settings["operators"][:1]
    knobs = listed((knob.words for knob in manifest.knobs), _ALL)
    sizes = dict.fromkeys(f"{size:,}" for arena in manifest.arenas.values() if (size := arena.generation_size))
    instances = _numbered("instance", manifest.instances)
    functions = _numbered(f"{manifest.suite.upper()} function", manifest.functions)
    stop = "" if manifest.target is None else f", and stopped once its error was at most {plain(manifest.target)}"
    steered = any(entry.kind not in ("reference", "imported") for entry in manifest.entries)
    yield f"Each controller set the {knobs} of the {manifest.arena.algorithm}" if steered else "Each optimiser was"
    if steered and settings:
        yield f"({assignments(settings)})"
    yield "maximising" if manifest.maximise else "minimising"
    own = listed(map(manifest.problems.title, manifest.functions), _ALL)
    objectives = f"the study's own objective{'s' * (len(manifest.functions) > 1)}, {own},"
    yield objectives if manifest.problems.own else f"{functions}, {instances},"
    yield f"in {listed((f'{dimension:,}' for dimension in manifest.dimensions), _ALL)} dimensions,"
    yield f"with {counted(manifest.repetitions, 'repetition')} of each problem."
    if manifest.problems.bounded:
        yield "No point outside the bounds was evaluated."
    if steered and sizes.keys() - {"1"}:
        yield f"A generation had {listed(sizes, _ALL)} offspring."
    yield f"A run had {_budgets(manifest)}{stop}."
    yield f"The random numbers that evosteer supplied derive from seed {manifest.seed}."
    shared = "their start and their random numbers" if steered else "their start and their seed"
    yield f"Runs on one problem and repetition share {shared}, so comparisons are paired."
    yield f"The software was {listed(map(' '.join, manifest.versions.items()), _ALL)}."


def _controllers(manifest: Manifest, samples: Sequence[Samples]) -> Iterator[str]:
    served = {each.label: {exchange.call.model for exchange in each.exchanges} for each in samples}
    by_model: dict[tuple[str, bool], list[Entry]] = defaultdict(list)
    writers = [entry for entry in manifest.entries if entry.kind == "model" and "rule" in entry.traits]
    for entry in (entry for entry in manifest.entries if entry.kind == "model" and entry not in writers):
        parameters = entry.flat_parameters()
        model = str(parameters.get("llm", parameters).get("model", entry.type))
        by_model[model, "llm" in parameters].append(entry)
    for (model, own_code), entries in by_model.items():
        ids = sorted({name for entry in entries for name in served.get(entry.label, ())})
        prompts, periods = (
            " or ".join(dict.fromkeys(as_setting(entry.flat_parameters().get(name, NOTHING)) for entry in entries))
            for name in ("prompt", "period")
        )
        yield f"For {listed(dict.fromkeys(entry.family for entry in entries), _ALL)}, the model {model}"
        if ids:
            yield f"(served as {listed(ids, _ALL)})"
        if own_code:
            yield "was asked by the controller's own code."
        else:
            yield f"decided every {periods} evaluations, with the prompt {prompts}."
    for label, found in found_rules(manifest).items():
        yield f"The rule of {label} was {origin(found)}, on {_training_problems([found])}"
        yield "with seeds that the comparison does not use."
    if "local" in {*(model for model, _ in by_model), *(entry.flat_parameters()["model"] for entry in writers)}:
        yield "The embedded model is very small, and its results are no evidence about large models."
    tuned = {entry.label: entry.tuned for entry in manifest.entries if entry.tuned and entry.tuned.races}
    if tuned:
        problems = _training_problems([race for t in tuned.values() for race in t.races])
        yield f"F-Race tuned {listed((f'{label} ({t.effort})' for label, t in tuned.items()), _ALL)},"
        yield f"on {problems} with seeds that the comparison does not use."
    if untuned := dict.fromkeys(e.family for e in manifest.entries if e.kind == "classical" and not e.tuned):
        yield f"No tuning was done in this study for {listed(untuned, _ALL)}."
    if manifest.best_classical:
        yield f"Of the controllers without a model, {manifest.best_classical} did best on the training problems."
    for entry in manifest.entries:
        if entry.type == "lookahead":
            yield f"{entry.label} made each offspring {counted(entry.flat_parameters()['tries'], 'time')}"
            yield "and kept the best; its other tries are outside the budget."
    if references := [entry.label for entry in manifest.entries if entry.kind == "reference"]:
        yield f"{listed(references, _ALL)} ran unsteered, with the same starts and budget."
    if imported := [entry.label for entry in manifest.entries if entry.kind == "imported"]:
        yield f"The results of {listed(imported, _ALL)} were computed elsewhere, and are cut at this budget."


def _training_problems(searches: Sequence[Any]) -> str:
    functions = sorted({function for search in searches for function in search.functions})
    instances = sorted({instance for search in searches for instance in search.instances})
    return f"{_numbered('function', functions)}, {_numbered('instance', instances)},"


def _statistics(study: ReportedStudy) -> Iterator[str]:
    evidence, manifest = study.evidence, study.manifest
    if study.has_errors and manifest.solved_within:
        yield f"Runs were ranked by their final error, floored at {plain(manifest.floor)};"
        yield "of two runs at the floor, the one that got there first wins."
    elif study.has_errors:
        yield "Runs were ranked by their final error; of two runs with none, the one that got there first wins."
        yield f"On logarithmic scales, an error of 0 counts as {plain(manifest.floor)}."
    if manifest.problems.noisy:
        yield "Values are noisy, so each run was judged by the mean of"
        yield f"{counted(manifest.problems.final_evaluations, 'fresh evaluation')} of its best observed point,"
        yield "outside the budget. Curves show observed values."
    elif study.functions_without_optimum:
        yield "Where the optimum is unknown, runs were ranked by their best value."
    if study.verdict.contrasts.empty:
        return
    units = counted(evidence.units, evidence.unit)
    yield "A controller's win rate is the share of its paired runs that it won against all the others,"
    yield "which is its mean rank on another scale. A contrast's effect is the difference of two win rates."
    yield f"It has a two-sided Student's t-test and interval across {units}, made cautious by adding two terms to"
    yield "the sum of squares: a difference of one place, and the largest difference seen."
    if evidence.unit == "repetition":
        yield "The functions are too few to test across, so conclusions hold for these problems alone."
    yield f"Holm's correction holds the error rate at {ALPHA:.0%} within each role of contrast, once overall"
    yield "and once among the dimensions, and widens the intervals to match;"
    yield "the leader's unplanned contrasts are corrected for all pairs."
    if evidence.scale != "wins":
        yield f"A pair is equivalent if it is {evidence.margin_in_words} on every function,"
        yield "and on average by Chebyshev's bound at 95%."
    if evidence.scale == "evaluations" and study.comparison.solved_share < 1:
        yield "For that, a run that missed the target is charged its budget,"
        yield f"times {10 ** (1 / ERROR_DECADES_PER_EFFORT_DECADE):.2f} for each decade of error that remained."
    yield f"Glicko-2 ratings come from {ROUNDS} rounds between randomly drawn runs,"
    yield f"with at least {FEWEST_GAMES} games for a pair in a round,"
    if len(study.comparison.ranked) > MOST_OPPONENTS + 1:
        yield f"{MOST_OPPONENTS} random opponents for each controller,"
    yield f"tau = {TAU}"
    yield f"and a volatility of at most {MOST_VOLATILE}; they describe the results, and no claim rests on them."


def controllers(manifest: Manifest) -> Table:
    entries = manifest.entries
    columns = {
        "Controller": [entry.label for entry in entries],
        "Type": [entry.type for entry in entries],
        "Parameters": [assignments(_without_rule(entry)) or NOTHING for entry in entries],
    }
    return table_of("controllers", "Parameters. Defaults and tuned values are included.", columns)


def _without_rule(entry: Entry) -> dict[str, Any]:
    """A rule has its own place, where its lines stay apart."""
    apart = "rule" if "rule" in entry.traits else None
    return {name: value for name, value in entry.flat_parameters().items() if name != apart}


def races(manifest: Manifest) -> Table | None:
    rows = tuning_races(manifest)
    columns = {
        "Controller": [entry.label for entry, _, _ in rows],
        "Dimensions": [", ".join(map(str, race.dimensions)) for _, race, _ in rows],
        "Candidates": ([len(race.candidates) for _, race, _ in rows], as_number()),
        "Survivors": ([race.survivors for _, race, _ in rows], as_number()),
        "Runs": ([race.runs for _, race, _ in rows], as_number()),
        "Winner": [assignments(race.best) for _, race, _ in rows],
        "Stopped because": [race.reason for _, race, _ in rows],
    }
    return table_of("races", "Races. All were run on training problems.", columns) if rows else None


def _budgets(manifest: Manifest) -> str:
    budgets = list(manifest.budgets.values())
    if len(set(budgets)) == 1:
        return counted(budgets[0], "evaluation")
    return f"{listed((f'{budget:,}' for budget in budgets), _ALL)} evaluations"


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "functions 1–5, 8"."""
    runs = [
        [number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    ]
    ranges = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{noun}{'s' * (len(numbers) > 1)} {ranges}"

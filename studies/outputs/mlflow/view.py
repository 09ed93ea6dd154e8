"""The view that each experiment opens on, and the notes that explain it."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ....platform.digests import digest
from ...analysis.bills import COSTS, bills, was_prepared_by_calls
from ...analysis.wording import heading
from ...results.manifest import Manifest
from ...results.races import found_rules, tuning_races
from ...results.results import Results
from .curves import ERROR, best_key, in_dimension, knob_keys, on_log_scale
from .rules import TRAINING_SCORE

_LONGEST_TAG = 20_000
_MOST_DIMENSIONS = 6
_MOST_CHARTS = (100, 24, 12, 6, 3, 1, 0)
"""In a section. MLflow limits the length of a view, so these are tried in turn."""
Sections = dict[str, list[dict[str, Any]]]

RUNS_NOTE = (
    "One run for each optimisation run. Edit the search to see another problem. Steps are evaluations. The tag "
    "`evosteer.trajectories` names the table that holds a run's complete trajectory, and a model's run has a "
    "trace with its prompts and replies."
)
TUNING_NOTE = (
    "One run for each candidate, winners first. Clear the search to see the races, each with its picture and its "
    "Optuna journal."
)
COMPARISON_NOTE = (
    "One run for each controller. Steps are evaluations. `log10_error` is the mean over the problems, and a "
    "knob's curve its mean over the runs. The artifacts hold all trajectories and model calls."
)


def comparison_view(results: Results) -> str:
    manifest, runs = results.manifest, results.runs
    scores = ["mean_rank", "mean_log_error" if _has_errors(results) else "rating"]
    found = found_rules(manifest).values()
    if (bills(results)["cost_usd"] > 0).any():
        scores.append("cost_usd")
    elif _has_errors(results):
        scores.append("rating")
    if results.missing:
        scores.append("missing_runs")
    if runs["fallbacks"].to_numpy().any():
        scores.append("fallbacks")
    costs = COSTS if any(map(was_prepared_by_calls, manifest.entries)) else ["cost_usd"]
    columns = [f"metrics.`{key}`" for key in dict.fromkeys([*scores, "rating", *costs, "fallbacks"])]
    views = []
    for count in range(min(len(manifest.dimensions), _MOST_DIMENSIONS), 0, -1):
        names = [partial(in_dimension, dimension=dimension) for dimension in manifest.dimensions[:count]]
        curves = _curves(results, names, one_problem=len(manifest.functions) == 1)
        views.append(curves | {"Scores": [*curves.get("Scores", ()), *map(_bar, scores)]})
        if found:
            views[-1]["Rules' scores by training runs"] = [_line(TRAINING_SCORE, "linear")]
    return _fitted("Compare", views, len(manifest.entries), "metrics.`mean_rank`", columns)


def runs_view(results: Results) -> str:
    """Every controller on the first problem. With a wider search, first repetitions come first."""
    manifest = results.manifest
    case = {"function": manifest.functions[0], "dimension": manifest.dimensions[0]}
    case |= {"instance": manifest.instances[0], "repetition": 0}
    search = " and ".join(f"params.{name} = '{number}'" for name, number in case.items())
    columns = [f"metrics.`{key}`" for key in ("best", "error", "failures", "cost_usd", "fallbacks")]
    sections = _curves(results, [str], one_problem=True)
    return _fitted("One problem", [sections], len(manifest.entries), "params.`repetition`", columns, search)


def tuning_view(manifest: Manifest) -> str:
    races = [race for _, race, _ in tuning_races(manifest)]
    tuned = [f"tuned.{name}" for name in dict.fromkeys(name for race in races for name in race.best)]
    columns = [f"params.`{name}`" for name in ("outcome", *tuned)]
    columns += [f"metrics.`{name}`" for name in ("place", "blocks", "mean_rank", "mean_score")]
    lasted = {"key": "blocks", "type": "METRIC"}
    points = [{"type": "SCATTER", "xaxis": {"key": key, "type": "PARAM"}, "yaxis": lasted} for key in tuned]
    sections = {"How long each value lasted": points, "Blocks raced": [_bar("blocks")]}
    candidates = sum(len(race.candidates) for race in races)
    return _fitted("Candidates", [sections], candidates, "metrics.`place`", columns, "params.role = 'candidate'")


def _has_errors(results: Results) -> bool:
    return not results.runs["error"].isna().to_numpy().all() or results.runs.empty


def _curves(results: Results, names: Sequence[Callable[[str], str]], one_problem: bool) -> Sections:
    """Each of `names` turns a curve's key into that of one chart."""
    knobs, curves, levels = results.manifest.knobs, {}, {}
    scale = "log" if all(map(on_log_scale, knobs)) else "linear"
    if _has_errors(results) or one_problem:
        curves["Progress"] = [
            _line(name(ERROR if _has_errors(results) else best_key(results.manifest)), scale) for name in names
        ]
    for knob in knobs:
        y_scale = "log" if on_log_scale(knob) else "linear"
        charts = [_line(name(key), scale, y_scale) for name in names for key in knob_keys(knob)]
        if knob.kind == "real":
            curves.setdefault(heading(knob), []).extend(charts)
        else:
            levels[f"{heading(knob)} use"] = charts
    if len(names) == 1:
        curves = {"Curves": [chart for charts in curves.values() for chart in charts]}
    return curves | levels


def _fitted(
    name: str, choices: Sequence[Sections], runs: int, order: str, columns: Sequence[str], search: str = ""
) -> str:
    """The value of `VIEW_TAG`, with the first of `choices` that fits, or else the beginnings of the last."""
    state = {"searchFilter": search, "orderByKey": order, "orderByAsc": True, "runsHiddenMode": "SHOW_ALL"}
    state |= {"isAccordionReordered": True, "selectedColumns": columns[:50]}
    cut = [{title: charts[:most] for title, charts in choices[-1].items()} for most in _MOST_CHARTS]
    states = (json.dumps(state | _layout(sections, runs)) for sections in [*choices, *cut])
    about = {"name": name, "createdAt": 1, "updatedAt": 1, "runs": runs}
    views = (json.dumps(about | {"digest": digest(text), "state": text}) for text in states)
    return next(view for view in views if len(view) <= _LONGEST_TAG)


def _layout(sections: Sections, runs: int) -> dict[str, Any]:
    shared = {"deleted": False, "isGenerated": False, "runsCountToCompare": max(runs, 100)}
    return {
        "compareRunSections": [
            {"uuid": name, "name": name, "display": True, "isReordered": True, "columns": _columns(len(charts))}
            for name, charts in sections.items()
            if charts
        ],
        "compareRunCharts": [
            {"uuid": f"{name} {number}", "metricSectionId": name, **chart, **shared}
            for name, charts in sections.items()
            for number, chart in enumerate(charts)
        ],
    }


def _columns(charts: int) -> int:
    return 2 if charts % 4 == 0 else min(charts, 3)


def _bar(key: str) -> dict[str, Any]:
    return {"type": "BAR", "metricKey": key}


def _line(key: str, x_scale: str, y_scale: str = "linear") -> dict[str, Any]:
    axes = {"xAxisKey": "step", "xAxisScaleType": x_scale, "yAxisKey": "metric", "scaleType": y_scale}
    unused = {"lineSmoothness": 0, "selectedXAxisMetricKey": "", "yAxisExpressions": [], "range": {}}
    return {"type": "LINE", "metricKey": key, **axes, **unused}

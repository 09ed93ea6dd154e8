"""The report's tables of results."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...analysis.factors import transform_groups
from ...analysis.glicko import ratings
from ...analysis.imported import beside_imported
from ...analysis.ranking import running_times
from ...analysis.tables import Table, as_number, table_of
from ...analysis.wording import NOTHING, counted, number, p_value, plain, points, ratio
from .reported import ReportedStudy

_SHARE, _COUNT, _TWO_PLACES = as_number(".0%"), as_number(), as_number(".2f")


def contrasts(rows: pd.DataFrame, name: str, caption: str) -> Table:
    columns: dict[str, Any] = {"First": rows["first"], "Second": rows["second"]}
    if rows["dimension"].notna().to_numpy().any():
        columns["Dimension"] = rows["dimension"], _COUNT
    columns |= _effect_columns(rows)
    columns |= {"p": (rows["p"], p_value), "Holm's p": (rows["p_holm"], p_value), "Outcome": rows["outcome"]}
    return table_of(name, caption, columns | {"Role": rows["role"]})


def pairs(study: ReportedStudy, rows: pd.DataFrame) -> Table:
    columns: dict[str, Any] = {"First": rows["first"], "Second": rows["second"], "Won": (rows["won"], _SHARE)}
    caption = "Each pair alone. The share of paired runs that the first wins against the second"
    if (scale := study.evidence.scale) != "wins":
        columns[f"{scale.capitalize()} ratio"] = 10 ** -rows["gap"].clip(-308, 308), ratio
        caption += f", and the geometric mean of its {scale} over the second's"
    return table_of(
        "pairs",
        f"{caption}. These only describe: a few functions can dominate them, and the verdict does not use them.",
        columns,
    )


def factors(effects: pd.DataFrame) -> Table:
    columns: dict[str, Any] = {"Family": effects["family"], "Factor": effects["factor"], "Level": effects["level"]}
    columns |= {"Mean rank": (effects["mean_rank"], _TWO_PLACES), **_effect_columns(effects)}
    caption = (
        "Levels. Each level's lead in win rate over the factor's first level, in percentage points. The "
        "intervals are not corrected for multiple comparisons."
    )
    return table_of("factors", caption, columns)


def _effect_columns(rows: pd.DataFrame) -> dict[str, Any]:
    headings = {"effect": "Lead", "low": "95% from", "high": "to"}
    return {text: (100 * rows[name], lambda size: points(size / 100)) for name, text in headings.items()}


def win_matrix(study: ReportedStudy) -> Table:
    order = study.labels_by_rank
    won = 100 * np.array([[study.evidence.won(row, column) for column in order] for row in order])
    np.fill_diagonal(won, np.nan)
    shares = pd.DataFrame(won, columns=[str(place + 1) for place in range(len(order))])
    columns = {"#": shares.columns, "Controller": order, **{place: (shares[place], _COUNT) for place in shares}}
    caption = "Win matrix. The percentage of paired runs that the row wins against the column. A tie counts half."
    return table_of("win-matrix", caption, columns, shares / 50 - 1)


def glicko(study: ReportedStudy, dimension: int) -> Table:
    table = ratings(study.comparison, dimension)
    formats = {"rating": as_number(".0f"), "deviation": as_number(".1f"), "volatility": as_number(".4f")}
    columns = {str(name).capitalize(): (values, formats.get(str(name), _COUNT)) for name, values in table.items()}
    return table_of(
        f"glicko-{dimension}d",
        f"Glicko-2 ratings in {dimension}-D. The deviation is not a confidence interval.",
        {"Controller": table.index, **columns},
    )


def ranks_by_group(study: ReportedStudy) -> Table | None:
    comparison = study.comparison
    ranks, classes = comparison.ranks[comparison.order], comparison.classes
    groups = {
        f"{d}-D": ranks.xs(d, level="dimension") for d in comparison.dimensions if len(comparison.dimensions) > 1
    }
    groups |= {name.capitalize(): ranks.loc[functions] for name, functions in classes.items() if len(classes) > 1}
    if not groups:
        return None
    means = pd.DataFrame({name: np.mean(group.to_numpy(), axis=0) for name, group in groups.items()})
    columns = {"Controller": comparison.order, **{name: (means[name], _TWO_PLACES) for name in groups}}
    shades = 1 - 2 * (means - 1) / (len(comparison.order) - 1)
    return table_of(
        "ranks-by-class", "Where each does well. Mean rank by dimension and by class of function.", columns, shades
    )


def anytime(study: ReportedStudy) -> Table:
    order, columns = study.comparison.order, {}
    times = running_times(study.comparison.runs, ["dimension", "controller"])
    for dimension, solved in times["solved"].groupby("dimension"):
        curves = study.curves[int(str(dimension))]
        columns[f"Area {dimension}-D"] = [np.mean(curves[label].areas) for label in order], as_number(".3f")
        columns[f"Solved {dimension}-D"] = solved.droplevel("dimension")[order], _SHARE
    caption = (
        "Anytime performance. The area over the convergence curve (0 to 1, larger is better), and the share of "
        f"runs that reached {_goal(study)}."
    )
    return table_of(
        "anytime", caption, {"Controller": order, **dict(sorted(columns.items(), key=lambda c: c[0][0]))}
    )


def expected_running_times(study: ReportedStudy) -> list[Table]:
    """For each dimension, the functions that any controller solved."""
    order, tables = study.comparison.order, []
    times = running_times(study.comparison.runs, ["dimension", "controller", "function"])["ert"]
    for dimension, within in times.groupby("dimension"):
        ert = within.droplevel("dimension").unstack().loc[order]
        solved = {
            f"f{function}": (column, _COUNT) for function, column in ert.items() if np.isfinite(column).any()
        }
        caption = (
            f"Expected running time in {dimension}-D. ERT: all evaluations spent, divided by the number of runs "
            f"that reached {_goal(study)}. Functions that no run solved are left out."
        )
        if solved:
            tables.append(table_of(f"ert-{dimension}d", caption, {"Controller": order, **solved}))
    return tables


def time_to_optimum(study: ReportedStudy) -> Table:
    """For a study of one function in one dimension, whose runs stop at the target."""
    generations, evaluations = _of_solved_runs(study, "generations"), _of_solved_runs(study, "hit")
    columns = {
        "Controller": study.comparison.order,
        "Solved": (evaluations["solved"], _SHARE),
        "Generations": (generations["mean"], _COUNT),
        "SD of generations": (generations["std"], _COUNT),
        "Evaluations": (evaluations["mean"], _COUNT),
        "SD of evaluations": (evaluations["std"], _COUNT),
    }
    return table_of("time-to-optimum", f"Time to {_goal(study)}. Means over the runs that reached it.", columns)


def _goal(study: ReportedStudy) -> str:
    """What a run must reach to count as solved."""
    manifest = study.manifest
    exact = not manifest.target and (manifest.problems.binary or not manifest.solved_within)
    return "the optimum" if exact else f"an error of {plain(manifest.solved_within)}"


def _of_solved_runs(study: ReportedStudy, column: str) -> pd.DataFrame:
    """By rank: the share of its runs `solved`, and the column's `mean` and `std` in those."""
    solved = study.comparison.by_case("hit").notna()[study.comparison.order]
    values = study.comparison.by_case(column)[study.comparison.order].where(solved)
    return pd.DataFrame({"solved": solved.mean(), "mean": values.mean(), "std": values.std()})


def invariance(study: ReportedStudy) -> Table | None:
    groups = transform_groups(study.comparison)
    if not groups:
        return None
    names = {"none": "F", "log": "log F", "exp": "exp F", "square": "F squared"}
    columns: dict[str, Any] = {"Controller": list(groups)}
    cells = {label: _spread(row) for label, row in _of_solved_runs(study, "generations").iterrows()}
    for transform in (name for name in names if any(name in group for group in groups.values())):
        columns[names[transform]] = [cells.get(group.get(transform), NOTHING) for group in groups.values()], str
    columns["Same path"] = ["yes" if _same_path(study, group) else "no" for group in groups.values()]
    caption = (
        "Invariance. Generations (mean ± standard deviation) when a controller sees the fitness F transformed. "
        "“Same path” means that every run made the same choices under every transform."
    )
    return table_of("invariance", caption, columns)


def _spread(row: Any) -> str:
    if not row["solved"]:
        return "unsolved"
    share = f" ({row['solved']:.0%} solved)" if row["solved"] < 1 else ""
    return f"{number(row['mean'])} ± {number(row['std'])}{share}"


def _same_path(study: ReportedStudy, group: Mapping[str, str]) -> bool:
    return all(
        len({curves[label].paths.digest() for label in group.values()}) == 1 for curves in study.curves.values()
    )


def imported(study: ReportedStudy, label: str, name: str) -> Table | None:
    table = beside_imported(study.comparison, label)
    if table.empty:
        return None
    columns = {
        "Controller": table.index,
        "Runs": (table["runs"], _COUNT),
        "Mean log error": (table["mean_log_error"], _TWO_PLACES),
        "Won against it": (table["won"].where(table.index != label), _SHARE),
    }
    caption = (
        f"Beside {label}. At this study's budget, on the {counted(table.at[label, 'problems'], 'problem')} "
        "that both ran. Its runs are not paired with ours, so wins are over all pairs of runs, and are not tested."
    )
    return table_of(name, caption, columns)

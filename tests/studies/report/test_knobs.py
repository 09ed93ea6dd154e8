"""Every steered knob is drawn, in the report and in MLflow, whatever the algorithm."""

import json
from typing import ClassVar

import numpy as np
import pytest

from evosteer.studies.outputs.mlflow.view import comparison_view
from evosteer.studies.outputs.report.paper import figures
from evosteer.studies.results.tables import read_table
from evosteer.tracking.mlflow.links import VIEW_TAG
from tests.studies.publishing.support import Mlflow, publish
from tests.support import run, study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
SHAPES = [f"shape {number}" for number in range(7)] + ["a+b", "a=b"]


class Cloud:
    """Samples around its best point, in generations that grow."""

    knobs: ClassVar = {
        "drift": {"low": -1, "high": 1},
        "spread": {"low": 0.01, "high": 2, "log": True},
        "shape": SHAPES,
    }

    def __init__(self, start, rng):
        self.best, self.cost, self.rng, self.size = start, np.inf, rng, 2

    def ask(self, drift, spread, shape):
        self.size += 1
        self.points = self.best + spread * self.rng.normal(drift, 1, (self.size, len(self.best)))
        return self.points

    def tell(self, costs):
        if costs.min() < self.cost:
            self.best, self.cost = self.points[costs.argmin()], costs.min()


class Bits:
    knobs: ClassVar = {"operator": ["few", "many"], **{f"k{k}": list(range(32)) for k in range(3)}}

    def __init__(self, dimension, rng):
        self.dimension, self.rng = dimension, rng

    def ask(self, operator, k0, k1, k2):
        return self.rng.random((3, self.dimension)) < 0.5

    def tell(self, costs):
        pass


def test_a_users_knobs_in_generations_of_changing_size():
    fixed = {"value": {"drift": -0.25, "spread": 0.5, "shape": "a=b"}}
    tables = study(algorithm={"type": Cloud}, controllers={"constant": fixed, "uniform": {}}, budget=100)
    results, mlflow = publish(tables).results, Mlflow()
    drawn, means = figures(results), mlflow.runs("small")
    for name, value, scale in ("drift", -0.25, "linear"), ("spread", 0.5, "log"):
        [axes] = drawn[f"knob-{name}"].axes
        evaluations, values = axes.lines[0].get_data()
        assert (axes.get_yscale(), evaluations[0], evaluations[-1]) == (scale, 1, 100)
        assert values == pytest.approx(value)
        assert mlflow.curve(means["uniform"], f"2-D/knob/{name}") == pytest.approx(axes.lines[1].get_xydata())
    assert [text.get_text() for text in drawn["knob-shape"].legends[0].texts] == SHAPES
    assert len({tuple(area.get_facecolor()[0]) for area in drawn["knob-shape"].axes[0].collections}) == len(SHAPES)

    steps, shares = np.array(mlflow.curve(means["uniform"], "2-D/share/shape/9 a_b")).T
    made = read_table(results.only(["uniform"]), "trajectories")["a=b"].sum()
    assert 4 * np.diff(steps, prepend=0) @ shares == pytest.approx(made)
    view = mlflow.client.get_experiment_by_name("small").tags[VIEW_TAG]
    charts = {chart["metricKey"] for chart in json.loads(json.loads(view)["state"])["compareRunCharts"]}
    assert {key for key in means["uniform"].data.metrics if key.startswith("2-D/")} <= charts

    single, record = mlflow.runs("small/runs")["uniform f1 2-D i1 r0"], next(results.records("uniform", 2))
    rows = zip(record.trajectory.evaluations, record.trajectory.knobs["drift"], strict=True)
    assert mlflow.curve(single, "knob/drift") == list(rows)
    assert mlflow.curve(single, "log10_error")[0] == (1, pytest.approx(np.log10(record.first - record.optimum)))
    assert json.loads(single.data.params["best_x"]) == record.best_point.tolist()
    assert single.data.metrics["failures"] == 0


def test_des_knobs_begin_after_the_first_population():
    algorithm = {"type": "de", "population": 10, "steer": ["F", "CR"]}
    drawn = figures(run(study(algorithm=algorithm, controllers={"uniform": {}}, budget=50)).results)
    assert [drawn[name].axes[0].lines[0].get_xdata()[0] for name in ("knob-F", "knob-CR")] == [11, 11]
    assert "operator-use" not in drawn


def test_a_users_operators_on_onemax_have_no_oracle_and_many_levels_fit_the_view():
    problems = {"suite": "pbo", "functions": 1, "dimensions": 20}
    results = run(study(algorithm={"type": Bits}, problems=problems, controllers={"constant": {}})).results
    figure = figures(results)["operator-use"]
    assert [axes.get_title() for axes in figure.axes] == ["constant"]
    assert figure.get_supxlabel() == "Share of the run elapsed"
    assert "share/k2/0" in comparison_view(results)


def test_a_line_that_a_user_adds_lands_at_its_value():
    results = run(study()).results
    [axes] = figures(results)["convergence"].axes
    final = results.runs.loc[results.runs["controller"] == "constant", "log_error"].mean()
    assert (axes.get_yscale(), axes.lines[0].get_ydata()[-1]) == ("log", pytest.approx(10**final))

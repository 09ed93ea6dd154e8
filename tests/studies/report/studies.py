"""Studies whose reports are hard to get right."""

import math

from evosteer.studies.analysis.tables import Table
from evosteer.studies.exchange.importing import import_results
from evosteer.studies.exchange.ioh_export import export_ioh
from evosteer.studies.outputs.report.contents import sections, unfolded
from evosteer.studies.outputs.report.reported import ReportedStudy
from evosteer.studies.results.results import Results
from testbed.made_up import as_model, with_some_runs
from tests.support import run, study

MARKUP = [
    "<script>alert(1)</script><b>",
    r"$\frac{1$ \input{x} 50% & _a^b #",
    '=HYPERLINK("x",[bold]y[/])',
    "_{{ 7 * 7 }} 控制器",
]
ONE_PROBLEM = {"functions": 1, "dimensions": 2}


def tables(results):
    """The report's, by name."""
    return {part.name: part for part in unfolded(sections(ReportedStudy(results))) if isinstance(part, Table)}


def own(objective, **problem):
    return run(study(problems={"objective": objective, "bounds": [-5, 5], "dimensions": 2, **problem})).results


def full_of_markup():
    controllers = {label: {"type": "constant", "value": 0.1 * (k + 1)} for k, label in enumerate(MARKUP)}
    results = run(study(name="a&b'$x$", repetitions=6, problems=ONE_PROBLEM, controllers=controllers)).results
    return as_model(results, MARKUP[0], ["ok", "ok", "unparsed"], text="</pre>" + " ".join(MARKUP) + "\ud83d")


def twenty_five():
    factors = {"factor": [1.1, 1.2, 1.5, 2], "initial": [0.01, 0.1, 0.3, 1, 2]}
    long = "a controller with a very long name " * 5
    controllers = {"one-fifth": {"vary": factors}, "constant": {}, "uniform": {}, "decay": {}, "dmab": {}}
    controllers[long.strip()] = {"type": "auc-bandit"}
    problems = {"functions": "1-12", "dimensions": [2, 5, 10]}
    return as_model(run(study(problems=problems, controllers=controllers)).results, "dmab")


def fourteen_with_long_labels(functions="1-24", dimensions=(2, 10)):
    factors = {"credit": ["extreme", "average"], "normalise": [True, False], "W": [10, 50, 500]}
    controllers = {"dynamic-multi-armed-bandit": {"type": "dmab", "vary": factors}}
    controllers["the-one-fifth-rule-of-Rechenberg-with-a-tuned-factor-and-start"] = {"type": "one-fifth"}
    controllers["a step that never changes, chosen by a race on training runs"] = {"type": "constant"}
    if functions != 1:
        controllers[list(controllers)[-1]]["tune"] = {"value": [0.001, 0.1, 1]}
    problems = {"functions": functions, "dimensions": dimensions}
    results = run(study(budget=300, problems=problems, controllers=controllers)).results
    return as_model(results, list(controllers)[1], ["ok", "ok", "unparsed"])


def with_an_import():
    other = run(study(name="other", seed=1, budget=200, problems=ONE_PROBLEM, controllers={"decay": {}})).results
    results = run(study()).results
    export_ioh(other, results.store.root.parent / "exported")
    import_results(results.store.root.parent / "exported", results.store, "small")
    return Results.load(results.store, "small")


def invariance():
    bandit = {"type": "auc-bandit", "vary": {"transform": ["none", "exp"]}}
    controllers = {"f-auc": bandit | {"credit": "f-auc"}, "dmab": {}, "seen": {"type": "dmab", "transform": "log"}}
    algorithm = {"type": "ea", "offspring": 5, "start": "zeros", "operators": ["1-bit", "5-bit"]}
    problems = {"functions": 1, "dimensions": 60}
    return run(
        study(algorithm=algorithm, problems=problems, controllers=controllers, budget=5000, target=0)
    ).results


def inside_the_first_population():
    controllers = {"uniform": {}, "dmab": {}}
    return run(study(algorithm={"type": "de"}, problems=ONE_PROBLEM, controllers=controllers)).results.at(7)


def partly_without_an_optimum():
    problems = {"functions": [2, 18], "dimensions": 16}
    return run(study(algorithm={"type": "ea"}, problems=problems, controllers={"uniform": {}, "mab": {}})).results


def with_nothing_in_common():
    results = with_some_runs(run(study()).results, "constant", lambda case: case.function == 1)
    return with_some_runs(results, "one-fifth", lambda case: case.function == 2)


EDGES = {
    "one run": lambda: (
        run(study(budget=1, repetitions=1, problems=ONE_PROBLEM, controllers={"decay": {}})).results
    ),
    "flat": lambda: own(lambda x: 1.0, optimum=0),
    "solved at once": lambda: own(lambda x: 0.0, optimum=0),
    "hardly ever finite": lambda: own(lambda x: 1.0 if x[0] < -4.9 else math.nan, optimum=0),
    "often infinite, no optimum": lambda: own(lambda x: math.inf if x[0] > -3 else x[1], maximise=True),
    "the largest floats": lambda: own(lambda x: 1.7e308 * math.tanh(x[0])),
    "partly without an optimum": partly_without_an_optimum,
    "inside the first population": inside_the_first_population,
    "nothing in common": with_nothing_in_common,
    "only a failed model": lambda: as_model(run(study(controllers={"decay": {}})).results, "decay", ["refused"]),
}

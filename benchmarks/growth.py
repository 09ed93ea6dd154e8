"""Each family beside its objective and its `--dry-run`; each direction and command beside a tenth its size."""

import runpy
import shutil
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import ioh
import numpy as np

from evosteer.studies.api import Result, Study, verify_bundle
from testbed.processes import PLATFORM

from . import peers
from .measure import command, run_command, seconds, show

Tables = dict[str, Any]
_OWN_CODE = """
class Cloud:
    knobs = {"spread": {"low": 0.01, "high": 2}}
    def __init__(self, start, rng): self.centre, self.rng = start, rng
    def ask(self, spread, **others):
        self.points = self.rng.normal(self.centre, spread, (20, len(self.centre)))
        return self.points
    def tell(self, costs): self.centre = self.points[costs.argmin()]
class Knobs2(Cloud): knobs = Cloud.knobs | {"k": ["a", "b"]}
class Knobs20(Cloud): knobs = Cloud.knobs | {f"k{k}": ["a", "b"] for k in range(19)}
class Shrink:
    sigma = 1.0
    def choose(self): return self.sigma
    def observe(self, parent, child): self.sigma *= 0.9999
def bowl(x): return x @ x
def noisy(x, rng): return x @ x + rng.normal()
def slow(x): return x @ x + 0 * sum(range(100_000))
"""
_F_AND_CR = {"type": "de", "steer": ["F", "CR"]}


def study(algorithm: Any = "es", controller: Any = "constant", budget: int = 1000, **changes: Any) -> Tables:
    """Of `changes`, those that are no top-level keys go to `[problems]`."""
    tables: Tables = {"name": "s", "budget": budget, "repetitions": changes.pop("repetitions", 5)}
    for key, given in ("algorithm", algorithm), ("controllers", controller):
        tables[key] = {"type": given} if isinstance(given, str) else given
    problems = {"dimensions": 10} | ({"bounds": [-5, 5]} if "objective" in changes else {}) | changes
    return tables | {"controllers": {"c": tables["controllers"]}, "problems": problems}


def formula(lines: int) -> Tables:
    chain = (f"a{k + 1} = 0.5 * a{k} + tanh(success_rate)" for k in range(lines))
    return {"type": "formula", "rule": "\n".join(["a0 = improved", *chain, f"sigma = 0.01 + a{lines}"])}


def levels(key: str, count: int) -> Tables:
    return {"type": "one-fifth", key: {"initial": np.geomspace(0.01, 1, count).tolist()}}


FAMILIES = {
    "es, one-fifth": study("es", "one-fifth", 10_000),
    "es, auc-bandit": study("es", "auc-bandit", 10_000),
    "es, formula": study("es", formula(3), 10_000),
    "es, a user's class": study("es", "own.py:Shrink", 10_000),
    "es, one-fifth, on ma-bbob": study("es", "one-fifth", 3000, suite="ma-bbob"),
    "ea, dmab, on pbo": study("ea", "dmab", 10_000, functions="1-17", dimensions=100),
    "de, shade": study(_F_AND_CR, "shade", 10_000),
    "de, lookahead (11 calls an evaluation)": study(_F_AND_CR, "lookahead"),
    "cma-es, csa": study("cma-es", "csa", 10_000),
    "a user's algorithm, dmab": study("own.py:Cloud", "dmab", 5000),
    "a user's objective": study(repetitions=300, objective="own.py:bowl"),
    "a noisy objective": study(repetitions=100, objective="own.py:noisy", noisy=True),
    "a slow objective": study(budget=300, objective="own.py:slow"),
    "a race over ranges": study("es", {"type": "one-fifth", "tune": {"factor": {"low": 1.1, "high": 3}}}, 300),
    "training a rule": study("es", {"type": "learned", "runs": 4000}, 300),
}
DIRECTIONS: dict[str, tuple[int, Callable[[int], Tables]]] = {
    "budget": (1000, lambda n: study("cma-es", "msr", n)),
    "repetitions": (5, lambda n: study(_F_AND_CR, "jade", repetitions=n)),
    "dimension (ioh's cost is quadratic)": (10, lambda n: study("cma-es", "csa", dimensions=n, repetitions=2)),
    "population": (100, lambda n: study(_F_AND_CR | {"population": n}, "jde", 5000)),
    "controllers": (10, lambda n: study("es", levels("vary", n), 200, repetitions=1)),
    "functions": (24, lambda n: study(suite="ma-bbob", functions=f"1-{n}", dimensions=5, repetitions=2)),
    "instances": (5, lambda n: study("de", "dmab", instances=f"1-{n}", repetitions=1)),
    "objectives": (20, lambda n: study(budget=200, objective=["own.py:bowl"] * n)),
    "knobs": (2, lambda n: study(f"own.py:Knobs{n}")),
    "operators": (10, lambda n: study(flips(n), "auc-bandit", 10_000, functions=2, dimensions=100)),
    "lines of a formula": (40, lambda n: study("es", formula(n))),
    "candidates in a grid": (50, lambda n: study("es", levels("tune", n), 100, repetitions=1)),
}
COMMANDS: dict[str, Callable[[Result], Any]] = {
    "run study.toml --dry-run": lambda _: Study.load("study.toml").estimate(),
    "run study.toml": lambda _: Study.load("study.toml").run(quiet=True),
    "report s": lambda result: result.write_report("report.html"),
    "report s --at 500 --out view.html": lambda result: result.at(500).write_report("view.html"),
    "report s --paper paper": lambda result: result.write_paper("paper"),
    "export s --table trajectories --out t.parquet": lambda result: result.export("trajectories", "t.parquet"),
    "bundle s --out s.zip": lambda result: result.bundle("api.zip"),
    "verify s.zip --jobs 1": lambda _: verify_bundle("api.zip", jobs=1),
}


def flips(operators: int) -> Tables:
    return {"type": "ea", "operators": [f"{k + 1}-bit" for k in range(operators)]}


def bare_seconds(problems: Tables) -> float:
    """One evaluation of the study's problems, in their quickest form."""
    rng, n = np.random.default_rng(0), problems["dimensions"]
    points = rng.uniform(-5, 5, (200, n))
    if name := problems.get("objective"):
        function, noise = runpy.run_path("own.py")[name.partition(":")[2]], [rng] if "noisy" in problems else []
        return seconds(lambda: [function(point, *noise) for point in points], repeats=2) / len(points)
    if "functions" in problems:
        points = (points > 0).astype(np.uint8)
        functions: list[Any] = [ioh.get_problem(f, 1, n, ioh.ProblemClass.PBO) for f in range(1, 18)]
    else:
        build = ioh.problem.ManyAffine if "suite" in problems else peers.bbob  # pyright: ignore[reportAttributeAccessIssue]
        functions = [build(f, n) for f in peers.FUNCTIONS]
    return seconds(lambda: [each(points.data) for each in functions], repeats=5) / len(functions) / len(points)


def api_seconds(tables: Tables) -> float:
    """Computed and recorded on one core."""
    with tempfile.TemporaryDirectory() as store:
        return seconds(lambda: Study(**tables).run(store, jobs=1, report=False, publish=False, quiet=True))


def families() -> None:
    print("Over the bare objective: the API, the whole command. The dry run over that command: time, disk.")
    for name, tables in FAMILIES.items():
        api_seconds(tables | {"budget": 120, "repetitions": 1})  # loads the kernels
        estimate = Study(**tables).estimate(jobs=1)
        bare = estimate["evaluations"] * bare_seconds(tables["problems"])
        api, whole = api_seconds(tables), run_command(tables, Path.cwd(), "--jobs", "1").seconds
        disk = sum(path.stat().st_size for path in Path("mlruns").rglob("*") if path.is_file())
        shutil.rmtree("mlruns")
        ratios = api / bare, whole / bare, estimate["seconds"] / whole, estimate["disk_bytes"] / disk
        show(name, "{:5.1f} {:5.1f}   {:5.2f} {:5.2f}".format(*ratios))


def directions() -> None:
    print("\nTen times the size, over the size: the API.")
    for name, (size, tables) in DIRECTIONS.items():
        small, large = min(api_seconds(tables(size)) for _ in range(2)), api_seconds(tables(10 * size))
        show(f"{name}: {size:,} to {10 * size:,}", f"{large / small:5.1f} times {small:.2f} s")


def commands() -> None:
    print("\n4,800 runs over 480: the command's time and memory, and the API's time.")
    measured = []
    for repetitions in 5, 50:
        folder, tables = Path(f"times-{repetitions}").resolve(), study("es", levels("vary", 4))
        usages = {"run, on an empty store": run_command(tables | {"repetitions": repetitions}, folder, "-j", "1")}
        with chdir(folder):
            api = {}
            for words, call in COMMANDS.items():
                usages[words] = command(PLATFORM, "study", *words.split())
                api[words] = seconds(partial(call, Result.load("s")))
            usages["delete s --yes"] = command(PLATFORM, "study", "delete", "s", "--yes")
        measured.append((usages, api))
    (small, small_api), (large, large_api) = measured
    for words, usage in small.items():
        figure = f"{large[words].seconds / usage.seconds:5.1f} times {usage.seconds:.1f} s"
        figure += f", {large[words].largest_mb:4.0f} MB over {usage.largest_mb:3.0f}"
        if words in small_api:
            figure += f"; {large_api[words] / small_api[words]:4.1f} times {small_api[words]:.2f} s"
        show(words, figure)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        Path("own.py").write_text(_OWN_CODE)
        families()
        directions()
        commands()

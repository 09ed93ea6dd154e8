"""Stored runs of users' code are reused only while the code gives what it gave."""

import json
import os
import shutil
import site
import sqlite3
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from evosteer.platform import attempt
from evosteer.platform.errors import InputError
from evosteer.platform.user_code import hangs, libraries
from evosteer.studies.api import Result, Study, verify_bundle
from evosteer.studies.exchange.bundles import write_bundle
from evosteer.tracking.store import Store
from testbed.model_server import ModelServer
from tests.support import assert_same_tables, platform, run, study, wait_until, write_study

HEAD = "import os, pathlib, numpy as np\nHERE = pathlib.Path(__file__).parent\n"
READS = "def f(x):\n    return float(x @ x) + float((HERE / 'k.txt').read_text())\n"
RULE = """
class Rule:
    def __init__(self, weights="k.txt", scale=1.0):
        self.step = scale * float(np.loadtxt(weights))
    def choose(self):
        return self.step
    def observe(self, parent, child):
        pass
"""
WALK = """
class Walk:
    knobs = {"step": {"low": 0.1, "high": 1}}
    def __init__(self, start, rng):
        self.x, self.rng = start, rng
    def ask(self, step):
        return [self.x + step * float(np.loadtxt("k.txt")) * self.rng.normal(size=len(self.x))]
    def tell(self, costs):
        pass
"""
SHRINK = """
def shrink(objective, start):
    for k in range(9):
        objective(start / (1 + k * float(np.loadtxt("k.txt"))))
"""


def own(code=None, **tables):
    if code is not None:
        Path("mine.py").write_text(HEAD + code)
    problems = {"objective": "mine.py:f", "bounds": [-5, 5], "dimensions": 2}
    return study(**{"budget": 40, "problems": problems} | tables)


def write_k(value):
    Path("k.txt").write_text(str(value))


def computed(tables, **options):
    outcome = run(tables, **options)
    assert outcome.failure is None
    return outcome.runs_computed


@pytest.fixture(autouse=True)
def _data():
    write_k(1)


def test_after_a_data_file_is_edited_the_tables_are_those_of_an_empty_store():
    controllers = {"one-fifth": {}, "constant": {"tune": {"value": [0.01, 0.5]}}}
    tables = own(READS, controllers=controllers, tuning={"first_test": 2, "max_blocks": 2})
    first = run(tables, only=["one-fifth"])
    write_k(100)
    assert_same_tables(run(tables).results, run(tables, "empty").results)
    write_k(1)
    again = run(tables, only=["one-fifth"])
    assert again.runs_computed == 0
    assert_same_tables(again.results, first.results)


@pytest.mark.parametrize(
    ("code", "tables", "affected"),
    [
        (RULE, {"controllers": {"mine": {"type": "mine.py:Rule"}, "constant": {}}}, 4),
        (RULE, {"controllers": {"mine": {"type": "mine.py:Rule", "tune": {"weights": ["a.txt", "k.txt"]}}}}, 4),
        (WALK, {"algorithm": {"type": "mine.py:Walk"}, "controllers": {"constant": {}}}, 4),
        (SHRINK, {"references": {"mine": {"optimizer": "mine.py:shrink"}}}, 4),
    ],
)
def test_each_kind_of_code_is_tied_to_its_data(code, tables, affected):
    Path("mine.py").write_text(HEAD + code)
    Path("a.txt").write_text("0.7")
    tables = study(budget=30, tuning={"first_test": 2, "max_blocks": 2}, **tables)
    assert computed(tables) and not computed(tables)
    write_k(0.3)
    assert computed(tables) == affected


@pytest.mark.parametrize(
    "code",
    [
        "dot = np.array([1, K]).dot\ndef f(x): return dot(x) * (x[0] > 4.99)",
        "def f(x): return f.k * (x[0] > 4.99)\nf.k = K",
        "import pydantic\nclass S(pydantic.BaseModel):\n    k: float = K\ndef f(x): return S().k * (x[0] > 4.99)",
        "import types\nS = types.SimpleNamespace(k=K)\ndef f(x): return S.k * (x[0] > 4.99)",
    ],
)
def test_a_value_counts_however_it_is_held_and_wherever_it_matters(code):
    tables = own(f"K = float(np.loadtxt('k.txt'))\n{code}")
    assert [computed(tables), computed(tables)] == [4, 0]
    write_k(2)
    assert computed(tables) == 4


def test_what_no_reading_finds_is_found_by_its_effect(monkeypatch):
    code = "def f(x): return float(x @ x) + float(os.environ['K'])\n"
    code += RULE.replace("np.loadtxt(weights)", "os.environ['STEP']")
    tables = own(code, controllers={"mine": {"type": "mine.py:Rule"}, "constant": {}})
    counts = []
    for k, step in ("1", "1"), ("1", "2"), ("2", "2"), ("1", "1"):
        monkeypatch.setenv("K", k)
        monkeypatch.setenv("STEP", step)
        counts.append(computed(tables))
    assert counts == [4, 2, 4, 0]


@pytest.mark.parametrize("from_folder", [False, True])
def test_ones_own_installed_package_counts(from_folder, monkeypatch, tmp_path):
    packages = tmp_path / "site"
    (packages / "lab-1.dist-info").mkdir(parents=True)
    if from_folder:
        (packages / "lab-1.dist-info/direct_url.json").write_text('{"url": "file:///lab", "dir_info": {}}')
        (packages / "lab-1.dist-info/RECORD").write_text("lab.py,,")
    monkeypatch.syspath_prepend(packages)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(libraries, "_SITE_FOLDERS", (*site.getsitepackages(), str(packages)))
    monkeypatch.setattr(libraries, "_LIBRARY_FOLDERS", (*libraries._LIBRARY_FOLDERS, str(packages)))
    tables, counts = own("import lab\ndef f(x): return lab.cost(x)"), []
    for k in 1, 1, 2:
        (packages / "lab.py").write_text(f"def cost(x): return {k} * (x[0] > {4.99 if from_folder else -9})")
        counts.append(computed(tables))
        del sys.modules["lab"]
    assert counts == [4, 0, 4]


def test_a_file_that_only_the_runs_open_counts_and_is_bundled():
    tables = own("def f(x): return float(x @ x) + (float(np.loadtxt(HERE / 'k.txt')) if x @ x < 1 else 9)")
    tables["controllers"] = {"constant": {"value": 1}}
    assert [computed(tables), computed(tables)] == [2, 0]
    write_k(2)
    assert computed(tables) == 2
    bundle = write_bundle(Store("mlruns"), "small")
    write_k(3)
    assert verify_bundle(bundle, run_code=True, jobs=1).matches


def test_bundles_take_data_but_no_keys():
    Path("top.txt").write_text("2")
    Path("api_key.txt").write_text("3")
    code = "TOP = np.loadtxt(HERE / 'top.txt') + np.loadtxt(HERE / 'api_key.txt') * 0\n" + READS.replace(
        "x @ x", "TOP"
    )
    with zipfile.ZipFile(write_bundle(run(own(code)).results.store, "small")) as archive:
        names = {name for name in archive.namelist() if name.startswith("study/")}
    assert names == {"study/study.toml", "study/mine.py", "study/k.txt", "study/top.txt"}


@pytest.mark.parametrize(
    "code",
    [
        "from os import environ\ndef f(x): return x @ x + float(environ.get('K', 0))",
        "ENV = dict(os.environ, K='1')\ndef f(x): return x @ x + float(ENV['K'])",
        "import tempfile\nT = tempfile.TemporaryDirectory()\nW = T.name\ndef f(x): return x @ x + 0 * len(W)",
        "import scipy.stats\nN = scipy.stats.norm()\ndef f(x): return x @ x + N.a * 0 * 0 if x[0] > 9 else x @ x",
        "def f(x):\n    with open(HERE / 'log', 'a') as log: log.write('.')\n"
        "    return x @ x + 0 * len((HERE / 'log').read_text())",
        "def f(x):\n    if not (HERE / 'c').exists(): (HERE / 'c').write_text('2')\n"
        "    return x @ x * float((HERE / 'c').read_text())",
        READS,
    ],
)
def test_an_unchanged_study_computes_nothing_in_another_place_and_environment(code, monkeypatch):
    assert computed(own(code)) == 4
    Path("moved").mkdir()
    for name in set(Path().iterdir()) - {Path("moved")}:
        shutil.move(name, "moved")
    monkeypatch.chdir("moved")
    monkeypatch.setenv("UNRELATED", "1")
    np.random.seed()
    assert computed(own()) == 0


def test_a_check_costs_four_evaluations_and_counting_them_is_no_edit():
    calls = []

    def objective(x):
        calls.append(x)
        return x @ x

    problems = {"objective": objective, "bounds": [-5, 5], "dimensions": 2}
    defined = Study(budget=20, repetitions=1, problems=problems, controllers=["constant", "one-fifth"])
    options = {"jobs": 1, "report": False, "publish": False}
    assert defined.run(**options).runs_computed == 2
    before = len(calls)
    assert defined.run(**options).runs_computed == 0
    assert len(calls) - before == 4


def test_a_controller_that_does_not_repeat_itself_still_resumes():
    Path("mine.py").write_text(HEAD + RULE.replace("return self.step", "return np.random.rand()"))
    tables = study(controllers={"mine": {"type": "mine.py:Rule"}})
    assert [computed(tables), computed(tables)] == [4, 0]


def test_a_probe_reaches_no_server():
    with ModelServer() as server:
        ask = f"self.step = self.step or len(urlopen('{server.url}/v1/chat/completions', BODY).read()) / 999"
        body = json.dumps({"model": "any", "messages": [{"role": "user", "content": "Which step?"}]}).encode()
        code = RULE.replace("return self.step", f"{ask}\n        return self.step")
        Path("mine.py").write_text(f"{HEAD}from urllib.request import urlopen\nBODY = {body}\n{code}")
        tables = study(budget=20, controllers={"mine": {"type": "mine.py:Rule", "scale": 0}})
        assert [computed(tables), computed(tables), len(server.requests)] == [4, 0, 4]


@pytest.mark.slow
@pytest.mark.parametrize("cost", ["x @ x + OFFSET", "x @ x + OFFSET * (x[0] > 4.99)"])
def test_workers_with_another_problem_refuse(cost):
    with pytest.raises(InputError, match=r"mine\.py:f has changed since the study began"):
        run(own(f"OFFSET = np.random.uniform(1, 1000)\ndef f(x): return {cost}"), jobs=2)
    assert not list(Path("mlruns").glob("records/*/*.parquet"))


@pytest.mark.slow
def test_runs_are_kept_of_one_problem_only():
    code = "def f(x): return float(os.getpid())"
    outcome = run(own(code, repetitions=8), jobs=2)
    assert outcome.results.runs["best"].nunique() <= 1


def test_a_file_edited_while_the_command_waits_is_noticed(monkeypatch):
    locked = Store.locked
    monkeypatch.setattr(Store, "locked", lambda store: write_k(2) or locked(store))
    outcome = run(own(READS))
    assert outcome.runs_computed == 0 and "was edited, run the study again" in str(outcome.failure)


@pytest.mark.parametrize("read", ["float(np.loadtxt('k.txt'))", "float(os.environ['K'])"])
def test_no_run_is_kept_whose_data_changed_under_it(read, monkeypatch):
    def edit_once_running(x):
        calls.append(x)
        if len(calls) == 30:
            write_k(2)
            os.environ["K"] = "2"

    calls = []
    monkeypatch.setenv("K", "1")
    monkeypatch.setattr(attempt, "LOOK_SECONDS", 0)  # so that every value is logged
    monkeypatch.setattr(os, "hook", lambda x: in_a_thread(edit_once_running, x), raising=False)
    tables = own(f"def f(x):\n    os.hook(x)\n    return x @ x + {read}", controllers={"constant": {}})
    outcome = run(tables)
    assert outcome.runs_computed == 0 and "run the study again" in str(outcome.failure)
    assert_same_tables(run(tables).results, run(tables, "empty").results)
    write_k(1)
    os.environ["K"] = "1"
    assert_same_tables(run(tables).results, run(tables, "new").results)


def in_a_thread(function, argument):
    """As another program would, unseen by the study."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(function, argument).result()


def test_imported_runs_stand_only_on_the_data_that_they_ran_on():
    tables = own(READS)
    tables["problems"]["optimum"] = 0
    Result(run(tables).results).only("constant").export("ioh", "logs")
    Result.load("small").with_imported("logs", label="theirs")
    standing = []
    for k in 1, 2, 1:
        write_k(k)
        standing.append("theirs" in set(run(tables).results.runs["controller"]))
    assert standing == [True, False, True]


def test_a_database_counts_as_a_file():
    def fill(k):
        with closing(sqlite3.connect("k.db")) as database, database:
            database.execute(f"pragma user_version = {k}")

    read = "sqlite3.connect('k.db').execute('pragma user_version').fetchone()[0]"
    tables = own(f"import sqlite3\ndef f(x): return {read} * (x[0] > 4.99)")
    fill(1)
    assert [computed(tables), computed(tables)] == [4, 0]
    fill(2)
    assert computed(tables) == 4


def test_fresh_computes_only_those_named_and_lasts():
    controllers = {"constant": {"tune": {"value": [0.01, 0.5]}}, "one-fifth": {}}
    tables = study(controllers=controllers, tuning={"first_test": 2, "max_blocks": 2})
    first, other = run(tables).results, run(tables | {"name": "other"}).results
    fresh = run(tables, fresh=["const*"])
    assert fresh.runs_computed == 4
    assert fresh.results.manifest.race_keys[0] != first.manifest.race_keys[0]
    assert_same_tables(fresh.results, first)
    assert run(tables).results.manifest == fresh.results.manifest
    assert run(tables | {"name": "other"}).results.manifest == other.manifest
    with pytest.raises(InputError, match=r"--fresh: .*did you mean 'constant'"):
        run(tables, fresh=["konstant"])


@pytest.mark.slow
def test_fresh_pays_only_under_a_cap_and_its_bundle_verifies():
    with ModelServer() as server:
        tables = own(READS, controllers={"llm": server.controller("anthropic", period=20)}, max_cost_usd=5)
        assert [computed(tables), computed(tables)] == [2, 0]
        paid = len(server.requests)
        uncapped = write_study({key: value for key, value in tables.items() if key != "max_cost_usd"})
        assert "max_cost_usd" in platform("study", "run", uncapped, "--fresh", "llm", status=2).stderr
        assert (computed(tables), len(server.requests)) == (0, paid)
        assert (computed(tables, fresh=["llm"]), len(server.requests)) == (2, 2 * paid)
    assert verify_bundle(write_bundle(Store("mlruns"), "small"), run_code=True, jobs=1).matches


@pytest.mark.parametrize(
    ("code", "tables", "named"),
    [
        (RULE, {"controllers": {"mine": {"type": "mine.py:Rule"}}}, "mine: Rule.__init__"),
        (WALK, {"algorithm": {"type": "mine.py:Walk"}, "controllers": {"constant": {}}}, "Walk.ask"),
        (SHRINK, {"references": {"mine": {"optimizer": "mine.py:shrink"}}}, "mine: shrink"),
        ("def f(x): return np.loadtxt('k.txt')", {"problems": own()["problems"]}, ": f has not"),
    ],
)
def test_code_that_hangs_is_named(code, tables, named, monkeypatch, capsys):
    def hang_until_named(*_):
        if not told:
            wait_until(lambda: told.append(capsys.readouterr().err) or named in "".join(told))
        return 1.0

    told = []
    monkeypatch.setattr(hangs, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(np, "loadtxt", hang_until_named)
    Path("mine.py").write_text(HEAD + code)
    run(study(budget=20, **tables))
    assert named in "".join(told)


def test_a_controller_that_hangs_holds_up_no_other(monkeypatch):
    monkeypatch.setattr(hangs, "LONGEST_TRIAL_SECONDS", 0.1)
    Path("mine.py").write_text(HEAD + RULE.replace("return self.step", "while True: pass"))
    tables = study(controllers={"mine": {"type": "mine.py:Rule"}, "constant": {}})
    assert computed(tables, only=["constant"]) == 4


def test_undeclared_noise_is_refused():
    with pytest.raises(InputError, match=r"gave .* and then .* noisy = true"):
        run(own("def f(x): return x @ x + np.random.normal()"))
    assert not Path("mlruns").exists()


def test_a_class_that_asks_a_model_is_checked_without_a_call(monkeypatch):
    ask = "return 0.1 + 0 * len(self.llm.ask(os.environ['QUESTION']))"
    code = RULE.replace("self, weights", "self, llm, weights").replace("self.step =", "self.llm, _ = llm,")
    Path("mine.py").write_text(HEAD + code.replace("return self.step", ask))
    with ModelServer() as server:
        llm = {key: value for key, value in server.controller("self-hosted").items() if key != "type"}
        tables, seen = study(budget=3, controllers={"mine": {"type": "mine.py:Rule", "llm": llm}}), []
        for question in "Which step?", "Which step?", "What now?":
            monkeypatch.setenv("QUESTION", question)
            seen.append((computed(tables), len(server.requests)))
    assert seen == [(4, 8), (0, 8), (4, 16)]

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosteer.platform.errors import InputError
from evosteer.studies.design.planning import load_plan
from evosteer.studies.design.study_file import preset_names
from tests.support import ROOT, plan_of, run, study

CLEAN = """budget = 1000
[algorithm]
type = "es"
[problems]
suite = "bbob"
functions = "1-3"
dimensions = [2, 5]
[controllers."größe"]
type = "dmab"
credit = "extreme"
C = 1
"""


def keys(plan):
    return plan.cases, [(c.label, plan.setting(c, d).key) for c in plan.contestants for d in plan.dimensions]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("ö", "o\u0308"),
        CLEAN.replace('"dmab"', '"DMAB"')
        .replace('"es"', '"ES"')
        .replace("bbob", "BBOB")
        .replace("extreme", "Extreme"),
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000"),
        CLEAN.replace("C = 1", "C = 1.0\nW = 50.0"),
        CLEAN.replace("C = 1", ""),
        CLEAN.replace('"1-3"', "[3, 1, 2, 2]"),
        CLEAN.replace('"1-3"', '"1 – 2, 3"'),
        CLEAN.replace("[2, 5]", '"5,2"'),
    ],
)
def test_a_file_as_people_save_it_means_the_same(saved):
    Path("clean.toml").write_bytes(CLEAN.encode())
    Path("étude (1).toml").write_bytes(saved.encode())
    assert keys(load_plan("étude (1).toml")) == keys(load_plan("clean.toml"))


def problems(**table):
    return {"problems": {"functions": 1, "dimensions": 2} | table}


def controller(**table):
    return {"controllers": {"c": table}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budgett": 5}, "'budgett'; did you mean 'budget'"),
        (controller(type="dmab", gama=1), "controllers.c: unknown key 'gama'; did you mean 'gamma'"),
        (controller(type="onefith"), "'onefith'; did you mean 'one-fifth'"),
        (controller(type="mab", c=1), "did you mean 'C'"),
        ({"algorithm": {"sigam": 1}}, "algorithm: unknown key 'sigam'; did you mean 'sigma'"),
        (problems(budget=2), "problems: unknown key 'budget'; as a key of the whole study"),
        (controller(type="constant", max_cost_usd=2), "above the first table"),
        ({"algorithm": {"repetitions": 2}}, "above the first table"),
        ({"analysis": {"contrasts": ["constant", "one-fifth"]}}, "contrasts: expected a list of pairs"),
        (problems(dimension=2), "did you mean 'dimensions'"),
        ({"budget": 0}, "budget: should be greater than or equal to 1"),
        ({"budget": 10.5}, "budget"),
        ({"budget": True}, "expected a number"),
        ({"budget": None}, "either budget or"),
        ({"target": float("nan")}, "target"),
        ({"controllers": {}}, "no controllers"),
        (problems(functions=25), "functions 1 to 24, not 25"),
        (problems(functions="5-2"), "backwards"),
        (problems(instances=0), "start at 1"),
        (problems(instances=-1), "from 1 up"),
        (problems(dimensions=1), "at least 2"),
        (problems(suite="pbo"), "bit strings"),
        (problems(suite="cec2022", functions=1001), "dimensions [10, 20]"),
        (problems(bounds=[0, 1]), "needs an objective"),
        (problems(functions=21, dimensions=10) | {"algorithm": {"type": "ea"}}, "perfect square"),
        (problems(functions=18, dimensions=10) | {"algorithm": {"type": "ea"}, "target": 0}, "unknown for these"),
        ({"algorithm": {"type": "de"}}, "one-fifth sets the step size sigma alone, but the study steers operator"),
        ({"algorithm": {"range": [1, 0.1]}}, "lower end"),
        (controller(type="oracle"), "only on the sphere"),
        (controller(type="constant", value=-1), "above 0"),
        (controller(type="uniform", weights=[1, 2]), "7 numbers"),
        (controller(type="dmab", D=0.5), "only to the credits auc"),
        (controller(type="dmab", transform="log"), "OneMax only"),
        (controller(type="adaptive-pursuit", p_min=0.2), "more than 1"),
        (controller(type="dmab", tune={"C": [1, 2]}, vary={"C": [1, 2]}), "also tuned"),
        ({"analysis": {"contrasts": [["constant", "one-fith"]]}}, "did you mean 'one-fifth'"),
        (
            controller(type="llm", model="local") | {"analysis": {"contrasts": [["c", "best-classical"]]}},
            "has none",
        ),
        (controller(type="dmab", vary={"C": [1, 1]}), "used twice"),
        (controller(type="dmab", vary={"C": 1}), "list of levels"),
        ({"budget": 10**12}, "limit of 100,000,000"),
        ({"budget": 5 * 10**7}, "limit of 10,000,000"),
        ({"repetitions": 10**9}, "limit of 2,000,000"),
        ({"controllers": {"constant": {"tune": {"value": list(range(1, 1002))}}}}, "1,001 values in a list"),
        ({"algorithm": {"type": "ea", "operators": [f"{k}-bit" for k in range(1, 102)]}}, "101 operators"),
        (
            {
                "algorithm": {"type": "ea", "offspring": 1, "operators": [f"{k}-bit" for k in range(1, 51)]},
                "problems": {"dimensions": 100, "functions": 1},
                "budget": 10**7,
            },
            "bytes for a run's trajectory",
        ),
        (problems(dimensions=1000), "limit of 640"),
        (problems(instances="1-999999999"), "limit"),
        (controller(type="dmab", W=10**9), "10000"),
        (
            controller(type="dmab", vary={name: list(range(1, 99)) for name in ("C", "W", "gamma")}),
            "limit of 1,000",
        ),
        *(({"name": name}, "a study's name") for name in ("../up", "/tmp/x", "..", "a\\b", "a/runs", "")),
        ({"name": "a\0b"}, "name: text cannot hold the control character"),
    ],
)
def test_a_bad_study_is_refused_with_the_cause(change, message):
    with pytest.raises(InputError) as refusal:
        plan_of(study(**change))
    assert message in str(refusal.value)


toml_values = st.recursive(
    st.one_of(st.booleans(), st.integers(-3, 10**20), st.floats(), st.text(max_size=5)),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["C", "low", "x"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "path",
    ["seed", "algorithm.type", "algorithm.range", "problems.functions", "problems.suite", "analysis.contrasts"]
    + [f"controllers.dmab.{key}" for key in ("type", "arms", "credit", "vary", "tune")],
)
@given(value=toml_values)
def test_no_value_gives_a_traceback(path, value):
    tables = table = study(controllers={"dmab": {}})
    *parents, key = path.split(".")
    for parent in parents:
        table = table.setdefault(parent, {})
    table[key] = value
    try:
        assert plan_of(tables).cases
    except InputError as refusal:
        assert str(refusal)


@pytest.mark.parametrize(
    ("content", "message"), [(b"budget = ", "not valid TOML"), ("a = 1".encode("utf-16"), "UTF-8")]
)
def test_an_unreadable_file_is_named(content, message):
    Path("bad.toml").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.toml is .*{message}"):
        load_plan("bad.toml")


@pytest.mark.parametrize("name", [*preset_names(), *map(str, sorted((ROOT / "examples").rglob("*.toml")))])
def test_presets_and_examples_are_valid(name):
    assert len(load_plan(name).contestants) > 1


def test_vary_makes_a_labelled_controller_of_each_combination():
    plan = plan_of(study(controllers={"mab": {"vary": {"credit": ["auc", "extreme"], "period": [1, 50]}}}))
    assert [c.label for c in plan.select(["*period=50*"])] == ["mab (auc, period=50)", "mab (extreme, period=50)"]
    assert plan.select(["mab (auc, period=1)"])[0].factors == {"credit": "auc", "period": 1}
    assert len({plan.setting(c, 2).key for c in plan.select(["mab"])}) == 4


def test_vary_overrides_a_fixed_value_and_its_table_stands_for_its_controllers_in_contrasts():
    controllers = {"mab": {"C": 5, "vary": {"C": [1, 2]}}, "uniform": {}}
    manifest = run(study(controllers=controllers, analysis={"contrasts": [["mab", "uniform"]]})).results.manifest
    assert manifest.analysis.contrasts == (("mab (C=1)", "uniform"), ("mab (C=2)", "uniform"))
    assert manifest.entry("mab (C=2)").parameters[2]["C"] == 2


def test_a_label_is_never_a_path(tmp_path):
    run(study(controllers={"../../../up": {"type": "constant"}}), store="deep/store", report=True, publish=True)
    assert all(path.is_relative_to(tmp_path / "deep" / "store") for path in tmp_path.rglob("*") if path.is_file())
    assert not list(tmp_path.parent.glob("up*"))


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("budget =\u00a05", "NO-BREAK SPACE"),
        ("name = “a”", "LEFT DOUBLE QUOTATION MARK"),
        ("seed = −1", "MINUS SIGN"),
    ],
)
def test_a_character_that_only_looks_like_tomls_is_named(line, named):
    Path("pasted.toml").write_text(f"# Zoë\r\n{line}\r\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"line 2.*{named}"):
        load_plan("pasted.toml")


@pytest.mark.parametrize(("name", "shown"), [("a/b", "'/'"), ("a\u200db", r"'\u200d'"), ("Zoë", r"'\xeb'")])
def test_the_letter_that_a_folders_name_cannot_hold_is_named(name, shown, monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "ascii")
    with pytest.raises(InputError, match=re.escape(f"cannot hold {shown}")):
        plan_of(study(name=name))

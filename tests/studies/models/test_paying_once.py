"""Neither a repeated command nor an edit of the objectives pays twice unasked."""

from pathlib import Path

import pytest

from evosteer.platform.errors import InputError
from tests.studies.models.support import model_study
from tests.support import platform, run, write_study

OBJECTIVES = """
from pathlib import Path

def bowl(x):
    return float(x @ x) + float(Path("data.txt").read_text().split()[0])

def cone(x):
    return float(abs(x).sum())
"""


def test_a_stopped_fresh_is_resumed_by_the_same_command(server):
    controllers = {"constant": {}, "a": server.controller(), "b": server.controller(max_tokens=321)}
    run(tables := model_study(None, controllers=controllers))
    paid = len(server.requests)
    assert run(tables | {"max_calls": 2 * paid - 1}, fresh=["*"]).results.missing
    assert run(tables | {"max_calls": 2 * paid - 1}, fresh=["constant"], only=["constant"]).runs_computed == 4
    assert (run(tables, fresh=["*"]).runs_computed, len(server.requests)) == (1, 2 * paid)
    assert run(tables | {"repetitions": 2 * tables["repetitions"]}, fresh=["*"]).runs_computed == 24


def test_a_pilot_refuses_fresh(server):
    study = write_study(model_study(server.controller()))
    assert "--fresh" in platform("study", "run", study, "--pilot", "--fresh", "*", status=2).stderr
    assert not server.requests


@pytest.mark.parametrize(
    ("edit", "data"),
    [({"objective": ["f.py:bowl", "f.py:cone"]}, "0"), ({"optimum": -1}, "0"), ({}, "1"), ({}, "0 unused")],
)
def test_an_edit_of_the_objectives_stops_with_the_price(server, edit, data):
    Path("f.py").write_text(OBJECTIVES)
    Path("data.txt").write_text("0")
    problems = {"objective": ["f.py:bowl"], "bounds": [-5, 5], "dimensions": 2, "optimum": 0}
    tables = model_study(None, controllers={"constant": {}, "model": server.controller()}) | {"problems": problems}
    run(tables)
    tables = tables | {"problems": problems | {"dimensions": [2, 3]}}
    assert run(tables).failure is None
    paid, edited = len(server.requests), tables | {"problems": tables["problems"] | edit}
    Path("data.txt").write_text(data)
    for options in {}, {"only": ["constant"]}, {"fresh": ["constant"]}:
        with pytest.raises(InputError, match=r"(?s)objectives.*model: \d+ calls.*about \$0\.0.*--pay-again"):
            run(edited, **options)
    assert len(server.requests) == paid
    agreement = {"pay_again": True} if edit else {"fresh": ["model"]}
    assert run(edited | {"max_calls": paid + 1}, **agreement).results.missing
    assert run(edited).failure is None


@pytest.mark.parametrize(
    ("name", "label", "more"),
    [
        ("renamed", "model", {}),
        ("small", "relabelled", {}),
        ("renamed", "relabelled", {"tune": {"period": [40, 60]}}),
        ("renamed", "relabelled", {"type": "llm-rule", "candidates": 1, "tune_constants": False}),
    ],
)
def test_it_also_stops_under_a_new_name(server, name, label, more):
    Path("f.py").write_text(OBJECTIVES)
    Path("data.txt").write_text("0")
    server.reply = "```\nsigma = 0.3\n```" if "type" in more else server.reply

    def tables(name, label, objective="f.py:bowl"):
        problems = {"objective": objective, "bounds": [-5, 5], "dimensions": 2}
        rest = {"problems": problems, "repetitions": 1, "tuning": {"first_test": 2, "max_blocks": 2}}
        return model_study(None, name=name, controllers={label: server.controller(**more)}, **rest)

    run(tables("small", "model"))
    paid = len(server.requests)
    Path("data.txt").write_text("0 unused")
    with pytest.raises(InputError, match=rf"(?s)objectives.*{label}: \d+ calls.*--pay-again"):
        run(tables(name, label))
    assert len(server.requests) == paid
    assert run(tables(name, label), pay_again=True).failure is None
    assert run(tables("longer", label) | {"repetitions": 2}).failure is None
    assert run(tables("another", label, "f.py:cone")).failure is None

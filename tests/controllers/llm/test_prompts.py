import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from evosteer.controllers.llm.client import tokens
from evosteer.platform.errors import InputError
from tests.controllers.llm.support import model_record, model_runs, questions, steered
from tests.support import ROOT, outside_data

LONG = {"budget": 1000}


def logged(question):
    return [float(line) for line in question.splitlines() if re.fullmatch(r"[-+.e\d]+", line)]


def converging(**parameters):
    """A run on the sphere that gets very close to its optimum of 79.48."""
    steps = iter(0.7 * 0.5 ** np.arange(19))
    tables = LONG | {"algorithm": {"range": [1e-9, 1]}}
    return steered(model_runs(tables, **parameters)[0], lambda prompt: f"{next(steps):.3g}")


def test_by_default_every_improvement_shows_in_the_log():
    record = converging()
    best = record.trajectory.best[:950]
    shown = np.minimum.accumulate([best[0], *logged(questions(record)[-1])])
    assert record.trajectory.error[-1] < 1e-8
    assert shown == pytest.approx(best, rel=1e-5)
    within_period = np.arange(2, 951) % 50 != 1
    assert ((np.diff(shown) < 0) >= (np.diff(best) < 0))[within_period].mean() > 0.99
    assert shown[-1] == pytest.approx(best[-1], abs=1e-9)


def test_three_digits_hide_late_progress_as_in_the_paper():
    assert set(logged(questions(converging(digits=3))[-1])[-400:]) == {79.5}


def test_the_three_levels_of_detail():
    point = r"\[[-.e\d]+, [-.e\d]+\]: [.\d]+"
    for detail, line in ("fitness", r"[.\d]+"), ("genotypes", point), ("lineage", f"{point} -> {point}"):
        assert len(re.findall(f"^{line}$", questions(model_record(detail=detail))[1], re.MULTILINE)) == 99


def test_earlier_blocks_never_change():
    prompts = []
    steered(model_runs(LONG)[0], lambda prompt: prompts.append(prompt) or "0.2")
    for earlier, later in pairwise(prompts):
        assert later.messages[-1].blocks[:-2] == earlier.messages[-1].blocks[:-1]
        assert later.cache_points[:-1] == earlier.cache_points


@pytest.mark.parametrize("detail", ["fitness", "lineage"])
def test_a_long_log_loses_its_oldest_entries_and_never_the_instructions(detail):
    whole = questions(model_record(tables=LONG, detail=detail))[-1]
    record = model_record(tables=LONG, detail=detail, context=2000, max_tokens=500)
    short = questions(record)[-1]
    sizes = [sum(tokens.generous(message["content"]) for message in call.messages) for call in record.calls]
    assert 1000 < sizes[-1] <= max(sizes) <= 1500
    assert short[:300] == whole[:300]
    assert short[-800:] == whole[-800:]
    assert "oldest entries are left out" in short


@pytest.mark.parametrize("prompt", ["log", "summary", "examples"])
@pytest.mark.parametrize("algorithm", ["es", "de"])
def test_a_blind_model_sees_the_same_on_any_function(prompt, algorithm):
    def seen(function, blind):
        tables = {"algorithm": {"type": algorithm}, "problems": {"functions": function, "dimensions": 2}}
        if algorithm == "de":
            tables["algorithm"]["operators"] = ["rand/1"]  # so that the first period's mix is the same
        return questions(model_record("0.05 or rand/1", tables, prompt=prompt, blind=blind))

    assert seen(1, blind=True) == seen(21, blind=True)
    assert seen(1, blind=False) != seen(21, blind=False)


@pytest.mark.parametrize("prompt", ["log", "summary", "examples"])
def test_no_prompt_names_the_function_or_its_optimum(prompt):
    far_off = {"problems": {"functions": 1, "dimensions": 30}}  # a run that got there would rightly show it
    record = model_record(tables=far_off, prompt=prompt)
    assert record.optimum == 79.48 < record.best - 1
    text = str([call.messages for call in record.calls])
    assert not re.search(r"(?i)sphere|bbob|\bf1\b|(?<!\d)79\.48|optimum", text)


def test_the_examples_keep_the_order_that_was_measured():
    measured = json.loads(outside_data("examples-prompt.json").read_text())["messages"]
    assert model_record(prompt="examples").calls[0].messages[1:-1] == measured[1:-1]


def test_a_template_of_ones_own():
    text = "{{ system }}Be brief.{{ user }}{{ low }}–{{ high }}, now {{ current }}: {{ periods[-1].count }} <b>"
    Path("own.jinja").write_text(text, encoding="utf-8-sig")
    assert model_record(prompt="own.jinja").calls[1].messages == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "1e-10–10, now 0.05: 50 <b>"},
    ]


def test_the_example_template_works():
    record = model_record(prompt=str(ROOT / "examples" / "models" / "terse.jinja"))
    assert "better" in questions(record)[-1]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ periods.__class__.__mro__ }}", "unsafe"),
        ("{{ cycler.__init__.__globals__ }}", "unsafe"),
        ("{{ periods[0]._offspring }}", "unsafe"),
        ("{{ periods.pop() }}", "unsafe"),
        ("{% include 'other.jinja' %}", "no loader"),
        ("{{ 'x' * 10**9 }}", "too large"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{% for a in range(99999) %}{{ 'x' * 99999 }}{% endfor %}", "longer than"),
        ("{{ [1, 2] | random }}", "random"),
        ("{{ optimum }}", "'optimum' is undefined"),
        ("text\n{% if %}", "line 2"),
        ("{{ system }}Only this.", "must end with"),
        ("", "must end with"),
    ],
)
def test_a_faulty_template_is_refused_before_any_work(template, message):
    Path("own.jinja").write_text(template)
    with pytest.raises(InputError, match=message):
        model_runs(prompt="own.jinja")


@pytest.mark.parametrize("prompt", ["log", "summary", "examples"])
@pytest.mark.parametrize("steer", [["operator"], ["F", "CR"], None])
def test_show_puts_signals_into_every_prompt_and_none_asks_for_reasoning(prompt, steer):
    tables = {"algorithm": {"type": "de", "steer": steer} if steer else {}, "budget": 200}
    plain, shown, blind = (
        model_record("", tables, prompt=prompt, **more)
        for more in ({}, {"show": ["stagnation", "progress"]}, {"show": ["stagnation", "progress"], "blind": True})
    )
    assert not re.search("(?i)reasoning|progress|stagnation", str(plain.calls[1].messages))
    assert re.search(r"(?s)progress\W+0.5\b.*stagnation\W+\d", questions(shown)[1])
    assert re.search(r"(?s)progress\W+0.5\b.*stagnation\W+hidden", questions(blind)[1])


def test_a_template_sees_signals_and_earlier_replies():
    Path("own.jinja").write_text(
        "{{ signals.evaluations }} {{ replies | join('+') }} {{ periods[0].signals.progress }}"
    )
    notes = iter("abc")
    record = steered(model_runs({"budget": 200}, prompt="own.jinja")[0], lambda prompt: next(notes))
    assert questions(record) == ["50  0.25", "100 a 0.25", "150 a+b 0.25"]


def test_a_prompt_with_progress_has_replies_of_its_own_for_each_budget():
    def keys(**parameters):
        return {model_runs({"budget": budget}, **parameters)[0].setting.journal_key for budget in (100, 200)}

    assert (len(keys(show="stagnation")), len(keys(show="progress"))) == (1, 2)

"""Rules mean what they would in Python, and all else is refused with its line."""

import math
import re
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evosteer.controllers.formula.controller import Formula
from evosteer.platform.arena import Arena
from evosteer.platform.controller import Context
from evosteer.platform.errors import InputError
from evosteer.platform.knobs import CategoricalKnob, RealKnob
from evosteer.platform.streams import Streams

WIDE = sys.float_info.max
KNOBS = RealKnob("x", 7.0, -WIDE, WIDE), RealKnob("F", 0.5, 0, 1), CategoricalKnob("mode", ("ring", "star", "1"))
ARENA = Arena("toy", "", KNOBS, 3, False, 1, 1)
SIGNALS = {"progress": 0.25, "improved": 1.0, "worsened": 0.0, "dimension": 3.0}


def decisions(rule, times=1, runs=1, **table):
    """The choices, as (decisions, runs, knobs)."""
    everyone = np.ones(runs, bool)
    read = lambda name: np.full(runs, SIGNALS.get(name, 0.0))  # noqa: E731
    context = Context(ARENA, Streams(list(map(str, range(runs)))), everyone, everyone, lambda: read, None, None)
    steering = Formula.steer([Formula(rule=rule, **table).resolve(ARENA)] * runs, context)
    return np.array([steering.choose(n).copy() for n in range(times)])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("n += 1\nx = n", [1, 2, 3]),
        ("x = last\nlast = x + 2", [0, 2, 4]),
        ("x *= 2", [14, 28, 56]),
        ("mu = mu or 8\nx = mu = mu / 2", [4, 2, 1]),
        ("n += 1\nif n == 1:\n  n = 5\n  x = 1\nelif n < 7:\n  x = 2\nelse:\n  if improved: x = 3", [1, 2, 3]),
        ("n += 1\nx = 1 / (n - 2)", [-1, -1, 1]),
        ("y = log(-1)\nx = clip(max(y, 0), 1, 2)", [7, 7, 7]),
        ("x = 9 ** 9 ** 9 ** 9", [7, 7, 7]),
        ("\r\n    x = 1  # indented, with Windows' line ends\r\n    x += pi\r\n", [1 + math.pi] * 3),
        ("pass", [7, 7, 7]),
    ],
)
def test_a_rule_keeps_its_names_and_a_value_that_is_not_finite_changes_nothing(rule, expected):
    assert decisions(rule, 3)[:, 0, 0].tolist() == expected


def test_a_knob_is_held_to_its_range():
    assert decisions("n += 1\nF = F + 2 if n < 3 else F - 0.25", 3)[:, 0, 1].tolist() == [1, 1, 0.75]


def test_levels_are_set_compared_and_remembered():
    rule = "before = mode\nmode = earlier\nif mode != 'Star' and n == 0: mode = '1'\nearlier = before\nn += 1"
    assert decisions(rule, 4)[:, 0, 2].tolist() == [2, 0, 2, 0]


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("random()", stats.uniform()),
        ("uniform(2, 5)", stats.uniform(2, 3)),
        ("normal(1, 2)", stats.norm(1, 2)),
        ("normal() - normal()", stats.norm(0, 2**0.5)),
        ("cauchy(0.5, 0.1)", stats.cauchy(0.5, 0.1)),
        ("choice(0, 1, 2) + random()", stats.uniform(0, 3)),
    ],
)
def test_draws_follow_their_laws(draw, law):
    assert stats.kstest(decisions(f"x = {draw}", 100, 100)[:, :, 0].ravel(), law.cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("import os", "no imports"),
        ("x = __import__('os')", "unknown function '__import__'"),
        ("x = open('secret')", "unknown function 'open'"),
        ("x = math.exp(1)", "no attributes"),
        ("x = F[0]", "no indexes"),
        ("while 1: x = 1", "no loops"),
        ("x = max(y for y in F)", "no loops"),
        ("def f(): pass", "no definitions"),
        ("x = (lambda: 1)()", "no definitions"),
        ("x, F = 1, 1", "no lists, tuples"),
        ("x = f'{F}'", "only assignments"),
        ("x = (y := 1)", "only assignments"),
        ("x = 'a' * 9", "expected a number"),
        ("x = 1 << 99", "the operators are"),
        ("x = 1 is 1", "the comparisons are"),
        ("x = 1e999", "too large"),
        ("x = 1j", "expected a number"),
        ("x = 2(F)", "is a * missing"),
        ("x = sucess_rate", "did you mean 'success_rate'"),
        ("Mode = 'star'", "Mode is never used; did you mean the knob mode?"),
        ("modes = 'star'", "did you mean the knob mode?"),
        ("progress = 1", "is a signal"),
        ("x = exp(1, 2)", "exp takes 1 argument, not 2"),
        ("x = normal(loc=1)", "no keyword arguments"),
        ("mode = 'rign'", "did you mean 'ring'"),
        ("mode = 1", "in quotes"),
        ("x = mode + 1", "holds a level"),
        ("x + 1", "no assignment"),
        ("x = (1", "never closed"),
        ("x = 1 # \x1b[2J", "U+001B"),
        ("x = 1\0", "U+0000"),
        ("x = " + "-" * 9000 + "1", "inside each other"),
        ("x = " + "1+" * 9000 + "1", "inside each other"),
        ("x = " + "1+" * 200 + "1", "inside each other"),
        ("x = " + "(" * 900 + "1" + ")" * 900, "nested"),
        ("x = 1;" * 600, "at most 500 statements"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_all_else_is_refused_with_its_line(line, reason):
    with pytest.raises(InputError, match=f"^rule: line 2: .*{re.escape(reason)}"):
        decisions(f"F = a\n{line}", constants={"a": 1})


@pytest.mark.parametrize(
    ("rule", "reason"), [("", "sets no knob"), ("f = 1", "sets no knob"), ("#" * 10**6, "limit")], ids=len
)
def test_a_rule_must_set_a_knob_and_be_short(rule, reason):
    with pytest.raises(InputError, match=reason):
        decisions(rule)


def _joined(form, *parts):
    return st.tuples(*parts).map(lambda texts: form.format(*texts))


def _larger(inner):
    operator = st.sampled_from(
        ["+", "-", "*", "/", "//", "%", "**", "<", "<=", ">", ">=", "==", "!=", "and", "or"]
    )
    function = st.sampled_from(["-", "+", "not ", *sorted(PYTHON.keys() - {"min", "max", "clip"})])
    return st.one_of(
        _joined("({} {} {})", inner, operator, inner),
        _joined("({}({}))", function, inner),
        _joined("({} if {} else {})", inner, inner, inner),
        _joined("({} < {} >= {})", inner, inner, inner),
        _joined("{}({}, {}, {})", st.sampled_from(["min", "max", "clip"]), inner, inner, inner),
    )


PYTHON = {
    name: getattr(math, name) for name in ("sqrt", "exp", "log", "log2", "log10", "sin", "cos", "atan", "tan")
}
PYTHON |= {
    f.__name__: lambda x, f=f: float(f(x)) for f in (abs, round, int, float, math.floor, math.ceil, math.tanh)
}
PYTHON |= {"min": min, "max": max, "clip": lambda x, low, high: min(max(x, low), high)}
LEAVES = st.sampled_from(["a", "b", "x", "0.0", "1.0", "2.5", "0.1", "True", *SIGNALS])
EXPRESSIONS = st.recursive(LEAVES, _larger, max_leaves=8)
ASSIGNMENTS = _joined("{} {}= {}", st.sampled_from("abx"), st.sampled_from(["", "", "+", "*"]), EXPRESSIONS)
BRANCHES = _joined(
    "if {}:\n  {}\n  {}\nelif {}: {}\nelse: {}", EXPRESSIONS, *[ASSIGNMENTS] * 2, EXPRESSIONS, *[ASSIGNMENTS] * 2
)
RULES = st.lists(ASSIGNMENTS | BRANCHES, max_size=3).map(
    lambda lines: "\n".join([*lines, "a += 1.0; b += a; x += b"])
)
SPLINTERS = st.sampled_from(
    [
        *"()[]{}.,:;=\\'\"#@~\n\t\r\0 ",
        "import os",
        "lambda",
        " for a in ",
        "__class__",
        "open(",
        "mode",
        "'star'",
        "**9e99",
    ]
) | st.text(max_size=3)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(RULES)
def test_generated_rules_agree_with_python(rule):
    ours, names = decisions(rule)[0, 0, 0], {"a": 0.0, "b": 0.0, "x": 7.0, **SIGNALS}
    assert math.isfinite(ours)
    with suppress(ArithmeticError, ValueError, TypeError):  # where Python raises, a rule has NaN or infinity
        exec(rule, dict(PYTHON), names)
        if all(math.isfinite(value) for value in names.values()):
            assert ours == pytest.approx(names["x"], rel=1e-9, abs=1e-9)


@pytest.fixture(scope="module")
def escapes():
    """While it is a list with a first item, it gains every file, process, socket, import or code that is begun."""
    events, watched = [], ("open", "exec", "import", "os.", "subprocess.", "socket.", "ctypes.")

    def note(event, arguments):
        if events and event.startswith(watched) and arguments[0] != "<unknown>":  # a SyntaxError seeks its file
            events.append((event, arguments[0]))

    decisions("x = é = 1")  # loads the kernel, and the parser's Unicode tables
    sys.addaudithook(note)
    return events


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(RULES, st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), SPLINTERS), min_size=1, max_size=3))
def test_a_mangled_rule_is_refused_or_gives_valid_choices_and_touches_nothing(escapes, rule, edits):
    for where, cut, splinter in edits:
        place = int(where * len(rule))
        rule = rule[:place] + splinter + rule[place + cut :]
    escapes[:] = ["watching"]
    try:
        choices = decisions(rule, 3)
        assert all(((k.limits[0] <= c) & (c <= k.limits[1])).all() for k, c in zip(KNOBS, choices.T, strict=True))
    except InputError as error:
        assert re.match(r"rule: (line \d+: |it sets no knob)", str(error))
    finally:
        touched, escapes[:] = escapes[1:], []
    assert not touched

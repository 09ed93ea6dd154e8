"""From a rule's tree to a program. Both sides of a condition are computed, and one is selected."""

import ast
import math
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache, reduce

import numpy as np

from ...platform.errors import InputError, unknown_name
from ...platform.knobs import CategoricalKnob, Knob
from .machine import Op, Program
from .syntax import RuleError, nodes, parse

_MOST_SUGGESTED = 60
_ARITHMETIC = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUBTRACT,
    ast.Mult: Op.MULTIPLY,
    ast.Div: Op.DIVIDE,
    ast.Pow: Op.POWER,
    ast.Mod: Op.MODULO,
}
_COMPARISONS = {ast.Lt: Op.LESS, ast.LtE: Op.AT_MOST, ast.Eq: Op.EQUAL, ast.NotEq: Op.UNEQUAL}
_MIRRORED = {ast.Gt: Op.LESS, ast.GtE: Op.AT_MOST}
_OF_ONE = {op.name.lower(): op for op in Op if Op.ABS <= op <= Op.TANH}
_DRAWS = {"random": Op.UNIFORM, "uniform": Op.UNIFORM, "normal": Op.NORMAL, "cauchy": Op.CAUCHY}
FUNCTIONS: dict[str, Sequence[int] | None] = {
    **dict.fromkeys([*_OF_ONE, "float"], (1,)),
    **dict.fromkeys(_DRAWS, (0, 2)),
    **dict.fromkeys(["min", "max", "choice"]),
    "pow": (2,),
    "clip": (3,),
}
"""How many arguments each takes. None is two or more."""


def level_codes(knobs: Sequence[Knob]) -> dict[str, int]:
    """What stands for each level's name in a register. Zero stands for none."""
    levels = dict.fromkeys(name for knob in knobs if knob.kind == "categorical" for name in knob.names)
    return {name: code for code, name in enumerate(levels, 1)}


@lru_cache(maxsize=1024)
def compile_rule(rule: str, knobs: tuple[Knob, ...], signals: tuple[str, ...]) -> Program:
    """The program of a tidied rule, or `InputError`."""
    return _Compiler(parse(rule), knobs, signals).program()


class _Compiler:
    """Its methods for expressions add instructions, and return the register that then has the value."""

    def __init__(self, tree: ast.Module, knobs: tuple[Knob, ...], signals: tuple[str, ...]) -> None:
        self._tree, self._signals, self._codes = tree, signals, level_codes(knobs)
        self._knobs = {knob.name: knob for knob in knobs}
        self._instructions: list[tuple[int, ...]] = []
        self._registers = [float(k.initial if k.kind == "real" else self._codes[k.initial]) for k in knobs]
        self._places = {knob.name: place for place, knob in enumerate(knobs)}
        self._zero, self._one = self._register(0.0), self._register(1.0)

        every = list(nodes(tree))
        self._set = {n.id for n in every if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        self._places |= {name: self._register(0.0) for name in sorted(self._set - {*self._knobs, *signals})}
        self._hold_levels = {knob.name for knob in knobs if knob.kind == "categorical"}
        assignments = [node for node in every if isinstance(node, ast.Assign)]
        while passing := [node for node in assignments if self._is_level(node.value)]:
            self._hold_levels |= {t.id for node in passing for t in node.targets if isinstance(t, ast.Name)}
            self._hold_levels -= {knob.name for knob in knobs if knob.kind == "real"}
            assignments = [node for node in assignments if node not in passing]

    def program(self) -> Program:
        self._block(self._tree.body, self._one)
        idle = [type(statement) for statement in self._tree.body] == [ast.Pass]
        if not (idle or self._set & self._knobs.keys()):
            raise InputError(f"it sets no knob; the study steers {' and '.join(self._knobs)}")
        self._refuse_misspelt_knobs()
        read = frozenset(self._signals) & self._places.keys() - self._knobs.keys()
        instructions = np.array(self._instructions, np.uint32).reshape(-1, 5)
        return Program(instructions, np.array(self._registers), frozenset(read))

    def _refuse_misspelt_knobs(self) -> None:
        """Such a name would be one of the rule's own, and leave the knob as it is."""
        names = [node for node in nodes(self._tree) if isinstance(node, ast.Name)]
        used = {name.id for name in names if isinstance(name.ctx, ast.Load)} | self._knobs.keys()
        unset = {knob.lower(): knob for knob in self._knobs if knob not in self._set}
        for name in names:
            if name.id not in used and (meant := get_close_matches(name.id[:200].lower(), unset, 1, 0.75)):
                raise RuleError(name.lineno, f"{name.id} is never used; did you mean the knob {unset[meant[0]]}?")

    def _block(self, statements: Sequence[ast.stmt], guard: int) -> None:
        """Assignments take effect where the register `guard` is true."""
        for node in statements:
            if isinstance(node, ast.Assign):
                for target in node.targets:
                    self._check_target(target)
                value = self._like(node.targets[0], node.value)
                for target in node.targets:
                    if self._is_level(target) != self._is_level(node.targets[0]):
                        raise RuleError(node.lineno, "one value cannot be both a number and a level")
                    self._assign(target, value, guard)
            elif isinstance(node, ast.AugAssign):
                self._check_target(node.target)
                self._assign(node.target, self._arithmetic(node, node.target, node.value), guard)
            elif isinstance(node, ast.If):
                test = self._number(node.test)
                then = self._emit(Op.SELECT, test, guard, self._zero)
                otherwise = self._emit(Op.SELECT, test, self._zero, guard)
                self._block(node.body, then)
                self._block(node.orelse, otherwise)
            elif isinstance(node, ast.Expr):
                raise RuleError(node.lineno, f"this is no assignment, such as {next(iter(self._knobs))} = …")

    def _check_target(self, target: ast.expr) -> None:
        if not isinstance(target, ast.Name):
            raise RuleError(target.lineno, "only a name can be set")
        if target.id in self._signals and target.id not in self._knobs:
            raise RuleError(target.lineno, f"{target.id} is a signal, which a rule can only read")

    def _assign(self, target: ast.expr, value: int, guard: int) -> None:
        assert isinstance(target, ast.Name)
        place = self._places[target.id]
        self._instructions.append((Op.SELECT, place, guard, value, place))

    def _is_level(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant(value=str()):
                return True
            case ast.Name(id=name):
                return name in self._hold_levels
            case ast.IfExp():
                return self._is_level(node.body) or self._is_level(node.orelse)
            case ast.Call(func=ast.Name(id="choice")):
                return any(map(self._is_level, node.args))
        return False

    def _like(self, other: ast.expr, node: ast.expr) -> int:
        """A value of the kind that `other` has: a number, or a level of the same knob."""
        if not self._is_level(other):
            return self._number(node)
        knob = self._knobs.get(other.id) if isinstance(other, ast.Name) else None
        any_knob = CategoricalKnob("level", tuple(self._codes))
        return self._level(node, knob if isinstance(knob, CategoricalKnob) else any_knob)

    def _level(self, node: ast.expr, knob: CategoricalKnob) -> int:
        match node:
            case ast.Constant(value=str(name)):
                try:
                    return self._register(self._codes[knob.read(name)])
                except InputError as error:
                    raise RuleError(node.lineno, str(error) if knob.names else "expected a number") from None
            case ast.Name(id=name) if name in self._hold_levels:
                return self._places[name]
            case ast.IfExp():
                sides = self._level(node.body, knob), self._level(node.orelse, knob)
                return self._emit(Op.SELECT, self._number(node.test), *sides)
            case ast.Call(func=ast.Name(id="choice"), args=[_, *_]):
                return self._choice([self._level(option, knob) for option in node.args])
        raise RuleError(node.lineno, f"expected a level's name in quotes: {knob.valid}")

    def _number(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(value) | float(value)):
                if value > sys.float_info.max:
                    raise RuleError(node.lineno, "this number is too large")
                return self._register(value)
            case ast.Name():
                return self._name(node)
            case ast.BinOp():
                return self._arithmetic(node, node.left, node.right)
            case ast.UnaryOp(op=ast.UAdd()):
                return self._number(node.operand)
            case ast.UnaryOp(op=ast.USub()):
                return self._emit(Op.MULTIPLY, self._register(-1), self._number(node.operand))
            case ast.UnaryOp(op=ast.Not()):
                return self._emit(Op.EQUAL, self._number(node.operand), self._zero)
            case ast.BoolOp(op=ast.And()):
                return reduce(lambda a, b: self._emit(Op.SELECT, a, b, a), map(self._number, node.values))
            case ast.BoolOp():
                return reduce(lambda a, b: self._emit(Op.SELECT, a, a, b), map(self._number, node.values))
            case ast.IfExp():
                return self._emit(Op.SELECT, *map(self._number, (node.test, node.body, node.orelse)))
            case ast.Compare():
                return self._comparison(node)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node)
            case ast.Call():
                raise RuleError(node.lineno, "only a function's name can be called; is a * missing?")
        raise RuleError(node.lineno, f"expected a number, not {ast.unparse(node)[:60]}")

    def _name(self, node: ast.Name) -> int:
        name = node.id
        if name in self._hold_levels:
            raise RuleError(node.lineno, f"{name} holds a level, and is no number; compare it with == or !=")
        if name in self._signals and name not in self._places:
            self._places[name] = self._emit(Op.SIGNAL, self._signals.index(name))
        if name in self._places:
            return self._places[name]
        if name == "pi":
            return self._register(math.pi)
        known = [*self._knobs, *self._signals, *self._places][:_MOST_SUGGESTED]
        raise RuleError(node.lineno, unknown_name("name", name[:60], known))

    def _arithmetic(self, node: ast.BinOp | ast.AugAssign, left: ast.expr, right: ast.expr) -> int:
        a, b = self._number(left), self._number(right)
        if isinstance(node.op, ast.FloorDiv):
            multiple = self._emit(Op.SUBTRACT, a, self._emit(Op.MODULO, a, b))
            return self._emit(Op.ROUND, self._emit(Op.DIVIDE, multiple, b))
        if type(node.op) not in _ARITHMETIC:
            raise RuleError(node.lineno, "the operators are + - * / // % and, for a power, **")
        return self._emit(_ARITHMETIC[type(node.op)], a, b)

    def _comparison(self, node: ast.Compare) -> int:
        sides, kinds = [node.left, *node.comparators], [type(op) for op in node.ops]
        if not set(kinds) <= {*_COMPARISONS, *_MIRRORED}:
            raise RuleError(node.lineno, "the comparisons are < <= == != >= and >")
        values = [
            self._like(node.left, side) if set(kinds) <= {ast.Eq, ast.NotEq} else self._number(side)
            for side in sides
        ]
        tests = [
            self._emit(_MIRRORED[kind], b, a) if kind in _MIRRORED else self._emit(_COMPARISONS[kind], a, b)
            for kind, a, b in zip(kinds, values, values[1:], strict=False)
        ]
        return self._fold(Op.MULTIPLY, tests)

    def _call(self, name: str, node: ast.Call) -> int:
        if name not in FUNCTIONS:
            raise RuleError(node.lineno, unknown_name("function", name[:60], FUNCTIONS))
        counts, given = FUNCTIONS[name], len(node.args)
        if given not in counts if counts else given < 2:
            wanted = " or ".join(map(str, counts or (2, "more")))
            raise RuleError(
                node.lineno, f"{name} takes {wanted} argument{'' if wanted == '1' else 's'}, not {given}"
            )
        values = [self._number(argument) for argument in node.args]
        if name in _OF_ONE:
            return self._emit(_OF_ONE[name], *values)
        if name in _DRAWS:
            return self._emit(_DRAWS[name], *(values or (self._zero, self._one)))
        if name == "clip":
            return self._emit(Op.MIN, self._emit(Op.MAX, values[0], values[1]), values[2])
        if name == "choice":
            return self._choice(values)
        if name == "float":
            return values[0]
        return self._fold({"min": Op.MIN, "max": Op.MAX, "pow": Op.POWER}[name], values)

    def _choice(self, options: list[int]) -> int:
        draw, chosen = self._emit(Op.UNIFORM, self._zero, self._register(len(options))), options[0]
        for number, option in enumerate(options[1:], 1):
            chosen = self._emit(Op.SELECT, self._emit(Op.LESS, draw, self._register(number)), chosen, option)
        return chosen

    def _fold(self, op: Op, values: list[int]) -> int:
        return reduce(lambda a, b: self._emit(op, a, b), values)

    def _emit(self, op: Op, a: int, b: int = 0, c: int = 0) -> int:
        target = self._register(0.0)
        self._instructions.append((op, target, a, b, c))
        return target

    def _register(self, value: float) -> int:
        self._registers.append(float(value))
        return len(self._registers) - 1

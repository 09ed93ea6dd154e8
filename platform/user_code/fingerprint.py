"""A hash of a user's class or function, and of all their own code and data that it refers to.

Comments, docstrings, layout and the rest of the file are no part of it. What reading cannot find, probes do.
"""

import ast
import dis
import gc
import hashlib
import inspect
import os
import random
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from ..digests import digest
from .libraries import is_users_file, package_checksums, package_of, packages_from_folders
from .sources import ModuleText, once_per_text, without_docstrings

_OF_THE_PROCESS = (os.environ, sys.argv, sys.path, sys.modules, random.seed.__self__, np.random.rand.__self__)  # pyright: ignore
_DEEPEST = 50
_DEFAULTS = "__pydantic_fields__"
_SCRATCH = re.compile(rf"^{re.escape(tempfile.gettempdir())}[/\\][^/\\]+")


class Fingerprint:
    """`sources` holds the text of modules, where it is certain."""

    def __init__(self, definition: Any, sources: Mapping[str, ModuleText]) -> None:
        self.modules: set[ModuleType] = set()
        """The user's, which it looked into."""
        self.numbers: list[str] = []
        """The reals and arrays that it met outside libraries' objects. Every process must find the same."""
        self.opaque = False
        """Whether it met an object that does not show what it holds."""
        self._sources, self._packages = sources, set[str]()
        self._inside: list[bool] = []
        """For each object that it is looking into, whether its class is the user's."""
        self._seen: dict[int, tuple[Any, Any]] = {id(each): ("process", each) for each in _OF_THE_PROCESS}
        self._definitions = {source.path: _definitions(source.text) for source in sources.values()}
        content = self._describe(definition, None)
        own = self._packages & packages_from_folders() | {self._name(definition)[0]}
        self.text = digest([content, *map(package_checksums, sorted(own))])

    def _describe(self, value: Any, home: str | None) -> Any:
        """JSON-like content that changes whenever `value` would behave differently. `home` is its file."""
        if isinstance(value, str | PurePath):  # a moved study is the same study
            folder = str(Path(home).parent) if home and Path(home).is_absolute() else ""
            return _SCRATCH.sub("", str(value).replace(folder, ""))
        if value is None or isinstance(value, int | float | complex | bytes):
            return [self._number(repr(value)) if isinstance(value, float) else repr(value)]
        if isinstance(value, set | frozenset):
            return sorted(digest(self._describe(item, home)) for item in sorted(value, key=repr))
        if not isinstance(value, tuple):  # equal tuples may or may not be one object
            if id(value) in self._seen:
                return {"again": self._seen[id(value)][0]}
            self._seen[id(value)] = len(self._seen), value
        if isinstance(value, list | tuple):
            return [self._describe(item, home) for item in value]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [value.dtype.str, value.shape, self._number(hashlib.sha256(value.tobytes()).hexdigest())]
        if isinstance(value, ModuleType | type):
            return self._namespace(value)
        if isinstance(value, FunctionType) and self._is_users(value.__globals__):
            return self._function(value)
        if isinstance(value, Mapping):  # without what it has copied from the environment
            copied = os.environ if os.environ.keys() <= value.keys() else {}
            return self._describe([(k, v) for k, v in value.items() if k not in copied or copied[k] != v], home)
        if isinstance(value, property | cached_property):
            return self._describe((value.fget, value.fset) if isinstance(value, property) else value.func, home)
        if (wrapped := getattr(value, "__wrapped__", None)) is not None:
            return self._describe((wrapped, getattr(value, "registry", None)), home)  # singledispatch has one
        if isinstance(value, FunctionType) or inspect.isdatadescriptor(value):
            return self._name(value)
        if len(self._inside) == _DEEPEST:
            self.opaque = True
            return None
        self._inside.append(self._is_users(_scope_of(type(value))))
        described = self._describe(self._parts(value), home)
        self._inside.pop()
        return described

    def _parts(self, value: Any) -> Any:
        """What a pickle would make the object from, or else the functions that it holds."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            parts = ""
        if not isinstance(parts, str):
            return [list(part) if isinstance(part, Iterator) else part for part in parts]
        self.opaque |= not inspect.isroutine(value) and getattr(np, parts, None) is not value
        held = filter(inspect.isroutine, gc.get_referents(value))
        return type(value), parts, *held

    def _namespace(self, owner: ModuleType | type) -> Any:
        scope = _scope_of(owner)
        if not self._is_users(scope):
            return self._name(owner)
        members = {
            name: member
            for name, member in vars(owner).items()
            if isinstance(member, FunctionType) or name == _DEFAULTS or not name.startswith(("__", "_abc_"))
        }
        return self._describe((getattr(owner, "__bases__", ()), members), scope.get("__file__"))

    def _function(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        text: Any = self._definitions.get(code.co_filename, {}).get(code.co_firstlineno)
        if text is None:  # generated, as by @dataclass, or passed from Python
            text = function.__name__ if self._sources and code.co_filename.startswith("<") else _bytecode(code)
        steps = [step for inner in _nested(code) for step in dis.get_instructions(inner)]
        names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        imported = {str(step.argval).partition(".")[0] for step in steps if step.opname == "IMPORT_NAME"}
        names = scope.keys() if names & {"globals", "eval"} else names & scope.keys()
        used = [(name, scope[name]) for name in sorted(names) if not name.startswith("__")]
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        held = used, cells, function.__defaults__, function.__kwdefaults__, vars(function)
        late = self._sources.values() if any(n.partition(".")[0] in imported for n in self._sources) else ()
        late_imports = [ast.unparse(without_docstrings(s.text)) for s in late if s.path != code.co_filename]
        return [text, late_imports, self._describe(held, scope.get("__file__"))]

    def _is_users(self, scope: Mapping[str, Any]) -> bool:
        name, path = scope.get("__name__") or "__main__", scope.get("__file__")
        users = name == "__main__" or (path is not None and is_users_file(path))
        if users and name in sys.modules:
            self.modules.add(sys.modules[name])
        return users

    def _name(self, value: Any) -> list[str]:
        """Of a library's module, class or function."""
        module = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
        self._packages.add(package := package_of(module))
        return [package, getattr(value, "__qualname__", module)]

    def _number(self, text: str) -> str:
        if all(self._inside):
            self.numbers.append(text)
        return text


@once_per_text
def _definitions(text: str) -> dict[int, list[str]]:
    """A module's functions without their comments and docstrings, by their first line."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    for node in ast.walk(without_docstrings(text)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            found[first].append(ast.unparse(node))
    return dict(found)


def _scope_of(owner: ModuleType | type) -> Mapping[str, Any]:
    return getattr(sys.modules.get(owner.__module__) if isinstance(owner, type) else owner, "__dict__", {})


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _bytecode(code: CodeType) -> list[Any]:
    steps = [(step.opname, step.argval) for inner in _nested(code) for step in dis.get_instructions(inner)]
    operands = [(name, sorted(v, key=repr) if isinstance(v, frozenset) else v) for name, v in steps]
    return [code.co_varnames, [(name, repr(v)) for name, v in operands if not isinstance(v, CodeType)]]

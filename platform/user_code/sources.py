"""A user's file and the files beside it that it imports, as text that can run on any machine."""

import ast
import builtins
import sys
import uuid
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib import import_module
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, resolve_name
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Self

Read = Callable[[Path], bytes]
once_per_text = lru_cache(maxsize=256)
"""A study may name hundreds of functions in one file."""
_compile = once_per_text(compile)


class ModuleText(NamedTuple):
    path: str
    text: str


class Sources(MetaPathFinder, InspectLoader):
    """The modules live in a private package, so they hide no other module and an edit is never stale."""

    def __init__(self, folder: Path, entry: str, path: Path, read: Read, beside: str = "") -> None:
        """`beside` names a package, with a final dot, whose modules a plain import finds too."""
        self.entry, self._beside = entry, beside
        self.modules: dict[str, ModuleText] = {}
        self.package = f"_evosteer_user_{uuid.uuid4().hex}"
        self._read(folder, entry, path, read)
        self._read_packages_above(folder, entry, read)

    @classmethod
    def of_file(cls, path: Path, study_folder: Path, read: Read) -> Self:
        """A file stands alone, unless it imports from a package that it is in."""
        imports, stem = _imports(decode_source(read(path)), path), path.stem.replace(".", "_")
        levels = max((level for _, level in imports), default=0)
        absent = {name.partition(".")[0] for name, level in imports if not level}
        absent -= {name for name in absent if name in sys.stdlib_module_names or module_file(path.parent, name)}
        names = list(takewhile(lambda name: name and "." not in name, (above.name for above in path.parents)))
        inside = len(path.relative_to(study_folder).parts) - 1 if path.is_relative_to(study_folder) else 0
        packaged = len(list(takewhile(lambda above: (above / "__init__.py").is_file(), path.parents)))
        named = [k + 1 for k, name in enumerate(names[: max(inside, packaged)]) if name in absent]
        depth = min(max(named or [levels and max(levels, inside, packaged)]), len(names))
        beside = "".join(f"{name}." for name in reversed(names[:depth]))
        entry = beside[:-1] if beside and stem == "__init__" else beside + stem
        return cls(path.parents[depth], entry, path, read, beside)

    def import_entry(self) -> ModuleType:
        if self.package not in sys.modules:
            sys.meta_path.insert(0, self)
        return import_module(f"{self.package}.{self.entry}")

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package or (name and not self._has(name)):
            return None
        source = self.modules.get(name)
        spec = ModuleSpec(
            fullname, self, origin=source.path if source else None, is_package=self.is_package(fullname)
        )
        spec.has_location = source is not None
        return spec

    def is_package(self, fullname: str) -> bool:
        source = self.modules.get(fullname.partition(".")[2])
        return source is None or Path(source.path).name == "__init__.py"

    def get_source(self, fullname: str) -> str:
        return self.modules.get(fullname.partition(".")[2], ModuleText("", "")).text

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        path = getattr(module, "__file__", "")
        exec(_compile(self.get_source(module.__name__), path, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, scope: Any = None, _: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> Any:
        top = name.partition(".")[0]
        importer = (scope or {}).get("__name__", "").partition(".")[2]
        within = self._beside if self._has(self._beside + top) and not self._has(top) else ""
        itself = within + top == importer == self.entry
        if level or not self._has(within + top) or itself or top in sys.stdlib_module_names:
            return builtins.__import__(name, scope, None, fromlist, level)
        module = builtins.__import__(f"{self.package}.{within}{name}", None, None, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{within}{top}"]

    def _has(self, name: str) -> bool:
        return any(known == name or known.startswith(f"{name}.") for known in self.modules)

    def _read(self, folder: Path, name: str, path: Path, read: Read) -> None:
        self.modules[name] = ModuleText(str(path), decode_source(read(path)))
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported, level in _imports(self.modules[name].text, path):
            top = imported.partition(".")[0]
            if level:
                imported = resolve_name("." * level + imported, f"top.{package}".rstrip(".")).partition(".")[2]
            elif top in sys.stdlib_module_names:
                continue
            elif _file(folder, self._beside + top):
                imported = self._beside + imported
            self._read_packages_above(folder, f"{imported}.", read)

    def _read_packages_above(self, folder: Path, name: str, read: Read) -> None:
        parts = name.split(".")
        for above in (".".join(parts[:length]) for length in range(1, len(parts))):
            if above not in self.modules and (path := _file(folder, above)):
                self._read(folder, above, path, read)


def module_file(folder: Path, name: str) -> Path | None:
    """The file in `folder` that `import name` means, if there is one."""
    return None if name.partition(".")[0] in sys.stdlib_module_names else _file(folder, name)


def _file(folder: Path, name: str) -> Path | None:
    if not name:
        return None
    stem = folder.joinpath(*name.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def without_docstrings(text: str) -> ast.Module:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree


@once_per_text
def _imports(text: str, path: Path) -> list[tuple[str, int]]:
    """Each imported name, with the number of dots before it."""
    found = []
    for node in ast.walk(ast.parse(text, path)):
        if isinstance(node, ast.Import):
            found += [(alias.name, 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            found += [(f"{node.module or ''}.{alias.name}".lstrip("."), node.level) for alias in node.names]
    return found

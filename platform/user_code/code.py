"""A class or function of the user's: where it is, what identifies it, and how it reaches workers."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

import cloudpickle

from ..digests import digest
from ..errors import EvosteerError, InputError, unknown_name
from ..text import printable
from .data_files import FileWatch, inputs
from .fingerprint import Fingerprint
from .folder import StudyFolder
from .hangs import naming_hangs
from .libraries import NAMED_PACKAGES, is_users_file, package_of
from .sources import Sources, module_file

_PICKLING = Lock()  # cloudpickle's list of modules to send whole is global
_FRAMES_SHOWN = 6
_BEFORE_RUNNING: dict[str, str] = {}
"""For the fingerprint that an object had once a study had run it, the one that it had before."""
_FOUND_ALIKE: set[str] = set()
"""The private packages that this process has loaded, and found to hold the study's numbers."""


def names_code(named: Any) -> bool:
    """Whether a `type` is the user's own, and not a built-in name."""
    return not isinstance(named, str) or ":" in named or named.endswith(".py")


class UserCode:
    """`reference` is "file.py:name" relative to `folder`, "package.module:name", or the object itself."""

    def __init__(self, reference: Any, folder: StudyFolder) -> None:
        folder.admit("code", reference)
        self._sources: Sources | None = None
        self._pickled: bytes | None = None
        watch = FileWatch(folder.path)
        if isinstance(reference, str):
            self.name = reference
            with showing_users_line(f"cannot load {reference}", InputError), naming_hangs(reference), watch:
                self._definition = self._find(reference, folder)
        else:
            self.name, self._definition = (
                printable(getattr(reference, "__name__", type(reference).__name__)),
                reference,
            )
        if not callable(self._definition):
            raise InputError(f'expected a class or function, or "file.py:name", not {reference!r}')
        found, data = self._read(self._definition), inputs(watch.files)
        self._modules, self._numbers = list(found.modules), digest(found.numbers)
        self.fingerprint = _BEFORE_RUNNING.get(found.text, found.text)
        folder.data |= data
        self._package = package_of(getattr(self._definition, "__module__", None))
        self._adopt_package()
        if self._sources:
            self._keep_neighbours(folder)
            if found.opaque:  # it may hold anything that was loaded
                self.fingerprint = digest([found.text, sorted(data.values())])
        else:
            folder.settlers.append(self._settle)

    @property
    def definition(self) -> Any:
        """The class or function."""
        if self._definition is None:
            self._adopt_package()
            with showing_users_line(f"a worker cannot load {self.name}"):
                if self._sources:
                    self._definition = self._load_again(self._sources)
                else:
                    self._definition = cloudpickle.loads(self._pickled or b"")
        return self._definition

    def __getstate__(self) -> dict[str, Any]:
        """Files travel as text, and objects from Python as pickles."""
        if not self._sources and not self._pickled:
            self._pickled = self._pickle_with_users_modules()
        return vars(self) | {"_definition": None, "_modules": []}

    def _adopt_package(self) -> None:
        if self._package not in sys.stdlib_module_names:
            NAMED_PACKAGES.add(self._package)

    def _read(self, definition: Any) -> Fingerprint:
        return Fingerprint(definition, self._sources.modules if self._sources else {})

    def _settle(self) -> None:
        _BEFORE_RUNNING[self._read(self._definition).text] = self.fingerprint

    def _load_again(self, sources: Sources) -> Any:
        definition = getattr(sources.import_entry(), self.name.rpartition(":")[2].strip())
        if sources.package not in _FOUND_ALIKE and digest(self._read(definition).numbers) != self._numbers:
            raise EvosteerError(
                f"{self.name} has changed since the study began, or loads different values in a worker.\n"
                "  If its data was edited, run the study again. If its file draws random numbers, seed them."
            )
        _FOUND_ALIKE.add(sources.package)
        return definition

    def _keep_neighbours(self, folder: StudyFolder) -> None:
        """Python itself has read those that the code found by extending `sys.path`."""
        for module in self._modules:
            path = Path(getattr(module, "__file__", None) or "")
            if path.is_relative_to(folder.path) and path.is_file():
                folder.read(path)

    def _find(self, reference: str, folder: StudyFolder) -> Any:
        place, _, attribute = (part.strip() for part in reference.rpartition(":"))
        if not place or not attribute:
            raise InputError(f'expected "file.py:name" or "package.module:name", not {reference!r}')
        if place.lower().endswith(".py"):
            path = (folder.path / Path(place.replace("\\", "/")).expanduser()).resolve()
            if not path.is_file():
                raise InputError(f"there is no file {path}")
            self._sources = Sources.of_file(path, folder.path, folder.read)
        elif path := module_file(folder.path, place):
            self._sources = Sources(folder.path, place, path, folder.read)
        module = self._sources.import_entry() if self._sources else import_module(place)
        if not hasattr(module, attribute):
            known = [name for name, member in vars(module).items() if callable(member)]
            raise InputError(f"in {place}: {unknown_name('name', attribute, known)}")
        return getattr(module, attribute)

    def _pickle_with_users_modules(self) -> bytes:
        own = [module for module in self._modules if is_users_file(getattr(module, "__file__", None) or "")]
        problem = f"{self.name} cannot be sent to workers; put it in a file, or use one job"
        with _PICKLING, showing_users_line(problem):
            for module in own:
                cloudpickle.register_pickle_by_value(module)
            try:
                return cloudpickle.dumps(self._definition)
            finally:
                for module in own:
                    cloudpickle.unregister_pickle_by_value(module)


@contextmanager
def showing_users_line(doing: str, kind: type[EvosteerError] = EvosteerError) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise explain(error, doing, kind) from None


def explain(error: BaseException, doing: str, kind: type[EvosteerError] = EvosteerError) -> EvosteerError:
    """An error from the user's code, as a message that shows their own lines and none of ours."""
    if isinstance(error, EvosteerError):
        return error
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    *syntax, cause = traceback.format_exception_only(error)
    lines = "".join([*traceback.format_list(frames[-_FRAMES_SHOWN:]), *syntax])
    return kind(f"{doing}: {cause.strip()}\n{lines}".rstrip())

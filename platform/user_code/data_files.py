"""The files that users' code opens, as Python's audit events show them. Compiled libraries may open more."""

import hashlib
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Self

from ..errors import EvosteerError
from .libraries import is_users_file, users_frames

Files = dict[Path, str | None]
"""Each file's checksum, which is empty if it is absent. None marks an output: a file that the code writes."""
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_READERS_OF_CODE = ("importlib._bootstrap", "_frozen_importlib", "tokenize", "zipimport")
_REACHING_OUT = {"socket.connect", "socket.getaddrinfo", "subprocess.Popen", "os.system"}
_EVENTS = {"open", "os.rename", "sqlite3.connect", "ctypes.dlopen", *_REACHING_OUT}
_THREAD = threading.local()


class Interrupted(BaseException):
    """Ends the watched block. It is no `Exception`, so that the code's own handlers let it pass."""


class FileWatch:
    """Finds the files that users' code opens on this thread, but for hidden ones and those of libraries.

    A `confined` block is interrupted before it uses the network or starts a program, which may cost money.
    """

    def __init__(self, folder: Path, confined: bool = False) -> None:
        self.files: Files = {}
        """Whole once the block has ended."""
        self.began = time.time_ns()
        self._folder, self._confined = folder, confined
        self._stamps: dict[Path, Any] = {}
        self._written: set[Path] = set()

    def __enter__(self) -> Self:
        _install_hook()
        self._outer, _THREAD.watch = getattr(_THREAD, "watch", None), self
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        _THREAD.watch = self._outer
        if kind is None or issubclass(kind, Exception | Interrupted):
            self._end()
        return kind is Interrupted

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            writes = arguments[2] & (os.O_WRONLY | os.O_CREAT)
            for path in self._paths(arguments[:1]):
                if writes:
                    self._written.add(path)
                else:
                    self._read(path, surely=not arguments[2] & os.O_RDWR)
        elif event == "os.rename":
            self._written.update(self._paths(arguments[1:2]))
        elif not event.startswith("socket"):
            named = arguments[1] if event == "subprocess.Popen" else arguments[0]
            for path in filter(_stamp, self._paths(_words(named))):
                self._read(path, surely=False)
        if self._confined and event in _REACHING_OUT:
            raise Interrupted

    def _read(self, path: Path, surely: bool) -> None:
        """Not `surely` where it may be written too, as by a program or a database."""
        self._stamps.setdefault(path, _stamp(path))

    def _end(self) -> None:
        for path, stamp in self._stamps.items():
            if path not in self._written and _stamp(path) == stamp and not self._is_new(stamp):
                self.files[path] = checksum(path)
            elif _stamp(path):
                self.files[path] = None

    def _is_new(self, stamp: Any) -> bool:
        return bool(stamp) and stamp[-1] > self.began

    def _paths(self, names: Any) -> Iterator[Path]:
        for name in names:
            is_name = isinstance(name, str | bytes | os.PathLike)
            if is_name and (path := _data_path(os.path.abspath(name), self._folder)):  # noqa: PTH100
                yield path


class FileGuard(FileWatch):
    """Ends the block with an error if a `known` file is no longer what it was. `learn` is told of further ones."""

    def __init__(self, folder: Path, known: Files, began: int, learn: Callable[[Files], None]) -> None:
        super().__init__(folder)
        self.files, self.began, self._learn = dict(known), began, learn
        self._changed: Path | None = None

    def _read(self, path: Path, surely: bool) -> None:
        if path in self._written:
            if self.files.get(path):
                self._note(path, None)
        elif path in self.files:
            self._stamps[path] = None
            if self._has_changed(path):
                raise Interrupted
        elif surely and (stamp := _stamp(path)) and not self._is_new(stamp):
            self._note(path, checksum(path))

    def _end(self) -> None:
        for path in self._written & self.files.keys():
            if self.files[path] is not None:
                self._note(path, None)
        if self._changed or any(map(self._has_changed, self._stamps)):
            raise EvosteerError(
                f"{self._changed} was changed after the study began, or a worker has a different copy. No run "
                "has mixed the two versions; run the study again."
            )

    def _has_changed(self, path: Path) -> bool:
        if self.files[path] is not None and self.files[path] != checksum(path):
            self._changed = path
        return self._changed is not None

    def _note(self, path: Path, found: str | None) -> None:
        self.files[path] = found
        self._learn({path: found})


def checksum(path: Path) -> str:
    """Empty if there is no such file."""
    return _checksum(path, stamp) if (stamp := _stamp(path)) else ""


def inputs(files: Mapping[Path, str | None]) -> dict[Path, str]:
    """Those that exist, and are only read."""
    return {path: found for path, found in files.items() if found}


@lru_cache(maxsize=100_000)
def _checksum(path: Path, stamp: Any) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    return ""


def _stamp(path: Path) -> tuple[int, ...] | None:
    """What changes with a regular file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    regular = stat.S_ISREG(status.st_mode)
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if regular else None


@lru_cache(maxsize=10_000)
def _data_path(name: str | bytes, folder: Path) -> Path | None:
    """Hidden files hold settings, caches and keys."""
    path = Path(os.fsdecode(name))
    hidden = any(part.startswith((".", "__pycache__")) and part not in folder.parts for part in path.parts)
    elsewhere = str(path).startswith(_SYSTEM) or not is_users_file(str(path))
    return None if hidden or elsewhere else path


def _words(command: Any) -> list[Any]:
    if isinstance(command, str | bytes):
        return [command, *os.fsdecode(command).split()]
    return list(command) if isinstance(command, list | tuple) else [command]


@cache
def _install_hook() -> None:
    """A hook cannot be removed, so there is one, and only in processes that run users' code."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and (watch := getattr(_THREAD, "watch", None)):
            _THREAD.watch = None  # it opens files itself
            try:
                caller = sys._getframe(1)
                if users_frames(caller) and not caller.f_globals.get("__name__", "").startswith(_READERS_OF_CODE):
                    watch.hear(event, arguments)
            finally:
                _THREAD.watch = watch

    sys.addaudithook(hook)

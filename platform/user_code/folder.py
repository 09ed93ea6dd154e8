"""The one gate through which a study's own code and files are loaded."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..limits import check_limit


class StudyFolder:
    """Reads each file once, so that an edit while a study runs changes neither its runs nor its bundle.

    A stranger's folder is not `trusted`, and gives no code and no file.
    """

    def __init__(self, path: Path, trusted: bool = True) -> None:
        self.path = path.resolve()
        """What the study's paths are relative to."""
        self.files: dict[Path, bytes] = {}
        """All that was read, by resolved path."""
        self.data: dict[Path, str] = {}
        """The checksums of the files that its code opened as it was loaded."""
        self.settlers: list[Callable[[], None]] = []
        self._trusted = trusted
        self._as_named: dict[Path, bytes] = {}

    def settle(self) -> None:
        """Call it once its code has run. What that code has changed in its own variables is then no edit."""
        for settle in self.settlers:
            settle()

    def admit(self, what: str, name: Any) -> None:
        """Raise `InputError` unless the study may use this code or file."""
        if not self._trusted:
            raise InputError(
                f"recomputing this bundle would run its own {what} {name!r:.200}\n"
                "  Read the archive's study/ folder, and if you trust it, add --run-code."
            )

    def admit_data(self, what: str, name: str) -> None:
        """For a file that is neither run nor bundled, such as a model: anyone may name one inside the folder."""
        if name.startswith("~") or not Path(os.path.normpath(self.path / name)).is_relative_to(self.path):
            self.admit(what, name)

    def read(self, name: Path | str, what: str = "file", most_bytes: int | None = None) -> bytes:
        """The file's content when it was first asked for, or `FileNotFoundError`."""
        self.admit(what, str(name))
        named = self.path / Path(name).expanduser()
        if named not in self._as_named:
            path = named.resolve()
            if path not in self.files:
                if not path.is_file():
                    raise FileNotFoundError(f"there is no file {named}")
                if most_bytes is not None:
                    check_limit(path.stat().st_size, most_bytes, f"bytes in {named.name}")
                self.files[path] = path.read_bytes()
            self._as_named[named] = self.files[path]
        return self._as_named[named]

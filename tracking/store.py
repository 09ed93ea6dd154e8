"""The record store: a folder that holds every finished run under the key of its setting."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from ..platform.cases import Case
from ..platform.errors import InputError
from ..platform.records import Record
from . import record_files
from .files import PARTIAL_SUFFIX, remove_within, write_atomically
from .record_files import FORMAT


class Store:
    """Anyone may read at any time. Writers hold `locked()`. `say` receives notices for the user."""

    def __init__(self, root: Path | str, say: Callable[[str], None] = lambda notice: None) -> None:
        self.root = Path(root).expanduser().resolve()
        self._say = say
        self._summaries: dict[Path, pa.Table | None] = {}
        self._check_format()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the store if need be, and be its only writer. The lock ends with the process."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(f"the store cannot be at {self.root}: {error.strerror}") from None
        self._check_writable()
        lock = FileLock(self.root / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            self._say(f"Waiting for another command that is using {self.root} …")
            lock.acquire()
        try:
            if self._check_format() != FORMAT:  # older files stay as they are, and are read beside the new
                write_atomically(self.root / "format.json", json.dumps({"format": FORMAT}))
            for leftover in self.root.glob(f"records/*/.*{PARTIAL_SUFFIX}"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def busy(self) -> bool:
        """Whether another command is writing to the store."""
        self._check_writable()
        try:
            with FileLock(self.root / "lock", blocking=False):
                return False
        except Timeout:
            return True

    def study_folder(self, name: str) -> Path:
        """Where a study's description, races and report are kept."""
        folder = self.root / "studies" / name
        if folder.name != name or name == "..":
            raise InputError(f"{name!r} cannot be a study's name")
        return folder

    def study_names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("studies/*/study.json"))

    def begun_studies(self) -> list[str]:
        """With those that have no description yet, as after a pilot or an interrupted first race."""
        return sorted(path.name for path in self.root.glob("studies/[!.]*"))

    def add(self, key: str, content: bytes) -> None:
        """Keep a file made by `record_files.encode`. Its name is its checksum."""
        path = self.root / "records" / key / f"{_checksum(content)}.parquet"
        write_atomically(path, content)
        self._summaries[path] = record_files.read_summary(content)

    def files(self, key: str) -> dict[Path, pa.Table]:
        """A setting's intact files, each with its runs' summaries. A damaged file is named and passed over."""
        paths = sorted((self.root / "records" / key).glob("*.parquet"))
        for path in paths:
            if path not in self._summaries:
                content = path.read_bytes()
                intact = _checksum(content) == path.stem
                self._summaries[path] = record_files.read_summary(content) if intact else None
                if not intact:
                    self._say(f"The record {path} is damaged. `study run` computes its runs again.")
        return {path: summary for path in paths if (summary := self._summaries[path]) is not None}

    def set_damaged_files_aside(self) -> None:
        """Move the damaged files met so far to `damaged/`, so that they are named only once."""
        for path in [path for path, summary in self._summaries.items() if summary is None]:
            (self.root / "damaged").mkdir(exist_ok=True)
            del self._summaries[path]
            if path.exists():
                path.replace(self.root / "damaged" / path.name)

    def cases(self, key: str) -> dict[Case, tuple[Path, int]]:
        """A setting's finished runs, each with its file and row."""
        found = {}
        for path, summary in self.files(key).items():
            found.update({case: (path, row) for row, case in enumerate(_cases_in(summary))})
        return found

    def records(self, key: str, cases: Sequence[Case], with_calls: bool = False) -> Iterator[Record]:
        """These finished runs, in the order given. A file is in memory only while it is needed."""
        located = self.cases(key)
        last_use = {located[case][0]: case for case in cases}
        opened: dict[Path, Callable[[int], Record]] = {}
        for case in cases:
            path, row = located[case]
            if path not in opened:
                opened[path] = record_files.open_records(path, with_calls)
            yield opened[path](row)
            if last_use[path] == case:
                del opened[path]

    def best_points(self, key: str, cases: Sequence[Case]) -> list[np.ndarray | None]:
        """Those of these finished runs, without reading their trajectories."""
        located, read = self.cases(key), cache(record_files.read_best_points)
        return [read(located[case][0])[located[case][1]] for case in cases]

    def versions(self, key: str) -> dict[Path, dict[str, str]]:
        """For each of a setting's files, the versions that computed its runs; empty where they are unknown."""
        return {path: record_files.read_versions(path) for path in self.files(key)}

    def size(self) -> int:
        """In bytes."""
        return sum(path.lstat().st_size for path in self.root.rglob("*") if path.is_file())

    def remove_runs(self, key: str, cases: Collection[Case]) -> None:
        """A file that has other runs too is written again with those."""
        for path, summary in self.files(key).items():
            kept = [case not in cases for case in _cases_in(summary)]
            if not all(kept):
                if any(kept):
                    self.add(key, record_files.some_runs(path, kept))
                path.unlink()

    def remove_records(self, keys: Iterable[str] | None) -> None:
        """Of these settings, or all."""
        remove_within(self.root / "records", keys)
        if keys is None:
            remove_within(self.root / "damaged", None)

    def remove_study(self, name: str) -> None:
        """Its folder, and the memory of what it published."""
        for stamps in self.root.glob("published/*"):
            remove_within(stamps, [name])
        remove_within(self.study_folder(name).parent, [name])

    def _check_writable(self) -> None:
        if not os.access(self.root, os.W_OK):
            raise InputError(f"the store {self.root} is read-only; copy it, and give the copy as --store")

    def _check_format(self) -> int | None:
        """The store's format; None if there is no store yet."""
        marker = self.root / "format.json"
        if not marker.is_file():
            return None
        try:
            found = int(json.loads(marker.read_bytes())["format"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{marker} is damaged, so the store's format is unknown") from None
        if found > FORMAT:
            raise InputError(
                f"the store {self.root} has format {found}, and this evosteer reads up to {FORMAT}; "
                "upgrade evosteer or choose another --store"
            )
        return found


def _cases_in(summary: pa.Table) -> Iterator[Case]:
    return map(Case, *(summary[name].to_pylist() for name in Case._fields))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

"""What users' code gave when its runs were made: `revisions/SUBJECT.jsonl`, whose lines only add to each other."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..platform.user_code.data_files import Files
from .json_lines import append_line, read_lines
from .store import Store


@dataclass
class Evidence:
    gave: dict[str, str] = field(default_factory=dict)
    """By what was tried. Of two texts for the same behaviour, one begins with the other."""
    files: Files = field(default_factory=dict)
    failure: str = field(default="", compare=False)
    """The last error of the code, for messages."""
    seconds: dict[int, float] = field(default_factory=dict, compare=False)
    """What a call of each objective took, for estimates. It is not stored."""
    repeats: bool = field(default=True, compare=False)
    """False if the code gave two different runs from one seed."""

    def agrees_with(self, other: "Evidence") -> bool:
        """Wherever both were tried."""
        pairs = ((text, other.gave[name]) for name, text in self.gave.items() if name in other.gave)
        return all(ours.startswith(theirs) or theirs.startswith(ours) for ours, theirs in pairs)

    def add(self, other: "Evidence") -> None:
        """A file that was ever written is an output."""
        self.gave |= {name: max(text, self.gave.get(name, ""), key=len) for name, text in other.gave.items()}
        self.seconds |= other.seconds
        self.files |= {path: found for path, found in other.files.items() if self.files.get(path, "") is not None}


class _Line(BaseModel):
    revision: str
    gave: dict[str, str]
    files: dict[str, str | None]


@dataclass(frozen=True)
class RevisionFile:
    """Files inside the study's `folder` are named from there, so that it can be moved."""

    path: Path
    folder: Path

    def read(self) -> dict[str, Evidence]:
        """By revision, from the oldest."""
        revisions: dict[str, Evidence] = {}
        for content in read_lines(self.path):
            try:
                line = _Line.model_validate(content)
            except ValidationError:
                continue
            files: Files = {self.folder / name: found for name, found in line.files.items()}
            revisions.setdefault(line.revision, Evidence()).add(Evidence(line.gave, files))
        return revisions

    def note(self, revision: str, gave: Mapping[str, str], files: Files) -> None:
        """Also for the workers of the command that holds the lock."""
        names = {self._name(path): found for path, found in files.items()}
        append_line(self.path, {"revision": revision, "gave": gave, "files": names}, durable=True)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix() if path.is_relative_to(self.folder) else os.fspath(path)


def revisions_path(store: Store, subject: str) -> Path:
    return store.root / "revisions" / f"{Path(subject).name}.jsonl"


def fresh_path(store: Store, study: str) -> Path:
    """What `--fresh` has added to the identities of a study's runs. It outlives the study, as its replies do."""
    return store.root / "revisions" / f"{store.study_folder(study).name}.fresh.jsonl"


def read_fresh(store: Store, study: str) -> dict[str, str]:
    """By subject, the latest mark; and by mark, "closed" once its runs were finished."""
    return {subject: str(mark) for line in read_lines(fresh_path(store, study)) for subject, mark in line.items()}

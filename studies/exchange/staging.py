"""Turning one algorithm's logs into record files, before any of them enters the store."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from ...platform.cases import Case
from ...platform.errors import InputError, located
from ...platform.parallel import in_threads
from ...platform.records import Record
from ...platform.text import on_one_line
from ...tracking.record_files import encode
from ..results.manifest import Manifest
from .logs import Log, LoggedRun, Note
from .scales import Scale

_ROWS_IN_FILE = 1_000_000
_LOGS_AT_ONCE = 4
_LONGEST_LABEL = 150


@dataclass
class Staged:
    files: dict[int, list[Path]] = field(default_factory=dict)
    """For each dimension, record files that are named by their content."""
    runs: int = 0
    """Those on the study's problems. So are the next two."""
    problems: set[tuple[int, int, int]] = field(default_factory=set)
    ended_early: int = 0

    def count(self, record: Record, dimension: int, manifest: Manifest) -> None:
        case, curve = record.case, record.trajectory
        if (
            dimension in manifest.budgets
            and case.function in manifest.functions
            and case.instance in manifest.instances
        ):
            self.runs += 1
            self.problems.add((case.function, dimension, case.instance))
            solved = curve.error[-1] <= manifest.solved_within
            self.ended_early += int(curve.evaluations[-1] < manifest.budgets[dimension] and not solved)


def stage(logs: Sequence[Log], scale: Scale, manifest: Manifest, scratch: Path, note: Note) -> Staged:
    """Problems that the study lacks are kept too, for when it grows, unless their files are faulty."""
    staged = Staged()
    usable = sorted(
        (log for log in logs if scale.has(log.problems[0][0], log.dimension)), key=lambda log: log.dimension
    )
    for dimension, of_dimension in groupby(usable, lambda log: log.dimension):
        group, rows = [], 0
        for record in _records(list(of_dimension), scale, manifest, note):
            staged.count(record, dimension, manifest)
            group.append(record)
            if (rows := rows + len(record.trajectory.evaluations)) >= _ROWS_IN_FILE:
                staged.files.setdefault(dimension, []).append(_written(group, scratch))
                group, rows = [], 0
        if group:
            staged.files.setdefault(dimension, []).append(_written(group, scratch))
    return staged


def short_line(text: str, longest: int = _LONGEST_LABEL) -> str:
    """A stranger's text, short and on one line."""
    return unicodedata.normalize("NFC", on_one_line(text[:longest])).strip() or "unnamed"


def _records(logs: list[Log], scale: Scale, manifest: Manifest, note: Note) -> Iterator[Record]:
    """A few files are parsed ahead, on threads."""
    repetitions: Counter[tuple[int, int]] = Counter()
    parsed = in_threads(lambda log: list(log.read(note)), logs, _LOGS_AT_ONCE)
    for log, runs in zip(logs, parsed, strict=True):
        try:
            with located(f"{short_line(log.algorithm)}, f{log.problems[0][0]} in {log.dimension}-D"):
                records = [_record(log, run, scale, repetitions, note) for run in runs.result() if run.instance]
        except InputError as error:
            if log.dimension in manifest.budgets and any(f in manifest.functions for f, _ in log.problems):
                raise
            note(f"Left out, and not needed by this study: {error}.")
        else:
            yield from records


def _record(log: Log, run: LoggedRun, scale: Scale, repetitions: Counter[tuple[int, int]], note: Note) -> Record:
    case = Case(run.function, run.instance, repetitions[run.function, run.instance])
    repetitions[run.function, run.instance] += 1
    if not np.any(run.rows[:, 0] == 1):
        note(
            f"Runs of {short_line(log.algorithm)} have no row for evaluation 1. "
            "Before their first row, they count as having found nothing."
        )
    rows = np.concatenate([[[1, np.nan]], run.rows, [[max(run.spent, 1), np.nan]]])
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    with located(f"instance {run.instance}"):
        return scale.record(case, log.dimension, rows[:, 0].astype(np.int64), rows[:, 1])


def _written(records: list[Record], scratch: Path) -> Path:
    content = encode(records, computed_here=False)
    (file := scratch / hashlib.sha256(content).hexdigest()).write_bytes(content)
    return file

"""Results that were computed elsewhere, and stand in a study beside its own."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
from pydantic import TypeAdapter

from ..platform.records import Record
from ..platform.scores import floor_of
from ..tracking.files import write_atomically
from ..tracking.store import Store
from .manifest import Entry


def imported_entries(store: Store, study: str) -> list[Entry]:
    path = store.study_folder(study) / "imports.json"
    return TypeAdapter(list[Entry]).validate_json(path.read_bytes()) if path.exists() else []


def save_imported_entries(store: Store, study: str, entries: list[Entry]) -> None:
    write_atomically(store.study_folder(study) / "imports.json", TypeAdapter(list[Entry]).dump_json(entries))


def imported_records(records: Iterable[Record], budget: int, target: float | None) -> Iterator[Record]:
    """Imported runs are stored whole. Judge them by the study's own budget and target."""
    for record in records:
        curve = record.trajectory
        solved = curve.evaluations[curve.error <= floor_of(target)]
        stopped = curve.evaluations[curve.error <= (-np.inf if target is None else target)]
        judged = dataclasses.replace(record, hit=int(solved[0]) if len(solved) else None)
        yield judged.cut(min([budget, *stopped[:1].tolist()]))

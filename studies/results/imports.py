"""Results that were computed elsewhere, and stand in a study beside its own."""

import dataclasses
import itertools
from collections.abc import Container, Iterable, Iterator

from pydantic import TypeAdapter

from ...platform.records import Record
from ...tracking.files import write_atomically
from ...tracking.store import Store
from .json_files import required
from .manifest import Entry, Manifest


def imported_entries(store: Store, study: str) -> list[Entry]:
    path = store.study_folder(study) / "imports.json"
    return required(path, list[Entry], "delete it, and import those results again") if path.exists() else []


def save_imported_entries(store: Store, study: str, entries: list[Entry]) -> None:
    write_atomically(store.study_folder(study) / "imports.json", TypeAdapter(list[Entry]).dump_json(entries))


def standing_imports(store: Store, manifest: Manifest) -> list[Entry]:
    """The imports that still fit the study, whose suite and labels may have changed since."""
    entries = [e for e in imported_entries(store, manifest.name) if _ran_on(e, manifest)]
    own = {entry.label for entry in manifest.entries}
    taken = own | {entry.label for entry in entries}
    return [
        entry.model_copy(update={"label": free_label(entry.label, taken)}) if entry.label in own else entry
        for entry in entries
    ]


def _ran_on(entry: Entry, manifest: Manifest) -> bool:
    then = entry.details.get("objective_values")
    same = not isinstance(then, dict) or all(
        then.get(k, now) == now for k, now in manifest.objective_values.items()
    )
    return same and entry.details.get("suite") == manifest.suite_key


def free_label(wanted: str, taken: Container[str]) -> str:
    numbered = (f"{wanted} (imported {number})" for number in itertools.count(2))
    labels = itertools.chain([wanted, f"{wanted} (imported)"], numbered)
    return next(label for label in labels if label not in taken)


def imported_records(
    records: Iterable[Record], budget: int, target: float | None, floor: float
) -> Iterator[Record]:
    """Imported runs are stored whole. Judge them by the study's own budget and target."""
    for record in records:
        curve = record.trajectory
        stopped = None if target is None else curve.first_within(target)
        judged = dataclasses.replace(record, hit=curve.first_within(floor))
        yield judged.cut(min(budget, stopped or budget))

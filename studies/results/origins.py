"""Where a stored study came from and what it has used, so that another of its name replaces nothing unasked."""

import os
import uuid
from pathlib import Path

from pydantic import BaseModel, Field

from ...platform.errors import InputError
from ...tracking.files import write_atomically
from ...tracking.store import Store
from ..design.plan import Plan
from ..design.study_file import PRESETS
from .describe import describe
from .json_files import if_intact
from .manifest import Manifest, record_keys, stored_manifest
from .sources import StudySource, source_path


class Uses(BaseModel):
    """Keys in the store."""

    records: set[str] = set()
    races: set[str] = set()
    replies: set[str] = set()

    def __or__(self, other: "Uses") -> "Uses":
        return Uses(**{name: keys | getattr(other, name) for name, keys in self})


class _Origin(BaseModel):
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    """Tells the study from others of its name on a server."""
    source: str | None = None
    """Its file, script or folder. None for a preset, a bundle, or a study of the first release."""
    source_from_store: str | None = None
    """The same as a relative path, which holds when both are moved."""
    used: Uses = Uses()
    """By any of its versions."""


def study_id(store: Store, name: str) -> str:
    origin = _load(store, name)
    _save(store, name, origin)
    return origin.id


def uses_of(store: Store, name: str) -> Uses:
    """By the study as it is now, and as it ever was."""
    used = _load(store, name).used
    if manifest := stored_manifest(store, name):
        used |= Uses(records=record_keys(manifest.entries), races=set(manifest.race_keys))
    if source := if_intact(source_path(store, name), StudySource):
        used |= Uses(replies=set(source.model_settings))
    return used


def note_uses(store: Store, name: str) -> None:
    """Remember what the study uses now, since an edit may be put back."""
    _save(store, name, _load(store, name).model_copy(update={"used": uses_of(store, name)}))


def claim_name(plan: Plan, store: Store, replace: bool) -> None:
    """Let the plan take the place of the stored study of its name, or raise `InputError` if that is another."""
    origin, stored, source = (
        _load(store, plan.name),
        stored_manifest(store, plan.name),
        plan.source or plan.folder.path,
    )
    origin.used = uses_of(store, plan.name)
    places = [store.root / path for path in (origin.source_from_store, origin.source) if path]
    places = [place.resolve() for place in places if place.exists()]
    # A notebook has no file, so its study is that of any file in its folder.
    is_edit = any(place in (source, source.parent) or place.parent == source for place in places)
    if stored and not (replace or is_edit):
        new = describe(plan)
        if not (_is_same(stored, new) if places else _resembles(stored, new)):
            whence = f", from {places[0]}" if places else ""
            raise InputError(
                f"the store {store.root} has another study named {plan.name!r}{whence}. Give this one another "
                "`name`, or overwrite that one with --replace (in Python, replace=True)."
            )
        if places:  # a copy, which leaves the name with the original
            return _save(store, plan.name, origin)
    origin.source = origin.source_from_store = None
    if source.parent != PRESETS.resolve():
        origin.source = str(source)
        origin.source_from_store = (
            os.path.relpath(source, store.root) if source.anchor == store.root.anchor else None
        )
    return _save(store, plan.name, origin)


def _is_same(stored: Manifest, new: Manifest) -> bool:
    def design(manifest: Manifest) -> tuple[object, ...]:
        controllers = {entry.label: entry.keys for entry in manifest.entries}
        return controllers, manifest.functions, manifest.instances, manifest.repetitions, manifest.analysis

    return design(stored) == design(new)


def _resembles(stored: Manifest, new: Manifest) -> bool:
    """Where the stored study's file is gone or unknown, whether the new one may pass for an edit of it."""
    families = {entry.family for entry in stored.entries}
    kept = families & {entry.family for entry in new.entries}
    same_kind = (stored.suite, stored.algorithm["type"]) == (new.suite, new.algorithm["type"])
    return same_kind and not set(stored.functions).isdisjoint(new.functions) and 2 * len(kept) >= len(families)


def _path(store: Store, name: str) -> Path:
    return store.study_folder(name) / "origin.json"


def _load(store: Store, name: str) -> _Origin:
    return if_intact(_path(store, name), _Origin) or _Origin()


def _save(store: Store, name: str, origin: _Origin) -> None:
    if origin != _load(store, name):
        write_atomically(_path(store, name), origin.model_dump_json(indent=1))

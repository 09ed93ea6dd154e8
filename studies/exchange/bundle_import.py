"""Opening a stranger's bundle. It is checked as data, and none of its code is run."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ...platform import limits
from ...platform.digests import digest
from ...platform.errors import InputError, located
from ...platform.text import refuse_control_characters
from ...tracking.store import Store
from ..design.spec import checked_name
from ..results.imports import imported_entries, save_imported_entries
from ..results.manifest import Entry, Manifest, record_keys
from ..results.results import Results
from .archives import read_small, unpacked
from .bundles import DESCRIPTION, FORMAT, Description, is_bundle
from .record_checks import check_record_files

_DESCRIPTION_BYTES = 30_000_000
_JOURNAL_LINE = 10_000_000
_KEY = re.compile(r"[0-9a-f]{24}")


@dataclass(frozen=True)
class UnpackedBundle:
    description: Description
    study_folder: Path
    """Holds the study file and all that it may read."""
    results: Results


@contextmanager
def unpacked_bundle(bundle: Path | str) -> Iterator[UnpackedBundle]:
    """The bundle, unpacked for as long as the block lasts."""
    bundle = Path(bundle).expanduser()
    if not is_bundle(bundle):
        raise InputError(f"{bundle} is not an intact bundle" if bundle.exists() else f"there is no file {bundle}")
    with located(bundle.name), unpacked(bundle) as folder:
        try:
            description = Description.model_validate_json(read_small(folder / DESCRIPTION, _DESCRIPTION_BYTES))
            if description.format > FORMAT:
                raise InputError(f"it has format {description.format}, and this reads {FORMAT}; upgrade evosteer")
            results = _results(Store(folder / "store"), checked_name(description.study))
        except (ValidationError, KeyError):
            raise InputError("its description of the study is damaged") from None
        for path in (folder / "store").rglob("*.jsonl"):
            _check_lines(path)
        keys = record_keys(results.manifest.entries)
        files = sorted(path for key in keys for path in (folder / "store" / "records" / key).glob("*.parquet"))
        check_record_files(files, results.manifest.knobs)
        yield UnpackedBundle(description, folder / "study", results)


def import_bundle(bundle: Path | str, store: Store, name: str | None = None) -> str:
    """Make the bundle a stored study, under its own name or this one, and return the name.

    Its runs get keys of their own, so that no study here ever takes them for runs that it need not compute.
    """
    with unpacked_bundle(bundle) as contents:
        theirs, name = contents.results.store, checked_name(name or contents.description.study)
        manifest = Manifest.load(theirs, contents.description.study)
        imports = imported_entries(theirs, contents.description.study)
        keys = record_keys(manifest.entries + imports)
        ours = {key: f"{key}-{digest([path.name for path in theirs.files(key)])}" for key in keys}

        def rekeyed(entries: list[Entry]) -> list[Entry]:
            return [e.model_copy(update={"keys": {d: ours[key] for d, key in e.keys.items()}}) for e in entries]

        manifest = manifest.model_copy(update={"name": name, "entries": rekeyed(manifest.entries)})
        with store.locked():
            known = name in store.study_names()
            if known and Manifest.load(store, name) != manifest:
                raise InputError(
                    f"the store has a study {name!r} already; rename this one with --into (in Python, name)"
                )
            for key in keys:
                for path in theirs.files(key):
                    store.add(ours[key], path.read_bytes())
            if not known:
                save_imported_entries(store, name, rekeyed(imports))
                manifest.save(store)
    return name


def _check_lines(path: Path) -> None:
    """The journal is read a line at a time."""
    with path.open("rb") if path.is_file() else io.BytesIO() as file:
        while line := file.readline(_JOURNAL_LINE + 1):
            limits.check_limit(len(line), _JOURNAL_LINE, "bytes in a line of its journal")


def _results(store: Store, name: str) -> Results:
    folder = store.study_folder(name)
    manifest = Manifest.model_validate_json(read_small(folder / "study.json", _DESCRIPTION_BYTES))
    listed = folder / "imports.json"
    imports = TypeAdapter(list[Entry]).validate_json(
        read_small(listed, _DESCRIPTION_BYTES) if listed.exists() else "[]"
    )
    entries = manifest.entries + imports
    limits.check_limit(len(entries), 2 * limits.CONTROLLERS, "controllers")
    limits.check_limit(manifest.runs_per_entry * len(manifest.entries), limits.RUNS, "runs")
    keys = list(record_keys(entries))
    keys += manifest.model_copy(update={"entries": entries}).race_keys
    texts = [manifest.suite, *manifest.versions, *manifest.versions.values(), *manifest.problems.classes]
    texts += manifest.problems.function_names.values()
    for arena in manifest.arenas.values():
        texts += [arena.algorithm, *(text for knob in arena.knobs for text in (knob.name, knob.words, knob.valid))]
    texts += [text for entry in entries for text in (entry.label, entry.family, entry.type, *entry.factors)]
    labels = [entry.label for entry in manifest.entries]
    sound = [
        manifest.name == name,
        manifest.arenas.keys() == manifest.budgets.keys(),
        manifest.runs_per_entry > 0 and labels and len(set(labels)) == len(labels),
        all(1 <= budget <= limits.BUDGET for budget in manifest.budgets.values()),
        all(entry.kind != "imported" for entry in manifest.entries),
        all(entry.kind == "imported" for entry in imports),
        all(map(_KEY.fullmatch, keys)),
        all(map(str.isprintable, texts)),
    ]
    try:
        refuse_control_characters([entry.model_dump(exclude={"details"}) for entry in entries])
        refuse_control_characters(manifest.model_dump(exclude={"entries"}))
    except InputError:
        sound.append(False)
    if not all(sound):
        raise InputError("its description of the study is damaged")
    return Results.load(store, name)

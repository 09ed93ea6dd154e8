"""The versions that made a study's runs, which need not be those that are installed now."""

from collections.abc import Iterable, Mapping

from ...platform.versions import computing_versions
from ...tracking.store import Store
from .manifest import Entry, Manifest, record_keys, stored_manifest
from .results import Results

Versions = Mapping[str, str]
_AND = " and "


def with_versions(manifest: Manifest, store: Store, computing: bool) -> Manifest:
    """`manifest` has the installed versions. They stay for what is missing, while the study is `computing`."""
    stored, results = stored_manifest(store, manifest.name), Results(store, manifest)
    oldest = stored.format_1_versions if stored else _of_format_1(store, manifest)
    unknown = {package: oldest.get(package, "(unknown)") for package in computing_versions()}
    entries, unfinished = [], False
    for entry in manifest.entries:
        made, runs = _made_by(results, entry)
        found = [versions or unknown for versions in made]
        if computing and runs < manifest.runs_per_entry:
            found, unfinished = [*found, computing_versions()], True
        entries.append(entry.model_copy(update={"versions": _joined(found)}))
    unchanged = stored and not unfinished and record_keys(manifest.entries) <= record_keys(stored.entries)
    versions = (stored.versions if stored and unchanged else manifest.versions) | _joined(
        e.versions for e in entries
    )
    return manifest.model_copy(update={"entries": entries, "versions": versions, "format_1_versions": oldest})


def _made_by(results: Results, entry: Entry) -> tuple[list[Versions], int]:
    """The versions in each file with runs of the entry, and the number of those runs."""
    made, runs = [], 0
    for dimension, key in entry.keys.items():
        located, cases = results.store.cases(key), results.cases(entry, dimension)
        versions = results.store.versions(key)
        made += [versions[path] for path in {located[case][0] for case in cases}]
        runs += len(cases)
    return made, runs


def _joined(several: Iterable[Versions]) -> dict[str, str]:
    found: dict[str, set[str]] = {}
    for versions in several:
        for package, version in versions.items():
            found.setdefault(package, set()).update(version.split(_AND))
    return {package: _AND.join(sorted(each)) for package, each in found.items()}


def _of_format_1(store: Store, manifest: Manifest) -> dict[str, str]:
    """For a new study, from an older one that shares its runs."""
    keys = record_keys(manifest.entries)
    if all(all(store.versions(key).values()) for key in keys):
        return {}
    others = filter(None, (stored_manifest(store, name) for name in store.study_names()))
    return next((m.format_1_versions for m in others if m.format_1_versions and keys & record_keys(m.entries)), {})

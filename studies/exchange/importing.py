"""Importing other optimisers' results, to stand in a study beside its own."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from ...platform import limits
from ...platform.digests import digest
from ...platform.errors import InputError, located, unknown_name
from ...tracking.store import Store
from ..design.analysis_spec import BEST_CLASSICAL
from ..design.labels import matching
from ..results.imports import free_label, imported_entries, save_imported_entries, standing_imports
from ..results.manifest import Entry, Manifest
from ..results.results import Results
from .archives import inside, is_archive, unpacked
from .info_logs import read_info
from .ioh_logs import read_ioh
from .logs import Log, Note
from .scales import Scale
from .staging import Staged, short_line, stage

_MOST_NOTES = 10
_READ = "IOHanalyzer's formats (.json or .info, with .dat) and COCO's, in a folder, .zip or .tar.gz"
_NOT_READ = {
    ".csv": "CSV",
    ".parquet": "Parquet",
    ".rds": "R's RDS",
    ".xlsx": "Excel",
    ".pickle": "pickle",
    ".pkl": "pickle",
    ".adat": "COCO's bi-objective archive",
    ".dat": "a data file without its .json or .info index",
    ".tdat": "a data file without its .info index",
}


@dataclass(frozen=True)
class Imported:
    """What one algorithm's import added to a study."""

    label: str
    new: bool
    """False if the study had these very runs already."""
    runs: int
    """On the study's problems."""
    problems: int
    ended_early: int
    """Of those runs, how many stopped unsolved before the study's budget."""


def import_results(
    path: Path | str,
    store: Store,
    into: str,
    only: Sequence[str] = (),
    label: str | None = None,
    say: Note = lambda note: None,
) -> list[Imported]:
    """Add the algorithms in an index file, folder or archive to a stored study. On an error, none is added.

    `say` is told what was left out.
    """
    path, results = Path(path).expanduser(), Results.load(store, into)
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    scale, notes = Scale(results), list[str]()
    with (
        located(path.name or str(path)),
        unpacked(path) if is_archive(path) else nullcontext(path) as root,
        tempfile.TemporaryDirectory(prefix="evosteer-") as scratch,
    ):
        algorithms = _algorithms(list(_logs(root, scale, notes.append)), only, label)
        _check_overlap(algorithms, results.manifest, scale, notes)
        staged = {
            name: stage(logs, scale, results.manifest, Path(scratch), notes.append)
            for name, logs in algorithms.items()
        }
        for name in (name for name, each in staged.items() if not each.runs):
            raise InputError(f"{name} has no finished run on the study's problems")
        with store.locked():
            added = [_add(store, into, name, algorithms[name][0].format, each) for name, each in staged.items()]
    distinct = list(dict.fromkeys(notes))
    for note in distinct[:_MOST_NOTES]:
        say(short_line(note, 500))
    if len(distinct) > _MOST_NOTES:
        say(f"There are {len(distinct) - _MOST_NOTES:,} more such notes.")
    return added


def remove_import(store: Store, study: str, label: str) -> None:
    """Take an imported algorithm out of a study again."""
    manifest = Manifest.load(store, study)
    with store.locked():
        standing = {entry.label: entry for entry in standing_imports(store, manifest)}
        if label not in standing:
            raise InputError(unknown_name("imported algorithm", label, standing))
        removed = standing[label].family, standing[label].keys
        kept = [entry for entry in imported_entries(store, study) if (entry.family, entry.keys) != removed]
        save_imported_entries(store, study, kept)


def _logs(root: Path, scale: Scale, note: Note) -> Iterator[Log]:
    visible = (file for file in root.rglob("*") if "/." not in f"/{file.relative_to(root).as_posix()}")
    files = sorted(visible) if root.is_dir() else [root]
    indexes = [file for file in files if file.is_file() and _is_index(file, alone=file == root)]
    if not indexes:
        found = sorted({_NOT_READ.get(f.suffix.lower(), f.suffix or f.name) for f in files if f.is_file()})
        named = f"its format is not read: {short_line(', '.join(found[:5]))}" if found else "there are no files"
        raise InputError(f"{named}\n  What is read: {_READ}.")
    runs, seen = 0, set()
    for index in indexes:
        with nullcontext() if index == root else located(ascii(str(index.relative_to(root)))[1:-1]):
            if index != root:
                inside(root, str(index.relative_to(root)))
            for log in (read_info if index.suffix.lower() == ".info" else read_ioh)(index, scale, note):
                if not log.problems:
                    continue
                limits.check_limit(runs := runs + len(log.problems), limits.RUNS, "runs")
                if log.path.resolve() in seen:
                    raise InputError(f"the runs in {log.path.name} are listed twice; remove the copy of the index")
                seen.add(log.path.resolve())
                yield log
    for file in files:
        if file.suffix.lower() == ".dat" and file.resolve() not in seen:
            note(f"Left out: {file.relative_to(root)}, for which no index lists a finished run on {scale.suite}.")


def _is_index(file: Path, alone: bool) -> bool:
    if file.suffix.lower() != ".json":
        return file.suffix.lower() == ".info"
    with file.open("rb") as opened:
        return alone or file.name.startswith("IOHprofiler") or b'"function_id"' in opened.read(1 << 16)


def _algorithms(logs: list[Log], only: Sequence[str], label: str | None) -> dict[str, list[Log]]:
    """The logs by label. Algorithms that share only their name, such as ioh's default one, are kept apart."""
    variants = Counter(name for name, _ in {(log.algorithm, log.variant) for log in logs})
    labels: dict[tuple[str, str], str] = {}
    groups: dict[str, list[Log]] = {}
    for log in logs:
        if (log.algorithm, log.variant) not in labels:
            whole = f"{log.algorithm} ({log.variant})" if variants[log.algorithm] > 1 else log.algorithm
            labels[log.algorithm, log.variant] = free_label(short_line(whole), groups)
        groups.setdefault(labels[log.algorithm, log.variant], []).append(log)
        limits.check_limit(len(groups), limits.CONTROLLERS, "algorithms")
    chosen = matching({name: short_line(group[0].algorithm) for name, group in groups.items()}, only)
    if label is None:
        return {name: groups[name] for name in chosen}
    if len({groups[name][0].algorithm for name in chosen}) > 1:
        raise InputError(f"--label names one algorithm; choose with --only from: {', '.join(chosen)}")
    return {short_line(label): [log for name in chosen for log in groups[name]]}


def _check_overlap(algorithms: dict[str, list[Log]], manifest: Manifest, scale: Scale, notes: list[str]) -> None:
    ours = manifest.functions, manifest.dimensions, manifest.instances
    if not any(algorithms.values()):
        raise InputError(" ".join(["it lists no finished runs.", *map(short_line, notes[:_MOST_NOTES])]))
    for name, logs in algorithms.items():
        problems = [(function, log.dimension, instance) for log in logs for function, instance in log.problems]
        if not any(f in ours[0] and d in ours[1] and i in ours[2] for f, d, i in set(problems)):
            raise InputError(
                f"{name} ran on none of the study's problems{'; leave it out with --only' * (len(algorithms) > 1)}"
                f"\n  It has {_listed(*zip(*problems, strict=True))}."
                f"\n  The study has {scale.suite} {_listed(*ours)}."
            )


def _listed(*sets: Sequence[int]) -> str:
    parts = []
    for name, numbers in zip(("functions", "dimensions", "instances"), map(sorted, map(set, sets)), strict=True):
        shown = numbers if len(numbers) < 8 else [*numbers[:4], "…", numbers[-1]]
        parts.append(f"{name} {', '.join(map(str, shown))}")
    return "; ".join(parts)


def _add(store: Store, study: str, name: str, source: str, staged: Staged) -> Imported:
    """Keys derive from the content, so an import never touches other runs."""
    manifest, files = Manifest.load(store, study), staged.files
    counts = staged.runs, len(staged.problems), staged.ended_early
    keys = {
        dimension: digest(["imported", [file.name for file in files[dimension]]]) for dimension in sorted(files)
    }
    for dimension, key in keys.items():
        for file in files[dimension]:
            store.add(key, file.read_bytes())
    standing = standing_imports(store, manifest)
    for entry in standing:
        if entry.keys == keys and entry.details.get("name") == name:
            return Imported(entry.label, False, *counts)
    entries = imported_entries(store, study)
    label = free_label(name, {BEST_CLASSICAL, *(entry.label for entry in manifest.entries + entries + standing)})
    details = {"name": name, "suite": manifest.suite_key, "objective_values": manifest.objective_values}
    entry = Entry(label=label, type=source, kind="imported", family=label, keys=keys, details=details)
    save_imported_entries(store, study, [*entries, entry])
    return Imported(label, True, *counts)

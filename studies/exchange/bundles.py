"""One archive with all that is needed to read a study's results and to recompute them.

bundle.json   what the archive is
study/        the study file, with its prompts and code
store/        a store that holds only this study
"""

import os
import platform
import tomllib
import zipfile
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import distributions
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from ...platform.errors import EvosteerError, InputError
from ...tracking.files import replacing
from ...tracking.journal import StoreJournal
from ...tracking.race_files import outcome_path
from ...tracking.revisions import fresh_path, revisions_path
from ...tracking.store import Store
from ..design.planning import make_plan
from ..execution.spending.consent import BUNDLE_DESCRIPTION
from ..results.data_files import may_hold_a_key
from ..results.json_files import required
from ..results.results import Results
from ..results.sources import StudySource, source_path
from .keys import KeyGuard

FORMAT = 2
DESCRIPTION = BUNDLE_DESCRIPTION
_README = """The study {name}, bundled by evosteer {version}.

  platform study verify BUNDLE    recomputes it, with no key and at no cost, and says whether the numbers match
  platform study import BUNDLE    opens it as a stored study, to show, report or export

study/ has the study with its prompts and code. store/ has the results, tuned values and model calls.
requirements.txt lists the packages that were installed.
"""


class Description(BaseModel):
    format: int
    study: str
    study_file: str
    model_settings: list[str]
    machine: str
    subjects: list[str] = []


def write_bundle(
    store: Store,
    name: str,
    out: Path | str | None = None,
    include: Sequence[Path] = (),
    say: Callable[[str], None] = lambda text: None,
) -> Path:
    """Bundle a finished study as it was last run. `include` names more files, such as data that its code reads."""
    out = Path(out or f"{name}.bundle.zip").expanduser()
    if out.is_dir() or (out.exists() and not is_bundle(out)):
        raise InputError(f"{out} exists, and is not a bundle; choose another name")
    results = Results.load(store, name)  # without the lock, since the store may be read-only
    source = complete_source(results)
    texts = _texts(results, source, _included(include, say))
    guard = KeyGuard(source)
    with replacing(out) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in texts.items():
            guard.refuse_in(member, [content])
            archive.writestr(member, content)
        for path in dict.fromkeys(_stored_files(results, source)):
            member, packed = f"store/{path.relative_to(store.root).as_posix()}", path.suffix == ".parquet"
            if not packed:
                with path.open("rb") as lines:
                    guard.refuse_in(member, lines)
            archive.write(path, member, zipfile.ZIP_STORED if packed else None)
        if Results.load(store, name).manifest != results.manifest or complete_source(results) != source:
            raise EvosteerError(f"{name} was changed by another command meanwhile; bundle it again")
    return out


def is_bundle(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return DESCRIPTION in archive.namelist()
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def complete_source(results: Results) -> StudySource:
    name = results.manifest.name
    if results.missing:
        raise InputError(
            f"{name} is unfinished; run it to the end first. These controllers lack runs: "
            f"{', '.join(results.missing)}"
        )
    path = source_path(results.store, name)
    if not path.exists():
        raise InputError(f"{name} was not run in this store, so its study file is not here to bundle")
    source = required(path, StudySource, "`study run` writes it again")
    if source.obstacles:
        raise InputError("\n".join(f"{name} cannot be bundled: {obstacle}" for obstacle in source.obstacles))
    return source


def needs_run_code(source: StudySource) -> bool:
    """Whether `verify` refuses the study until it is trusted."""
    try:
        make_plan(tomllib.loads(source.files[source.study_file].decode()), Path(), trusted=False)
    except InputError as refusal:
        return "--run-code" in str(refusal)
    return False


def _included(include: Sequence[Path], say: Callable[[str], None]) -> dict[str, bytes]:
    """By relative path. What is hidden or may hold a key is packed only if it is named itself."""
    files: dict[str, bytes] = {}
    left_out: set[Path] = set()
    for named in include:
        if not named.exists():
            raise InputError(f"--include: there is no file or folder {named}")
        base = named.parent if named.is_absolute() or ".." in named.parts else Path()
        for path in filter(Path.is_file, [named, *sorted(named.rglob("*"))]):
            inner = path.relative_to(named)
            if hidden := [part for part in (inner, *inner.parents) if part.name.startswith(".")]:
                left_out.add(named / hidden[-1])
            elif path != named and may_hold_a_key(path, path.read_bytes(), os.environ):
                left_out.add(path)
            else:
                files.setdefault(path.relative_to(base).as_posix(), path.read_bytes())
    for path in sorted(left_out.difference(include)):
        say(f"Left out {path}, which is hidden or may hold a key. To pack it, give it an --include of its own.")
    return files


def _texts(results: Results, source: StudySource, included: dict[str, bytes]) -> dict[str, bytes]:
    manifest, files = results.manifest, dict(source.files)
    for relative, content in included.items():
        files.setdefault(str(PurePosixPath(source.study_file).parent / relative), content)
    machine = f"{platform.system()} {platform.machine()}"
    description = Description(
        format=FORMAT,
        study=manifest.name,
        study_file=source.study_file,
        model_settings=source.model_settings,
        machine=machine,
        subjects=source.subjects,
    )
    return {
        DESCRIPTION: description.model_dump_json(indent=1).encode(),
        "README.txt": _README.format(name=manifest.name, version=manifest.versions["evosteer"]).encode(),
        "requirements.txt": "".join(sorted({f"{d.name}=={d.version}\n" for d in distributions()})).encode(),
    } | {f"study/{name}": content for name, content in files.items()}


def _stored_files(results: Results, source: StudySource) -> Iterator[Path]:
    store, manifest = results.store, results.manifest
    folder = store.study_folder(manifest.name)
    yield from (store.root / "format.json", folder / "study.json", *folder.glob("imports.json"))
    for entry in manifest.entries:
        for key in entry.keys.values():
            yield from store.files(key)
    for key in manifest.race_keys:
        yield from sorted(outcome_path(store, key).parent.glob("[!.]*"))
    yield from replay_files(store, manifest.name, source.model_settings, source.subjects)


def replay_files(store: Store, name: str, model_settings: Sequence[str], subjects: Sequence[str]) -> list[Path]:
    """The models' replies, and all that it takes to find them."""
    revisions = [fresh_path(store, name), *(revisions_path(store, subject) for subject in subjects)]
    return [*StoreJournal(store, name).files(model_settings), *filter(Path.is_file, revisions)]

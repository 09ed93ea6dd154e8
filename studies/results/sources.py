"""Keeping a study and its files as they were when it ran, so that a bundle holds what made the numbers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from pydantic import BaseModel, ConfigDict

from ...tracking.files import write_atomically
from ...tracking.store import Store
from ..design.plan import Plan
from .data_files import data_files


class StudySource(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    study_file: str
    """Where the study is among the files."""
    files: dict[str, bytes]
    """By relative path, laid out as the user had them."""
    obstacles: list[str]
    """Why the files are not enough to run the study."""
    model_settings: list[str] = []
    """The keys under which the journal has its models' replies."""
    subjects: list[str] = []
    """Those under which the store has what its code gave."""
    data: list[str] = []
    """Those of the files that its code read as data."""
    left_out: list[str] = []
    """Further files that its code read."""


def source_path(store: Store, study: str) -> Path:
    return store.study_folder(study) / "source.json"


def _source(plan: Plan, store: Store) -> StudySource:
    data, left_out = data_files(plan, store)
    contents = data | plan.folder.files
    folder, named = plan.folder.path, sorted(contents)
    paths = [path for path in named if path.anchor == folder.anchor]
    obstacles = [f"{path} is on another drive than the study" for path in named if path not in paths]

    def portable(value: Any, place: str) -> Any:
        if isinstance(value, Mapping):
            return {str(k): portable(v, f"{place}.{k}") for k, v in value.items() if v is not None}
        if isinstance(value, list | tuple | range | np.ndarray):
            return [portable(item, place) for item in value]
        if isinstance(value, str | Path):
            return _relative(str(value), folder, paths)
        if isinstance(value, int | float | np.number | np.bool_):
            return value.item() if isinstance(value, np.generic) else value
        obstacles.append(f'{place[1:]} is a Python object; put it in a file and name it as "file.py:name"')
        return ""

    root = Path(os.path.commonpath([folder, *paths]))
    study_file = (folder / "study.toml").relative_to(root).as_posix()
    files = {path.relative_to(root).as_posix(): contents[path] for path in paths}
    files[study_file] = tomli_w.dumps(portable(plan.table, "")).encode()
    return StudySource(
        study_file=study_file,
        files=files,
        obstacles=list(dict.fromkeys(obstacles)),
        subjects=sorted({revision.subject for revision in plan.revisions.values() if revision.tag}),
        data=[path.relative_to(root).as_posix() for path in data],
        left_out=list(map(str, left_out)),
    )


def save_source(plan: Plan, store: Store) -> None:
    """`plan` has the tuned values, which decide where the journal keeps a model's replies."""
    models = [contestant for contestant in plan.contestants if contestant.calls_model]
    keys = {setting.journal_key for model in models for setting in plan.settings(model)}
    source = _source(plan, store).model_copy(update={"model_settings": sorted(keys)})
    write_atomically(source_path(store, plan.name), source.model_dump_json())


def _relative(text: str, folder: Path, paths: list[Path]) -> str:
    """Where `path` or `path:name` names a file in a way that works only here, make the path relative."""
    for written in (text, text.rpartition(":")[0]) if paths and text.isprintable() else ():
        path = Path(os.path.realpath(folder / os.path.expanduser(written)))  # noqa: PTH111
        if path in paths and (Path(written).is_absolute() or path != Path(os.path.normpath(folder / written))):
            return Path(os.path.relpath(path, folder)).as_posix() + text[len(written) :]
    return text

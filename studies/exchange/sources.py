"""Keeping a study and its files as they were when it ran, so that a bundle holds what made the numbers."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from pydantic import BaseModel

from ...tracking.files import write_atomically
from ...tracking.store import Store
from ..plan import Plan

_LARGEST_FILE = 50_000_000


class Source(BaseModel):
    format: int = 1
    study_file: str
    """Where the study is among the files."""
    files: dict[str, bytes]
    """By relative path, laid out as the user had them."""
    obstacles: list[str]
    """Why the files are not enough to run the study."""

    model_config = {"ser_json_bytes": "base64", "val_json_bytes": "base64"}


def source_path(store: Store, study: str) -> Path:
    return store.study_folder(study) / "source.json"


def save_source(plan: Plan, store: Store) -> None:
    path, content = source_path(store, plan.name), _source(plan).model_dump_json().encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)


def _source(plan: Plan) -> Source:
    controllers = [plan.setting(contestant, plan.dimensions[0]).controller for contestant in plan.contestants]
    folder = plan.folder.resolve()
    paths = sorted({path.resolve() for owner in (plan.suite, *controllers) for path in owner.files()})
    obstacles = [f"{path.name} is too large for a bundle" for path in paths if path.stat().st_size > _LARGEST_FILE]
    root = Path(os.path.commonpath([folder, *paths]))
    files = {} if obstacles else {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}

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

    study_file = (folder / "study.toml").relative_to(root).as_posix()
    files[study_file] = tomli_w.dumps(portable(plan.table, "")).encode()
    return Source(study_file=study_file, files=files, obstacles=list(dict.fromkeys(obstacles)))


def _relative(text: str, folder: Path, paths: list[Path]) -> str:
    """If the text names one of the files, as `path` or `path:name`, the same by a plain relative path."""
    for written in (text, text.rpartition(":")[0]) if paths and text.isprintable() else ():
        path = Path(os.path.realpath(folder / os.path.expanduser(written)))  # noqa: PTH111
        if path in paths:
            return Path(os.path.relpath(path, folder)).as_posix() + text[len(written) :]
    return text

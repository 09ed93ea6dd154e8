"""Writing a study in IOHanalyzer's format: a folder for each controller, as ioh's own logger lays it out."""

import itertools
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...platform.errors import InputError
from ...platform.knobs import column_names
from ...platform.records import Record
from ...tracking.files import replacing
from ..results.manifest import Entry, Manifest
from ..results.results import Results
from .scales import Scale

_FORMAT_VERSION = "0.4.2"
_ROWS = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ", batch_size=8192)


def export_ioh(results: Results, out: Path | str) -> int:
    """Write into a folder, or a `.zip` file. Nothing in a folder is replaced. Return the number of runs."""
    out, folders = Path(out), _folder_names(results.manifest.entries)
    zipped = out.suffix.lower() == ".zip"
    if not zipped and out.is_file():
        raise InputError(f"{out} is a file; this format goes to a folder, or to a file whose name ends in .zip")
    for name in folders.values():
        if not zipped and (out / name).exists():
            raise InputError(f"{out / name} exists already; remove it or choose another folder")
    beside = out.parent if zipped else out
    beside.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=beside) as scratch:
        staged = Path(scratch, "all")
        staged.mkdir()
        runs = sum(_write_entry(results, e, staged / folders[e.label]) for e in results.manifest.entries)
        if zipped:
            with replacing(out) as partial:
                Path(shutil.make_archive(str(staged), "zip", staged)).replace(partial)
        else:
            for folder in staged.iterdir():
                folder.rename(out / folder.name)
    return runs


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9=+-]+", "_", name).strip("_-")[:80] or "unnamed"


def _folder_names(entries: Iterable[Entry]) -> dict[str, str]:
    """Names that differ also where letter case does not count."""
    names, taken = {}, set()
    for entry in entries:
        plain = _plain(entry.label)
        choices = itertools.chain([plain], (f"{plain}-{number}" for number in itertools.count(2)))
        names[entry.label] = next(name for name in choices if name.lower() not in taken)
        taken.add(names[entry.label].lower())
    return names


def _write_entry(results: Results, entry: Entry, folder: Path) -> int:
    manifest, scale = results.manifest, Scale(results)
    attributes = ["evaluations", "raw_y"]
    if scale.is_scaled(max(manifest.instances)):
        attributes.append("transformed_y")
    knobs = _knob_columns(manifest)
    attributes += [name for names in knobs.values() for name in names]
    scenarios: dict[int, list[dict[str, Any]]] = {}
    for dimension in manifest.dimensions:
        records = results.records(entry.label, dimension)
        for function, runs in itertools.groupby(records, lambda record: record.case.function):
            name = _plain(scale.function_name(function))
            path = f"data_f{function}_{name}/IOHprofiler_f{function}_DIM{dimension}.dat"
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with pa.output_stream(folder / path, buffer_size=1 << 20) as file:
                listed = [_write_run(file, _columns(run, scale, knobs), attributes, run) for run in runs]
            scenarios.setdefault(function, []).append({"dimension": dimension, "path": path, "runs": listed})
    for function, of_function in scenarios.items():
        name = scale.function_name(function)
        index = {
            "version": _FORMAT_VERSION,
            "suite": manifest.suite.upper(),
            "function_id": function,
            "function_name": name,
            "maximization": scale.raw_rises,
            "algorithm": {"name": entry.label, "info": f"{entry.type}, in the evosteer study {manifest.name}"},
            # iohinspector evaluates these as Python, so text must be a literal.
            **(
                {"experiment_attributes": [{k: repr(v)} for k, v in entry.factors.items()]}
                if entry.factors
                else {}
            ),
            "attributes": attributes,
            "scenarios": of_function,
        }
        (folder / f"IOHprofiler_f{function}_{_plain(name)}.json").write_text(json.dumps(index, indent=1))
    return sum(len(scenario["runs"]) for of_function in scenarios.values() for scenario in of_function)


def _knob_columns(manifest: Manifest) -> dict[str, list[str]]:
    """A header is split at white space, so a level's name may have none."""
    names = column_names(manifest.knobs, ["evaluations", "raw_y", "transformed_y", "error"])
    return {knob: [re.sub(r"\s", "_", name) for name in columns] for knob, columns in names.items()}


def _columns(record: Record, scale: Scale, knobs: dict[str, list[str]]) -> dict[str, np.ndarray]:
    """A row for evaluation 1, by which readers tell the runs apart, for each improvement and for each generation.

    A row inside a generation has that generation's real knobs. Its offspring are counted at its end.
    """
    curve, progress = record.trajectory, record.progress()
    columns = {"evaluations": progress.evaluations, "transformed_y": progress.best}
    rows = np.searchsorted(curve.evaluations, progress.evaluations)
    at_end = (curve.evaluations[rows] == progress.evaluations)[:, np.newaxis]
    for knob, values in curve.knobs.items():
        by_column = [values[rows]] if values.ndim == 1 else (values[rows] * at_end).T
        columns |= dict(zip(knobs[knob], by_column, strict=True))
    return columns | {"raw_y": scale.raw(record, progress.best, progress.error)}


def _write_run(
    file: pa.NativeFile, columns: dict[str, np.ndarray], attributes: list[str], record: Record
) -> dict[str, Any]:
    """Write the run's rows, and return its entry in the JSON file."""
    evaluations, raw = columns["evaluations"], columns["raw_y"]
    unknown = np.full(len(raw), np.nan)
    file.write(f"{' '.join(attributes)}\n".encode())
    pyarrow.csv.write_csv(pa.table([columns.get(name, unknown) for name in attributes], attributes), file, _ROWS)
    finite = float(np.clip(raw[-1], -sys.float_info.max, sys.float_info.max))
    point = [] if record.best_point is None else record.best_point.tolist()
    best = {"evals": int(evaluations[np.argmax(raw == raw[-1])]), "y": finite, "x": point}
    return {"instance": record.case.instance, "evals": int(evaluations[-1]), "best": best}

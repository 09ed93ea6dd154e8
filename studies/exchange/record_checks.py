"""Checking strangers' record files. A small one can unpack to any size, so this runs under a cap on memory."""

from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from ...platform import limits
from ...platform.calls import Call
from ...platform.errors import InputError
from ...platform.knobs import Knob
from ...platform.processes import new_pool
from ...platform.records import Improvements, Record
from ...tracking.record_files import SUMMARY, open_records, summarise
from ...tracking.store import Store

_MEMORY = 2_000_000_000
_GROWTH = 1_000
_CALLS = TypeAdapter(Call)
_LEAN = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def check_record_files(files: Sequence[Path], knobs: Sequence[Knob]) -> None:
    """Raise `InputError` unless each file is intact, of a bounded size, and agrees with its own summary."""
    with new_pool(1, _LEAN) as pool:
        try:
            pool.submit(_check_all, files, knobs, _MEMORY).result()
        except BrokenExecutor:
            raise InputError("a record file is damaged, or too large to read") from None


def _check_all(files: Sequence[Path], knobs: Sequence[Knob], memory: int) -> None:
    with suppress(ImportError, ValueError):  # Windows has no such cap, and macOS rejects it
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > memory:
            resource.setrlimit(resource.RLIMIT_DATA, (memory, hard))
    room, size, runs = max(memory, _GROWTH * sum(path.stat().st_size for path in files)), 0, 0
    for folder in dict.fromkeys(path.parent for path in files):
        path = folder
        try:
            summaries = Store(folder.parent.parent).files(folder.name)
            for path in (path for path in files if path.parent == folder):
                limits.check_limit(runs := runs + len(summaries[path]), 2 * limits.RUNS, "runs")
                limits.check_limit(size := size + _checked_size(path, summaries[path], knobs), room, "bytes")
        except InputError:
            raise
        except MemoryError:
            raise InputError(f"the record {path.name!r} unpacks to more than {memory:,} bytes") from None
        except Exception:
            raise InputError(f"the record {path.name!r} is damaged, or was edited") from None


def _checked_size(path: Path, summary: pa.Table, knobs: Sequence[Knob]) -> int:
    read, rows, size = open_records(path, with_calls=True), [], 0
    for record in map(read, range(len(summary))):
        if not _is_sound(record, knobs):
            raise ValueError
        rows.append(summarise(record))
        size += sum(column.nbytes for column in record.arrays() if column is not None)
        size += sum(len(message["content"]) for call in record.calls for message in call.messages)
    # As text, NaN equals itself.
    if summary.schema != SUMMARY or repr(summary.to_pylist()) != repr(
        [{n: row[n] for n in SUMMARY.names} for row in rows]
    ):
        raise ValueError
    return size


def _is_sound(record: Record, knobs: Sequence[Knob]) -> bool:
    curve = record.trajectory
    for call in record.calls:
        _CALLS.validate_python(vars(call))
    rows = len(curve.evaluations)
    forms = {k.name: ((rows,), float) if k.kind == "real" else ((rows, len(k.names)), np.int32) for k in knobs}
    inside, point = record.improvements or Improvements.none(), record.best_point
    counts = [curve.evaluations, inside.evaluations, *([] if record.failures is None else [record.failures])]
    return (
        all(each.dtype == np.int64 and np.all(np.diff(each, prepend=0) > 0) for each in counts)
        and all(column.shape == (rows,) and column.dtype == float for column in (curve.best, curve.error))
        and all((values.shape, values.dtype) == forms[name] for name, values in curve.knobs.items())
        and len(curve.knobs) in (0, len(knobs))
        and (inside.best.shape, inside.best.dtype) == (inside.evaluations.shape, float)
        and (point is None or point.dtype in (float, np.uint8))
        and min(record.case) >= 0
    )

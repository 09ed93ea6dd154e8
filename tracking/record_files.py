"""The Parquet layout of finished runs: one row per run, with its trajectory and calls as lists."""

import dataclasses
import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..platform.calls import STATUSES, Call
from ..platform.records import Record, Trajectory
from ..platform.runs import Case

FORMAT = 1
"""The version of the store's format."""

SUMMARY = pa.schema(
    [(name, pa.int64()) for name in (*Case._fields, "evaluations", "generations", "hit")]
    + [(name, pa.float64()) for name in ("best", "error", "first", "optimum", "cost_usd")]
    + [(name, pa.int64()) for name in ("calls", "fallbacks", *STATUSES, "input_tokens", "output_tokens")]
)
_CURVES = [field.name for field in dataclasses.fields(Trajectory)]


def summarise(record: Record) -> dict[str, Any]:
    """A run's values for the columns of `SUMMARY`."""
    curve, calls = record.trajectory, record.calls
    costs = [call.cost_usd for call in calls if call.cost_usd is not None]
    statuses = Counter(call.status for call in calls)
    return {
        **record.case._asdict(),
        "evaluations": int(curve.evaluations[-1]),
        "generations": record.generations,
        "hit": record.hit,
        "best": float(curve.best[-1]),
        "error": float(curve.error[-1]),
        "first": float(record.first),
        "optimum": float(record.optimum),
        "cost_usd": float(sum(costs)) if len(costs) == len(calls) else None,
        "calls": len(calls),
        "fallbacks": sum(call.fell_back for call in calls),
        **{status: statuses[status] for status in STATUSES},
        "input_tokens": sum(call.input_tokens for call in calls),
        "output_tokens": sum(call.output_tokens for call in calls),
    }


def encode(records: Sequence[Record]) -> bytes:
    """The content of a record file."""
    rows = [summarise(record) for record in records]
    columns = {field.name: _scalars([row[field.name] for row in rows], field.type) for field in SUMMARY}
    for name in _CURVES:
        curves = [getattr(record.trajectory, name) for record in records]
        if curves[0] is not None:
            offsets = _array(np.cumsum([0, *(curve.size for curve in curves)]))
            columns[f"curve_{name}"] = pa.LargeListArray.from_arrays(offsets, _array(np.concatenate(curves, None)))
    if any(record.calls for record in records):
        columns["call_log"] = pa.array([_encode_calls(record.calls) for record in records], pa.large_string())
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.Table.from_arrays(list(columns.values()), list(columns), metadata={"evosteer.format": str(FORMAT)}),
        sink,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        column_encoding={"curve_evaluations.list.element": "DELTA_BINARY_PACKED"},
    )
    return sink.getvalue().to_pybytes()


def read_summary(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(SUMMARY.names, use_threads=False)


def open_records(path: Path, with_calls: bool) -> Callable[[int], Record]:
    """Read a file, and return a function from a row's number to its record."""
    with pq.ParquetFile(path) as file:
        table = file.read([name for name in file.schema_arrow.names if with_calls or name != "call_log"])
    rows = table.select([*Case._fields, "generations", "hit", "first", "optimum"]).to_pylist()
    lists = {
        name: table[f"curve_{name}"].combine_chunks() for name in _CURVES if f"curve_{name}" in table.schema.names
    }
    curves = {name: (curve.offsets.to_pylist(), curve.values.to_numpy()) for name, curve in lists.items()}

    def record(number: int) -> Record:
        row = rows[number]
        curve = {name: values[ends[number] : ends[number + 1]] for name, (ends, values) in curves.items()}
        if "operator_counts" in curve:
            curve["operator_counts"] = curve["operator_counts"].reshape(len(curve["best"]), -1)
        calls = _decode_calls(table["call_log"][number].as_py()) if "call_log" in table.schema.names else ()
        case = Case(row["function"], row["instance"], row["repetition"])
        return Record(
            case, Trajectory(**curve), row["generations"], row["hit"], row["first"], row["optimum"], calls
        )

    return record


def _array(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Like `pa.array`, which would import pandas in every worker."""
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(values)])


def _scalars(values: list[Any], kind: pa.DataType) -> pa.Array:
    filled = np.array(
        [0 if value is None else value for value in values], np.int64 if kind == pa.int64() else float
    )
    return _array(filled, np.array([value is not None for value in values]))


def _encode_calls(calls: Sequence[Call]) -> str:
    """JSON in which a prompt is the length of what it shares with the one before, and the rest."""
    entries, previous = [], ""
    for call in calls:
        prompt = json.dumps(call.messages)
        shared = _shared_length(previous, prompt)
        entries.append({**vars(call), "messages": [shared, prompt[shared:]]})
        previous = prompt
    return json.dumps(entries)


def _shared_length(first: str, second: str) -> int:
    return bisect_left(range(len(first)), True, key=lambda last: not second.startswith(first[: last + 1]))


def _decode_calls(text: str) -> list[Call]:
    calls, prompt = [], ""
    for entry in json.loads(text):
        shared, rest = entry.pop("messages")
        prompt = prompt[:shared] + rest
        calls.append(Call(messages=json.loads(prompt), **entry))
    return calls

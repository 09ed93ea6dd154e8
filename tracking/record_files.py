"""The Parquet layout of finished runs: one row per run, with its trajectory and calls as lists."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..platform.calls import STATUSES, Call, total_usd
from ..platform.cases import Case
from ..platform.records import Improvements, Record, Trajectory
from ..platform.versions import computing_versions

FORMAT = 2
"""The version of the store's format."""

SUMMARY = pa.schema(
    [(name, pa.int64()) for name in (*Case._fields, "evaluations", "generations", "hit", "failures")]
    + [(name, pa.float64()) for name in ("best", "error", "first", "optimum", "cost_usd")]
    + [(name, pa.int64()) for name in ("calls", "fallbacks", *STATUSES, "input_tokens", "output_tokens")]
)
_CURVES = ("evaluations", "best", "error")
_KNOB = "knob_"
_NAMES_IN_FORMAT_1 = {"curve_sigma": f"{_KNOB}sigma", "curve_operator_counts": f"{_KNOB}operator"}
_RISING = ("curve_evaluations", "improvement_evaluations", "failure_evaluations")
_VERSIONS = b"evosteer.versions"


def summarise(record: Record) -> dict[str, Any]:
    """A run's values for the columns of `SUMMARY`."""
    curve, calls = record.trajectory, record.calls
    statuses = Counter(call.status for call in calls)
    return {
        **record.case._asdict(),
        "evaluations": int(curve.evaluations[-1]),
        "generations": record.generations,
        "hit": record.hit,
        "failures": None if record.failures is None else len(record.failures),
        "best": record.best,
        "error": float(curve.error[-1]),
        "first": float(record.first),
        "optimum": float(record.optimum),
        "cost_usd": total_usd([call.cost_usd for call in calls]),
        "calls": len(calls),
        "fallbacks": sum(call.fell_back for call in calls),
        **{status: statuses[status] for status in STATUSES},
        "input_tokens": sum(call.input_tokens for call in calls),
        "output_tokens": sum(call.output_tokens for call in calls),
    }


def encode(records: Sequence[Record], computed_here: bool = True) -> bytes:
    """The content of a record file. Runs that were `computed_here` carry this process's versions."""
    rows = [summarise(record) for record in records]
    columns = {field.name: _scalars([row[field.name] for row in rows], field.type) for field in SUMMARY}
    lists = list(map(_lists, records))
    for name in dict.fromkeys(name for of_run in lists for name in of_run):
        columns[name] = _list_array([of_run.get(name) for of_run in lists])
    if any(record.calls for record in records):
        columns["call_log"] = pa.array([_encode_calls(record.calls) for record in records], pa.large_string())
    metadata = {b"evosteer.format": str(FORMAT)}
    if computed_here:
        metadata[_VERSIONS] = json.dumps(computing_versions())
    return _content(pa.Table.from_arrays(list(columns.values()), list(columns), metadata=metadata))


def some_runs(path: Path, kept: Sequence[bool]) -> bytes:
    """The content of a file with only these rows."""
    with pq.ParquetFile(path) as file:
        return _content(file.read().filter(pa.array(kept)))


def _content(table: pa.Table) -> bytes:
    sink, columns = pa.BufferOutputStream(), table.column_names
    pq.write_table(
        table,
        sink,
        compression="zstd",
        use_dictionary=False,
        write_statistics=False,
        column_encoding={f"{name}.list.element": "DELTA_BINARY_PACKED" for name in _RISING if name in columns},
    )
    return sink.getvalue().to_pybytes()


def read_summary(content: bytes) -> pa.Table:
    """A column that the file's format lacks is unknown."""
    table = pq.ParquetFile(pa.BufferReader(content)).read(SUMMARY.names, use_threads=False)
    known = set(table.column_names)
    columns = [table[each.name] if each.name in known else pa.nulls(len(table), each.type) for each in SUMMARY]
    return pa.Table.from_arrays(columns, SUMMARY.names)


def read_versions(path: Path) -> dict[str, str]:
    """The versions that computed a file's runs; empty if they are unknown."""
    return json.loads((pq.read_schema(path).metadata or {}).get(_VERSIONS, b"{}"))


def read_best_points(path: Path) -> list[np.ndarray | None]:
    """Quicker than reading the records."""
    with pq.ParquetFile(path) as file:
        runs, table = file.metadata.num_rows, file.read(["best_point"])
    return list(map(_rows_of(table["best_point"]), range(runs))) if table.column_names else [None] * runs


def open_records(path: Path, with_calls: bool) -> Callable[[int], Record]:
    """Read a file, and return a function from a row's number to its record."""
    with pq.ParquetFile(path) as file:
        table = file.read([name for name in file.schema_arrow.names if with_calls or name != "call_log"])
    rows = table.select([*Case._fields, "generations", "hit", "first", "optimum"]).to_pylist()
    lists = {
        str(_NAMES_IN_FORMAT_1.get(each.name, each.name)): _rows_of(table[each.name])
        for each in table.schema
        if pa.types.is_large_list(each.type)
    }

    def record(number: int) -> Record:
        row = rows[number]
        found = {name: values for name, of_row in lists.items() if (values := of_row(number)) is not None}
        knobs = {
            name.removeprefix(_KNOB): values
            if values.dtype == float
            else values.reshape(len(found["curve_best"]), -1)
            for name, values in found.items()
            if name.startswith(_KNOB)
        }
        improved = [found[name] for name in ("improvement_evaluations", "improvement_best") if name in found]
        return Record(
            Case(row["function"], row["instance"], row["repetition"]),
            Trajectory(found["curve_evaluations"], found["curve_best"], found["curve_error"], knobs),
            row["generations"],
            row["hit"],
            row["first"],
            row["optimum"],
            _StoredCalls(table["call_log"][number].as_py()) if "call_log" in table.schema.names else (),
            Improvements(*improved) if improved else None,
            found.get("failure_evaluations"),
            found.get("best_point"),
            found["judged"].item() if "judged" in found else None,
        )

    return record


def _lists(record: Record) -> dict[str, np.ndarray]:
    """The record's arrays by column. A categorical knob's counts are whole numbers, row after row."""
    curve, inside = record.trajectory, record.improvements
    lists = {f"curve_{name}": getattr(curve, name) for name in _CURVES}
    lists |= {_KNOB + name: values for name, values in curve.knobs.items()}
    if inside:
        lists |= {"improvement_evaluations": inside.evaluations, "improvement_best": inside.best}
    lists |= {"failure_evaluations": record.failures, "best_point": record.best_point}
    if record.judged is not None:
        lists["judged"] = np.array([record.judged])
    return {name: values for name, values in lists.items() if values is not None}


def _list_array(lists: Sequence[np.ndarray | None]) -> pa.Array:
    offsets = _array(np.cumsum([0, *(0 if values is None else values.size for values in lists)]))
    values = _array(np.concatenate([values for values in lists if values is not None], None))
    absent = pa.Array.from_buffers(pa.bool_(), len(lists), [None, _bits([values is None for values in lists])])
    return pa.LargeListArray.from_arrays(offsets, values, mask=absent)


def _rows_of(column: pa.ChunkedArray) -> Callable[[int], np.ndarray | None]:
    lists = column.combine_chunks()
    ends, values, present = lists.offsets.to_pylist(), lists.values.to_numpy(), lists.is_valid().to_pylist()
    return lambda row: values[ends[row] : ends[row + 1]] if present[row] else None


def _array(values: np.ndarray, valid: list[bool] | None = None) -> pa.Array:
    """Like `pa.array`, which would import pandas in every worker."""
    bitmap = None if valid is None else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(values)])


def _bits(flags: list[bool]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _scalars(values: list[Any], kind: pa.DataType) -> pa.Array:
    filled = np.array(
        [0 if value is None else value for value in values], np.int64 if kind == pa.int64() else float
    )
    return _array(filled, [value is not None for value in values])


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


class _StoredCalls(Sequence[Call]):
    """Each call is made as it is read. Prompts that repeat a growing log take far more room than their file."""

    def __init__(self, text: str) -> None:
        self._entries: list[dict[str, Any]] = json.loads(text)

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Call]:
        return starmap(_call, self._with_prompts())

    def __getitem__(self, index: Any) -> Any:
        numbers = range(len(self))[index]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        return _call(*next(islice(self._with_prompts(), numbers, None)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    __hash__ = None  # pyright: ignore[reportAssignmentType]

    def _with_prompts(self) -> Iterator[tuple[dict[str, Any], str]]:
        prompt = ""
        for entry in self._entries:
            shared, rest = entry["messages"]
            prompt = prompt[:shared] + rest
            yield entry, prompt


def _call(entry: dict[str, Any], prompt: str) -> Call:
    return Call(**{**entry, "messages": json.loads(prompt)})

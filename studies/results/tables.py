"""A study's runs, trajectories and model calls as flat tables. For some controllers, pass `results.only(…)`."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ...platform.calls import Call
from ...platform.cases import Case
from ...platform.errors import InputError, unknown_name
from ...platform.knobs import column_names
from ...platform.records import Record
from .manifest import Entry, Manifest
from .results import Results
from .table_files import TEXT, write_pieces

TABLES = ("runs", "trajectories", "calls")
_WHOLE, _REAL = pa.int64(), pa.float64()
_FIRST = {"controller": TEXT, "suite": TEXT}
_FIRST |= dict.fromkeys(("function", "dimension", "instance", "repetition", "evaluations"), _WHOLE)
_OF_RUNS = {"generations": _WHOLE, "best": _REAL, "error": _REAL, "hit": _WHOLE}
_OF_RUNS |= {"cost_usd": _REAL, "calls": _WHOLE, "fallbacks": _WHOLE, "failures": _WHOLE}
_POINT = pa.large_list(_REAL)
_TOKENS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
_OF_CALLS = dict.fromkeys(("messages", "reply", "status", "decision"), pa.large_string())
_OF_CALLS |= dict.fromkeys(_TOKENS, _WHOLE)
_OF_CALLS |= {
    "cost_usd": _REAL,
    "time": pa.timestamp("us", "UTC"),
    "latency": _REAL,
    "model_id": pa.large_string(),
}
_ROWS_IN_PIECE, _CHARACTERS_IN_PIECE, _CHARACTERS_IN_ROW = 100_000, 8_000_000, 1000
_NUMBERS_IN_PIECE = 500_000
_Item = TypeVar("_Item")

Columns = dict[str, Any]


def write_table(results: Results, table: str, path: Path | str) -> int:
    """Write a table as CSV or Parquet, by the path's suffix, whole or not at all. Return its number of rows."""
    layout = _Layout(results.manifest, table)
    return write_pieces(layout.schema, _pieces(results, layout), Path(path))


def read_table(results: Results, table: str) -> pd.DataFrame:
    """The table that `write_table` writes, as a data frame."""
    layout = _Layout(results.manifest, table)
    whole = pa.concat_tables([layout.schema.empty_table(), *_pieces(results, layout)])
    plain = pa.schema(
        field.with_type(pa.large_string()) if field.type == TEXT else field for field in whole.schema
    )
    optional = [name for name in whole.column_names if whole[name].type == _WHOLE and whole[name].null_count]
    frame = whole.cast(plain).to_pandas().astype(dict.fromkeys(optional, "Int64"))
    return frame.assign(best_x=whole["best_x"].to_pylist()) if table == "runs" else frame


class _Layout:
    """A table's columns: the common ones, its own, then one for each factor of `vary`."""

    def __init__(self, manifest: Manifest, table: str) -> None:
        if table not in TABLES:
            raise InputError(unknown_name("table", table, TABLES))
        self.knob_columns = column_names(manifest.knobs, [*_FIRST, "best", "error"])
        of_trajectories = {"best": _REAL, "error": _REAL}
        for knob in manifest.knobs:
            of_trajectories |= dict.fromkeys(
                self.knob_columns[knob.name], _REAL if knob.kind == "real" else pa.int32()
            )
        own = {"runs": _OF_RUNS | {"best_x": _POINT}, "trajectories": of_trajectories, "calls": _OF_CALLS}
        types = _FIRST | own[table]
        self.table, self._suite, self._factors = table, manifest.suite, {}
        for factor in dict.fromkeys(name for entry in manifest.entries for name in entry.factors):
            column = f"factor_{factor}" if factor in types else factor
            self._factors[column] = factor
            types[column] = _type_of([e.factors[factor] for e in manifest.entries if factor in e.factors])
        self.schema = pa.schema(types)

    def piece(self, entry: Entry, columns: Columns) -> pa.Table:
        """One controller's rows. A column that is not given is empty, and so is NaN."""
        rows = len(columns["evaluations"])
        constant = {column: entry.factors.get(factor) for column, factor in self._factors.items()}
        constant |= {"controller": entry.label, "suite": self._suite}
        arrays = [
            pa.array(columns[field.name], field.type, from_pandas=True)
            if field.name in columns
            else _repeated(constant.get(field.name), field.type, rows)
            for field in self.schema
        ]
        return pa.Table.from_arrays(arrays, schema=self.schema)


def _type_of(levels: Sequence[Any]) -> pa.DataType:
    kinds = set(map(type, levels))
    if kinds == {bool}:
        return pa.bool_()
    if kinds <= {int, float} and all(abs(level) < 2**53 for level in levels if isinstance(level, int)):
        return _WHOLE if kinds == {int} else _REAL
    return TEXT


def _repeated(value: Any, kind: pa.DataType, rows: int) -> pa.Array:
    if value is None:
        return pa.nulls(rows, kind)
    if kind != TEXT:
        return pa.repeat(pa.scalar(value, kind), rows)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([text], TEXT.value_type))


def _pieces(results: Results, layout: _Layout) -> Iterator[pa.Table]:
    manifest = results.manifest
    if layout.table == "runs":
        for label, runs in _with_estimated_errors(results).groupby("controller", sort=False):
            names = [name for name in _FIRST | _OF_RUNS if name not in ("controller", "suite")]
            entry, points = manifest.entry(str(label)), results.best_points(str(label))
            for first in range(0, len(runs), size := max(1, _NUMBERS_IN_PIECE // max(manifest.dimensions))):
                rows = slice(first, first + size)
                columns = {name: runs[name].iloc[rows] for name in names}
                yield layout.piece(entry, columns | {"best_x": points[rows]})
        return
    for entry in manifest.entries:
        if layout.table == "calls" and entry.tuned and entry.tuned.calls:  # they belong to no run
            yield layout.piece(entry, _call_columns(entry.tuned.calls))
    for entry, dimension in product(manifest.entries, manifest.dimensions):
        if layout.table == "trajectories":
            pieces = _curve_pieces(results.records(entry.label, dimension), layout.knob_columns)
        elif entry.kind == "model":
            pieces = _call_pieces(results.records(entry.label, dimension, with_calls=True))
        else:
            continue
        for cases, columns in pieces:
            columns |= dict(zip(Case._fields, cases.T, strict=True))
            yield layout.piece(entry, columns | {"dimension": np.full(len(cases), dimension)})


def _curve_pieces(
    records: Iterable[Record], knob_columns: Mapping[str, Sequence[str]]
) -> Iterator[tuple[np.ndarray, Columns]]:
    """Each row's case, and the table's own columns."""
    for group in _groups(records, lambda record: len(record.trajectory.best), _ROWS_IN_PIECE):
        sizes = [len(record.trajectory.best) for record in group]
        yield np.repeat([record.case for record in group], sizes, axis=0), _curve_columns(group, knob_columns)


def _call_pieces(records: Iterable[Record]) -> Iterator[tuple[np.ndarray, Columns]]:
    def characters(row: tuple[Case, Call]) -> int:
        return _CHARACTERS_IN_ROW + sum(len(message["content"]) for message in row[1].messages)

    rows = ((record.case, call) for record in records for call in record.calls)
    for group in _groups(rows, characters, _CHARACTERS_IN_PIECE):
        yield np.array([case for case, _ in group]), _call_columns([call for _, call in group])


def _with_estimated_errors(results: Results) -> pd.DataFrame:
    """Under noise only this table has errors, since one may be 0 by luck."""
    runs, manifest = results.runs, results.manifest
    if not manifest.problems.noisy:
        return runs
    gaps = runs["best"].to_numpy(float) - np.array(
        [manifest.problems.optima.get(f) for f in runs["function"]], float
    )
    return runs.assign(error=np.maximum(-gaps if manifest.maximise else gaps, 0.0))


def _groups(items: Iterable[_Item], size_of: Callable[[_Item], int], enough: int) -> Iterator[list[_Item]]:
    group, size = [], 0
    for item in items:
        group.append(item)
        size += size_of(item)
        if size >= enough:
            yield group
            group, size = [], 0
    if group:
        yield group


def _curve_columns(records: Sequence[Record], knob_columns: Mapping[str, Sequence[str]]) -> Columns:
    curves = [record.trajectory for record in records]
    columns = {name: np.concatenate([vars(c)[name] for c in curves]) for name in ("evaluations", "best", "error")}
    for knob in curves[0].knobs:
        values = np.concatenate([curve.knobs[knob] for curve in curves])
        columns |= dict(zip(knob_columns[knob], values.reshape(len(values), -1).T, strict=True))
    return columns


def _call_columns(calls: Sequence[Call]) -> Columns:
    plain = ("evaluations", "status", "decision", *_TOKENS, "cost_usd", "latency")
    return {name: [getattr(call, name) for call in calls] for name in plain} | {
        "messages": [_utf8(json.dumps(call.messages, ensure_ascii=False)) for call in calls],
        "reply": [_utf8(call.reply) for call in calls],
        "time": [round(call.time * 1e6) for call in calls],
        "model_id": [_utf8(call.model) for call in calls],
    }


def _utf8(text: str) -> bytes:
    """A server's JSON may hold half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace")

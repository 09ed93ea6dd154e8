"""Streaming a table into a CSV or Parquet file, a piece at a time."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from ...platform.errors import InputError
from ...platform.parallel import in_threads
from ...tracking.files import replacing
from .spreadsheets import spreadsheet_safe

TEXT = pa.dictionary(pa.int32(), pa.large_string())
"""Text that repeats from row to row. Files hold it as plain text."""
_CSV_THREADS = 4
_NUMBER = re.compile(r"-(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


def write_pieces(schema: pa.Schema, pieces: Iterable[pa.Table], path: Path) -> int:
    """Write the pieces one after the other, and return the number of rows."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None or path.is_dir():
        raise InputError(f"a table goes to a file whose name ends in .csv or .parquet, not to {path}")
    with replacing(path) as partial:
        return write(schema, pieces, partial)


def _write_parquet(schema: pa.Schema, pieces: Iterable[pa.Table], path: Path) -> int:
    whole_numbers = {field.name: "DELTA_BINARY_PACKED" for field in schema if pa.types.is_integer(field.type)}
    options: dict[str, Any] = {
        "use_dictionary": [field.name for field in schema if field.type == TEXT],
        "column_encoding": whole_numbers,
        "write_statistics": ["controller", "function", "dimension"],
        "write_batch_size": 20_000,
    }
    with pq.ParquetWriter(path, schema, compression="zstd", store_schema=False, **options) as writer:

        def write(piece: pa.Table) -> int:
            writer.write_table(piece)
            return len(piece)

        return sum(written.result() for written in in_threads(write, pieces, 1))


def _write_csv(schema: pa.Schema, pieces: Iterable[pa.Table], path: Path) -> int:
    rows = 0
    with path.open("wb") as file:
        file.write(_csv(schema.empty_table(), header=True)[1])
        for converted in in_threads(_csv, pieces, _CSV_THREADS):
            count, text = converted.result()
            file.write(text)
            rows += count
    return rows


def _csv(piece: pa.Table, header: bool = False) -> tuple[int, pa.Buffer]:
    columns = [_safe_column(column.combine_chunks()) for column in piece.columns]
    safe = pa.Table.from_arrays(columns, list(map(spreadsheet_safe, piece.column_names)))
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=header, batch_size=8192)
    pyarrow.csv.write_csv(safe, sink, options)
    return len(piece), sink.getvalue()


def _safe_column(column: pa.Array) -> pa.Array:
    if pa.types.is_large_list(column.type):
        return pa.array(
            [None if point is None else json.dumps(point) for point in column.to_pylist()], pa.large_string()
        )
    if column.type == TEXT:
        return pa.DictionaryArray.from_arrays(column.indices, _safe_column(column.dictionary))
    if column.type == TEXT.value_type:
        return pa.array([_safe(text) for text in column.to_pylist()], column.type)
    return column


def _safe(text: str | None) -> str | None:
    """A reply such as -0.5 stays a number."""
    return text if text is None or _NUMBER.fullmatch(text) else spreadsheet_safe(text)

"""Lends PyArrow's Parquet to the library, as <proviso/parquet.h> describes.

PyArrow is imported only when a file needs it.
"""

import ctypes
import json
import os
import threading
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from proviso._library import Error, Text, lib

DATA_ERROR = 3  # a pv_status
BLOCK_BYTES = 32 << 20  # more than the longest row


class _Rows(ctypes.Structure):
    _fields_ = [
        ("text", Text),
        ("json", c_bool),
        ("data_path", c_char_p),
        ("kept", POINTER(c_char_p)),
        ("kept_count", c_size_t),
    ]


_Read = ctypes.CFUNCTYPE(c_int, c_char_p, c_void_p, POINTER(Error))
_Write = ctypes.CFUNCTYPE(c_int, POINTER(_Rows), POINTER(Text), POINTER(Error))
_written = threading.local()


class _Functions(ctypes.Structure):
    _fields_ = [("read", _Read), ("write", _Write)]


def _status_of(work: Callable[[], None], what: str, error: Any) -> int:
    """An exception cannot pass through C, and ctypes would take it for success."""
    try:
        work()
    except BaseException as failure:
        message = f"{what}: {failure}"[:500].encode(errors="replace").replace(b"\0", b"")
        error[0].status, error[0].message = DATA_ERROR, message
        return DATA_ERROR
    return 0


def _read(path: bytes, stream: int, error: Any) -> int:
    def work() -> None:
        from pyarrow import parquet

        from proviso._tables import to_arrow

        # Given a name, PyArrow might take it for an address.
        with open(path, "rb") as file:
            to_arrow(parquet.ParquetFile(file).read()).to_reader()._export_to_c(stream)

    return _status_of(work, f"{os.fsdecode(path)}: this Parquet file cannot be read", error)


def _predictions(rows: bytes) -> Any:
    import pyarrow as pa
    from pyarrow import json as arrow_json

    if not rows:
        return pa.table({"row": pa.array([], pa.int64()), "prediction": pa.array([], pa.string())})
    # Left to itself, PyArrow would take a label such as 2026-03-01 for a moment.
    read = arrow_json.ReadOptions(block_size=BLOCK_BYTES)
    found = arrow_json.read_json(pa.BufferReader(rows), read).schema
    names = json.loads(rows[: rows.index(b"\n")])
    kinds = {name: found.field(name).type for name in names}
    schema = {
        name: pa.float64() if pa.types.is_integer(x) or pa.types.is_floating(x) else pa.string()
        for name, x in kinds.items()
    }
    parse = arrow_json.ParseOptions(explicit_schema=pa.schema(schema | {"row": pa.int64()}))
    return arrow_json.read_json(pa.BufferReader(rows), read, parse)


def _with_kept_types(table: Any, data_path: bytes | None, kept: list[str]) -> Any:
    """Columns that were kept from a Parquet file are taken from it as they are."""
    import pyarrow as pa
    from pyarrow import parquet

    if data_path is None or not os.path.isfile(data_path):
        return table
    with open(data_path, "rb") as file:
        try:
            data = parquet.ParquetFile(file)
        except pa.ArrowInvalid:
            return table
        for name in set(table.column_names) & set(data.schema_arrow.names) & set(kept):
            table = table.set_column(table.column_names.index(name), name, data.read([name])[name])
    return table


def _masks(rows: bytes) -> Any:
    import pyarrow as pa
    from pyarrow import compute, csv

    table = csv.read_csv(
        pa.BufferReader(rows),
        csv.ReadOptions(block_size=BLOCK_BYTES),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types={"row": pa.int64(), "allowed": pa.string()}),
    )
    # No spreadsheet will open it, so it needs no apostrophe before a formula.
    plain = compute.replace_substring_regex(table["allowed"], r"^'(\s*[-=+@])", r"\1")
    return table.set_column(1, "allowed", plain)


def _write(given: Any, out: Any, error: Any) -> int:
    def work() -> None:
        import pyarrow as pa
        from pyarrow import parquet

        rows, sink = given[0], pa.BufferOutputStream()
        table = (_predictions if rows.json else _masks)(rows.text.content())
        if kept := [os.fsdecode(name) for name in rows.kept[: rows.kept_count]]:
            table = _with_kept_types(table, rows.data_path, kept)
        parquet.write_table(table, sink)
        _written.buffer = sink.getvalue()
        out[0] = Text(_written.buffer.address, _written.buffer.size)

    return _status_of(work, "cannot write Parquet", error)


_FUNCTIONS = _Functions(_Read(_read), _Write(_write))


def provide() -> None:
    lib.pv_parquet_provide(ctypes.byref(_FUNCTIONS))

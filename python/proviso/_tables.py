"""Hands Python's tables to the library through Arrow's C stream, which copies nothing."""

import ctypes
import os
import re
import sys
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from proviso._native import Handle, c_string, call
from proviso.errors import DataError

# A pandas, Polars or PyArrow table, a mapping of names to columns, or a file's path.
Table = Any

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def header_key(name: object) -> str:
    """Names that give the same key are one column to the rules."""
    return re.sub(r"[\s\-._]+", "_", unicodedata.normalize("NFC", str(name).strip().casefold()))


def is_pandas(table: Table) -> bool:
    return "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame)


def to_column(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    if isinstance(values, np.ndarray) and values.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(values.reshape(-1), np.prod(values.shape[1:]))
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # Mixed types are read as a file's text would be.
        return pa.array([None if each is None else str(each) for each in values], pa.string())


def to_arrow(table: Table) -> Any:
    if is_pandas(table) or isinstance(table, Mapping):
        pairs = [(str(name), to_column(values)) for name, values in table.items()]
        return pa.table([column for _, column in pairs], names=[name for name, _ in pairs])
    if hasattr(table, "__arrow_c_stream__"):
        return pa.table(table)
    raise DataError(
        "the data must be a pandas, Polars or PyArrow table, or a dict of columns, "
        f"not {type(table).__name__}: rules find their columns by name"
    )


def with_column(table: Table, name: str, values: Any) -> Any:
    """An Arrow table with this column, in place of any that matches its name."""
    arrow, column = to_arrow(table), to_column(values)
    if len(column) != arrow.num_rows:
        raise DataError(f"`{name}` has {len(column)} values, but the data has {len(arrow)} rows")
    kept = [
        at for at, each in enumerate(arrow.column_names) if header_key(each) != header_key(name)
    ]
    return arrow.select(kept).append_column(name, column)


def open_data(table: Table) -> Handle:
    """Good for one call."""
    if isinstance(table, str | os.PathLike):
        data = Handle("data")
        call("pv_data_from_file", c_string(table), data.out)
        return data
    if is_pandas(table) or not hasattr(table, "__arrow_c_stream__"):
        table = to_arrow(table)
    capsule = table.__arrow_c_stream__()
    data = Handle("data", capsule)
    stream = ctypes.c_void_p(_capsule_pointer(capsule, b"arrow_array_stream"))
    call("pv_data_from_arrow_stream", stream, data.out)
    return data

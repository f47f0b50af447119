"""Hands Python's tables to the library through Arrow's C stream, which copies nothing."""

import ctypes
import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa

from proviso._columns import is_a, to_column
from proviso._native import FilePath, Handle, c_string, call
from proviso.errors import DataError

# A pandas, Polars or PyArrow table, a mapping of names to columns, or a file's path.
Table = Any

INDEX = b"proviso index"  # a key of a table's metadata

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_path(table: object) -> TypeGuard[FilePath]:
    return isinstance(table, str | os.PathLike)


def is_pandas(table: Table) -> bool:
    return is_a(table, "pandas", "DataFrame")


def is_table(table: object) -> bool:
    """Whether its columns have names. A sparse matrix can be a mapping, and a series a stream."""
    if isinstance(table, Mapping):
        return not hasattr(table, "tocsr")
    is_column = is_a(table, "pandas", "Series") or is_a(table, "polars", "Series")
    is_stream = hasattr(table, "__arrow_c_stream__") and not isinstance(table, pa.ChunkedArray)
    return is_pandas(table) or (is_stream and not is_column)


def columns_of(table: Table) -> list[tuple[str, Any]]:
    """Each column's name, and its values as the table holds them."""
    if not is_table(table):
        raise DataError(
            "the data must be a pandas, Polars or PyArrow table, or a dict of columns, "
            f"not {type(table).__name__}: rules find their columns by name"
        )
    if is_pandas(table) or isinstance(table, Mapping):
        return [(str(name), values) for name, values in table.items()]
    if is_a(table, "polars", "DataFrame"):
        return [(series.name, series) for series in table.get_columns()]
    arrow = pa.table(table)
    return list(zip(arrow.column_names, arrow.columns, strict=True))


def require_same_order(table: Table, name: str, values: Any) -> None:
    """Rows are paired by position, which is wrong if pandas would pair them otherwise."""
    if isinstance(table, Mapping):
        table = next((each for each in table.values() if is_a(each, "pandas", "Series")), None)
    if not all(is_a(each, "pandas", "Series", "DataFrame") for each in (table, values)):
        return
    ours, theirs = table.index, values.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and theirs.isin(ours).all():
        raise DataError(
            f"the index of {name} is the data's, in another order; pair the rows by index with "
            "`.loc[data.index]`, or by position with `.to_numpy()`"
        )


def one_column(values: Any) -> Any:
    """Labels may come as a table or a matrix of one column."""
    if getattr(values, "shape", (0,))[1:] != (1,):
        return values
    return columns_of(values)[0][1] if is_table(values) else np.ravel(values)


def from_columns(named: Iterable[tuple[str, Any]]) -> Any:
    names: list[str] = []
    columns: list[Any] = []
    for name, values in named:
        if "\0" in name or name != name.encode(errors="replace").decode():
            raise DataError(f"the column name {name!r} is not plain text")
        names.append(name)
        columns.append(to_column(name, values))
        if len(columns[-1]) != len(columns[0]):
            raise DataError(
                f"column `{name}` has {len(columns[-1])} values, "
                f"but `{names[0]}` has {len(columns[0])}"
            )
    return pa.table(columns, names=names)


def to_arrow(table: Table) -> Any:
    if isinstance(table, pa.RecordBatchReader):
        table = table.read_all()
    named = columns_of(table)
    if isinstance(table, Mapping):
        for name, values in named:
            require_same_order(table, f"column `{name}`", values)
    if not named and is_pandas(table):  # Rules with no inputs still need the number of rows.
        named = [("__index_level_0__", range(len(table)))]
    arrow = from_columns(named)
    if isinstance(table, pa.Table):
        return arrow.replace_schema_metadata(table.schema.metadata)
    levels = [x for x in table.index.names if isinstance(x, str)] if is_pandas(table) else []
    return arrow.replace_schema_metadata({INDEX: json.dumps(levels)}) if levels else arrow


def in_kind_of(table: Table, columns: Mapping[str, Any]) -> Table:
    """These columns as a table of that kind, with its index. A file gives PyArrow's."""
    made = from_columns(columns.items())
    if is_pandas(table):
        return made.to_pandas().set_axis(table.index)
    if is_a(table, "polars", "DataFrame"):
        return sys.modules["polars"].DataFrame(made)
    return made.to_pydict() if isinstance(table, Mapping) else made


def index_advice(arguments: Iterable[Any], message: str) -> str:
    """For a message that misses a column which one of these data holds in its pandas index."""
    levels = [level for each in arguments for level in getattr(each, "index_levels", ())]
    missed = any(f"no column `{level.casefold()}`" in message.casefold() for level in levels)
    return "; it is in the index, so call `reset_index()`" if missed else ""


def open_data(table: Table) -> Handle:
    data: Any = Handle("data")
    if is_path(table):
        call("pv_data_from_file", c_string(table), data.out)
        return data
    arrow = to_arrow(table)
    data.index_levels = json.loads((arrow.schema.metadata or {}).get(INDEX, "[]"))
    data.borrowed.append(stream := arrow.__arrow_c_stream__())
    pointer = ctypes.c_void_p(_capsule_pointer(stream, b"arrow_array_stream"))
    call("pv_data_from_arrow_stream", pointer, data.out)
    return data

"""Turns a Python column into an Arrow one. Each cell keeps its type, for the library to read."""

import datetime
import decimal
import enum
import math
import sys
import uuid
from array import array as TypedArray
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from proviso.errors import DataError

# The member of a union that describes cells with no Arrow form. The library refuses such a cell
# by its column and row, and only if that column is read.
UNREADABLE = "unreadable"
MOST_NESTING = 8
MOST_DIGITS = 38  # of a decimal128
# After it Arrow knows of no summer time, as Python does.
LAST_YEAR_OF_ARROWS_ZONES = 2036

_NOT_CONVERTED = (pa.ArrowException, OverflowError, ValueError, TypeError)
_NONE = type(None)
_ARROW_DURATIONS = [np.dtype(f"m8[{unit}]") for unit in ("s", "ms", "us", "ns")]
_ARROW_MOMENTS = [np.dtype(f"M8[{unit}]") for unit in ("D", "s", "ms", "us", "ns")]


def is_a(value: object, module: str, *classes: str) -> bool:
    """`isinstance`, for a library that need not be installed."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, x) for x in classes))


def to_column(name: str, values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _with_offsets(values)
    if is_a(values, "polars", "Series"):
        return _from_polars(values)
    if is_a(values, "pandas", "Series", "Index", "Categorical") or hasattr(values, "isna"):
        if values.ndim == 1:
            return _from_pandas(values)
    elif hasattr(values, "__arrow_c_array__"):
        return _with_offsets(pa.array(values))
    is_array = hasattr(values, "__array__") or isinstance(values, TypedArray | memoryview)
    if is_array and np.ndim(values):
        return _from_numpy(np.asanyarray(values))
    if isinstance(values, str | bytes | bytearray | Mapping | Set) or not np.iterable(values):
        raise DataError(
            f"column `{name}` must have a value for each row, in order, and is a "
            f"{type(values).__name__}; for one row, put its value in a list"
        )
    return _from_cells(list(values))


def _with_offsets(column: Any) -> Any:
    """The library has no table of named zones, so a moment in one goes as a file would show it."""
    zone = getattr(column.type, "tz", None)
    if zone is None or zone == "UTC" or zone[0] in "+-":
        return column
    if (pc.max(pc.year(column)).as_py() or 0) > LAST_YEAR_OF_ARROWS_ZONES:
        return _from_cells(column.to_pylist())
    return pc.strftime(column, "%Y-%m-%dT%H:%M:%S%Ez")


def _from_polars(series: Any) -> Any:
    if not series.dtype.is_object():
        try:
            return _with_offsets(pa.chunked_array(series))
        except _NOT_CONVERTED:  # Such as Int128.
            pass
    return _from_cells(series.to_list())


def _from_pandas(series: Any) -> Any:
    kind = series.dtype
    if is_a(kind, "pandas", "CategoricalDtype"):
        codes = getattr(series, "array", series).codes
        return pa.DictionaryArray.from_arrays(
            pa.array(codes, mask=codes < 0), in_one_piece(_from_pandas(kind.categories))
        )
    if isinstance(kind, np.dtype) or is_a(kind, "pandas", "SparseDtype"):
        return _from_numpy(np.asarray(series))
    if not is_a(kind, "pandas", "PeriodDtype", "IntervalDtype"):
        try:
            return _with_offsets(pa.array(series, from_pandas=True))
        except _NOT_CONVERTED:
            pass
    return _from_cells(list(series))


def in_one_piece(column: Any) -> Any:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _from_numpy(array: NDArray[Any]) -> Any:
    if array.ndim > 1:
        # A list for each dimension, so that the library sees an image's shape.
        column = in_one_piece(
            _from_numpy(np.asanyarray(array, order="C").view(_plain(array)).ravel())
        )
        for depth in range(array.ndim - 1, 0, -1):
            if array.shape[depth] == 0:
                return _from_cells([[]] * len(array))
            column = pa.FixedSizeListArray.from_arrays(column, array.shape[depth])
        return column
    if array.dtype.kind in "biufM" or array.dtype in _ARROW_DURATIONS:
        kind = array.dtype.newbyteorder("=")
        if kind == np.longdouble:
            kind = np.dtype(np.float64)
        elif kind.kind == "M" and kind not in _ARROW_MOMENTS:
            kind = np.dtype("M8[ns]" if np.can_cast("M8[ns]", kind) else "M8[us]")
        return pa.array(array.astype(kind, copy=False), from_pandas=kind.kind in "mM")
    if array.dtype.kind == "m":
        return _from_cells(list(array))
    return _from_cells(array.tolist())


def _plain(array: NDArray[Any]) -> type[NDArray[Any]]:
    """Not `np.matrix`, which cannot be flattened."""
    return np.ma.MaskedArray if np.ma.isMaskedArray(array) else np.ndarray


# Mixtures of types that PyArrow converts exactly, or else refuses. Beside text, a float is NaN.
_USUAL: list[tuple[set[type], Any]] = [
    ({_NONE}, pa.null()),
    ({_NONE, bool}, pa.bool_()),
    ({_NONE, int}, pa.int64()),
    ({_NONE, int, float}, pa.float64()),
    ({_NONE, str, float}, pa.large_string()),
    ({_NONE, datetime.date}, pa.date32()),
]


def _from_cells(cells: Sequence[Any], depth: int = 0) -> Any:
    types = set(map(type, cells))
    if usual := next((kind for among, kind in _USUAL if types <= among), None):
        try:
            return pa.array(cells, usual, from_pandas=True)
        except _NOT_CONVERTED:
            pass
    if types == {np.ndarray} and len({(cell.shape, cell.dtype) for cell in cells}) == 1:
        return _from_numpy(np.stack(cells))
    if types <= {_NONE, list, tuple} and depth < MOST_NESTING:
        return _member("list", list(cells), depth)
    typed = [_typed(cell, depth) for cell in cells]
    kinds = list(dict.fromkeys(kind for kind, _ in typed if kind is not None))
    if not kinds:
        return pa.nulls(len(cells))
    if len(kinds) == 1 and kinds != [UNREADABLE]:
        return _member(kinds[0], [value for _, value in typed], depth)
    members: dict[str, list[Any]] = defaultdict(list)
    codes, offsets = [], []
    for kind, value in typed:
        kind = kind or "null"
        if kind not in kinds:
            kinds.append(kind)
        codes.append(kinds.index(kind))
        offsets.append(len(members[kind]))
        members[kind].append(value)
    children = [in_one_piece(_member(kind, members[kind], depth)) for kind in kinds]
    return pa.UnionArray.from_dense(
        pa.array(codes, pa.int8()), pa.array(offsets, pa.int32()), children, kinds
    )


def _typed(cell: Any, depth: int) -> tuple[str | None, Any]:
    """The name of the cell's kind, None if it is missing, and its value as that kind takes it."""
    if isinstance(cell, enum.Enum):
        cell = cell.value
    elif isinstance(cell, pa.Scalar):
        cell = np.float32(cell.as_py()) if cell.type == pa.float32() else cell.as_py()
    elif isinstance(cell, np.ndarray) and cell.ndim == 0:
        cell = cell[()]
    if _is_missing(cell):
        return None, None
    if isinstance(cell, str):
        try:
            return "text", cell.encode()
        except UnicodeEncodeError:
            return UNREADABLE, "a text with a lone surrogate"
    for types, convert in _SCALARS:
        if isinstance(cell, types):
            return convert(cell)
    if is_a(cell, "pandas", "Period", "Interval"):
        return "text", str(cell)
    if is_a(cell, "pandas", "Series") or isinstance(cell, TypedArray):
        cell = np.asarray(cell)
    if isinstance(cell, list | tuple | Set | range | np.ndarray) and depth < MOST_NESTING:
        return "list", cell
    return UNREADABLE, f"a Python {type(cell).__name__}"


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return bool(np.isnat(cell))
    if isinstance(cell, decimal.Decimal):
        return cell.is_nan()
    pandas = sys.modules.get("pandas")
    marks = (None, np.ma.masked, pandas and pandas.NA, pandas and pandas.NaT)
    return any(cell is mark for mark in marks)


def _integer(cell: Any) -> tuple[str, Any]:
    whole = int(cell)
    return ("int64", whole) if -(2**63) <= whole < 2**63 else ("text", f"{decimal.Decimal(whole)}")


def _decimal(cell: decimal.Decimal) -> tuple[str, Any]:
    """Exactly, as a double would not hold it."""
    _, digits, exponent = cell.as_tuple()
    if isinstance(exponent, str) or max(len(digits) + max(exponent, 0), -exponent) > MOST_DIGITS:
        return "text", str(cell)
    return (f"decimal {-exponent}", cell) if exponent < 0 else _integer(cell)


def _moment(cell: datetime.datetime) -> tuple[str, Any]:
    """One column of timestamps has one zone, and these may each have their own."""
    if cell.tzinfo is None and not getattr(cell, "nanosecond", 0):
        return "timestamp[us]", cell
    return "text", cell.isoformat()


# A subclass comes before its base: a bool is an int, and so is a timedelta64.
_SCALARS: list[tuple[Any, Callable[[Any], tuple[str, Any]]]] = [
    (bool | np.bool_, lambda cell: ("bool", bool(cell))),
    (np.timedelta64, lambda cell: (UNREADABLE, "a length of time")),
    (int | np.integer, _integer),
    (np.float16, lambda cell: ("float16", cell)),
    (np.float32, lambda cell: ("float32", cell)),
    (float | np.floating, lambda cell: ("float64", float(cell))),
    (decimal.Decimal, _decimal),
    (datetime.datetime, _moment),
    (datetime.date, lambda cell: ("date32", cell)),
    (np.datetime64, lambda cell: ("text", np.datetime_as_string(cell))),
    (datetime.time, lambda cell: ("text", cell.isoformat())),
    (uuid.UUID, lambda cell: ("text", str(cell))),
    (bytes | bytearray, lambda cell: ("binary", bytes(cell))),
]


def _member(kind: str, values: list[Any], depth: int) -> Any:
    if kind.startswith("decimal"):
        return pa.array(values, pa.decimal128(MOST_DIGITS, int(kind.split()[1])))
    if kind != "list":
        alias = "large_string" if kind in ("text", UNREADABLE) else kind
        return pa.array(values, pa.type_for_alias(alias))
    items: list[Any] = []
    offsets = [0]
    for value in values:
        if value is not None:
            items.extend(value)
        offsets.append(len(items))
    missing = pa.array([value is None for value in values], pa.bool_())
    return pa.LargeListArray.from_arrays(
        offsets, in_one_piece(_from_cells(items, depth + 1)), mask=missing
    )

"""The C libraries, through ctypes, which releases the GIL for each call."""

import ctypes
import json
import os
import weakref
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from proviso import _parquet
from proviso._library import Error, Text, lib
from proviso.errors import BY_STATUS, ProvisoError, UsageError

_parquet.provide()

FilePath = str | os.PathLike[str]


class Column(ctypes.Structure):
    """The start of a pv_column."""

    _fields_ = [
        ("storage", ctypes.c_uint32),
        ("width", ctypes.c_uint32),
        ("length", c_size_t),
        ("offset", c_size_t),
        ("values", c_void_p),
        ("offsets", c_void_p),
    ]


lib.pv_result_column.restype = ctypes.POINTER(Column)
lib.pv_version.restype = lib.pv_result_json.restype = c_char_p
lib.pv_result_met.restype = lib.pv_path_is_model.restype = ctypes.c_bool
lib.pv_result_rows.restype = lib.pv_result_probability_count.restype = c_size_t
lib.pv_result_bytes.restype = Text
for _array in ("masks", "labels", "preferred", "probabilities"):
    getattr(lib, f"pv_result_{_array}").restype = c_void_p

VERSION: str = lib.pv_version().decode()


def call(function: str, *arguments: Any) -> None:
    """Calls a function that ends with a pv_error, and raises what it reports."""
    error = Error()
    if status := getattr(lib, function)(*arguments, byref(error)):
        raise BY_STATUS.get(status, ProvisoError)(error.message.decode(errors="replace"))


def c_string(text: FilePath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a NUL character")
    return encoded


class Handle:
    """Owns one of the library's objects, and keeps alive whatever that borrows."""

    def __init__(self, kind: str, *borrowed: object) -> None:
        self._as_parameter_ = c_void_p()
        self.out = byref(self._as_parameter_)
        self.borrowed = list(borrowed)
        # Not at exit, when a cancelled call may still be running on its thread.
        weakref.finalize(self, getattr(lib, f"pv_{kind}_free"), self._as_parameter_).atexit = False

    def __bool__(self) -> bool:
        return bool(self._as_parameter_)


class Result(Handle):
    def __init__(self) -> None:
        super().__init__("result")

    @property
    def rows(self) -> int:
        return int(lib.pv_result_rows(self))

    @property
    def met(self) -> bool:
        return bool(lib.pv_result_met(self))

    def report(self) -> dict[str, Any]:
        return dict(json.loads(lib.pv_result_json(self)))

    def content(self) -> bytes:
        text: Text = lib.pv_result_bytes(self)
        return text.content()

    def array(self, name: str, dtype: DTypeLike, *width: int) -> NDArray[Any]:
        """A view, which keeps the result alive."""
        shape = (self.rows, *width)
        if not self.rows:
            return np.empty(shape, dtype)
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory: Any = (ctypes.c_char * size).from_address(getattr(lib, f"pv_result_{name}")(self))
        memory.owner = self
        return np.frombuffer(memory, dtype).reshape(shape)

    def probabilities(self) -> NDArray[np.float64] | None:
        width = lib.pv_result_probability_count(self)
        return self.array("probabilities", np.float64, width) if width else None

    def columns(self) -> dict[str, Any]:
        """Those that `why`, `reasons` and `keep` add, as Arrow arrays."""
        found: dict[str, Any] = {}
        name, index = c_char_p(), 0
        while pointer := lib.pv_result_column(self, c_size_t(index), byref(name)):
            found[os.fsdecode(name.value or b"")] = self._arrow_array(pointer[0])
            index += 1
        return found

    def _arrow_array(self, column: Column) -> Any:
        if not self.rows:
            return pa.array([], pa.large_string() if column.offsets else pa.float64())
        if not column.offsets:
            numbers = np.frombuffer(pa.foreign_buffer(column.values, 8 * self.rows, self))
            return pa.array(numbers, from_pandas=True)
        offsets = pa.foreign_buffer(column.offsets, 8 * (self.rows + 1), self)
        starts = np.frombuffer(offsets, np.int64)
        filled = pa.py_buffer(np.packbits(np.diff(starts) > 0, bitorder="little"))
        text = pa.foreign_buffer(column.values, int(starts[-1]), self)
        return pa.LargeStringArray.from_buffers(self.rows, offsets, text, filled)


def result_of(function: str, *arguments: Any) -> Result:
    """Calls a function that ends with a result."""
    result = Result()
    call(function, *arguments, result.out)
    return result

"""The C libraries, through ctypes, which releases the GIL for each call."""

import ctypes
import json
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from proviso.errors import BY_STATUS, ProvisoError, ProvisoWarning, UsageError

# A checkout has no bundled libraries, and uses those that `make libraries` builds.
_BUNDLED = Path(__file__).parent / "lib"
_FOLDER = _BUNDLED if _BUNDLED.is_dir() else Path(__file__).parents[2] / "build/lib"
lib = ctypes.CDLL(str(_FOLDER / "libproviso-compiler.so.0"))  # which brings the runtime with it

FilePath = str | os.PathLike[str]


class Text(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 2044)]


lib.pv_version.restype = lib.pv_result_json.restype = c_char_p
lib.pv_result_met.restype = ctypes.c_bool
lib.pv_result_rows.restype = c_size_t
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
        self.borrowed = borrowed
        # Not at exit, when a cancelled call may still be running on its thread.
        weakref.finalize(self, getattr(lib, f"pv_{kind}_free"), self._as_parameter_).atexit = False

    def __bool__(self) -> bool:
        return bool(self._as_parameter_)


class Options(Handle):
    """The command's options, with `_` for `-`. None leaves one at its default."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__("options")
        call("pv_options_new", self.out)
        for name, value in options.items():
            for item in self._spell(name, value):
                call("pv_options_set", self, c_string(name.replace("_", "-")), c_string(item))

    @staticmethod
    def _spell(name: str, value: Any) -> list[str]:
        def word(item: Any) -> str:
            return str(item).lower() if isinstance(item, bool | np.bool_) else str(item)

        if value is None:
            return []
        if isinstance(value, Mapping):
            return [f"{key}={word(item)}" for key, item in value.items()]
        if isinstance(value, str) or not np.iterable(value):
            return [word(value)]
        items = [word(item) for item in value]
        return items if name in ("features", "set") else [",".join(items)]

    def run(self, work: Callable[[], None]) -> None:
        """Python sees Ctrl-C only on its main thread and outside C, so C runs on another."""
        if threading.current_thread() is not threading.main_thread():
            return work()
        failures: list[BaseException] = []
        done = threading.Event()

        def guarded() -> None:
            try:
                work()
            except BaseException as failure:
                failures.append(failure)
            done.set()

        threading.Thread(target=guarded, daemon=True).start()
        try:
            while not done.wait(0.1):
                pass
        except BaseException:
            lib.pv_options_cancel(self)
            done.wait(2)
            raise
        if failures:
            raise failures[0]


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
        text = lib.pv_result_bytes(self)
        return bytes((ctypes.c_char * text.size).from_address(text.data))

    def array(self, name: str, dtype: DTypeLike, *width: int) -> NDArray[Any]:
        """A view, which keeps the result alive."""
        shape = (self.rows, *width)
        if not self.rows:
            return np.empty(shape, dtype)
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        memory: Any = (ctypes.c_char * size).from_address(getattr(lib, f"pv_result_{name}")(self))
        memory.owner = self
        return np.frombuffer(memory, dtype).reshape(shape)


def warn(message: str) -> None:
    warnings.warn(message, ProvisoWarning, stacklevel=4)


def run(function: str, *arguments: Any, options: Mapping[str, Any], out: Any = None) -> Result:
    """Calls a function that ends with options, perhaps `out`, and a result. Remarks warn."""
    given, result = Options(options), Result()
    outs = (result,) if out is None else (out, result)
    given.run(lambda: call(function, *arguments, given, *(each.out for each in outs)))
    for remark in result.report()["remarks"]:
        if remark["level"] != "note":
            warn(remark["message"])
    return result

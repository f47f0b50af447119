"""Calls a shared object of compiled rules through <proviso/rules.h>, with nothing in between."""

import ctypes as c
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

NUMBERS = "float64 float32 int8 int16 int32 int64 uint8 uint16 uint32 uint64"
STORAGES = {np.dtype(name): number for number, name in enumerate(NUMBERS.split())}
LARGE_UTF8 = 12


class Text(c.Structure):
    _fields_ = [("data", c.c_void_p), ("size", c.c_size_t)]

    def read(self) -> str:
        return c.string_at(self.data, self.size).decode()


class Error(c.Structure):
    _fields_ = [("status", c.c_int), ("message", c.c_char * 2044)]


class Column(c.Structure):
    _fields_ = [
        ("storage", c.c_uint32),
        ("width", c.c_uint32),
        ("length", c.c_size_t),
        ("offset", c.c_size_t),
        ("values", c.c_void_p),
        ("offsets", c.c_void_p),
        ("validity", c.c_void_p),
        ("dictionary", c.c_void_p),
    ]


class Rule(c.Structure):
    _fields_ = [("name", c.c_char_p), ("reason", Text), ("kinds", c.c_uint32), ("line", c.c_uint32)]


POINTER, SIZE = c.c_void_p, c.c_size_t


class Descriptor(c.Structure):
    _fields_ = [
        ("version", c.c_uint32),
        ("size", c.c_uint32),
        ("fingerprint", c.c_char_p),
        ("vector_code", c.c_char_p),
        ("source", Text),
        ("label_column", c.c_char_p),
        ("labels", c.POINTER(Text)),
        ("label_count", SIZE),
        ("mask_words", SIZE),
        ("fallback", Text),
        ("inputs", POINTER),
        ("input_count", SIZE),
        ("rules", c.POINTER(Rule)),
        ("rule_count", SIZE),
        ("program", POINTER),
        ("program_size", SIZE),
        ("scratch_new", c.CFUNCTYPE(c.c_int, POINTER, POINTER)),
        ("scratch_free", c.CFUNCTYPE(None, POINTER)),
        ("bind", c.CFUNCTYPE(c.c_int, POINTER, POINTER, SIZE, POINTER)),
        ("mask", c.CFUNCTYPE(c.c_int, POINTER, SIZE, SIZE, POINTER, SIZE, POINTER, POINTER)),
    ]


def load(path: Path) -> Descriptor:
    describe = c.CDLL(str(path.resolve())).proviso_rules
    describe.restype = c.POINTER(Descriptor)
    descriptor: Descriptor = describe().contents
    return descriptor


class Columns:
    """Arrays of numbers and lists of texts, as the pv_column array that points into them."""

    def __init__(self, *sources: NDArray[Any] | list[str]) -> None:
        self.kept: list[NDArray[Any]] = []
        self.array = (Column * len(sources))(*map(self._describe, sources))

    def _describe(self, source: NDArray[Any] | list[str]) -> Column:
        if not isinstance(source, list):
            self.kept.append(source)
            width = source[0].size
            return Column(STORAGES[source.dtype], width, len(source), 0, source.ctypes.data)
        texts = [text.encode() for text in source]
        values = np.frombuffer(b"".join(texts), np.uint8)
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        self.kept += [values, offsets]
        return Column(LARGE_UTF8, 1, len(texts), 0, values.ctypes.data, offsets.ctypes.data)


class Scratch:
    """One thread's way to make masks. Its calls release the GIL."""

    def __init__(self, rules: Descriptor) -> None:
        self.rules, self.handle, self.error = rules, c.c_void_p(), Error()
        self.error_at = c.addressof(self.error)
        self._check(rules.scratch_new(c.byref(self.handle), self.error_at))

    def __del__(self) -> None:
        self.rules.scratch_free(self.handle)

    def _check(self, status: int) -> None:
        if status:
            raise ValueError(self.error.message.decode())

    def bind(self, columns: Columns) -> None:
        self.columns = columns
        self._check(self.rules.bind(self.handle, columns.array, len(columns.array), self.error_at))

    def mask(self, first: int, masks: NDArray[np.uint32], bad: NDArray[np.uint8]) -> None:
        rows, words = masks.shape
        self._check(
            self.rules.mask(
                self.handle, first, rows, masks.ctypes.data, words, bad.ctypes.data, self.error_at
            )
        )


def unpack(masks: NDArray[np.uint32], labels: int) -> NDArray[np.bool_]:
    """Masks as a bool array of rows by labels."""
    return np.unpackbits(masks.view(np.uint8), axis=1, count=labels, bitorder="little").astype(bool)

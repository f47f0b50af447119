"""A short cut for one row, through the library's `pv_row`.

It takes only cells whose meaning is plain, and gives only an answer that needs no remark. Any other
row goes the long way, as a table, so the two ways differ in time alone.
"""

import contextlib
import ctypes
import datetime
import difflib
import itertools
import json
import math
import struct
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_char_p, c_double, c_size_t, c_uint32, c_void_p
from typing import Any

import numpy as np

from proviso._calls import Options, tell_remarks, warn
from proviso._columns import is_a
from proviso._library import Error, lib, lib_with_gil
from proviso._native import Handle, Result, call
from proviso._tables import Table, is_pandas
from proviso.errors import DataError, ProvisoError

LONGEST_TEXT = 4096
MOST_LAYOUTS = 64

# As in <proviso/column.h>.
NUMBER, INTEGER, BOOL, DATE, CATEGORY, TEXT, LIST, VECTOR, IMAGE, DATETIME = range(10)
TRAINING_ONLY, NULL_IS_EMPTY = 8, 32

# Not float32, which stands for its shortest decimal.
_NUMBERS = frozenset({int, float, np.int64, np.float64})
_EPOCH = datetime.datetime(1970, 1, 1)

Record = Mapping[str, Any]
Row = tuple[tuple[Any, ...], tuple[Any, ...]]  # names, and values


class _Input(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("header", c_char_p),
        ("type", c_uint32),
        ("flags", c_uint32),
        ("range", c_double * 2),
        ("width", c_uint32),
        ("shape", c_uint32 * 3),
        ("values", c_void_p),
        ("value_count", c_size_t),
    ]


class _Cell(ctypes.Structure):
    _fields_ = [("number", c_double), ("text", c_char_p), ("size", c_size_t), ("numbers", c_void_p)]


lib.pv_row_inputs.restype = ctypes.POINTER(_Input)


class _NotPlain(Exception):
    pass


def _is_missing(value: Any) -> bool:
    return value is None or (type(value) is float and value != value)


def _number(kind: int, value: Any) -> float:
    given = type(value)
    if _is_missing(value):
        return math.nan
    if (kind <= BOOL and given in _NUMBERS) or (kind == BOOL and given is bool):
        return float(value)
    if kind == DATE and given is datetime.date:
        return value.toordinal() - _EPOCH.toordinal()
    if kind == DATETIME and given is datetime.datetime and value.tzinfo is None:
        return (value - _EPOCH) // datetime.timedelta(microseconds=1)
    raise _NotPlain


def _text(kind: int, value: Any) -> bytes | None:
    given = type(value)
    if given is str or (kind == CATEGORY and given is int):
        return str(value).encode()
    if _is_missing(value):
        return None
    if kind == LIST and given in (list, tuple) and all(type(item) is str for item in value):
        return json.dumps(value, ensure_ascii=False).encode()
    raise _NotPlain


class _Scratch:
    """What one call at a time works in."""

    def __init__(self, row: Handle, words: int) -> None:
        count = c_size_t()
        self.inputs = lib.pv_row_inputs(row, byref(count))[: count.value]
        self.row, self.cells = row, (_Cell * count.value)()
        self.answer = (ctypes.c_int32 * max(words, 1))()
        outputs = (self.answer, c_size_t(words)) if words else (self.answer,)
        self.arguments = (row._as_parameter_, self.cells, count, *outputs, byref(Error()))


class _Layout:
    """Where each of the library's cells finds its value, among those of one list of names."""

    def __init__(self, inputs: Sequence[_Input], places: Sequence[int | None]) -> None:
        self.remarks: list[dict[str, str]] = []
        self.numbers: list[int] = []
        self.others: list[tuple[int, int, int, int]] = []
        layout = ""
        for cell, (each, place) in enumerate(zip(inputs, places, strict=True)):
            is_number = place is not None and each.type in (NUMBER, INTEGER)
            layout += "d" * is_number + f"{ctypes.sizeof(_Cell) - 8 * is_number}x"
            if place is not None and is_number:
                self.numbers.append(place)
            elif place is not None:
                self.others.append((cell, place, each.type, each.width))
        # It clears the other cells too, which leaves them missing.
        self.pack_numbers = struct.Struct(layout).pack_into

    def fill(self, cells: Any, values: Sequence[Any]) -> list[Any]:
        """Returns what the cells borrow."""
        numbers = [values[place] for place in self.numbers]
        if not _NUMBERS.issuperset(map(type, numbers)):
            numbers = [_number(NUMBER, value) for value in numbers]
        self.pack_numbers(cells, 0, *numbers)
        borrowed = []
        for cell, place, kind, width in self.others:
            value = values[place]
            if kind in (CATEGORY, TEXT, LIST):
                if (text := _text(kind, value)) is not None:
                    own = cells[cell]
                    own.text, own.size = text, len(text)
            elif kind in (VECTOR, IMAGE):
                if kind == IMAGE or type(value) not in (list, tuple, np.ndarray):
                    raise _NotPlain
                if np.shape(value) != (width,) or not _NUMBERS.issuperset(map(type, value)):
                    raise _NotPlain
                borrowed.append(vector := np.ascontiguousarray(value, np.float64))
                cells[cell].numbers = vector.ctypes.data
            else:
                cells[cell].number = _number(kind, value)
        return borrowed


class ShortCut:
    """For a predictor's outcome, or with no predictor for the rules' mask.

    `long_way` answers for a table, and warns of nothing. `learnt` gives the columns that the model
    reads and the rules do not declare.
    """

    def __init__(
        self,
        rules: Any,
        long_way: Callable[[Table], Result],
        predictor: Handle | None = None,
        options: Mapping[str, Any] | None = None,
        learnt: Callable[[], list[str]] = list,
    ) -> None:
        self._learnt = learnt
        self._absences: dict[tuple[Any, ...], tuple[str, ...]] = {}
        self._rules, self._long_way = rules, long_way
        self._predictor, self._options = predictor, options or {}
        self._words = 0 if predictor else (len(rules.labels) + 31) // 32
        self._function = lib_with_gil.pv_row_predict if predictor else lib_with_gil.pv_row_mask
        self._layouts: dict[tuple[Any, ...], _Layout | None] = {}
        self._idle: list[_Scratch] = []  # A thread takes one out while it works.

    def _new_scratch(self) -> _Scratch:
        row, longest = Handle("row", self._rules._handle, self._predictor), c_size_t(LONGEST_TEXT)
        if self._predictor:
            options = Options("predict", self._options)
            call("pv_row_new_with", self._predictor, options, longest, row.out)
        else:
            call("pv_row_new_for_rules", self._rules._handle, longest, row.out)
        return _Scratch(row, self._words)

    def _place(self, cell: int, wanted: _Input, names: Sequence[str]) -> int | None:
        declared = {each["name"]: each["column"] for each in self._rules.info["inputs"]}
        if cell < len(declared) and wanted.flags & TRAINING_ONLY:
            return None
        name = (wanted.name if cell < len(declared) else wanted.header).decode()
        found = np.flatnonzero(self._rules._match(names, name))
        if len(found) != 1 or (cell >= len(declared) and declared.get(name, name) != name):
            raise _NotPlain
        return int(found[0])

    def _lay_out(self, names: tuple[Any, ...]) -> _Layout | None:
        """A table of no rows shows all that is to be said of these names, whatever their values."""
        with contextlib.suppress(ProvisoError, _NotPlain):
            if not names or len({name for name in names if type(name) is str}) < len(names):
                return None
            remarks = self._long_way(dict.fromkeys(names, ())).report()["remarks"]
            scratch = self._new_scratch()
            places = [self._place(cell, each, names) for cell, each in enumerate(scratch.inputs)]
            layout = _Layout(scratch.inputs, places)
            layout.remarks = remarks
            return layout
        return None

    def row_of(self, record: Record) -> Row:
        """An optional value that the record leaves out is missing, as it is for `serve`."""
        if type(record) is not dict and not isinstance(record, Mapping):
            raise DataError(
                f"a record is a dict of names and values, not a {type(record).__name__}"
            )
        names, values = tuple(record), tuple(record.values())
        if (absent := self._absences.get(names)) is None:
            if len(self._absences) >= MOST_LAYOUTS:
                self._absences.clear()
            absent = self._absences[names] = self._find_absent([str(name) for name in names])
        if not absent:
            return names, values
        for name in absent:
            warn(f"the record has no `{name}`, so it is missing")
        return names + absent, values + (None,) * len(absent)

    def _find_absent(self, names: list[str]) -> tuple[str, ...]:
        rules, unread = self._rules, np.ones(len(names), np.bool_)
        learnt: list[dict[str, Any]] = [
            {"name": x, "column": x, "optional": True} for x in self._learnt()
        ]
        absent: dict[str, bool] = {}  # whether each is hidden
        for each in (*rules.info["inputs"], *learnt):
            unread &= ~(found := rules._match(names, each["name"]))
            if each["optional"] and not found.any() and self._takes_null(each):
                absent[each["column"]] = each.get("hidden", False)
        # A hidden input may be read only in training.
        for name in [name for name, hidden in absent.items() if hidden]:
            with contextlib.suppress(ProvisoError):
                self._long_way(dict.fromkeys([*names, *absent.keys() - {name}], ()))
                del absent[name]
        others = {name.casefold(): name for name in itertools.compress(names, unread)}
        for name in absent:
            for near in difflib.get_close_matches(name.casefold(), others, 1):
                raise DataError(
                    f"the record has no `{name}`; did you mean `{others[near]}`? If it is truly "
                    "missing, give it as None"
                )
        return tuple(absent)

    def _takes_null(self, declared: Mapping[str, Any]) -> bool:
        """In rules of format 1 a null list is an empty one, which an absent key must not become."""
        if declared.get("type") != "list":
            return True
        with contextlib.suppress(ProvisoError):
            scratch = self._new_scratch()
            return not any(each.flags & NULL_IS_EMPTY for each in scratch.inputs)
        return False

    def answer(self, names: tuple[Any, ...], values: Sequence[Any]) -> list[int] | None:
        """The outcome, or the mask's words. None says to go the long way."""
        try:
            layout = self._layouts[names]
        except KeyError:
            if len(self._layouts) >= MOST_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[names] = self._lay_out(names)
        if layout is None:
            return None
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = self._new_scratch()
        try:
            _borrowed = layout.fill(scratch.cells, values)
            if self._function(*scratch.arguments):
                return None
            answer = scratch.answer[:]
        except (_NotPlain, ValueError, OverflowError, struct.error):
            return None
        finally:
            self._idle.append(scratch)
        has_label = any(answer) if self._words else answer[0] >= 0
        if not has_label and self._rules.fallback is None:
            return None
        if layout.remarks:
            tell_remarks(layout.remarks)
        return answer


def as_table(row: Row) -> Table:
    return {name: [value] for name, value in zip(*row, strict=True)}


def _keeps_its_values(kind: Any) -> bool:
    """Whether a pandas column's cells mean the same once they are Python's own objects."""
    if kind.kind == "f":
        return getattr(kind, "itemsize", None) == 8
    return kind.kind in "biu" or (
        kind.kind in "OU"
        and not hasattr(kind, "pyarrow_dtype")
        and (not hasattr(kind, "categories") or _keeps_its_values(kind.categories.dtype))
    )


def only_row(table: Table) -> Row | None:
    """That of a table with one row, where it is quick to get."""
    if is_pandas(table):
        if len(table) == 1 and all(map(_keeps_its_values, table.dtypes.tolist())):
            return tuple(table.columns.tolist()), tuple(table.to_numpy(object)[0])
    elif is_a(table, "polars", "DataFrame"):
        kinds = {"Float64", "Boolean", "String", "Date", "Null"}
        if len(table) == 1 and all(x.is_integer() or str(x) in kinds for x in table.dtypes):
            return tuple(table.columns), table.row(0)
    elif type(table) is dict and all(type(x) is list and len(x) == 1 for x in table.values()):
        return tuple(table), tuple(values[0] for values in table.values())
    return None

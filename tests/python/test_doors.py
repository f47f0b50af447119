"""One random table and rule file give the same masks and remarks through every door.

The rows are synthetic. Each rule forbids one label, and has its own naive oracle.
"""

import csv
import ctypes
import datetime
import decimal
import json
import random
import re
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import proviso as pv
import pyarrow as pa
import pytest
from proviso._calls import run_quietly
from proviso._native import Handle, call
from proviso._tables import _capsule_pointer

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

SPACES = [" ", " ", "\u00a0", "\u202f", "\u2009"]
SITES = ["New York", "Orléans", "Ely"]
WORDS = ["chest pain", "théophylline", "chest\nno pain", "Zoë", "plain"]
ITEMS = ["warfarin", "kidney disease, chronic", "éther", "a;b", "st john"]
DAYS = [datetime.date(2024, 2, 27) + datetime.timedelta(days) for days in range(5)]
TENTHS = [tenths / 10 for tenths in range(10)]


def spelt(pick, text):
    """Another way to write the same text."""
    text = unicodedata.normalize(pick.choice(["NFC", "NFD"]), pick.choice([text, text.upper()]))
    return (
        pick.choice(["", " "]) + text.replace(" ", pick.choice(SPACES)) + pick.choice(["", "\xa0"])
    )


def plain(text):
    return re.sub(r"[^\S\n]", " ", unicodedata.normalize("NFC", text)).strip().casefold()


def among(values):
    return lambda pick: pick.choice(values)


# Each input's type, how a cell is drawn, and its Arrow type.
INPUTS = {
    "risk": ("number", among(TENTHS), pa.float32()),
    "half": ("number", among(TENTHS), pa.float16()),
    "age": ("integer in 0..9", among([*range(10)] * 8 + [12]), pa.int8()),
    "flag": ("bool", among([False, True]), pa.bool_()),
    "seen": ("date", among(DAYS), pa.date32()),
    "site": (
        "one of " + ", ".join(f'"{site}"' for site in SITES),
        lambda pick: spelt(pick, pick.choice(SITES)),
        pa.dictionary(pa.int16(), pa.string()),
    ),
    "note": ("text", lambda pick: spelt(pick, pick.choice(WORDS)), pa.large_string()),
    "code": ("text", among(["4021", "7", "A7"]), pa.string()),
    "dose": ("number", among([1.25, 50.5, 3.0, 1234.0]), pa.float64()),
    "takes": (
        "list",
        lambda pick: [spelt(pick, item) for item in pick.sample(ITEMS, pick.randint(0, 3))],
        pa.list_(pa.string()),
    ),
    "patch": (
        "image(2, 2)",
        lambda pick: [[pick.choice(TENTHS) for _ in range(2)] for _ in range(2)],
        pa.list_(pa.list_(pa.float32(), 2), 2),
    ),
}


def draw_rules(pick):
    """For each label: the input that forbids it, the condition, and that condition in Python."""
    limit, day, age = pick.choice(TENTHS[1:-1]), pick.choice(DAYS[1:]), pick.randint(1, 9)
    site, item, code = pick.choice(SITES), pick.choice(ITEMS), pick.choice(["4021", "7"])
    word = pick.choice(["chest pain", "théophylline", "Zoë"])
    high = pick.choice(TENTHS[6:])
    return [
        ("risk", f"risk >= {limit}", lambda x: x >= limit),
        ("risk", f"risk <= {limit}", lambda x: x <= limit),
        ("half", f"half == {limit}", lambda x: x == limit),
        ("age", f"age < {age}", lambda x: x < age),
        ("flag", "flag", bool),
        ("seen", f"seen < {day}", lambda x: x < day),
        ("site", f'site == "{site}"', lambda x: plain(x) == plain(site)),
        ("note", f'note == "{word}"', lambda x: plain(x) == plain(word)),
        ("note", "note matches /chest.*pain/i", lambda x: "chest" in plain(x)),
        ("note", "note matches /the\u0301o/i", lambda x: "théo" in plain(x)),
        ("code", f'code == "{code}"', lambda x: x == code),
        ("dose", "dose > 50", lambda x: x > 50),
        ("takes", f'"{item}" in takes', lambda x: plain(item) in map(plain, x)),
        ("takes", "length(takes) == 2", lambda x: len(x) == 2),
        ("patch", f"max(patch) >= {high}", lambda x: np.max(x) >= high),
    ]


class Case:
    def __init__(self, seed):
        self.pick = pick = random.Random(seed)
        self.optional = {name for name in INPUTS if pick.random() < 0.6} | {"takes"}
        self.conditions = draw_rules(pick)
        self.rows = [{name: self.cell(name) for name in INPUTS} for _ in range(150)]
        self.columns = {name: [row[name] for row in self.rows] for name in INPUTS}

    def cell(self, name):
        is_null = self.pick.random() < (0.1 if name in self.optional else 0.005)
        return None if is_null else INPUTS[name][1](self.pick)

    def source(self):
        lines = [f"labels y: 0..{len(self.conditions)}"]
        for name, (declared, _, _) in INPUTS.items():
            lines.append(f"input {name}: {declared}" + " optional" * (name in self.optional))
        for label, (_, condition, _) in enumerate(self.conditions):
            lines.append(f"rule r{label}: forbid {label} when {condition}")
        return "\n".join(lines)

    def is_bad(self, row):
        return row["age"] == 12 or any(row[name] is None for name in INPUTS.keys() - self.optional)

    def mask(self, row):
        held = [
            row[name] is not None and not fires(row[name]) for name, _, fires in self.conditions
        ]
        return [allowed and not self.is_bad(row) for allowed in (*held, True)]

    def arrow(self):
        columns = {name: pa.array(cells) for name, cells in self.columns.items()}
        columns["site"] = columns["site"].dictionary_encode()
        return pa.table({name: columns[name].cast(INPUTS[name][2]) for name in INPUTS})

    def objects(self):
        """Each cell as any of the Python values that mean the same."""
        forms = {
            "risk": [float, np.float32, str, lambda x: decimal.Decimal(str(x))],
            "half": [float, np.float16],
            "age": [int, float, np.uint8, str],
            "flag": [bool, np.bool_, int, lambda x: "yes" if x else "no"],
            "seen": [lambda x: x, str, pd.Timestamp, np.datetime64],
            "site": [str, np.str_],
            "note": [str, str.encode],
            "code": [str, *[lambda x, kind=k: kind(x) if x.isdigit() else x for k in (int, float)]],
            "dose": [float, np.float32, lambda x: f"{x:.1f}" if x > 2 else x],
            "takes": [list, tuple, set, lambda x: np.array(x, object)],
            "patch": [list, np.float32],
        }
        nulls = [None, pd.NA, np.nan, pd.NaT]
        return {
            name: [
                self.pick.choice(nulls) if x is None else self.pick.choice(forms[name])(x)
                for x in cells
            ]
            for name, cells in self.columns.items()
        }

    def write(self, folder):
        with open(folder / "rows.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(INPUTS)
            for row in self.rows:
                patch = row["patch"] and np.ravel(row["patch"]).tolist()
                cells = (row | {"patch": patch}).values()
                writer.writerow(json.dumps(x) if isinstance(x, list) else x for x in cells)
        lines = [json.dumps(row, default=str) + "\n" for row in self.rows]
        (folder / "rows.jsonl").write_text("".join(lines))


class Column(ctypes.Structure):
    """A pv_column."""

    _fields_ = [
        *[(name, ctypes.c_uint32) for name in ("storage", "width")],
        *[(name, ctypes.c_size_t) for name in ("length", "offset")],
        *[(name, ctypes.c_void_p) for name in ("values", "offsets", "validity", "dictionary")],
    ]


STORAGE = {"double": 0, "float": 1, "int8": 2, "int16": 3, "date32[day]": 4, "bool": 10}
STORAGE |= {"string": 11, "large_string": 12}
LIST = 13


def plain_column(array, kept):
    """The array's own buffers. `kept` keeps alive what the column points to."""
    validity, *buffers = (buffer and buffer.address for buffer in array.buffers())
    column = Column(length=len(array), validity=validity)
    kept += [array, column]
    if pa.types.is_dictionary(array.type):
        column = plain_column(array.indices, kept)
        column.dictionary = ctypes.addressof(plain_column(array.dictionary, kept))
    elif pa.types.is_list(array.type):
        column.storage, column.offsets = LIST, buffers[0]
        column.values = ctypes.addressof(plain_column(array.values, kept))
    elif pa.types.is_fixed_size_list(array.type):
        column.storage, column.width, column.values = STORAGE["float"], 4, buffers[-1]
    else:
        column.storage, column.values = STORAGE[str(array.type)], buffers[-1]
        column.offsets = buffers[0] if len(buffers) == 2 else None
    return column


def through_plain_columns(rules, case):
    table, kept = case.arrow(), []
    arrays = {name: table[name].combine_chunks() for name in INPUTS}
    arrays["half"] = pa.array(case.columns["half"], pa.float32())  # C has no halves.
    columns = (Column * len(arrays))(*(plain_column(array, kept) for array in arrays.values()))
    names = (ctypes.c_char_p * len(arrays))(*map(str.encode, arrays))
    data = Handle("data", kept)
    call("pv_data_from_columns", names, columns, ctypes.c_size_t(len(arrays)), data.out)
    return masks_of(rules, data)


def through_one_array(rules, case):
    (batch,) = case.arrow().combine_chunks().to_batches()
    data = Handle("data", schema_and_array := batch.__arrow_c_array__())
    pointers = map(_capsule_pointer, schema_and_array, (b"arrow_schema", b"arrow_array"))
    call("pv_data_from_arrow", *map(ctypes.c_void_p, pointers), data.out)
    return masks_of(rules, data)


def masks_of(rules, data):
    result = run_quietly("mask", "pv_rules_mask", rules._handle, data, options={"bad_rows": "skip"})
    return rules._unpacked(result), result.report()["remarks"]


def through_the_command(proviso, name, engine):
    options = ("--bad-rows", "skip", "--engine", engine, "-o", "masks.npy")
    report = proviso.json("mask", "rules.req", name, *options)
    return np.load(proviso.folder / "masks.npy"), report["remarks"]


def without_the_file(remarks):
    place = r"^(the data|\S*rows\.(csv|jsonl)): | \(line \d+\)"
    return [(each["level"], re.sub(place, "", each["message"])) for each in remarks]


@pytest.mark.parametrize("engine", ["interpret", "compile"])
@pytest.mark.parametrize("seed", range(4))
def test_every_door_gives_the_same_masks_and_remarks(proviso, seed, engine):
    case = Case(seed)
    case.write(proviso.folder)
    rules = pv.compile(proviso.write("rules.req", case.source()), engine=engine)
    arrow = case.arrow()
    tables = {
        "a path": proviso.folder / "rows.csv",
        "Arrow": pa.concat_tables([arrow.slice(0, 37), arrow.slice(37)]),
        "Polars": pl.from_arrow(arrow),
        "pandas": arrow.to_pandas(),
        "pandas on Arrow": arrow.to_pandas(types_mapper=pd.ArrowDtype),
        "pandas of objects": pd.DataFrame(
            {name: pd.Series(cells, dtype=object) for name, cells in case.objects().items()}
        ),
        "a dict": case.columns,
        "a dict of objects": case.objects(),
    }
    found = {
        name: through_the_command(proviso, name, engine) for name in ("rows.csv", "rows.jsonl")
    }
    found["plain columns"] = through_plain_columns(rules, case)
    found["one Arrow array"] = through_one_array(rules, case)
    for door, table in tables.items():
        masks = rules.mask(table, bad_rows="skip")
        found[door] = masks, masks.remarks

    expected = np.array([case.mask(row) for row in case.rows])
    assert expected.any(axis=0).all() and not expected.all(axis=0).any()
    remarks = without_the_file(found["rows.csv"][1])
    first_bad = next(at for at, row in enumerate(case.rows) if case.is_bad(row))
    assert f"row {first_bad + 1}," in remarks[0][1]
    for door, (masks, its_remarks) in found.items():
        wrong = [
            (case.conditions[min(label, len(case.conditions) - 1)][1], case.rows[row])
            for row, label in np.argwhere(masks != expected)[:1]
        ]
        assert not wrong, door
        assert without_the_file(its_remarks) == remarks, door

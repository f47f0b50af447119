"""A Python value means what it would in a file, or is refused by its column and row."""

import array
import datetime
import decimal
import enum
import fractions
import uuid
import zoneinfo

import numpy as np
import pandas as pd
import polars as pl
import proviso as pv
import pyarrow as pa
import pytest


def rules_on(declared, condition):
    text = f"labels y: give, hold\ninput x: {declared}\nrule r: forbid give when {condition}"
    return pv.compile(text=text, engine="interpret")


def objects(*cells):
    return pd.Series(cells, dtype=object)


def at_offset(hours, *fields):
    return datetime.datetime(*fields, tzinfo=datetime.timezone(datetime.timedelta(hours=hours)))


class Drug(enum.Enum):
    WARFARIN = "warfarin"
    TEA = "tea"


MARCH = ("date", "x >= 2026-03-01")
AROUND_MIDNIGHT = ["2026-03-01T00:30", "2026-02-28T23:30"]
BERLIN = pd.Series(pd.to_datetime(AROUND_MIDNIGHT)).dt.tz_localize("Europe/Berlin")

# In each, the rule fires on the first row and on no other.
READ = {
    "float32": ("number", "x >= 0.7", np.float32([0.7, 0.6])),
    "float32 in a list": ("number", "x >= 0.7", [np.float32(0.7), 0.6]),
    "nullable float32": ("number", "x >= 0.7", pd.array([0.7, 0.6], "Float32")),
    "a category of float32": ("number", "x >= 0.7", pd.Categorical(np.float32([0.7, 0.6]))),
    "float16": ("number", "x >= 0.1", np.float16([0.1, 0])),
    "longdouble": ("number", "x >= 0.7", np.array(["0.7", "0.6"], np.longdouble)),
    "big-endian": ("number", "x > 1", np.array([2, 1], ">f8")),
    "big-endian whole numbers": ("integer", "x == 2", pd.Series(np.array([2, 1], ">i4"))),
    "sparse": ("number", "x > 1", pd.arrays.SparseArray([2.0, 0.0])),
    "masked": ("number optional", "x is missing", np.ma.array([1.0, 2.0], mask=[True, False])),
    "pd.NA among objects": ("text optional", "x is missing", objects(pd.NA, "a", 3)),
    "NaN among objects": ("text optional", "x is missing", objects(np.nan, "a", 3)),
    "a whole float among texts": ("text", 'x == "4021"', objects(4021.0, "A7")),
    "a float beside a decimal comma": ("number", "x < 2", objects(1.234, "50,5")),
    "decimals": ("number", "x == 1.234", [decimal.Decimal("1.234"), decimal.Decimal("1E+3")]),
    "long decimals": (
        "text",
        f'x == "{2**70}.5"',
        [decimal.Decimal(f"{2**70}.{n}") for n in (5, 6)],
    ),
    "a typed array": ("number", "x >= 0.7", array.array("f", [0.7, 0.6])),
    "summer time in years to come": (
        "date",
        "x >= 2050-07-01",
        pd.to_datetime(["2050-07-01T00:30", "2050-06-30T23:30"]).tz_localize("Europe/Berlin"),
    ),
    "past 64 bits": ("text", f'x == "{2**70}"', [2**70, 2**70 + 1]),
    "past 53 bits beside a float": ("text", f'x == "{2**60}"', [2**60, 2**60 + 1, 0.5]),
    "128 bits": ("text", f'x == "{2**70}"', pl.Series([2**70, 1], dtype=pl.Int128)),
    "Polars objects": ("number", "x > 1", pl.Series([2, "1"], dtype=pl.Object)),
    "an enum": ("text", 'x == "warfarin"', list(Drug)),
    "a UUID": ("text", 'x ends with "01"', [uuid.UUID(int=1), uuid.UUID(int=2)]),
    "offsets that differ": (*MARCH, [at_offset(1, 2026, 3, 1, 0), at_offset(-5, 2026, 2, 28, 23)]),
    "a named zone": (*MARCH, BERLIN),
    "a named zone in Polars": (*MARCH, pl.from_pandas(BERLIN)),
    "a named zone in objects": (
        *MARCH,
        [
            datetime.datetime.fromisoformat(text).replace(tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
            for text in AROUND_MIDNIGHT
        ],
    ),
    "minutes": (*MARCH, np.array(AROUND_MIDNIGHT, "M8[m]")),
    "months": (*MARCH, np.array(["2026-03", "2026-02"], "M8[M]")),
    "dates beside moments": (
        *MARCH,
        [datetime.date(2026, 3, 1), datetime.datetime(2026, 2, 28, 9)],
    ),
    "periods": ("integer", "x >= 2020", pd.Series(pd.PeriodIndex(["2024", "2019"], freq="Y"))),
    "intervals": ("text", 'x == "(0, 10]"', pd.cut([5, 15], [0, 10, 20])),
    "an item with a comma": ("list", '"a, b" in x', [["a, b"], ["a", "b"]]),
    "mixed items": ("list", '"7" in x', [["a", 7.0], ("b",), set(), "c;d"]),
    "a null list": ("list optional", '"a" in x', [None, []]),
    "rows of a matrix": ("vector(2)", "max(x) > 3", np.array([[1, 4], [2, 3]]).T.copy().T),
    "rows in Fortran order": ("vector(2)", "max(x) > 3", np.asfortranarray([[1, 4], [2, 3]])),
    "arrays as cells": ("vector(2)", "max(x) >= 0.7", objects(*np.float32([[0, 0.7], [0, 0]]))),
}


@pytest.mark.parametrize("case", READ)
def test_a_value_keeps_its_meaning(case):
    declared, condition, values = READ[case]
    fired = ~rules_on(declared, condition).mask({"x": values})[:, 0]
    assert fired.tolist() == [True] + [False] * (len(values) - 1)


STRANGE = [1j, {"a": 1}, object(), "\ud800", fractions.Fraction(1, 3), datetime.timedelta(1)]


@pytest.mark.parametrize("cell", STRANGE, ids=lambda cell: type(cell).__name__)
def test_a_value_with_no_exact_form_is_refused_only_where_it_is_read(cell):
    rules = rules_on("text", 'x == "a"')
    with pytest.raises(pv.DataError, match="row 2, column `x`"):
        rules.mask({"x": ["a", cell]})
    table = pd.DataFrame({"x": ["a", "b"], "other": objects("a", cell), "z": [1j, 2j]})
    assert rules.mask(table)[:, 0].tolist() == [False, True]


@pytest.mark.parametrize("column", ["warfarin", b"warfarin", {0: "a"}, {"a", "b"}, 7, None])
def test_one_value_is_not_a_column(column):
    with pytest.raises(pv.DataError, match="column `x` must have a value for each row"):
        rules_on("text", 'x == "warfarin"').mask({"x": column})


def test_columns_of_different_lengths_are_named():
    with pytest.raises(pv.DataError, match="`z` has 1 values, but `x` has 2"):
        rules_on("number", "x > 1").mask({"x": [1, 2], "z": [1]})


def test_an_input_in_the_index_is_pointed_out():
    with pytest.raises(pv.DataError, match="reset_index"):
        rules_on("number", "x > 1").mask(pd.DataFrame({"x": [1], "z": [2]}).set_index("x"))


def test_an_image_has_its_channels_last():
    rules = rules_on("image(2, 3, 2)", "max(x) > 1")
    assert rules.mask({"x": np.ones((4, 2, 3, 2))}).all()
    assert rules.mask({"x": np.ones((4, 12))}).all()
    for column in (
        np.ones((4, 2, 2, 3)),
        list(np.ones((4, 2, 2, 3))),
        np.ones((4, 2, 2, 3)).tolist(),
    ):
        with pytest.raises(pv.DataError, match="`x`"):
            rules.mask({"x": column})


def test_rows_in_another_order_are_refused():
    rules = rules_on("number", "x > 1")
    frame = pd.DataFrame({"x": [0.0, 1.0, 2.0]}, index=[5, 6, 7])
    y = pd.Series(["give", "hold", "hold"], frame.index)
    scores = pd.DataFrame({"give": [1, 0, 1], "hold": [0, 1, 0]}, frame.index)
    for attempt in (
        lambda: pv.train(rules, frame, y[::-1]),
        lambda: pv.train(rules, frame, y).eval(frame, y[::-1]),
        lambda: pv.Classifier(rules).fit(frame, y[::-1]),
        lambda: pv.Classifier(rules).fit(frame, y, frame.x[::-1]),
        lambda: rules.verify(frame, y[::-1]),
        lambda: rules.enforce(frame, scores[::-1]),
        lambda: rules.base_margin(frame, y[::-1]),
        lambda: rules.mask({"x": frame.x, "y": y[::-1]}),
    ):
        with pytest.raises(pv.DataError, match="in another order"):
            attempt()
    assert rules.enforce(frame, scores.reset_index(drop=True)).tolist() == y.tolist()
    with pytest.raises(pv.DataError, match="row"):
        rules.enforce(frame, scores.assign(row=[2, 1, 3]))


def test_a_stream_is_read_once_and_a_frame_needs_no_columns():
    table = pa.table({"x": [2, 1]})
    assert rules_on("number", "x > 1").mask(table.to_reader())[:, 0].tolist() == [False, True]
    assert pv.compile(text="labels y: a, b").mask(pd.DataFrame(index=range(3))).shape == (3, 2)


def test_numbered_float_columns_of_a_long_frame_are_a_vector():
    """So wide that reading one column at the vector's width would leave its memory."""
    rules = pv.compile(
        text="labels y: a, b\ninput v: vector(400) in 0..9\nrule r: forbid a when max(v) > 5",
        engine="interpret",
    )
    numbers = np.zeros((4000, 400))
    numbers[-1, -1] = 6
    allowed = rules.mask(pd.DataFrame(numbers, columns=[f"v{i}" for i in range(400)]))
    assert allowed[:-1].all() and allowed[-1].tolist() == [False, True]

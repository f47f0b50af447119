"""One synthetic row gets the same answer, error and warnings as it does in a table."""

import datetime
import http.client
import json
import random
import warnings
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import proviso as pv
import pyarrow as pa
import pytest
from proviso._tables import to_arrow

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoNote")

RULES = """
labels y: a, b, c, d, e, f, g, h
input risk: number in 0..1 optional
input age: integer in 0..9 from "Age (years)"
input flag: bool optional
input seen: date optional
input at: datetime optional
input site: one of north, south, 3 optional
input note: text optional
input drugs: list optional
input v: vector(2)
rule r1: forbid a when risk >= 0.7
rule r2: forbid b when age < 5
rule r3: forbid c when flag
rule r4: forbid d when seen > 2024-02-28
rule r5: forbid e when date(at) > 2024-02-28
rule r6: forbid f when site == north
rule r7: forbid g when note matches /pain/
rule r8: forbid h when "a, b" in drugs
"""
MOMENT = datetime.datetime(2024, 2, 28, 23, 59, 59, 999999)
# For each column: values of the usual kinds, and odd ones.
CELLS = {
    "RISK": (
        [0.1, 0.7, 1, None, np.nan],
        [np.float32(0.7), "0,7", 2, True, Decimal("0.7")],
    ),
    "Age (years)": ([3, 7, 4.0, np.int64(9)], [None, 4.5, "7", 10**400, np.inf]),
    "flag": ([True, False, 0, 1.0, None], ["yes", 2, np.True_]),
    "seen": ([MOMENT.date(), datetime.date(2024, 2, 29), None], ["2024-03-01", 20240301, MOMENT]),
    "at": ([MOMENT, MOMENT.replace(day=29), None], [pd.Timestamp(MOMENT), MOMENT.date(), 5]),
    "site": (["north", " South", 3, "NA", "", None], ["east", 3.0, True, "\ud800", ["north"]]),
    "note": (["chest pain", "fine", "", "NA", "é\0", None], [7, "pain" * 2000, b"pain"]),
    "drugs": ([["a, b"], ["a", 'b"'], [], "a; b", ("A, B", ""), None], [[None], [1], {"a, b"}]),
    "v": ([[0, 1.5], [2.0, 1], np.array([3.0, 1])], [[1], None, [np.nan, 1], np.float32([2, 1])]),
    "pain": ([1, 2.5, 8, None], ["high", np.inf]),
    "colour": (["red", "blue", "Red", None], ["green", 4]),
}


def draw(pick, odd):
    return {name: pick.choice(pair[pick.random() < odd]) for name, pair in CELLS.items()}


def outcome_of(work, *arguments):
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        try:
            answer = np.ravel(work(*arguments)).tolist()
        except pv.DataError as error:
            answer = str(error)
    return answer, [str(each.message) for each in told]


@pytest.fixture(scope="module")
def model():
    pick = random.Random(0)
    rows = [draw(pick, 0) for _ in range(300)]
    table = {name: [row[name] for row in rows] for name in CELLS}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rules = pv.compile(text=RULES, engine="interpret")
        return pv.train(rules, table, pick.choices("abcdefgh", k=300), threads=1)


def test_a_record_is_a_table_of_one_row(model):
    pick, short = random.Random(1), 0
    for _ in range(300):
        record = draw(pick, 0.06)
        table = to_arrow({name: [value] for name, value in record.items()})
        assert outcome_of(model.predict_one, record) == outcome_of(model.predict, table), record
        assert outcome_of(model.rules.mask_one, record) == outcome_of(model.rules.mask, table)
        short += model._short_cut.answer(tuple(record), tuple(record.values())) is not None
    assert short > 120


@pytest.fixture(scope="module")
def small():
    text = "labels y: 0, 1  input x: number  rule r: forbid 1 when x >= 0.7"
    rules = pv.compile(text=text, engine="interpret")
    return pv.Classifier(rules).fit({"x": [0.1, 0.2, 0.3, 0.4], "z": [0, 9, 0, 9]}, [0, 1, 0, 1])


@pytest.mark.parametrize("x", [0.5, 0.7])
@pytest.mark.parametrize("kind", ["float64", "float32", "Float32", "float32[pyarrow]", "object"])
def test_a_frame_of_one_row(small, kind, x):
    frame = pd.DataFrame({"z": [9], "x": pd.Series([x]).astype(kind)})
    expected = small.model_.predict(pa.table(frame))
    assert expected.tolist() == ["1" if x < 0.7 else "0"]
    for table in frame, frame.astype({"x": "category"}), pl.from_arrow(pa.table(frame)):
        got = small.model_.predict(table)
        assert got.tolist() == expected.tolist()
        assert got.report | {"seconds": 0} == expected.report | {"seconds": 0}
        assert small.predict(table).tolist() == [x < 0.7]


def test_names_are_checked(small):
    assert small.predict_one({"z": 9, "X": 0.1, "other": object()}) == 1
    with pytest.raises(pv.DataError, match="no column `x`"):
        small.predict_one({"z": 9})
    with pytest.warns(pv.ProvisoWarning, match="no `z`, so it is missing"):
        assert small.predict_one({"x": 0.1}) == small.predict_one({"x": 0.1, "z": None})
    with pytest.raises(pv.DataError, match="`X`"):
        small.predict_one({"x": 0.1, "X": 0.9, "z": 9})
    with pytest.raises(pv.DataError, match="a record is a dict"):
        small.predict_one([0.1, 9])


def test_an_optional_value_that_is_left_out_is_missing_unless_it_is_misspelt():
    text = """
        labels y: a, b
        input amount: number optional
        input amounts: number
        input tags: list optional
        input site: one of n, s optional
        hide site
        rule r: forbid a when amount > 5
        rule even: expect gap(share(label == a) by site) <= 50%
    """
    rules = pv.compile(text=text, engine="interpret")
    with pytest.warns(pv.ProvisoWarning) as told:
        assert rules.mask_one({"amounts": 1}).tolist() == [False, True]
    absences = [str(each.message) for each in told if each.category is pv.ProvisoWarning]
    assert absences == [f"the record has no `{x}`, so it is missing" for x in ("amount", "tags")]
    with pytest.raises(pv.DataError, match="did you mean `Amuont`"):
        rules.mask_one({"amounts": 1, "Amuont": 1})


def test_threads_share_a_model(small):
    records = [{"x": at / 1000, "z": 9 * (at % 2)} for at in range(1000)]
    with ThreadPoolExecutor(4) as threads:
        got = list(threads.map(small.model_.predict_one, records))
    assert got == small.model_.predict(pd.DataFrame(records)).tolist()


def test_one_row_cannot_obey_a_quota():
    rules = pv.compile(text="labels y: a, b  rule few: require count(label == b) <= 1")
    model = pv.train(rules, {"z": [0, 9, 0, 8]}, list("abab"))
    with pytest.raises(pv.UsageError, match="rule `few` is about a batch"):
        model.predict_one({"z": 9})
    assert model.predict({"z": [9]}).tolist() == ["b"]


def test_a_ledger_keeps_a_quota_across_calls_and_requests(tmp_path):
    rules = pv.compile(text="labels y: a, b  rule few: require count(label == b) <= 2")
    model = pv.train(rules, {"z": [0, 9, 0, 8]}, list("abab"))
    counted = {"ledger": tmp_path / "counts.db", "id": "who"}
    assert [model.predict_one({"who": who, "z": 9}, **counted) for who in "pp"] == ["b", "b"]
    with model.serve(port=0, **counted) as server:
        connection = http.client.HTTPConnection(server.address.removeprefix("http://"))
        for who, label in ("q", "b"), ("r", "a"):
            body = json.dumps({"who": who, "z": 9})
            connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
            assert json.load(connection.getresponse())["prediction"] == label
        connection.close()
    assert model.predict_one({"who": "s", "z": 9}, **counted) == "a"

"""Lookup tables as people save them."""

import pytest

INTERPRET = ("--engine", "interpret")
HEAD = "labels y: a, b\ninput town: text\ninput amount: number\n"


def masks(proviso, declaration, table, rule="town in t.town", rows="Łódź,1\nEly,20000\n", status=0):
    proviso.write(
        "r.req", f'{HEAD}table t from "t.csv" {declaration}\nrule r: forbid a when {rule}\n'
    )
    proviso.write("t.csv", table)
    proviso.write("d.csv", f"town,amount\n{rows}")
    done = proviso("mask", "r.req", "d.csv", *INTERPRET, status=status)
    return done.stderr if status else [line.split(",")[1] for line in done.stdout.split()[1:]]


def test_a_table_is_read_in_the_encoding_that_it_declares(proviso):
    table = "town\nŁódź\n".encode("cp1250")
    assert masks(proviso, 'encoding "windows-1250"', table) == ["b", "a|b"]


@pytest.mark.parametrize("table", ["town,most\n", "town,most\n,\n,\n"])
def test_a_table_with_no_rows_is_a_mistake(proviso, table):
    assert "t.csv has no rows" in masks(proviso, "", table, status=2)


def test_a_field_has_its_own_marks_for_a_missing_value(proviso):
    declaration = '(town: text optional missing {"none"})'
    rule = "any row in t: row.town is missing"
    assert masks(proviso, declaration, "town\nEly\nnone\n", rule) == ["b", "b"]
    assert masks(proviso, "(town: text optional)", "town\nEly\nnone\n", rule) == ["a|b", "a|b"]


CLEAN = "town,most\nŁódź,10000\nEly,15000\n"


@pytest.mark.parametrize("declaration", ["", "(most: integer)"])
@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "Limits by town;\n;\nTown;MOST\nŁódź;10000\n;\nEly;15000\n",
        "Limits by town,2026\n" + CLEAN,
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_reads_as_a_clean_one(proviso, declaration, saved):
    rule = "any row in t: row.town == town and amount > row.most"
    assert masks(proviso, declaration, saved, rule) == ["a|b", "b"]


def test_thousands_in_an_integer_field(proviso):
    table = 'town,most\nŁódź,"£10,000"\nEly,"£25,000"\n'
    rule = "any row in t: row.town == town and amount * 2 > row.most"
    assert masks(proviso, "(most: integer)", table, rule, rows="Łódź,6\nEly,12501\n") == [
        "a|b",
        "b",
    ]


def test_a_long_id_never_equals_its_neighbour(proviso):
    table, rows = "id\n7300000000000000101\n", "7300000000000000101,1\n7300000000000000102,1\n"
    assert masks(proviso, "", table, "town in t.id", rows) == ["b", "a|b"]
    assert "cannot be compared" in masks(proviso, "", table, "amount in t.id", rows, status=2)


def test_a_table_that_is_not_utf8_is_refused_with_the_clause_that_reads_it(proviso):
    said = masks(proviso, "", "town\nŁódź\n".encode("cp1250"), status=2)
    assert 'encoding "' in said and "--encoding" not in said

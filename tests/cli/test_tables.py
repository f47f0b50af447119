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

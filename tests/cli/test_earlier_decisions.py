"""What is said of a row that a ledger, an earlier row or `--fixed` has already decided."""

import sqlite3
from contextlib import closing

import pytest

RULES = """labels ward: north, south, home
input site: one of A, B
input price: number
param most = 1
rule dear: forbid south when price > 50
"""
BEDS = "rule beds per site: require count(label == north) <= most\n"
LEDGER = ("--ledger", "l.db", "--id", "id")
STANDS = "An earlier decision stands"


def given(proviso, *rows):
    """Each row is its cells and its scores."""
    proviso.write("d.csv", "id,site,price,done\n" + "".join(f"{x}\n" for x, _ in rows))
    proviso.write("s.csv", "north,south,home\n" + "".join(f"{x}\n" for _, x in rows))
    return "r.req", "d.csv", "--scores", "s.csv", "--engine", "interpret"


def told(proviso, *command, row=1, status=0):
    """The row's story, as text and as JSON, and its columns."""
    explain = "explain", *command, "--row", row
    return (
        proviso(*explain, status=status).stdout,
        proviso.json(*explain, status=status),
        proviso.rows("enforce", *command, "--why", "--reasons", 2, status=status)[row - 1],
    )


@pytest.fixture
def decided(proviso):
    """When `b` was moved from north to south."""
    proviso.write("r.req", RULES + BEDS)
    proviso("enforce", *given(proviso, ("a,A,1,", "9,2,1"), ("b,A,1,", "3,2,1")), *LEDGER)
    with closing(sqlite3.connect(proviso.folder / "l.db")) as ledger:
        return ledger.execute("SELECT decided FROM decisions WHERE id = 'b'").fetchone()[0]


@pytest.mark.parametrize(
    "row, more, rules",
    [
        (("b,A,1,", "3,2,1"), (), "beds"),
        (("b,A,1,", "3,2,1"), ("--set", "most=9"), ""),
        (("b,A,1,", "3,2,1"), ("--set", "most=1.5"), "beds"),
        (("b,B,1,", "3,2,1"), (), ""),
        (("b,A,1,", "1,2,3"), (), ""),
    ],
    ids=["unchanged", "room", "still full", "other group", "other choice"],
)
def test_an_answer_stands_and_only_its_cause_is_blamed(proviso, decided, row, more, rules):
    command = *given(proviso, row), *LEDGER, *more
    text, story, columns = told(proviso, *command)
    assert f"{STANDS}: south, in the ledger since {decided} UTC" in text
    assert story["earlier"] == {"state": "stands", "prediction": "south", "decided": decided}
    assert "|".join(x["rule"] for x in story["moved_by"]) == columns["rules"] == rules
    assert ("beds" in text) == ("beds" in columns["reason_1"]) == bool(rules)
    assert (columns["reason_1"] == STANDS) == (not rules)
    assert proviso.json("enforce", *command, "-o", "o.csv")["rows_repaired"] == bool(rules)


@pytest.mark.parametrize(
    "cells, how, batch, state, cause",
    [
        ("b,A,60,", LEDGER, BEDS, "forbidden", "now forbid"),
        ("b,A,1,home", (*LEDGER, "--fixed", "done"), BEDS, "contradicted", "fixed to another"),
        ("b,A,60,south", ("--fixed", "done"), BEDS, "forbidden", "now forbid"),
        ("b,A,60,south", ("--fixed", "done"), "", "forbidden", "now forbid"),
    ],
)
def test_an_answer_that_cannot_stand(proviso, decided, cells, how, batch, state, cause):
    proviso.write("r.req", RULES + batch)
    command = *given(proviso, (cells, "3,2,1")), *how
    text, story, columns = told(proviso, *command, status=1)
    assert "cannot stand: south" in text and cause in text and cause in columns["reason_1"]
    assert (story["earlier"]["state"], story["best_allowed"]) == (state, "north")
    said = text + str(columns) + proviso("enforce", *command, status=1).stderr
    assert "beds" not in said and "no labelling" not in said and not story["moved_by"]


@pytest.mark.parametrize(
    "rule, scores", [("distinct label", "3,2,1"), ("same label", "1,3,2")], ids=["distinct", "same"]
)
def test_a_pairing_is_blamed_only_in_the_group_that_it_binds(proviso, rule, scores):
    proviso.write("r.req", RULES + f"rule pair per site: require {rule}\n")
    proviso("enforce", *given(proviso, ("a,A,1,", "9,2,1"), ("b,A,1,", scores)), *LEDGER)
    command = given(proviso, ("b,A,1,", scores), ("b,B,1,", scores))
    again = proviso.rows("enforce", *command, *LEDGER, "--why", "--set", "most=2")
    assert [x["rules"] for x in again] == ["pair", ""]


def test_an_id_twice_in_one_call(proviso):
    proviso.write("r.req", RULES + BEDS)
    command = given(proviso, ("a,A,1,", "1,2,3"), ("a,A,1,", "3,2,1"))
    text, story, columns = told(proviso, *command, *LEDGER, row=2)
    assert f"{STANDS}: home, given to row 1" in text and story["earlier"]["row"] == 1
    assert columns["reason_1"] == STANDS
    proviso.write("r.req", RULES + BEDS + "rule dearer: forbid north, home when price > 90\n")
    command = given(proviso, ("c,A,99,", "1,2,3"), ("c,A,1,", "3,2,1"))
    text, story, columns = told(proviso, *command, *LEDGER, row=2, status=1)
    assert "Row 1 has the same id, and got no label" in text and "same id" in columns["reason_1"]


@pytest.mark.parametrize("scores, preferred", [("3,2,1", "north"), ("nan,nan,nan", None)])
def test_a_fixed_row(proviso, scores, preferred):
    proviso.write("r.req", RULES + BEDS)
    command = *given(proviso, ("a,A,1,home", scores), ("b,A,1,", "3,2,1")), "--fixed", "done"
    text, story, columns = told(proviso, *command)
    assert f"{STANDS}: home, fixed in column `done`\nOutput: home" in text
    assert (
        story["preferred"] == story["best_allowed"] == (columns["preferred"] or None) == preferred
    )
    assert told(proviso, *command, row=2)[1]["earlier"] is None

"""An item that nearly is one that the rules look for makes a bad row. All rows are synthetic."""

import csv
import io

import pytest

RULES = """labels plan: x, y
use lists
input items: list{more}
table t from "t.csv" (other: text)
rule r: forbid x when {condition}
"""
NAMED = '"lithium" in items or "E11" in items or "Anaemia, iron" in items or "C09.1" in items'
NAMED += ' or "vitamin b" in items or (any i in items: i in t.other)'
INTERPRET = ("--engine", "interpret")


def write(proviso, cells, condition=NAMED, more=""):
    proviso.write("t.csv", "other\nheparin\nheparin flush\nm1\nm12\nB01AA\n")
    proviso.write("r.req", RULES.format(more=more, condition=condition))
    rows = io.StringIO()
    csv.writer(rows).writerows([("items", "plan"), *((cell, "y") for cell in cells)])
    proviso.write("d.csv", rows.getvalue())


def masks(proviso, *options):
    rows = proviso.rows("mask", "r.req", "d.csv", "--bad-rows", "skip", *options)
    return [row["allowed"] for row in rows]


BAD = ["Lithium 400mg", "oral LITHIUM", "lithium400", "a; lithium (slow)", "E11.9", "e11.9", "E119",
       "C09.12", "C091", "B01AA03", "Heparin 5000", "Vitamin B 12", "a; Anaemia, iron"]  # fmt: skip
FORBIDDEN = ["LITHIUM", "heparin flush", '["Anaemia, iron", "a"]', "e11"]
UNTOUCHED = ["dilithium", "E12.1", "E1", "m123", "M123", "vitamin", "Anaemia", "iron, Anaemia", ""]


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_which_items_are_near_misses(proviso, engine):
    cells = BAD + FORBIDDEN + UNTOUCHED
    write(proviso, cells)
    wanted = [""] * len(BAD) + ["y"] * len(FORBIDDEN) + ["x|y"] * len(UNTOUCHED)
    found = masks(proviso, "--engine", engine)
    assert dict(zip(cells, found, strict=True)) == dict(zip(cells, wanted, strict=True))


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_only_text_cut_at_a_comma_is_a_split_name(proviso, engine):
    cut = ["Anaemia,iron", "a, Anaemia , iron, b", "[Anaemia, iron]"]
    apart = ["Anaemia; iron", "a, Anaemia | iron, b", '["Anaemia", "iron"]', '"Anaemia","iron"']
    write(proviso, cut + apart)
    assert masks(proviso, "--engine", engine) == [""] * len(cut) + ["x|y"] * len(apart)


@pytest.mark.parametrize(
    ("condition", "more", "wanted"),
    [
        ('has_word(items, "lithium") or has_code(items, "E11")', "", ["y", "y"]),
        ('any w in {"lithium", "E11"}: has_word(items, w)', "\nalias lithium: Priadel", ["y", "y"]),
        (NAMED, '\nalias lithium: "Lithium 400mg"\nalias E11: "E11.9"', ["y", "y"]),
        (NAMED, " whole", ["x|y", "x|y"]),
        ('any i in items: i == "E11" or i starts with "E11."', "", ["x|y", "y"]),
        ('has_code(items, "E11")\ntest "t": never x when "E11" in items', "", ["x|y", "y"]),
        ("any i in items: i in t.other", "\nalias x: lithium", ["x|y", "x|y"]),
    ],
)
def test_each_mend_ends_the_bad_row(proviso, condition, more, wanted):
    write(proviso, ["Lithium 400mg", "E11.9"], condition, more)
    assert masks(proviso, *INTERPRET) == wanted


def test_a_brand_with_a_dose_is_a_near_miss_too(proviso):
    write(proviso, ["Calciparine", "Calciparine 5000"], "any i in items: i in t.other",
          "\nalias heparin: Calciparine")  # fmt: skip
    assert masks(proviso, *INTERPRET) == ["y", ""]


@pytest.mark.parametrize(
    "command",
    [
        "mask r.req d.csv",
        "enforce r.req d.csv --scores s.csv",
        "verify r.req d.csv",
        "explain r.req d.csv --row 2",
        "train r.req d.csv -o m.pvm",
        "diff r.req r.req d.csv",
    ],
)
def test_every_command_refuses_it_and_gives_the_mends(proviso, command):
    write(proviso, ["lithium", "Lithium 400mg"])
    proviso.write("s.csv", "x,y\n1,0\n1,0\n")
    said = proviso(*command.split(), *INTERPRET, status=2).stderr
    assert "d.csv: row 2, column `items`: `Lithium 400mg` holds `lithium`" in said
    assert all(mend in said for mend in ('has_word(items, "lithium")', "alias", "list whole"))


def test_a_skipped_row_says_why(proviso):
    write(proviso, ["a", "E11.9"])
    said = proviso("mask", "r.req", "d.csv", "--bad-rows", "skip", *INTERPRET).stderr
    assert "row 2, column `items`: `E11.9` extends the code `E11`" in said


def test_check_lists_them_all(proviso):
    write(proviso, ["E11.9; Lithium 400mg", "a", "E11.2", "Anaemia, iron"])
    report = proviso.json("check", "r.req", "d.csv", *INTERPRET, status=1)
    said = [entry["message"] for entry in report["diagnostics"]]
    assert report["rows_bad"] == 3 and len(said) == 4
    assert "(2 rows, from row 1 on), `E11.9` extends" in said[0] and "holds `lithium`" in said[1]
    assert "split at its comma" in said[2] and "every other command refuses d.csv" in said[3]


def test_diff_and_tests_say_what_a_near_miss_hides(proviso):
    write(proviso, [], 'has_word(items, "lithium")')
    proviso.write("new.req", (proviso.folder / "r.req").read_text())
    write(proviso, [], '"lithium" in items\ntest "t": never x when "Lithium 400mg" in items')
    assert "is refused as bad" in proviso("check", "r.req").stderr
    said = proviso("diff", "r.req", "new.req", status=1).stdout
    assert "for `items`, only the new rules accept an item such as" in said


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_another_kind_of_apostrophe_or_dash_is_a_near_miss(proviso, engine):
    wort, blocker = "St John\u2019s wort", "beta\u2013blocker"
    named = f"""has_word(items, "St John's wort") or "{blocker}" in items"""
    bad = [wort, f"{wort} 300mg", "Beta-blocker", "beta\u2011blocker"]
    write(proviso, [*bad, "st john's wort 300mg", blocker, "St Mary\u2019s thistle", "a-b"], named)
    assert masks(proviso, "--engine", engine) == [""] * 4 + ["y", "y", "x|y", "x|y"]
    assert "kind of apostrophe" in proviso("mask", "r.req", "d.csv", *INTERPRET, status=2).stderr
    write(proviso, [f"{wort} 300mg"], f'{named} or has_word(items, "{wort}")')
    assert masks(proviso, *INTERPRET) == ["y"]

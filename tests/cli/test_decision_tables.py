"""`decide`, against a plain row-by-row oracle. All tables and rows are synthetic."""

import csv
import datetime
import io
import itertools
import operator
import random

import pytest

from tests.cli.workbooks import Styled, workbook
from tests.harness import by_diagnostics, by_empty_cells

LABELS = ["approve", "review", "decline"]
RISKS = ["low", "medium", "high"]
HEAD = """
labels decision: approve, review, decline
input age: integer in 0..6 optional
input risk: one of low, medium, high optional
input owner: bool optional
input flags: list optional
input town: text optional
"""
# Every row of data that the random tests can tell apart.
CASES = {
    "age": [None, *range(7)],
    "risk": [None, *RISKS],
    "owner": [None, True, False],
    "flags": [None, [], ["late"], ["new"], ["late", "new"]],
    "town": [None, "Ayr", "St Ives", "Wick"],
}
ROWS = [dict(zip(CASES, row, strict=True)) for row in itertools.product(*CASES.values())]


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def spell(value):
    return f"[{';'.join(value)}]" if isinstance(value, list) else value


def draw_test(pick, column):
    """Its text, and what it says of a value that is known."""
    if column == "owner":
        truth = pick.random() < 0.5
        return pick.choice([["no", "FALSE"], ["Yes", "true"]][truth]), lambda x: x == truth
    if column == "flags":
        item = pick.choice(["late", "new"])
        return item, lambda x: item in x
    if column == "town":
        town = pick.choice(["Ayr", "St Ives"])
        return pick.choice([town, town.lower(), f'"{town}"']), lambda x: x == town
    values = CASES[column][1:]
    low, high = sorted(pick.sample(range(len(values)), 2))
    signs = {"": "eq", "<": "lt", "<= ": "le", "≥ ": "ge", ">": "gt", "!=": "ne"}
    if pick.random() < 0.6:
        sign = pick.choice(list(signs))
        relation = getattr(operator, signs[sign])
        return f"{sign}{values[low]}", lambda x: relation(values.index(x), low)
    opener, closer = pick.choice([("", ""), "[]", "[)", "(]", "()"])
    inside = range(low + (opener == "("), high + (closer != ")"))
    return f"{opener}{values[low]}..{values[high]}{closer}", lambda x: values.index(x) in inside


def draw_cell(pick, column, vague):
    """Its text, and what it says of any value: true, false or None."""
    if pick.random() < vague:
        return pick.choice(["", "-"]), lambda x: True
    tests = [draw_test(pick, column) for _ in range(pick.choice([1, 1, 2]))]
    signs = [text[0] for text, _ in tests]
    if "!" in signs or all(sign in "<>≥" for sign in signs):  # Two such are refused as a slip.
        del tests[1:]
    missing, negated = pick.random() < 0.2, pick.random() < 0.2
    text = ", ".join([text for text, _ in tests] + ["missing"] * missing)

    def judge(value):
        if value is None:
            return not negated if missing else None
        return any(holds(value) for _, holds in tests) != negated

    return f"not({text})" if negated else text, judge


def match(cells, row):
    verdicts = [judge(row[column]) for column, (_, judge) in zip(CASES, cells, strict=True)]
    return False if False in verdicts else None if None in verdicts else True


def allowed(table, policy, verdicts):
    left, matched = set(LABELS), False
    for (_, allows, forbids), verdict in zip(table, verdicts, strict=True):
        if verdict is not False and not (matched and policy == "first"):
            left &= set(allows or LABELS) - set(forbids)
        matched |= verdict is True
    return "|".join(label for label in LABELS if label in left and (matched or not policy))


def case_of(example):
    """The row of ROWS that an example of `check` stands for."""
    row = {column: example.get(column) for column in CASES}
    if row["flags"] == "NA":
        row["flags"] = None
    elif row["flags"] is not None:
        row["flags"] = [item for item in ("late", "new") if item in row["flags"].lower()]
    if row["town"] is not None:
        row["town"] = {"ayr": "Ayr", "st ives": "St Ives"}.get(row["town"].lower(), "Wick")
    return row


@pytest.mark.parametrize("policy", ["", "first", "unique"])
@pytest.mark.parametrize(("seed", "size"), [(0, 5), (1, 2), (2, 12), (3, 30)])
def test_random_tables_agree_with_an_oracle(proviso, policy, seed, size):
    pick = random.Random(f"{policy}{seed}")
    table = [
        (
            [draw_cell(pick, column, 0.55 if size < 30 else 0.3) for column in CASES],
            pick.sample(LABELS, pick.choice([0, 1, 2, 2])),
            pick.sample(LABELS, pick.random() < 0.2),
        )
        for _ in range(size)
    ]
    sheet = [[*CASES, "decision", "forbid"]]
    sheet += [[*(t for t, _ in c), ", ".join(a) or "-", ", ".join(f)] for c, a, f in table]
    name = "t.xlsx" if seed % 2 else "t.csv"
    saved = workbook({"T": sheet}) if seed % 2 else as_csv(sheet, delimiter=";,"[seed // 2])
    proviso.write(name, saved)
    proviso.write("r.req", f'{HEAD}decide t from "{name}" {policy}')
    proviso.write("d.csv", as_csv([CASES, *(map(spell, row.values()) for row in ROWS)]))
    masks = proviso.rows("mask", "r.req", "d.csv", "--engine", "interpret", status=by_empty_cells)
    verdicts = [[match(cells, row) for cells, *_ in table] for row in ROWS]
    expected = [allowed(table, policy, each) for each in verdicts]
    assert [row["allowed"] for row in masks] == expected

    matched = [[row for row in range(size) if each[row]] for each in verdicts]
    report = proviso.json("check", "r.req", "--time-limit", 60, status=by_diagnostics)
    assert report["total"] == ("proved" if all(expected) else "refuted")

    def findings(words):
        return [each for each in report["diagnostics"] if words in each["message"]]

    assert bool(findings("has a gap")) == bool(policy and [] in matched)
    assert bool(findings("an overlap")) == (policy == "unique" and max(map(len, matched)) > 1)
    for each in findings("has a gap"):
        assert not matched[ROWS.index(case_of(each["example"]))]
    for each in findings("an overlap"):
        rows = matched[ROWS.index(case_of(each["example"]))]
        assert all(f"A{row + 2}:G{row + 2}" in each["message"] for row in rows[:6])
    reached = {row for rows in matched for row in (rows[:1] if policy == "first" else rows)}
    unreached = [row + 2 for row in range(len(table)) if row not in reached]
    assert [each["line"] for each in findings("never reached")] == unreached[:20]


@pytest.mark.parametrize("fault", [None, "gap", "overlap", "collision"])
def test_the_one_fault_in_a_large_table_is_found(proviso, fault):
    ages = ["< 18", "18..64", "> 64"]
    ratios = ["<= 0.2", "(0.2..0.4)", ">= 0.4"]
    towns = ["Ayr", "Wick", "not(Ayr, Wick)"]
    rows = [[*tests, "a, b"] for tests in itertools.product(ages, ratios, towns, ["yes", "no"])]
    random.Random(1).shuffle(rows)
    spoilt = rows[rows.index(["18..64", "(0.2..0.4)", "Wick", "no", "a, b"])]
    spoilt[0] = {"gap": "19..64", "overlap": "18..65"}.get(fault, spoilt[0])
    spoilt[4] = "a" if fault == "collision" else "b"
    proviso.write("t.csv", as_csv([["age", "ratio", "town", "owner", "pick"], *rows]))
    proviso.write(
        "r.req",
        """labels pick: a, b
        input age: integer in 0..120  input debt: number in 0..99  input income: number in 1..99
        input town: text  input owner: bool  input flags: list
        let ratio = debt / income
        rule late: forbid a when "late" in flags
        decide t from "t.csv" unique""",
    )
    report = proviso.json("check", "r.req", "--time-limit", 60, status=int(bool(fault)))
    assert report["tables"][0]["complete"] == ("refuted" if fault == "gap" else "proved")
    assert report["tables"][0]["unique"] == ("refuted" if fault == "overlap" else "proved")
    assert report["total"] == ("refuted" if fault in ("gap", "collision") else "proved")
    errors = [each["example"] for each in report["diagnostics"] if each["level"] == "error"]
    assert len(errors) == bool(fault)
    for row in errors:
        assert row["age"] in {"gap": [18], "overlap": [65], "collision": range(18, 65)}[fault]
        assert 0.2 < row["debt"] / row["income"] < 0.4
        assert (row["town"].lower(), row["owner"]) == ("wick", False)


LENDING = """
labels decision: approve, review, decline
input age: integer in 0..120
input risk: one of low, medium, high
input debt: number in 0..1 from "Debt share"
input applied: date
input medicines: list
param adult = 18
let open = {approve, review}
let thinners = {"warfarin", "heparin"}
"""
HEADER = ["Age", "risk", "decision"]
DECIDE = 'decide routing from "t.xlsx" first'


def check(proviso, rows, change=None, line=DECIDE, status=2):
    proviso.write("t.xlsx", workbook({"Routing": rows}, change))
    proviso.write("r.req", LENDING + line)
    report = proviso.json("check", "r.req", status=status)
    return "\n".join(each["message"] for each in report["diagnostics"])


def test_a_sheet_as_people_lay_it_out(proviso):
    def merge(book, sheet):
        sheet.merge_range("B1:F1", "Decision", book.add_format())
        sheet.merge_range("B3:E3", "Conditions", book.add_format())
        sheet.merge_range("B5:B7", ">= adult", book.add_format())

    march = datetime.date(2026, 3, 1)
    rows = [
        [],
        [],
        ["", "", "", "", "", "Decision"],
        ["#", "age", "Debt share", "applied", "medicines", "Decision", "Reason", "rule", "# who"],
        [1, "", "> 40%", "", "", "decline", "Debt is {debt}", "in debt", "private note"],
        [2, "", "–", march, "thinners\nSt John's wort", "review"],
        [3, "", Styled(0.4, {"num_format": "0%"}), "", "", "open"],
        ["Everyone else"],
        [4, "-", "-", "> 2026-03-01", "-", "review..decline"],
    ]
    assert "has a gap: no row of B5:H9" in check(proviso, rows, merge, status=1)
    proviso.write(
        "d.csv",
        "age,risk,Debt share,applied,medicines\n"
        "30,low,0.5,2026-03-01,\n30,low,0,2026-03-01,Heparin\n"
        "30,low,0.4,2026-03-01,\n17,low,0.4,2026-03-02,\n17,low,0.5,2026-03-01,\n",
    )
    masks = proviso.rows("mask", "r.req", "d.csv", "--engine", "interpret", status=1)
    expected = ["decline", "review", "approve|review", "review|decline", ""]
    assert [row["allowed"] for row in masks] == expected

    # Stored rules need no workbook, even for another param, and hold none of its notes.
    proviso("compile", "r.req", "-o", "r.so")
    (proviso.folder / "t.xlsx").unlink()
    assert b"private note" not in (proviso.folder / "r.so").read_bytes()
    names = [rule["name"] for rule in proviso.json("info", "r.so")["rules"]]
    assert names == ["in debt", "routing_2", "routing_3", "routing_4", "routing"]
    masks = proviso.rows("mask", "r.so", "d.csv", "--set", "adult=16", "--engine", "interpret")
    assert [row["allowed"] for row in masks][3:] == ["approve|review", "decline"]


@pytest.mark.parametrize(
    ("heading", "cell", "words"),
    [
        ("risk", "lwo", "`lwo` is not a value of `risk`; did you mean `low`?"),
        ("age", "18-65", "`18-65` is not a number"),
        ("age", "65..18", "this range is empty"),
        ("age", "[18..65", "a bracket at one end only"),
        ("age", ">= 18, < 65", "a comma means `or`"),
        ("age", "< 1,000", "one number or two"),
        ("debt", "0,4", "one number or two"),
        ("age", "18,", "lacks a value"),
        ("age", datetime.date(2026, 1, 2), "is a date in the workbook"),
        ("applied", "< 3/4/2026", "could be two dates"),
        ("medicines", "warfarin; heparin", "would be compared as one text"),
        ("medicines", "any", "write - for anything"),
        ("medicines", "not warfarin", "write not(...)"),
        ("medicines", '"warfarin', "quotation mark out of place"),
        ("medicines", "has_word(warfarin)", "use lists"),
        ("medicines", "a (b, c", "a closing bracket"),
        ("medicines", "warfarin + aspirin", "a column each"),
        ("medicines", "warfarin/aspirin", "a column each"),
        ("medicines", "warfarin*", "has_word(...)"),
        ("medicines", "contains warfarin", "has_word(...)"),
        ("medicines", "no warfarin", "write not(...)"),
        ("medicines", "'warfarin'", "only commas between"),
        ("medicines", "none", "for an empty list"),
        ("medicines", "--", "write - for anything"),
        ("medicines", "Thinner", "did you mean `thinners`?"),
        ("medicines", "!= warfarin, != lithium", "write not(a, b)"),
        ("risk", "!= low, medium", "write not(a, b)"),
        ("age", "< 25.000", "a decimal point or thousands"),
        ("debt", "< 1.250", "a decimal point or thousands"),
        ("forbid", "aprove", "is not a label; did you mean `approve`?"),
        ("age", Styled("< 18", {"font_strikeout": 1}), "struck out"),
        ("age", "=9+9", "a formula with no saved value"),
        ("age", "#REF!", "is an error value"),
    ],
)
def test_a_slip_in_a_cell_is_named_by_its_sheet_and_cell(proviso, heading, cell, words):
    said = check(proviso, [["Policy"], [], ["decision", heading], ["review", cell]])
    assert "sheet `Routing`, cell B4: " in said
    assert words in said


def strike_a_word(book, sheet):
    sheet.write_rich_string("B2", "low, ", book.add_format({"font_strikeout": 1}), "high")


ROW = ["-", "-", "review"]


@pytest.mark.parametrize(
    ("rows", "change", "words"),
    [
        ([["age", "risk"], ROW], None, "no row is a header"),
        ([["agee", "rsk", "decision"], ROW], None, "cell A1: the heading `agee` names no input"),
        ([ROW, HEADER, ROW], None, "cell C1: `review` looks like part of a rule"),
        (
            [["age", "forbidden"], ["< 5", "review"], [], HEADER, ROW],
            None,
            "cell B2: `review` looks",
        ),
        ([HEADER], None, "no rows under it"),
        ([HEADER, ROW, [], ["A note"]], None, 'meant with `range "A1:C2"`'),
        ([HEADER, [*ROW, "a note"]], None, "cell D2: `a note` is in a column with no heading"),
        ([HEADER, ["< 18", "low"]], None, "cell C2: this row names no label"),
        ([[*HEADER, "", *HEADER], ROW], None, "side by side"),
        ([HEADER, ROW, ROW], lambda _, s: s.set_row(1, None, None, {"hidden": 1}), "row 2: this"),
        ([HEADER, ROW], lambda _, s: s.set_column("B:B", None, None, {"hidden": 1}), "is hidden"),
        ([HEADER, ROW], strike_a_word, "cell B2: `low, high` has text that is struck out"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(proviso, rows, change, words):
    assert words in check(proviso, rows, change)


def test_a_cell_may_look_for_words_and_codes(proviso):
    table = [
        ["medicines", "forbid"],
        ["has_word(THINNERS, lithium), Vitamins (B1, B2), ER+, amoxi 500/125", "approve"],
        ['not(has_code(medicines, "N18"))', "review"],
    ]
    proviso.write("t.csv", as_csv(table))
    proviso.write("r.req", LENDING + 'use lists\ndecide t from "t.csv"')
    lists = ["Heparin 5000 units; N18.4", "lithium", '["Vitamins (B1, B2)"]', "B2"]
    rows = [[40, "low", 0, "2026-03-01", each] for each in lists]
    proviso.write("d.csv", as_csv([["age", "risk", "Debt share", "applied", "medicines"], *rows]))
    masks = proviso.rows("mask", "r.req", "d.csv", "--engine", "interpret")
    expected = ["review|decline", "decline", "decline", "approve|decline"]
    assert [row["allowed"] for row in masks] == expected


def test_two_tables_on_one_sheet(proviso):
    rows = [HEADER, ["< 18", "-", "decline"], [">= 18", "-", "open"], []]
    rows += [["risk", "avoid"], ["high", "approve"], ["medium", "decline"]]
    lines = 'decide a from "t.xlsx" range "A1:C3" unique\ndecide b from "t.xlsx" range "A5:B7"'
    assert "past this range" not in check(proviso, rows, line=lines, status=0)
    report = proviso.json("check", "r.req")
    assert report["tables"] == [{"name": "a", "complete": "proved", "unique": "proved"}]
    short = check(proviso, rows, line=lines.replace("B7", "B6"), status=0)
    assert "go on past this range: cell B7" in short
    rows.insert(6, [])
    assert "cell B8" in check(proviso, rows, line=lines.replace("B7", "B6"), status=0)


def test_the_messages_lead_to_a_working_row_for_a_missing_value(proviso):
    def said(table, policy, status):
        proviso.write("t.csv", as_csv(table))
        proviso.write("r.req", f'{HEAD}decide t from "t.csv" {policy}')
        found = proviso.json("check", "r.req", status=status)["diagnostics"]
        return " ".join(each["message"] for each in found if each["level"] != "note")

    rows = [["< 3", "decline"], [">= 3", "approve"], ["missing", "review"]]
    assert "move the row for `missing` above" in said([["age", "decision"], *rows], "first", 1)
    assert not said([["age", "decision"], *rows[::-1]], "first", 0)
    assert "`not(missing)`" in said([["age", "decision"], *rows], "unique", 1)
    guarded = [["not(missing)", *row] for row in rows[:2]] + [["-", *rows[2]]]
    assert not said([["age", "age", "decision"], *guarded], "unique", 0)


def test_diff_shows_a_changed_avoid_and_a_case(proviso):
    for name, age in ("old", 75), ("new", 80):
        proviso.write(f"{name}.csv", f"age,avoid\n> {age},approve\n")
        proviso.write(f"{name}.req", LENDING + f'decide t from "{name}.csv"')
    old, new = proviso.json("diff", "old.req", "new.req", status=1)["changes"]
    assert "age: > 75" in old["message"]
    assert "age: > 80" in new["message"]
    assert 75 < old["example"]["age"] <= 80


def test_a_row_of_a_delimited_file_that_lost_or_gained_a_cell(proviso):
    proviso.write("r.req", LENDING + 'decide t from "t.csv"')
    for row, words in ("low, high,<18,review", "needs quotation marks"), ("low,review", "2 cells"):
        proviso.write("t.csv", f"risk,age,forbid\n{row}\n")
        done = proviso("check", "r.req", status=2)
        assert words in done.stdout + done.stderr

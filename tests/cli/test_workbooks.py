"""Workbooks as data, scores and lookup tables. All but the public ones are synthetic."""

import csv
import datetime
import gzip
import io
import random
import re
import struct
import zipfile

import pytest

from tests.cli.workbooks import Styled, archive, links, raw_workbook, text_row, workbook
from tests.harness import DATA

PUBLIC = DATA / "workbooks"
ANY_ROW = "labels pick: yes, no\n"
CLINIC = """
labels drug: ibuprofen, paracetamol, codeine
input age: integer in 0..120
input egfr: number optional
input seen: date
input medicines: list
input pregnant: bool
rule kidneys: forbid ibuprofen when egfr < 30.1 or "warfarin" in medicines
rule children: forbid codeine when age < 12 or pregnant or seen < 2026-02-01
"""
HEADER = ["age", "egfr", "seen", "medicines", "pregnant"]
MARCH = datetime.date(2026, 3, 1)
ROW = [40, 90, MARCH, "metformin", False]


def mask(proviso, book, *options, rules=CLINIC, status=0):
    proviso.write("rules.req", rules)
    proviso.write("book.xlsx", book)
    return proviso(
        "mask", "rules.req", "book.xlsx", "--engine", "interpret", *options, status=status
    )


def kept(proviso, book, width, height, *options, status=0):
    proviso.write("rules.req", ANY_ROW)
    proviso.write("book.xlsx", book)
    proviso.write("scores.csv", "yes,no\n" + "0.9,0.1\n" * height)
    names = ",".join(f"c{i}" for i in range(width))
    options += (
        "--columns",
        names,
        "--keep",
        names,
        "--first-data-line",
        1,
        "--engine",
        "interpret",
    )
    return proviso(
        "enforce", "rules.req", "book.xlsx", "--scores", "scores.csv", *options, status=status
    )


def cells(*arguments):
    """Every row's cells, as --keep copies them."""
    return [row[2:] for row in csv.reader(io.StringIO(kept(*arguments).stdout, newline=""))][1:]


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="PROVISO_DATA has no workbooks")
def test_public_workbooks_give_their_cells_or_the_cause(proviso):
    refused = {
        "pass_protected.xlsx": "protected by a password",
        "date.xls": "old binary format (.xls)",
        "missing-v-node-xlsx.xlsx": "cell C2), column `c2`: a formula with no saved value",
        "TwoSheetsOneHidden.xlsx": "`Sheet1`, is hidden",
    }
    for name, cause in refused.items():
        assert cause in kept(proviso, (PUBLIC / name).read_bytes(), 3, 2, status=2).stderr
    tried = 0
    for path in sorted(PUBLIC.glob("*.csv")):
        if path.stem == "missing-v-node-xlsx":
            continue
        with path.open(newline="") as file:
            expected = list(csv.reader(file))
        book = path.with_suffix(".xlsx").read_bytes()
        hidden = ("--sheet", "Sheet1") if path.stem == "TwoSheetsOneHidden" else ()
        assert cells(proviso, book, len(expected[0]), len(expected), *hidden) == expected, path.stem
        tried += 1
    assert tried == 17


@pytest.mark.parametrize("options", [{}, {"date_1904": True}])
def test_a_workbook_and_its_csv_give_the_same(proviso, options):
    pick = random.Random(1)
    rows = [["Clinic export"], [], ["", *HEADER, "drug"]]
    for _ in range(4500 if not options else 50):  # more than one piece
        egfr = pick.choice(["", "n/a", 30.1, pick.uniform(5, 120)])
        seen = MARCH - datetime.timedelta(pick.randrange(60))
        taken = pick.choice(["", "Warfarin", "a; warfarin", "b\nc"])
        drug = pick.choice(["ibuprofen", "paracetamol", "codeine"])
        rows.append(["", pick.randrange(90), egfr, seen, taken, pick.random() < 0.2, drug])
    book = workbook({"Visits": rows, "Empty": []}, **options)
    text = io.StringIO()
    spelt = lambda cell: f"{cell:.16g}" if isinstance(cell, float) else cell  # noqa: E731
    csv.writer(text).writerows([map(spelt, row + [""] * (7 - len(row))) for row in rows])
    proviso.write("book.csv", text.getvalue())
    ours = mask(proviso, book)
    assert ours.stdout == proviso("mask", "rules.req", "book.csv", "--engine", "interpret").stdout
    assert "warning" not in ours.stderr
    piped = proviso("mask", "rules.req", "-", "--engine", "interpret", stdin=gzip.compress(book))
    assert piped.stdout == ours.stdout
    drafts = [proviso("init", f"book.{end}", "--label", "drug").stdout for end in ("xlsx", "csv")]
    assert drafts[0].replace("xlsx", "csv") == drafts[1]


@pytest.mark.parametrize("optional", ["", "optional"])
def test_a_long_sheet_keeps_its_rows_and_their_places(proviso, optional):
    """Threads parse its rows apart, but not around a comment or a row with no number."""
    pick, xml, lines = random.Random(3), [text_row("a", "b")], {}
    padding = 'spans="' + "x" * 400 + '"'
    for line in sorted(pick.sample(range(2, 9000), 7000)):
        lines[line] = value = pick.randrange(100)
        cell = f'<c r="A{line}"><v>{value}</v></c>'
        number = "" if 6000 < line < 6800 else f'r="{line}"'
        xml.append(f"<row {number} {padding}>{cell}</row>")
        if line % 2500 < 2:
            xml.append(f'<!-- <row r="{line + 1}"><c><v>1</v></c></row> -->')
    rules = f"{ANY_ROW}input a: integer {optional}\nrule r: forbid yes when a < 50"
    values = [lines.get(line) for line in range(2, max(lines) + 1) if optional or line in lines]
    masks = mask(proviso, raw_workbook("".join(xml)), rules=rules).stdout.split()[1:]
    assert masks == [f"{i},{'yes|' * ((a or 0) >= 50)}no" for i, a in enumerate(values, 1)]
    line = sorted(lines)[4500]
    spoilt = "".join(xml).replace(f'"A{line}"><v>', f'"A{line}"><v>0.5')
    assert f"cell A{line})" in mask(proviso, raw_workbook(spoilt), rules=rules, status=2).stderr


def test_numbers_are_the_shortest_decimal(proviso):
    pick = random.Random(2)
    numbers = [round(pick.uniform(-1, 1) * 10 ** pick.randrange(-3, 12), pick.randrange(1, 19))
               for _ in range(3000)]  # fmt: skip
    numbers += [struct.unpack("d", pick.randbytes(6) + b"\xe0\x3f")[0] for _ in range(1000)]
    rows = "".join(f"<row><c><v>{x:.17G}</v></c><c><v>{x:.16E}</v></c></row>" for x in numbers)
    read = cells(proviso, raw_workbook(rows), 2, len(numbers))
    for number, printed in zip(numbers, read, strict=True):
        digits = [re.sub(r"e.*|\D", "", each).strip("0") for each in (repr(number), *printed)]
        assert [float(each) for each in printed] == [number, number]
        assert len(digits[0]) == len(digits[1]) == len(digits[2]), printed


def test_a_style_says_what_a_number_is(proviso):
    cases = [
        (46082, 14, "2026-03-01"),
        (46082.4237268518, 22, "2026-03-01T10:10:10"),
        (46082.9999999999, "yyyy-mm-dd hh:mm:ss.000", "2026-03-02"),
        (59, "d mmm", "1900-02-28"),
        (61, "[$-409]mmmm", "1900-03-01"),
        (0.5, "h:mm AM/PM", "12:00:00"),
        (1.5, "[h]:mm", "36:00:00"),
        (12, '0 "days"', "12"),
        (12, "0.0\\ \\m", "12"),
        (12, "[Red]0.00;[Blue]-0.00", "12"),
        (12, "0.00E+00", "12"),
        (0.125, "0.0%", "0.125"),
        (2134, "00000", "02134"),
    ]
    rows = [[Styled(number, {"num_format": code})] for number, code, _ in cases]
    assert cells(proviso, workbook({"S": rows}), 1, len(rows)) == [[text] for *_, text in cases]


def test_escapes_runs_and_phonetics(proviso):
    strings = (
        "<si><r><t>a_x005F_x000D_</t></r><r><t>b</t></r><rPh><t>no</t></rPh></si>"
        "<si><t>_xD83D__xDE00__xD83D__x0000__x00</t></si>"
    )
    rows = '<row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
    assert cells(proviso, raw_workbook(rows, strings), 2, 1) == [
        ["a_x000D_b", "😀\ufffd\ufffd_x00"]
    ]


@pytest.mark.parametrize(
    ("column", "cell", "words"),
    [
        (0, MARCH, "cell A3), column `age`: `2026-03-01` is a date in the workbook"),
        (3, MARCH, "cell D3), column `medicines`: `2026-03-01` is a date"),
        (1, "=20+5", "cell B3), column `egfr`: a formula with no saved value"),
        (2, Styled(60, {"num_format": 14}), "a date that does not exist"),
        (2, 46082, "format the column as dates"),
        (3, 4000123456789010, "keeps only 15 digits"),
        (5, "a note", "cell F3): `a note` is in a column with no name"),
    ],
)
def test_a_cell_that_cannot_be_trusted_makes_a_bad_row(proviso, column, cell, words):
    book = workbook({"S": [HEADER, ROW, [*ROW[:column], cell, *ROW[column + 1 :]], ROW]})
    assert words in mask(proviso, book, status=2).stderr
    skipped = mask(proviso, book, "--bad-rows", "skip").stdout
    assert [bool(line[2:]) for line in skipped.split()[1:]] == [True, False, True]


def test_an_error_value_is_no_text_to_a_rule(proviso):
    rules = ANY_ROW + 'input a: text optional\nrule r: forbid yes when a == "x"'
    rows = text_row("a") + '<row><c t="e"><v>#N/A</v></c></row><row><c t="e"><v>#REF!</v></c></row>'
    done = mask(proviso, raw_workbook(rows), "--bad-rows", "skip", rules=rules)
    assert done.stdout.split()[1:] == ["1,no", "2,"]
    assert "`#REF!` is an error value" in done.stderr


def test_a_percentage_may_not_stand_beside_a_larger_plain_number(proviso):
    rules = ANY_ROW + "input a: number\nrule r: forbid yes when a > 40%"
    rows = [["a"], [Styled(0.45, {"num_format": "0%"})], [0.3]]
    assert mask(proviso, workbook({"S": rows}), rules=rules).stdout.split()[1:] == [
        "1,no",
        "2,yes|no",
    ]
    done = mask(proviso, workbook({"S": [*rows, [45]]}), rules=rules, status=2)
    assert "cell A4), column `a`: `45` is not a percentage" in done.stderr


def test_which_sheet(proviso):
    book = workbook({"Adults": [HEADER, ROW], "Children": [HEADER, [7, *ROW[1:]]]})
    first = mask(proviso, book)
    assert "codeine" in first.stdout
    assert "read only the first sheet, `Adults`, and not `Children`; --sheet" in first.stderr
    named = mask(proviso, book, "--sheet", "children")
    assert "codeine" not in named.stdout
    assert "warning" not in named.stderr
    assert "has `Adults`, `Children`" in mask(proviso, book, "--sheet", "Kids", status=2).stderr
    book = workbook({"Read me": [["Ask the ward"]], "Data": [HEADER, ROW]})
    assert "--sheet names another: `Data`" in mask(proviso, book, status=2).stderr
    assert "not a workbook" in mask(proviso, "age\n1\n", "--sheet", "S", status=2).stderr


def test_lines_are_the_rows_of_the_sheet(proviso):
    units = ["in years", "in ml/min", "the day", "all of them", "at the time"]
    book = workbook({"S": [HEADER, units, ROW, ["# checked"], ROW, [], ["Source: the ward"]]})
    options = ("--comment", "#")
    assert "give --first-data-line 3" in mask(proviso, book, *options, status=2).stderr
    options += ("--first-data-line", 3)
    assert "give --last-data-line 6" in mask(proviso, book, *options, status=2).stderr
    assert mask(proviso, book, *options, "--last-data-line", 6).stdout.count("codeine") == 2


def test_merged_cells_in_data_never_empty_a_list(proviso):
    def merging(area, value):
        return lambda book, sheet: sheet.merge_range(area, value, book.add_format())

    done = mask(proviso, workbook({"S": [HEADER, ROW, ROW]}, merging("B2:B3", 90)))
    assert done.stdout.split()[2] == "2,paracetamol|codeine"
    assert "cells B2:B3 are merged" in done.stderr
    book = workbook({"S": [HEADER, ROW, ROW]}, merging("D2:D3", "warfarin"))
    assert "cells D2:D3 are merged" in mask(proviso, book, status=2).stderr


def test_scores_in_a_workbook(proviso):
    proviso.write("rules.req", CLINIC)
    proviso.write("rows.xlsx", workbook({"S": [HEADER, ROW, [7, *ROW[1:]]]}))
    scores = [["codeine", "ibuprofen", "paracetamol"], [0.7, 0.2, 0.1], [0.7, 0.1, 0.2]]
    proviso.write("scores.xlsx", workbook({"S": scores}))
    given = ("--scores", "scores.xlsx", "--engine", "interpret")
    rows = proviso.rows("enforce", "rules.req", "rows.xlsx", *given)
    assert [row["prediction"] for row in rows] == ["codeine", "paracetamol"]


SHARED = '<row><c t="s"><v>0</v></c></row>'


def test_scores_on_another_sheet_of_the_same_workbook(proviso):
    proviso.write("rules.req", CLINIC)
    scores = [["codeine", "ibuprofen", "paracetamol"], [0.7, 0.2, 0.1]]
    proviso.write("b.xlsx", workbook({"Rows": [HEADER, ROW], "Scores": scores}))
    command = ("enforce", "rules.req", "b.xlsx:Rows", "--engine", "interpret", "--scores")
    assert "FILE:SHEET names another: `Scores`" in proviso(*command, "b.xlsx", status=2).stderr
    assert proviso.rows(*command, "b.xlsx:Scores")[0]["prediction"] == "codeine"


def understated(book):
    """The archive says that its last part is shorter than it is."""
    at = book.rindex(b"PK\1\2") + 24
    return book[:at] + struct.pack("<I", 50) + book[at + 4 :]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: raw_workbook(text_row("a"))[:-30], "damaged or cut short"),
        (lambda: raw_workbook("<row><c></row>"), "mismatched tag"),
        (lambda: raw_workbook('<row r="2"/><row r="1"/>'), "out of order"),
        (lambda: raw_workbook('<row><c r="XFE1"/></row>'), "16,384 columns"),
        (lambda: raw_workbook('<row><c t="s"><v>7</v></c></row>'), "lacks the text of cell A1"),
        (lambda: raw_workbook("", before='<!DOCTYPE a [<!ENTITY b "c">]>'), "DOCTYPE"),
        (lambda: raw_workbook("<a>" * 100), "nested deeper"),
        (lambda: raw_workbook(text_row("x" * 1_100_000)), "longer than the limit of 1 MB"),
        (lambda: raw_workbook('<row a="' + "x" * 3_000_000), "a tag does not end"),
        (lambda: raw_workbook(" " * 34_000_000), "at over 100 times its size"),
        (lambda: understated(raw_workbook(" " * 100_000)), "longer than it says"),
        (lambda: raw_workbook(SHARED * 999, f"<si><t>{' ' * 10**6}</t></si>"), "cells repeat"),
        (lambda: raw_workbook(""), "is empty"),
        (lambda: archive({"a.csv": "a\n1\n"}), "zip archive, but no workbook"),
        (lambda: archive({"content.xml": ""}), ".ods"),
        (lambda: archive({"_rels/.rels": links(officeDocument="xl/workbook.bin")}), ".xlsb"),
    ],
)
def test_what_is_no_sound_workbook_is_refused_with_the_cause(proviso, make, words):
    said = mask(proviso, make(), rules=ANY_ROW, status=2).stderr
    assert "book.xlsx: " in said
    assert words in said


def test_a_wrong_checksum_is_noticed(proviso):
    out = io.BytesIO()
    saved = io.BytesIO(workbook({"S": [HEADER, ROW]}))
    with zipfile.ZipFile(saved) as book, zipfile.ZipFile(out, "w") as stored:
        for name in book.namelist():
            stored.writestr(name, book.read(name))
    damaged = out.getvalue().replace(b"<v>90</v>", b"<v>20</v>")
    assert "damaged" in mask(proviso, damaged, status=2).stderr


CLASHES = [["Clashes, March"], [], ["drug", "other", "checked"]]
CLASHES += [
    ["codeine", "diazepam", MARCH],
    [],
    ["ibuprofen", "warfarin", "not yet"],
    ["", "lithium"],
]
LOOKUP = """
labels drug from "tables.xlsx" sheet "Drugs"
input medicines: list
input age: integer
table clashes from "tables.xlsx" sheet "Clashes" (drug: label)
rule young: forbid when age < label.least_age
rule clash: forbid when any c in clashes: c.drug == label and c.other in medicines
"""


def write_tables(proviso, clashes):
    def merge(book, sheet):
        if sheet.name == "Clashes":
            sheet.merge_range("A1:C1", "Clashes, March", book.add_format())
            sheet.merge_range("A6:A7", clashes[5][0], book.add_format())

    drugs = [["drug", "Least age"], ["ibuprofen", 1], ["codeine", 12]]
    proviso.write("tables.xlsx", workbook({"Drugs": drugs, "Clashes": clashes}, merge))


def test_lookup_tables_and_labels_from_sheets(proviso):
    write_tables(proviso, CLASHES)
    book = workbook({"S": [["age", "medicines"], [7, ""], [40, "Lithium"], [40, "diazepam"]]})
    expected = ["1,ibuprofen", "2,codeine", "3,ibuprofen"]
    assert mask(proviso, book, rules=LOOKUP).stdout.split()[1:] == expected
    ranged = LOOKUP.replace('"Clashes"', '"Clashes" range "A3:B4"')
    assert "2,ibuprofen|codeine" in mask(proviso, book, rules=ranged).stdout
    unnamed = mask(proviso, book, rules=LOOKUP.replace('sheet "Drugs"', ""), status=2)
    assert 'sheets `Drugs`, `Clashes`; say which with `sheet "NAME"`' in unnamed.stderr


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (["ibuprofn", "warfarin"], 'cell A6), column `drug`: "ibuprofn" is not a label'),
        (["ibuprofen", MARCH], "cell B6), column `other`: `2026-03-01` is a date"),
        (["ibuprofen", Styled("warfarin", {"font_strikeout": 1})], "B6): `warfarin` is struck out"),
    ],
)
def test_a_slip_in_a_lookup_table_is_named_by_its_cell(proviso, row, words):
    write_tables(proviso, [*CLASHES[:5], row, CLASHES[6]])
    assert words in mask(proviso, "age,medicines\n", rules=LOOKUP, status=2).stderr


def test_a_percentage_is_refused_where_rules_expect_plain_figures(proviso):
    rules = ANY_ROW + "input ef: number in 0..100\nrule r: forbid yes when ef > 40"
    for saved in "ef\n95%\n", workbook({"S": [["ef"], [Styled(0.95, {"num_format": "0%"})]]}):
        assert "is a percentage" in mask(proviso, saved, rules=rules, status=2).stderr


@pytest.mark.parametrize("name", ["t.xlsx", "t.csv"])
@pytest.mark.parametrize("note", ["Reviewed by JS", "Removed:"])
def test_a_note_under_a_table_is_no_label_and_no_row(proviso, name, note):
    rows = [["drug"], ["codeine"], ["paracetamol"], [], [note], ["aspirin"]]
    text = "".join(f"{''.join(row)}\n" for row in rows)
    proviso.write(name, workbook({"S": rows}) if name == "t.xlsx" else text)
    table = f'{ANY_ROW}input a: text\ntable t from "{name}"\nrule r: forbid yes when a in t.drug'
    for rules in f'labels d from "{name}"', table:
        assert "follows an empty row" in mask(proviso, "a\nx\n", rules=rules, status=2).stderr
    if name == "t.xlsx":
        done = mask(proviso, "a\nx\n", rules='labels d from "t.xlsx" range "A1:A3"')
        assert done.stdout.split()[1] == "1,codeine|paracetamol"


def test_two_items_in_a_cell_are_noticed_under_has_word(proviso):
    proviso.write("t.csv", 'other\n"warfarin, apixaban"\nlithium\n')
    rules = f'{ANY_ROW}use lists\ninput m: list\ntable t from "t.csv"\n'
    for function in "has_word", "has_code":
        rule = f"rule r: forbid yes when any x in t: {function}(m, x.other)"
        assert "none of its parts matches" in mask(proviso, "m\nx\n", rules=rules + rule).stderr

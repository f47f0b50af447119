"""Slips that keep a rule from firing. Each is named, and its mend silences the warning.

All the rows here are synthetic.
"""

import pytest

HEAD = "labels plan: x, y, z\n"
NUMBERS = "input a: number in 0..200\ninput n: integer in 0..120\ninput f: bool\n"


def warnings(proviso, rules, data=None, status=0, **files):
    for name, content in files.items():
        proviso.write(f"{name}.csv", content)
    arguments = [proviso.write("r.req", HEAD + rules)]
    if data:
        arguments.append(proviso.write("d.csv", data).name)
    report = proviso.json("check", *arguments, "--engine", "interpret", status=status)
    return [entry["message"] for entry in report["diagnostics"] if entry["level"] == "warning"]


def numbered(statements):
    return "".join(f"rule r{i}: {each}\n" for i, each in enumerate(statements))


# Statements with a slip, words of its warning, and the same statements mended.
IN_THE_RULES = [
    (["forbid x when a < 9 or f and n > 60"], "`n > 60` applies to `f` and not to `a < 9`",
     ["forbid x when (a < 9 or f) and n > 60"]),
    (["forbid x when f and n < 9 or n > 60 and a < 5"], "binds tighter",
     ["forbid x when f and n < 9 or not f and n > 60"]),
    (["forbid x when a in {1,200, 50}"], "write 1200", ["forbid x when a in {10,20,100}"]),
    (["forbid x when max(a, 1,000) > 7"], "write 1000", ["forbid x when min(a, 1000) > 7"]),
    (["forbid x when a in {0,5, 1,5}"], "write 0.5", ["forbid x when a in {0.5, 1.5}"]),
    (["forbid x when a in 0..17.9", "forbid y when a in 18..40"], "such as 17.95",
     ["forbid x when a < 18", "forbid y when a in 18..40"]),
    (["forbid x when a <= 59", "forbid y when a >= 60"], "gap between 59 and 60",
     ["forbid x when round(a) <= 59", "forbid y when round(a) >= 60"]),
    (["forbid x when n < 65", "forbid y when n > 65"], "gap at 65",
     ["forbid x when n <= 64", "forbid y when n >= 65"]),
    (["forbid x when n in 0..17", "forbid y when n in 19..64"], "`n` is 18",
     ["forbid x when a <= 0.2", "forbid y when a >= 0.3"]),
    (["forbid x when n < 35%"], "write 35 with no %", ["forbid x when n / 120 < 35%"]),
    (["forbid x when f or n > 500"], "`n > 500` can never be true", ["forbid x when f or n > 50"]),
    (["forbid x when n > 64 and (f or n < 12)"], "`n < 12` can never be true",
     ["forbid x when n > 64 and (f or a is missing or n > 90)"]),
    (["forbid x when n > 64 unless n < 18"], "exempts no row", ["forbid x when n > 64 unless f"]),
    (["forbid x when f and (n != 1 or n != 2)"], "is true of every row",
     ["forbid x when f and n not in {1, 2}"]),
    (["avoid x when n > 500"], "can never fire", ["avoid x when n > 50"]),
]  # fmt: skip


@pytest.mark.parametrize(("slip", "words", "mended"), IN_THE_RULES, ids=lambda x: str(x)[:40])
def test_a_slip_in_the_rules_is_named(proviso, slip, words, mended):
    (found,) = warnings(proviso, NUMBERS + numbered(slip))
    assert words in found
    assert warnings(proviso, NUMBERS + numbered(mended)) == []


def test_what_is_never_used_is_named(proviso):
    rules = 'param most = 3\nlet risky = f\ntable t from "t.csv"\nrule r: forbid x when a < n\n'
    found = warnings(proviso, NUMBERS + rules, t="k\n1\n")
    assert [each.split(";")[0] for each in found] == [
        "`most` is never used",
        "`risky` is never used, so no rule reads `f`",
        "`t` is never used",
    ]
    proviso.write("shared.req", "let spare = 1\n")
    assert warnings(proviso, NUMBERS + 'use "shared.req"\nrule r: forbid x when a < n\n') == []


PAIRS = 'table t from "t.csv" (plan: label, other: text)\n'
PAIRS += "rule r: forbid when any c in t: c.plan == label and c.other in items\n"
TEXTS = 'input n: number\ntable t from "t.csv"\n'
TEXTS += 'rule r: forbid when n > 1 and (any c in t: c.plan == label and c.other == "major")\n'
BANDS = 'input a: number\ntable t from "t.csv" (plan: label)\n'
BANDS += "rule r: forbid when any c in t: c.plan == label and a in c.low..c.high\n"


@pytest.mark.parametrize(
    ("rules", "slip", "words", "mended"),
    [
        ("input items: list\n" + PAIRS, "x,heparin | lithium", "as one item", "x,heparin"),
        ("input items: list\n" + PAIRS, 'x,"heparin, lithium"', "as one item",
         'x,"Anaemia, iron deficiency"'),
        ('input items: list of {"heparin", "lithium"}\n' + PAIRS, "x,hepairn\ny,lithium",
         "mean `heparin`", "x,morphine\ny,lithium"),
        (TEXTS, "x; y,major", "declare that column a `list`", "x,major"),
        (TEXTS, "x,major\ny 20mg,major", "mean `y`", "x,major\nother 20mg,major"),
        (TEXTS, "x,major\ny,majr", "does not match the rule's", "x,major\ny,minor"),
        (BANDS, "x,0,49\ny,50,99", "between 49 and 50", "x,0,50\ny,50,99"),
    ],
)  # fmt: skip
def test_a_slip_in_a_table_is_named(proviso, rules, slip, words, mended):
    head = "plan,low,high\n" if rules == BANDS else "plan,other\n"
    assert words in warnings(proviso, rules, t=f"{head}{slip}\n")[0]
    assert warnings(proviso, rules, t=f"{head}{mended}\n") == []


@pytest.mark.parametrize(
    ("declared", "other", "words"),
    [
        ("list", '"lithuim" in items', "is spelt `lithium` elsewhere"),
        ("list", 'any i in items: i in {"a; b", "c"}', "own quotes"),
        ("list", '"E11" in items and "E11.9" not in items', None),
        ("list", '"Iceland" in items or "lithium citrate" in items', None),
        ('list of {"lithium", "lithium 400mg", "k"}', '"k" in items', "misses `lithium 400mg`"),
    ],
)
def test_rules_that_name_one_thing_in_two_ways(proviso, declared, other, words):
    rules = numbered(['forbid x when "lithium" in items', f"forbid y when {other}"])
    found = warnings(proviso, f"input items: {declared}\n" + rules)
    assert [words in each for each in found] == ([True] if words else [])


# An input, a condition, cells that it misses, words of the warning, and cells that it is right for.
WITH_DATA = [
    ("list", '"digoxxin" in v', "digoxin", "does not match `digoxin`", "morphine"),
    ("list", '"co-codamol" in v', "Co codamol", "does not match `Co codamol`", "CO-CODAMOL"),
    ("list", '"heparin sodium" in v', "heparin", "does not match `heparin`", "Heparin sodium"),
    ("list", 'has_word(v, "digoxxin")', "Digoxin 62mcg", "is not found in", "Digoxxin 62mcg"),
    ("list", '"lithium" in v', "Not recorded", 'missing {"Not recorded"}', "none"),
    ("list", "any c in v: c matches /^E1[01]/", "e11.9", "/^E1[01]/i", "E11.9"),
    ("text", 'v == "742"', "000742", "does not match `000742`", "7420"),
    ("text", 'v == "A+"', "A +", "does not match `A +`", "A-"),
    ("text", 'v == "E11"', "E11.9", "does not match `E11.9`", "E12"),
    ("number in 0..100", "v > 70", "85%", "is the number 0.95", "85"),
    ("number", "v < 30%", "45", "with no %", "45%"),
    ("number", "v > 1.4", "96", "different units", "0.8"),
    ("date", "years_between(2026-01-01, v) > 17", "1980-05-05", "swap the two", "2050-05-05"),
    ("date", "v - 2026-01-01 > 90", "2025-05-05", "swap the two", "2026-02-02"),
]


@pytest.mark.parametrize(("kind", "condition", "cell", "words", "right"), WITH_DATA)
def test_the_data_shows_a_slip(proviso, kind, condition, cell, words, right):
    rules = f"use lists\ninput v: {kind}\nrule r: forbid x when {condition}\n"
    (found,) = warnings(proviso, rules, f"v\n{cell}\n")
    assert words in found
    assert warnings(proviso, rules, f"v\n{right}\n") == []


def test_stored_rules_are_checked_as_their_source_is(proviso):
    rules = NUMBERS + numbered(
        ["forbid x when a < 9 or f and n > 60", "forbid y when f or n > 500"]
    )
    wanted = warnings(proviso, rules)
    proviso.write("d.csv", "a,n,f,plan\n10,1,no,x\n20,2,no,y\n30,3,no,z\n")
    trained = proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret")
    assert "binds tighter" in trained.stderr
    report = proviso.json("check", "m.pvm")
    assert [entry["message"] for entry in report["diagnostics"]] == wanted and len(wanted) == 2


COSTS = """truth late: no, yes
input size: number in 0..{most}
rule stakes:
  cost 4 * size when label == x and truth == yes
  cost 1 when label == z and truth == no
  cost {review} when label == y
"""


# At its best the second label meets the lesser of 4 * size * p and 1 - p, which peaks at
# 4 * size / (1 + 4 * size): 0.8 for a size of 1, and 0.889 for 2.
@pytest.mark.parametrize(
    ("most", "review", "more", "idle"),
    [
        (1, 0.79, "", False),
        (1, 0.81, "", True),
        (2, 0.88, "", False),
        (2, 0.9, "", True),
        (1, 0.9, "rule r: allow only y when size > 0.5", False),
        (1, 0.9, "rule r: avoid x, z when size > 0.5", False),
        (1, 0.9, "rule r: require share(label == z) <= 10%", False),
    ],
)
def test_a_label_that_is_never_the_cheapest(proviso, most, review, more, idle):
    found = warnings(proviso, COSTS.format(most=most, review=review) + more)
    assert ["`y` is never the cheapest" in each for each in found] == [True] * idle


@pytest.mark.parametrize(
    ("statements", "status"),
    [
        ("avoid z when a < 50", "proved"),
        ("avoid z when a > 50", "refuted"),
        ("avoid x, y, z when a > 50", "proved"),
        ("avoid z when a > 50  allow only z when a > 40", "proved"),
        ("avoid z when a > 50  avoid x, y when a > 50  avoid x, y when a > 60", "proved"),
        ("avoid z when a > 50  avoid x, y when a > 50  avoid z when a > 60", "refuted"),
    ],
)
def test_the_proof_of_an_order_covers_avoid(proviso, statements, status):
    rules = f"input a: number\nrule up: require label rises with a\nrule r: {statements}\n"
    report = proviso.json("check", proviso.write("r.req", HEAD + rules), status=status != "proved")
    assert report["orders"][0]["status"] == status
    assert ("is avoided by `r`" in str(report["diagnostics"])) == (status == "refuted")

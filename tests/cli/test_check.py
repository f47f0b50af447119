"""`check` on row rules: each finding's words, and that its row really shows it."""

import csv
import io
import math

import pytest
from harness import ROOT, by_diagnostics, by_empty_cells

from tests.bench.workloads.check import rulebook

LABELS = "labels pick: a, b, c\n"


def check(proviso, source, *options, status=by_diagnostics):
    proviso.write("rules.req", source)
    return proviso.json("check", "rules.req", *options, status=status)


def finding(report, level, words):
    found = [d for d in report["diagnostics"] if d["level"] == level and words in d["message"]]
    assert len(found) == 1, report["diagnostics"]
    return found[0]


def allowed(proviso, example):
    """What `mask` makes of a row that `check` showed."""
    text = io.StringIO()
    csv.writer(text).writerows([["one", *example], [1, *example.values()]])
    proviso.write("row.csv", text.getvalue())
    options = ["--engine", "interpret", "--delimiter", ",", "--decimal", "."]
    proviso.write("bare.req", (proviso.folder / "rules.req").read_text().split("\ntest ")[0])
    return proviso.rows("mask", "bare.req", "row.csv", *options, status=by_empty_cells)[0][
        "allowed"
    ]


def test_names_the_one_colliding_pair_among_200_rules(proviso):
    report = check(proviso, rulebook(), "--time-limit", 100, status=1)
    error = finding(report, "error", "no allowed label: `r57` and `r140` together")
    assert (report["total"], report["colliding"]) == ("refuted", ["r57", "r140"])
    assert allowed(proviso, error["example"]) == ""


def test_the_fewest_rules_may_collide_on_another_row(proviso):
    rules = "".join(f"rule no_{label}: forbid {label} when n < 900\n" for label in "abc")
    rules += 'rule first "why": forbid a, b when n == 950\nrule second: forbid c when n > 940\n'
    report = check(proviso, LABELS + "input n: integer in 0..999\n" + rules, status=1)
    assert finding(report, "error", '`first` ("why") and `second`')["example"] == {"n": 950}


def test_a_fallback_makes_a_collision_a_note(proviso):
    source = LABELS + "fallback ask\ninput n: integer\nrule big: forbid when n > 9\n"
    report = check(proviso, source, status=0)
    assert report["total"] == "refuted"
    assert finding(report, "note", "get the fallback `ask`: `big`")["example"]["n"] > 9


# Inputs, a condition that forbids `a`, and one that is claimed to imply it.
PROVED = [
    ("x: number", "x >= 1.0000000000000002", "x > 1"),
    ("x: number", "x * 3 >= 0.30000000000000004", "x >= 0.1"),
    ("x: number", "(x - 32) * 5 / 9 > 37", "x >= 99"),
    ("x: number", "sqrt(x) > 3", "x > 9.00001"),
    ("x: number", "log(x) < 1", "x < 2.7"),
    ("x: number", "x * x >= 4", "abs(x) >= 2"),
    ("x: number", "1 / x > 2", "x > 0 and x < 0.5"),
    ("x: number", "floor(x) >= 3", "x >= 3"),
    ("x: number", "round(x) <= -3", "x <= -2.5"),
    ("x: integer", "x + 1 > 18", "x >= 18"),
    ("x: number in 0..1, y: number in 0..1", "x - y > 0", "x > y"),
    ("x: number in 1..2", "x * 2 / 2 == x", "x > 1"),
    ("x: number in 0..9, y: number in 0..9", "sqrt(x) * y < 6.1", "x < 4 and y < 3"),
    ("x: number, y: number", "x + y >= 10", "x >= 5 and y >= 5"),
    ("x: number, y: number", "x > 5 or y > 5", "x + y > 10"),
    ("x: number in 0..9, y: number in 0..9", "x * y >= 6", "x >= 2 and y >= 3"),
    ("w: number in 2..300, h: number in 1..2", "w / (h * h) > 30", "w > 100 and h < 1.8"),
    ("x: integer in 0..999, y: integer in 0..999", "x * y != 7", "x > 1 and y > 1"),
    ("d: date", "years_between(d, 2026-03-01) < 18", "d > 2008-03-01"),
    ("d: date", "month(d) == 2", "d in 2024-02-01..2024-02-29"),
    ("d: date", "weekday(d + 1) == 7", "weekday(d) == 6"),
    ("t: text", 't starts with "ab"', 't starts with "ABC" or t == "abd"'),
    ("t: text", "t matches /nsaid|aspirin/i", 't == "Aspirin" or t matches /nsaid/i'),
    ("t: exact text", "t matches /^[0-9]+$/", 't in {"12", "7"}'),
    ("t: text", 'replace(t, "-", "") == "abc"', 't == "ABC"'),
    ("t: exact text, u: exact text", "t matches /x/", "t == u and u matches /x/"),
    ("t: text, l: list", "t in l", 't == "x" and "X" in l'),
    ("l: list", 'any i in l: i starts with "war"', '"warfarin" in l'),
    ("l: list", "length(l) >= 2", '"x" in l and "y" in l'),
    ("v: vector(3) in 0..9", "max(v) > 2", "min(v) > 2"),
]
REFUTED = [
    ("x: number", "x > 1.0000000000000002", "x > 1"),
    ("x: number in 0..1", "x + 0.2 < 0.3", "x <= 0.1"),
    ("x: number", "x + 1 > x", "x > 0"),
    ("x: number in 0..1, y: number in 0..1", "x + y != 1", "x > 0.25 and y > 0.25"),
    ("w: number in 2..300, h: number in 1..2", "w / (h * h) < 25", "w / (h * h) < 25.5"),
    ("x: integer in 0..999, y: integer in 0..999", "x * y != 6", "x > 1 and y > 1"),
    ("x: number optional", "x is known", "x is missing or x > 0"),
    ("d: date", "month(d) != 2", "d > 2030-03-01"),
    ("d: date, e: date", "years_between(d, e) >= 18", "e - d >= 6570"),
    ("t: text", "t matches /aspirin/", 't == "aspirin"'),
    ("t: text", "length(t) < 9", r"t matches /^[A-Z]{2}\d{3,}-(x|yy)z+\.com$/"),
    ("t: text, u: text", "t == u", 't starts with "a" and u starts with "a"'),
    ("l: list", "length(l) < 3", "any i in l: i matches /^q[0-9]/"),
    ("l: list", 'all i in l: i == "x"', '"x" in l'),
]


def claim(proviso, inputs, rule, condition):
    declarations = "".join(f"input {each}\n" for each in inputs.split(", "))
    source = f'rule r: forbid a when {rule}\ntest "t": never a when {condition}\n'
    return check(proviso, LABELS + declarations + source, "--time-limit", 40)


@pytest.mark.parametrize(("inputs", "rule", "condition"), PROVED)
def test_proves_for_doubles_dates_text_and_lists(proviso, inputs, rule, condition):
    assert claim(proviso, inputs, rule, condition)["tests"] == [{"title": "t", "status": "proved"}]


@pytest.mark.parametrize(("inputs", "rule", "condition"), REFUTED)
def test_refutes_with_a_row_that_mask_confirms(proviso, inputs, rule, condition):
    report = claim(proviso, inputs, rule, condition)
    assert report["tests"] == [{"title": "t", "status": "refuted"}]
    example = finding(report, "error", 'the test "t" is refuted: `a` is allowed')["example"]
    assert allowed(proviso, example) == "a|b|c"


def test_overflow_is_a_possible_row(proviso):
    source = "rule low: forbid a when x + y < 0\nrule high: forbid b, c when x + y >= 0\n"
    report = check(proviso, LABELS + "input x: number\ninput y: number\n" + source, status=1)
    assert math.isinf(sum(map(float, finding(report, "error", "no allowed")["example"].values())))
    bounded = "input x: number in -9..9\ninput y: number in -9..9\n"
    assert check(proviso, LABELS + bounded + source, status=0)["total"] == "proved"


def test_not_proved_passes_unless_strict(proviso):
    source = LABELS + "input t: text\nrule r: forbid when t matches /^a/ and t matches /^b/\n"
    report = check(proviso, source, status=0)
    assert report["total"] == "not proved"
    finding(report, "note", "not proved that every row")
    check(proviso, source, "--strict", status=1)


def test_the_time_limit_proves_nothing_falsely(proviso):
    report = proviso.json("check", ROOT / "examples/therapy/therapy.req", "--time-limit", 0.001)
    assert {report["total"], *(test["status"] for test in report["tests"])} == {"not proved"}


def test_a_hard_question_is_given_up(proviso):
    inputs = "".join(f"input {name}: number in 1..2\n" for name in "xyz")
    source = inputs + "rule r: forbid when x * y / z > 1.0000001 * (x / z * y)\n"
    report = check(proviso, LABELS + source, "--time-limit", 1, status=0)
    assert report["total"] == "not proved"


def test_idle_rules_statements_tests_and_labels(proviso):
    source = """input age: integer in 0..120
        rule dead: forbid a when age > 200
        rule wide: forbid a when age < 18
        rule narrow: forbid a when age < 12
        rule half: forbid b when age > 90
                   forbid b when age > 30 and age < 20
        rule young: forbid c when age < 50
        rule old: forbid c when age >= 50
        test "empty": never b when age < 0
    """
    report = check(proviso, LABELS + source, status=0)
    assert finding(report, "warning", "`dead` can never fire")["line"] == 3
    assert (
        finding(report, "warning", "`narrow` is already implied by `wide`")["example"]["age"] < 12
    )
    assert finding(report, "warning", "this statement of `half` can never fire")["line"] == 7
    finding(report, "warning", "`c` is never allowed: it is forbidden on every row by `young` and")
    finding(report, "warning", '"empty" claims nothing')
    assert len(report["diagnostics"]) == 5


def test_what_a_missing_value_does(proviso):
    source = """input x: number optional
        input y: number optional
        input z: number optional
        rule forces: allow only a when x > 5
        rule forbids: forbid b when y > 5
        rule passes: forbid b when z is known and z > 5
    """
    report = check(proviso, LABELS + source, status=0)
    forced = finding(report, "warning", "alone forces")
    assert "`x` alone forces the label `a`" in forced["message"] and forced["example"]["x"] is None
    assert allowed(proviso, forced["example"]) == "a"
    finding(report, "note", "a missing `y` alone forbids `b`, through `forbids`")
    assert not any("`z`" in each["message"] for each in report["diagnostics"])


def test_blank_cells_that_forbid_a_label_on_every_row(proviso):
    proviso.write("drugs.csv", "drug,min_age\na,1\nb,\nc,3\n")
    proviso.write("limits.csv", "drug,most\na,90\nc,\n")
    source = """labels pick from "drugs.csv"
        table limits from "limits.csv" (drug: label)
        input age: integer
        rule old_enough: require age >= label.min_age
        rule not_too_old: forbid when any l in limits: l.drug == label and age > l.most
    """
    report = check(proviso, source)
    finding(report, "warning", "by `old_enough`, and its attribute `min_age` is blank")
    finding(report, "warning", "by `not_too_old`, and `most` is blank in row 2 of the table")


def test_a_long_table(proviso):
    rows = "".join(f"{'ab'[i % 2]},m{i}\n" for i in range(20_000))
    proviso.write("pairs.csv", "drug,other\n" + rows)
    source = """table pairs from "pairs.csv" (drug: label, other: text)
        input medicines: list
        input name: text
        rule interacts: forbid when any p in pairs: p.drug == label and p.other in medicines
        rule listed: forbid c when name in pairs.other and name != "m7"
        test "last": never c when name == "m19999"
    """
    report = check(proviso, LABELS + source, "--time-limit", 100, status=1)
    assert report["tests"][0]["status"] == "proved"
    assert allowed(proviso, finding(report, "error", "no allowed label")["example"]) == ""


def test_counts_on_data_with_and_without_labels(proviso):
    source = LABELS + "input n: integer\nrule big: forbid a when n > 5\n"
    proviso.write("labelled.csv", "n,pick\n1,a\n6,a\n7,b\n8,a\n")
    proviso.write("plain.csv", "n\n1\n6\n")
    options = ["--engine", "interpret"]
    report = check(proviso, source, "labelled.csv", *options, status=0)
    assert report["rules"] == [{"rule": "big", "fires": 3, "contradicts": 2}]
    assert check(proviso, source, "plain.csv", *options)["rules"][0]["fires"] == 1
    lines = proviso("check", "rules.req", "labelled.csv", *options).stdout.splitlines()
    assert lines[-1].split() == ["big", "3", "75.0%", "2"]


def test_a_mistake_in_the_file_ends_with_status_2(proviso):
    report = check(proviso, LABELS + "rule r: forbid a when egrf < 3\n", status=2)
    assert (report["total"], report["tests"]) == ("not proved", [])
    finding(report, "error", "egrf")


def test_the_therapy_example_is_proved(proviso):
    rules = ROOT / "examples/therapy/therapy.req"
    report = proviso.json("check", rules, "--strict", "--time-limit", 100)
    assert [test["status"] for test in report["tests"]] == ["proved"] * 6
    assert {each["level"] for each in report["diagnostics"]} == {"note"}
    assert report["undecided"] == 0


def test_an_integer_is_one_that_the_readers_accept(proviso):
    source = LABELS + "input n: integer\nrule r: forbid a when n - 1 < n and n + 1 > n\n"
    report = check(proviso, source + 'test "t": never a\n', status=0)
    assert report["tests"][0]["status"] == "proved"
    source = LABELS + "input n: integer\nrule r: forbid when n * 0.5 > 4e15\n"
    example = finding(check(proviso, source, status=1), "error", "no allowed")["example"]
    assert allowed(proviso, example) == ""


def test_a_collision_names_the_value_that_is_unknown(proviso):
    source = LABELS + "input debt: number in 0..9\ninput pay: integer in 0..9\n"
    source += "let burden = 2 * (debt / pay)\nrule low: allow only a when burden < 3\n"
    source += "rule high: allow only b unless burden < 3\n"
    report = check(proviso, source, status=1)
    finding(report, "error", "`burden` is unknown there (a division by zero)")
    report = check(proviso, source.replace("integer in 0", "integer in 1"), status=0)
    assert report["total"] == "proved"


def test_a_function_may_test_for_a_text_that_one_caller_never_gives(proviso):
    source = LABELS + 'input n: integer in 0..9\nlet size = if n < 3 then "s" else "m"\n'
    source += 'let extreme(v) = v in {"s", "xl"}\nrule r: forbid a when extreme(size)\n'
    assert check(proviso, source, status=0)["diagnostics"] == []


@pytest.mark.parametrize(
    ("declared", "condition"),
    [
        ("number in -999..5 missing {-999}", "x < -900"),
        ("integer in 0..1 missing {0}", "x >= 0"),
        ('text missing {"none", "x"}', "length(x) < 5"),
        ("number", "x == 3 or x > 1e15"),
        ("datetime", "weekday(date(x)) == 3"),
        ("date", "year(x) > 9998"),
        ("list optional", "x is known and length(x) == 0"),
        ("list", '"a, b" in x'),
    ],
)
def test_an_example_is_a_row_that_the_readers_accept(proviso, declared, condition):
    report = check(proviso, f"{LABELS}input x: {declared}\nrule r: forbid when {condition}\n")
    assert allowed(proviso, finding(report, "error", "no allowed")["example"]) == ""


def test_a_mark_for_a_missing_value_is_no_value(proviso):
    source = LABELS + "input x: integer in -1..5 missing {-1}\nrule r: forbid when x < 0\n"
    assert check(proviso, source, status=0)["total"] == "proved"


def test_moments_are_reasoned_about(proviso):
    source = LABELS + "input off: datetime\ninput back: datetime\ninput n: integer\n"
    source += "rule rest: forbid a when hours_between(off, back) < 11\n"
    source += 'test "short": never a when hours_between(off, back) <= 8\n'
    source += 'test "too much": never a when hours_between(off, back) <= 12 and n == 77\n'
    report = check(proviso, source, status=1)
    assert [test["status"] for test in report["tests"]] == ["proved", "refuted"]
    assert "a" in allowed(proviso, finding(report, "error", "too much")["example"])


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ('"p" in m and "q" in m and "r" in m', "proved"),
        ('"p" in m and "q" in m', "refuted"),
        ('count(i in m: i in {"p", "q", "r"}) >= 2', "refuted"),
        ('count(i in m: i in {"p", "q", "r"}) >= 4', "proved"),
    ],
)
def test_counts_of_items(proviso, condition, status):
    rules = "labels y: a, b\ninput m: list\n"
    rules += 'rule r: forbid a when count(i in m: i in {"p", "q", "r"}) > 2\n'
    proviso.write("r.req", rules + f'test "t": never a when {condition}\n')
    report = proviso.json("check", "r.req", status=status == "refuted")
    assert report["tests"][0]["status"] == status

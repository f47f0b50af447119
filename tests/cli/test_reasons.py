"""What `predict` says beside a label, and what it does with no model. All data is synthetic."""

import csv
import gzip
import json

import numpy as np
import pytest
from harness import ROOT

FAST = ("--engine", "interpret")
LOANS = """labels decision: approve, review, decline
param max_dti = 0.45
input debt: number  input income: number optional  input age: integer
input region: one of north, south
input id_card: bool optional
hide region
let dti = debt / income
rule affordable "Debt is {dti} of income, above {max_dti}": forbid approve when dti > max_dti
rule adult: forbid approve when age < 18
rule either "Very old or very rich": forbid approve when age > 90 or income > 1e6
rule local: forbid approve when region == south and age > 80
rule papers "We need your papers": forbid approve when id_card is missing
rule young "Under 21": avoid approve when age < 21
"""
HEADER = "debt,income,age,region,id_card\n"


def reasons_of(row):
    return [text for name, text in row.items() if name.startswith("reason_") and text]


def enforce(proviso, rules, data, scores, *options, **more):
    for name, text in [("r.req", rules), ("d.csv", data), ("s.csv", scores)]:
        proviso.write(name, text)
    return proviso.rows("enforce", "r.req", "d.csv", "--scores", "s.csv", *FAST, *options, **more)


def test_each_rule_gives_a_true_sentence(proviso):
    cases = {
        "10,100,40,north,yes": [],
        "60,100,17,north,yes": [
            "Debt is 0.6 of income, above 0.45",
            "Rule adult forbids approve, because age is 17",
        ],
        "60,,95,north,yes": [
            "income is missing, so rule affordable forbids approve",
            "Very old or very rich",
        ],
        "0,0,40,north,yes": [
            "A value is missing or cannot be worked out (debt is 0 and income is 0), "
            "so rule affordable forbids approve"
        ],
        "10,100,85,south,yes": ["Rule local forbids approve, because age is 85"],
        "10,100,40,north,": ["We need your papers (id_card is missing)"],
        "10,100,20,north,yes": ["Under 21"],
    }
    scores = "approve,review,decline\n" + "3,2,1\n" * len(cases)
    got = enforce(
        proviso, LOANS, HEADER + "\n".join(cases), scores, "--reasons", 3, "--against", "approve"
    )
    assert list(got[0]) == ["row", "prediction", "reason_1", "reason_2", "reason_3"]
    assert list(map(reasons_of, got)) == list(cases.values())


def test_batch_rules_and_scores_give_reasons_too(proviso):
    rules = """labels y: a, b, c
    rule one "Only one a": require count(label == a) <= 1
    rule two: require count(label == b) <= 1"""
    scores = "a,b,c\n9,1,0\n3,9,0\n3,2,1\n0,1,9\n"
    data = 'done\n""\n""\n""\nc\n'
    got = enforce(proviso, rules, data, scores, "--reasons", 2, "--fixed", "done")
    assert list(map(reasons_of, got)) == [
        ["The model scores b below a"],
        ["The model scores a below b"],
        ["Only one a"],
        ["An earlier decision stands"],
    ]
    got = enforce(proviso, rules, data, scores, "--reasons", 2, "--against", "B")
    assert reasons_of(got[2]) == ["Given the other rows, rule two leaves no room for b"]


def test_a_row_past_capacity_is_told_only_of_the_limit_on_that_label(proviso):
    rules = """labels y: a, b
    fallback wait
    rule seats "No seat": require count(label == a) <= 1
    rule desks "No desk": require count(label == b) <= 1"""
    for against, reason in ("a", "No seat"), ("b", "No desk"):
        options = ("--reasons", 2, "--against", against)
        got = enforce(proviso, rules, "x\n1\n2\n3\n", "a,b\n9,0\n0,9\n1,0\n", *options, status=1)
        assert (got[2]["prediction"], reasons_of(got[2])) == ("wait", [reason])
    proviso("explain", "r.req", "d.csv", "--scores", "s.csv", "--row", 3, *FAST, status=1)


@pytest.mark.parametrize("learner", ["logistic", "trees"])
def test_columns_are_those_that_explain_counts_against_the_label(proviso, learner):
    draw = np.random.default_rng(0)
    x = draw.normal(size=(400, 3)).round(2)
    home = draw.choice(["Own", "=Rent"], 400)
    y = np.where(x @ [2, -1, 3] + (home == "Own") > 0, "approve", "decline")
    rows = (",".join(map(str, [*x[i], home[i], y[i]])) for i in range(400))
    proviso.write("d.csv", "u,v,secret,home,y\n" + "\n".join(rows))
    proviso.write(
        "r.req", "labels y: approve, decline\ninput u: number\nhide secret\nfeature u * u"
    )
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--learner", learner, *FAST)
    got = proviso.rows("predict", "m.pvm", "d.csv", "--reasons", 3, "--against", "approve", *FAST)
    assert all(bool(reasons_of(row)) == (row["prediction"] == "decline") for row in got)
    assert "secret" not in str(got)
    for row in [row for row in got if row["prediction"] == "decline"][:6]:
        story = proviso.json("explain", "m.pvm", "d.csv", "--row", row["row"], *FAST)
        against = [each for each in story["factors"] if each["contribution"] > 0][:3]
        assert len(against) == len(reasons_of(row))
        for factor, sentence in zip(against, reasons_of(row), strict=True):
            said = sentence.removesuffix(", which counted against approve")
            name, value = said.split(" is ")
            assert name == factor["column"]
            assert value == f'"{factor["value"]}"' or float(value) == pytest.approx(
                factor["value"], rel=1e-3
            )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--reasons", 1, "--against", "aprove"), "did you mean `approve`?"),
        (("--against", "approve"), "needs --reasons"),
        (("--proba",), "needs a model or scores"),
    ],
)
def test_what_cannot_be_said_is_refused(proviso, options, words):
    proviso.write("r.req", LOANS)
    proviso.write("d.csv", HEADER + "1,2,30,north,yes\n")
    assert words in proviso("predict", "r.req", "d.csv", *options, *FAST, status=2).stderr


def test_with_no_model_only_a_forced_label_is_given(proviso):
    rules = """labels y: a, b, c
    input x: integer
    rule one: forbid a when x >= 1
    rule two: avoid b when x >= 2
    rule three: forbid c when x >= 3
    rule four: forbid b when x >= 4
    """
    proviso.write("r.req", rules)
    proviso.write("d.csv", "x\n0\n1\n2\n3\n4\n")
    got = proviso.rows("predict", "r.req", "d.csv", "--why", *FAST, status=1)
    assert [(row["prediction"], row["status"]) for row in got] == [
        ("", "open"),
        ("", "open"),
        ("c", "ok"),
        ("b", "ok"),
        ("", "none"),
    ]
    assert proviso.json("predict", "r.req", "d.csv", *FAST, status=1)["rows_open"] == 2
    proviso.write("d.csv", "x\n2\n3\n")
    assert proviso("predict", "r.req", "d.csv", *FAST).stdout == "row,prediction\n1,c\n2,b\n"
    proviso.write("r.req", rules + "rule few: require count(label == c) <= 0")
    assert "`few` is a batch rule" in proviso("predict", "r.req", "d.csv", *FAST, status=2).stderr


def test_attributes_of_the_output_are_copied(proviso):
    proviso.write("t.csv", "name,Help Team,fee,tier,note\na,=cards,1.5,low,x\nb,loans,,high,y\n")
    proviso.write(
        "r.req",
        """labels y from "t.csv" (help_team: text, fee: number optional, tier: one of low, high)
        fallback nobody
        input x: number
        rule none: forbid a, b when x > 50""",
    )
    proviso.write("d.csv", "x,y\n-2,a\n2,b\n99,nobody\n-1,a\n1,b\n")
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", *FAST)
    keep = ("--keep", "label.help_team,x,label.fee,label.tier")
    lines = proviso("predict", "m.pvm", "d.csv", *keep, *FAST).stdout.splitlines()
    assert lines[1:4] == ["1,a,'=cards,-2,1.5,low", "2,b,loans,2,,high", "3,nobody,,99,,"]
    note = ("predict", "m.pvm", "d.csv", "--keep", "label.note", *FAST)
    assert "(note: text)" in proviso(*note, status=2).stderr
    assert proviso.rows(*note, "--rules", "r.req")[1]["label.note"] == "y"


def test_json_lines_hold_what_the_csv_does(proviso):
    rules = 'labels y: a, "b\\"c"\ninput x: number\nrule r "=A\\\\{x}": forbid a when x > 1'
    data, scores = 'x,note\n0,"two\nlines"\n2,\nnone,é\n', 'a,"b""c"\n' + "1,0\n" * 3
    options = ("--proba", "--why", "--reasons", 1, "--keep", "note", "--bad-rows", "skip")
    table = enforce(proviso, rules, data, scores, *options)
    assert table[1]["reason_1"] == "'=A\\2"
    enforce(proviso, rules, data, scores, *options, "-o", "p.jsonl.gz")
    lines = gzip.decompress((proviso.folder / "p.jsonl.gz").read_bytes()).splitlines()
    for row, line in zip(table, map(json.loads, lines), strict=True):
        assert line == {
            name: None
            if not cell
            else float(cell)
            if name[:2] == "p_" or name == "row"
            else cell.lstrip("'")
            for name, cell in row.items()
        }


def test_a_correction_s_columns_are_reasons_only_where_it_turned_the_choice(proviso):
    draw = np.random.default_rng(0)
    group, merit = draw.integers(2, size=1500), draw.normal(size=1500)
    logit = 2 * merit + group - 0.5
    y = np.where(draw.logistic(size=1500) < logit, "approve", "decline")
    rules = """labels y: approve, decline
    input g: integer
    hide g
    rule even: expect gap(share(label == approve) by g) <= 3%"""
    proviso.write("r.req", rules)
    rows = (f"{g},{g + 0.1 * draw.normal():.2f},{k}" for g, k in zip(group, y, strict=True))
    proviso.write("d.csv", "g,proxy,y\n" + "\n".join(rows))
    proviso.write("s.csv", "approve,decline\n" + "".join(f"{z},0\n" for z in logit))
    files = ("d.csv", "--scores", "s.csv", *FAST)
    proviso("train", "r.req", *files, "-o", "m.pvm", "--expect-on", "training")
    got = proviso.rows("predict", "m.pvm", *files, "--reasons", 2, "--against", "approve")
    declined = [
        (z, row) for z, row in zip(logit, got, strict=True) if row["prediction"] == "decline"
    ]
    assert {(z > 0, row["reason_1"][:8]) for z, row in declined} == {
        (True, "proxy is"),
        (False, "The mode"),
    }


@pytest.mark.slow
def test_every_loan_that_the_example_declines_has_true_reasons(proviso, data):
    rules, test = ROOT / "examples/lending/lending.req", data("credit_default/test.csv")
    train = ("train", rules, data("credit_default/train.csv"), "--expect-on", "training")
    proviso(*train, "-o", "m.pvm", "--batch-size", 100, *FAST)
    options = ("--reasons", 4, "--against", "approve", "--batch-size", 100, *FAST)
    got = proviso.rows("predict", "m.pvm", test, *options)
    with test.open() as file:
        holders = list(csv.DictReader(file))
    assert sum(row["prediction"] == "decline" for row in got) > 1000
    for holder, row in zip(holders, got, strict=True):
        said = reasons_of(row)
        assert bool(said) == (row["prediction"] != "approve")
        if int(holder["pay_1"]) >= 2:
            assert said.pop(0) == f"The latest payment is {holder['pay_1']} months late"
        for sentence in said:
            name, value = sentence.removesuffix(", which counted against approve").split(" is ")
            assert name not in ("age", "sex")
            assert value == f'"{holder[name]}"' or float(value) == float(holder[name])


@pytest.mark.parametrize("kind", ["forbid", "avoid"])
def test_no_column_is_blamed_where_a_rule_alone_refused(proviso, kind):
    rules = f"""labels y: approve, decline
    input age: integer
    rule young "Too young": {kind} approve when age < 18"""
    proviso.write("r.req", rules)
    rows = (f"{30 + i % 7},{i},{'approve' if i < 20 else 'decline'}" for i in range(40))
    proviso.write("d.csv", "age,debt,y\n" + "\n".join(rows))
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--features", "debt,age", *FAST)
    proviso.write("n.csv", "age,debt\n17,0\n17,39\n")
    got = proviso.rows("predict", "m.pvm", "n.csv", "--reasons", 2, "--against", "approve", *FAST)
    assert list(map(reasons_of, got)) == [
        ["Too young"],
        ["Too young", "debt is 39, which counted against approve"],
    ]


@pytest.mark.parametrize(
    ("condition", "n", "above", "below"),
    [
        ("z < 10", 29.9999, 9.9999, 10),
        ("z > 2 * m", 6.0001, 2, 2.0001),
        ("z > 45%", 1.35001, 45, 45.001),
    ],
)
def test_no_value_is_rounded_onto_a_limit_that_the_sentence_omits(
    proviso, condition, n, above, below
):
    rules = 'labels y: a, b\ninput n: number  input m: number\nlet z = n / 3\nrule r "{z}": '
    rules += f"forbid a when {condition}"
    near, far = enforce(proviso, rules, f"n,m\n{n},1\n20,1\n", "a,b\n1,0\n1,0\n", "--reasons", 1)
    assert above < float(near["reason_1"].rstrip("%")) < below
    assert far["reason_1"] in ("6.67", "666.67%")

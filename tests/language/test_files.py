"""Rule files as editors save them, settings, and the compiler's limits."""

import pytest

RULES = 'labels y: a, "é"\ninput x: number # a comment\nrule r: forbid a when x > 1\n'
HEAD = "labels y: a, b\ninput x: number\n"


def masks(proviso, rules, data, *options):
    files = proviso.write("rules.req", rules), proviso.write("data.csv", data)
    return [
        row["allowed"] for row in proviso.rows("mask", *files, "--engine", "interpret", *options)
    ]


def refusal(proviso, rules, *options):
    done = proviso("check", proviso.write("rules.req", rules), *options, status=2)
    return done.stderr


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_any_line_ends_with_or_without_a_mark(proviso, line_end, encoding):
    text = RULES.replace("\n", line_end)
    assert masks(proviso, text.encode(encoding), "x\n1\n2\n") == ["a|é", "é"]
    assert "rules.req:3:23: error" in refusal(proviso, text.replace("x >", "z >").encode(encoding))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused_with_advice(proviso, encoding):
    assert "with the encoding UTF-8" in refusal(proviso, RULES.encode(encoding))


def test_a_diagnostic_shows_its_line_and_a_caret(proviso):
    assert refusal(
        proviso, HEAD + "input egfr: number\nrule r:\n  forbid a when egrf < 30"
    ).endswith(
        "rules.req:5:17: error: unknown name `egrf`\n"
        "    5 |   forbid a when egrf < 30\n"
        "      |                 ^^^^ did you mean `egfr`?\n"
    )


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("limit=high", "`limit` must be a number"),
        ("limit=1 rule s: forbid b", "`limit` must be a number"),
        ("limt=1", "did you mean `limit`?"),
        ("fixed=1", "declare it with `param`"),
        ("banned=c", "`c` is not a label"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(proviso, setting, words):
    rules = (
        HEAD
        + "param limit = -1 param banned = a let fixed = 2 rule r: forbid banned when x > limit"
    )
    assert words in refusal(proviso, rules, "--set", setting)


def doubling(first, step):
    return HEAD + first + "".join(step.format(new=i + 1, old=i) for i in range(60))


LIMITS = {
    "source": (lambda: HEAD + "#" * (16 << 20), "16 MB"),
    "nesting": (lambda: HEAD + "let n = " + "(" * 201 + "1" + ")" * 201, "200 deep"),
    "great nesting": (lambda: HEAD + "let n = " + "not " * 100_000 + "true", "200 deep"),
    "definitions": (
        lambda: HEAD + "".join(f"let n{i} = n{i + 1} + 1\n" for i in range(5000)),
        "200 deep",
    ),
    "long sum": (lambda: HEAD + "let n = x" + " + x" * 100_000, "chain of more than 2,048"),
    "labels": (lambda: "labels y: 1..1048577", "1,048,576 labels"),
    "statements": (
        lambda: HEAD + "rule r for i in 1..200001: forbid a when x == i",
        "200,000 statements",
    ),
    "nested statements": (
        lambda: HEAD + "rule r for i in 1..999 for j in 1..999: forbid a",
        "200,000 statements",
    ),
    "range": (lambda: HEAD + "rule r for i in 1..1e15: forbid a", "200,000 statements"),
    "text": (
        lambda: doubling('let t0 = "ab"\n', "let t{new} = join(t{old}, t{old})\n"),
        "limit on their size, 30,000,000 steps",
    ),
    "calls": (
        lambda: (
            doubling("let f0(n) = n\n", "let f{new}(n) = f{old}(n) + f{old}(-n)\n")
            + "rule r: require f60(x) > 0"
        ),
        "limit on their size",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LIMITS)
def test_limits_are_named(proviso, name):
    rules, words = LIMITS[name]
    assert words in refusal(proviso, rules())


def test_what_is_just_within_the_limits_works(proviso):
    nested = "(" * 200 + "x > 1" + ")" * 200
    chain = " or ".join(f"x == -{i}" for i in range(1, 5000))
    rules = HEAD + f"rule r: forbid a when {nested}\nrule s: forbid b when {chain}"
    assert masks(proviso, rules, "x\n2\n-4999\n0\n") == ["b", "a", "a|b"]


@pytest.mark.slow
def test_many_labels_rules_and_table_rows(proviso):
    proviso.write("labels.csv", "code,level\n" + "".join(f"c{i},{i}\n" for i in range(50_000)))
    proviso.write(
        "pairs.csv", "code,other\n" + "".join(f"c{i % 50_000},O{i}\n" for i in range(200_000))
    )
    rules = 'labels y from "labels.csv" input x: number input t: text\n'
    rules += 'table pairs from "pairs.csv" (code: label)\n'
    rules += "rule pairs: forbid when any p in pairs: p.code == label and p.other == t\n"
    rules += "rule levels: require label.level < 3\n"
    rules += "".join(f"rule r{i}: forbid c{i} when x == {i}\n" for i in range(5000))
    assert masks(proviso, rules, "x,t\n0,o150001\n2,none\n") == ["c2", "c0|c1"]


def test_an_order_beside_an_input_that_does_not_parse(proviso):
    said = refusal(proviso, HEAD + "input z:\nrule r: require label rises with x\n")
    assert "expected a type" in said


def test_of_two_columns_that_match_a_name_the_one_spelt_so_is_read(proviso):
    proviso.write("t.csv", "Max Dose,max_dose\n1,2\n")
    rules = HEAD + 'table t from "t.csv"\nrule r: forbid a when x in t.'
    assert masks(proviso, rules + "max_dose", "x\n1\n2\n") == ["a|b", "b"]
    assert masks(proviso, rules + "`Max Dose`", "x\n1\n2\n") == ["b", "a|b"]
    assert "could mean the column `Max Dose` or `max_dose`" in refusal(proviso, rules + "MAX_DOSE")


@pytest.mark.parametrize(
    ("table", "level"),
    [
        ("drug,dose\np,1\nq,2\n,\nDraft,\n", "error"),
        ("drug\np\nq\n\nDraft\n", "warning"),
        ("drug,dose\np,1\nq,\n\nr,\ns,2\n", None),
        ("drug,dose\n\np,1\n\nq,2\n\nr,\n", None),
        ("drug\np\n\nq\nr\n", None),
    ],
)
def test_one_word_under_a_table_is_never_read_in_silence(proviso, table, level):
    proviso.write("t.csv", table)
    proviso.write("d.csv", "x\np\n")
    lookup = 'labels y: a, b input x: text table t from "t.csv" rule r: forbid a when x in t.drug'
    for rules, said in (lookup, level), ('labels y from "t.csv"', level and "error"):
        arguments = "mask", proviso.write("r.req", rules), "d.csv", "--engine", "interpret"
        done = proviso(*arguments, status=2 * (said == "error"))
        assert (f"{said}: t.csv: row 3 follows an empty row" in done.stderr) == bool(said)
        assert said or "follows" not in done.stderr

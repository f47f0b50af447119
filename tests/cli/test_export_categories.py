"""`export`, where the rules and the model read one column in different ways. Data is synthetic."""

import itertools

import pytest
from harness import ROOT

from tests.cli.exported_host import assert_agrees

LABELS = ["give", "hold"]
HEAD = "labels y: give, hold\n"
NEWER = ("--rules", "new.req")
XGBOOST_VALUES = (
    '{"offsets": [0, 3, 6, 10], "values": [69, 108, 121, 85, 108, 109, 89, 111, 114, 107]}'
)


def import_trees(proviso, library, rules, *changes):
    text = (ROOT / "tests/fuzz/seeds/import" / library).read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    files = proviso.write("r.req", HEAD + rules), proviso.write("trees", text)
    proviso("import", *files, "--classes", "hold,give", "-o", "m.pvm")


def outcomes_by_site(proviso, sites, *options):
    """-2 is a bad row. Each site's probabilities are compared too."""
    lines = [f"20,1,{site}\n" for site in sites]
    names = [each["name"] for each in proviso.json("info", "m.pvm")["training"]["features"]]
    proviso.write("d.csv", ",".join(names) + "\n" + "".join(lines))
    return list(assert_agrees(proviso, "d.csv", LABELS, *options))


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_imported_values_in_another_order_with_one_more_and_one_less(proviso, library):
    rules = 'input site: one of york, Bonn, Ulm, "Köln" optional\nalias york: "Jorvik"\n'
    import_trees(proviso, library, rules + "rule r: forbid give when site == Ulm")
    found = outcomes_by_site(proviso, ["York", "jorvik", "Bonn", "Ulm", "Köln", "", "Ely"])
    assert min(found[:-1]) >= 0 and found[3] == 1 and found[-1] == -2
    said = proviso("export", "m.pvm", "-o", "m.c").stderr
    assert "never saw 2 declared values of `site`, such as `Bonn`; a row with one is scored" in said


@pytest.mark.parametrize(
    "declared, values, sites",
    [
        ('one of Ely, York alias York: "Köln"', '"Ely", "Köln", "York"', ["York", "Köln", "Ely"]),
        ("one of York, ely", '"Ely", "ELY", "York"', ["Ely", "ELY", "ely", "York"]),
        ("integer optional missing {-9}", "30, 4, 10", [4, 10, 30, 5, -9, "", 4.5]),
        ("bool optional", "true, false", ["true", "false", ""]),
    ],
)
def test_imported_values_that_the_rules_merge_or_give_a_type(proviso, declared, values, sites):
    changes = ('"Ely", "Köln", "York"', values), ("threshold=5", "threshold=2"), (":1:2", ":1")
    import_trees(proviso, "lightgbm", f"input site: {declared}", *changes)
    assert {0, 1} <= set(outcomes_by_site(proviso, sites))


@pytest.mark.parametrize("options, new", [((), -2), (("--unseen", "missing"), 1)])
def test_a_code_beyond_those_of_imported_trees(proviso, options, new):
    empty = '{"offsets": [], "values": []}'
    import_trees(proviso, "xgboost", "input site: one of 2, 1, 0, 9000", (XGBOOST_VALUES, empty))
    found = outcomes_by_site(proviso, [0, 1, 2, 9000], *options)
    assert min(found[:3]) >= 0 and found[3] == new


def train(proviso, rules, sites, *options):
    """The first of the sites gets `give`."""
    rows = itertools.product(enumerate(sites), range(60))
    lines = [f"{site},{n % 7},{LABELS[at > 0]}\n" for (at, site), n in rows]
    proviso.write("train.csv", "site,n,y\n" + "".join(lines))
    proviso.write("r.req", HEAD + rules)
    proviso("train", "r.req", "train.csv", "-o", "m.pvm", "--engine", "interpret", *options)


def under(proviso, declared, sites, *options, more=""):
    proviso.write("new.req", f"{HEAD}input site: {declared}\n{more}")
    proviso.write("d.csv", "site,n\n" + "".join(f"{site},3\n" for site in sites))
    return list(assert_agrees(proviso, "d.csv", LABELS, *NEWER, *options))


def test_newer_rules_declare_a_value_that_a_declared_column_lacked(proviso):
    feature = "feature site == Rye"
    train(proviso, f"input site: one of Ely, Rye\n{feature}", ["Ely", "Rye"])
    sites = ["Ely", "Rye", "Ulm"]
    assert under(proviso, "one of Ely, Rye, Ulm", sites, more=feature) == [0, 1, -2]
    said = proviso("predict", "m.pvm", "d.csv", *NEWER, status=2).stderr
    assert "`Ulm` is not one of Ely, Rye (as declared in training" in said


@pytest.mark.parametrize("declared", ["N: integer", 'n: integer from "N"', "Site: one of Rye, Ely"])
def test_a_header_in_another_case_is_still_one_member(proviso, declared):
    train(proviso, "", ["Ely", "Rye"])
    proviso.write("new.req", f"{HEAD}input {declared}")
    report = proviso.json("export", "m.pvm", "-o", "m.c", *NEWER)
    assert sorted(each["column"].lower() for each in report["columns"]) == ["n", "site"]


@pytest.mark.parametrize("more", ["", 'input kept: integer from "k"'])
def test_a_rule_moved_to_a_column_of_a_like_name_is_not_as_tight(proviso, more):
    lines = [f"{n % 7},{n % 5},{LABELS[n % 7 < 3]}\n" for n in range(100)]
    proviso.write("train.csv", "k,K,y\n" + "".join(lines))
    rules = HEAD + 'input x: integer from "{}"\nrule r: forbid give when x < 2\n'
    proviso.write("r.req", rules.format("k"))
    proviso("train", "r.req", "train.csv", "-o", "m.pvm", "--engine", "interpret")
    assert len(proviso.json("export", "m.pvm", "-o", "m.c")["columns"]) == 2
    proviso.write("new.req", rules.format("K") + more)
    assert "training forbade" in proviso("predict", "m.pvm", "train.csv", *NEWER, status=2).stderr
    assert "as tight" in proviso("export", "m.pvm", "-o", "m.c", *NEWER, status=2).stderr


def test_newer_rules_reorder_the_values(proviso):
    train(proviso, "input site: one of Ely, Rye", ["Ely", "Rye"])
    assert under(proviso, "one of Rye, Ely", ["Ely", "Rye", ""]) == [0, 1, -2]


@pytest.mark.parametrize(
    "seen, options, is_bad",
    [
        ("Ely Rye", (), True),
        ("Ely Rye", ("--unseen", "missing"), False),
        ("Ely Rye A B", (), False),
    ],
)
def test_newer_rules_declare_a_column_that_the_model_learnt(proviso, seen, options, is_bad):
    train(proviso, "", seen.split())
    found = under(proviso, "one of Ulm, RYE, Ely", ["Ely", "Rye", "Ulm"], *options)
    assert found[:2] == [0, 1] and (found[2] == -2) == is_bad


def test_newer_rules_list_the_values_of_a_number(proviso):
    train(proviso, "input site: integer in 1..9", [1, 8])
    assert under(proviso, "one of 8, 1, 10, many", [1, 8, 10, "many"]) == [0, 1, -2, -2]


def test_a_type_that_cannot_be_converted_is_named(proviso):
    train(proviso, "input site: date", ["2020-01-01", "2024-01-01"])
    proviso.write("new.req", HEAD + "input site: datetime")
    said = proviso("export", "m.pvm", "-o", "m.c", *NEWER, status=2).stderr
    assert "reads `site` as `date`" in said


@pytest.mark.parametrize(
    "declared, condition, cause",
    [
        ("0..9", "2 > n", None),
        ("0..9", "n < 4", None),
        ("0..9", "n < 2 or site == Rye", None),
        ("0..9", "n < 1", "`give` is newly allowed"),
        ("0..9", "n < 4 and site == Rye", "`give` is newly allowed"),
        ("-9..9", "n < 2 and n >= 0", "only the new rules accept some of its range"),
        ("0..9 optional", "n is known and n < 2", "only the new rules accept a missing value"),
    ],
)
def test_newer_rules_need_leave_only_where_predict_finds_them_looser(
    proviso, declared, condition, cause
):
    rules = "input site: one of Ely, Rye\ninput n: integer in {}\nrule r: forbid give when {}"
    train(proviso, rules.format("0..9", "n < 2"), ["Ely", "Rye"])
    proviso.write("new.req", HEAD + rules.format(declared, condition))
    rows = itertools.product(["Ely", "Rye"], [*range(-9, 10), ""])
    proviso.write("d.csv", "site,n\n" + "".join(f"{site},{n}\n" for site, n in rows))
    if cause:
        proviso("predict", "m.pvm", "d.csv", "--bad-rows", "skip", *NEWER, status=2)
        said = proviso("export", "m.pvm", "-o", "m.c", *NEWER, status=2).stderr
        assert cause in said and "--allow-looser" in said
    assert_agrees(proviso, "d.csv", LABELS, *NEWER, *(["--allow-looser"] if cause else []))

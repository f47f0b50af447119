"""`import`, on two small synthetic files. tests/heavy compares it with the libraries themselves."""

import itertools
import math

import numpy as np
import pytest
from harness import ROOT

FILES = {
    name: (ROOT / "tests/fuzz/seeds/import" / name).read_text() for name in ("lightgbm", "xgboost")
}
RULES = "labels y: give, hold\ninput age: number optional\nrule r: forbid give when age > 80\n"


def lightgbm(age, pain, site):
    if (age or 0) <= 30.500000000000004:
        leaf = -1 if site in ("Ely", "York") else 0.5
    else:
        leaf = 0.25 if pain is not None and pain <= 0.15000000000000002 else 1
    return 2 * (leaf + 0.125)


def xgboost(age, pain, site):
    if age is None or np.float32(age) < 31:
        leaf = -1 if site == "Ulm" else 0.5
    else:
        leaf = 0.25 if pain is not None and np.float32(pain) < np.float32(0.1) else 1
    return math.log(1 / 3) + leaf


def imported(proviso, text, *options, rules=RULES, classes="hold,give", status=0):
    files = proviso.write("r.req", rules), proviso.write("trees", text)
    return proviso("import", *files, "--classes", classes, "-o", "m.pvm", *options, status=status)


def around(number):
    return [math.nextafter(number, -math.inf), number, math.nextafter(number, math.inf)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("oracle", [lightgbm, xgboost])
def test_probabilities_at_every_edge(proviso, oracle, line_end):
    imported(
        proviso, "\ufeff" * (line_end != "\n") + FILES[oracle.__name__].replace("\n", line_end)
    )
    ages = [*around(30.500000000000004), *around(31 - 2**-20), None, 81]
    pains = [*around(0.15000000000000002), 0.1, 0.09999999, None]
    rows = list(itertools.product(ages, pains, ["Ely", "Köln", "Ulm", "York", None]))
    lines = [",".join("" if cell is None else str(cell) for cell in (*row, 1)) for row in rows]
    proviso.write("d.csv", "\n".join(["Age,pain now,site,other", *lines]))
    for row, found in zip(rows, proviso.rows("predict", "m.pvm", "d.csv", "--proba"), strict=True):
        expected = 0 if row[0] in (None, 81) else 1 / (1 + math.exp(-oracle(*row)))
        assert float(found["p_give"]) == pytest.approx(expected, abs=1e-6), row


def test_cuts_that_floats_cannot_keep_apart(proviso):
    text = FILES["lightgbm"].replace("split_feature=0 2 1", "split_feature=1 2 1")
    text = text.replace("30.500000000000004 0 0.15000000000000002", "1700000000.5 0 1700000001.5")
    imported(proviso, text)
    proviso.write(
        "d.csv", "age,pain_now,site\n" + "".join(f"1,170000000{n},Ely\n" for n in range(3))
    )
    shares = [float(row["p_give"]) for row in proviso.rows("predict", "m.pvm", "d.csv", "--proba")]
    assert shares == pytest.approx(
        [1 / (1 + math.exp(-2 * x - 0.25)) for x in (-1, 0.25, 1)], abs=1e-6
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("lightgbm", "is_linear=0", "is_linear=1", "linear leaves"),
        ("lightgbm", "binary sigmoid:2", "regression", "`regression`, so it is no classifier"),
        ("lightgbm", "binary sigmoid:2", "multiclassova num_class:3", "do not add up to 1"),
        ("lightgbm", "leaf_value=-1 ", "leaf_value=", "`leaf_value` is missing or wrong in Tree=0"),
        ("lightgbm", "left_child=1 -1", "left_child=1 0", "make no tree"),
        ("lightgbm", "split_feature=0 2 1", "split_feature=0 2 3", "`split_feature`"),
        ("lightgbm", "tree_sizes=1 1", "tree_sizes=1 1 1", "trees are missing"),
        ("lightgbm", '"York"]]', '"York"], [1]]', "ordered pandas category"),
        ("lightgbm", "tree\nversion", "\x80\x04", "no file of trees"),
        ("xgboost", '{"version"', '{L"version"', "UBJSON"),
        ("xgboost", '"name": "gbtree"', '"name": "gblinear"', "gblinear"),
        ("xgboost", "binary:logistic", "reg:squarederror", "no probabilities of classes"),
        ("xgboost", '"num_target": "1"', '"num_target": "2"', "several targets"),
        ("xgboost", "[1, 3, 5,", "[1, 3, 3,", "make no tree"),
        ("xgboost", '"default_left": [1, ', '"default_left": [', "`default_left`"),
        ("xgboost", "85, 108, 109", "85, -61, -74", "not ASCII"),
        ("xgboost", '"learner"', '"tree_info"', "not as a dump"),
    ],
)
def test_what_cannot_be_imported_is_named(proviso, name, old, new, message):
    assert old in FILES[name]
    assert message in imported(proviso, FILES[name].replace(old, new), status=2).stderr
    assert not (proviso.folder / "m.pvm").exists()


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_off_is_refused(proviso, name):
    for size in range(0, len(FILES[name]) - 2, 67):
        assert "trees" in imported(proviso, FILES[name][:size], status=2).stderr


@pytest.mark.parametrize(
    ("more", "classes", "message"),
    [
        ("", "give", "has 2 classes"),
        ("", "give,keep", "`keep`: that is no label"),
        ("", "give,GIVE", "twice"),
        ("hide Site", "hold,give", "reads `site`, which the rules keep from every model"),
        ("input pain_now: one of low, high", "hold,give", "takes `pain_now` for a number"),
    ],
)
def test_the_trees_must_fit_the_rules(proviso, more, classes, message):
    done = imported(proviso, FILES["lightgbm"], rules=RULES + more, classes=classes, status=2)
    assert message in done.stderr


def test_the_file_is_not_replaced_and_an_expect_is_measured_but_not_promised(proviso):
    rules = RULES + "rule few: expect share(label == give) <= 10%"
    assert "not trained for" in imported(proviso, FILES["xgboost"], rules=rules).stderr
    proviso("import", "r.req", "trees", "--classes", "hold,give", "-o", "trees", status=2)
    proviso.write("d.csv", "age,pain now,site,y\n" + "40,1,Ely,hold\n41,0,Ulm,hold\n" * 20)
    assert "--allow-unmet" in proviso("predict", "m.pvm", "d.csv", status=2).stderr
    assert proviso.json("eval", "m.pvm", "d.csv")["expectations"][0]["value"] == 0
    found = proviso.json("certify", "m.pvm", "d.csv", "--report", "c.html")
    assert (found["rows"], found["held_out"]) == (40, None)
    assert "never saw these rows" in (proviso.folder / "c.html").read_text()
    assert proviso.json("info", "m.pvm")["training"]["imported_from"] == "XGBoost"


def test_batch_rules_and_labels_that_the_trees_lack(proviso):
    rules = "labels y: refer, give, hold\nrule few: require count(label != refer) <= 2"
    imported(proviso, FILES["lightgbm"], "--features", "a,b,c", "--rounds", 1, rules=rules)
    proviso.write("d.csv", "a,b,c\n40,1,Ely\n1,0,Köln\n40,0,Ely\n")
    labels = [row["prediction"] for row in proviso.rows("predict", "m.pvm", "d.csv")]
    assert labels == ["give", "give", "refer"]


def test_under_costs_the_classes_are_the_truths(proviso):
    rules = "labels y: give, hold, ask\ntruth well: no, yes, never\n"
    rules += "rule c: cost 3 when label == give and truth == no\n"
    rules += (
        "rule d: cost 1 when label == hold and truth == yes\nrule e: cost 0.55 when label == ask"
    )
    imported(proviso, FILES["lightgbm"], rules=rules, classes="no,yes")
    rows = [(20, 0.1, "Ely"), (20, 0.1, "Ulm"), (40, 0.1, "Ely"), (40, 0.9, "Ely")]
    proviso.write(
        "d.csv", "Age,pain now,site,other\n" + "".join(f"{a},{p},{s},1\n" for a, p, s in rows)
    )
    well = [1 / (1 + math.exp(-lightgbm(*row))) for row in rows]
    cheapest = [min((3 * (1 - p), "give"), (p, "hold"), (0.55, "ask"))[1] for p in well]
    found = proviso.rows("predict", "m.pvm", "d.csv", "--engine", "interpret")
    assert [row["prediction"] for row in found] == cheapest and len(set(cheapest)) == 3


def test_nothing_is_said_of_gaps_in_data_that_was_never_seen(proviso):
    rules = "labels y: give, hold\ninput a: number"
    said = imported(proviso, FILES["lightgbm"], "--features", "a,b,c", rules=rules).stderr
    assert "The model reads 3 columns" in said and "gaps" not in said

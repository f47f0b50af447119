"""Training: the optimum that it reaches, the features that it takes, and what it says."""

import numpy as np
import pytest
from harness import ROOT

from tests.cli import clinic
from tests.cli.linear_oracle import (
    linear_weights,
    logistic_optimum,
    one_hot,
    standardise,
    svm_optimum,
    with_constant,
)

INTERPRET = ("--engine", "interpret")
LABELS = "labels y: a, b, c, d\n"
RULES = (
    LABELS
    + """input u: number
input site: one of north, south, west
rule cold: forbid a when u < -0.5
rule southern "Only these": allow only b, c when site == south
rule hot: forbid c, d when u > 1
"""
)


def train(proviso, *options, rules="r.req", data="d.csv"):
    return proviso.json("train", rules, data, "-o", "m.pvm", *INTERPRET, *options)


def table(**columns):
    lines = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def set_up(proviso, rows, contradictions=0, weighed=False):
    """Writes synthetic data, and returns its features, masks, labels and weights."""
    random = np.random.default_rng(rows)
    u, v = random.normal(size=(2, rows)).round(3)
    site = random.choice(["north", "south", "west"], rows)
    allowed = np.ones((rows, 4), bool)
    allowed[u < -0.5, 0] = False
    allowed[site == "south"] &= [False, True, True, False]
    allowed[u > 1, 2:] = False
    scores = np.outer(v, [1, 0, -1, 0.5]) + random.gumbel(size=(rows, 4))
    truth = np.where(allowed, scores, -99).argmax(axis=1)
    truth[np.flatnonzero(site == "south")[:contradictions]] = 3
    weights = random.integers(0, 4, rows) / 2
    proviso.write("r.req", RULES)
    proviso.write("d.csv", table(u=u, v=v, site=site, w=weights, y=np.array([*"abcd"])[truth]))
    numbers = np.column_stack([u, v])
    counted = numbers[weights > 0] if weighed else numbers
    scaled = (numbers - counted.mean(axis=0)) / counted.std(axis=0)
    features = np.column_stack([scaled, one_hot(site)])
    return features, allowed, truth, weights


def probabilities(proviso, data="d.csv"):
    rows = proviso.rows("predict", "m.pvm", data, "--proba", *INTERPRET)
    return np.array([[float(row[key]) for key in row if key.startswith("p_")] for row in rows])


@pytest.mark.parametrize("verifier", ["learning", "inference"])
def test_logistic_matches_an_independent_solver(proviso, verifier):
    features, allowed, truth, weights = set_up(proviso, 300, contradictions=3, weighed=True)
    report = train(proviso, "--verifier", verifier, "--c", 2.5, "--weight", "w")
    seen = allowed if verifier == "learning" else np.ones_like(allowed)
    optimum, expected = logistic_optimum(features, seen, truth, 2.5, weights)
    assert report["converged"]
    assert report["objective"] == pytest.approx(optimum, rel=1e-7)
    assert report["rows_determined"] == (allowed.sum(axis=1) == 1).sum() > 0
    assert report["rows_contradicted"] == report["contradicted_by_rule"]["southern"] == 3
    expected = expected * allowed / (expected * allowed).sum(axis=1, keepdims=True)
    assert probabilities(proviso) == pytest.approx(expected, abs=1e-3)


def test_svm_matches_an_independent_solver_under_masks(proviso):
    features, allowed, truth, weights = set_up(proviso, 50, weighed=True)
    report = train(proviso, "--learner", "svm", "--c", 3, "--weight", "w")
    assert report["converged"]
    optimum = svm_optimum(features, allowed, truth, 3, weights)
    assert report["objective"] == pytest.approx(optimum, rel=2e-5)


def test_each_kind_of_column_is_encoded_as_documented(proviso):
    random, rows = np.random.default_rng(5), 120
    dose = np.where(random.random(rows) < 0.2, np.nan, random.normal(50, 9, rows).round(1))
    day = np.datetime64("2026-01-01") + random.integers(0, 300, rows)
    vector = random.normal(size=(rows, 2)).round(2)
    town = random.choice(["Oslo", " oslo", "Bergen", "", "NA"], rows)
    flag = random.choice(["yes", "no"], rows)
    words = random.choice(["red", "Red", "sky", "sea", "!"], (rows, 3))
    items = random.choice(["red sky", "sea", "salt"], (rows, 2))
    truth = random.integers(0, 4, rows)
    proviso.write(
        "r.req",
        LABELS + "input flag: bool\ninput note: text\ninput tags: list\ninput v: vector(2)\n"
        "hide secret\n",
    )
    proviso.write(
        "d.csv",
        table(
            dose=["" if np.isnan(number) else number for number in dose],
            day=day,
            v0=vector[:, 0],
            v1=vector[:, 1],
            same=[0.1] * rows,
            town=town,
            flag=flag,
            note=[" ".join(row) for row in words],
            tags=["; ".join(row) for row in items],
            secret=truth,
            y=np.array([*"abcd"])[truth],
        ),
    )
    features = np.column_stack(
        [
            standardise(np.column_stack([dose, day.astype(float), vector, np.zeros(rows)])),
            np.isnan(dose),
            one_hot([cell.replace("NA", "").strip().lower() for cell in town]),
            one_hot(flag),
            one_hot(np.char.lower(words).ravel()).reshape(rows, 3, -1).sum(axis=1),
            one_hot(items.ravel()).reshape(rows, 2, -1).sum(axis=1),
        ]
    )
    report = train(proviso)
    optimum, expected = logistic_optimum(features, np.ones((rows, 4), bool), truth)
    assert sum(column["features"] for column in report["features"]) == features.shape[1]
    assert report["objective"] == pytest.approx(optimum, rel=1e-7)
    assert probabilities(proviso) == pytest.approx(expected, abs=1e-3)


def test_features_and_no_scale(proviso):
    _, allowed, truth, _ = set_up(proviso, 100)
    v = np.loadtxt(proviso.folder / "d.csv", delimiter=",", skiprows=1, usecols=1)
    report = train(proviso, "--features", "V", "--no-scale")
    assert [column["name"] for column in report["features"]] == ["v"]
    assert report["objective"] == pytest.approx(logistic_optimum(v, allowed, truth)[0], rel=1e-7)


def test_what_training_never_saw_adds_nothing_to_a_score(proviso):
    proviso.write("r.req", "labels y: a, b\ninput note: text\n")
    proviso.write("d.csv", "n,town,note,y\n1,x,up,a\n2,x,up,a\n3,z,down,b\n6,z,up,b\n")
    proviso.write("new.csv", "note,town,n\nsideways,elsewhere,\n")
    train(proviso)
    intercepts = np.exp(linear_weights((proviso.folder / "m.pvm").read_bytes(), 2)[-1])
    assert probabilities(proviso, "new.csv")[0] == pytest.approx(
        intercepts / intercepts.sum(), abs=1e-5
    )


def test_a_column_of_many_values_is_text(proviso):
    proviso.write("r.req", "labels y: a, b\n")
    rows = range(1001)
    columns = {"few": [f"k{i % 1000}" for i in rows], "many": [f"k {i}" for i in rows]}
    proviso.write("d.csv", table(**columns, y=["ab"[i % 2] for i in rows]))
    taken = [(column["type"], column["features"]) for column in train(proviso)["features"]]
    assert taken == [("category", 1000), ("text", 1002)]


def test_the_record_holds_the_numbers_for_the_bounds(proviso):
    features, allowed, truth, _ = set_up(proviso, 200, contradictions=2)
    report = train(proviso, "--features", "u,v,site")
    matrix = linear_weights((proviso.folder / "m.pvm").read_bytes(), 4).astype(float)
    scores = np.where(allowed, with_constant(features) @ matrix, -np.inf)
    own = scores[np.arange(200), truth]
    margins = own - np.where(np.eye(4, dtype=bool)[truth], -np.inf, scores).max(axis=1)
    losses = [np.clip(1 - margins / rho, 0, 1).mean() for rho in report["margins"]["rho"]]
    assert report["margins"]["loss"] == pytest.approx(losses, abs=1e-5)
    assert report["errors"] == (margins <= 0).sum()
    assert report["weight_norm"] == pytest.approx(np.linalg.norm(matrix, axis=0).max())
    longest = np.linalg.norm(with_constant(features), axis=1).max()
    assert report["feature_norm"] == pytest.approx(longest) and report["feature_norm_assumed"]
    declared = train(proviso, "--features", "site")
    assert declared["feature_norm"] == pytest.approx(2**0.5)
    assert not declared["feature_norm_assumed"]


def test_warnings(proviso):
    rows = range(60)
    proviso.write("r.req", LABELS + 'input u: number\nrule big "Too big": forbid a when u > 57\n')
    proviso.write(
        "d.csv",
        table(
            u=[58 if i == 9 else i % 7 for i in rows],
            case_no=[1000 + i for i in rows],
            outcome=[f"was {i % 3}" for i in rows],
            y=["" if i == 0 else "abc"[i % 3] for i in rows],
        ),
    )
    said = proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--rounds", 3, *INTERPRET).stderr
    for words in [
        "--rounds is for trees and boost",
        "skipped 1 row with no recorded label",
        'big "Too big": 1 row (the first is row 10)',
        "label `d` is allowed but never recorded",
        "`case_no` looks like an id",
        "`outcome` gives the label away",
        "Took 4 features from 2 columns",
    ]:
        assert words in said
    assert "`u`" not in said


@pytest.mark.parametrize(
    ("rules", "data", "options", "words"),
    [
        (
            "hide sexx",
            "sex,y\nf,a\n",
            [],
            "no column `sexx`, which `hide` names; did you mean `sex`",
        ),
        ("hide sex", "sex,y\nf,a\n", ["--features", "sex"], "the rules hide it"),
        ("", "x,y\n1,a\n", ["--features", "y"], "it is the label"),
        ("", "x,y\n1,a\n", ["--features", "z"], "no column `z`"),
        ("", "x,y\n1,a\n-1,b\n", ["--weight", "x"], "row 2"),
        ("", "x,y\n1,a\n,b\n", ["--weight", "x"], "row 2"),
        ("", "x,y\n0,a\n0,b\n", ["--weight", "x"], "every labelled row has weight 0"),
        ("", "x,y\n1,\n", [], "no row with a label in `y`"),
        ("", "x,y\n", [], "d.csv"),
        ("", "x,z\n1,a\n", [], "`y`"),
        ("", "x,y\n1,a\n2,e\n", [], "row 2"),
        ("", "x,y\n1,a\n", ["--c", "0"], "--c"),
        ("", "x,y\n1,a\n", ["--hidden", "8,x"], "--hidden takes whole numbers"),
        ("", "x,y\n1,a\n", ["--compare", "absent.csv"], "absent.csv"),
    ],
)
def test_refusals_leave_no_model(proviso, rules, data, options, words):
    proviso.write("r.req", LABELS + rules)
    proviso.write("d.csv", data)
    done = proviso("train", "r.req", "d.csv", "-o", "m.pvm", *options, *INTERPRET, status=2)
    assert words in done.stderr
    assert not (proviso.folder / "m.pvm").exists()


@pytest.mark.parametrize("wrong", [np.nan, np.inf, 1.0000001, -0.1])
def test_one_wrong_number_in_a_float32_array_is_found(proviso, wrong):
    proviso.write("r.req", "labels y: 0, 1\ninput x: vector(37) in 0..1\n")
    numbers = np.random.default_rng(0).random((40, 37), np.float32)
    numbers[20, 13] = wrong
    np.save(proviso.folder / "x.npy", numbers)
    np.save(proviso.folder / "y.npy", np.arange(40) % 2)
    done = proviso("train", "r.req", "x=x.npy", "y=y.npy", "-o", "m.pvm", *INTERPRET, status=2)
    assert "row 21" in done.stderr


def test_skipped_rows_shape_nothing(proviso):
    set_up(proviso, 80)
    clean = train(proviso)
    with open(proviso.folder / "d.csv", "a") as file:
        file.write("oops,1000,north,7,a\n")
    skipping = train(proviso, "--bad-rows", "skip")
    assert (skipping["rows"], skipping["rows_bad"]) == (81, 1)
    assert skipping["objective"] == clean["objective"]
    assert skipping["data_fingerprint"] == clean["data_fingerprint"]


def test_compare_agrees_with_separate_runs(proviso):
    clinic.set_up(proviso, train=False)
    proviso.write("test.csv", clinic.as_csv(clinic.patients(300, seed=2)))
    files = {"rules": "clinic.req", "data": "clinic.csv"}
    none, inference, learning = train(proviso, "--compare", "test.csv", **files)["comparison"]
    through = proviso.json("eval", "m.pvm", "test.csv", *INTERPRET)
    train(proviso, "--verifier", "inference", **files)
    plain = proviso.json("eval", "m.pvm", "test.csv", *INTERPRET)
    assert none["accuracy"] == plain["accuracy_without_rules"]
    assert none["breaches"] == plain["breaches_without_rules"] > 0
    assert (inference["accuracy"], inference["breaches"]) == (plain["accuracy"], 0)
    assert (learning["accuracy"], learning["breaches"]) == (through["accuracy"], 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "test", "objectives", "accuracies"),
    [
        ("car", "test.csv", (157.87, 318.03), [91.70, 93.05, 93.44]),
        ("covertype", "test.csv.gz", (10595.53, 10644.95), [59.51, 59.51, 59.49]),
        ("letter", "test.csv", (13621.72, 13621.72), [77.30] * 3),
    ],
)
def test_known_optima(proviso, data, name, test, objectives, accuracies):
    files = {"rules": ROOT / f"examples/{name}/{name}.req", "data": data(f"{name}/train.csv")}
    through = train(proviso, "--compare", data(f"{name}/{test}"), **files)
    plain = train(proviso, "--verifier", "inference", **files)
    assert (through["objective"], plain["objective"]) == pytest.approx(objectives, abs=0.01)
    measured = [100 * entry["accuracy"] for entry in through["comparison"]]
    assert measured == pytest.approx(accuracies, abs=0.03)


@pytest.mark.exhaustive
def test_logistic_learns_intents_from_text(proviso, data):
    train(
        proviso, rules=ROOT / "examples/banking77/banking77.req", data=data("banking77/train.csv")
    )
    assert proviso.json("eval", "m.pvm", data("banking77/test.csv"))["accuracy"] >= 0.9

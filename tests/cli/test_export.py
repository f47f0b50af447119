"""`export`: the C that it writes is built and run. All data but the public sets is synthetic."""

import math
import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from harness import ROOT
from random_rules import INPUTS, Program

from tests.cli.exported_host import STRICT, assert_agrees, run_exported

LABELS = ["approve", "review", "decline"]
RULES = """
labels loan from "loans.csv" (least_age: integer)
fallback ask
table towns from "towns.csv" (town: text, risk: number optional, county: text optional)
input age: integer in 18..99
input debt: number optional missing {-999}
input home: one of own, rent, "with parents" optional
input town: one of Ely, Rye, York
input joint: bool optional
input opened: date
input spend: vector(3) optional
alias rent: "tenant"

rule young: require age >= label.least_age
rule cap: forbid approve when debt > 80 or max(spend) > 2
rule new: forbid approve when year(opened) == 2024 and weekday(opened) > 5 unless joint
rule risky: forbid review when any t in towns: t.town == town and t.risk * age > 150
rule kent: forbid decline when count(t in towns: t.county == "kent" and t.risk > age / 30) == 1
rule spelt: forbid decline when town matches /^R/ and age > 90
"""
PEOPLE = 600


def draw(seed, rows=PEOPLE):
    random = np.random.default_rng(seed)

    def gaps(cells):
        return pd.Series(cells, dtype=object).mask(random.random(rows) < 0.1)

    frame = pd.DataFrame(
        {
            "age": random.integers(18, 100, rows),
            "debt": gaps(random.choice([-999, *random.uniform(0, 100, 30).round(1)], rows)),
            "home": gaps(random.choice(["own", "RENT", "tenant", "with parents"], rows)),
            "town": random.choice(["Ely", "Rye", "York"], rows),
            "joint": gaps(random.random(rows) < 0.5),
            "opened": np.datetime64("2023-12-01") + random.integers(0, 90, rows),
            **{f"spend_{i}": gaps(random.normal(size=rows).round(2)) for i in range(3)},
            "Job title": gaps([f"Job number {n}" for n in random.zipf(1.6, rows) % 40]),
            "wild": np.where(np.arange(rows) == 5, 1e12, random.normal(size=rows).round(3)),
            "sex": random.choice(["f", "m"], rows),
        }
    )
    merit = frame.age / 40 + frame.wild.clip(-3, 3) + frame.debt.isna() + (frame.home == "own")
    merit += frame["Job title"].str[-1].isin(list("135")) + frame.spend_1.isna()
    merit += (frame.sex == "m") + random.normal(size=rows) / 2
    frame["loan"] = np.array(LABELS)[np.digitize(merit, [2.3, 3.5])]
    return frame.assign(repaid=np.where(merit < 3, "yes", "no"))


def train(proviso, rules, *options, hidden="sex, repaid"):
    proviso.write("loans.csv", "loan,least_age\napprove,21\nreview,18\ndecline,19\n")
    proviso.write(
        "towns.csv", "town,risk,county\nely,1,Cambs\nRye,2,Kent\nRye,1,Kent\nYork,,Yorks\n"
    )
    proviso.write("r.req", f"{rules}\nhide {hidden}\n")
    draw(0).to_csv(proviso.folder / "train.csv", index=False)
    test = draw(1).astype({"age": float})
    test.loc[:3, "age"] = [17, 100, 30.5, math.nan]
    test.loc[4, "home"], test.loc[5, "town"] = "boat", None
    test.loc[6:8, "Job title"] = "astronaut"
    test.to_csv(proviso.folder / "test.csv", index=False)
    proviso("train", "r.req", "train.csv", "-o", "m.pvm", "--engine", "interpret", *options)


@pytest.mark.parametrize(
    "options",
    [
        "logistic",
        "svm",
        "trees --rounds 12 --leaves 6",
        "trees --rounds 3 --leaves 300",
        "boost --rounds 40",
        "mlp --epochs 5 --hidden 9,5",
    ],
)
def test_each_learner_gives_the_labels_of_predict(proviso, options):
    features = "feature age / (1 + abs(debt)), month(opened) == 1"
    train(proviso, RULES + features, "--learner", *options.split())
    outcomes = assert_agrees(proviso, "test.csv", LABELS)
    assert set(outcomes) == {-2, -1, 0, 1, 2} and (outcomes[:6] == -2).all()


@pytest.mark.parametrize("learner", ["logistic", "trees --rounds 10"])
def test_an_order(proviso, learner):
    rules = f"labels loan: {', '.join(LABELS)}\ninput wild: number\n"
    train(proviso, rules + "rule r: require label rises with wild", "--learner", *learner.split())
    assert len(set(assert_agrees(proviso, "test.csv", LABELS))) >= 3


COSTS = """
labels loan: approve, review, decline
truth repaid: no, yes
input age: integer in 18..99
input wild: number optional
input sex: one of f, m
rule loss:
  cost age / 20 when label == approve and truth == no
  cost 1 when label == decline and truth == yes
  cost 0.45 when label == review
rule busy: avoid review when age > 80
rule young: forbid approve when age < 25
"""


@pytest.mark.parametrize("more", ["", "rule r: expect gap(share(label == decline) by sex) <= 2%"])
def test_costs_avoids_and_a_correction(proviso, more):
    train(proviso, COSTS + more, "--expect-on", "training", hidden="sex")
    assert set(assert_agrees(proviso, "test.csv", LABELS)) == {-2, 0, 1, 2}


def test_tighter_rules_may_reorder_the_labels(proviso):
    head = "input age: integer\nhide sex, repaid\nrule r: forbid approve when age < "
    train(
        proviso,
        f"labels loan: {', '.join(LABELS)}\n{head}30",
        "--learner",
        "trees",
        "--rounds",
        5,
        hidden="wild",
    )
    proviso.write("new.req", f"labels loan: {', '.join(LABELS[::-1])}\nhide wild\n{head}50")
    newer = ("--rules", "new.req", "--unseen", "missing")
    assert_agrees(proviso, "test.csv", LABELS[::-1], *newer)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_imported_trees_on_each_side_of_their_thresholds(proviso, library):
    proviso.write("r.req", "labels y: give, hold")
    trees = ROOT / "tests/fuzz/seeds/import" / library
    proviso("import", "r.req", trees, "--classes", "hold,give", "-o", "m.pvm")
    edges = [30.500000000000004, 31 - 2**-20, 0.15000000000000002, 0.1, 0.09999999776482582, 0]
    near = [math.nextafter(x, to) for x in edges for to in (-1, x, 99)] + [math.nan]
    grid = pd.MultiIndex.from_product([near, near, ["Ely", "Bonn", "Ulm", "York", None], [1]])
    names = [each["name"] for each in proviso.json("info", "m.pvm")["training"]["features"]]
    grid.to_frame().iloc[:, : len(names)].to_csv(
        proviso.folder / "d.csv", index=False, header=names
    )
    assert assert_agrees(proviso, "d.csv", ["give", "hold"]).min() >= 0


def test_a_category_spelt_another_way_is_read_as_predict_does_or_not_at_all(proviso):
    proviso.write("r.req", "labels y: a, b")
    seen = {"1": "a", "2": "b", "3+": "b", "07": "a", "rare": "a"}
    lines = [f"{mix},{str(y == 'a').lower()},{y}\n" for mix, y in seen.items()]
    proviso.write("d.csv", "mix,st_mtime,y\n" + "".join(lines[:4] * 9 + lines[4:]))
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret")
    proviso.write(
        "same.csv", "mix,st_mtime\n7,yes\n07,0\nRARE,TRUE\n8,no\nnew,1\n" + "1,true\n" * 60
    )
    assert assert_agrees(proviso, "same.csv", "ab").min() == 0
    assert "st_mtime_;" in (proviso.folder / "model.h").read_text()
    unclear = pd.DataFrame({"mix": ["1.0", "01", "NA", " 2", "É"], "st_mtime": "true"})
    assert (next(run_exported(proviso, unclear))[:, 0] == -2).all()


def test_random_rules_allow_what_the_oracle_does(proviso):
    """PROVISO_PROGRAMS=500 runs that many."""
    types = {name: INPUTS[name] for name in INPUTS if name not in ("word", "tags")}
    for seed in range(int(os.environ.get("PROVISO_PROGRAMS", "8"))):
        program = Program(seed, types)
        program.tests = []
        program.write(proviso)
        rows = pd.read_csv(proviso.folder / "rows.csv", dtype=str, keep_default_na=False)
        rows.assign(tree=np.resize(program.labels, len(rows))).to_csv(
            proviso.folder / "d.csv", index=False
        )
        quick = ("--verifier", "inference", "--features", "one", "--engine", "interpret")
        proviso("train", "rules.req", "d.csv", "-o", "m.pvm", *quick)
        (found,) = run_exported(proviso, rows)
        allowed = [[program.labels[k] for k in np.flatnonzero(row)] for row in found[:, 1:]]
        assert allowed == [*map(program.allowed, program.rows)], program.source()


HOSTILE = r"""
labels y: "<=50K", ">50K", "*/ #include <x> ??/", "count", "é\"\\"
input int: number from "x); evil(); /*"
input home: one of "a b", "a-b", "日本", "中国"
input NAN: bool
rule r "*/ evil": forbid "count" when int > 1 and home == "日本"
"""
PAIR = r"""
#include <stdio.h>
#include "a-1.h"
#include "b.h"
int main(void) {
    a_1_row one = {2, A_1_HOME_A_B_2, 1};
    b_row other = {NAN, B_HOME_A_B, 0};
    one.int_ = one.NAN_;
    printf("%d %d %d %s %s", a_1_predict(&one, NULL), b_predict(&other, NULL), B_LABEL_COUNT,
           a_1_labels[A_1_LABEL_GT_50K], b_labels[4]);
    return b_home_code("中国") != 3 || b_home_code("boat") != B_UNREADABLE || b_fallback;
}
"""


def test_names_stay_data_and_two_files_link_with_only_libm(proviso):
    proviso.write("r.req", HOSTILE)
    proviso.write("d.csv", "x); evil(); /*,home,NAN,y\n" + "1,a-b,1,>50K\n0,a b,0,<=50K\n" * 9)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret")
    for name in "a-1", "b":
        proviso("export", "m.pvm", "-o", f"{name}.c")
    proviso.write("pair.c", PAIR)

    def run(*command):
        return subprocess.check_output(command, cwd=proviso.folder, text=True)

    run("cc", *STRICT, "-c", "a-1.c", "b.c", "pair.c")
    run("cc", "a-1.o", "b.o", "pair.o", "-lm", "-o", "pair")
    assert run("./pair") == '1 -2 5 >50K é"\\'
    symbols = [line.split()[-2:] for line in run("nm", "b.o").splitlines()]
    assert {name for kind, name in symbols if kind == "U"} <= {"exp", "__stack_chk_fail"}
    assert all(name.startswith("b_") for kind, name in symbols if kind in "TDR")
    assert not [name for kind, name in symbols if kind in "bB"]


@pytest.mark.parametrize(
    "rules, options, words",
    [
        ("input note: text", (), "`note`, which is text"),
        ("input note: list", (), "`note`, which is a list"),
        (
            'input note: text hide note rule r: forbid a when note == "x"',
            (),
            "rule `r` reads `note`",
        ),
        ("input note: one of hot, cold feature prefix(note, 1)", (), "remove that `feature`"),
        ("hide note rule quota: require count(label == a) <= 5", (), "rule `quota` is a batch"),
        ("hide note input p: image(2, 2)", ("--learner", "cnn", "--epochs", 1), "`cnn`"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(proviso, rules, options, words):
    proviso.write("r.req", "labels y: a, b\n" + rules)
    proviso.write("d.csv", "note,p_0,p_1,p_2,p_3,y\n" + "hot,0,1,0,1,a\ncold,1,0,1,0,b\n" * 3)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret", *options)
    assert words in proviso("export", "m.pvm", "-o", "out.c", status=2).stderr
    assert not list(proviso.folder.glob("*out*"))


def test_no_spelling_of_a_learnt_value_passes_for_an_unseen_one(proviso):
    proviso.write("r.req", "labels y: a, b")
    proviso.write("d.csv", "road,y\n" + "Straße,a\nhigh  way,b\nlow way,a\n" * 20)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret")
    proviso("export", "m.pvm", "-o", "m.c")
    texts = "strasse", "high way", "low  way"
    tests = " || ".join(f'm_road_code("{text}") == M_UNSEEN' for text in texts)
    host = (
        f'#include "m.c"\nint main(void) {{ return {tests} || m_road_code("lane") != M_UNSEEN; }}'
    )
    subprocess.run(["cc", proviso.write("host.c", host), "-lm"], cwd=proviso.folder, check=True)
    assert subprocess.run(["./a.out"], cwd=proviso.folder).returncode == 0


def test_only_an_exported_header_is_replaced(proviso):
    proviso.write("r.req", "labels y: a, b")
    proviso.write("d.csv", "x,y\n1,a\n2,b\n")
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret")
    own = proviso.write("main.h", "int mine;")
    for name, words in ("main.c", "not exported"), ("m.txt", "NAME.c"), ('a"b.c', "ASCII"):
        assert words in proviso("export", "m.pvm", "-o", name, status=2).stderr
    assert own.read_text() == "int mine;" and not list(proviso.folder.glob("*.c"))
    for _ in range(2):
        proviso("export", "m.pvm", "-o", "m.c")


PUBLIC = {
    "adult": ("train.csv.gz", 'labels income: "<=50K", ">50K"', "trees --rounds 60"),
    "thyroid": (
        "train.csv",
        "labels diagnosis: primary_hypothyroid, compensated_hypothyroid, normal",
        "mlp --epochs 5 --hidden 32,16",
    ),
    "credit_default": ("train.csv", "labels defaulted: no, yes", "logistic"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC)
def test_every_test_row_of_a_public_set_on_each_toolchain(proviso, data, name):
    file, head, learner = PUBLIC[name]
    labels = head.split(": ")[1].replace('"', "").split(", ")
    proviso.write("r.req", f'{head}\ninput age: number\nrule r: forbid "{labels[1]}" when age < 25')
    options = ("--engine", "interpret", "--learner", *learner.split())
    proviso("train", "r.req", data(f"{name}/{file}"), "-o", "m.pvm", *options)
    toolchains = ("gcc", "clang", "aarch64")
    assert (
        assert_agrees(proviso, data(f"{name}/test.csv"), labels, toolchains=toolchains).min() == 0
    )

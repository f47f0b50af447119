"""The model file, and what holds for a model of every learner."""

import struct

import numpy as np
import pytest
from harness import ROOT

from tests.cli import clinic
from tests.cli.linear_oracle import assemble, sections

INTERPRET = ("--engine", "interpret")
FIXTURES = ROOT / "tests/fixtures/format1/first"
LEARNERS = {
    "logistic": [],
    "svm": [],
    "boost": ["--rounds", 6, "--depth", 2],
    "mlp": ["--epochs", 30, "--hidden", 6, "--minibatch", 20],
    "cnn": ["--epochs", 30, "--hidden", 6, "--channels", 2, "--minibatch", 20],
}
RULES = clinic.RULES + "input scan: image(4, 4) in 0..9\ninput note: text optional\n"


def patients(count, seed):
    """Synthetic, with a column of each kind."""
    random = np.random.default_rng(seed)
    return [
        {
            **row,
            "ward": random.choice(["east", "west", ""]),
            "note": random.choice(["slept well", "in pain again!", ""]),
            **{f"scan{i}": pixel for i, pixel in enumerate(random.integers(0, 10, 16))},
        }
        for row in clinic.patients(count, seed)
    ]


def train(proviso, learner, *options, rows=300):
    proviso.write("clinic.req", RULES)
    proviso.write("clinic.csv", clinic.as_csv(patients(rows, 1)))
    command = ["train", "clinic.req", "clinic.csv", "-o", "m.pvm", "--learner", learner]
    report = proviso.json(*command, *LEARNERS[learner], *options, *INTERPRET)
    return report, (proviso.folder / "m.pvm").read_bytes()


def assert_obeyed(proviso, model, rows, *options):
    proviso.write("new.csv", clinic.as_csv(rows))
    outputs = proviso.rows("predict", model, "new.csv", *options, *INTERPRET)
    for row, output in zip(rows, outputs, strict=True):
        assert output["prediction"] in (clinic.allowed(row) or ["refer"])
    return [output["prediction"] for output in outputs]


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_file_is_the_same_at_any_thread_count(proviso, learner):
    files = [train(proviso, learner, "--threads", count, rows=1300)[1] for count in (1, 2, 5)]
    assert files[0] == files[1] == files[2]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_loaded_model_predicts_as_it_did_and_obeys_on_wild_rows(proviso, learner):
    report, _ = train(proviso, learner)
    rows = patients(300, 1)
    outputs = assert_obeyed(proviso, "m.pvm", rows)
    errors = sum(output != row["drug"] for row, output in zip(rows, outputs, strict=True))
    assert errors == report["errors"] < 100
    wild = [{**row, "pain": [1e308, -1e308, "", 1e-320][i % 4]} for i, row in enumerate(rows)]
    assert assert_obeyed(proviso, "m.pvm", wild) == assert_obeyed(proviso, "m.pvm", wild, "--proba")


@pytest.mark.parametrize("learner", LEARNERS)
def test_rules_that_decide_every_row_leave_nothing_to_learn(proviso, learner):
    proviso.write(
        "r.req",
        "labels y: a, b\ninput x: image(2, 2) in 0..9\ninput n: number\n"
        "rule low: allow only a when n < 5\nrule high: allow only b when n >= 5\n",
    )
    proviso.write("d.csv", "x0,x1,x2,x3,n,y\n1,2,3,4,1,a\n4,3,2,1,9,b\n")
    command = ["train", "r.req", "d.csv", "-o", "m.pvm", "--learner", learner]
    assert "nothing to learn" in proviso(*command, *LEARNERS[learner], *INTERPRET).stderr
    assert proviso.json("eval", "m.pvm", "d.csv", *INTERPRET)["accuracy"] == 1


@pytest.mark.parametrize("size", [0, 3e38])
def test_tied_and_overflowing_scores_obey(proviso, size):
    parts = sections(train(proviso, "logistic")[1])
    start = 8 + len("logistic") + 4
    signs = np.random.default_rng(0).choice([-1, 1], (len(parts[b"WGHT"]) - start) // 4)
    parts[b"WGHT"] = parts[b"WGHT"][:start] + (size * signs).astype("<f4").tobytes()
    proviso.write("odd.pvm", assemble(parts))
    rows = patients(200, 2)
    outputs = assert_obeyed(proviso, "odd.pvm", rows)
    assert outputs == assert_obeyed(proviso, "odd.pvm", rows, "--proba", "--why")
    if size == 0:
        assert outputs == [(clinic.allowed(row) or ["refer"])[0] for row in rows]


def test_refusals_say_why_and_later_additions_are_passed_over(proviso):
    model = train(proviso, "logistic")[1]
    parts = sections(model)
    assert assemble(parts) == model
    nan = parts[b"WGHT"][:-4] + struct.pack("<f", np.nan)
    edited = parts[b"RULE"].replace(b"age < 12", b"age < 10")
    for content, words in [
        (b"", "is empty"),
        (b"age,drug\n" * 9, "not a Proviso model"),
        (model[:500], "cut off after 500 bytes"),
        (model[:500] + bytes([model[500] ^ 1]) + model[501:], "checksum"),
        (assemble(parts, version=3), "newer than this release"),
        (assemble({**parts, b"MORE": b"x"}), "section `MORE`"),
        (assemble({**parts, b"WGHT": nan}), "not a number"),
        (assemble({**parts, b"RULE": edited}), "rules in it are damaged"),
    ]:
        proviso.write("bad.pvm", content)
        said = proviso("predict", "bad.pvm", "clinic.csv", status=2).stderr
        assert "bad.pvm" in said and words in said
    proviso.write("later.pvm", assemble({b"note": b"from a later release", **parts}))
    assert_obeyed(proviso, "later.pvm", patients(20, 2))


@pytest.mark.parametrize("learner", LEARNERS)
def test_models_of_format_1_still_predict_the_same(proviso, learner):
    outputs = proviso.rows(
        "predict", FIXTURES / f"{learner}.pvm", FIXTURES / "rows.csv", "--proba", *INTERPRET
    )
    found = [[float(row[f"p_{label}"] or 0) for label in clinic.LABELS] for row in outputs]
    expected = np.loadtxt(FIXTURES / f"{learner}.txt")
    assert np.array(found) == pytest.approx(expected, abs=1e-4)

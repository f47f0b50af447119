"""mask, predict, enforce, verify, explain, eval and info, against the rules restated in Python."""

import csv
import math

import numpy as np
import pytest

from tests.cli import clinic
from tests.cli.clinic import LABELS, allowed, breaking


def write_scores(proviso, scores, prefix=""):
    proviso.write(
        "scores.csv",
        clinic.as_csv([{prefix + k: x for k, x in zip(LABELS, s, strict=True)} for s in scores]),
    )


def best_allowed(row, scores):
    return max(allowed(row), key=lambda label: scores[LABELS.index(label)], default="refer")


@pytest.mark.parametrize("engine", ["compile", "interpret"])
def test_mask_lists_the_allowed_labels(proviso, engine):
    rows = clinic.set_up(proviso, 30_000, train=False)
    got = proviso.rows("mask", "clinic.req", "clinic.csv", "--engine", engine)
    assert got == [
        {"row": str(at), "allowed": "|".join(allowed(row))} for at, row in enumerate(rows, 1)
    ]
    proviso("mask", "clinic.req", "clinic.csv", "-o", "masks.npy", "--engine", engine)
    array = np.load(proviso.folder / "masks.npy")
    assert array.dtype == bool
    assert array.tolist() == [[label in allowed(row) for label in LABELS] for row in rows]


def test_predict_gives_probabilities_and_reasons(proviso):
    rows = clinic.set_up(proviso)
    got = proviso.rows("predict", "clinic.pvm", "clinic.csv", "--proba", "--why", "--keep", "age")
    plain = proviso.rows("predict", "clinic.pvm", "clinic.csv")
    assert [line["prediction"] for line in got] == [line["prediction"] for line in plain]
    for row, line in zip(rows, got, strict=True):
        shares = [float(line[f"p_{label}"]) for label in LABELS]
        assert [share > 0 for share in shares] == [label in allowed(row) for label in LABELS]
        assert sum(shares) == pytest.approx(1 if allowed(row) else 0)
        assert line["prediction"] == best_allowed(row, shares)
        assert line["status"] == ("ok" if allowed(row) else "fallback")
        fired = {rule for label in LABELS for rule in breaking(row, label)}
        assert set(filter(None, line["rules"].split("|"))) == fired
        assert line["age"] == str(row["age"])


@pytest.mark.parametrize("kind", ["logits", "probabilities", "costs"])
def test_enforce_takes_the_best_allowed_label(proviso, kind):
    rows = clinic.set_up(proviso, train=False)
    scores = np.random.default_rng(1).dirichlet([1, 1, 1], len(rows))
    write_scores(proviso, scores, "p_" if kind == "probabilities" else "")
    command = (
        "enforce",
        "clinic.req",
        "clinic.csv",
        "--scores",
        "scores.csv",
        "--scores-are",
        kind,
    )
    expected = list(map(best_allowed, rows, -scores if kind == "costs" else scores))
    assert [line["prediction"] for line in proviso.rows(*command)] == expected
    chosen = [s[LABELS.index(y)] for s, y in zip(scores, expected, strict=True) if y != "refer"]
    report = proviso.json(*command)
    total = sum(map(math.log, chosen)) if kind == "probabilities" else sum(chosen)
    assert report["total_score"] == pytest.approx(total)
    assert report["rows_fallback"] == expected.count("refer") > 0
    assert {"read", "solve", "write"} <= report["seconds"].keys()


def test_extreme_scores_let_no_forbidden_label_out(proviso):
    rows = clinic.set_up(proviso, train=False)
    scores = np.random.default_rng(2).choice([-np.inf, np.inf, 0.0, np.nan], (len(rows), 3))
    np.save(proviso.folder / "scores.npy", scores)
    classes = "--classes=" + ",".join(clinic.LABELS)
    command = ("enforce", "clinic.req", "clinic.csv", "--scores", "scores.npy", classes)
    assert "NaN" in proviso(*command, status=2).stderr
    got = proviso.rows(*command, "--bad-rows", "skip", "--why")
    for row, row_scores, line in zip(rows, scores, got, strict=True):
        bad = np.isnan(row_scores).any()
        assert line["prediction"] == ("" if bad else best_allowed(row, row_scores))
        assert (line["status"] == "bad") == bad


def test_scores_must_cover_the_rows(proviso):
    clinic.set_up(proviso, 5, train=False)
    for count in (4, 6):
        write_scores(proviso, np.zeros((count, 3)))
        command = ("enforce", "clinic.req", "clinic.csv", "--scores", "scores.csv", "-o", "out.csv")
        assert f"has {count} rows of scores" in proviso(*command, status=2).stderr
        assert not (proviso.folder / "out.csv").exists()


def test_a_row_with_no_label_and_no_fallback_is_left_empty(proviso):
    rows = clinic.set_up(proviso, train=False)
    proviso.write("strict.req", clinic.RULES.replace("fallback refer\n", ""))
    write_scores(proviso, np.zeros((len(rows), 3)))
    got = proviso.rows("enforce", "strict.req", "clinic.csv", "--scores", "scores.csv", status=1)
    assert [line["prediction"] for line in got] == [(allowed(row) + [""])[0] for row in rows]


def test_verify_lists_each_breach(proviso):
    rows = clinic.set_up(proviso, train=False)
    assert proviso.json("verify", "clinic.req", "clinic.csv")["breaches"] == 0
    guesses = [LABELS[at % 3] for at in range(len(rows))]
    proviso.write("guesses.csv", clinic.as_csv([{"prediction": guess} for guess in guesses]))
    expected = [
        (str(at), rule)
        for at, (row, guess) in enumerate(zip(rows, guesses, strict=True), 1)
        for rule in breaking(row, guess)
    ]
    command = ("verify", "clinic.req", "clinic.csv", "--predictions", "guesses.csv")
    listed = proviso.rows(*command, status=1)
    assert [(line["row"], line["rule"]) for line in listed] == expected
    assert "NSAIDs harm weak kidneys" in {line["reason"] for line in listed}
    report = proviso.json(*command, status=1)
    assert report["breaches"] == len(expected)
    assert report["by_rule"]["liver"] == sum(rule == "liver" for _, rule in expected)


def test_explain_names_the_rule_and_the_value(proviso):
    clinic.set_up(proviso)
    proviso.write("two.csv", "age,egfr,liver,pain\n40,90,no,1\n7,22.5,no,9\n")
    text = proviso("explain", "clinic.pvm", "two.csv", "--row", 2).stdout
    for words in ("NSAIDs harm weak kidneys", "egfr is 22.5", "age is 7", "Output: paracetamol"):
        assert words in text
    story = proviso.json("explain", "clinic.req", "two.csv", "--row", 2)
    assert [cause["labels"] for cause in story["forbidden"]] == [["ibuprofen"], ["codeine"]]
    assert "2 rows" in proviso("explain", "clinic.req", "two.csv", "--row", 3, status=2).stderr


def test_eval_agrees_with_predict(proviso):
    clinic.set_up(proviso)
    rows = clinic.patients(500, seed=2)
    proviso.write("new.csv", clinic.as_csv(rows))
    lines = proviso.rows("predict", "clinic.pvm", "new.csv", "--why")
    pairs = list(zip(rows, lines, strict=True))
    report = proviso.json("eval", "clinic.pvm", "new.csv")
    assert report["accuracy"] == sum(r["drug"] == x["prediction"] for r, x in pairs) / 500
    assert (
        report["accuracy_without_rules"] == sum(r["drug"] == x["preferred"] for r, x in pairs) / 500
    )
    assert report["breaches"] == 0
    assert report["breaches_without_rules"] == sum(
        len(breaking(r, x["preferred"])) for r, x in pairs
    )
    assert "trained through" in proviso("eval", "clinic.pvm", "new.csv").stdout


def test_newer_rules_apply_and_warn_where_they_allow_more(proviso):
    rows = clinic.set_up(proviso)
    proviso.write("tighter.req", clinic.RULES + "rule none: forbid codeine")
    done = proviso("predict", "clinic.pvm", "clinic.csv", "--rules", "tighter.req")
    assert "codeine" not in done.stdout and "warning" not in done.stderr
    proviso.write("looser.req", clinic.RULES.replace("age < 12", "age < 6"))
    done = proviso("predict", "clinic.pvm", "clinic.csv", "--rules", "looser.req", "--allow-looser")
    assert f"on {sum(6 <= row['age'] < 12 for row in rows)} rows" in done.stderr
    proviso.write("other.req", "labels drug: ibuprofen, codeine")
    proviso("predict", "clinic.pvm", "clinic.csv", "--rules", "other.req", status=2)


def test_a_model_and_its_shared_object_stand_alone(proviso):
    clinic.set_up(proviso)
    masks = proviso("mask", "clinic.req", "clinic.csv").stdout
    (proviso.folder / "clinic.req").unlink()
    proviso("compile", "clinic.pvm", "-o", "clinic.so")
    assert proviso("mask", "clinic.so", "clinic.csv").stdout == masks
    model, compiled = proviso.json("info", "clinic.pvm"), proviso.json("info", "clinic.so")
    assert model["fingerprint"] == compiled["fingerprint"]
    assert model["labels"] == compiled["labels"] == LABELS
    assert compiled["source"] == clinic.RULES


def test_kept_text_cannot_run_as_a_formula(proviso):
    notes = ["=1+1", "+cmd", "@SUM(A1)", "-2+3", "\t=1", "-12.5", "+3", "1e-3", 'a "b",\nc']
    proviso.write("any.req", "labels y: a, b")
    with open(proviso.folder / "notes.csv", "w", newline="") as file:
        csv.writer(file).writerows([["note", "a", "b"], *([note, 0, 1] for note in notes)])
    got = proviso.rows("enforce", "any.req", "notes.csv", "--scores", "notes.csv", "--keep", "note")
    assert [line["note"] for line in got] == ["'" + note for note in notes[:5]] + notes[5:]


@pytest.mark.parametrize("engine", ["compile", "interpret"])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_bad_vector_makes_its_row_bad(proviso, engine, kind):
    proviso.write("v.req", "labels y: a, b\nfallback c\ninput v: vector(40) in 0..1")
    vectors = np.zeros((100, 40), kind)
    vectors[3, 39], vectors[70, 0], vectors[99, 17] = 1.5, np.nan, -np.inf
    np.save(proviso.folder / "v.npy", vectors)
    command = ("mask", "v.req", "v=v.npy", "--engine", engine)
    assert "row 4" in proviso(*command, status=2).stderr
    lines = proviso.rows(*command, "--bad-rows", "skip")
    assert [at for at, line in enumerate(lines) if not line["allowed"]] == [3, 70, 99]

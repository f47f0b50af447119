"""Outside scores, corrections, costs and reasons from Python. The borrowers are synthetic."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import proviso as pv
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    KFold,
    ShuffleSplit,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

INPUTS = """
use fairness
input site: one of north, south
input debt: number
hide site
"""
PLAIN = """
labels repaid: 0, 1
rule owing "A debt of {debt} is too much": forbid 1 when debt > 1.5
"""
PARITY = "rule even: expect parity_gap(1, site) <= 12%"
STAKES = """
labels decision: approve, review, decline
truth repaid: 0, 1
rule owing "A debt of {debt} is too much": forbid approve when debt > 1.5
rule stakes:
  cost 5 when label == approve and truth == 0
  cost 1 when label == decline and truth == 1
  cost 0.6 when label == review
"""
FEATURES = ["debt", "income", "commute"]


def lending(*parts):
    return pv.compile(text=INPUTS + "\n".join(parts), engine="interpret")


def borrowers(count, seed):
    draw = np.random.default_rng(seed)
    north, debt = draw.random(count) < 0.5, draw.normal(size=count).round(2)
    X = pd.DataFrame(
        {
            "site": np.where(north, "north", "south"),
            "debt": debt,
            "income": draw.normal(north * 1.0),
            "commute": draw.normal(north * 2.0),
        },
        index=np.arange(count)[::-1] * 2,
    )
    return X, (2 * X.income - debt + draw.logistic(size=count) > 0.5).astype(int)


(X, y), (TEST, Y_TEST) = borrowers(2000, 0), borrowers(10000, 1)
FITTED = LogisticRegression().fit(X[FEATURES], y)


def gap_of(labels, label=1):
    return np.ptp(pd.Series(labels == label).groupby(TEST.site.to_numpy()).mean())


def test_rules_measure_another_models_scores(tmp_path):
    rules, shares = lending(PLAIN), FITTED.predict_proba(TEST[FEATURES])
    right = ((shares[:, 1] > 0.5) & (TEST.debt <= 1.5)) == Y_TEST
    named = pd.DataFrame(shares[:, ::-1], TEST.index, ["1", "0"])
    for scores in shares, named:
        assert rules.eval(TEST, Y_TEST, scores=scores)["accuracy"] == pytest.approx(right.mean())
    certificate = rules.certify(TEST, Y_TEST, scores=shares, report=tmp_path / "c.html")
    assert 0 < certificate["error_upper"] - (1 - right.mean()) < 0.02
    assert "owing" in (tmp_path / "c.html").read_text()
    stricter = lending(PLAIN.replace("1.5", "1"))
    slipped = ((shares[:, 1] > 0.5) & TEST.debt.between(1, 1.5, "right")).sum()
    assert pv.audit(rules, TEST, against=stricter, scores=shares)["breaches"] == slipped > 0
    with pytest.raises(pv.DataError, match="in another order"):
        rules.eval(TEST, Y_TEST, scores=named.sort_index())
    with pytest.raises(pv.ProvisoError, match="9,?999"):
        rules.eval(TEST, Y_TEST, scores=shares[1:])


def test_verified_meets_a_limit_on_new_rows():
    assert gap_of(FITTED.predict(TEST[FEATURES])) > 0.25
    safe = pv.Verified(LogisticRegression(), lending(PLAIN, PARITY)).fit(X, y)
    labels = safe.predict(TEST.drop(columns="site"))
    assert 0.03 < gap_of(labels) <= 0.12 and (labels == Y_TEST).mean() > 0.7
    assert not labels[TEST.debt > 1.5].any()
    assert safe.correction_.report["expectations"][0]["met"]
    assert safe.eval(TEST, Y_TEST)["accuracy"] == pytest.approx((labels == Y_TEST).mean())
    assert safe.certify(TEST, Y_TEST)["expectations"][0]["value"] == pytest.approx(gap_of(labels))
    assert safe.explain(TEST, 3)["prediction"] == str(labels[2])
    assert np.array_equal(safe.decide(TEST, proba=True).prediction, labels)
    assert np.array_equal(pickle.loads(pickle.dumps(safe)).predict(TEST), labels)
    assert np.array_equal(clone(safe).fit(X, y).predict(TEST), labels)

    safe.set_params(rules=lending(PLAIN, PARITY.replace("12", "2")))
    with pytest.raises(pv.UnmetError, match="`even`"):
        safe.predict(TEST)


def test_a_limit_that_does_not_bind_changes_no_label():
    loose, plain = (
        pv.Verified(LogisticRegression(), lending(PLAIN, more)).fit(X, y, sample_weight=1 + y)
        for more in (PARITY.replace("12", "90"), "")
    )
    assert np.array_equal(loose.predict(TEST), plain.predict(TEST))


def test_a_classifier_that_memorises_is_judged_on_rows_that_it_did_not_see():
    rules = lending("labels repaid: 0, 1  rule few: expect share(label != truth) <= 2%")
    safe = pv.Verified(KNeighborsClassifier(1), rules)
    with pytest.raises(pv.UnmetError, match="`few`"):
        safe.fit(X, y)
    assert not hasattr(safe, "classes_")
    safe.set_params(allow_unmet=True, cv=KFold(3)).fit(X, y)
    assert not safe.correction_.report["expectations"][0]["met"]
    with pytest.raises(pv.UsageError, match="each row once"):
        safe.set_params(cv=ShuffleSplit(3, random_state=0)).fit(X, y)


def test_a_frozen_classifier_is_only_corrected():
    safe = pv.Verified(FrozenEstimator(FITTED), lending(PLAIN, PARITY)).fit(*borrowers(2000, 2))
    assert 0.03 < gap_of(safe.predict(TEST)) <= 0.12


def test_a_correction_needs_its_scores():
    rows, labels = borrowers(2000, 2)
    model = pv.train(
        lending(PLAIN, PARITY), rows, labels, scores=FITTED.predict_proba(rows[FEATURES])
    )
    shares = FITTED.predict_proba(TEST[FEATURES])
    assert 0.03 < gap_of(model.predict(TEST, scores=shares), "1") <= 0.12
    record = TEST.iloc[0].to_dict()
    assert model.predict_one(record, scores=shares[:1]) == model.predict(TEST, scores=shares)[0]
    for attempt in lambda: model.predict(TEST[:1]), lambda: model.predict_one(record):
        with pytest.raises(pv.UsageError, match="scores"):
            attempt()


@pytest.mark.parametrize("make", [lambda r: pv.Verified(LogisticRegression(), r), pv.Classifier])
def test_costs_choose_the_cheapest_label(make):
    estimator = make(lending(STAKES)).fit(X.assign(repaid=y))
    assert estimator.classes_.tolist() == [0, 1]
    good = estimator.predict_proba(TEST)[:, 1]
    np.testing.assert_allclose(good, FITTED.predict_proba(TEST[FEATURES])[:, 1], atol=0.02)
    costs = np.column_stack([np.where(TEST.debt > 1.5, 9, 5 - 5 * good), 0.6 + 0 * good, good])
    labels = estimator.predict(TEST)
    assert np.array_equal(labels, np.array(["approve", "review", "decline"])[costs.argmin(axis=1)])
    paid = np.select([labels == "approve", labels == "decline"], [5 - 5 * Y_TEST, Y_TEST], 0.6)
    assert estimator.score(TEST, Y_TEST) == pytest.approx(-paid.mean())
    assert estimator.certify(TEST, Y_TEST)["cost_upper"] > paid.mean()


def test_verified_meets_a_limit_under_costs():
    rules = lending(STAKES, PARITY.replace("(1,", "(approve,"))
    fits = (pv.Verified(LogisticRegression(), rules).fit(*borrowers(2000, x)) for x in (0, 2, 3))
    # By design, about one fit in ten misses the limit on new rows.
    assert 0.03 < np.median([gap_of(safe.predict(TEST), "approve") for safe in fits]) <= 0.12


def test_what_verified_cannot_honour_is_refused_by_name():
    swapped = "rule r: expect mean(shift) <= 1 under swap(site)"
    for estimator, rules, name in [
        (LinearSVC(), lending(STAKES), "stakes"),
        (LogisticRegression(), lending(PLAIN, swapped), "r"),
    ]:
        with pytest.raises(pv.UsageError, match=f"`{name}`"):
            pv.Verified(estimator, rules).fit(X, y).predict(X)
    with pytest.raises(pv.UsageError, match="feature"):
        pv.Verified(FITTED, lending(PLAIN, "feature abs(debt)")).predict(X)


def test_decide_gives_the_commands_columns_in_the_callers_kind(proviso):
    model, rows = pv.train(lending(STAKES), X, y), TEST[:200]
    model.save(proviso.folder / "m.pvm")
    rows.to_csv(proviso.folder / "rows.csv", index=False)
    flags = "--reasons", 2, "--against", "approve", "--why", "--proba"
    written = proviso("predict", "m.pvm", "rows.csv", *flags).stdout
    expected = pd.read_csv(io.StringIO(written)).drop(columns="row").set_axis(rows.index)
    asked = {"reasons": 2, "against": "approve", "why": True, "proba": True}
    got = model.decide(rows, **asked)
    pd.testing.assert_frame_equal(got, expected, check_dtype=False, atol=1e-5)
    owing = rows.debt > 1.5
    assert got.reason_1[owing].tolist() == [
        f"A debt of {x:g} is too much" for x in rows.debt[owing]
    ]
    arrow = pa.Table.from_pandas(rows, preserve_index=False)
    for table in arrow, pl.from_arrow(arrow), arrow.to_pydict():
        other = model.decide(table, **asked)
        assert type(other) is type(table)
        assert pa.table(other)["reason_1"].to_pylist() == pa.array(got.reason_1).to_pylist()
    assert model.decide(rows[:0], **asked).columns.tolist() == got.columns.tolist()
    assert model.decide(rows, keep=["site"]).site.tolist() == rows.site.tolist()
    with pytest.raises(pv.UsageError, match="see `decide`"):
        model.predict(rows, reasons=2)


def test_rules_alone_decide_where_one_label_is_left():
    rules, rows = lending(PLAIN, "fallback refer"), {"debt": [2, 1]}
    assert rules.predict(rows).tolist() == ["0", None]
    assert rules.decide(rows)["status"][1] == "open"
    assert rules.decide(rows, [[0, 1], [0, 1]], reasons=1)["reason_1"][0].startswith("A debt of 2")


def test_a_workbook_is_a_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, rows in ("Old", X[:5]), ("New", X[5:50]):
            rows.to_excel(book, sheet_name=name, index=False)
    rules = lending(PLAIN)
    assert np.array_equal(rules.mask(path, sheet="New"), rules.mask(X[5:50]))


def test_export_and_diff_are_the_commands(proviso):
    old, new = (pv.train(lending(PLAIN.replace("1.5", most)), X, y) for most in ("1.5", "0"))
    changed = (old.predict(X) != new.predict(X)).sum()
    assert pv.diff(old, new, X)["decisions_changed"] == changed > 0
    old.save(proviso.folder / "m.pvm")
    proviso("export", "m.pvm", "-o", "loan.c", "--engine", "interpret")
    (folder := proviso.folder / "python").mkdir()
    assert old.export(folder / "loan.c")["name"] == "loan"
    for name in "loan.c", "loan.h":
        assert (folder / name).read_text() == (proviso.folder / name).read_text()


def test_a_moved_threshold_bends_no_probability():
    low = FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(X[FEATURES], y)
    good = low.predict_proba(TEST[FEATURES])[:, 1]
    row = np.flatnonzero((good > 0.2) & (good < 0.3))[0]
    safe = pv.Verified(low, lending("labels repaid: 0, 1", PARITY))
    explained = safe.explain(TEST, row + 1)
    assert (explained["prediction"], explained["probability"]) == ("1", pytest.approx(good[row]))
    (verdict,) = safe.eval(TEST, Y_TEST)["expectations"]
    assert verdict["value"] == pytest.approx(gap_of(good >= 0.2))
    for limit in "mean(probability(1)) >= 0.55", "mean(loss) <= 1":
        safe.set_params(rules=lending(f"labels repaid: 0, 1  rule r: expect {limit}"))
        for attempt in safe.certify, clone(safe).fit:
            with pytest.raises(pv.UsageError, match="rule `r` reads probabilities"):
                attempt(TEST, Y_TEST)


@pytest.mark.parametrize("labels", [["good", "bad"], [1, 0]])
def test_classes_cannot_swap_classes_that_are_labels(labels):
    rules, named = lending(f"labels repaid: {labels[0]}, {labels[1]}"), np.where(y, *labels)
    fitted = LogisticRegression().fit(X[FEATURES], named)
    with pytest.raises(pv.UsageError, match="is already a label"):
        pv.Verified(fitted, rules, classes=rules.labels).predict(X)
    with pytest.raises(pv.UsageError, match="is already a label"):
        pv.Verified(LogisticRegression(), rules, classes=rules.labels).fit(X, named)
    assert pv.Verified(fitted, rules, classes=fitted.classes_).score(X, named) > 0.7


@pytest.mark.parametrize("labels", ["bad, good", "1, 2"])
def test_numbered_classes_come_back_and_are_scored_as_numbers(labels):
    rules, right = lending(f"labels repaid: {labels}"), FITTED.score(TEST[FEATURES], Y_TEST)
    safe = pv.Verified(LogisticRegression(), rules, classes=rules.labels)
    for scoring in None, "accuracy":
        assert cross_val_score(safe, X, y, cv=2, scoring=scoring).min() > 0.7
    assert np.array_equal(safe.fit(X, y).predict(TEST), FITTED.predict(TEST[FEATURES]))
    for each in safe, pv.Verified(FITTED, rules, classes=rules.labels):
        assert each.score(TEST, Y_TEST) == each.eval(TEST, Y_TEST)["accuracy"] == right


def test_a_correction_goes_with_its_limit():
    safe = pv.Verified(LogisticRegression(), lending(PLAIN, PARITY)).fit(X, y)
    safe.set_params(rules=lending(PLAIN))
    assert np.array_equal(safe.predict(TEST), pv.Verified(FITTED, safe.rules).predict(TEST))


@pytest.mark.parametrize("rules", [PLAIN, STAKES])
def test_the_rows_of_fit_are_not_certified(rules):
    safe = pv.Verified(KNeighborsClassifier(1), lending(rules)).fit(X, y)
    for each in safe, pickle.loads(pickle.dumps(safe)):
        assert each.certify(X[:500], y[:500])["held_out"] is False
    assert safe.eval(X, y)["held_out"] is False
    assert safe.certify(TEST, Y_TEST)["held_out"] is not False


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_groups_stay_together(cv):
    rules = lending("labels repaid: 0, 1  rule few: expect share(label != truth) <= 15%")
    rows, labels = pd.concat([X[:200]] * 4, ignore_index=True), np.tile(y[:200], 4)
    safe = pv.Verified(KNeighborsClassifier(1), rules, cv=cv, allow_unmet=True)
    safe.fit(rows, labels, groups=np.tile(range(200), 4))
    assert safe.correction_.report["expectations"][0]["plain_value"] > 0.2

"""What Python is given is followed or refused, as it is by the command. The rows are synthetic."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import proviso as pv
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict, cross_val_score

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
HEAD = "labels y: a, b\ninput x: number\nhide who\n"
ROWS = pd.DataFrame({"who": [f"p{at}" for at in range(8)], "x": np.linspace(-1, 1, 8)})
Y = ["a"] * 4 + ["b"] * 4
SCORES = pd.DataFrame({"who": ROWS.who, "a": 0.0, "b": 3 * ROWS.x})


def rules_with(text=""):
    return pv.compile(text=HEAD + text, engine="interpret")


def in_two_chunks(frame):
    table = pa.Table.from_pandas(frame)
    return pa.concat_tables([table[:3], table[3:]])


@pytest.mark.parametrize("form", [lambda frame: frame, in_two_chunks], ids=["pandas", "chunks"])
def test_a_shared_column_shows_that_scores_were_sorted(form):
    rules, rows = rules_with("rule r: expect share(label == b) <= 90%"), form(ROWS.assign(y=Y))
    calls = {
        "enforce": lambda scores: rules.enforce(rows, scores),
        "predict": lambda scores: rules.predict(rows, scores=scores),
        "decide": lambda scores: rules.decide(rows, scores),
        "eval": lambda scores: rules.eval(rows, scores=scores),
        "certify": lambda scores: rules.certify(rows, scores=scores),
        "explain": lambda scores: rules.explain(rows, 1, scores=scores),
        "audit": lambda scores: rules.audit(rows, scores=scores, sample=2),
        "train": lambda scores: pv.train(rules, rows, scores=scores, expect_on="training"),
        "verify": lambda scores: rules.verify(rows, scores[["who"]].assign(prediction="a")),
    }
    for name, call in calls.items():
        call(SCORES)
        with pytest.raises(pv.DataError, match="`who` values of the data in another order"):
            call(SCORES[::-1].reset_index(drop=True))
            pytest.fail(name)


def test_rules_predict_takes_scores_as_enforce_does():
    assert list(rules_with().predict(ROWS, scores=SCORES[["a", "b"]].to_numpy())) == Y
    with pytest.raises(pv.DataError, match="the index of the scores"):
        rules_with().predict(ROWS, scores=SCORES[["a", "b"]][::-1])


def test_an_empty_list_of_features_is_not_all_of_them():
    with pytest.raises(pv.UsageError, match="`features` is empty"):
        pv.train(rules_with(), ROWS, Y, features=[])


def test_a_listing_that_went_to_a_file_is_not_given_as_empty(tmp_path):
    report = rules_with("rule r: forbid b").verify(ROWS, Y, output=tmp_path / "found.csv")
    assert report["breaches"] == len(pd.read_csv(tmp_path / "found.csv")) == 4
    assert "listing" not in report


def recorded(path):
    if not path.exists():
        return {}
    with closing(sqlite3.connect(path)) as ledger:
        return dict(ledger.execute("SELECT id, prediction FROM decisions"))


@pytest.mark.parametrize("own", [True, False], ids=["Classifier", "Verified"])
def test_a_ledger_records_only_the_labels_that_are_given_out(tmp_path, own):
    rules = rules_with("rule few: require count(label == b) <= 7")
    counted = {"ledger": tmp_path / "counts.db", "id": "who"}
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.3)
    model = pv.Classifier(rules, **counted) if own else pv.Verified(eager, rules, **counted)
    model.fit(ROWS, Y)
    model.predict_proba(ROWS), model.score(ROWS, Y), model.explain(ROWS, 1)
    (
        cross_val_predict(model, ROWS, Y, cv=2),
        cross_val_score(model, ROWS, Y, cv=2, scoring="accuracy"),
    )
    if own:
        model.model_.predict_proba(ROWS, **counted)
    assert recorded(counted["ledger"]) == {}
    labels = list(model.decide(ROWS, proba=True).prediction)
    assert recorded(counted["ledger"]) == dict(zip(ROWS.who, labels, strict=True))
    assert labels == list(model.set_params(ledger=None, id=None).predict(ROWS))
    assert (labels == Y) == own


def test_verified_says_when_a_cost_overrides_a_threshold():
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.3)
    safe = pv.Verified(eager, rules_with("rule stakes: cost 1 when label != truth")).fit(ROWS, Y)
    with pytest.warns(pv.ProvisoWarning, match="`stakes` decides, in place of the classifier's"):
        assert list(safe.predict(ROWS)) == Y


def test_verified_does_not_doubt_the_scores_that_it_cross_fitted(recwarn):
    rules, rows = rules_with("rule r: expect share(label == b) <= 90%"), pd.concat([ROWS] * 20)
    safe = pv.Verified(LogisticRegression(), rules).fit(rows, Y * 20)
    assert "not trained on these" in str(safe.correction_.report["remarks"])
    assert not [each for each in recwarn if "not trained on these" in str(each.message)]

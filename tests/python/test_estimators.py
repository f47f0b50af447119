"""Classifier and Verified among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import proviso as pv
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": "Features are scaled over all rows, whatever "
    "their weights, as StandardScaler in a pipeline would. It passes with no_scale=True.",
}


@pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
@parametrize_with_checks(
    [pv.Classifier(), pv.Classifier(no_scale=True)],
    expected_failed_checks=lambda estimator: {} if estimator.no_scale else EXCEPTIONS,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture
def labelled(patients):
    patients = patients[patients.drug != "refer"]
    return patients.drop(columns="drug"), patients.drug


def test_pipeline_search_clone_and_pickle(rules, labelled):
    X, y = labelled
    scale = make_column_transformer(
        (StandardScaler(), ["pain"]), remainder="passthrough", verbose_feature_names_out=False
    ).set_output(transform="pandas")
    pipeline = make_pipeline(scale, pv.Classifier(rules))
    grid = {"classifier__c": [1e-6, 1], "classifier__learner": ["logistic", "svm"]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.best_params_["classifier__c"] == 1
    predicted = search.predict(X)
    assert rules.verify(X, predicted)["breaches"] == 0
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), predicted)
    assert np.array_equal(clone(search.best_estimator_).fit(X, y).predict(X), predicted)


def test_labels_come_back_as_the_caller_wrote_them():
    rules = pv.compile(
        text="labels y: 10, 9, 8\nfallback none\ninput x: number\nrule r: forbid when x > 100"
    )
    X = pd.DataFrame({"x": np.arange(40.0)})
    with pytest.warns(pv.ProvisoWarning, match="never recorded"):
        model = pv.Classifier(rules).fit(X, np.where(X.x < 20, 10, 9))
    assert model.classes_.tolist() == [8, 9, 10]
    assert model.predict(X[:1]).dtype == np.int64
    assert model.predict_proba(X[:1]).argmax() == 2
    assert model.predict({"x": [0, 39, 101]}).tolist() == [10, 9, "none"]


def test_with_no_rules_it_is_scikit_learns_logistic_regression():
    draw = np.random.default_rng(0)
    X, weights = draw.normal(size=(300, 4)), draw.uniform(0.5, 2, 300)
    y = (X[:, :3] + draw.normal(size=(300, 3))).argmax(axis=1)
    ours = pv.Classifier(no_scale=True).fit(X, y, weights)
    theirs = LogisticRegression(tol=1e-10).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("inner", [HistGradientBoostingClassifier(max_iter=5), LinearSVC()])
def test_verified_breaks_no_rule_where_its_classifier_does(rules, labelled, inner):
    X, y = labelled
    X = X.fillna(0).assign(liver=X.liver == "yes")
    blind = pv.compile(text=rules.info["source"] + "hide age, egfr, liver")
    safe = pv.Verified(inner, blind).fit(X, y)
    assert safe.estimator_.feature_names_in_.tolist() == ["pain"]
    own = safe.estimator_.predict(X[["pain"]])
    broken = {line["row"] - 1 for line in rules.verify(X, own)["listing"]}
    assert broken and set(np.flatnonzero(safe.predict(X) != own)) == broken
    assert rules.verify(X, safe.predict(X))["breaches"] == 0
    assert np.array_equal(pv.Verified(safe.estimator_, rules).predict(X), safe.predict(X))

"""Whatever the labels, the frame and the tool round it, an estimator obeys or refuses.

The rows are synthetic. A child has the pain of the label that a child may not have.
"""

import datetime
import itertools
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import proviso as pv
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

# The labels as rules declare them, as the caller writes them, and the type of `y`.
LABELS = {
    "texts": ("a, b, c", ["a", "b", "c"], object),
    "texts in another case": ("a, b, c", ["a", "B", " c"], "category"),
    "from 0": ("0, 1, 2", [0, 1, 2], "int8"),
    "from 1": ("1, 2, 3", [1, 2, 3], "Int64"),
    "some of a range": ("1, 2, 3, 0", [1, 2, 3], "int64"),
    "digits": ("9, 10, 11", ["9", "10", "11"], "str"),
    "floats": ("1, 2, 30", [1.0, 2.0, 30.0], "float64"),
    "bools": ("no, yes", [False, True], "boolean"),
    "bits": ("no, yes", [0, 1], "int64"),
}
FRAMES = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "pyarrow": pa.table,
    "dict": lambda frame: frame.to_dict("list"),
}
WRAPPERS = {
    "Classifier": lambda rules: pv.Classifier(rules),
    "Verified": lambda rules: pv.Verified(DecisionTreeClassifier(max_depth=2), rules),
}
OTHER = ("other", DecisionTreeClassifier(max_depth=2))


def scaled(*columns):
    steps = (StandardScaler(), list(columns))
    kept = {"remainder": "passthrough", "verbose_feature_names_out": False}
    return make_column_transformer(steps, **kept).set_output(transform="pandas")


def fitted(tool):
    return lambda inner, X, y: tool(inner).fit(X, y).predict(X)


def by_probabilities(inner, X, y):
    return np.unique(y)[cross_val_predict(inner, X, y, cv=2, method="predict_proba").argmax(axis=1)]


def calibrated_when_fitted(inner, X, y):
    return CalibratedClassifierCV(FrozenEstimator(inner.fit(X, y))).fit(X, y).predict(X)


KEEPING = {
    "pickle": lambda inner, X, y: pickle.loads(pickle.dumps(inner.fit(X, y))).predict(X),
    "search": fitted(lambda inner: GridSearchCV(inner, {}, cv=2, error_score="raise")),
    "folds": lambda inner, X, y: cross_val_predict(inner, X, y, cv=2),
    "scaling a feature": fitted(lambda inner: make_pipeline(scaled("pain"), inner)),
}
UNDOING = {
    "scaling an input": fitted(lambda inner: make_pipeline(scaled("age"), inner)),
    "folds of probabilities": by_probabilities,
    "voting": fitted(lambda inner: VotingClassifier([("ours", inner), OTHER], weights=[1, 2])),
    "stacking": fitted(lambda inner: StackingClassifier([("ours", inner), OTHER], cv=2)),
    "bagging": fitted(lambda inner: BaggingClassifier(inner, 2)),
    "one against the rest": fitted(OneVsRestClassifier),
    "calibration": fitted(lambda inner: CalibratedClassifierCV(inner, cv=2)),
    "calibration when fitted": calibrated_when_fitted,
}


def task(labels, seed):
    """The rules, rows and labels, and the value that is forbidden below the age of 12."""
    declared, values, kind = LABELS[labels]
    pick, draw = random.Random(seed), np.random.default_rng(seed)
    names, banned = declared.split(", "), pick.randrange(len(values))
    rules = pv.compile(
        text=f"labels y: {', '.join(pick.sample(names, len(names)))}\ninput age: number\n"
        f"rule children: forbid {names[banned]} when age > 0 and age < 12",
        engine="interpret",
    )
    positions = np.arange(60) % len(values)
    age = np.where((positions == banned) & (np.arange(60) % 5 == 0), 1, draw.uniform(30, 90, 60))
    X = pd.DataFrame({"age": age, "pain": positions + draw.normal(0, 0.1, 60)})
    return rules, X, pd.Series([values[at] for at in positions], dtype=kind), values[banned]


def assert_obeys(outputs, X, y, banned):
    children = (X.age < 12).to_numpy()
    assert children.any() and banned not in outputs[children].tolist()
    assert (outputs == y.to_numpy(object))[~children].mean() > 0.9


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("labels", LABELS)
def test_labels_come_back_allowed_and_as_given(wrapper, labels):
    for seed, frame in enumerate(FRAMES.values()):
        rules, X, y, banned = task(labels, seed)
        given = [y, pl.Series(y.tolist()), pa.array(y.tolist()), y.tolist()][seed]
        model = WRAPPERS[wrapper](rules).fit(frame(X), given)
        outputs = model.predict(frame(X))
        assert_obeys(outputs, X, y, banned)
        assert set(map(type, outputs.tolist())) == {type(banned)}
        assert rules.verify(X, outputs)["breaches"] == 0
        assert model.score(frame(X), given) == (outputs == y.to_numpy(object)).mean()
        shares = model.predict_proba(frame(X))
        assert not shares[X.age < 12, model.classes_.tolist().index(banned)].any()


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("tool", [*KEEPING, *UNDOING])
def test_a_tool_round_it_obeys_or_is_refused(wrapper, tool):
    for seed, labels in enumerate(["texts", "from 0", "some of a range", "bits"]):
        rules, X, y, banned = task(labels, seed)
        try:
            outputs = (KEEPING | UNDOING)[tool](WRAPPERS[wrapper](rules), X, y)
        except pv.ProvisoError as refusal:
            assert tool in UNDOING, refusal
        else:
            assert_obeys(outputs, X, y, banned)


@pytest.mark.parametrize("inner", ["voting", "calibration", "pipeline"])
def test_the_same_tools_work_inside_the_rules(inner):
    rules, X, y, banned = task("texts", 0)
    estimator = {
        "voting": VotingClassifier([("line", LogisticRegression()), OTHER]),
        "calibration": CalibratedClassifierCV(OTHER[1], cv=2),
        "pipeline": make_pipeline(StandardScaler(), LogisticRegression()),
    }[inner]
    assert_obeys(pv.Verified(estimator, rules).fit(X, y).predict(X), X, y, banned)


def test_a_pipeline_may_not_change_an_array_or_what_a_batch_rule_reads():
    rules, X, y, _ = task("texts", 0)
    pipeline = make_pipeline(StandardScaler(), pv.Classifier(rules, columns=["age", "pain"]))
    with pytest.raises(pv.UsageError, match="outermost"):
        pipeline.fit(X.to_numpy(), y).predict(X.to_numpy())
    text = "labels y: a, b, c\ninput age: number\nrule r: require sum(age given label == a) <= 50"
    shrunk = FunctionTransformer(lambda rows: rows.assign(age=rows.age / 1000))
    with pytest.raises(pv.UsageError, match="outermost"):
        make_pipeline(shrunk, pv.Classifier(pv.compile(text=text))).fit(X, y).predict(X)


def in_months(rows):
    rows["age"] *= 12
    return rows


STEPS = {
    "in place": FunctionTransformer(in_months),
    "a scaler in place": MinMaxScaler((0, 100), copy=False).set_output(transform="pandas"),
    "renaming": FunctionTransformer(lambda rows: rows.set_axis(["pain", "age"], axis=1)),
    "to an array": FunctionTransformer(lambda rows: np.square(rows.to_numpy())),
    "filling": SimpleImputer().set_output(transform="pandas"),
    "filling in place": SimpleImputer(copy=False).set_output(transform="pandas"),
}


@pytest.mark.parametrize("step", STEPS)
def test_no_way_of_changing_an_input_gets_past(step):
    rules, X, y, _ = task("texts", 0)
    pipeline = make_pipeline(STEPS[step], pv.Classifier(rules, columns=["age", "pain"]))
    pipeline.fit(X.copy(), y)
    with pytest.raises(pv.UsageError, match="`age`|copy=False"):
        pipeline.predict(X.assign(age=X.age.where(X.age > 12) if "filling" in step else X.age))


def test_an_input_may_change_its_type_and_a_bad_row_is_not_scored():
    rules, X, y, banned = task("texts", 0)
    X = X.assign(age=X.age.astype(int))
    safe = pv.Verified(LogisticRegression(), rules, bad_rows="skip")
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows.astype(float)), safe).fit(X, y)
    assert_obeys(pipeline.predict(X), X, y, banned)
    gapped = X.assign(age=X.age.where(X.index != 1))
    assert pipeline.predict(gapped)[:3].tolist() == [safe.predict(X)[0], None, safe.predict(X)[2]]
    with pytest.raises(pv.DataError, match="row 2, column `age`"):
        safe.set_params(bad_rows="stop").predict(gapped)


DAY = datetime.date(2026, 3, 1)


@pytest.mark.parametrize(
    ("declared", "recorded", "other"),
    [
        ("no, yes", True, False),
        ("yes, no", 0, 1),
        ("true, false", np.False_, True),
        ('"0.5", 2', 2, "0.5"),
        ("7, unsure", 7, "unsure"),
        ('"2026-03-01", "2026-03-02"', DAY, DAY + datetime.timedelta(1)),
    ],
)
def test_a_label_that_was_never_recorded_does_not_come_back_as_another(declared, recorded, other):
    free = pv.compile(text=f"labels y: {declared}")
    banned = free.labels[free.positions([recorded])[0]]
    rules = pv.compile(
        text=f'{free.info["source"]}\ninput x: number rule r: forbid "{banned}" when x > 9'
    )
    X = pd.DataFrame({"x": [1, 2, 3, 10]})
    for model in pv.Classifier(rules), pv.Verified(DummyClassifier(), rules):
        outputs = model.fit(X[:3], [recorded] * 3).predict(X).tolist()
        assert outputs == [recorded] * 3 + [other] and type(outputs[3]) is type(other)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_newer_rules_hold_at_once(wrapper):
    rules, X, y, _ = task("texts", 0)
    model = WRAPPERS[wrapper](rules).fit(X, y)
    assert "b" in model.predict(X)
    model.set_params(rules=pv.compile(text=rules.info["source"] + "\nrule none: forbid b"))
    for each in model, pickle.loads(pickle.dumps(model)):
        assert "b" not in each.predict(X)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_pickle_needs_no_rule_file_and_the_fallback_is_as_given(wrapper, proviso):
    text = 'labels y: 1, 2\nfallback "0"\ninput x: number\nrule r: forbid when x > 9 # Zelda asked'
    path, X, y = proviso.write("r.req", text), {"x": [1, 2, 7, 8, 10]}, [1, 1, 2, 2, 0]
    stored = pickle.dumps(WRAPPERS[wrapper](path).fit(X, y))
    path.unlink()
    assert b"Zelda" not in stored and proviso.folder.name.encode() not in stored
    outputs = pickle.loads(stored).predict(X)
    assert outputs.tolist() == y and outputs.dtype == np.int64


def test_with_no_rules_a_saved_model_gives_the_classes(tmp_path):
    X, y = {"x": [0, 1, 5, 6, 10, 11]}, ["NA", "NA", 'a "b"', 'a "b"', "na", "na"]
    model = pv.Classifier(c=100).fit(X, y)
    model.save(tmp_path / "m.pvm")
    assert model.predict(X).tolist() == pv.load_model(tmp_path / "m.pvm").predict(X).tolist() == y


def test_a_narrow_column_is_not_widened_by_its_neighbours():
    rules = pv.compile(text="labels y: a, b\ninput x0: number\nrule r: forbid a when x0 >= 0.7")
    X = pd.DataFrame({0: np.float32([0.1, 0.2, 0.7]), 1: [1.0, 2.0, 3.0]})
    assert pv.Classifier(rules).fit(X, ["a", "a", "b"]).predict_proba(X)[2].tolist() == [0, 1]


# ---- Verified


@pytest.fixture
def people():
    draw = np.random.default_rng(0)
    X = pd.DataFrame(draw.normal(size=(200, 4)), columns=["skill", "Sex ", "v_1", "v_2"])
    return X, np.where(X.skill + X["Sex "] + draw.normal(size=200) > 0, "hire", "pass")


def hiring(more=""):
    return pv.compile(text=f"labels y: pass, hire\ninput skill: number\n{more}", engine="interpret")


def test_hidden_columns_are_found_as_the_rules_find_them(people):
    X, y = people
    rules = hiring("input v: vector(2)\nhide sex, v")
    safe = pv.Verified(LogisticRegression(), rules).fit(X.assign(Y=y))
    assert safe.estimator_.feature_names_in_.tolist() == ["skill"]
    without = X.drop(columns="Sex ")
    assert np.array_equal(pv.Verified(safe.estimator_, rules).predict(without), safe.predict(X))


def test_a_classifier_that_needs_a_hidden_column_is_refused(people):
    X, y = people
    nosy = LogisticRegression().fit(X, y)
    later = (
        pv.Verified(LogisticRegression(), hiring()).fit(X, y).set_params(rules=hiring("hide sex"))
    )
    for safe in (
        later,
        pv.Verified(nosy, hiring("hide sex")),
        pv.Verified(LogisticRegression().fit(X.to_numpy(), y), hiring("hide sex")),
        pv.Verified(FrozenEstimator(nosy), hiring("hide sex")).fit(X, y),
    ):
        with pytest.raises(pv.UsageError, match="`Sex `, which the rules hide"):
            safe.predict(X)
    with pytest.raises(pv.DataError, match="sexx"):
        pv.Verified(LogisticRegression(), hiring("hide sexx")).fit(X, y)
    with pytest.raises(pv.DataError, match="sexx"):
        pv.Verified(nosy, hiring("hide sexx")).predict(X)


def test_a_feature_line_and_an_order_are_refused_by_name(people):
    pv.Verified(LogisticRegression(), hiring("feature skill")).fit(*people)
    with pytest.raises(pv.UsageError, match="`feature` `abs"):
        pv.Verified(LogisticRegression(), hiring("feature abs(skill)")).fit(*people)
    rising = hiring("rule merit: require label rises with skill")
    with pytest.raises(pv.UsageError, match="`merit` is an order"):
        pv.Verified(LogisticRegression(), rising).fit(*people)


def test_another_estimator_is_used_at_once(people):
    X, y = people
    safe = pv.Verified(LogisticRegression(), hiring()).fit(X, y)
    safe.estimator = contrary = LogisticRegression().fit(-X, y)
    assert np.array_equal(safe.predict(X), contrary.predict(X))
    contrary.fit(X, y)
    assert np.array_equal(safe.predict(X), contrary.predict(X))
    with pytest.raises(NotFittedError):
        safe.set_params(estimator=clone(contrary)).predict(X)
    with pytest.raises(NotFittedError):
        safe.fit(X, y).set_params(estimator__C=1e-6).predict(X)


@pytest.mark.parametrize("threshold", [0.2, 0.8])
def test_a_threshold_is_kept_and_a_quota_takes_the_best(people, threshold):
    X, y = people
    inner = FixedThresholdClassifier(LogisticRegression(), threshold=threshold, pos_label="hire")
    own, shares = inner.fit(X, y).predict(X), inner.predict_proba(X)
    safe = pv.Verified(inner, hiring("rule r: forbid hire when skill < -1"))
    assert np.array_equal(safe.predict(X), np.where(X.skill < -1, "pass", own))
    np.testing.assert_allclose(safe.predict_proba(X)[X.skill >= -1], shares[X.skill >= -1])
    count = (own == "hire").sum() + (-10 if threshold < 0.5 else 10)
    safe.rules = hiring(f"rule r: require count(label == hire) == {count}")
    assert set(np.flatnonzero(safe.predict(X) == "hire")) == set(np.argsort(-shares[:, 0])[:count])


@pytest.mark.parametrize("count", [3, 4])
def test_scores_for_pairs_of_classes_become_scores_for_classes(count):
    y = np.arange(120) % count
    X = pd.DataFrame({"x": y + np.random.default_rng(0).normal(0, 0.4, 120)})
    rules = pv.compile(text=f"labels y: 0..{count - 1}\nrule r: forbid 1")
    pairs, classes = (
        pv.Verified(make_pipeline(SVC(decision_function_shape=shape)), rules).fit(X, y)
        for shape in ("ovo", "ovr")
    )
    assert np.array_equal(pairs.predict(X), classes.predict(X))
    np.testing.assert_allclose(pairs.predict_proba(X), classes.predict_proba(X))


def test_round_a_fitted_classifier_it_is_fitted(people):
    X, y = people
    inner = LogisticRegression().fit(X, y)
    safe = pv.Verified(inner, hiring())
    assert safe.n_features_in_ == 4 and safe.feature_names_in_.tolist() == X.columns.tolist()
    assert np.array_equal(make_pipeline(safe).predict(X), inner.predict(X))
    assert get_scorer("roc_auc")(safe, X, y) == get_scorer("roc_auc")(inner, X, y)


def test_numbered_classes_and_numbered_columns(people):
    X, y = people
    X = X.set_axis(range(4), axis=1)
    rules = pv.compile(text='labels y: pass, hire\ninput x: number from "0"\nhide `1`')
    safe = pv.Verified(LogisticRegression(), rules).fit(X, y)
    assert safe.estimator_.n_features_in_ == 3 and safe.score(X, y) > 0.6
    numbered = LogisticRegression().fit(X[[0, 2, 3]], (y == "pass").astype(int))
    with pytest.raises(pv.DataError, match=r"classes=\["):
        pv.Verified(numbered, rules).predict(X)
    named = pv.Verified(numbered, rules, classes=["hire", "pass"])
    assert np.array_equal(named.predict(X), safe.predict(X))


def test_parameters_are_the_librarys_options():
    assert {"c", "learner", "seed", "fixed", "bad_rows"} <= pv.Classifier().get_params().keys()
    for wrapper, name in itertools.product(WRAPPERS.values(), ["treads", "output"]):
        with pytest.raises(ValueError, match=name):
            wrapper(hiring()).set_params(**{name: 1})
    with pytest.raises(TypeError, match="treads"):
        pv.Classifier(treads=2)

"""An imported model gives its own library's probabilities. The rows are synthetic."""

import lightgbm
import numpy as np
import pandas as pd
import proviso as pv
import pytest
import xgboost

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
LABELS = ["b", "c", "a"]
TOWNS = ["Ely", "ely", "NA", "St Ives", *(f"town{at}" for at in range(40))]


def table(classes, rows=2000, seed=0):
    draw = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "an amount": np.where(draw.random(rows) < 0.1, np.nan, draw.normal(size=rows)),
            "sparse": draw.normal(size=rows).round(1) * (draw.random(rows) < 0.6),
            "time": 1.7e9 + draw.integers(0, 300, rows),
            "huge": draw.choice([1e20, 3e30, -5.0], rows),
            "flag": draw.random(rows) < 0.5,
            "town": pd.Categorical(draw.choice([*TOWNS, None], rows), sorted(TOWNS)),
            "size": pd.Categorical(draw.choice([5, 70, 900], rows)),
            "same": 1.0,
        }
    )
    merit = X["an amount"].fillna(1) + X["sparse"] + (X.time - 1.7e9) / 100 + (X.huge > 1e25)
    merit += X.flag + X.town.cat.codes % 3 + (X["size"] == 70) + draw.normal(size=rows)
    return X, pd.qcut(merit, classes, labels=False).to_numpy()


def assert_same(trees, expected, X, declared="input flag: bool", **options):
    classes = LABELS[: expected.shape[1]]
    rules = pv.compile(
        text=f"labels y: {', '.join(sorted(classes))}\n{declared}", engine="interpret"
    )
    model = pv.import_model(rules, trees, classes=classes, **options)
    found = model.predict_proba(X)[:, [rules.labels.index(label) for label in classes]]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)
    return model


def assert_same_factors(model, X, contributions):
    """The library has a value for each class, or for the second of two, then each column's."""
    found = np.reshape(contributions, (len(X), -1, X.shape[1] + 1))
    by_class = np.concatenate([0 * found, found], axis=1) if found.shape[1] == 1 else found
    for row, values in enumerate(by_class):
        told = model.explain(X, row + 1)
        expected = values[LABELS.index(told["prediction"])] - values[LABELS.index(told["against"])]
        factors = {
            each["column"].replace("_", " "): each["contribution"] for each in told["factors"]
        }
        ours = [*(factors.get(name, 0) for name in X), told["base"]]
        np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-4)


def with_other_gaps(X):
    return X.assign(sparse=X["sparse"].mask(X.index % 7 == 0))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 200},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"sigmoid": 2.5},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
        {"min_split_gain": 1e9},
    ],
    ids=str,
)
def test_lightgbm(classes, settings, tmp_path):
    trees = lightgbm.LGBMClassifier(**{"n_estimators": 20, **settings}, verbose=-1)
    trees.fit(*table(classes)).booster_.save_model(tmp_path / "trees.txt")
    X = with_other_gaps(table(classes, seed=1)[0])
    model = assert_same(tmp_path / "trees.txt", trees.predict_proba(X), X)
    if not settings.keys() & {"sigmoid", "bagging_freq"}:  # Its own values leave out those scales.
        assert_same_factors(model, X[:25], trees.predict(X[:25], pred_contrib=True))


def test_lightgbm_on_each_side_of_every_threshold():
    X, y = table(2)
    trees = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(X[["an amount", "sparse"]], y)
    splits = trees.booster_.trees_to_dataframe().threshold.dropna().to_numpy(float)
    splits = splits[np.abs(splits) < 1e30]
    cells = np.concatenate([splits, np.nextafter(splits, 9), np.nextafter(splits, -9)])
    edges = pd.DataFrame({"an amount": cells, "sparse": cells})
    assert_same(trees, trees.predict_proba(edges), edges, "")


def test_lightgbm_with_ordered_categories_and_codes():
    X, y = table(3)
    X = X.assign(size=X["size"].cat.as_ordered(), town=X.town.cat.codes * 3)
    trees = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1)
    trees.fit(X.assign(also=X["size"]), y, categorical_feature=["town"])
    X = X.assign(also=X["size"], town=X.town + (X.index % 9 == 0))
    with pytest.raises(pv.UsageError, match="ordered"):
        assert_same(trees, trees.predict_proba(X), X)
    declared = "input flag: bool input town: integer"
    declared += " input size: one of 5, 70, 900 input also: one of 5, 70, 900"
    assert_same(trees, trees.predict_proba(X), X, declared)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 200},
        {"booster": "dart", "rate_drop": 0.3},
        {"num_parallel_tree": 3, "subsample": 0.7},
        {"base_score": 0.3, "max_cat_to_onehot": 100},
        {"tree_method": "exact", "gamma": 5},
        {"multi_strategy": "multi_output_tree"},
        {"early_stopping_rounds": 3, "learning_rate": 1},
    ],
    ids=str,
)
def test_xgboost(classes, settings, tmp_path):
    (X, y), (new, new_y) = table(classes), table(classes, seed=1)
    named = not settings.keys() & {"tree_method", "multi_strategy"}
    if not named:
        X, new = (rows.drop(columns=["town", "size"]) for rows in (X, new))
    trees = xgboost.XGBClassifier(**{"n_estimators": 20, **settings}, enable_categorical=named)
    trees.fit(X, y, eval_set=[(new, new_y)], verbose=False).save_model(tmp_path / "trees.json")
    new = with_other_gaps(new)
    for given in tmp_path / "trees.json", trees:
        model = assert_same(given, trees.predict_proba(new), new, "")
    if "multi_strategy" not in settings:  # It has no such values for vector leaves.
        rows, rounds = xgboost.DMatrix(new[:25], enable_categorical=True), model.record["rounds"]
        values = trees.get_booster().predict(rows, pred_contribs=True, iteration_range=(0, rounds))
        assert_same_factors(model, new[:25], values)


def test_xgboost_with_words_that_it_damages():
    X, y = table(2)
    X = X[["an amount"]].assign(town=pd.Categorical(np.array(["Köln", "Ulm", "Zug"])[y + X.flag]))
    trees = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True).fit(X, y)
    assert_same(trees, trees.predict_proba(X), X, "input town: one of Köln, Ulm, Zug")


def test_xgboost_with_codes_and_a_mark_for_gaps():
    X, y = table(2)
    X = pd.DataFrame({"f0": X["an amount"].fillna(-999), "f1": X.town.cat.codes.replace(-1, -999)})
    options = {"feature_types": ["q", "c"], "enable_categorical": True, "missing": -999}
    trees = xgboost.XGBClassifier(n_estimators=20, **options).fit(X.to_numpy(), y)
    X = X.assign(f1=X.f1.where(X.index % 9 > 0, 99))
    with pytest.raises(pv.UsageError, match="missing"):
        assert_same(trees, trees.predict_proba(X.to_numpy()), X, "")
    declared = "".join(f"input {name}: number optional missing {{-999}}\n" for name in X)
    assert_same(trees.get_booster(), trees.predict_proba(X.to_numpy()), X, declared)


@pytest.mark.parametrize("trees", [lightgbm.LGBMClassifier(verbose=-1), xgboost.XGBClassifier()])
def test_an_array_is_a_vector(trees):
    X, y = table(3)
    X = X[["sparse", "time", "huge"]].to_numpy()
    expected = trees.set_params(n_estimators=10).fit(X, y).predict_proba(X)
    assert_same(trees, expected, {"v": X}, "input v: vector(3)", features=["v"])

"""XGBoost, LightGBM and PyTorch, trained through the rules."""

import lightgbm
import numpy as np
import pandas as pd
import proviso as pv
import pytest
import torch
import xgboost
from sklearn.pipeline import make_pipeline

from tests.cli import clinic


@pytest.fixture(scope="module")
def task():
    rules = pv.compile(text=clinic.RULES)
    rows = [row for row in clinic.patients(2000) if row["drug"] != "refer"]
    table = pd.DataFrame(rows).replace("", None)
    y = table.drug.map(rules.labels.index).to_numpy(dtype=np.int64, copy=True)
    y[:20] = 2  # Some records break the rules, as real ones do.
    return rules, table, table[["pain"]].to_numpy(np.float32), y


def breaches(rules, table, positions):
    return rules.verify(table, np.array(rules.labels)[positions])["breaches"]


def test_xgboost(task):
    rules, table, X, y = task
    settings = {"objective": "multi:softprob", "num_class": 3}
    plain = xgboost.train(settings, xgboost.DMatrix(X, y), 20).predict(xgboost.DMatrix(X))
    assert breaches(rules, table, plain.argmax(axis=1)) > 100
    matrix = xgboost.DMatrix(X, y, base_margin=rules.base_margin(table))
    booster = xgboost.train(settings, matrix, 20)
    shares = booster.predict(matrix)
    assert np.isfinite(booster.predict(matrix, output_margin=True)).all()
    assert np.isfinite(booster.trees_to_dataframe().Gain).all()
    assert (shares[~rules.mask(table)] == 0).all()
    assert breaches(rules, table, shares.argmax(axis=1)) == 0
    assert (shares.argmax(axis=1) == y).mean() > (plain.argmax(axis=1) == y).mean()


def test_pytorch(task):
    rules, table, X, y = task
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(1, 16), torch.nn.ReLU(), torch.nn.Linear(16, 3))
    optimiser = torch.optim.Adam(network.parameters(), 0.03)
    allowed = rules.mask(table)
    allowed[-1] = False
    for _ in range(100):
        logits = pv.torch.mask_logits(network(torch.tensor(X)), allowed)
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits, torch.tensor(y)).backward()
        assert all(weights.grad.isfinite().all() for weights in network.parameters())
        optimiser.step()
    chosen = logits.argmax(dim=1).numpy()
    assert breaches(rules, table[:-1], chosen[:-1]) == 0
    assert (chosen == y).mean() > 0.8


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16, torch.float32])
def test_a_forbidden_logit_never_wins_and_nan_stays(kind):
    logits = [[torch.inf, -torch.inf], [torch.nan, -2e4], [0, torch.inf], [0, torch.nan]]
    masked = pv.torch.mask_logits(torch.tensor(logits, dtype=kind), [False, True])
    assert masked[:3].softmax(dim=1).tolist() == [[0, 1]] * 3
    assert masked[3, 1].isnan() and masked.argmax(dim=1).tolist() == [1] * 4


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_a_forbidden_target_teaches_nothing(smoothing):
    torch.manual_seed(0)
    logits, target = torch.randn(60, 4, requires_grad=True), torch.randint(4, (60,))
    allowed = torch.rand(60, 4) < 0.6
    kept = [row for row in range(60) if allowed[row, target[row]]]
    expected = sum(
        torch.nn.functional.cross_entropy(
            logits[row, allowed[row]], allowed[row, : target[row]].sum(), label_smoothing=smoothing
        )
        for row in kept
    ) / len(kept)
    ours = pv.torch.cross_entropy(logits, allowed, target, label_smoothing=smoothing)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits)[0] for loss in (ours, expected)))

    share = (1 - smoothing) * torch.eye(4)[target] + smoothing / 4
    shares = logits.masked_fill(~allowed, -torch.inf).softmax(dim=1).nan_to_num(0)
    slope = shares * (share * allowed).sum(dim=1, keepdim=True) - share * allowed
    usual = torch.nn.functional.cross_entropy(
        pv.torch.mask_logits(logits, allowed), target, label_smoothing=smoothing, reduction="sum"
    )
    torch.testing.assert_close(torch.autograd.grad(usual, logits)[0], slope)


@pytest.mark.parametrize("named", [False, True])
def test_a_margin_leaves_out_rows_whose_label_is_forbidden(task, named):
    rules, table, X, y = task
    kept = rules.mask(table)[np.arange(len(y)), y]
    margin = rules.base_margin(table, np.array(rules.labels)[y] if named else y)
    settings = {"objective": "multi:softprob", "num_class": 3, "tree_method": "exact"}
    everyone = xgboost.DMatrix(X, y, base_margin=margin)
    others = xgboost.DMatrix(X[kept], y[kept], base_margin=rules.base_margin(table[kept]))
    ours, expected = (
        xgboost.train(settings, rows, 5).predict(others) for rows in (everyone, others)
    )
    assert not kept.all()
    np.testing.assert_allclose(ours, expected, atol=1e-3)


@pytest.mark.parametrize(
    "inner",
    [
        xgboost.XGBClassifier(n_estimators=5),
        make_pipeline(xgboost.XGBClassifier(n_estimators=5)),
        lightgbm.LGBMClassifier(n_estimators=20, verbose=-1),
    ],
)
def test_verified_takes_named_labels_and_spaces(task, inner):
    rules, table, _, _ = task
    X = table.assign(liver=table.liver == "yes", egfr=table.egfr.astype(float))
    X, y = X.drop(columns="drug").rename(columns={"pain": "pain now"}), table.drug
    safe = pv.Verified(inner, rules).fit(X, y)
    assert safe.score(X, y) > 0.8 and rules.verify(X, safe.predict(X))["breaches"] == 0
    again = pv.Verified(safe.estimator_, rules, classes=sorted(set(y)))
    assert np.array_equal(again.predict(X.iloc[:, ::-1].to_dict("list")), safe.predict(X))


def test_verified_hides_columns_from_an_evaluation_set(task):
    rules, table, _, _ = task
    blind = pv.compile(text=clinic.RULES + "hide liver, egfr")
    inner = xgboost.XGBClassifier(n_estimators=3)
    safe = pv.Verified(inner, blind).fit(table, eval_set=[(table, table.drug)], verbose=False)
    assert safe.estimator_.feature_names_in_.tolist() == ["age", "pain"]

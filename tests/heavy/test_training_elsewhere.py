"""XGBoost and PyTorch, trained through the rules."""

import numpy as np
import pandas as pd
import proviso as pv
import pytest
import torch
import xgboost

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
@pytest.mark.parametrize("worst", [-torch.inf, torch.nan])
def test_a_forbidden_logit_never_wins(kind, worst):
    masked = pv.torch.mask_logits(torch.tensor([[torch.inf, worst]], dtype=kind), [[False, True]])
    assert masked.softmax(dim=1).tolist() == [[0, 1]]

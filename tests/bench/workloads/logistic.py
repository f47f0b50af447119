"""Fits covertype's 565,892 test rows, with no rules and then through them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, scale

from tests.bench import covertype
from tests.bench.frame import Bench, best_of

OPTIMUM = 347_115.64
CATEGORIES = ["wilderness_area", "soil_type"]


def fit_ours(bench: Bench, *arguments: object) -> Any:
    runs = [bench.json("train", covertype.RULES, *arguments, "-o", "m.pvm") for _ in range(3)]
    return min(runs, key=lambda report: report["seconds"]["fit"])


def objective(peer: Any, features: Any, labels: Any) -> float:
    scores = peer.decision_function(features)
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(labels)), labels]
    return float((peer.coef_**2).sum() / 2 + losses.sum())


def run(bench: Bench) -> None:
    test = covertype.prepare(bench)
    plain, ruled = fit_ours(bench, test, "--verifier", "inference"), fit_ours(bench, test)
    ours = plain["seconds"]["fit"]
    table = pd.read_csv(test)
    labels = pd.factorize(table.pop("cover_type"))[0]
    numbers = scale(table.drop(columns=CATEGORIES).to_numpy(float))
    features = sparse.hstack([numbers, OneHotEncoder().fit_transform(table[CATEGORIES])], "csr")
    warnings.simplefilter("ignore", ConvergenceWarning)
    races = []
    for form in features, features.toarray():
        seconds, peer = best_of(1, lambda form=form: LogisticRegression().fit(form, labels))  # type: ignore[misc]
        races.append((seconds, objective(peer, form, labels)))
    seconds, reached = min(races)
    bench.agree(plain["objective"] <= reached <= 1.01 * OPTIMUM, f"the objective {reached}")
    bench.race("fit, no rules", ours, f"scikit-learn (stops at {reached:,.0f})", seconds, 10)
    bench.at_most("off the optimum, as a share", abs(plain["objective"] / OPTIMUM - 1), 1e-6, "")
    bench.race("fit through the rules", ruled["seconds"]["fit"], "ours with none", ours, 1)
    # An iteration reads each row's 10 floats, 2 indexes, start, mask and label.
    bench.roofline(ours, bytes_read=(plain["iterations"] + 1) * len(labels) * 64)

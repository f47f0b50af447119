"""Fits covertype's 565,892 test rows, and synthetic rows that rules leave a third of the labels."""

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
from tests.bench.frame import Bench, Side, clocked, in_turn

OPTIMUM = 347_115.64
CATEGORIES = ["wilderness_area", "soil_type"]


def fit_ours(bench: Bench, *arguments: object) -> Side:
    """All the time but that of reading, so that making the masks counts."""

    def side() -> tuple[float, Any]:
        seconds, report = clocked(lambda: bench.json("train", *arguments, "-o", "m.pvm"))()
        return seconds - report["seconds"]["read"], report

    return side


def objective(peer: Any, features: Any, labels: Any) -> float:
    scores = peer.decision_function(features)
    losses = logsumexp(scores, axis=1) - scores[np.arange(len(labels)), labels]
    return float((peer.coef_**2).sum() / 2 + losses.sum())


def covertype_race(bench: Bench) -> None:
    test = covertype.prepare(bench)
    table = pd.read_csv(test)
    labels = pd.factorize(table.pop("cover_type"))[0]
    numbers = scale(table.drop(columns=CATEGORIES).to_numpy(float))
    features = sparse.hstack([numbers, OneHotEncoder().fit_transform(table[CATEGORIES])], "csr")
    warnings.simplefilter("ignore", ConvergenceWarning)
    (ours, plain), (ruled, _), (theirs, peer) = in_turn(
        3,
        fit_ours(bench, covertype.RULES, test, "--verifier", "inference"),
        fit_ours(bench, covertype.RULES, test),
        clocked(lambda: LogisticRegression().fit(features, labels)),
    )
    reached = objective(peer, features, labels)
    bench.agree(plain["objective"] <= reached <= 1.01 * OPTIMUM, f"the objective {reached}")
    bench.race("fit, no rules", ours, f"scikit-learn (stops at {reached:,.0f})", theirs, 10)
    bench.at_most("off the optimum, as a share", abs(plain["objective"] / OPTIMUM - 1), 1e-6, "")
    bench.race("fit through covertype's rules", ruled, "ours with none", ours)


def thirds_race(bench: Bench) -> None:
    rows, width, labels, kinds = 200_000, 32, 30, 12
    random = np.random.default_rng(0)
    x, kind = random.standard_normal((rows, width), np.float32), random.integers(kinds, size=rows)
    allowed = random.random((kinds, labels)).argsort(axis=1) < labels // 3
    scores = x @ random.normal(0, 0.3, (width, labels)) + random.gumbel(size=(rows, labels))
    arrays = {"x": x, "kind": kind, "y": np.where(allowed[kind], scores, -np.inf).argmax(axis=1)}
    for name, array in arrays.items():
        np.save(bench.scratch / f"{name}.npy", array)
    head = (
        f"labels y: 0..{labels - 1}\ninput x: vector({width})\ninput kind: one of 0..{kinds - 1}\n"
    )
    rules = "".join(
        f"rule r{at}: allow only {', '.join(map(str, np.flatnonzero(own)))} when kind == {at}\n"
        for at, own in enumerate(allowed)
    )
    named = [f"{name}={name}.npy" for name in arrays]
    (ruled, _), (plain, _) = in_turn(
        5,
        fit_ours(bench, bench.write("thirds.req", head + "hide kind\n" + rules), *named),
        fit_ours(bench, bench.write("none.req", head + "hide kind\n"), *named),
    )
    bench.race("fit through rules that leave 10 of 30 labels", ruled, "ours with none", plain, 2)


def run(bench: Bench) -> None:
    covertype_race(bench)
    thirds_race(bench)

"""100 rounds of 31 leaves on rows in memory, binning included, beside LightGBM and XGBoost."""

import subprocess
import sys
from functools import partial
from statistics import median
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import proviso
import xgboost
from sklearn.metrics import log_loss

from tests.bench.frame import Bench, clocked
from tests.bench.tree_races import read

ROUNDS, LEAVES, RATE, RUNS = 100, 31, 0.1, 3
LIGHTGBM_FIT = f"""
import lightgbm, numpy
rows = lightgbm.Dataset(numpy.load("x.npy"), numpy.load("y.npy"))
lightgbm.train(dict(objective="binary", num_leaves={LEAVES}, verbose=-1), rows, {ROUNDS})
"""


def synthetic(rows: int, seed: int) -> tuple[Any, Any]:
    draw = np.random.default_rng(seed)
    x = draw.normal(size=(rows, 28)).astype(np.float32)
    merit = np.sin(2 * x[:, :10]).sum(axis=1) + (x[:, 10:19] * x[:, 19:]).sum(axis=1) / 2
    return pd.DataFrame(x).add_prefix("x"), (merit + draw.logistic(size=rows) > 0).astype(np.int8)


def fit_peers(bench: Bench) -> dict[str, Any]:
    same = {"n_estimators": ROUNDS, "learning_rate": RATE, "n_jobs": bench.threads}
    by_leaf = {"max_leaves": LEAVES, "max_depth": 0, "grow_policy": "lossguide"}
    return {
        "LightGBM": lightgbm.LGBMClassifier(num_leaves=LEAVES, verbose=-1, **same),
        "XGBoost": xgboost.XGBClassifier(enable_categorical=True, **by_leaf, **same),
    }


def race(bench: Bench, what: str, train: Any, test: Any, target: float, match: bool) -> None:
    """With `match`, ours takes as many rounds as reach each peer's test loss."""
    rules, peers = proviso.compile(text=f"labels y: 0..{train[1].max()}"), fit_peers(bench)

    def ours(rounds: int) -> Any:
        options = {"rounds": rounds, "leaves": LEAVES, "rate": RATE, "threads": bench.threads}
        return proviso.train(rules, *train, learner="trees", **options)

    def loss(model: Any) -> float:
        return float(log_loss(test[1], model.predict_proba(test[0])))

    for name, peer in peers.items():
        fit = clocked(partial(peer.fit, *train))
        theirs = [fit()[0]]  # Its first run also sets the goal.
        goal, rounds = loss(peer), ROUNDS // 2 if match else ROUNDS
        while (reached := loss(ours(rounds))) > goal and match and rounds < 10 * ROUNDS:
            rounds += rounds // 4
        bench.agree(reached <= goal * (1 if match else 1.02), f"the loss, {reached} for {goal}")
        our_fit = clocked(partial(ours, rounds))
        own = [our_fit()[0]]
        for _ in range(RUNS - 1):
            theirs.append(fit()[0])
            own.append(our_fit()[0])
        bench.race(what, median(own), f"{name} on {bench.threads} threads", median(theirs), target)
        bench.note(f"test loss after {rounds} rounds, and {name}'s", f"{reached:.4f}, {goal:.4f}")


def compare_memory(bench: Bench, X: Any, y: Any) -> None:
    np.save(bench.scratch / "x.npy", X.to_numpy())
    np.save(bench.scratch / "y.npy", y)
    rules = bench.write("r.req", "labels y: 0, 1\ninput x: vector(28)")
    options = ("--learner", "trees", "--rounds", ROUNDS, "--leaves", LEAVES, "-o", "m.pvm")
    ours = bench.peak_megabytes("train", rules, "x=x.npy", "y=y.npy", *options)
    peer = ["time", "-f", "%M", "-o", "peak", sys.executable, "-c", LIGHTGBM_FIT]
    subprocess.run(peer, cwd=bench.scratch, check=True)
    theirs = int((bench.scratch / "peak").read_text()) * 1024 / 1e6
    bench.at_most("peak memory, against LightGBM's process", ours, theirs, "MB")


def run(bench: Bench) -> None:
    train = synthetic(1_000_000, 0)
    race(bench, "a million synthetic rows of 28 numbers", train, synthetic(100_000, 1), 2, False)
    compare_memory(bench, *train)
    ((X, y),) = read([bench.data("covertype/test.csv.gz")], "cover_type")
    first, rest = np.split(np.random.default_rng(0).permutation(len(y)), [465_000])
    parts = [(X.iloc[rows], y[rows]) for rows in (first, rest)]
    race(bench, "465,000 covertype rows, to the peer's test loss", parts[0], parts[1], 5, True)

"""Races a fit of 100 rounds of 31 leaves, binning included, against LightGBM and XGBoost."""

from functools import partial
from statistics import median
from typing import Any

import lightgbm
import proviso
import xgboost
from sklearn.metrics import log_loss

from tests.bench.frame import Bench, clocked

ROUNDS, LEAVES, RATE, RUNS = 100, 31, 0.1, 3


def fit_peers(bench: Bench) -> dict[str, Any]:
    same = {"n_estimators": ROUNDS, "learning_rate": RATE, "n_jobs": bench.threads}
    by_leaf = {"max_leaves": LEAVES, "max_depth": 0, "grow_policy": "lossguide"}
    return {
        "LightGBM": lightgbm.LGBMClassifier(num_leaves=LEAVES, verbose=-1, **same),
        "XGBoost": xgboost.XGBClassifier(enable_categorical=True, **by_leaf, **same),
    }


def race_fits(bench: Bench, what: str, train: Any, test: Any, target: float, match: bool) -> None:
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
        while True:
            our_fit = clocked(partial(ours, rounds))
            seconds, model = our_fit()
            if (reached := loss(model)) <= goal or not match or rounds > 10 * ROUNDS:
                break
            rounds += rounds // 4
        bench.agree(reached <= goal * (1 if match else 1.02), f"the loss, {reached} for {goal}")
        own = [seconds]
        for _ in range(RUNS - 1):
            theirs.append(fit()[0])
            own.append(our_fit()[0])
        bench.race(what, median(own), name, median(theirs), target)
        bench.aside(f"test loss after {rounds} rounds, and {name}'s", f"{reached:.4f}, {goal:.4f}")

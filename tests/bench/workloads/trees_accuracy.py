"""Test log loss on six tables at default settings, over that of the best peer on each."""

import statistics
from typing import Any

import catboost
import lightgbm
import numpy as np
import proviso
import xgboost
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from tests.bench.frame import Bench
from tests.bench.tree_races import read

TABLES = {
    "adult": ("train.csv.gz", "income", []),
    "credit_default": ("train.csv", "defaulted", []),
    "compas": (
        "train.csv",
        "two_year_recid",
        ["decile_score", "score_text", "v_decile_score", "v_score_text"],
    ),
    "german_credit": ("train.csv", "credit_risk", []),
    "thyroid": ("train.csv", "diagnosis", []),
    "letter": ("train.csv", "letter", []),
}


def peers(X: Any, y: Any, test: Any, threads: int) -> dict[str, Any]:
    """Each one's probabilities on the test rows."""
    fit_X, held_X, fit_y, held_y = train_test_split(X, y, test_size=0.2, random_state=0)
    stopped = lightgbm.LGBMClassifier(
        n_estimators=2000, learning_rate=0.05, n_jobs=threads, verbose=-1
    )
    stop = lightgbm.early_stopping(50, verbose=False)
    stopped.fit(fit_X, fit_y, eval_X=held_X, eval_y=held_y, callbacks=[stop])
    rounds = stopped.best_iteration_
    models = {
        "LightGBM": lightgbm.LGBMClassifier(n_jobs=threads, verbose=-1),
        "LightGBM, stopped early": stopped.set_params(n_estimators=rounds),
        "XGBoost": xgboost.XGBClassifier(enable_categorical=True, n_jobs=threads),
    }
    found = {name: model.fit(X, y).predict_proba(test) for name, model in models.items()}
    words = list(X.select_dtypes("category"))
    X, test = (rows.assign(**{name: rows[name].cat.codes for name in words}) for rows in (X, test))
    cat = catboost.CatBoostClassifier(
        cat_features=words, thread_count=threads, verbose=0, allow_writing_files=False
    )
    return found | {"CatBoost": cat.fit(X, y).predict_proba(test)}


def run(bench: Bench) -> None:
    ratios = []
    for name, (file, label, dropped) in TABLES.items():
        paths = [bench.data(f"{name}/{each}") for each in (file, "test.csv")]
        (X, y), (test, truth) = read(paths, label, dropped)
        classes = np.arange(max(y.max(), truth.max()) + 1)
        rules = proviso.compile(text=f"labels {label}: 0..{classes[-1]}")
        model = proviso.train(rules, X, y, learner="trees", threads=bench.threads)
        ours = log_loss(truth, model.predict_proba(test), labels=classes)
        losses = {
            peer: log_loss(truth, shares, labels=classes)
            for peer, shares in peers(X, y, test, bench.threads).items()
        }
        best = min(losses, key=losses.__getitem__)
        bench.note(f"test loss on {name}", f"{ours:.4f}; {best} {losses[best]:.4f}")
        ratios.append(ours / losses[best])
    bench.at_most(
        "our loss over the best peer's, geometric mean", statistics.geometric_mean(ratios), 1, ""
    )

"""A correction to LightGBM's scores under a parity gap on Adult, with `sex` hidden."""

import lightgbm
import pandas as pd
from sklearn.model_selection import cross_val_predict

from tests.bench.frame import ROOT, Bench
from tests.bench.tree_races import read

RULES = ROOT / "examples/adult/parity.req"
LABELS = ["<=50K", ">50K"]


def run(bench: Bench) -> None:
    train, test = bench.data("adult/train.csv.gz"), bench.data("adult/test.csv")
    (X, y), (new, _) = read([train, test], "income")
    X, new = X.drop(columns="sex"), new.drop(columns="sex")
    trees = lightgbm.LGBMClassifier(n_jobs=bench.threads, verbose=-1)
    unseen = cross_val_predict(trees, X, y, method="predict_proba")
    for name, scores in (("train", unseen), ("test", trees.fit(X, y).predict_proba(new))):
        pd.DataFrame(scores, columns=LABELS).to_csv(bench.scratch / f"{name}.csv", index=False)

    for gap, least in (("5%", 85.7), ("1%", 84.8)):
        bench.proviso(
            *("train", RULES, train, "--scores", "train.csv", "-o", "m.pvm"),
            *("--set", f"most={gap}", "--expect-on", "training"),
        )
        found = bench.json("eval", "m.pvm", test, "--scores", "test.csv", statuses=(0, 1))
        bench.at_least(f"test accuracy, gap of {gap}", 100 * found["accuracy"], least, "%")
        bench.aside("its gap on the test rows", f"{found['expectations'][0]['value']:.2%}")

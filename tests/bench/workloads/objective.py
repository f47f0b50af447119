"""LightGBM and XGBoost on Proviso's objective, under a parity gap on Adult's training rows."""

import lightgbm
import pandas as pd
import proviso
import xgboost

from tests.bench.frame import ROOT, Bench
from tests.bench.tree_races import read

ROUNDS = 200


def run(bench: Bench) -> None:
    paths = [bench.data("adult/train.csv.gz"), bench.data("adult/test.csv")]
    (train, test), ((X, _), _) = map(pd.read_csv, paths), read(paths, "income", ["sex"])
    for gap, least in ((0.05, 85.8), (0.01, 85.0)):
        rules = proviso.compile(ROOT / "examples/adult/parity.req", set={"most": gap})
        goal = proviso.Objective(rules, train, expect_on="training", threads=bench.threads)
        for name in "LightGBM", "XGBoost":
            if name == "LightGBM":
                params = {**goal.lightgbm_params, "num_threads": bench.threads, "verbose": -1}
                booster = lightgbm.train(params, lightgbm.Dataset(X, goal.y), ROUNDS)
            else:
                params = {**goal.xgboost_params, "nthread": bench.threads}
                rows = xgboost.DMatrix(X, goal.y, enable_categorical=True)
                booster = xgboost.train(params, rows, ROUNDS, obj=goal)
            safe = proviso.Verified(booster, rules, classes=rules.labels)
            high = pd.Series(safe.predict(train) == ">50K").groupby(train.sex).mean()
            what = f"{name}: training gap; test accuracy"
            bench.at_most(what, 100 * (high.max() - high.min()), 100 * gap, "%")
            right = safe.score(test, test.income)
            bench.at_least(what, 100 * right, least, "%")

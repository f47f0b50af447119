"""Trees under a parity gap of 5% on Adult, beside Fairlearn over LightGBM."""

from functools import partial
from typing import Any

import lightgbm
import pandas as pd
import proviso
from fairlearn.reductions import DemographicParity, ExponentiatedGradient

from tests.bench.frame import ROOT, Bench
from tests.bench.tree_races import medians, read

RULES = ROOT / "examples/adult/parity.req"


def run(bench: Bench) -> None:
    paths = [bench.data("adult/train.csv.gz"), bench.data("adult/test.csv")]
    rows, ((X, y), _) = pd.read_csv(paths[0]), read(paths, "income")
    sex = X.pop("sex").astype(str)

    def ours(gap: float, expect_on: str) -> Any:
        options = {"learner": "trees", "expect_on": expect_on, "threads": bench.threads}
        return proviso.train(RULES, rows, set={"most": gap}, **options)

    def theirs() -> None:
        # Its bound is on each group's distance from the overall rate; the smaller group is further.
        bound = DemographicParity(difference_bound=0.05 * sex.value_counts(normalize=True).max())
        trees = lightgbm.LGBMClassifier(n_jobs=bench.threads, verbose=-1)
        ExponentiatedGradient(trees, bound).fit(X, y, sensitive_features=sex)

    for gap, least in ((0.05, 86.0), (0.01, 85.1)):
        right = ours(gap, "training").eval(paths[1])["accuracy"]
        bench.at_least(f"test accuracy, gap of {gap:.0%}", 100 * right, least, "%")
    sides = {name: partial(ours, 0.05, name) for name in ("training", "new")}
    times = medians(3, {**sides, "peer": theirs})
    peer = "Fairlearn over LightGBM"
    bench.race("fit for the training rows, as the peer", times["training"], peer, times["peer"], 10)
    bench.race("fit for new rows", times["new"], peer, times["peer"], 3)

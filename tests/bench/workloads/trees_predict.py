"""500,000 credit_default rows in memory, through 100 imported trees of 31 leaves."""

from typing import Any

import lightgbm
import numpy as np
import proviso
import pyarrow as pa
import tl2cgen
import treelite
import xgboost

from tests.bench.frame import Bench
from tests.bench.tree_races import medians, read

ROWS = 500_000
RULES = """
labels defaulted: 0, 1
input pay_1: integer
rule arrears: forbid 0 when pay_1 >= 6
"""


def run(bench: Bench) -> None:
    ((X, y),) = read([bench.data("credit_default/train.csv")], "defaulted")
    X = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")}).astype(float)
    light = lightgbm.LGBMClassifier(n_jobs=bench.threads, verbose=-1).fit(X, y).booster_
    by_leaf = {
        "max_leaves": 31,
        "max_depth": 0,
        "grow_policy": "lossguide",
        "n_jobs": bench.threads,
    }
    # It cannot load LightGBM's trees, so it has its own of the same size.
    extreme = xgboost.XGBClassifier(**by_leaf).fit(X.to_numpy(), y).get_booster()
    library = str(bench.scratch / "trees.so")
    tl2cgen.export_lib(treelite.frontend.from_lightgbm(light), "gcc", library, {"quantize": 1})
    compiled = tl2cgen.Predictor(library, nthread=bench.threads)

    X = X.sample(ROWS, replace=True, random_state=0).reset_index(drop=True)
    matrix, table = np.ascontiguousarray(X), pa.table(X)
    model = proviso.import_model(proviso.compile(text=RULES), light, classes=[0, 1])
    sides: dict[str, Any] = {
        "ours": lambda: model.predict_proba(table, threads=bench.threads),
        "LightGBM": lambda: light.predict(matrix, num_threads=bench.threads),
        "XGBoost": lambda: extreme.inplace_predict(matrix),
        "TL2cgen": lambda: compiled.predict(tl2cgen.DMatrix(matrix)),
    }
    expected = np.where(X.pay_1 >= 6, 1, sides["LightGBM"]())
    bench.agree(np.abs(sides["ours"]()[:, 1] - expected).max() < 1e-6, "the probabilities")

    times = medians(5, sides)
    ours = times.pop("ours")
    for name, theirs in times.items():
        target = 5 if theirs == min(times.values()) else None
        bench.race("probabilities", ours, name, theirs, target)

"""100 rounds of 31 leaves on rows in memory, binning included, beside LightGBM and XGBoost."""

import subprocess
import sys
from typing import Any

import numpy as np
import pandas as pd

from tests.bench.fit_races import LEAVES, ROUNDS, race_fits
from tests.bench.frame import Bench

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
    race_fits(
        bench, "a million synthetic rows of 28 numbers", train, synthetic(100_000, 1), 2, False
    )
    compare_memory(bench, *train)

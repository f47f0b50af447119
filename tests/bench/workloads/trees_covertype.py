"""Trees on 465,000 covertype rows, to the test loss of LightGBM and of XGBoost."""

import numpy as np

from tests.bench.fit_races import race_fits
from tests.bench.frame import Bench
from tests.bench.tree_races import read


def run(bench: Bench) -> None:
    ((X, y),) = read([bench.data("covertype/test.csv.gz")], "cover_type")
    first, rest = np.split(np.random.default_rng(0).permutation(len(y)), [465_000])
    parts = [(X.iloc[rows], y[rows]) for rows in (first, rest)]
    race_fits(bench, "465,000 covertype rows, to the peer's test loss", parts[0], parts[1], 5, True)

"""300 rounds of trees of depth 4 on letter, against three libraries at their own defaults."""

from functools import partial

from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

from tests.bench.frame import Bench
from tests.bench.learner_races import fit_estimator, fit_ours, letter, race


def run(bench: Bench) -> None:
    task = letter(bench)
    libraries = {
        "LightGBM": partial(LGBMClassifier, n_jobs=bench.threads, verbose=-1),
        "XGBoost": partial(XGBClassifier, n_jobs=bench.threads),
        "CatBoost, 300 rounds": partial(
            CatBoostClassifier,
            300,
            thread_count=bench.threads,
            verbose=False,
            allow_writing_files=False,
        ),
    }
    side = fit_ours(bench, task, "--learner", "boost", "--rounds", 300, "--depth", 4)
    peers = {name: (fit_estimator(task, build), 5) for name, build in libraries.items()}
    _, right = race(bench, "fit letter, 300 rounds", side, peers)
    bench.at_least("right on the test rows", 100 * right, 95, "%")

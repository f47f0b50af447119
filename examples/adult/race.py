"""Proviso beside Fairlearn's exponentiated gradient, under a parity gap on the same features."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

RULES = Path(__file__).resolve().with_name("parity.req")


@dataclass
class Result:
    features: int
    seconds: float  # to fit, without reading the data
    accuracy: float  # on the test rows
    training_gap: float
    test_gap: float


def run_proviso(command: str, train: Path, test: Path, gap: float, *options: str) -> Result:
    def run(*words: object) -> Any:
        line = [command, *map(str, words), "--json", "--quiet", *options]
        done = subprocess.run(line, stdout=subprocess.PIPE)
        if done.returncode > 1:
            raise RuntimeError(f"{line} ended with status {done.returncode}")
        return json.loads(done.stdout)

    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "parity.pvm")
        # Fairlearn meets the limit on the training rows, so the race is to do that.
        limit = ("--set", f"most={gap}", "--expect-on", "training")
        trained = run("train", RULES, train, *limit, "-o", model)
        tested = run("eval", model, test)
    return Result(
        sum(column["features"] for column in trained["features"]),
        trained["seconds"]["fit"],
        tested["accuracy"],
        trained["expectations"][0]["value"],
        tested["expectations"][0]["value"],
    )


def run_fairlearn(train: Path, test: Path, gap: float, solver: str) -> Result:
    """Its model is a random mixture of classifiers, so the figures are expected values."""
    training, testing = pd.read_csv(train), pd.read_csv(test)
    columns = training.drop(columns=["sex", "income"])
    encoder = make_column_transformer(
        (StandardScaler(), list(columns.select_dtypes("number"))),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )
    features = encoder.fit_transform(columns)

    # Its bound is on each group's distance from the overall rate, and the smaller group is further.
    bound = gap * training["sex"].value_counts(normalize=True).max()
    model = ExponentiatedGradient(
        LogisticRegression(solver=solver, max_iter=1000), DemographicParity(difference_bound=bound)
    )
    start = time.perf_counter()
    model.fit(
        features, (training["income"] == ">50K").astype(int), sensitive_features=training["sex"]
    )
    seconds = time.perf_counter() - start

    def measure(rows: Any) -> tuple[float, float]:
        encoded = encoder.transform(rows[columns.columns])
        high = sum(
            weight * model.predictors_[i].predict(encoded) for i, weight in model.weights_.items()
        )
        rates = pd.Series(high).groupby(rows["sex"]).mean()
        return np.where(rows["income"] == ">50K", high, 1 - high).mean(), rates.max() - rates.min()

    accuracy, test_gap = measure(testing)
    return Result(features.shape[1], seconds, accuracy, measure(training)[1], test_gap)


def main() -> None:
    train, test = map(Path, sys.argv[1:])
    print("limit  method     features  test accuracy  training gap  test gap  time to fit")
    for gap in (0.05, 0.01):
        ours = run_proviso(os.environ.get("PROVISO", "proviso"), train, test, gap)
        theirs = run_fairlearn(train, test, gap, "newton-cholesky")
        for name, own in (("Proviso", ours), ("Fairlearn", theirs)):
            print(
                f"{gap:5.0%}  {name:9}  {own.features:8}  {own.accuracy:13.2%}  "
                f"{own.training_gap:12.2%}  {own.test_gap:8.2%}  {own.seconds:9.2f} s"
            )


if __name__ == "__main__":
    main()

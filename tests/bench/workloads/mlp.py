"""30 epochs of a network with layers of 256 and 128 on letter."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from torch import nn

from tests.bench.frame import Bench
from tests.bench.learner_races import (
    MINIBATCH,
    RATE,
    fit_estimator,
    fit_ours,
    fit_torch,
    letter,
    race,
)

EPOCHS = 30


def build_scikit() -> MLPClassifier:
    return MLPClassifier(
        (256, 128),
        batch_size=MINIBATCH,
        learning_rate_init=RATE,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=0,
    )


def build() -> nn.Module:
    return nn.Sequential(
        nn.Linear(16, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 26)
    )


def run(bench: Bench) -> None:
    task = letter(bench)
    warnings.simplefilter("ignore", ConvergenceWarning)
    side = fit_ours(bench, task, "--learner", "mlp", "--hidden", "256,128", "--epochs", EPOCHS)
    peers = {
        "scikit-learn": (fit_estimator(task, build_scikit), 3),
        "PyTorch": (fit_torch(bench, task, EPOCHS, build), 1.5),
    }
    seconds, right = race(bench, "fit letter, 30 epochs", side, peers)
    bench.at_least("right on the test rows", 100 * right, 95, "%")
    # Three products for each layer, but the first needs no gradient on its inputs.
    products = 2 * 16 * 256 + 3 * (256 * 128 + 128 * 26)
    bench.roofline(seconds, operations=2 * products * EPOCHS * len(task.train.labels))

"""30 epochs of a network with layers of 256 and 128 on letter."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from torch import nn

from tests.bench.frame import Bench, best_of
from tests.bench.learner_races import MINIBATCH, RATE, Fit, Task, fit_ours, fit_torch, letter, race

EPOCHS = 30
WHAT = "fit letter, 30 epochs"


def fit_scikit(task: Task) -> Fit:
    peer = MLPClassifier(
        (256, 128),
        batch_size=MINIBATCH,
        learning_rate_init=RATE,
        max_iter=EPOCHS,
        n_iter_no_change=EPOCHS,
        random_state=0,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        seconds, _ = best_of(2, lambda: peer.fit(task.train.features, task.train.labels))
    return Fit(seconds, peer.score(task.test.features, task.test.labels))


def build() -> nn.Module:
    return nn.Sequential(
        nn.Linear(16, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 26)
    )


def run(bench: Bench) -> None:
    task = letter(bench)
    ours = fit_ours(bench, task, 3, "--learner", "mlp", "--hidden", "256,128", "--epochs", EPOCHS)
    bench.at_least("right on the test rows", 100 * ours.accuracy, 95, "%")
    race(bench, WHAT, ours, "scikit-learn", fit_scikit(task), 3)
    race(bench, WHAT, ours, "PyTorch", fit_torch(bench, task, 2, EPOCHS, build), 1.5)
    # Three products for each layer, but the first needs no gradient on its inputs.
    products = 2 * 16 * 256 + 3 * (256 * 128 + 128 * 26)
    bench.roofline(ours.seconds, operations=2 * products * EPOCHS * len(task.train.labels))

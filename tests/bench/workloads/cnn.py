"""One epoch of the default convolutional network on Fashion-MNIST."""

from torch import nn

from tests.bench.frame import Bench
from tests.bench.learner_races import fashion, fit_ours, fit_torch, race


def build() -> nn.Module:
    """Pooling before the ReLU gives the same network for less work."""
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )


def run(bench: Bench) -> None:
    task = fashion()
    side = fit_ours(bench, task, "--learner", "cnn", "--epochs", 1)
    peers = {"PyTorch": (fit_torch(bench, task, 1, build), 1)}
    seconds, right = race(bench, "fit one epoch", side, peers)
    bench.note("right on the test images", f"{right:.1%}")
    # Forward twice, since a last pass measures the loss. On the way back, pooling leaves a
    # convolution a quarter of its products.
    first, second, dense = 28 * 28 * 9 * 16, 14 * 14 * 9 * 16 * 32, 1568 * 128 + 128 * 10
    products = 2 * (first + second + dense) + (first + 2 * second) / 4 + 2 * dense
    bench.roofline(seconds, operations=2 * products * len(task.train.labels))

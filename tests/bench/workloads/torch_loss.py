"""A two-layer PyTorch network on Adult under a parity gap of 5%, beside one with no rule."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import proviso
import torch

from tests.bench.frame import ROOT, Bench, clocked, in_turn

EPOCHS, MINIBATCH, WIDTH = 11, 128, 128


def run(bench: Bench) -> None:
    torch.set_num_threads(bench.threads)
    train, test = (pd.read_csv(bench.data(f"adult/{x}")) for x in ("train.csv.gz", "test.csv"))
    X = pd.get_dummies(pd.concat([train, test]).drop(columns=["income", "sex"])).astype("float32")
    X = (X - X[: len(train)].mean()) / X[: len(train)].std()
    x, x_test = torch.tensor(X.to_numpy()).contiguous().split([len(train), len(test)])
    rules = proviso.compile(ROOT / "examples/adult/parity.req")
    loss = proviso.torch.Loss(rules, train, threads=bench.threads)
    y = torch.tensor(loss.y)

    def learner(criterion: Callable[[Any, Any], Any]) -> tuple[Any, Callable[[], None]]:
        torch.manual_seed(0)
        layers = torch.nn.Linear(x.shape[1], WIDTH), torch.nn.ReLU(), torch.nn.Linear(WIDTH, 2)
        network = torch.nn.Sequential(*layers)
        optimiser = torch.optim.Adam(network.parameters())

        def epoch() -> None:
            for rows in torch.randperm(len(x)).split(MINIBATCH):
                optimiser.zero_grad()
                criterion(network(x[rows]), rows).backward()
                optimiser.step()

        return network, epoch

    _, plain = learner(lambda logits, rows: torch.nn.functional.cross_entropy(logits, y[rows]))
    network, epoch = learner(loss)

    def step() -> None:
        with torch.no_grad():
            loss.step(network(x))

    (theirs, _), (ours, _), (stepping, _) = in_turn(EPOCHS, *map(clocked, (plain, epoch, step)))
    added = (ours + stepping) / theirs - 1
    bench.at_most("added to an epoch, with `step` and its forward pass", 100 * added, 20, "%")
    bench.aside("of which `step` and its forward pass", f"{stepping / theirs:.0%}")
    (verdict,) = rules.enforce(test, network(x_test)).report["expectations"]
    bench.at_most("gap on test rows", 100 * verdict["value"], 5, "%")

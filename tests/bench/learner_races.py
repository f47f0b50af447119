"""What the boost, mlp and cnn workloads share: their data, our side, and PyTorch's loop."""

import gzip
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tests.bench.frame import ROOT, Bench, Side, Skipped, clocked, in_turn

FASHION = Path("/usr/share/datasets/fashion-mnist")
MINIBATCH = 200
RATE = 0.002


@dataclass
class Part:
    """Some rows: as the command's arguments, and as scaled arrays for a peer."""

    arguments: Sequence[object]
    features: NDArray[np.float32]
    labels: NDArray[np.int64]


@dataclass
class Task:
    rules: Path
    train: Part
    test: Part


def letter(bench: Bench) -> Task:
    paths = [bench.data(f"letter/{name}.csv") for name in ("train", "test")]
    tables = [pd.read_csv(path) for path in paths]
    letters = sorted(tables[0]["letter"].unique())
    known = tables[0].drop(columns="letter")
    train, test = (
        Part(
            [path],
            ((table[known.columns] - known.mean()) / known.std(ddof=0)).to_numpy(
                np.float32, copy=True
            ),
            np.searchsorted(letters, table["letter"].to_list()),
        )
        for path, table in zip(paths, tables, strict=True)
    )
    return Task(bench.write("letter.req", f"labels letter: {', '.join(letters)}\n"), train, test)


def fashion_part(name: str) -> Part:
    images = FASHION / f"{name}-images-idx3-ubyte.gz"
    labels = FASHION / f"{name}-labels-idx1-ubyte.gz"
    if not images.exists():
        raise Skipped("Debian's dataset-fashion-mnist is not installed")
    pixels = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    garments = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    return Part(
        [f"pixels={images}", f"garment={labels}"],
        (pixels.reshape(-1, 1, 28, 28) / np.float32(255)).astype(np.float32),
        garments.astype(np.int64),
    )


def fashion() -> Task:
    rules = ROOT / "examples/fashion_mnist/fashion.req"
    return Task(rules, fashion_part("train"), fashion_part("t10k"))


def fit_ours(bench: Bench, task: Task, *options: object) -> Side:
    """This and the other sides answer with their accuracy on the test rows."""
    fit = bench.stage("fit", "train", task.rules, *task.train.arguments, "-o", "m.pvm", *options)
    return lambda: (fit()[0], bench.json("eval", "m.pvm", *task.test.arguments)["accuracy"])


def fit_estimator(task: Task, build: Callable[[], Any]) -> Side:
    def side() -> tuple[float, float]:
        seconds, peer = clocked(lambda: build().fit(task.train.features, task.train.labels))()
        return seconds, peer.score(task.test.features, task.test.labels)

    return side


def fit_torch(bench: Bench, task: Task, epochs: int, build: Callable[[], Any]) -> Side:
    """Tensors in memory with no loader, fused Adam, and images with their channels last."""
    import torch

    torch.set_num_threads(bench.threads)
    features, labels = torch.tensor(task.train.features), torch.tensor(task.train.labels)

    def side() -> tuple[float, float]:
        torch.manual_seed(0)
        network = build().to(memory_format=torch.channels_last)
        adam = torch.optim.Adam(network.parameters(), lr=RATE, fused=True)
        start = time.perf_counter()
        for _ in range(epochs):
            for rows in torch.randperm(len(labels)).split(MINIBATCH):
                adam.zero_grad()
                loss: Any = torch.nn.functional.cross_entropy(network(features[rows]), labels[rows])
                loss.backward()
                adam.step()
        seconds = time.perf_counter() - start
        with torch.no_grad():
            guesses = network(torch.tensor(task.test.features)).argmax(dim=1).numpy()
        return seconds, float((guesses == task.test.labels).mean())

    return side


def race(
    bench: Bench, what: str, side: Side, peers: Mapping[str, tuple[Side, float | None]]
) -> tuple[float, float]:
    """Each peer has its target. Two learners never give the same answers, so ours must be as
    accurate, within a point. Returns our seconds and accuracy."""
    (ours, right), *others = in_turn(3, side, *(peer for peer, _ in peers.values()))
    for (name, (_, target)), (theirs, their_right) in zip(peers.items(), others, strict=True):
        shown = f"{name} ({their_right:.1%} right)"
        bench.agree(right >= their_right - 0.01, f"ours is {right:.1%} right, against {shown}")
        bench.race(what, ours, shown, theirs, target)
    return ours, right

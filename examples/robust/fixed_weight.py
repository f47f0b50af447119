"""Adversarial training as it is usually done, in PyTorch: clean loss + weight * attacked loss.

The layers, the minibatches, the rate and both attacks are as Proviso's.
"""

import argparse
import gzip
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

REACH = 0.1
MINIBATCH = 200
RATE = 0.002


def read(images: Path, labels: Path) -> tuple[Tensor, Tensor]:
    pixels = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    garments = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    return torch.tensor(pixels).reshape(-1, 1, 28, 28) / 255, torch.tensor(garments).long()


def attack(network: nn.Module, images: Tensor, labels: Tensor, steps: int, stride: float) -> Tensor:
    """Projected gradient ascent from a random start, in steps that shrink."""
    low, high = (images - REACH).clamp(min=0), (images + REACH).clamp(max=1)
    moved = torch.lerp(low, high, torch.rand_like(images))
    for step in range(steps):
        moved.requires_grad_()
        (slope,) = torch.autograd.grad(cross_entropy(network(moved), labels), moved)
        length = REACH * stride * (1 - step / steps)
        moved = (moved.detach() + length * slope.sign()).clamp(low, high)
    return moved


def train(images: Tensor, labels: Tensor, weight: float, epochs: int) -> nn.Module:
    network: Any = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    network.to(memory_format=torch.channels_last)
    adam = torch.optim.Adam(network.parameters(), fused=True)
    for epoch in range(epochs):
        for step, rows in enumerate(torch.randperm(len(labels)).split(MINIBATCH)):
            left = 1 - (epoch + step * MINIBATCH / len(labels)) / epochs
            adam.param_groups[0]["lr"] = RATE * min(2 * left, 1)
            moved = attack(network, images[rows], labels[rows], steps=3, stride=1)
            loss: Any = cross_entropy(network(images[rows]), labels[rows])
            loss += weight * cross_entropy(network(moved), labels[rows])
            adam.zero_grad()
            loss.backward()
            adam.step()
    trained: nn.Module = network
    return trained


def judge(network: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
    """For each image: right when clean; then right, and the loss, at the worst of two attacks."""
    tries = [images, *(attack(network, images, labels, steps=20, stride=0.5) for _ in range(2))]
    with torch.no_grad():
        scores = [network(one) for one in tries]
    right = torch.stack([one.argmax(dim=1) == labels for one in scores]).float()
    losses = torch.stack([cross_entropy(one, labels, reduction="none") for one in scores])
    return torch.stack([right[0], right.amin(dim=0), losses.amax(dim=0)], dim=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs=4, help="images and labels: to train, to test")
    parser.add_argument("--weight", type=float, default=1)
    parser.add_argument("--epochs", type=int, default=8)
    options = parser.parse_args()

    torch.manual_seed(0)
    start = time.perf_counter()
    network = train(*read(*options.files[:2]), options.weight, options.epochs)
    print(f"Trained with weight {options.weight:g} in {time.perf_counter() - start:.0f} s.")
    images, labels = read(*options.files[2:])
    parts = zip(images.split(MINIBATCH), labels.split(MINIBATCH), strict=True)
    clean, attacked, loss = torch.cat([judge(network, *part) for part in parts]).mean(dim=0)
    print(f"{clean:.2%} right. Under attack {attacked:.2%} right, with a mean loss of {loss:.3f}.")


if __name__ == "__main__":
    main()

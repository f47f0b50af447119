"""Draws synthetic encounters in each property's box, and asks the real networks about them.

Writes encounters.csv, the networks' scores in costs.npy, and their own advisories in raw.csv.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

INPUTS = ["rho", "theta", "psi", "v_own", "v_int"]
ADVISORIES = np.array(["coc", "weak_left", "weak_right", "strong_left", "strong_right"])

Matrix = NDArray[np.float64]


def run_network(path: Path, points: Matrix) -> Matrix:
    """The scores of the network in a .nnet file. The lowest is its advisory."""
    lines = [
        np.array(line.rstrip(", ").split(","), dtype=float)
        for line in path.read_text().splitlines()
        if line and not line.startswith("//")
    ]
    _, sizes, _, lowest, highest, means, ranges, *rest = lines
    values: Matrix = (np.clip(points, lowest, highest) - means[:-1]) / ranges[:-1]
    for size in sizes[1:].astype(int):
        weights, biases, rest = rest[:size], rest[size : 2 * size], rest[2 * size :]
        values = values @ np.array(weights).T + np.concatenate(biases)
        if rest:
            values = np.maximum(values, 0)
    return np.asarray(values * ranges[-1] + means[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with properties.csv and networks/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--points", type=int, default=50_000, help="for each box")
    parser.add_argument("--property", help="only this one")
    options = parser.parse_args()

    with open(options.data / "properties.csv", newline="") as file:
        boxes = [box for box in csv.DictReader(file) if box["forbidden_advisories"]]
    random = np.random.default_rng(0)
    costs = []
    with open(options.out / "encounters.csv", "w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["network", *INPUTS])
        for box in boxes:
            if options.property not in (None, box["property"].rstrip("ab")):
                continue
            network = "1_1" if box["networks"].startswith("all") else box["networks"]
            low, high = ([float(box[f"{name}_{end}"]) for name in INPUTS] for end in ("min", "max"))
            points = random.uniform(low, high, (options.points, len(INPUTS))).round(6)
            writer.writerows([network, *point] for point in points.tolist())
            path = options.data / f"networks/ACASXU_run2a_{network}_batch_2000.nnet"
            costs.append(run_network(path, points))
    np.save(options.out / "costs.npy", np.concatenate(costs))
    advisories = ADVISORIES[np.concatenate(costs).argmin(axis=1)]
    (options.out / "raw.csv").write_text("\n".join(["prediction", *advisories, ""]))


if __name__ == "__main__":
    main()

"""How a fit of `trees` grows with ten times the rows, columns or labels. The data is synthetic."""

from functools import partial

import numpy as np

from tests.bench.frame import Bench, clocked, in_turn

SHAPES = {
    "base": (20_000, 10, 4),
    "rows": (200_000, 10, 4),
    "columns": (20_000, 100, 4),
    "labels": (20_000, 10, 40),
}
MOST = 12


def prepare(bench: Bench, name: str, rows: int, columns: int, labels: int) -> list[object]:
    """Writes the rules and the data, and returns the command that fits them."""
    draw = np.random.default_rng(0)
    x = draw.normal(size=(rows, columns)).astype(np.float32)
    merits = 2 * np.sin(x[:, :10]) @ draw.normal(size=(10, labels))
    np.save(bench.scratch / f"x_{name}.npy", x)
    np.save(bench.scratch / f"y_{name}.npy", (merits + draw.gumbel(size=merits.shape)).argmax(1))
    rules = bench.write(f"{name}.req", f"labels y: 0..{labels - 1}\ninput x: vector({columns})")
    data = [f"x=x_{name}.npy", f"y=y_{name}.npy"]
    return ["train", rules, *data, "--learner", "trees", "--engine", "interpret", "-o", "m.pvm"]


def run(bench: Bench) -> None:
    commands = [prepare(bench, name, *shape) for name, shape in SHAPES.items()]
    for what, options, runs in ("100 rounds", ["--rounds", 100], 3), ("defaults", [], 1):
        fits = (clocked(partial(bench.peak_megabytes, *each, *options)) for each in commands)
        (base_time, base_peak), *grown = in_turn(runs, *fits)
        for name, (seconds, peak) in zip(list(SHAPES)[1:], grown, strict=True):
            title = f"{what}, 10× the {name}: time; memory"
            bench.at_most(title, seconds / base_time, MOST, "×")
            bench.at_most(title, peak / base_peak, MOST, "×")

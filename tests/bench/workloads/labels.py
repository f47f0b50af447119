"""Ten times the labels and rows, where each synthetic row allows the 20 labels of its group."""

import numpy as np
import polars as pl

from tests.bench.frame import Bench
from tests.bench.usage import Usage, measure

FEW = 10_000
RULES = """labels y from "labels.csv" (dept: integer)
input dept: integer
hide dept
rule own: require label.dept == dept
"""
COMMANDS = [
    (1, "train", "r.req", "d.csv", "-o", "m.pvm"),
    (5, "predict", "m.pvm", "d.csv", "-o", "out.csv"),
    (5, "mask", "r.req", "d.csv", "-o", "out.csv"),
    (5, "verify", "r.req", "d.csv"),
]


def run_commands(bench: Bench, labels: int) -> list[Usage]:
    random = np.random.default_rng(1)
    names, y = (
        np.char.add("k", np.arange(labels).astype(str)),
        random.integers(labels, size=2 * labels),
    )
    bits = {f"x{i}": random.normal(size=len(y)) + (y >> i & 1) for i in range(5)}
    bench.write("r.req", RULES)
    pl.DataFrame({"name": names, "dept": np.arange(labels) // 20}).write_csv(
        bench.scratch / "labels.csv"
    )
    pl.DataFrame({"dept": y // 20, **bits, "y": names[y]}).write_csv(
        bench.scratch / "d.csv", float_precision=4
    )
    return [measure(bench, *command, runs=int(runs)) for runs, *command in COMMANDS]


def run(bench: Bench) -> None:
    few, many = run_commands(bench, FEW), run_commands(bench, 10 * FEW)
    for (_, name, *_), small, large in zip(COMMANDS, few, many, strict=True):
        what = f"`{name}`, {10 * FEW:,} labels: time over that of {FEW:,}; memory"
        bench.aside(f"`{name}`", f"{large.seconds:.3g} CPU s")
        bench.at_most(what, large.seconds / small.seconds, 15, "×")
        bench.at_most(what, large.megabytes, min(500, 15 * small.megabytes), "MB")

"""`mask` on 5,000 synthetic rows, with a table of 100,000 ranges and of 1,000.

Times are the whole command on a compiled `.so`, so they include loading the table.
"""

import numpy as np

from tests.bench.frame import Bench, Side, clocked, in_turn, show_seconds

ROWS = 5000
RULES = """
labels band: outside, inside
input x: integer
table bands from "{}.csv"
rule banded: forbid outside when any b in bands: b.low <= x and x <= b.high
"""


def prepare(bench: Bench, count: int) -> Side:
    bands = (f"{100 * i},{100 * i + 50}\n" for i in range(count))
    bench.write(f"{count}.csv", "low,high\n" + "".join(bands))
    x = np.random.default_rng(0).integers(100 * count, size=ROWS)
    rows = bench.write(f"rows_{count}.csv", "x\n" + "".join(f"{each}\n" for each in x))
    bench.proviso("compile", bench.write(f"{count}.req", RULES.format(count)))
    command = "mask", f"{count}.so", rows, "-o", "out.npy"
    bench.proviso(*command)
    outside = np.load(bench.scratch / "out.npy")[:, 0]
    bench.agree(np.array_equal(outside, x % 100 > 50), "masks from NumPy")
    return clocked(lambda: bench.proviso(*command))


def run(bench: Bench) -> None:
    (small, _), (large, _) = in_turn(15, prepare(bench, 1000), prepare(bench, 100_000))
    times = f"{show_seconds(large)} over {show_seconds(small)}"
    bench.at_most(f"100,000 ranges over 1,000 ({times})", large / small, 3, "×")

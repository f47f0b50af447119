"""`mask` on a million synthetic rows, with a table of a million interactions and of a thousand.

Times are the whole command on a compiled `.so`, so they include loading the table.
"""

import numpy as np
from numpy.typing import NDArray

from tests.bench.frame import Bench, median_of, show_seconds

ROWS, DRUGS, ITEMS = 1_000_000, 32, 3

RULES = f"""
labels drug: {", ".join(f"d{i}" for i in range(DRUGS))}
fallback refer
input medicines: list
table interactions from "interactions.csv" (drug: label, other: text)
rule interacts: forbid when any i in interactions: i.drug == label and i.other in medicines
"""


def time_masks(bench: Bench, size: int, others: int, taken: NDArray[np.int64]) -> float:
    random = np.random.default_rng(size)
    drug, other = random.integers(DRUGS, size=size), random.integers(others, size=size)
    lines = (f"d{a},medicine {b}\n" for a, b in zip(drug.tolist(), other.tolist(), strict=True))
    bench.write("interactions.csv", "drug,other\n" + "".join(lines))
    bench.proviso("compile", bench.write("rules.req", RULES))
    seconds, _ = median_of(
        3, lambda: bench.proviso("mask", "rules.so", "rows.csv", "-o", "out.npy")
    )
    clashes = np.zeros((others, DRUGS), bool)
    clashes[other, drug] = True
    allowed = np.load(bench.scratch / "out.npy")
    bench.agree(np.array_equal(allowed, ~clashes[taken].any(axis=1)), "masks from NumPy")
    return seconds


def run(bench: Bench) -> None:
    for others in 50_000, 1_000_000:
        taken = np.random.default_rng(0).integers(others, size=(ROWS, ITEMS))
        lines = (f"medicine {a};Medicine {b}; medicine {c}\n" for a, b, c in taken.tolist())
        bench.write("rows.csv", "medicines\n" + "".join(lines))
        small, large = (time_masks(bench, size, others, taken) for size in (1000, 1_000_000))
        times = f"{show_seconds(large)} over {show_seconds(small)}"
        what = f"a million table rows over a thousand, among {others:,} medicines ({times})"
        bench.at_most(what, large / small, 3, "×")

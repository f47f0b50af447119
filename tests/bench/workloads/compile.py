"""From rule text to running code: small, large and wide rule files, a cached start, and `check`."""

import numpy as np

from tests.bench import rulebooks
from tests.bench.frame import ROOT, Bench, median_of, show_seconds

WIDE = 50_000


def time_compiling(bench: Bench, path: object, runs: int) -> float:
    return median_of(runs, lambda: bench.proviso("compile", path, "-o", "rules.so"))[0]


def seven_rules(bench: Bench) -> None:
    path = ROOT / "examples/covertype/covertype.req"
    bench.at_most("seven rules, source to `.so`", time_compiling(bench, path, 5), 0.5)
    inputs = bench.json("info", path)["inputs"]
    bench.write("empty.csv", ",".join(declared["name"] for declared in inputs) + "\n")
    seconds, _ = median_of(10, lambda: bench.proviso("mask", path, "empty.csv", "--engine=compile"))
    bench.at_most("a cached start, the whole process", seconds, 0.02)


def check_masks(bench: Bench, rules: list[rulebooks.Rule], labels: int) -> None:
    random = np.random.default_rng(2)
    x = random.normal(size=(50, rulebooks.NUMBERS))
    codes = random.integers(rulebooks.VALUES, size=(50, rulebooks.CATEGORIES))
    header = [f"x{i}" for i in range(x.shape[1])] + [f"c{i}" for i in range(codes.shape[1])]
    rows = [[*map(str, a), *(f"v{code}" for code in b)] for a, b in zip(x, codes, strict=True)]
    bench.write("rows.csv", "".join(",".join(row) + "\n" for row in [header, *rows]))
    bench.proviso("mask", "rules.so", "rows.csv", "-o", "masks.npy", statuses=(0, 1))
    allowed = np.ones((len(x), labels), bool)
    for r in rules:
        fires = (x[:, r.low] < r.below) & (x[:, r.high] > r.above)
        allowed[:, r.labels] &= ~(fires & np.isin(codes[:, r.category], r.values))[:, None]
    bench.agree(np.array_equal(np.load(bench.scratch / "masks.npy"), allowed), "masks from NumPy")


def run(bench: Bench) -> None:
    seven_rules(bench)
    for count, labels in (5000, 100), (5000, WIDE):
        rules = rulebooks.draw(count, labels)
        path = bench.write("many.req", rulebooks.source(rules, labels))
        bench.at_most(f"{count:,} rules, {labels:,} labels", time_compiling(bench, path, 1), 10)
        check_masks(bench, rules, labels)
    therapy = time_compiling(bench, ROOT / "examples/therapy/therapy.req", 2)
    bench.note("`examples/therapy`, with tables and patterns", show_seconds(therapy))

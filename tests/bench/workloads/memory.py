"""Peak memory on covertype: streaming commands at any size, and training."""

from tests.bench import covertype
from tests.bench.frame import Bench


def run(bench: Bench) -> None:
    test = covertype.prepare(bench)
    large = covertype.repeat(test, 10_000_000)
    for command in "predict", "mask":
        peak = bench.peak_megabytes(command, "cover.pvm", large, "-o", "/dev/null")
        bench.at_most(f"`{command}`, 10 million rows", peak, 100, "MB")
    peak = bench.peak_megabytes("train", covertype.RULES, test, "-o", "big.pvm")
    bench.at_most("`logistic`, over the CSV's size", peak * 1e6 / test.stat().st_size, 3, "×")

"""Rules and a linear model on one covertype row, through the C API."""

from tests.bench import covertype
from tests.bench.frame import Bench


def run(bench: Bench) -> None:
    test = covertype.prepare(bench)
    bench.proviso("compile", "cover.pvm", "-o", "cover.so")
    runs = [bench.driver("one_row", "cover.pvm", "./cover.so", test) for _ in range(5)]
    lines = bench.proviso("predict", "cover.pvm", test).splitlines()[1:]
    expected = [line.split(",")[1] for line in lines[: len(runs[0]["labels"])]]
    bench.agree(runs[0]["labels"] == expected, "the labels of `predict`")
    bench.at_most("median call", min(each["median"] for each in runs), 200e-9)
    bench.at_most("heap growth", max(each["heap_growth"] for each in runs), 0, "bytes")

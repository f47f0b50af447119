"""The covertype files and model that several workloads share."""

import gzip
from pathlib import Path

from tests.bench.frame import ROOT, Bench

RULES = ROOT / "examples/covertype/covertype.req"


def prepare(bench: Bench) -> Path:
    """Writes cover.pvm, and returns the test rows as a plain CSV."""
    bench.proviso("train", RULES, bench.data("covertype/train.csv"), "-o", "cover.pvm")
    path = bench.scratch / "test.csv"
    path.write_bytes(gzip.decompress(bench.data("covertype/test.csv.gz").read_bytes()))
    return path


def repeat(source: Path, rows: int) -> Path:
    """A file of so many rows, going round the source's."""
    heading, *lines = source.read_bytes().splitlines(keepends=True)
    path = source.with_name(f"{rows}.csv")
    with open(path, "wb") as file:
        file.write(heading)
        for done in range(0, rows, len(lines)):
            file.write(b"".join(lines[: rows - done]))
    return path

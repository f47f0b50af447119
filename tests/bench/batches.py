"""Writes a problem for `enforce`, and times its solving."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tests.bench.frame import Bench

Command = tuple[object, ...]


def pose(bench: Bench, rules: str, scores: NDArray[np.float64], **columns: Any) -> Command:
    """Returns the command's arguments."""
    bench.write("batch.req", rules)
    np.save(bench.scratch / "scores.npy", scores)
    pl.DataFrame(columns or {"id": np.arange(len(scores))}).write_csv(bench.scratch / "rows.csv")
    classes = "--classes=" + ",".join(bench.json("info", "batch.req")["labels"])
    return "enforce", "batch.req", "rows.csv", "--scores=scores.npy", classes, "-o", "labels.csv"


def solve_time(bench: Bench, command: Command) -> tuple[float, Any]:
    """The least time of three runs, the re-check included, and the command's report."""
    reports = [bench.json(*command) for _ in range(3)]
    bench.agree(reports[0]["optimal"], "the labelling is not proved best")
    return min(report["seconds"]["solve"] for report in reports), reports[0]

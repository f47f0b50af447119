"""Writes a problem for `enforce`, and times its solving."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tests.bench.frame import Bench, Side

Command = tuple[object, ...]


def pose(bench: Bench, rules: str, scores: NDArray[np.float64], **columns: Any) -> Command:
    """Returns the command's arguments."""
    bench.write("batch.req", rules)
    np.save(bench.scratch / "scores.npy", scores)
    pl.DataFrame(columns or {"id": np.arange(len(scores))}).write_csv(bench.scratch / "rows.csv")
    classes = "--classes=" + ",".join(bench.json("info", "batch.req")["labels"])
    return "enforce", "batch.req", "rows.csv", "--scores=scores.npy", classes, "-o", "labels.csv"


def solving(bench: Bench, command: Command) -> Side:
    """Times the solving and its re-check, and requires a proved optimum."""

    def side() -> tuple[float, Any]:
        seconds, report = bench.stage("solve", *command)()
        bench.agree(report["optimal"], "the labelling is not proved best")
        return seconds, report

    return side

"""What the workloads on trees share: tables as the peers take them, and fair timing."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tests.bench.frame import clocked, in_turn


def read(paths: Sequence[Path], label: str, dropped: Sequence[str] = ()) -> list[tuple[Any, Any]]:
    """Each file's features and class numbers. Texts are categories, with the same codes in all."""
    whole = pd.concat([pd.read_csv(path) for path in paths], keys=range(len(paths)))
    y = whole[label].astype("category").cat.codes
    X = whole.drop(columns=[label, *dropped])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    return [(X.loc[at], y.loc[at].to_numpy()) for at in range(len(paths))]


def medians(runs: int, sides: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """Each side's seconds. They run in turn, the same number of times."""
    found = in_turn(runs, *map(clocked, sides.values()))
    return {name: seconds for name, (seconds, _) in zip(sides, found, strict=True)}

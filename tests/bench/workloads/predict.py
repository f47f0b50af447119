"""Covertype's test rows from CSV to CSV: our whole process against Polars with NumPy."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from tests.bench import covertype
from tests.bench.frame import Bench, clocked, in_turn

AREAS = ["rawah", "neota", "comanche_peak", "cache_la_poudre"]
TYPES = {"wilderness_area": pl.Enum(AREAS), "soil_type": pl.UInt8}


class Peer:
    """The same model, with its scaling folded in and a look-up for each category."""

    def __init__(self, path: Path) -> None:
        table = pl.read_csv(path, schema_overrides=TYPES)
        self.numbers = table.columns[:10]
        x = table[self.numbers].to_numpy()
        area, soil = self.codes(table)
        features = np.hstack([(x - x.mean(0)) / x.std(0), np.eye(4)[area], np.eye(41)[soil]])
        fit = LogisticRegression(solver="newton-cholesky", tol=1e-8)
        fit.fit(features, table["cover_type"])
        self.labels = list(fit.classes_)
        weights = fit.coef_.T
        dense = weights[:10] / x.std(0)[:, None]
        self.dense = dense.astype(np.float32)
        offsets = weights[10:14, None] + weights[None, 14:] + fit.intercept_ - x.mean(0) @ dense
        # The rules read only the two categories and three bands of elevation: one table holds all.
        self.offsets = np.repeat(offsets[None], 3, axis=0).astype(np.float32)
        low = ["ponderosa_pine", "douglas_fir", "cottonwood_willow"]
        self.forbid(np.s_[2], low)
        self.forbid(np.s_[0], ["krummholz"])
        self.forbid(np.s_[:, :2], low)
        self.forbid(np.s_[:, 3], ["spruce_fir", "aspen", "krummholz"])
        self.forbid(np.s_[:, :3], ["cottonwood_willow"])
        self.forbid(np.s_[:, 1], ["aspen"])
        self.forbid(np.s_[:, :, 35:], low)

    def forbid(self, where: Any, labels: list[str]) -> None:
        self.offsets[where][..., [self.labels.index(label) for label in labels]] = -np.inf

    @staticmethod
    def codes(table: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        return table["wilderness_area"].to_physical().to_numpy(), table["soil_type"].to_numpy()

    def predict(self, source: Path, target: Path) -> None:
        types = {**dict.fromkeys(self.numbers, pl.Float32), **TYPES}
        table = pl.read_csv(source, columns=list(types), schema_overrides=types)
        x = table[self.numbers].to_numpy()
        area, soil = self.codes(table)
        band = (x[:, 0] >= 2743).astype(np.intp) + (x[:, 0] > 2896)
        scores = x @ self.dense
        scores += self.offsets.reshape(-1, 7).take((band * 4 + area) * 41 + soil, axis=0)
        labels = pl.Series("prediction", self.labels).gather(scores.argmax(axis=1))
        labels.to_frame().with_row_index("row", 1).write_csv(target)


def run(bench: Bench) -> None:
    test, peer = covertype.prepare(bench), Peer(bench.data("covertype/train.csv"))
    ours_path, theirs_path = bench.scratch / "ours.csv", bench.scratch / "theirs.csv"
    train = bench.data("covertype/train.csv")
    bench.proviso("train", covertype.RULES, train, "-o", "same.pvm", "--verifier", "inference")
    (ours, _), (theirs, _) = in_turn(
        11,
        clocked(lambda: bench.proviso("predict", "same.pvm", test, "-o", ours_path)),
        clocked(lambda: peer.predict(test, theirs_path)),
    )
    same = pl.read_csv(ours_path)["prediction"] == pl.read_csv(theirs_path)["prediction"]
    bench.agree(same.sum() > 0.999 * len(same), "two fits' labels, but for near ties")
    bench.race("565,892 rows, CSV to CSV", ours, "Polars with NumPy", theirs, 3)

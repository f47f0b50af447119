"""Checks masks and predictions against the seven rules, restated here without Proviso.

Usage: recheck.py DATA.csv.gz MASKS.csv PREDICTIONS.csv
"""

import csv
import gzip
import sys

LOW = {"ponderosa_pine", "douglas_fir", "cottonwood_willow"}
ALL = LOW | {"spruce_fir", "lodgepole_pine", "aspen", "krummholz"}


def allowed(cell: dict[str, str]) -> set[str]:
    elevation, area = float(cell["elevation"]), cell["wilderness_area"]
    forbidden = {"spruce_fir", "aspen", "krummholz"}
    if area != "cache_la_poudre":
        forbidden = {"cottonwood_willow"}
    if elevation > 2896 or area in ("rawah", "neota") or int(cell["soil_type"]) >= 35:
        forbidden |= LOW
    if elevation < 2743:
        forbidden.add("krummholz")
    if area == "neota":
        forbidden.add("aspen")
    return ALL - forbidden


def main(data_path: str, mask_path: str, prediction_path: str) -> int:
    rows = right = breaches = differences = 0
    with (
        gzip.open(data_path, "rt") as data,
        open(mask_path) as masks,
        open(prediction_path) as predictions,
    ):
        for cell, mask, output in zip(
            *map(csv.DictReader, (data, masks, predictions)), strict=True
        ):
            labels = allowed(cell)
            rows += 1
            right += output["prediction"] == cell["cover_type"]
            breaches += output["prediction"] not in labels
            differences += set(mask["allowed"].split("|")) != labels
    print(f"{rows:,} rows, {right / rows:.2%} right")
    print(f"{breaches} outputs break a rule; {differences} masks differ")
    return 1 if breaches or differences else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

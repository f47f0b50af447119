"""Rules and a linear model on one covertype row: the C API against a function written for them."""

import io
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tests.bench import covertype
from tests.bench.frame import ROOT, Bench, Side, in_turn

AREAS = ["rawah", "neota", "comanche_peak", "cache_la_poudre"]
# It takes the same cells as pv_row_predict, and refuses the same rows.
BY_HAND = """
#include <math.h>
#include <proviso/proviso.h>
#include <string.h>
static const float W[][8] = WEIGHTS;
int32_t by_hand(const pv_row_cell *cells) {
    static const char areas[][16] = {"rawah", "neota", "comanche_peak", "cache_la_poudre"};
    pv_text name = cells[1].text, digits = cells[2].text;
    int area = 0, soil = 0;
    while (area < 4 && (name.size > 15 || areas[area][name.size] ||
                        memcmp(areas[area], name.data, name.size))) area++;
    for (size_t i = 0; i < digits.size && soil < 41; i++)
        soil = (unsigned)(digits.data[i] - '0') > 9 ? 41 : 10 * soil + digits.data[i] - '0';
    double height = cells[0].number;
    if (area == 4 || soil < 1 || soil > 40 || !isfinite(height)) return PV_BAD_ROW;
    unsigned banned = (height > 2896 || area < 2 || soil >= 35 ? 0x2C : 0) |
                      (height < 2743 ? 0x40 : 0) | (area == 3 ? 0x51 : 0x08) |
                      (area == 1 ? 0x10 : 0);
    float scores[8];
    for (int k = 0; k < 8; k++)
        scores[k] = W[10 + area][k] + W[13 + soil][k] + W[0][k] * (float)height;
    for (int i = 1; i < 10; i++)
        for (int k = 0; k < 8; k++) scores[k] += W[i][k] * (float)cells[2 + i].number;
    int32_t best = PV_NO_LABEL;
    float top = -INFINITY;
    for (int k = 0; k < 7; k++)
        if (!(banned >> k & 1) && scores[k] > top) top = scores[best = k];
    return best;
}
"""


def weights(bench: Bench, test: Path) -> Any:
    """The model's, as its probabilities with no rules show them, less those of one label."""
    table = pd.read_csv(test).sample(20_000, random_state=0)
    table["soil_type"] = 1 + np.arange(len(table)) % 40
    table.to_csv(bench.scratch / "probes.csv", index=False)
    bench.write("none.req", covertype.RULES.read_text().split("\nrule ")[0] + "\n")
    looser = "--rules", "none.req", "--allow-looser", "--proba"
    printed = bench.proviso("predict", "cover.pvm", "probes.csv", *looser)
    scores = np.log(pd.read_csv(io.StringIO(printed)).filter(like="p_").to_numpy())
    areas = np.eye(4)[table["wilderness_area"].map(AREAS.index)]
    features = np.hstack([table.iloc[:, :10], areas, np.eye(40)[table["soil_type"] - 1]])
    return np.linalg.lstsq(features, scores - scores[:, 1:2])[0]


def run(bench: Bench) -> None:
    test = covertype.prepare(bench)
    bench.proviso("compile", "cover.pvm", "-o", "cover.so")
    listed = str(weights(bench, test).tolist()).replace("[", "{").replace("]", "}")
    source = bench.write("by_hand.c", BY_HAND.replace("WEIGHTS", listed))
    flags = "-O3", "-march=native", "-shared", "-fPIC", f"-I{ROOT}/runtime/include"
    subprocess.run(["cc", *flags, source, "-o", source.with_suffix(".so")], check=True)

    def side(*peer: str) -> Side:
        arguments = "cover.pvm", "./cover.so", test, *peer
        return lambda: ((report := bench.driver("one_row", *arguments))["median"], report)

    (ours, report), (theirs, peer) = in_turn(7, side(), side("./by_hand.so"))
    lines = bench.proviso("predict", "cover.pvm", test).splitlines()[1:]
    expected = [line.split(",")[1] for line in lines[: len(report["labels"])]]
    bench.agree(report["labels"] == expected, "the labels of `predict`")
    bench.agree(np.not_equal(peer["labels"], expected).sum() <= 5, "the peer's, but for near ties")
    bench.race("a call", ours, "C written for these rules and weights", theirs, 0.5)
    bench.at_most("calls to the allocator", report["allocations"], 0, "")

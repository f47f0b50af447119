"""One credit_default row at a time from C: 100 trees of 31 leaves and ten rules, exported."""

import subprocess
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import tl2cgen
import treelite

from tests.bench.frame import Bench, in_turn
from tests.bench.tree_races import read

MONTHS = range(1, 6)
# Each side defines `chance`, from a row of doubles. Rows do not repeat soon, so that no branch
# predictor learns them.
HOST = """
#include <stdio.h>
#include <time.h>
%s
enum { ROWS = %d, COLUMNS = %d };
static double rows[ROWS][COLUMNS], chances[ROWS];
int main(void) {
    struct timespec start, end;
    if (fread(rows, sizeof rows, 1, stdin) != 1) return 1;
    for (int pass = 0; pass < 2; pass++) {
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (int row = 0; row < ROWS; row++) chances[row] = chance(rows[row]);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    }
    double seconds = (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9) / ROWS;
    fwrite(&seconds, sizeof seconds, 1, stdout);
    return !fwrite(chances, sizeof chances, 1, stdout);
}
"""
OURS = """
#include "loan.h"
static double chance(const double *cells) {
    double shares[2];
    loan_predict(&(loan_row){%s}, shares);
    return shares[1];
}
"""
THEIRS = """
#include <math.h>
union Entry { int missing; double fvalue; int qvalue; };
void predict(union Entry *cells, int margin, double *result);
static double chance(const double *cells) {
    union Entry entries[%d];
    for (unsigned i = 0; i < sizeof entries / sizeof *entries; i++) entries[i].fvalue = cells[i];
    double result = 0;
    predict(entries, 0, &result);
    return result;
}
"""


def run(bench: Bench) -> None:
    ((X, y),) = read([bench.data("credit_default/train.csv")], "defaulted")
    X = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")}).astype(float)
    trees = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y).booster_
    trees.save_model(bench.scratch / "trees.txt")
    rules = "labels defaulted: 0, 1\nfallback refer\n" + "".join(
        f"input pay_{month}: integer\n"
        f"rule late_{month}: forbid 0 when pay_{month} >= 6\n"
        f"rule early_{month}: forbid 1 when pay_{month} < -1 and pay_1 < 0\n"
        for month in MONTHS
    )
    bench.proviso(
        "import", bench.write("r.req", rules), "trees.txt", "--classes", "0,1", "-o", "m.pvm"
    )
    members = bench.json("export", "m.pvm", "-o", "loan.c")["columns"]
    filled = (f".{each['member']} = cells[{X.columns.get_loc(each['column'])}]" for each in members)
    tl2cgen.export_lib(treelite.frontend.from_lightgbm(trees), "gcc", bench.scratch / "trees.so")
    sides = {
        "ours": (OURS % ", ".join(filled), "loan.c"),
        "theirs": (THEIRS % X.shape[1], "./trees.so"),
    }
    for name, (chance, model) in sides.items():
        host = bench.write(f"{name}.c", HOST % (chance, *X.shape))
        subprocess.run(
            ["cc", "-O2", str(host), model, "-lm", "-o", name], cwd=bench.scratch, check=True
        )

    def side(name: str) -> tuple[float, Any]:
        rows = np.ascontiguousarray(X).tobytes()
        found = np.frombuffer(subprocess.check_output([f"./{name}"], input=rows, cwd=bench.scratch))
        return found[0], found[1:]

    (ours, our_chances), (theirs, chances) = in_turn(9, *(partial(side, name) for name in sides))
    free = (our_chances > 0) & (our_chances < 1)
    agreed = free.mean() > 0.5 and np.abs(our_chances - chances)[free].max() < 1e-6
    bench.agree(agreed, "the probabilities")
    bench.race("one row's probabilities", ours, "TL2cgen's C, for the trees alone", theirs, 2)

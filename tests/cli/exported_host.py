"""Builds an exported file into a small program, and holds its answers against `predict`'s."""

import io
import platform
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wshadow", "-pedantic", "-Werror"]
CROSS = "aarch64-linux-gnu-gcc"
# A compiler with its options, and what runs its programs. GNU C on AArch64 fuses arithmetic.
TOOLCHAINS = {
    "quick": (["cc", *STRICT], []),
    "gcc": (["gcc", *STRICT, "-O2"], []),
    "clang": (["clang", *STRICT, "-O2"], []),
    "aarch64": ([CROSS, "-O2", "-static"], ["qemu-aarch64"]),
}
HOST = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "model.h"
static char line[4096];
static const char *text(void) {
    if (!fgets(line, sizeof line, stdin)) exit(0);
    line[strcspn(line, "\\n")] = 0;
    return line;
}
int main(void) {
    for (model_row row = {0}; text();) {
        %s
        double shares[%s];
        int32_t label = model_predict(&row, shares);
        if (label != model_predict(&row, NULL)) return 1;
        printf("%%d", (int)label);
        for (size_t k = 0; k < sizeof shares / sizeof *shares; k++) printf(" %%.17g", shares[k]);
        printf("\\n");
    }
}
"""


def numbers_of(column, comment):
    """Cells as the struct takes them, in text that strtod reads."""
    if "1970" in comment:
        unit = pd.Timedelta(days=1) if "days" in comment else pd.Timedelta(microseconds=1)
        moments = pd.to_datetime(column.replace("", None))
        return ((moments - pd.Timestamp(0)) / unit).map(repr)
    return column.str.lower().replace({"": "nan", "true": "1", "false": "0"})


def run_exported(proviso, rows, *options, toolchains=("quick",)):
    """Exports m.pvm. For each toolchain: each row's outcome, and then its probabilities."""
    report = proviso.json("export", "m.pvm", "-o", "model.c", *options)
    header = (proviso.folder / "model.h").read_text()
    steps, cells = [], [pd.Series("row", index=rows.index)]
    for each in report["columns"]:
        name, member = each["column"], each["member"]
        pattern = rf"(\w+) {member}(?:\[(\d+)\])?; // (.*)"
        kind, width, comment = re.search(pattern, header).groups()
        if kind == "int32_t":
            steps.append(f"row.{member} = model_{member}_code(text());")
            cells.append(rows[name])
            continue
        for at in range(int(width)) if width else [None]:
            steps.append(f"row.{member}{f'[{at}]' if width else ''} = strtod(text(), NULL);")
            cells.append(numbers_of(rows[f"{name}_{at}" if width else name], comment))
    count = "MODEL_TRUTH_COUNT" if "MODEL_TRUTH_COUNT" in header else "MODEL_LABEL_COUNT"
    proviso.write("host.c", HOST % ("\n".join(steps), count))
    lines = "\n".join(pd.concat(cells, axis=1).to_numpy().ravel()) + "\n"
    for toolchain in toolchains:
        compiler, runner = TOOLCHAINS[toolchain]
        if not all(map(shutil.which, [compiler[0], *runner])):
            pytest.skip(f"{toolchain} is not installed on this {platform.machine()}")
        build = [*compiler, "host.c", "model.c", "-o", "host", "-lm"]
        subprocess.run(build, cwd=proviso.folder, check=True)
        done = subprocess.run(
            [*runner, "./host"], cwd=proviso.folder, input=lines.encode(), stdout=subprocess.PIPE
        )
        assert done.returncode == 0
        yield np.loadtxt(io.BytesIO(done.stdout), ndmin=2)


def assert_agrees(proviso, path, labels, *options, toolchains=("quick",), status=0):
    """Returns the outcomes."""
    rows = pd.read_csv(proviso.folder / path, dtype=str, keep_default_na=False)
    asked = ("--proba", "--why", "--bad-rows", "skip", "--engine", "interpret", *options)
    printed = proviso("predict", "m.pvm", path, *asked, status=status).stdout
    theirs = pd.read_csv(io.StringIO(printed), dtype=str, keep_default_na=False)
    places = {str(label): place for place, label in enumerate(labels)}
    outcomes = np.where(theirs.status == "bad", -2, theirs.prediction.map(places).fillna(-1))
    shares = theirs.filter(regex="^p_").replace("", "0").astype(float)
    for ours in run_exported(proviso, rows, *options, toolchains=toolchains):
        np.testing.assert_array_equal(ours[:, 0], outcomes)
        np.testing.assert_allclose(ours[:, 1:], shares, atol=2e-6)
    return outcomes

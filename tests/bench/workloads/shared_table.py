"""The size of compiled rules in which 200 rules search one synthetic table of 60,000 rows."""

import numpy as np

from tests.bench.frame import Bench

RULES, TABLE_ROWS, ROWS, DRUGS, MEDICINES = 200, 60_000, 1000, 500, 5000
HEAD = f"""
labels drug: 0..{DRUGS - 1}
input medicines: list
input age: integer in 0..120
table cautions from "cautions.csv" (drug: label, other: text)
"""
SEARCH = "c.drug == label and c.other in medicines and c.grade >= {} and age > c.age"


def run(bench: Bench) -> None:
    random = np.random.default_rng(0)
    table = random.integers([DRUGS, MEDICINES, RULES, 90], size=(TABLE_ROWS, 4))
    rows = random.integers([MEDICINES] * 3 + [90], size=(ROWS, 4))
    cautions = ("{},m{},{},{}\n".format(*row) for row in table.tolist())
    bench.write("cautions.csv", "drug,other,grade,age\n" + "".join(cautions))
    patients = ("m{};m{};m{},{}\n".format(*row) for row in rows.tolist())
    bench.write("rows.csv", "medicines,age\n" + "".join(patients))
    rules = (
        f"rule grade_{i}: forbid when any c in cautions: {SEARCH.format(i)}\n" for i in range(RULES)
    )
    bench.proviso("compile", bench.write("rules.req", HEAD + "".join(rules)))
    bench.proviso("mask", "rules.so", "rows.csv", "-o", "out.npy")
    allowed = np.ones((ROWS, DRUGS), bool)
    for mask, row in zip(allowed, rows, strict=True):
        mask[table[np.isin(table[:, 1], row[:3]) & (table[:, 3] < row[3]), 0]] = False
    bench.agree(np.array_equal(np.load(bench.scratch / "out.npy"), allowed), "masks from NumPy")
    size = (bench.scratch / "rules.so").stat().st_size
    bench.at_most(f"the shared object of {RULES} rules on one table", size / 1e6, 5, "MB")

"""Random arithmetic on amounts, at and beside its threshold, against exact fractions."""

import csv
import operator
import random
from decimal import Decimal
from fractions import Fraction

import pytest

FORMS = [
    "a + b",
    "a - b",
    "a + b - d",
    "a + b + d + a + b + d",
    "a * r",
    "(a - b) * r",
    "a * r + b",
    "a - a * r",
    "(a + b) / 4",
    "(a - b) / 5 + d",
    "abs(a - b)",
    "max(a * r, b)",
    "min(a + b, d - a)",
    "max(0, a - b) + min(d, b)",
    "3 * a - 7",
]
TESTS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">": operator.gt}


def spelt(number):
    return format(Decimal(number.numerator) / number.denominator, "f")


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_sums_and_products_compare_as_decimals(proviso, engine):
    pick = random.Random(1)
    cases = [(i, form, how) for i, form in enumerate(FORMS) for how in TESTS]
    names = ["a", "b", "d", "r", *(f"c{i}" for i in range(len(FORMS)))]
    rules = [f"labels y: 0..{len(cases) - 1}", *(f"input {name}: number" for name in names)]
    for label, (i, form, how) in enumerate(cases):
        rules.append(f"rule r{label}: forbid {label} unless {form} {how} c{i}")
    rows, wanted = [names], []
    for _ in range(1500):
        row = {name: Fraction(pick.randrange(10 ** pick.randint(2, 11)), 100) for name in "abd"}
        if pick.random() < 0.3:
            row["b"] = row["a"] - Fraction(pick.randint(-99, 99), 100)
        row["r"] = Fraction(pick.randint(1, 30), 10)
        values = [eval(form, {}, row) for form in FORMS]
        limits = [value + Fraction(pick.choice([-1, 0, 0, 1]), 100) for value in values]
        rows.append([spelt(Fraction(number)) for number in [*row.values(), *limits]])
        holds = [TESTS[how](values[i], limits[i]) for i, _, how in cases]
        wanted.append("|".join(str(label) for label, held in enumerate(holds) if held))
    data = proviso.write("rows.csv", "".join(",".join(row) + "\n" for row in rows))
    done = proviso("mask", proviso.write("r.req", "\n".join(rules)), data, "--engine", engine)
    assert [row["allowed"] for row in csv.DictReader(done.stdout.splitlines())] == wanted

"""`require`, `expect` and `check` give a limit one meaning: that of exact fractions."""

import operator
import random
from fractions import Fraction

import numpy as np
import pytest

# The column `fixed` settles each row's label, so every way of judging sees the same outputs.
HEAD = """labels y: a, b
input fixed: one of a, b
input site: one of north, south, west
input amount: number in -100..100
rule as_a: allow only a when fixed == a
rule as_b: allow only b when fixed == b
"""
RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
MEASURES = {
    "share(label == a)": lambda rows: mean([y == "a" for y, _, _ in rows]),
    "share(label == a given amount > 0)": lambda rows: mean(
        [y == "a" for y, _, x in rows if x > 0]
    ),
    "mean(if label == a then amount else 0)": lambda rows: mean(
        [x * (y == "a") for y, _, x in rows]
    ),
    "mean(if label == a then -1 else -10)": lambda rows: mean(
        [-1 if y == "a" else -10 for y, _, _ in rows]
    ),
}


def mean(amounts):
    return Fraction(sum(amounts), len(amounts)) if amounts else None


def value_of(measure, spread, rows):
    if not spread:
        return MEASURES[measure](rows)
    groups = [[row for row in rows if row[1] == site] for site in {row[1] for row in rows}]
    values = [value for group in groups if (value := MEASURES[measure](group)) is not None]
    if spread == "gap":
        return max(values) - min(values)
    if max(values) > 0:
        return min(values) / max(values)
    return None if min(values) < 0 else Fraction(1)


def draw(seed):
    """Rows, and limits that they meet or miss: exactly at the bound, or just beside it."""
    rng = random.Random(seed)
    rows = [
        (rng.choice("ab"), rng.choice(["north", "south", "west"]), Fraction(rng.randint(-2, 4), 10))
        for _ in range(rng.randint(5, 14))
    ]
    rows.append(("a", "north", Fraction(1, 10)))
    limits = []
    for measure in MEASURES:
        for spread, signs in ("", RELATIONS), ("gap", ["<=", "<"]), ("ratio", [">=", ">"]):
            value = value_of(measure, spread, rows)
            for sign in signs:
                bound = (
                    Fraction(4, 5)
                    if value is None
                    else value + Fraction(rng.choice([0, 0, 1, -1]), 10**6)
                )
                left = f"{spread}({measure} by site)" if spread else measure
                met = value is not None and RELATIONS[sign](value, bound)
                limits.append((f"{left} {sign} {bound.numerator} / {bound.denominator}", met))
    return rows, limits


def write(proviso, name, verb, limits):
    lines = [f"rule r{n}: {verb} {text}\n" for n, (text, _) in enumerate(limits)]
    proviso.write(name, HEAD + "".join(lines))


@pytest.mark.parametrize("seed", range(6))
def test_every_judge_agrees_with_exact_fractions(proviso, seed):
    rows, limits = draw(seed)
    lines = [f"{y},{site},{float(x)},{y}\n" for y, site, x in rows]
    proviso.write("d.csv", "fixed,site,amount,y\n" + "".join(lines))
    missed = {f"r{n}" for n, (_, met) in enumerate(limits) if not met}
    assert 0 < len(missed) < len(limits)
    quick = "--engine", "interpret"

    write(proviso, "require.req", "require", limits)
    report = proviso.json("verify", "require.req", "d.csv", *quick, status=1)
    assert {rule for rule, count in report["by_rule"].items() if count} == missed

    proviso.write("plain.req", HEAD)
    proviso("train", "plain.req", "d.csv", "-o", "m.pvm", *quick)
    write(proviso, "expect.req", "expect", limits)
    report = proviso.json("eval", "m.pvm", "d.csv", "--rules", "expect.req", *quick, status=1)
    found = report["expectations"]
    assert {each["rule"] for each in found if each["met"] is False} == missed
    assert all(each["absent"] for each in found if each["met"] is None)

    # These rows meet the rest, so the solvers accept them and the prover finds no contradiction.
    np.save(proviso.folder / "s.npy", np.zeros((len(rows), 2)))
    for verb in "expect", "require":
        write(proviso, "met.req", verb, [limit for limit in limits if limit[1]])
        proviso("check", "met.req", "--time-limit", "1")
    proviso("enforce", "met.req", "d.csv", "--scores", "s.npy", *quick)

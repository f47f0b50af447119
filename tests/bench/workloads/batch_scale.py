"""The whole `enforce` command on large synthetic batches, under each shape of batch rule."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from tests.bench import batches
from tests.bench.frame import Bench, median_of

HOUSEHOLDS = """
labels y: 1..5
input household: integer optional
rule households per household: require same label when household is known
"""
CHUNKS = """
labels y: O, B_person, I_person, B_place, I_place
input sentence: integer
rule opens per sentence for first a: forbid when a.label in {I_person, I_place}
rule chunks per sentence for neighbours a, b:
  forbid when b.label == I_person and a.label not in {B_person, I_person}
  forbid when b.label == I_place and a.label not in {B_place, I_place}
"""
ALIKE = """
labels y: 1..5
input height: number
input weight: number
rule alike for rows a, b: require a.label == b.label when distance(a, b, height, weight) <= 0.5
"""
BUDGET = """
labels y: refuse, small, large
input amount: number
input sex: one of female, male
let paid = if label == large then amount else if label == small then amount / 2 else 0
rule budget: require sum(paid) <= {budget}
rule parity: require gap(share(label != refuse) by sex) <= 1%
"""


def measure(bench: Bench, what: str, command: batches.Command) -> None:
    seconds, _ = median_of(3, partial(bench.proviso, *command))
    bench.at_most(what, seconds, 5)
    bench.at_most(what, bench.peak_megabytes(*command), 1000, "MB")


def dual_bound(
    scores: NDArray[np.float64], paid: NDArray[np.float64], women: NDArray[np.bool_], budget: float
) -> float:
    """No obeying labelling scores more: any prices on the budget and the gap give such a bound."""
    rows = len(scores)
    tilt = np.where(women, 1 / women.sum(), -1 / (~women).sum())[:, None] * [0, rows, rows]

    def bound(prices: NDArray[np.float64]) -> float:
        money, parity = abs(prices[0]) / paid.mean(), prices[1]
        best = (scores - money * paid - parity * tilt).max(axis=1).sum()
        return float(best + money * budget + abs(parity) * 0.01 * rows)

    return float(minimize(bound, [0.5, -0.1], method="Nelder-Mead").fun)


def budget_with_parity(bench: Bench, random: np.random.Generator, rows: int) -> None:
    amount = random.lognormal(7, 0.6, rows).round(2)
    women = random.random(rows) < 0.4
    scores = random.normal(size=(rows, 3)) + np.where(women, 0, 0.6)[:, None] * [0, 1, 1]
    budget = round(0.25 * amount.sum())
    sex = np.where(women, "female", "male")
    command = batches.pose(bench, BUDGET.format(budget=budget), scores, amount=amount, sex=sex)
    seconds, report = median_of(1, partial(bench.json, *command))
    bound = dual_bound(scores, amount[:, None] * [0, 0.5, 1], women, budget)
    what = f"a budget and a parity gap, {rows:,} rows"
    bench.agree(report["total_score"] <= bound + 1e-6, "the total is above its bound")
    bench.at_most(what, seconds, 60)
    bench.at_most("below SciPy's bound", 100 - 100 * report["total_score"] / bound, 0.01, "%")


def run(bench: Bench) -> None:
    random = np.random.default_rng(0)
    pose = partial(batches.pose, bench)
    rows = 1_000_000
    scores = random.normal(size=(rows, 5))
    households = random.integers(rows // 3, size=rows)
    measure(bench, f"`same label`, {rows:,} rows", pose(HOUSEHOLDS, scores, household=households))
    for what, length in ("sentences of 15", 15), ("one chain", rows):
        command = pose(CHUNKS, scores, sentence=np.arange(rows) // length)
        measure(bench, f"`for neighbours`, {rows:,} rows in {what}", command)
    rows = 200_000
    for what, spread in ("crowded", 1), ("scattered", 12):
        height, weight = spread * random.normal([[170], [75]], [[10], [15]], (2, rows))
        command = pose(ALIKE, scores[:rows], height=height.round(2), weight=weight.round(2))
        measure(bench, f"`alike`, {rows:,} {what} rows", command)
    budget_with_parity(bench, random, 100_000)

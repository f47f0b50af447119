"""An order, and a budget for each group, on synthetic rows, against dynamic programs in NumPy."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from tests.bench import batch_races, batches
from tests.bench.frame import Bench, clocked, in_turn

ORDER = """
labels y: 0..4
input merit: integer
rule ordered for rows a, b: require a.label >= b.label when a.merit > b.merit
"""


def best_ordered(merit: NDArray[np.int64], scores: NDArray[np.float64]) -> float:
    """Rows of equal merit lie between the highest label below them and the lowest above."""
    labels = scores.shape[1]
    order = np.argsort(merit)
    within = np.triu(np.ones((labels, labels), bool))
    best = np.zeros(labels)
    for tied in np.split(scores[order], np.flatnonzero(np.diff(merit[order])) + 1):
        spans = np.maximum.accumulate(np.where(within, tied[:, None], -np.inf), axis=2)
        best = (best[:, None] + spans.sum(axis=0)).max(axis=0)
    return float(best[-1])


def best_within_budgets(costs: NDArray[np.int64], scores: NDArray[np.float64]) -> float:
    total = 0.0
    for first in range(0, len(costs), batch_races.GROUP):
        best = np.zeros(batch_races.BUDGET + 1)  # by the most that may be spent
        for row in range(first, first + batch_races.GROUP):
            after = best + scores[row, 0]
            for cost, score in zip(costs[row, 1:], scores[row, 1:], strict=True):
                np.maximum(after[cost:], best[:-cost] + score, out=after[cost:])
            best = after
        total += best[-1]
    return total


def race(
    bench: Bench, what: str, command: batches.Command, peer: partial[float], target: float
) -> float:
    (ours, report), (theirs, best) = in_turn(3, batches.solving(bench, command), clocked(peer))
    bench.agree(abs(report["total_score"] - best) < 1e-6, "the best total score")
    bench.race(what, ours, "NumPy, 1 thread", theirs, target)
    return theirs


def order(bench: Bench, rows: int) -> tuple[batches.Command, partial[float]]:
    random = np.random.default_rng(0)
    merit = random.integers(10_000, size=rows)
    scores = -((merit[:, None] / 2500 + 0.7 * random.normal(size=(rows, 1)) - np.arange(5)) ** 2)
    return batches.pose(bench, ORDER, scores, merit=merit), partial(best_ordered, merit, scores)


def run(bench: Bench) -> None:
    theirs = race(bench, "an order, 2,000 rows", *order(bench, 2000), 1)
    command, peer = order(bench, 200_000)
    [(ours, report)] = in_turn(3, batches.solving(bench, command))
    bench.agree(abs(report["total_score"] - peer()) < 1e-6, "the best total score")
    bench.at_most("an order, 200,000 rows, over NumPy's time for 2,000", ours / theirs, 150, "×")
    for groups in 200, 10_000:
        command, costs, scores, _ = batch_races.pose_budgets(bench, groups)
        peer = partial(best_within_budgets, costs, scores)
        if groups == 200:
            theirs = race(bench, "a budget for each of 200 groups", command, peer, 10)
            continue
        [(ours, _)] = in_turn(3, batches.solving(bench, command))
        bench.race("10,000 groups", ours, "NumPy's time for 200, times 50", 50 * theirs, 10)

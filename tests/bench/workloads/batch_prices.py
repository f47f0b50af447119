"""One limit that joins easy parts, on synthetic rows, against HiGHS and CP-SAT."""

import numpy as np
from scipy import sparse

from tests.bench import batch_races, batches
from tests.bench.frame import Bench

PARITY = "rule even: require gap(share(label == none) by sex) <= 1%"
CHAIN = """
labels y: a, b, c, d
rule next for neighbours p, q: forbid when p.label == a and q.label == b
rule few: require share(label == a) <= 15%
"""


def budgets_with_parity(bench: Bench, groups: int) -> None:
    command, costs, scores, sex = batch_races.pose_budgets(bench, groups, PARITY)
    spent = batch_races.by_group(np.arange(costs.size) // (4 * batch_races.GROUP)) * costs.ravel()
    sizes = np.bincount(sex)
    tilt = sparse.kron([np.where(sex, sizes[0], -sizes[1])], [[1, 0, 0, 0]])
    limits = [(spent, 0, batch_races.BUDGET), (tilt, -(sizes.prod() // 100), sizes.prod() // 100)]
    batch_races.race(bench, f"{groups:,} budgets and a gap", command, scores, limits)


def chain_with_share(bench: Bench, rows: int) -> None:
    scores = np.random.default_rng(0).normal(size=(rows, 4))
    first, second = [[1, 0, 0, 0]], [[0, 1, 0, 0]]
    follows = sparse.kron(sparse.eye(rows - 1, rows), first)
    follows += sparse.kron(sparse.eye(rows - 1, rows, 1), second)
    limits = [(follows, 0, 1), (sparse.kron(np.ones((1, rows)), first), 0, rows * 15 // 100)]
    command = batches.pose(bench, CHAIN, scores)
    batch_races.race(bench, f"a chain of {rows:,} and a share", command, scores, limits)


def run(bench: Bench) -> None:
    budgets_with_parity(bench, 5000)
    chain_with_share(bench, 100_000)

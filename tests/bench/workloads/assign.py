"""`distinct label` on a square matrix of costs, against SciPy's assignment solver."""

from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from tests.bench import batches
from tests.bench.frame import Bench, clocked, in_turn

SIZE = 2_000
RULES = f"labels y: 1..{SIZE}\nrule one_each: require distinct label\n"


def run(bench: Bench) -> None:
    random = np.random.default_rng(0)
    here, there = random.random((2, SIZE, 2))
    shapes = {
        "uniform costs": (random.random((SIZE, SIZE)), 1),
        "distances in a plane": (np.linalg.norm(here[:, None] - there, axis=2), None),
    }
    for name, (costs, target) in shapes.items():
        command = (*batches.pose(bench, RULES, costs), "--scores-are", "costs")
        peer = clocked(partial(linear_sum_assignment, costs))
        (ours, report), (theirs, cells) = in_turn(5, batches.solving(bench, command), peer)
        bench.agree(abs(report["total_score"] - costs[cells].sum()) < 1e-9, "the least total cost")
        bench.race(f"{SIZE:,} rows and labels, {name}", ours, "SciPy, 1 thread", theirs, target)

"""Ten labels, each capped at 10.5% of a million rows, against OR-Tools' min-cost flow."""

import time

import numpy as np
from numpy.typing import NDArray
from ortools.graph.python import min_cost_flow

from tests.bench import batches
from tests.bench.frame import Bench, in_turn

ROWS, LABELS = 1_000_000, 10
RULES = "labels y: 0..9\nrule quota for l in labels: require share(label == l) <= 10.5%\n"
# OR-Tools takes whole costs, so both sides get scores that are whole in these units.
UNITS = 1_000_000


def peer(scores: NDArray[np.float64]) -> tuple[float, float]:
    """The seconds that solving takes, without building the graph, and the best total."""
    rows = len(scores)
    flow = min_cost_flow.SimpleMinCostFlow()
    labels = rows + np.arange(LABELS)
    flow.add_arcs_with_capacity_and_unit_cost(
        np.repeat(np.arange(rows), LABELS),
        np.tile(labels, rows),
        np.ones(scores.size, np.int64),
        np.rint(-UNITS * scores).astype(np.int64).ravel(),
    )
    flow.add_arcs_with_capacity_and_unit_cost(
        labels,
        np.full(LABELS, rows + LABELS),
        np.full(LABELS, rows * 105 // 1000),
        np.zeros(LABELS, np.int64),
    )
    flow.set_nodes_supplies(np.arange(rows), np.ones(rows, np.int64))
    flow.set_node_supply(rows + LABELS, -rows)
    start = time.perf_counter()
    flow.solve()
    return time.perf_counter() - start, -flow.optimal_cost() / UNITS


def run(bench: Bench) -> None:
    noise = np.random.default_rng(0).normal(size=(ROWS, LABELS))
    scores = np.rint(UNITS * (noise + np.linspace(1, 0, LABELS))) / UNITS
    ((small, _),) = in_turn(
        3, batches.solving(bench, batches.pose(bench, RULES, scores[: ROWS // 10]))
    )
    solving = batches.solving(bench, batches.pose(bench, RULES, scores))
    (ours, report), (theirs, best) = in_turn(3, solving, lambda: peer(scores))
    bench.agree(abs(report["total_score"] - best) < 0.1 / UNITS, "the best total score")
    bench.race(
        f"{ROWS:,} rows, {report['rows_repaired']:,} moved", ours, "OR-Tools, 1 thread", theirs, 20
    )
    bench.at_most(f"{ROWS:,} rows over {ROWS // 10:,}", ours / small, 15, "×")

"""A gap over many groups, and a colouring, on synthetic rows, against HiGHS and CP-SAT."""

import numpy as np
from scipy import sparse

from tests.bench import batch_races, batches
from tests.bench.frame import Bench

GAP = "labels y: a, b\ninput g: integer\nrule even: require gap(share(label == a) by g) <= 2%"
COLOURING = """
labels y: 1..4
input id: integer
table edges from "edges.csv" (u: integer, v: integer)
rule apart for rows a, b:
  require a.label != b.label when any e in edges: e.u == a.id and e.v == b.id
"""


def gap_over_groups(bench: Bench, rows: int) -> None:
    random = np.random.default_rng(0)
    group = random.integers(rows // 20, size=rows)
    scores = random.normal(size=(rows, 2)) + 0.5 * random.normal(size=(rows // 20, 2))[group]
    sizes = np.bincount(group)
    # The last column is the lowest share, in millionths.
    counts = sparse.kron(batch_races.by_group(group), [[1_000_000, 0]])
    limits = [(sparse.hstack([counts, -sizes[:, None]]), 0, 20_000 * sizes)]
    command = batches.pose(bench, GAP, scores, g=group)
    batch_races.race(bench, f"a gap over {rows // 20:,} groups", command, scores, limits)


def colouring(bench: Bench, nodes: int) -> None:
    random = np.random.default_rng(0)
    edges, scores = random.integers(nodes, size=(2 * nodes, 2)), random.normal(size=(nodes, 4))
    edges = edges[edges[:, 0] != edges[:, 1]]
    bench.write("edges.csv", "u,v\n" + "".join(f"{u},{v}\n" for u, v in edges))
    each = sparse.eye(nodes, format="csr")
    limits = [(sparse.kron(each[edges[:, 0]] + each[edges[:, 1]], sparse.eye(4)), 0, 1)]
    command = batches.pose(bench, COLOURING, scores)
    batch_races.race(bench, f"colouring {nodes:,} nodes", command, scores, limits, most_gap=None)


def run(bench: Bench) -> None:
    gap_over_groups(bench, 20_000)
    colouring(bench, 1000)

"""Races `enforce` against HiGHS and CP-SAT on one integer program, each for the same time."""

import multiprocessing
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ortools.linear_solver.python import model_builder
from scipy import optimize, sparse

from tests.bench import batches
from tests.bench.frame import Bench

SECONDS = 10
GROUP, BUDGET = 20, 40_000  # rows; tenths
BUDGETS = """
labels y from "costs.csv" (cost: number)
input g: integer
input amount: number
input sex: integer
rule budget per g: require sum(amount * label.cost) <= 4000
"""

# A matrix, with the least and the most of each row. Its columns are a 0 or 1 for each row and
# label, and then perhaps a whole number up to a million.
Rows = tuple[Any, Any, Any]


def pose_budgets(
    bench: Bench, groups: int, more_rules: str = ""
) -> tuple[batches.Command, NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    """The command; and by row, each label's cost in tenths, its score, and the sex."""
    random = np.random.default_rng(0)
    rows = GROUP * groups
    tenths, sex = random.integers(100, 999, rows), random.integers(2, size=rows)
    scores = random.normal(size=(rows, 4)) + [0, 0.5, 1, 1.5] + np.outer(sex, [-0.5, 0, 0, 0])
    bench.write("costs.csv", "y,cost\nnone,0\nsmall,3\nmiddle,7\nlarge,12\n")
    columns = {"g": np.arange(rows) // GROUP, "amount": tenths / 10, "sex": sex}
    command = batches.pose(bench, BUDGETS + more_rules, scores, **columns)
    return command, np.outer(tenths, [0, 3, 7, 12]), scores, sex


def by_group(group: NDArray[np.int64]) -> Any:
    """A matrix that adds up the rows of each group."""
    return sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))))


def with_highs(costs: Any, most: Any, *limits: Any) -> float | None:
    options = {"time_limit": SECONDS, "mip_rel_gap": 0}
    found = optimize.milp(
        costs, constraints=limits, integrality=1, bounds=(0, most), options=options
    )
    return None if found.x is None else -found.fun


def with_cp_sat(
    costs: Any, most: Any, matrix: Any, low: Any, high: Any, threads: int
) -> float | None:
    model, solver = model_builder.Model(), model_builder.Solver("sat")
    model.helper.fill_model_from_sparse_data(np.zeros(len(costs)), most, costs, low, high, matrix)
    for column in range(len(costs)):
        model.helper.set_var_integrality(column, True)
    solver.set_time_limit_in_seconds(SECONDS)
    solver.set_solver_specific_parameters(f"num_workers: {threads}")
    solved = model_builder.SolveStatus.OPTIMAL, model_builder.SolveStatus.FEASIBLE
    return -solver.objective_value if solver.solve(model) in solved else None


def cut_short(peer: Callable[..., float | None], *program: Any) -> float | None:
    """A peer's total. One that takes twice the limit, as presolving can, has none."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(peer, program).get(2 * SECONDS)
        except multiprocessing.TimeoutError:
            return None


def race(
    bench: Bench,
    what: str,
    command: batches.Command,
    scores: NDArray[np.float64],
    limits: list[Rows],
    most_gap: float | None = 0.5,
) -> None:
    rows, labels = scores.shape
    limits = [(sparse.kron(sparse.eye(rows), np.ones((1, labels))), 1, 1), *limits]
    columns = max(matrix.shape[1] for matrix, _, _ in limits)
    blocks = [sparse.csr_matrix(matrix, dtype=float) for matrix, _, _ in limits]
    for block in blocks:
        block.resize(block.shape[0], columns)
    matrix = sparse.vstack(blocks, format="csr")
    low, high = (
        np.concatenate([np.full(limit[0].shape[0], limit[side], float) for limit in limits])
        for side in (1, 2)
    )
    costs = np.r_[-scores.ravel(), np.zeros(columns - scores.size)]
    most = np.r_[np.ones(scores.size), np.full(columns - scores.size, 1e6)]

    program = costs, most, matrix, low, high
    totals = {
        "HiGHS": cut_short(with_highs, *program),
        "CP-SAT": cut_short(with_cp_sat, *program, bench.threads),
    }

    report = bench.json(*command, "--time-limit", SECONDS)
    shown = [
        f"{name} {'none' if total is None else f'{total:,.2f}'}" for name, total in totals.items()
    ]
    what = f"{what}, in {SECONDS} s"
    bench.note(what, ", ".join([f"total {report['total_score']:,.2f}", *shown]))
    behind = max(
        [0, *(total - report["total_score"] for total in totals.values() if total is not None)]
    )
    bench.at_most(what, round(behind, 6), 0, "behind")
    if most_gap is not None:
        bench.at_most("its proved gap", 100 * report["gap"], most_gap, "%")

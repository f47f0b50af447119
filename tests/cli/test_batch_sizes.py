"""Batch rules on many synthetic rows, over capacity, and with too little time."""

import json
import signal
import subprocess
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from harness import COMMAND
from scipy import optimize, sparse


def pose(proviso, rules, scores, **columns):
    names = [f"k{k}" for k in range(scores.shape[1])]
    proviso.write("rules.req", f"labels y: {', '.join(names)}\n{rules}\n")
    lines = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    proviso.write("rows.csv", "\n".join([",".join(columns), *lines]) + "\n")
    np.save(proviso.folder / "scores.npy", scores)
    options = "--scores=scores.npy", f"--classes={','.join(names)}", "--engine=interpret"
    return "enforce", "rules.req", "rows.csv", *options


def solve(proviso, command, *options, status=0):
    """The report, each row's label as a number or -1, and the messages."""
    done = proviso(*command, *options, "-o", "out.csv", "--json", status=status)
    cells = [line.split(",")[1] for line in (proviso.folder / "out.csv").read_text().split()[1:]]
    labels = np.array([int(cell[1:]) if cell.startswith("k") else -1 for cell in cells])
    return json.loads(done.stdout), labels, done.stderr


def best_total(scores, *constraints):
    """By HiGHS, over a 0 or 1 for each row and label."""
    rows, labels = scores.shape
    one_each = (sparse.kron(sparse.eye(rows), np.ones((1, labels))), 1, 1)
    found = optimize.milp(
        -scores.ravel(),
        constraints=[one_each, *constraints],
        integrality=1,
        bounds=(0, 1),
        options={"mip_rel_gap": 0},
    )
    return -found.fun


def test_an_order_with_ties_has_the_optimum_of_dynamic_programming(proviso):
    rng = np.random.default_rng(0)
    merit, scores = rng.integers(300, size=20_000), rng.normal(size=(20_000, 4))
    scores += np.outer(merit / 300 - 0.5, np.arange(4))
    best = np.zeros(4)  # by the highest label so far
    for value in np.unique(merit):
        tied = scores[merit == value]
        best = [
            max(best[low] + tied[:, low : high + 1].max(axis=1).sum() for low in range(high + 1))
            for high in range(4)
        ]
    rules = "input m: integer\nrule r for rows a, b: require a.label >= b.label when a.m > b.m"
    report, _, _ = solve(proviso, pose(proviso, rules, scores, m=merit))
    assert report["optimal"] and report["total_score"] == pytest.approx(best[-1], abs=1e-8)


def test_an_order_on_two_values_has_the_optimum_of_its_pairs(proviso):
    rng = np.random.default_rng(1)
    u, v, scores = rng.integers(30, size=150), rng.random(150), rng.normal(size=(150, 3))
    scores += np.outer(u / 30 + v - 1, np.arange(3))
    above, below = np.nonzero((u[:, None] >= u) & (v[:, None] > v + 0.05))
    rows = sparse.eye(150, format="csr")
    at_least = sparse.kron(rows[above] - rows[below], [[0, 1, 1], [0, 0, 1]])
    rules = "input u: integer\ninput v: number\n"
    rules += "rule r for rows a, b: require a.label >= b.label when a.u >= b.u and a.v > b.v + 0.05"
    report, _, _ = solve(proviso, pose(proviso, rules, scores, u=u, v=v))
    assert report["optimal"]
    assert report["total_score"] == pytest.approx(best_total(scores, (at_least, 0, np.inf)))


@pytest.mark.parametrize("key", ["integer", "text"])
def test_pairs_that_a_table_lists_are_all_found(proviso, key):
    rng = np.random.default_rng(2)
    edges, scores = rng.integers(200, size=(350, 2)), rng.normal(size=(200, 4))
    edges = edges[edges[:, 0] != edges[:, 1]]
    proviso.write("edges.csv", "u,v\n" + "".join(f"{u},{v}\n" for u, v in edges))
    rules = f'input id: {key}\ntable t from "edges.csv" (u: {key}, v: {key})\n'
    rules += "rule apart for rows a, b: require a.label != b.label\n"
    rules += "  when any e in t: (e.u == a.id and e.v == b.id) or (e.v == a.id and e.u == b.id)"
    report, labels, _ = solve(proviso, pose(proviso, rules, scores, id=range(200)))
    rows = sparse.eye(200, format="csr")
    apart = (sparse.kron(rows[edges[:, 0]] + rows[edges[:, 1]], sparse.eye(4)), 0, 1)
    assert report["optimal"] and report["total_score"] == pytest.approx(best_total(scores, apart))

    for node in range(8):
        changed = labels.copy()
        changed[node] = (labels[node] + 1) % 4
        proviso.write("mine.csv", "prediction\n" + "".join(f"k{k}\n" for k in changed))
        breaks = (changed[edges[:, 0]] == changed[edges[:, 1]]).any()
        arguments = "rules.req", "rows.csv", "--predictions=mine.csv", "--engine=interpret"
        proviso("verify", *arguments, status=int(breaks))


def test_pairs_too_many_to_list_still_get_an_obeying_labelling(proviso):
    rng = np.random.default_rng(3)
    x, scores = rng.random(2500), rng.normal(size=(2500, 3))
    rules = "input x: number\nrule r for rows a, b:\n"
    rules += "  forbid when a.label != b.label and abs(a.x - b.x) < 0.2 and a.label != k2\n"
    rules += "    and b.label != k2\nrule few: require sum(x given label == k2) <= 400"
    report, labels, _ = solve(proviso, pose(proviso, rules, scores, x=x), "--time-limit", 1)
    assert (abs(x[labels == 0][:, None] - x[labels == 1]) >= 0.2).all()
    assert x[labels == 2].sum() <= 400 and labels.min() >= 0
    assert report["total_score"] > scores.sum(axis=0)[:2].max() - 1e-9


def test_a_gap_over_many_small_groups_is_proved(proviso):
    rng = np.random.default_rng(4)
    group, scores = rng.integers(150, size=3000), rng.normal(size=(3000, 2))
    rules = "input g: integer\nrule r: require gap(share(label == k1) by g) <= 12.5%"
    report, _, _ = solve(proviso, pose(proviso, rules, scores, g=group))

    gains = [np.sort(scores[group == g] @ [-1, 1])[::-1] for g in np.unique(group)]
    totals = [np.r_[0, gain.cumsum()] for gain in gains]
    shares = [np.arange(len(total)) / (len(total) - 1) for total in totals]
    best = max(
        sum(
            total[(share >= low) & (share <= low + 0.125 + 1e-12)].max(initial=-np.inf)
            for total, share in zip(totals, shares, strict=True)
        )
        for low in np.unique(np.concatenate(shares))
    )
    assert report["optimal"] and report["total_score"] == pytest.approx(best + scores[:, 0].sum())


def test_with_no_time_at_all_the_labelling_is_greedy_and_its_gap_valid(proviso):
    rng = np.random.default_rng(5)
    amount, sex = rng.integers(10, 99, 6000), rng.integers(2, size=6000)
    scores = rng.normal(size=(6000, 3)) + np.outer(1 + sex, [0, 0.3, 0.6])
    rules = "input g: integer\ninput amount: integer\ninput sex: integer\n"
    rules += "rule budget per g: require sum(amount given label != k0) <= 500\n"
    rules += "rule even: require gap(share(label == k0) by sex) <= 1%\n"
    rules += "rule some: require share(label == k1) >= 20%"
    command = pose(proviso, rules, scores, g=np.arange(6000) // 20, amount=amount, sex=sex)
    hasty, labels, _ = solve(proviso, command, "--time-limit", 0.001)
    assert (amount * (labels > 0)).reshape(-1, 20).sum(axis=1).max() <= 500
    assert abs((labels[sex == 0] == 0).mean() - (labels[sex == 1] == 0).mean()) <= 0.01
    calm, _, _ = solve(proviso, command, "--time-limit", 1)
    assert not hasty["optimal"]
    assert calm["total_score"] <= hasty["total_score"] * (1 + hasty["gap"])
    assert hasty["total_score"] > 0.75 * calm["total_score"]


SEATS = "fallback wait\nrule seats for l in labels: require count(label == l) <= 100\n"


def test_over_capacity_the_rows_that_lose_least_get_the_fallback(proviso):
    scores = np.random.default_rng(6).normal(size=(395, 3))
    command = pose(proviso, SEATS, scores, id=range(395))
    report, labels, said = solve(proviso, command, status=1)
    seats = np.repeat(scores, 100, axis=1)
    assert report["rows_fallback"] == (labels < 0).sum() == 95 and report["optimal"]
    assert report["total_score"] == pytest.approx(
        seats[optimize.linear_sum_assignment(-seats)].sum()
    )
    assert "95 rows get the fallback `wait`, as the limit is full under rule `seats`" in said
    left_out = [row for row in proviso.rows(*command, "--why", status=1) if row["status"] != "ok"]
    assert {(row["prediction"], row["rules"]) for row in left_out} == {("wait", "seats")}


def test_a_gap_is_over_the_rows_that_keep_a_label(proviso):
    rng = np.random.default_rng(7)
    sex = rng.integers(2, size=395)
    scores = rng.normal(size=(395, 3)) + np.outer(sex, [1, 0, 0])
    rules = SEATS + "input sex: integer\nrule even: require gap(share(label == k0) by sex) <= 2%"
    _, labels, said = solve(proviso, pose(proviso, rules, scores, sex=sex), status=1)
    shares = [(labels[(labels >= 0) & (sex == one)] == 0).mean() for one in (0, 1)]
    assert (labels < 0).sum() == 95 and abs(shares[0] - shares[1]) <= 0.02 and "even" not in said


def test_a_gap_that_cannot_be_met_loses_only_the_rows_in_its_way(proviso):
    # Of 100 in group 0, 70 must have k0. Of 100 in group 1, 50 cannot.
    sex, place = np.arange(200) // 100, np.arange(200) % 100
    rules = "fallback wait\ninput sex: integer\ninput n: integer\n"
    rules += "rule must: allow only k0 when sex == 0 and n < 70\n"
    rules += "rule cannot: forbid k0 when sex == 1 and n < 50\n"
    rules += "rule even: require gap(share(label == k0) by sex) <= 2%"
    scores = np.random.default_rng(8).normal(size=(200, 2))
    report, labels, said = solve(proviso, pose(proviso, rules, scores, sex=sex, n=place), status=1)
    fewest = min(
        a + b for a in range(70) for b in range(50) if (70 - a) / (100 - a) - 50 / (100 - b) <= 0.02
    )
    assert (labels < 0).sum() == fewest and not report["optimal"] and "`even`" in said


def test_a_row_left_only_a_closed_label_is_the_only_one_lost(proviso):
    rules = "input n: integer\nrule only: allow only k0 when n == 3\n"
    rules += "rule r: require count(label == k0) <= 1"
    scores = np.tile([1.0, 0.0], (4, 1))
    command = pose(proviso, rules, scores, n=[1, 2, 3, 4], earlier=["k0", "k0", "", ""])
    _, labels, said = solve(proviso, command, "--fixed", "earlier", status=1)
    assert labels.tolist() == [0, 0, -1, 1] and "already pass the limit of rule `r`" in said


def test_an_order_with_shares_in_each_group_gets_a_labelling_at_once(proviso):
    rng = np.random.default_rng(9)
    x, group = rng.integers(1000, size=1500), rng.integers(4, size=1500)
    rules = "input x: integer\ninput g: integer\n"
    rules += "rule o for rows a, b: require a.label >= b.label when a.x > b.x + 50\n"
    rules += "rule q for l in labels per g: require share(label == l) in 15%..25%"
    command = pose(proviso, rules, rng.normal(size=(1500, 5)), x=x, g=group)
    _, labels, _ = solve(proviso, command, "--time-limit", 0.1)
    assert not ((x[:, None] > x + 50) & (labels[:, None] < labels)).any()
    shares = np.array([np.bincount(labels[group == g]) / (group == g).sum() for g in range(4)])
    assert shares.min() >= 0.15 and shares.max() <= 0.25


def test_scores_count_while_the_fewest_fallbacks_are_unproved(proviso):
    rng = np.random.default_rng(0)
    x, scores = rng.integers(100, size=200), rng.normal(size=(200, 5))
    rules = "fallback wait\ninput x: integer\n"
    rules += "rule k for rows a, b: require a.label != b.label when abs(a.x - b.x) <= 2"
    report, _, _ = solve(proviso, pose(proviso, rules, scores, x=x), "--time-limit", 3, status=1)
    windows = np.array([(x >= low) & (x <= low + 2) for low in range(100)], float)
    apart = sparse.kron(windows, sparse.eye(5, 6)), 0, 1
    best = best_total(np.c_[scores, np.full(200, -1000)], apart)
    assert report["total_score"] > 0.8 * (best % 1000)


def test_pairs_and_a_gap_with_a_fallback_leave_no_row_empty(proviso):
    rng = np.random.default_rng(10)
    x, group = rng.integers(150, size=500), rng.integers(3, size=500)
    rules = "fallback wait\ninput x: integer\ninput g: integer\n"
    rules += "rule k for rows a, b: require a.label != b.label when abs(a.x - b.x) <= 2\n"
    rules += "rule even: require gap(share(label == k0) by g) <= 1%"
    command = pose(proviso, rules, rng.normal(size=(500, 4)), x=x, g=group)
    report, labels, _ = solve(proviso, command, "--time-limit", 0.5, status=1)
    kept = [labels[(labels >= 0) & (group == g)].tolist() for g in range(3)]
    shares = [Fraction(each.count(0), len(each)) for each in kept]
    assert report["rows_infeasible"] == 0 and max(shares) - min(shares) <= Fraction(1, 100)
    assert (labels >= 0).sum() > 120  # of the 200 that four labels have room for


@pytest.mark.parametrize("free", [2, 30])
def test_fixed_rows_that_break_an_order_are_kept_and_the_rest_decided(proviso, free):
    rules = "input x: integer\nrule c for rows a, b: require a.label >= b.label when a.x > b.x"
    x, earlier = [2, 1, 0, *range(3, 2 + free)], ["k0", "k1", *[""] * free]
    command = pose(proviso, rules, np.tile([5.0, 1.0], (len(x), 1)), x=x, earlier=earlier)
    _, labels, said = solve(proviso, command, "--fixed", "earlier", status=1)
    assert labels.tolist() == [0, 1, 0, *[1] * (free - 1)]
    assert "already break rule `c`, and are kept: row 1 is k0 and row 2 is k1" in said


@pytest.mark.parametrize("fallback", ["", "fallback wait\n"])
@pytest.mark.parametrize("condition", ["n > 0", "n > 0 and label != k2"])
def test_fixed_rows_that_differ_under_same_are_kept_and_none_joins_them(
    proviso, condition, fallback
):
    rules = f"{fallback}input home: integer\ninput n: integer\n"
    rules += f"rule one per home: require same label when {condition}\n"
    rules += "rule few: require count(label == k0) <= 2"
    columns = {
        "home": [1, 1, 1, 1, 2, 2, 3, 3],
        "n": [1, 1, 1, 0, 1, 1, 1, 1],
        "earlier": ["k0", "k1", "", "", "k1", "", "", ""],
    }
    command = pose(proviso, rules, np.tile([5.0, 4.0, 1.0], (8, 1)), **columns)
    _, labels, said = solve(proviso, command, "--fixed", "earlier", status=1)
    assert labels.tolist() == [0, 1, 2 if "k2" in condition else -1, 0, 1, 1, 1, 1]
    assert "already break rule `one`, and are kept: home = 1: row 1 is k0 and row 2 is k1" in said


def test_a_group_that_a_ledger_holds_split_costs_only_its_own_new_rows(proviso):
    rules = "input home: integer\nrule one per home: require same label\n"
    rules += "rule few: require count(label == k0) <= 5"
    scores, options = np.tile([5.0, 4.0], (2, 1)), ("--fixed=earlier", "--ledger=l.db", "--id=n")
    command = pose(proviso, rules, scores, n=[1, 2], home=[1, 1], earlier=["k0", "k1"])
    assert solve(proviso, command, *options, status=1)[1].tolist() == [0, 1]
    command = pose(proviso, rules, scores, n=[3, 4], home=[1, 2], earlier=["", ""])
    _, labels, said = solve(proviso, command, *options, status=1)
    assert labels.tolist() == [-1, 0] and "earlier decisions hold 2 labels" in said


@pytest.mark.parametrize("end", ["first", "last"])
def test_a_fixed_row_that_may_not_end_its_group_is_kept(proviso, end):
    rules = f"input g: integer\nrule ends per g for {end} a: forbid when a.label == k0"
    step = 1 if end == "first" else -1
    columns = {"g": [1, 1, 2, 2][::step], "earlier": ["k0", "", "", "k0"][::step]}
    command = pose(proviso, rules, np.tile([5.0, 1.0], (4, 1)), **columns)
    _, labels, said = solve(proviso, command, "--fixed", "earlier", status=1)
    assert labels.tolist() == [0, 0, 1, 0][::step]
    assert said.count("already break rule `ends`") == 1


def test_a_conflict_names_the_group_that_is_full(proviso):
    rules = "input month: integer\ninput who: integer\nrule one per who: require same label\n"
    rules += "rule funds per month: require count(label == k1) <= 1"
    columns = {"month": [2, 2, 1, 1], "who": [7, 8, 7, 7], "earlier": ["", "", "k1", ""]}
    command = pose(proviso, rules, np.tile([0.0, 1.0], (4, 1)), **columns)
    assert "where month = 1" in solve(proviso, command, "--fixed", "earlier", status=1)[2]


def test_an_interrupt_ends_the_command_and_its_solver(proviso):
    amounts = np.random.default_rng(0).integers(1000, 2000, (60, 6))
    rules = "".join(
        f"input w{n}: integer\nrule r{n}: require sum(w{n} given label == k1) == {limit}\n"
        for n, limit in enumerate(amounts.sum(axis=0) // 2)
    )
    columns = {f"w{n}": column for n, column in enumerate(amounts.T)}
    command = [COMMAND, *pose(proviso, rules, np.zeros((60, 2)), **columns), "--threads=1"]
    with subprocess.Popen([*command, "-o", "out.csv"], cwd=proviso.folder) as run:
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
        while run.poll() is None and not (solvers := children.read_text().split()):
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
    assert run.returncode == -signal.SIGINT and not (proviso.folder / "out.csv").exists()
    for _ in range(500):
        try:
            if Path(f"/proc/{solvers[0]}/stat").read_text().split()[2] == "Z":
                return
        except OSError:
            return
        time.sleep(0.01)
    pytest.fail("the solver outlives the command")

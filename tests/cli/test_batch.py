"""Batch rules as a user meets them: options, messages, published optima and training."""

import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from harness import COMMAND, DATA, ROOT
from scipy import optimize

JOBS = "labels job: cook, waiter, porter\ninput site: one of north, south\ninput age: integer\n"


def pose(proviso, rules, rows, scores, header="site,age"):
    proviso.write("rules.req", rules)
    proviso.write("rows.csv", "\n".join([header, *rows]) + "\n")
    np.save(proviso.folder / "scores.npy", np.array(scores, float))
    classes = "--classes=" + ",".join(proviso.json("info", "rules.req")["labels"])
    return "enforce", "rules.req", "rows.csv", "--scores=scores.npy", classes, "--engine=interpret"


def keen_cooks(proviso, rules, rows, header="site,age"):
    """Everyone would rather cook than wait, and later rows more so."""
    return pose(proviso, JOBS + rules, rows, [[2 + n, 1, 0] for n in range(len(rows))], header)


def predictions(rows):
    return [row["prediction"] for row in rows]


def test_a_share_is_an_exact_fraction(proviso):
    command = keen_cooks(proviso, "rule r: require share(label == cook) <= 29%", ["north,30"] * 100)
    assert predictions(proviso.rows(*command)) == ["waiter"] * 71 + ["cook"] * 29


def test_why_names_the_rule_that_moved_a_row(proviso):
    rules = "rule slack: require count(label == porter) <= 1\n"
    rules += "rule kitchen per site: require count(label == cook) <= 1"
    command = keen_cooks(proviso, rules, ["north,30", "north,30", "south,30"])
    rows = proviso.rows(*command, "--why")
    assert [(row["prediction"], row["preferred"], row["rules"]) for row in rows] == [
        ("waiter", "cook", "kitchen"),
        ("cook", "cook", ""),
        ("cook", "cook", ""),
    ]


def test_a_shared_object_carries_its_batch_rules(proviso):
    command = keen_cooks(proviso, "rule r: require distinct label", ["north,30"] * 2)
    proviso("compile", "rules.req", "-o", "rules.so")
    (proviso.folder / "rules.req").unlink()
    rows = proviso.rows("enforce", "rules.so", *command[2:-1])
    assert predictions(rows) == ["waiter", "cook"]


def test_each_batch_has_limits_of_its_own_and_keeps_groups_whole(proviso):
    rules = "rule r: require count(label == cook) <= 1\n"
    rows = ["north,1", "north,2", "north,2", "north,3", "north,4"]
    by_twos = proviso.rows(*keen_cooks(proviso, rules, rows), "--batch-size", 2)
    assert predictions(by_twos) == ["waiter", "cook", "waiter", "cook", "cook"]
    rules += "rule s per age: require count(label == porter) <= 0"
    by_groups = proviso.rows(*keen_cooks(proviso, rules, rows), "--batch-size", 2)
    assert predictions(by_groups) == ["waiter", "waiter", "cook", "waiter", "cook"]


def test_a_bad_row_breaks_a_chain(proviso):
    rules = "rule r for neighbours a, b: require a.label != b.label"
    command = keen_cooks(proviso, rules, ["north,1", "north,old", "north,1", "north,1"])
    rows = proviso.rows(*command, "--bad-rows", "skip")
    assert predictions(rows) == ["cook", "", "waiter", "cook"]


def test_an_unbounded_missing_amount_makes_its_row_bad(proviso):
    rules = "input pay: number optional\nrule r: require sum(pay given label == cook) <= 5"
    command = keen_cooks(proviso, rules, ["north,1,4", "north,1,"], "site,age,pay")
    assert "row 2: rule `r` cannot judge this row" in proviso(*command, status=2).stderr
    assert predictions(proviso.rows(*command, "--bad-rows", "skip")) == ["cook", ""]


CONFLICTS = {
    "rule seats for j in labels: require count(label == j) <= 1": (
        "rule `seats`: 6 rows must have a label, and the limits leave room for 3"
    ),
    'rule minors "Under 18": allow only porter when age < 18\n'
    "rule idle: forbid waiter when age > 50\n"
    "rule porters per site: require count(label == porter) <= 1": (
        "rules `minors` (Under 18) and `porters` where site = north: 2 rows must have `porter`, "
        "and the limits leave room for 1"
    ),
    "rule minors: forbid cook when age < 18\nrule cooks: require count(label == cook) >= 5": (
        "the limits ask for 5 rows with `cook`, and only 4 rows can be found"
    ),
    "rule young: allow only cook when age < 18\nrule old: forbid cook when age > 50\n"
    "rule teams per site: require same label": (
        "rules `young`, `old` and `teams` where site = north: rows 1, 2 and 3 must share a label"
    ),
    "rule years: require sum(age given label == cook) >= 500": (
        "has a limit of 500, but the most possible is 213"
    ),
    "rule rising for neighbours a, b: require a.label < b.label": (
        "no label that is left for row 3 fits one that is left for row 4"
    ),
}
STAFF = ["north,16", "north,17", "north,60", "south,30", "south,40", "south,50"]


@pytest.mark.parametrize("rules", CONFLICTS, ids=lambda rules: rules.split()[1].strip(":"))
def test_a_conflict_names_the_fewest_rules_and_the_numbers(proviso, rules):
    bystander = "\nrule bystander per site: require count(label == waiter) <= 3"
    done = proviso(*keen_cooks(proviso, rules + bystander, STAFF), status=1)
    assert CONFLICTS[rules] in done.stderr
    assert "bystander" not in done.stderr and "idle" not in done.stderr


def test_other_groups_are_still_written(proviso):
    rules = "rule r per site: require sum(age given label == cook) >= 100"
    rows = proviso.rows(*keen_cooks(proviso, rules, STAFF), "--why", status=1)
    assert [(row["prediction"], row["status"]) for row in rows] == (
        [("", "infeasible")] * 3 + [("cook", "ok")] * 3
    )


def test_fixed_labels_count_and_can_collide(proviso):
    rules = "rule r: require count(label == cook) <= 1\nrule minors: forbid porter when age < 18"

    def run(*earlier, status):
        rows = [f"north,16,{label}" for label in earlier]
        command = keen_cooks(proviso, rules, rows, "site,age,earlier")
        return proviso(*command, "--fixed", "earlier", status=status)

    assert run("cook", "", status=0).stdout.split()[1:] == ["1,cook", "2,waiter"]
    passed = run("cook", "cook", "", status=1)
    assert "already pass the limit of rule `r`: they make 2 against" in passed.stderr
    assert passed.stdout.split()[1:] == ["1,cook", "2,cook", "3,waiter"]
    forbidden = run("porter", "", status=1)
    assert "row 1 is fixed to `porter`, which the row rules forbid" in forbidden.stderr
    assert forbidden.stdout.split()[1:] == ["1,", "2,cook"]


def hard_problem(proviso, relation):
    """Six sums over 60 rows, too many for branch and bound to settle."""
    amounts = np.random.default_rng(0).integers(1000, 2000, (60, 6))
    rules = "labels y: no, yes\n" + "".join(
        f"input w{n}: integer\nrule r{n}: require sum(w{n} given label == yes) {relation} {limit}\n"
        for n, limit in enumerate(amounts.sum(axis=0) // 2)
    )
    scores = np.c_[np.zeros(60), amounts.sum(axis=1)]
    rows = [",".join(map(str, row)) for row in amounts]
    return pose(proviso, rules, rows, scores, ",".join(f"w{n}" for n in range(6)))


@pytest.mark.slow
def test_a_time_limit_gives_an_obeying_labelling_and_its_gap(proviso):
    done = proviso(*hard_problem(proviso, "<="), "--time-limit", 3, "-o", "out.csv", "--json")
    report = json.loads(done.stdout)
    assert not report["optimal"] and 0 < report["gap"] < 0.05
    assert len(done.stderr.splitlines()) == 1 and "not proved" in done.stderr
    proviso("verify", "rules.req", "rows.csv", "--predictions", "out.csv", "--engine", "interpret")


def test_a_time_limit_with_no_labelling_gives_nothing(proviso):
    done = proviso(*hard_problem(proviso, "=="), "--time-limit", 0.3, "-o", "out.csv", status=2)
    assert "time ran out" in done.stderr and not done.stdout
    assert not (proviso.folder / "out.csv").exists()


def test_the_command_outlives_a_solver_that_aborts(proviso):
    command = [COMMAND, *hard_problem(proviso, "=="), "--threads", "1"]
    with subprocess.Popen(command, cwd=proviso.folder, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None:
            with contextlib.suppress(OSError):
                for child in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
                    if os.readlink(f"/proc/{child}/fd/2") == "/dev/null":
                        os.kill(int(child), signal.SIGABRT)
            time.sleep(0.02)
        assert run.returncode == 2 and "CBC crashed" in run.stderr.read()


def test_a_budget_on_many_rows_has_the_optimum_of_dynamic_programming(proviso):
    rng = np.random.default_rng(1)
    costs, scores, budget = rng.integers(1, 20, 3000), rng.normal(size=(3000, 2)), 4000
    best = np.zeros(budget + 1)
    for cost, gain in zip(costs, scores[:, 1] - scores[:, 0], strict=True):
        best[cost:] = np.maximum(best[cost:], best[:-cost] + gain)
    rules = "labels y: no, yes\ninput cost: integer\n"
    rules += f"rule r: require sum(cost given label == yes) <= {budget}"
    command = pose(proviso, rules, map(str, costs), scores, "cost")
    report = proviso.json(*command, "-o", "out.csv")
    assert report["optimal"]
    assert report["total_score"] == pytest.approx(best[-1] + scores[:, 0].sum(), abs=1e-7)


def run_example(name, folder):
    settings = {"PROVISO": COMMAND, "PROVISO_DATA": DATA, "OUT": folder, "PYTHON": sys.executable}
    return subprocess.run(
        ["sh", "run.sh"],
        cwd=ROOT / "examples" / name,
        env={**os.environ, **{key: str(value) for key, value in settings.items()}},
        capture_output=True,
        text=True,
        check=True,
    ).stdout


@pytest.mark.slow
def test_published_optima(data, tmp_path):
    data("orlib_assignment"), data("student_projects")
    orlib = run_example("orlib_assignment", tmp_path)
    assert "15 of 15 at the published optimum" in orlib and '"total_score": 305.0' in orlib
    students = run_example("student_projects", tmp_path)
    assert students.index('"total_score": 111.0') < students.index('"total_score": 75.0')


def train(proviso, rules, data, *options, **expected):
    common = ("--learner", "svm", "--engine", "interpret", "-o", "model.pvm")
    return proviso.json("train", rules, data, *common, *options, **expected)


def test_training_through_the_rules_beats_applying_them_afterwards(proviso):
    folder = ROOT / "examples/chunking"
    for name, seed in ("train.csv", "1"), ("test.csv", "2"):
        script = [sys.executable, folder / "sentences.py", "200", seed]
        proviso.write(name, subprocess.check_output(script))
    right = {}
    for verifier in "learning", "inference":
        train(proviso, folder / "chunks.req", "train.csv", "--verifier", verifier)
        report = proviso.json("eval", "model.pvm", "test.csv", "--engine", "interpret")
        assert report["breaches"] == 0
        right[verifier] = report["accuracy"]
    assert right["learning"] > right["inference"] + 0.02


def test_the_structured_hinge_reaches_the_optimum_of_its_quadratic_program(proviso):
    rng = random.Random(0)
    orders = list(itertools.permutations(range(3)))
    teams = [[(y + round(rng.gauss(0, 1), 2), y) for y in rng.choice(orders)] for _ in range(8)]
    rows = [f"{team},{x},{y}" for team, pairs in enumerate(teams) for x, y in pairs]
    rows += ["8,0.5,1", "8,0.7,1"]  # a team that breaks the rule
    proviso.write("train.csv", "\n".join(["team,x,y", *rows]))
    rules = (
        "labels y: 0..2\ninput team: integer\nhide team\nrule r per team: require distinct label"
    )
    report = train(proviso, proviso.write("rules.req", rules), "train.csv", "--no-scale", "--c", 2)
    assert (report["groups"], report["groups_skipped"], report["converged"]) == (9, 1, True)

    # The unknowns are three slopes, three intercepts, and each team's loss.
    margins, wrong = [], []
    for (team, pairs), order in itertools.product(enumerate(teams), orders):
        row = Counter({6 + team: 1})
        for (x, truth), label in zip(pairs, order, strict=True):
            row.update({truth: x, 3 + truth: 1})
            row.subtract({label: x, 3 + label: 1})
        margins.append([row[index] for index in range(14)])
        wrong.append(sum(truth != label for (_, truth), label in zip(pairs, order, strict=True)))
    best = optimize.minimize(
        lambda v: v[:6] @ v[:6] / 2 + 2 * v[6:].sum(),
        np.zeros(14),
        constraints=optimize.LinearConstraint(margins, wrong, np.inf),
        method="SLSQP",
    )
    assert best.fun - 1e-4 <= report["objective"] <= 1.002 * best.fun

"""How often a limit that `train` calls met is missed on new rows, and what preventing that costs.

Each draw trains on some rows of a data set, with and without `--expect-on training`, and measures
both models on all its other rows.
"""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.bench.frame import Bench

DRAWS = 100
RECALL_DRAWS = 40


@dataclass
class Task:
    files: tuple[str, str]
    head: str
    parity: str
    recall: str
    sizes: tuple[int, ...]


TASKS = {
    "adult": Task(
        ("adult/train.csv.gz", "adult/test.csv"),
        'labels income: "<=50K", ">50K"\ninput sex: one of Female, Male\nhide sex\n',
        'parity_gap(">50K", sex) <= 8%',
        'recall(">50K") >= 70%',
        (1000, 2000, 5000, 10000, 20000),
    ),
    "compas": Task(
        ("compas/train.csv", "compas/test.csv"),
        "labels two_year_recid: 0, 1\ninput sex: one of Female, Male\n"
        "hide sex, decile_score, score_text, v_decile_score, v_score_text\n",
        "parity_gap(1, sex) <= 12%",
        "recall(1) >= 70%",
        (1000, 2000, 3000),
    ),
    "credit_default": Task(
        ("credit_default/train.csv", "credit_default/test.csv"),
        "labels defaulted: no, yes\ninput sex: one of female, male\nhide sex\n",
        "parity_gap(yes, sex) <= 2.5%",
        "recall(yes) >= 45%",
        (5000, 10000, 20000),
    ),
}


@dataclass
class Outcome:
    seconds: float
    given: bool
    room: float  # between the limit and a constant model's value, in standard errors
    missed: bool = False
    accuracy: float = 0


def attempt(bench: Bench, expect_on: str) -> Outcome:
    interpret = ("--engine", "interpret")
    words = ("train", "r.req", "fitted.csv", "-o", "m.pvm", "--expect-on", expect_on, *interpret)
    start = time.perf_counter()
    (entry,) = bench.json(*words, statuses=(0, 1))["expectations"]
    seconds = time.perf_counter() - start
    cells = [entry["highest"], entry["lowest"]] if "highest" in entry else [entry]
    variance = sum(cell["value"] * (1 - cell["value"]) / cell["rows"] for cell in cells)
    room = entry["limit"] if entry["op"] == "<=" else 1 - entry["limit"]
    outcome = Outcome(seconds, bool(entry["met"]), room / max(variance, 1e-12) ** 0.5)
    if outcome.given:
        found = bench.json("eval", "m.pvm", "new.csv", *interpret, statuses=(0, 1))
        outcome.missed, outcome.accuracy = not found["expectations"][0]["met"], found["accuracy"]
    return outcome


def compare(bench: Bench, name: str, task: Task, limit: str, draws: int) -> float:
    """Records how often the limit is missed and how long it takes, and returns the points lost."""
    parts = [pd.read_csv(bench.data(file), dtype=str, na_filter=False) for file in task.files]
    rows = pd.concat(parts)
    bench.write("r.req", f"use fairness\nuse quality\n{task.head}rule r: expect {limit}\n")
    pairs = []
    for draw in range(draws):
        shuffled, size = rows.sample(frac=1, random_state=draw), task.sizes[draw % len(task.sizes)]
        shuffled[:size].to_csv(bench.scratch / "fitted.csv", index=False)
        shuffled[size:].to_csv(bench.scratch / "new.csv", index=False)
        pairs.append((attempt(bench, "training"), attempt(bench, "new")))

    missed = 100 * float(np.mean([new.missed for _, new in pairs if new.given]))
    before = np.mean([old.missed for old, _ in pairs if old.given])
    given = 100 * float(np.mean([new.given for old, new in pairs if old.room >= 3]))
    slower = sum(new.seconds for _, new in pairs) / sum(old.seconds for old, _ in pairs)
    bench.at_most(name, missed, 15, "%")
    bench.note(name, f"({before:.0%})")
    bench.at_least(name, given, 90, "%")
    bench.at_most(name, slower, 6, "×")
    both = [(old, new) for old, new in pairs if old.given and new.given]
    return 100 * float(np.mean([old.accuracy - new.accuracy for old, new in both]))


def run(bench: Bench) -> None:
    bench.note(
        "missed on new rows (with `--expect-on training`); models given; time; accuracy lost", ""
    )
    for name, task in TASKS.items():
        cost = compare(bench, f"{name}, parity", task, task.parity, DRAWS)
        bench.at_most(f"{name}, parity", cost, 0.6, "points")
        # Each point of recall is paid for in false alarms, so any margin on it costs more.
        cost = compare(bench, f"{name}, recall", task, task.recall, RECALL_DRAWS)
        bench.note(f"{name}, recall", f"{cost:.2f} points")

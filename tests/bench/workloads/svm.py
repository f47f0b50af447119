"""Crammer and Singer's machine on letter, against LIBLINEAR as scikit-learn ships it."""

import numpy as np
from sklearn.svm import LinearSVC

from tests.bench.frame import Bench, best_of
from tests.bench.learner_races import Task, letter


def fit_peer(task: Task, tolerance: float) -> tuple[float, float]:
    """Its seconds and its objective."""
    features, labels = task.train.features.astype(float, order="C"), task.train.labels
    peer = LinearSVC(multi_class="crammer_singer", tol=tolerance, random_state=0, max_iter=10**6)
    seconds, _ = best_of(2, lambda: peer.fit(features, labels))
    scores, rows = peer.decision_function(features), np.arange(len(labels))
    scores[rows, labels] -= 1
    penalty = ((peer.coef_**2).sum() + (peer.intercept_**2).sum()) / 2
    return seconds, penalty + (scores.max(axis=1) - scores[rows, labels]).sum()


def run(bench: Bench) -> None:
    task = letter(bench)
    command = ["train", task.rules, *task.train.arguments, "-o", "m.pvm", "--learner", "svm"]
    ours = min((bench.json(*command) for _ in range(3)), key=lambda each: each["seconds"]["fit"])
    accuracy = bench.json("eval", "m.pvm", *task.test.arguments)["accuracy"]
    bench.note("objective, and right on the test rows", f"{ours['objective']:,.2f}, {accuracy:.1%}")
    # At 0.01 it ends about as near the optimum as we do. 0.1 is its own default, and ends short.
    for tolerance, target in (0.01, 2), (0.1, None):
        seconds, theirs = fit_peer(task, tolerance)
        bench.agree(ours["objective"] <= theirs <= 1.01 * ours["objective"], f"objective {theirs}")
        peer = f"LIBLINEAR, tolerance {tolerance} ({theirs:,.2f})"
        bench.race("fit letter", ours["seconds"]["fit"], peer, seconds, target)

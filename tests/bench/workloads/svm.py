"""Crammer and Singer's machine on letter, against LIBLINEAR as scikit-learn ships it."""

from functools import partial

import numpy as np
from sklearn.svm import LinearSVC

from tests.bench.frame import Bench, clocked, in_turn
from tests.bench.learner_races import Task, letter


def fit_peer(task: Task, tolerance: float) -> tuple[float, float]:
    """Its seconds and its objective."""
    features, labels = task.train.features.astype(float, order="C"), task.train.labels
    peer = LinearSVC(multi_class="crammer_singer", tol=tolerance, random_state=0, max_iter=10**6)
    seconds, _ = clocked(lambda: peer.fit(features, labels))()
    scores, rows = peer.decision_function(features), np.arange(len(labels))
    scores[rows, labels] -= 1
    penalty = ((peer.coef_**2).sum() + (peer.intercept_**2).sum()) / 2
    return seconds, penalty + (scores.max(axis=1) - scores[rows, labels]).sum()


def run(bench: Bench) -> None:
    task = letter(bench)
    command = ["train", task.rules, *task.train.arguments, "-o", "m.pvm", "--learner", "svm"]
    # At 0.01 it ends about as near the optimum as we do. 0.1 is its own default, and ends short.
    targets = {0.01: 2, 0.1: None}
    peers = [partial(fit_peer, task, tolerance) for tolerance in targets]
    (our_seconds, ours), *others = in_turn(3, bench.stage("fit", *command), *peers)
    accuracy = bench.json("eval", "m.pvm", *task.test.arguments)["accuracy"]
    bench.note("objective, and right on the test rows", f"{ours['objective']:,.2f}, {accuracy:.1%}")
    for (tolerance, target), (seconds, theirs) in zip(targets.items(), others, strict=True):
        bench.agree(ours["objective"] <= theirs <= 1.01 * ours["objective"], f"objective {theirs}")
        peer = f"LIBLINEAR, 1 thread, tolerance {tolerance} ({theirs:,.2f})"
        bench.race("fit letter", our_seconds, peer, seconds, target)

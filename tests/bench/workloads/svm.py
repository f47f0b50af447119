"""Crammer and Singer's machine on letter, against LIBLINEAR as scikit-learn ships it."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from tests.bench.frame import Bench, best_of
from tests.bench.learner_races import letter


def run(bench: Bench) -> None:
    task = letter(bench)
    command = ["train", task.rules, *task.train.arguments, "-o", "m.pvm", "--learner", "svm"]
    ours = min((bench.json(*command) for _ in range(3)), key=lambda each: each["seconds"]["fit"])
    accuracy = bench.json("eval", "m.pvm", *task.test.arguments)["accuracy"]
    features, labels = task.train.features.astype(float), task.train.labels
    # LIBLINEAR's own tolerance. scikit-learn's default is far tighter, and many times slower.
    peer = LinearSVC(multi_class="crammer_singer", tol=0.1, random_state=0)
    warnings.simplefilter("ignore", ConvergenceWarning)
    seconds, _ = best_of(2, lambda: peer.fit(features, labels))
    scores, rows = peer.decision_function(features), np.arange(len(labels))
    scores[rows, labels] -= 1
    penalty = ((peer.coef_**2).sum() + (peer.intercept_**2).sum()) / 2
    theirs = penalty + (scores.max(axis=1) - scores[rows, labels]).sum()
    bench.agree(abs(ours["objective"] / theirs - 1) < 0.01, f"{ours['objective']} and {theirs}")
    bench.race("fit letter", ours["seconds"]["fit"], f"LIBLINEAR ({theirs:,.1f})", seconds, 2)
    bench.at_most("objective, less LIBLINEAR's", ours["objective"] - theirs, 0, "")
    right = peer.score(task.test.features, task.test.labels)
    bench.note("right on the test rows", f"{accuracy:.1%}; LIBLINEAR {right:.1%}")

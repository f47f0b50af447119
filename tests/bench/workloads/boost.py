"""300 rounds of trees of depth 4 on letter."""

from typing import Any

from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.bench.frame import Bench, best_of
from tests.bench.learner_races import Fit, Task, fit_ours, letter, race

WHAT = "fit letter, 300 rounds"


def fit_peer(task: Task, peer: Any) -> Fit:
    seconds, _ = best_of(2, lambda: peer.fit(task.train.features, task.train.labels))
    return Fit(seconds, peer.score(task.test.features, task.test.labels))


def run(bench: Bench) -> None:
    task = letter(bench)
    ours = fit_ours(bench, task, 3, "--learner", "boost", "--rounds", 300, "--depth", 4)
    bench.at_least("right on the test rows", 100 * ours.accuracy, 95, "%")
    adaboost = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=4), n_estimators=300, random_state=0
    )
    race(bench, WHAT, ours, "scikit-learn AdaBoost", fit_peer(task, adaboost), 5)
    # Another method, but the one that a user who wants this accuracy from trees would turn to.
    gradient = HistGradientBoostingClassifier(random_state=0)
    race(bench, WHAT, ours, "scikit-learn HistGradientBoosting", fit_peer(task, gradient), None)
    # Each round reads the scores and the weights once, and the weights about 2.5 times to count.
    bench.roofline(ours.seconds, bytes_read=300 * 4.5 * len(task.train.labels) * 26 * 4)

"""Logistic regression under a parity gap on Adult, beside Fairlearn's exponentiated gradient."""

import runpy
from collections.abc import Callable
from typing import Any

from tests.bench.frame import BUILD, ROOT, Bench, Side, in_turn

# Quicker here than scikit-learn's default solver, and as quick as LIBLINEAR.
SOLVER = "newton-cholesky"


def side(fit: Callable[..., Any], *arguments: object) -> Side:
    return lambda: ((result := fit(*arguments)).seconds, result)


def run(bench: Bench) -> None:
    race = runpy.run_path(str(ROOT / "examples/adult/race.py"))
    train, test = bench.data("adult/train.csv.gz"), bench.data("adult/test.csv")
    threads = ("--threads", str(bench.threads))
    for gap, accuracy in ((0.05, 83.8), (0.01, 82.8)):
        (our_seconds, ours), (their_seconds, theirs) = in_turn(
            3,
            side(race["run_proviso"], BUILD / "proviso", train, test, gap, *threads),
            side(race["run_fairlearn"], train, test, gap, SOLVER),
        )
        bench.agree(ours.features == theirs.features, "the features")
        bench.agree(abs(ours.training_gap - theirs.training_gap) < 0.005, "the training gap")
        what = f"gap of {gap:.0%}: fit; test accuracy"
        peer = f"Fairlearn ({theirs.accuracy:.2%} right)"
        bench.race(what, our_seconds, peer, their_seconds, target=10)
        bench.at_least(what, 100 * ours.accuracy, accuracy, "%")
        bench.aside("test gap, and Fairlearn's", f"{ours.test_gap:.2%}, {theirs.test_gap:.2%}")

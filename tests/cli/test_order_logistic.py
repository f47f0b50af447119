"""`logistic` under an order, against SciPy's constrained optimum."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from tests.cli.applicants import ON_TRAINING, run

HEAD = """
labels y: 0..3
input up: number
input down: number
input size: one of small, medium, large
rule rises: require label rises with up, size
rule falls: require label falls with down
"""
SIZES = np.array(["small", "medium", "large"])


def draw(proviso, seed, rows=300):
    """Synthetic rows whose labels follow no order, so that many constraints bind."""
    random = np.random.default_rng(seed)
    numbers, size = random.normal(size=(rows, 3)).round(3), random.integers(3, size=rows)
    features = np.c_[stats.zscore(numbers), np.eye(3)[size], np.ones(rows)]
    y = (features @ random.normal(size=(7, 4)) + random.gumbel(size=(rows, 4))).argmax(axis=1)
    frame = pd.DataFrame(numbers, columns=["up", "down", "free"]).assign(size=SIZES[size], y=y)
    frame.to_csv(proviso.folder / "d.csv", index=False)
    return features, y


def optimum(features, y, c, more=lambda losses: []):
    def losses(weights):
        return -special.log_softmax(features @ weights.reshape(7, 4), axis=1)[np.arange(len(y)), y]

    def slacks(weights):
        steps = np.diff(weights.reshape(7, 4), axis=1)
        by_size = np.diff(steps[3:6], axis=0).ravel()
        return np.r_[steps[0], -steps[1], by_size, more(losses(weights))]

    scale = c * len(y)
    found = optimize.minimize(
        lambda weights: weights[:24] @ weights[:24] / 2 / scale + losses(weights).mean(),
        np.zeros(28),
        jac="3-point",
        method="SLSQP",
        constraints={"type": "ineq", "fun": slacks},
        options={"ftol": 1e-13, "maxiter": 1000},
    )
    assert found.success and (found.multipliers > 1e-4).sum() >= 3
    return found.fun * scale, losses(found.x)


def fit(proviso, rules, *options):
    proviso.write("r.req", HEAD + rules)
    return run(proviso, "train", "r.req", "d.csv", "-o", "m.pvm", *options)


@pytest.mark.parametrize(("seed", "c"), [(0, 1), (1, 0.01), (2, 100)])
def test_the_objective_is_the_constrained_optimum(proviso, seed, c):
    best, _ = optimum(*draw(proviso, seed), c)
    found = fit(proviso, "", "--c", c)
    assert found["converged"] and found["objective"] == pytest.approx(best, rel=1e-6)


def test_an_order_and_a_statistical_rule_are_kept_together(proviso):
    features, y = draw(proviso, 0)
    limit = round(0.7 * optimum(features, y, 1)[1][y == 1].mean(), 3)
    best, _ = optimum(features, y, 1, lambda losses: [limit - losses[y == 1].mean()])
    found = fit(proviso, f"rule r: expect mean(loss given truth == 1) <= {limit}", *ON_TRAINING)
    assert found["objective"] == pytest.approx(best, rel=5e-5)
    reach = np.r_[-np.logspace(12, -2, 150), np.logspace(-2, 12, 150)]
    grid = pd.MultiIndex.from_product([SIZES, [-1, 0, 1], reach], names=["size", "free", "up"])
    grid.to_frame().assign(down=0).to_csv(proviso.folder / "grid.csv", index=False)
    rows = proviso.rows("predict", "m.pvm", "grid.csv", "--engine", "interpret")
    labels = np.array([int(row["prediction"]) for row in rows]).reshape(3, 3, -1)
    assert np.diff(labels, axis=0).min() >= 0 and np.diff(labels, axis=2).min() >= 0
    assert labels.min() < labels.max()


def test_lecturers_grades_reach_their_optimum(proviso, data):
    marks = ["mark_a", "mark_b", "mark_c", "mark_d"]
    inputs = "".join(f"input {mark}: integer in 0..4\n" for mark in marks)
    proviso.write(
        "r.req", f"labels grade: 0..4\n{inputs}rule r: require label rises with {', '.join(marks)}"
    )
    found = run(proviso, "train", "r.req", data("ordinal/lev/train.csv"), "-o", "m.pvm")
    assert found["objective"] == pytest.approx(663.0108, abs=2e-4)

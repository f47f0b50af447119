"""Statistical rules against an independent constrained solver, and against known true values."""

import numpy as np
import pytest
from harness import by_expectations
from scipy import optimize, special, stats

from tests.cli.applicants import ON_TRAINING, SITES, Applicants, run, train


class Problem:
    """Logistic regression on synthetic rows with three labels, written for SciPy."""

    def __init__(self, proviso, seed, rows=240):
        random = np.random.default_rng(seed)
        numbers = random.normal(size=(rows, 3)).round(4)
        self.group = random.uniform(size=rows) < 0.3
        scores = numbers @ random.normal(size=(3, 3)) * np.where(self.group, -0.3, 1)[:, None]
        self.truth = (scores + random.gumbel(size=(rows, 3))).argmax(axis=1)
        self.features = np.c_[stats.zscore(numbers), np.ones(rows)]
        lines = [
            f"{a},{b},{c},{'ab'[int(g)]},{y}\n"
            for (a, b, c), g, y in zip(numbers, self.group, self.truth, strict=True)
        ]
        proviso.write("train.csv", "u,v,w,g,y\n" + "".join(lines))

    def losses(self, weights):
        logs = special.log_softmax(self.features @ weights.reshape(4, 3), axis=1)
        return -logs[np.arange(len(logs)), self.truth]

    def solve(self, c, slack):
        """The optimum, and the multipliers on the scale of the mean loss."""
        scale = c * len(self.truth)
        found = optimize.minimize(
            lambda w: w[:9] @ w[:9] / 2 / scale + self.losses(w).mean(),
            np.zeros(12),
            jac="3-point",
            method="SLSQP",
            constraints={"type": "ineq", "fun": lambda w: slack(self.losses(w))},
            options={"ftol": 1e-13, "maxiter": 500},
        )
        assert found.success
        return found.fun * scale, found.multipliers


def fit(proviso, rules, c):
    proviso.write("r.req", "labels y: 0..2\ninput g: one of a, b\nhide g\n" + rules)
    return run(proviso, "train", "r.req", "train.csv", "-o", "m.pvm", "--c", c, *ON_TRAINING)


@pytest.mark.parametrize(("seed", "c"), [(0, 1), (1, 0.1), (2, 10)])
def test_mean_limits_match_scipy(proviso, seed, c):
    problem = Problem(proviso, seed)
    parts = [problem.group, problem.truth == 0, ~problem.group]
    limits = [1.15, 0.8, 2]
    rules = f"""
    rule minority: expect mean(loss given g == b) <= {limits[0]}
    rule first: expect mean(loss given truth == 0) <= {limits[1]}
    rule idle: expect mean(loss given g == a) <= {limits[2]}
    """
    objective, multipliers = problem.solve(
        c, lambda losses: np.array(limits) - [losses[part].mean() for part in parts]
    )
    found = fit(proviso, rules, c)
    assert multipliers[0] > 0.01
    assert found["objective"] == pytest.approx(objective, rel=2e-5)
    ours = [entry["multiplier"] for entry in found["expectations"]]
    assert ours == pytest.approx(multipliers, rel=2e-3, abs=1e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_pointwise_limit_matches_scipy_row_by_row(proviso, seed):
    objective, multipliers = Problem(proviso, seed).solve(1, lambda losses: 2 - losses)
    found = fit(proviso, "rule calm: expect worst(loss) <= 2", 1)
    (entry,) = found["expectations"]
    assert found["objective"] == pytest.approx(objective, rel=2e-5)
    assert entry["multiplier"] == pytest.approx(multipliers.sum(), rel=5e-3)
    assert entry["hardest_rows"][0]["row"] == multipliers.argmax() + 1
    for row in entry["hardest_rows"]:
        assert row["multiplier"] == pytest.approx(multipliers[row["row"] - 1], abs=1e-3)


def true_values(proviso):
    """The model's exact rate of `yes` at each site, and its recall and accuracy by quadrature."""
    probes = [(skill, luck, site) for site in SITES for skill, luck in [(0, 0), (1, 0), (0, 1)]]
    proviso.write(
        "probe.csv", "skill,luck,site\n" + "".join(f"{a},{b},{c}\n" for a, b, c in probes)
    )
    rows = proviso.rows("predict", "m.pvm", "probe.csv", "--proba", "--engine", "interpret")
    odds = special.logit([float(row["p_yes"]) for row in rows]).reshape(3, 3)
    grid = stats.norm.ppf((np.arange(300) + 0.5) / 300)
    rates, caught, hired, right = [], 0, 0, 0
    for place, (base, at_skill, at_luck) in enumerate(odds):
        by_skill, by_luck, mean = at_skill - base, at_luck - base, 0.3 * (1 - place)
        rates.append(stats.norm.cdf((base + by_skill * mean) / np.hypot(by_skill, by_luck)))
        skill, luck = grid[:, None] + mean, grid[None, :]
        yes = base + by_skill * skill + by_luck * luck > 0
        chance = special.expit(2 * skill + luck + 0.5 * (place == 0) - 0.5)
        caught, hired = caught + (chance * yes).mean(), hired + chance.mean()
        right += np.where(yes, chance, 1 - chance).mean() / 3
    return {"recall": caught / hired, "gap": max(rates) - min(rates), "accuracy": right}


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("limit", "holds"),
    [
        ("share(label == yes given truth == yes) >= 80%", lambda true: true["recall"] >= 0.8),
        ("gap(share(label == yes) by site) <= 20%", lambda true: true["gap"] <= 0.2),
    ],
    ids=["recall", "gap"],
)
def test_confidence_makes_a_limit_hold_on_new_data(proviso, limit, holds):
    held, right, shown = {True: 0, False: 0}, {True: 0, False: 0}, 0
    for seed in range(100):
        Applicants(4000, seed).write(proviso, "train.csv")
        for confident in (False, True):
            options = ["--confidence", "0.95"] if confident else []
            rule = f"rule r: expect {limit}"
            found = train(proviso, rule, *options, "--threads", 1, status=by_expectations)
            true = true_values(proviso)
            held[confident] += holds(true)
            right[confident] += true["accuracy"]
        shown += found["expectations"][0]["met"]
    print(f"held {held}, shown {shown}, accuracy {right}")
    assert held[True] >= 90 and shown >= 90
    assert held[False] <= 70
    assert right[False] - right[True] <= 2


def test_the_verdict_is_an_exact_bound_on_rows_set_aside(proviso):
    Applicants(2000, seed=0).write(proviso, "train.csv")
    found = train(proviso, "rule r: expect share(label == yes) <= 30%", "--confidence", "0.9")
    (entry,) = found["expectations"]
    aside = entry["held_out"]
    assert (aside["rows"], found["statistical"]["rows_fitted"]) == (700, 1000)
    hits = round(aside["value"] * 700)
    bounds = [stats.beta.isf(0.1 * risk, hits + 1, 700 - hits) for risk in (0.75, 0.25)]
    assert aside["bound"] in [pytest.approx(bound, abs=1e-9) for bound in bounds]
    assert entry["tightened_to"] < aside["bound"] <= 0.3


def test_too_few_rows_for_confidence_is_not_met(proviso):
    Applicants(60, seed=0).write(proviso, "train.csv")
    rule = "rule r: expect share(label == yes given truth == yes) >= 95%"
    (entry,) = train(proviso, rule, "--confidence", "0.95", status=1)["expectations"]
    assert not entry["met"] and entry["held_out"]["bound"] < 0.95


def test_a_group_that_is_never_given_does_not_spoil_the_bound(proviso):
    Applicants(3000, seed=0).write(proviso, "train.csv")
    rule = "rule r: expect gap(share(label == yes given site != east) by site) <= 15%"
    (entry,) = train(proviso, rule, "--confidence", "0.95")["expectations"]
    assert entry["held_out"]["value"] < entry["held_out"]["bound"] <= 0.15

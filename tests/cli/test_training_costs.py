"""Training, measuring and certifying under `cost` and `truth`."""

import numpy as np
import pytest

from tests.cli import borrowers
from tests.cli.borrowers import HEAD, INTERPRET, LENDING, cost_of, labels

TRAIN = ("train", "r.req", "train.csv", "-o", "m.pvm", *INTERPRET)
ABSTAINING = (
    HEAD
    + """labels defaulted: no, yes, unsure
rule effort: cost 1 when label == unsure
rule careful: expect share(label != truth given label != unsure) <= 10%
"""
)


@pytest.fixture
def new(proviso):
    proviso.write("r.req", LENDING)
    borrowers.write(proviso, "train", 3000, 0)
    return borrowers.write(proviso, "new", 6000, 1)


def expected_costs(rows):
    return np.stack([rows.amount * rows.chance, np.full(len(rows), 0.6), 1 - rows.chance], axis=1)


@pytest.mark.parametrize(
    "learner",
    [
        "logistic",
        "svm",
        "trees --rounds 60 --leaves 4",
        "boost --depth 1 --rounds 40",
        "mlp --hidden 8",
    ],
)
def test_every_learner_comes_near_the_least_cost(proviso, new, learner):
    proviso(*TRAIN, "--learner", *learner.split())
    decisions = labels(proviso, "predict", "m.pvm", "new.csv")
    costs = expected_costs(new)
    chosen = costs[new.index, [["approve", "review", "decline"].index(d) for d in decisions]]
    assert chosen.mean() < 1.06 * costs.min(axis=1).mean()
    found = proviso.json("eval", "m.pvm", "new.csv", *INTERPRET)
    assert found["cost"] == pytest.approx(cost_of(new, decisions).mean())
    assert found["accuracy"] is None and found["truths"] == ["no", "yes"]
    assert found["confusion"][1][0] == ((new.defaulted == "yes") & (decisions == "approve")).sum()


def test_the_truth_is_learnt_where_the_rules_forbid_acting_on_it(proviso, new):
    rules = "labels defaulted: no, yes\ninput debt: number\nrule r: forbid yes when debt > 1\n"
    proviso.write("r.req", rules + "rule wrong: cost 1 when label != truth")
    assert proviso.json(*TRAIN)["rows_contradicted"] == 0
    found = proviso.rows("predict", "m.pvm", "new.csv", "--proba", *INTERPRET)
    high = (new.debt > 1).to_numpy()
    assert {row["prediction"] for row in np.array(found)[high]} == {"no"}
    assert np.abs([float(row["p_yes"]) for row in found] - new.chance)[high].mean() < 0.03


@pytest.mark.parametrize(
    "options", [(), ("--confidence", 0.95), ("--scores", "train_scores.csv", "--confidence", 0.95)]
)
def test_abstaining_is_one_threshold_that_keeps_the_error(proviso, new, options):
    proviso.write("r.req", ABSTAINING)
    proviso(*TRAIN, *options)
    scores = ("--scores", "new_scores.csv") if "--scores" in options else ()
    found = proviso.rows("predict", "m.pvm", "new.csv", "--proba", *scores, *INTERPRET)
    decisions = np.array([row["prediction"] for row in found])
    decided = decisions != "unsure"
    assert {row["p_unsure"] for row in found} == {"0"}
    assert 0.06 < (decisions != new.defaulted)[decided].mean() <= 0.1
    chance = np.array([float(row["p_yes"]) for row in found])
    top = np.maximum(chance, 1 - chance)
    assert top[~decided].max() <= top[decided].min()
    assert ((decisions == "yes") == (chance > 0.5))[decided].all()


def test_an_abstention_is_put_down_to_the_column_that_raised_the_doubt(proviso, new):
    proviso.write("r.req", ABSTAINING)
    proviso(*TRAIN, "--expect-on", "training")
    row = int((new.chance - 0.4).abs()[new.region == "east"].idxmin()) + 1
    story = proviso.json("explain", "m.pvm", "new.csv", "--row", row, *INTERPRET)
    first = story["factors"][0]
    assert (story["prediction"], first["column"]) == ("unsure", "debt")
    assert story["against"] == "no" and first["contribution"] > 0.1
    total = story["base"] + sum(factor["contribution"] for factor in story["factors"])
    assert total == pytest.approx(story["margin"], abs=1e-4)


def test_a_model_that_is_far_too_sure_can_still_abstain(proviso, new):
    proviso.write("r.req", ABSTAINING)
    borrowers.write_scores(proviso, "sure.csv", 1 / (1 + (1 / new.chance - 1) ** 6))
    given = ("new.csv", "--scores", "sure.csv")
    proviso("train", "r.req", *given, "-o", "m.pvm", "--expect-on", "training", *INTERPRET)
    decisions = labels(proviso, "predict", "m.pvm", *given)
    assert 0.095 < (decisions != new.defaulted)[decisions != "unsure"].mean() <= 0.1


@pytest.mark.parametrize("learner", ["logistic", "svm"])
def test_a_limit_is_met_at_little_cost(proviso, new, learner):
    proviso.write("r.req", LENDING + "rule even: expect parity_gap(approve, site) <= 10%")
    summary = proviso.json(*TRAIN, "--learner", learner)["statistical"]
    assert summary["plain_cost"] < summary["cost"] < 1.2 * summary["plain_cost"]
    approved = labels(proviso, "predict", "m.pvm", "new.csv") == "approve"
    shares = [approved[new.site == site].mean() for site in ("south", "north")]
    (even,) = proviso.json("eval", "m.pvm", "new.csv", *INTERPRET)["expectations"]
    assert even["value"] == pytest.approx(shares[0] - shares[1])


def test_a_limit_is_met_after_a_quota(proviso, new):
    rules = """rule staff: require share(label == review) <= 3%
rule even: expect parity_gap(approve, site) <= 5%"""
    proviso.write("r.req", LENDING + rules)
    (even,) = proviso.json(*TRAIN, "--expect-on", "training")["expectations"]
    (delivered,) = proviso.json("eval", "m.pvm", "train.csv", *INTERPRET)["expectations"]
    assert "batch_rules_follow" not in even and even["value"] == delivered["value"] > 0.045
    assert delivered["before_batch_rules"]["value"] != pytest.approx(even["value"], abs=0.005)

    proviso.write("r.req", LENDING + rules.replace("share", "count").replace("3%", "1000"))
    (even,) = proviso.json(*TRAIN, "--expect-on", "training")["expectations"]
    assert even["batch_rules_follow"]


def test_a_limit_is_met_on_the_outputs_that_an_avoid_leaves(proviso, new):
    rules = (
        "rule large: avoid decline when amount > 7\nrule r: expect share(label == decline) >= 40%"
    )
    proviso.write("r.req", LENDING + rules)
    proviso(*TRAIN, "--expect-on", "training")
    assert 0.4 <= (labels(proviso, "predict", "m.pvm", "train.csv") == "decline").mean() < 0.41


def test_the_bound_on_the_cost_is_bernsteins_over_the_declared_range(proviso, new):
    given = ("r.req", "new.csv", "--scores", "new_scores.csv")
    costs = cost_of(new, labels(proviso, "enforce", *given))
    surprise = np.log(2 / 0.05)
    spread = np.sqrt(2 * costs.var(ddof=1) * surprise / 6000)
    for declared, width in (("in 1..50", 50), ("", costs.max())):
        proviso.write("r.req", LENDING.replace("in 1..10", declared))
        found = proviso.json("certify", *given, "--report", "c.html", *INTERPRET)
        assert found["cost"] == pytest.approx(costs.mean())
        reach = spread + 7 * width * surprise / (3 * 5999)
        assert found["cost_upper"] == pytest.approx(costs.mean() + reach)
        assert found["cost_range_assumed"] == (not declared)
        assert found["error_upper"] is None and found["bounds"] == found["rules"] == []
        assert "nan" not in (proviso.folder / "c.html").read_text().split("</style>")[1].split()


def test_one_batch_shows_nothing_of_the_cost(proviso, new):
    proviso.write("r.req", LENDING + "rule staff: require share(label == review) <= 5%")
    given = ("certify", "r.req", "new.csv", "--scores", "new_scores.csv", *INTERPRET)
    whole, split = proviso.json(*given), proviso.json(*given, "--batch-size", 20)
    assert whole["cost_upper"] == 10 and split["cost"] < split["cost_upper"] < 1
    assert whole["before_batch_rules"]["cost"] < whole["cost"]
    assert whole["before_batch_rules"] == split["before_batch_rules"]


def test_what_does_not_go_with_costs_is_refused(proviso, new):
    assert "--compare" in proviso(*TRAIN, "--compare", "new.csv", status=2).stderr
    proviso.write("r.req", LENDING + "rule firm: expect mean(loss) <= 1 under noise(1, amount)")
    assert "rule `firm`" in proviso(*TRAIN, status=2).stderr

    proviso.write("r.req", LENDING.replace("in 1..10", "optional"))
    new.drop(columns="chance").assign(amount=new.amount.mask(new.index == 4)).to_csv(
        proviso.folder / "train.csv", index=False
    )
    assert "row 5: the cost of `approve`" in proviso(*TRAIN, status=2).stderr
    assert proviso.json(*TRAIN, "--bad-rows", "skip")["rows_bad"] == 1

    proviso.write("r.req", borrowers.OUTCOMES + "rule small: forbid yes when amount < 2")
    proviso(*TRAIN, "--bad-rows", "skip")
    proviso.write("newer.req", LENDING)
    refused = proviso("predict", "m.pvm", "new.csv", "--rules", "newer.req", status=2)
    assert "trained through its rules" in refused.stderr

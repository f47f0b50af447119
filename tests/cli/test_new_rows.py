"""What `train` calls met holds on new rows, and hard limits give neither a wrong model nor none."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.cli.applicants import ON_TRAINING, Applicants, run, train

TWO_LABELS = "labels y: a, b\ninput x: number\n"
NEW = ("--expect-on", "new")


def line(seed=0, rows=2000):
    """Synthetic rows whose label follows `x`: the best threshold gets about 90% right."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": np.where(x + 0.3 * random.normal(size=rows) > 0, "a", "b")})


def fit(proviso, rows, rules, *options, status=0):
    rows.to_csv(proviso.folder / "d.csv", index=False)
    proviso.write("r.req", TWO_LABELS + rules)
    return run(proviso, "train", "r.req", "d.csv", "-o", "m.pvm", *options, status=status)


def threshold(proviso):
    """The `x` above which the model gives `a`."""
    proviso.write("probe.csv", "x\n0\n0.1\n")
    rows = proviso.rows("predict", "m.pvm", "probe.csv", "--proba", "--engine", "interpret")
    at_zero, beside = (np.log(float(row["p_a"]) / float(row["p_b"])) for row in rows)
    return -0.1 * at_zero / (beside - at_zero)


@pytest.mark.slow
def test_a_limit_is_seldom_missed_on_new_rows(proviso):
    missed = {NEW: 0, ON_TRAINING: 0}
    for seed in range(30):
        for options in missed:
            fit(proviso, line(seed, 400), "rule r: expect share(label == a) <= 30%", *options)
            true_share = stats.norm.sf(threshold(proviso))
            missed[options] += true_share > 0.3
            assert true_share > 0.18
    assert missed[NEW] <= 4 and missed[ON_TRAINING] >= 9


def test_the_default_reports_its_tightening_and_the_unseen_value(proviso):
    found = fit(proviso, line(), "rule r: expect share(label == a) <= 30%")
    (entry,) = found["expectations"]
    assert (found["statistical"]["expect_on"], found["statistical"]["rows_fitted"]) == ("new", 2000)
    margin = 1.645 * np.sqrt(0.3 * 0.7 / 2000)
    assert 0.3 - 1.5 * margin < entry["tightened_to"] <= 0.3 - 0.99 * margin
    unseen = entry["held_out"]
    assert entry["value"] <= entry["tightened_to"] and unseen["rows"] == 2000
    assert 0.26 < unseen["value"] <= 0.3 and entry["value"] < unseen["bound"] <= 0.3


def test_a_small_group_gets_a_wider_margin(proviso):
    rows = line(rows=3000).assign(g=["few"] * 150 + ["high", "low"] * 1425)
    rows.loc[rows.g == "high", "x"] += 0.4
    rule = "input g: one of few, high, low\nrule r: expect gap(share(label == a) by g) <= 10%"
    fit(proviso, rows, rule)
    given = [row["prediction"] == "a" for row in proviso.rows("predict", "m.pvm", "d.csv")]
    groups = rows.assign(given=given).groupby("g").given.agg(["mean", "sem"])
    for _, one in groups.iterrows():
        reach = one["mean"] - groups["mean"] + 1.6 * np.hypot(one["sem"], groups["sem"])
        assert reach.drop(one.name).max() <= 0.1


@pytest.mark.parametrize("options", [(), ("--learner", "mlp", "--hidden", 16, "--epochs", 60)])
def test_a_memorised_limit_is_not_met(proviso, options):
    random = np.random.default_rng(0)
    rows = line(rows=150).assign(y=random.choice(["a", "b"], 150))
    rows = rows.join(pd.DataFrame(random.normal(size=(150, 100))).add_prefix("noise"))
    rule = "rule r: expect share(label != truth) <= 15%"
    assert fit(proviso, rows, rule, *options, *ON_TRAINING)["expectations"][0]["met"]
    (proviso.folder / "m.pvm").unlink()
    (entry,) = fit(proviso, rows, rule, *options, status=1)["expectations"]
    assert entry["value"] <= 0.15 and entry["met"] is False and entry["held_out"]["value"] > 0.35
    assert not (proviso.folder / "m.pvm").exists()


def test_with_no_room_both_pieces_of_advice_work(proviso):
    rule = "param most = 4%\n"
    rule += "rule r: expect gap(share(label == yes given site != east) by site) <= most"
    Applicants(1200, seed=3).write(proviso, "train.csv")
    found = train(proviso, rule, *NEW, status=1)
    (entry,) = found["expectations"]
    (said, *_) = [each["message"] for each in found["remarks"] if each["level"] == "error"]
    assert f"support a limit of <= {100 * entry['supported_limit']:g}%" in said
    assert f"about {entry['rows_needed']:,.0f} rows" in said and "--expect-on training" in said
    assert entry["supported_limit"] < 0.12 and entry["rows_needed"] < 12_000
    train(proviso, rule, *NEW, "--set", f"most={entry['supported_limit']}")
    Applicants(int(entry["rows_needed"]), seed=3).write(proviso, "train.csv")
    train(proviso, rule, *NEW)


def test_worst_is_judged_on_unseen_rows(proviso):
    found = fit(proviso, line(), "rule r: expect worst(loss) <= 4")
    (entry,) = found["expectations"]
    assert entry["value"] <= 4 and entry["held_out"]["value"] == entry["held_out"]["bound"] <= 4
    assert any("up to 0.15% of them may break it" in each["message"] for each in found["remarks"])


def test_rules_that_need_the_model_are_cross_fitted_too(proviso):
    Applicants(450, seed=1).write(proviso, "train.csv")
    Applicants(300, seed=2).write(proviso, "other.csv")
    rules = """
    rule swapped: expect mean(shift) <= 0.002 under swap(site)
    rule attacked: expect mean(loss) <= 0.72 under attack(0.3, skill)
    rule elsewhere: expect count(label == yes) <= 100 on "other.csv"
    """
    models = []
    for threads in (1, 3):
        for entry in train(proviso, rules, *NEW, "--threads", threads)["expectations"]:
            assert entry["value"] <= entry["tightened_to"] <= entry["limit"]
            assert entry["value"] / 3 < entry["held_out"]["value"] <= entry["limit"]
        models.append((proviso.folder / "m.pvm").read_bytes())
    assert models[0] == models[1]


@pytest.mark.parametrize("rows", [1, 4])
@pytest.mark.parametrize("options", [(), ("--learner", "mlp", "--hidden", 8, "--epochs", 100)])
def test_a_first_try_on_a_few_rows_says_what_to_type(proviso, rows, options):
    few = pd.DataFrame({"x": np.arange(rows) % 2, "y": (["b", "a"] * 5)[:rows]})
    rule = "rule r: expect share(label == a) <= 60%"
    found = fit(proviso, few, rule, *options, status=1)
    assert any("--expect-on training" in each["message"] for each in found["remarks"])
    fit(proviso, few, rule, *options, *ON_TRAINING)
    fit(proviso, few, "rule r: expect share(label == a) <= 100%", *options)


def test_other_limits_are_not_judged_when_one_is_impossible(proviso):
    rules = "rule no: expect share(label != truth) <= 1%\nrule yes: expect share(label == a) <= 90%"
    found = fit(proviso, line(rows=300), rules, status=1)
    assert [entry["met"] for entry in found["expectations"]] == [False, None]


def test_confidence_and_the_training_rows_exclude_each_other(proviso):
    fit(proviso, line(rows=50), "")
    words = ("train", "r.req", "d.csv", "-o", "m.pvm", "--confidence", 0.9, *ON_TRAINING)
    assert "leave out --expect-on" in proviso(*words, status=2).stderr


@pytest.mark.parametrize("weight", [1e5, 1e9])
def test_the_scale_of_the_weights_does_not_decide_a_rule(proviso, weight):
    rule = "rule r: expect share(label == a given truth == a) >= 98%"
    found = fit(proviso, line().assign(w=weight), rule, "--weight", "w", *ON_TRAINING)
    assert 0.98 <= found["expectations"][0]["value"] < 0.985
    assert 0.15 < found["statistical"]["plain_loss"] < found["statistical"]["loss"] < 0.4


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_limits_units_do_not_matter(proviso, unit):
    rows = line().assign(cost=lambda rows: unit * (1 + rows.x.abs()))
    rule = "input cost: number\nhide cost\n"
    rule += f"rule r: expect mean(if label == a then cost else 0) <= {0.5 * unit:.1e}"
    assert 0.48 < fit(proviso, rows, rule, *ON_TRAINING)["expectations"][0]["value"] / unit <= 0.5


@pytest.mark.parametrize("options", [(), ("--learner", "mlp", "--hidden", 16)])
def test_a_limit_on_a_signed_amount_moves_the_threshold(proviso, options):
    rows = line(rows=1000)
    rule = "rule r: expect mean(if label == a then x else 0) <= 0.3"
    found = fit(proviso, rows, rule, *options, *ON_TRAINING)["statistical"]
    fair = [t for t in rows.x if rows.x[rows.x > t].sum() / len(rows) <= 0.3]
    best = max(((rows.x > t) == (rows.y == "a")).mean() for t in fair)
    assert found["accuracy"] >= best - 0.04


def test_parity_among_small_groups_does_not_collapse_to_one_label(proviso):
    random = np.random.default_rng(5)
    site = np.array(["p"] * 160 + ["q"] * 20 + ["r"] * 20)
    rows = line(5, 200).assign(site=site, z=random.normal(size=200)[::-1])
    rule = (
        "input site: one of p, q, r\nhide site\nrule r: expect gap(share(label == a) by site) <= 5%"
    )
    found = fit(proviso, rows, rule, *ON_TRAINING)["statistical"]
    assert not found["one_label"] and found["accuracy"] > 0.75


@pytest.mark.parametrize(
    "options",
    [
        ("--learner", "mlp", "--hidden", 16),
        pytest.param(("--learner", "svm"), marks=pytest.mark.slow),
    ],
)
def test_a_fit_that_diverges_gives_no_model(proviso, options):
    rows = line(rows=500).assign(z=np.random.default_rng(1).normal(size=500) * 1e9)
    found = fit(proviso, rows, "", *options, "--no-scale", status=1)
    assert found["diverged"] and not found["converged"] and not (proviso.folder / "m.pvm").exists()
    assert "diverged" not in fit(proviso, rows, "", *options)


def test_the_record_holds_the_values_that_were_used(proviso):
    found = fit(proviso, line(rows=100), "", "--learner", "mlp", "--epochs", 2)
    assert [found[key] for key in ("c", "hidden", "minibatch", "epochs")] == [
        None,
        [256, 128],
        200,
        2,
    ]
    assert fit(proviso, line(rows=100), "")["c"] == 1


@pytest.mark.parametrize("options", [(), ("--confidence", 0.9)])
def test_a_limit_on_an_absent_group_is_not_shown(proviso, options):
    rows = line().assign(g=["p", "q"] * 1000)
    rule = "input g: one of p, q, r\nrule r: expect gap(share(label == a{}) by g) <= 30%"
    (entry,) = fit(proviso, rows, rule.format(""), *options, status=1)["expectations"]
    assert (entry["met"], entry["absent"]) == (False, "g = r")
    fit(proviso, rows, rule.format(" given g != r"), *options)
    remarks = fit(proviso, rows, rule.format(""), *ON_TRAINING)["remarks"]
    assert any("no rows for g = r" in each["message"] for each in remarks)


@pytest.mark.parametrize("options", [(), ("--confidence", 0.9)])
def test_copied_rows_count_once(proviso, options):
    rows = line(rows=60).assign(z=line(1, 60).x, g=["p", "q"] * 30)
    rule = "input g: one of p, q\nrule r: expect gap(share(label == a) by g) <= 15%"
    found = fit(proviso, pd.concat([rows] * 30), rule, *options, status=1)
    assert any("1,800 rows are copies of 60" in each["message"] for each in found["remarks"])
    coarse = line(rows=1800).round(1).assign(z=line(1, 1800).x.round(), g=["p", "q"] * 900)
    assert "copies" not in str(fit(proviso, coarse, rule, *options)["remarks"])


def test_train_tells_of_a_limit_that_a_batch_rule_undoes(proviso):
    rows = line(rows=500)
    rules = "rule e: expect share(label == a given truth == a) >= 80%\n"
    fit(proviso, rows, rules + "rule q: require count(label == a) <= 100")
    said = proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--engine", "interpret").stderr
    recall = (rows.nlargest(100, "x").y == "a").sum() / (rows.y == "a").sum()
    assert "met before the batch rules" in said
    assert f"with them, the training rows give {100 * recall:.4g}%" in said

"""XGBoost, LightGBM and PyTorch on Proviso's objective. The applicants are synthetic."""

import lightgbm
import numpy as np
import pandas as pd
import proviso as pv
import pytest
import recipes
import torch
import xgboost

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

HEAD = """
use fairness
use quality
labels hired: {}
input site: one of north, south
input age: integer in 0..99
hide site
rule adults: forbid yes when age < 20
"""
PARITY = "rule even: expect parity_gap(yes, site) <= 10%"
FEATURES = ["skill", "commute", "age"]


def hiring(more="", labels="no, yes"):
    return pv.compile(text=HEAD.format(labels) + more, engine="interpret")


def applicants(count, seed):
    draw = np.random.default_rng(seed)
    north = draw.random(count) < 0.5
    skill = draw.normal(north * 0.8, 1)
    return pd.DataFrame(
        {
            "skill": skill,
            "commute": draw.normal(north * -2.0, 1),
            "age": draw.integers(15, 60, count),
            "site": np.where(north, "north", "south"),
            "hired": np.where(skill + draw.normal(0, 0.7, count) > 0.4, "yes", "no"),
        }
    )


TRAIN, VALID, TEST = applicants(4000, 0), applicants(3000, 1), applicants(100_000, 2)


def gap_of(labels):
    return np.ptp(pd.Series(labels == "yes").groupby(TEST.site).mean())


def with_xgboost(goal, rounds=60, X=TRAIN[FEATURES], valid=None, **params):
    rows = xgboost.DMatrix(X, goal.y, enable_categorical=True)
    watched = {}
    if valid is not None:
        sets = [(rows, "train"), (xgboost.DMatrix(valid[FEATURES]), "valid")]
        watched = {"evals": sets, "custom_metric": goal.metric, "verbose_eval": False}
    params = {**goal.xgboost_params, "max_depth": 3, **params}
    return xgboost.train(params, rows, rounds, obj=goal, **watched)


def with_lightgbm(goal, rounds=60, X=TRAIN[FEATURES], valid=None, **params):
    rows, watched = lightgbm.Dataset(X, goal.y), {}
    if valid is not None:
        watched = {"valid_sets": [rows, rows.create_valid(valid[FEATURES])], "feval": goal.metric}
    params = {**goal.lightgbm_params, "verbose": -1, "max_depth": 3, **params}
    return lightgbm.train(params, rows, rounds, **watched)


each_library = pytest.mark.parametrize("boost", [with_xgboost, with_lightgbm])


def labels_of(booster, rules, rows=TEST):
    return pv.Verified(booster, rules, classes=rules.labels).predict(rows)


@each_library
@pytest.mark.parametrize("labels", ["no, yes", "yes, maybe, no"])
def test_trees_meet_a_limit_on_new_rows(boost, labels):
    plain, rules = hiring("", labels), hiring(PARITY, labels)
    assert gap_of(labels_of(boost(pv.Objective(plain, TRAIN)), plain)) > 0.2
    goal = pv.Objective(rules, TRAIN, validation=VALID)
    got = labels_of(boost(goal, valid=VALID), rules)
    assert 0.05 < gap_of(got) <= 0.1 and (got == TEST.hired).mean() > 0.7
    assert "yes" not in got[TEST.age < 20]


@each_library
def test_training_rows_leave_a_margin_and_show_nothing(boost):
    boost(goal := pv.Objective(hiring(PARITY), TRAIN))
    (verdict,) = goal.expectations
    assert verdict["multiplier"] > 0 and verdict["value"] < 0.08
    assert verdict["met"] is None and verdict["held_out"] is None


@each_library
def test_only_validation_rows_show_a_limit_and_they_allow_for_overfitting(boost):
    rules, adults = hiring("rule r: expect recall(yes) >= 79%"), TEST.hired == "yes"
    deep = {"max_depth": 7, "rounds": 100}
    goal = pv.Objective(rules, TRAIN)
    assert (labels_of(boost(goal, **deep), rules)[adults] == "yes").mean() < 0.78
    assert goal.expectations[0]["met"] is None

    goal = pv.Objective(rules, TRAIN, validation=VALID)
    booster = boost(goal, valid=VALID, **deep)
    assert (labels_of(booster, rules)[adults] == "yes").mean() >= 0.79
    (verdict,) = goal.expectations
    for rows, value in (TRAIN, verdict["value"]), (VALID, verdict["held_out"]["value"]):
        found = labels_of(booster, rules, rows)[rows.hired == "yes"] == "yes"
        assert value == pytest.approx(found.mean())
    assert verdict["met"] is verdict["held_out"]["shown"] is True


def test_a_limit_on_the_training_rows_is_judged_there():
    goal = pv.Objective(hiring(PARITY), TRAIN, expect_on="training")
    with_lightgbm(goal, 100)
    assert goal.expectations[0]["met"] is True and goal.expectations[0]["value"] > 0.085


def test_with_no_limit_it_is_xgboosts_own_on_the_rows_that_leave_a_choice():
    goal, free = pv.Objective(hiring(), TRAIN), TRAIN[TRAIN.age >= 20]
    X, test = TRAIN[["skill"]].round(1), xgboost.DMatrix(TEST[["skill"]].round(1))
    rows = xgboost.DMatrix(X.loc[free.index], free.hired == "yes")
    expected = xgboost.train({**goal.xgboost_params, "max_depth": 3}, rows, 5).predict(test)
    np.testing.assert_allclose(with_xgboost(goal, 5, X).predict(test), expected, atol=1e-5)


def test_an_objective_starts_afresh_for_each_run():
    goal = pv.Objective(hiring(PARITY), TRAIN)
    first = with_lightgbm(goal, 8).model_to_string()
    with_xgboost(goal, 8)
    assert with_lightgbm(goal, 8).model_to_string() == first


@each_library
def test_rows_that_are_not_the_objectives_are_refused(boost):
    goal = pv.Objective(hiring(), TRAIN)
    with pytest.raises(pv.UsageError, match="must not see `Site`"):
        boost(goal, X=TRAIN[FEATURES].assign(Site=TRAIN.site == "north"))
    with pytest.raises(pv.UsageError, match="no scores for its validation rows"):
        boost(pv.Objective(hiring(PARITY), TRAIN, validation=VALID))
    X = TRAIN[FEATURES]
    for rows, message in [
        (xgboost.DMatrix(X[:99], goal.y[:99]), "given 99 rows"),
        (xgboost.DMatrix(X, goal.y[::-1]), "in the data's order"),
        (xgboost.DMatrix(X, goal.y, weight=X.age), "`weight=`"),
    ]:
        with pytest.raises(pv.ProvisoError, match=message):
            xgboost.train(goal.xgboost_params, rows, 1, obj=goal)


@pytest.mark.parametrize(
    "more",
    [
        "rule r: require label rises with age",
        "rule r: expect mean(shift) <= 1 under swap(site)",
        "rule r: cost 1 when label != truth",
    ],
)
def test_what_an_objective_cannot_honour_is_refused_by_name(more):
    with pytest.raises(pv.UsageError, match="`r`"):
        pv.Objective(hiring(more), TRAIN)


@each_library
def test_a_booster_reads_categories_by_name_and_needs_its_classes(boost):
    def with_band(rows):
        return rows.assign(band=np.where(rows.skill > 0.4, "high", "low"))

    rules, test = hiring(), with_band(TEST[TEST.age >= 20])
    booster = boost(pv.Objective(rules, TRAIN), 5, with_band(TRAIN)[["band"]].astype("category"))
    assert set(labels_of(booster, rules, test[test.band == "low"])) == {"no"}
    assert set(labels_of(booster, rules, test[test.band == "high"])) == {"yes"}
    with pytest.raises(pv.UsageError, match="classes="):
        pv.Verified(booster, rules).predict(test)


@pytest.mark.parametrize("objective", ["binary", "multiclass", "regression"])
def test_a_booster_with_an_objective_of_its_own(objective, tmp_path):
    params = {"objective": objective, "num_class": 1 + (objective == "multiclass"), "verbose": -1}
    rows = lightgbm.Dataset(TRAIN[FEATURES], TRAIN.hired == "yes")
    lightgbm.train(params, rows, 5).save_model(tmp_path / "trees.txt")
    booster, adults = lightgbm.Booster(model_file=tmp_path / "trees.txt"), TEST[TEST.age >= 20]
    safe = pv.Verified(booster, hiring(), classes=["no", "yes"])
    if objective == "regression":
        with pytest.raises(pv.UsageError, match="no classifier"):
            safe.predict(adults)
    else:
        expected = booster.predict(adults[FEATURES]).reshape(len(adults), -1)[:, -1]
        np.testing.assert_allclose(safe.predict_proba(adults)[:, 1], expected)


def test_a_saved_booster_of_the_objective_gives_the_same_probabilities():
    rules = hiring()
    booster = with_lightgbm(pv.Objective(rules, TRAIN), 5)
    first, second = (
        pv.Verified(each, rules, classes=rules.labels).predict_proba(VALID)
        for each in (booster, lightgbm.Booster(model_str=booster.model_to_string()))
    )
    np.testing.assert_allclose(first, second)


def test_classes_cannot_swap_those_of_imported_trees():
    trees = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(TRAIN[FEATURES], TRAIN.hired)
    with pytest.raises(pv.UsageError, match="is already a label"):
        pv.import_model(hiring(), trees, classes=["yes", "no"])


# ---- PyTorch


def tensor_of(rows):
    return torch.tensor((rows[FEATURES] / [1, 1, 40]).to_numpy("float32"))


@pytest.mark.parametrize("kind", [torch.float64, torch.bfloat16])
def test_with_no_limit_the_loss_is_the_masked_cross_entropy(kind):
    torch.manual_seed(0)
    rules, rows = hiring("", "no, yes, maybe"), torch.randint(len(TRAIN), (50,))
    logits = torch.randn(50, 3, dtype=kind, requires_grad=True)
    allowed, target = torch.tensor(rules.mask(TRAIN))[rows], rules.positions(TRAIN.hired)[rows]
    each = -logits.double().masked_fill(~allowed, -torch.inf).log_softmax(1)[range(50), target]
    expected = each[allowed[range(50), target]].sum() / 50
    ours = pv.torch.Loss(rules, TRAIN)(logits, rows)
    torch.testing.assert_close(ours, expected, check_dtype=False, rtol=1e-6, atol=0)
    torch.testing.assert_close(*(torch.autograd.grad(3 * x, logits)[0] for x in (ours, expected)))


@pytest.mark.parametrize("minibatch, steps", [(64, 1), (4000, 20)])
def test_a_network_meets_a_limit_on_new_rows(minibatch, steps):
    torch.manual_seed(0)
    rules, x = hiring(PARITY), tensor_of(TRAIN)
    loss = pv.torch.Loss(rules, TRAIN, validation=VALID)
    network = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))
    optimiser = torch.optim.Adam(network.parameters(), 0.005)
    for epoch in range(40):
        for rows in torch.randperm(len(x)).split(minibatch) * steps:
            optimiser.zero_grad()
            loss(network(x[rows]), rows).backward()
            optimiser.step()
        if loss.step(network(x), network(tensor_of(VALID))) and epoch >= 8:
            break
    assert loss.expectations[0]["met"]
    got = rules.enforce(TEST, network(tensor_of(TEST)))
    assert 0.03 < gap_of(got) <= 0.1 and (got == TEST.hired).mean() > 0.7


def test_a_loss_that_is_misused_says_so():
    loss, logits = pv.torch.Loss(hiring(PARITY), TRAIN), torch.zeros(4000, 2, requires_grad=True)
    for arguments, message in [
        ((logits[:2], [0, 4000]), "none is at position 4000"),
        ((logits[:2], [0]), "each of the 1 `rows`"),
        ((logits[:, :1],), "must be 4000 by 2"),
        ((logits / 0,), "row 1: the score for `no`"),
    ]:
        with pytest.raises(pv.ProvisoError, match=message):
            loss(*arguments)
    with pytest.warns(pv.ProvisoWarning, match="`even` does nothing until `step`"):
        for _ in range(4):
            loss(logits)


@pytest.mark.parametrize("seed", range(3))
def test_the_docs_recipe_ends_with_a_network_that_meets_its_limit(seed):
    torch.manual_seed(seed)
    (recipe,), rules = recipes.needing("torch"), hiring(PARITY)
    names = recipes.run(recipe, rules=rules, df=TRAIN.drop(columns="hired"), y=TRAIN.hired)
    assert np.ptp(pd.Series(names["labels"] == "yes").groupby(TRAIN.site).mean()) <= 0.08

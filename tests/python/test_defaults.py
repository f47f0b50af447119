"""Python's defaults refuse what the command's refuse. The rows are synthetic."""

import pickle

import numpy as np
import pandas as pd
import proviso as pv
import pytest
from sklearn.linear_model import LogisticRegression

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

HEAD = "labels y: refuse, approve\ninput skill: number\ninput sex: one of female, male\n"
PARITY = "rule even: expect gap(share(label == approve) by sex) <= 10%"
FLOOR = "rule floor: forbid approve when skill < -1\n"


def compiled(more="", head=HEAD):
    return pv.compile(text=head + more, engine="interpret")


@pytest.fixture(scope="module")
def people():
    draw = np.random.default_rng(0)
    male = draw.random(2000) < 0.5
    skill = draw.normal(size=2000) + male
    X = pd.DataFrame({"skill": skill, "sex": np.where(male, "male", "female")})
    return X, np.where(skill + draw.normal(0, 0.3, 2000) > 0.5, "approve", "refuse")


def test_an_unmet_model_needs_leave_to_be_made_and_to_be_used(people, tmp_path):
    X, y = people
    rules = compiled("rule perfect: expect share(label != truth) <= 1%")
    for fit in lambda: pv.train(rules, X, y), lambda: pv.Classifier(rules).fit(X, y):
        with pytest.raises(pv.UnmetError, match="(?s)perfect.*allow_unmet=True") as caught:
            fit()
        assert not pickle.loads(pickle.dumps(caught.value)).report["expectations"][0]["met"]
    with pytest.warns(pv.ProvisoWarning, match="perfect"):
        model = pv.train(rules, X, y, allow_unmet=True)
    labels = pickle.loads(pickle.dumps(model)).predict(X).tolist()
    assert pv.Classifier(rules, allow_unmet=True).fit(X, y).predict(X).tolist() == labels
    model.save(path := tmp_path / "m.pvm")
    with pytest.raises(pv.UnmetError, match="allow_unmet=True"):
        pv.load_model(path).predict(X)
    assert pv.load_model(path).predict(X, allow_unmet=True).tolist() == labels
    assert pv.load_model(path, allow_unmet=True).predict(X).tolist() == labels


def test_newer_rules_may_not_be_looser_hide_a_feature_or_expect_more(people):
    X, y = people
    model = pv.train(compiled(FLOOR), X, y)
    with pytest.raises(pv.UsageError, match="allow_looser=True"):
        model.with_rules(compiled()).predict(X)
    assert len(model.with_rules(compiled(), allow_looser=True).predict(X)) == len(X)
    with pytest.raises(pv.UsageError, match="hide `sex`"):
        model.with_rules(compiled(FLOOR + "hide sex"))
    fairer = model.with_rules(compiled(FLOOR + PARITY))
    with pytest.raises(pv.UnmetError, match="even"):
        fairer.predict(X)
    assert fairer.eval(X, y)["expectations"][0]["met"] is False


def test_newer_rules_are_matched_by_name_and_are_saved(people, tmp_path):
    X, y = people
    estimator = pv.Classifier(compiled()).fit(X, y)
    expected, shares = (
        np.where(X.skill > 2, "refuse", estimator.predict(X)),
        estimator.predict_proba(X),
    )
    head = HEAD.replace("refuse, approve", "approve, refuse")
    newer = compiled("rule cap: forbid approve when skill > 2", head)
    estimator.model_.with_rules(newer).save(tmp_path / "model.pvm")
    estimator.set_params(rules=newer).save(tmp_path / "estimator.pvm")
    for model in estimator, *map(pv.load_model, tmp_path.glob("*.pvm")):
        assert np.array_equal(model.predict(X), expected)
    np.testing.assert_allclose(estimator.predict_proba(X)[X.skill <= 2], shares[X.skill <= 2])


def test_a_refuted_test_stops_all_but_the_check(people):
    X, y = people
    rules = compiled(FLOOR + 'test "none below 0": never approve when skill < 0')
    assert not rules.check()["ok"]
    for attempt in (
        lambda: rules.mask(X),
        lambda: rules.base_margin(X),
        lambda: pv.train(rules, X, y),
        lambda: pv.Verified(LogisticRegression().fit(X[["skill"]], y), rules).predict(X),
    ):
        with pytest.raises(pv.RulesError, match="none below 0"):
            attempt()


def test_scores_with_no_names_need_their_classes(people):
    X, y = people
    inner, rules = LogisticRegression().fit(X[["skill"]], y), compiled()
    shares = inner.predict_proba(X[["skill"]])
    with pytest.raises(pv.UsageError, match="classes"):
        rules.enforce(X, shares)
    labels = rules.enforce(X, shares, classes=inner.classes_)
    assert np.array_equal(labels, inner.predict(X[["skill"]]))
    assert labels.report["total_score"] == pytest.approx(np.log(shares.max(axis=1)).sum())


def test_another_models_outputs_are_measured(people):
    X, y = people
    inner, rules = LogisticRegression().fit(X[["skill"]], y), compiled(PARITY)
    labels = inner.predict(X[["skill"]])
    gap = np.ptp(pd.Series(labels == "approve").groupby(X.sex).mean())
    scores = pd.DataFrame(inner.predict_proba(X[["skill"]]), columns=inner.classes_)
    for measure in lambda: rules.verify(X, labels), lambda: rules.enforce(X, scores).report:
        with pytest.warns(pv.ProvisoWarning, match="even"):
            assert measure()["expectations"][0]["value"] == pytest.approx(gap)
    with pytest.warns(pv.ProvisoWarning, match="even"):
        pv.Verified(inner, rules).predict(X)


def test_a_limit_is_met_with_room_unless_it_is_for_the_training_rows(people):
    X, y = people
    new, training = (
        pv.Classifier(compiled(PARITY), expect_on=rows).fit(X, y).model_.eval(X, y)
        for rows in ("new", "training")
    )
    assert new["expectations"][0]["value"] < 0.08 < training["expectations"][0]["value"] <= 0.1


def test_renamed_categories_are_refused(people):
    X, y = people
    X = X.assign(grade=np.where(X.skill > 0, "high", "low"))
    model = pv.Classifier(compiled()).fit(X, y)
    renamed = X.assign(grade=X.grade.str[0])
    with pytest.raises(pv.DataError, match='grade.*unseen="missing"'):
        model.predict(renamed)
    assert model.set_params(unseen="missing").score(renamed, y) > 0.8

"""What drove a score, and what a model leans on."""

import numpy as np
import pandas as pd
import proviso as pv
import pytest

INTERPRET = ("--engine", "interpret")
RULES = """\
labels loan: approve, review, decline
input debt: number
input home: one of own, rent
input note: text optional
rule cap: forbid approve when debt > 90
"""


@pytest.fixture
def loans(proviso):
    """Synthetic: `debt` counts most, then `home`, and the other columns not at all."""
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "debt": draw.integers(0, 100, 1500),
            "home": draw.choice(["own", "rent"], 1500, p=[0.7, 0.3]),
            "noise": np.where(draw.random(1500) < 0.1, np.nan, draw.normal(size=1500).round(2)),
            "town": draw.choice(["Ely", "Rye"], 1500),
            "note": draw.choice(["called twice", "called", "none"], 1500),
        }
    )
    rows.loc[0] = [20, "rent", np.nan, "Rare Town", "called twice"]
    risk = rows.debt + 20 * (rows.home == "rent") + draw.normal(0, 10, 1500)
    rows["loan"] = np.array(["approve", "review", "decline"])[np.digitize(risk, [40, 75])]
    rows.to_csv(proviso.folder / "d.csv", index=False)
    proviso.write("r.req", RULES)
    return rows


def train(proviso, learner, *options):
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--learner", learner, *options, *INTERPRET)


def explain(proviso, *options):
    return proviso.json("explain", "m.pvm", "d.csv", "--row", 1, *options, *INTERPRET)


@pytest.mark.parametrize("learner", ["logistic", "svm", "trees", "boost"])
def test_factors_add_up_to_the_margin_in_any_order_of_labels(proviso, loans, learner):
    train(proviso, learner, *["--rounds", 20, "--depth", 2] * (learner == "boost"))
    story = explain(proviso)
    values = {each["column"]: each["value"] for each in story["factors"]}
    assert values == {**loans.drop(columns="loan").iloc[0].to_dict(), "noise": None}
    parts = [each["contribution"] for each in story["factors"]]
    assert sorted(parts, key=abs, reverse=True) == parts
    assert story["base"] + sum(parts) == pytest.approx(story["margin"], abs=1e-4)
    shares = proviso.rows("predict", "m.pvm", "d.csv", "--proba", *INTERPRET)[0]
    ranked = sorted(["approve", "review", "decline"], key=lambda x: -float(shares[f"p_{x}"]))
    assert [story["prediction"], story["against"]] == ranked[:2]
    odds = float(shares[f"p_{ranked[0]}"]) / float(shares[f"p_{ranked[1]}"])
    assert story["margin"] == pytest.approx(np.log(odds), abs=1e-3)
    proviso.write("new.req", RULES.replace("approve, review, decline", "decline, approve, review"))
    assert explain(proviso, "--rules", "new.req")["factors"] == story["factors"]
    assert "debt is 20" in proviso("explain", "m.pvm", "d.csv", "--row", 1, *INTERPRET).stdout

    importances = proviso.json("info", "m.pvm")["importances"]
    assert sorted(importances, key=importances.get)[-2:] == ["home", "debt"]
    assert sum(importances.values()) == pytest.approx(1) and importances.keys() == values.keys()


@pytest.mark.slow
def test_a_linear_factor_is_the_change_from_the_mean_over_the_training_rows(proviso, loans):
    rules = pv.compile(proviso.folder / "r.req", engine="interpret")
    loans = loans[loans.debt <= 90]
    X = loans.drop(columns="loan").assign(hidden=0.0)
    fitted = pv.Classifier(rules, features=list(X)[:-1]).fit(X, loans.loan)
    story = fitted.explain(X, 1)
    first, second = (list(fitted.classes_).index(story[key]) for key in ("prediction", "against"))
    for factor in story["factors"]:
        varied = X.iloc[[0] * len(X)].assign(**{factor["column"]: X[factor["column"]].to_numpy()})
        logs = np.log(fitted.predict_proba(varied))
        usual = np.mean(logs[:, first] - logs[:, second])
        assert factor["contribution"] == pytest.approx(story["margin"] - usual, abs=1e-4)
    shares = fitted.feature_importances_
    assert np.argsort(shares)[[0, -2, -1]].tolist() == [5, 1, 0] and shares.sum() == pytest.approx(
        1
    )


def test_a_network_gives_none_and_says_so(proviso, loans):
    train(proviso, "mlp", "--epochs", 20, "--hidden", 4)
    story = explain(proviso)
    assert story["factors"] is None and "cannot say which columns" in str(story["remarks"])
    assert proviso.json("info", "m.pvm")["importances"] is None

"""eval, certify and audit on another model's scores."""

import numpy as np
import pytest
from scipy import stats

from tests.cli import borrowers
from tests.cli.borrowers import INTERPRET, OUTCOMES

RULES = (
    OUTCOMES
    + """rule small: forbid yes when amount < 2
rule even: expect parity_gap(yes, site) <= 40%
rule sharp: expect mean(loss given amount >= 2) <= 0.9
"""
)
SCORES = ("test.csv", "--scores", "test_scores.csv", *INTERPRET)


@pytest.fixture
def rows(proviso):
    proviso.write("r.req", RULES)
    return borrowers.write(proviso, "test", 1500, 1)


def close(found):
    if isinstance(found, dict):
        return {key: close(value) for key, value in found.items()}
    if isinstance(found, list):
        return [close(value) for value in found]
    return pytest.approx(found) if isinstance(found, float) else found


@pytest.mark.parametrize("batch", ["", "rule few: require share(label == yes) <= 20%"])
def test_a_models_own_scores_give_its_own_figures(proviso, rows, batch):
    proviso.write("r.req", RULES + batch)
    borrowers.write(proviso, "train", 1000, 0)
    proviso("train", "r.req", "train.csv", "-o", "m.pvm", "--expect-on=training", *INTERPRET)
    proviso("predict", "m.pvm", "test.csv", "--proba", "-o", "test_scores.csv", *INTERPRET)
    for command, keys in (
        ("eval", "rows_judged accuracy breaches confusion expectations"),
        ("certify", "rows errors error_upper p0 rules expectations before_batch_rules"),
    ):
        own = proviso.json(command, "m.pvm", "test.csv", *INTERPRET)
        given = proviso.json(command, "r.req", *SCORES)
        for key in keys.split():
            assert given[key] == close(own[key]), key


def test_the_bound_is_clopper_and_pearsons_and_says_what_it_assumes(proviso, rows):
    found = proviso.json("certify", "r.req", *SCORES, "--report", "c.html")
    wrong = int((((rows.chance > 0.5) & (rows.amount >= 2)) != (rows.defaulted == "yes")).sum())
    assert found["errors"] == wrong and found["held_out"] is None
    assert "is at most" in proviso("certify", "r.req", *SCORES).stdout
    assert found["error_upper"] == pytest.approx(stats.beta.ppf(0.95, wrong + 1, 1500 - wrong))
    assert [bound["name"] for bound in found["bounds"]] == ["inference"]
    assert found["training"] is None and len(found["fingerprints"]["scores"]) == 64
    assert "never saw these rows" in (proviso.folder / "c.html").read_text()


def test_an_audit_judges_the_outputs_of_the_scores(proviso, rows):
    proviso.write("trusted.req", OUTCOMES + "rule small: forbid yes when amount < 3")
    found = proviso.json("audit", "r.req", *SCORES, "--against", "trusted.req", status=1)
    assert found["breaches"] == ((rows.chance > 0.5) & rows.amount.between(2, 3, "left")).sum()
    drawn = proviso.rows("audit", "r.req", *SCORES, "--sample", 1500)
    assert [row["prediction"] for row in drawn] == list(
        np.where((rows.chance > 0.5) & (rows.amount >= 2), "yes", "no")
    )


def test_a_rule_that_needs_the_model_is_named_and_not_shown(proviso, rows):
    proviso.write("r.req", "rule blind: expect mean(shift) <= 1 under swap(region)\n" + RULES)
    blind, even, _ = proviso.json("eval", "r.req", *SCORES)["expectations"]
    assert (blind["met"], blind["unjudged"]) == (None, "`swap` needs the model itself")
    assert even["met"]
    verdicts = proviso.json("certify", "r.req", *SCORES, status=1)["rules"]
    assert (verdicts[0]["rule"], verdicts[0]["verdict"]) == ("blind", "not shown")


def test_eval_measures_what_needs_no_label(proviso, rows):
    rows.drop(columns="defaulted").to_csv(proviso.folder / "test.csv", index=False)
    found = proviso.json("eval", "r.req", *SCORES)
    shares = ((rows.chance > 0.5) & (rows.amount >= 2)).groupby(rows.site).mean()
    even, sharp = found["expectations"]
    assert even["value"] == pytest.approx(shares.max() - shares.min())
    assert sharp["unjudged"] == "it needs the recorded labels" and found["accuracy"] is None


@pytest.mark.parametrize("command", ["eval", "certify"])
def test_scores_that_do_not_fit_are_refused(proviso, rows, command):
    borrowers.write_scores(proviso, "test_scores.csv", rows.chance[:-1])
    assert "1,499 rows of scores" in proviso(command, "r.req", *SCORES, status=2).stderr
    proviso.write("r.req", OUTCOMES + "rule merit: require label rises with amount")
    assert "merit" in proviso(command, "r.req", *SCORES, status=2).stderr

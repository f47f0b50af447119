"""A cost or a bound says what it rests on. All the data is synthetic."""

import numpy as np
import pytest

from tests.cli import borrowers
from tests.cli.borrowers import INTERPRET, OUTCOMES, labels

TRAIN = ("train", "r.req", "train.csv", "-o", "m.pvm", *INTERPRET)
ON_TRAINING = ("--expect-on", "training")
ERRORS = """fallback later
rule errors:
  cost 2 when label == yes and truth == no
  cost 1 when label == no and truth == yes
"""


@pytest.fixture
def rows(proviso):
    borrowers.write(proviso, "new", 600, 1)
    return borrowers.write(proviso, "train", 600, 0)


def test_a_declared_range_bounds_an_amount_that_is_worked_out(proviso, rows):
    amount = "if label == yes then 2 * amount - 1 else 0"
    proviso.write("r.req", OUTCOMES + f"rule r: expect mean({amount}) <= 9")
    proviso(*TRAIN, "--confidence", "0.9")
    (entry,) = proviso.json("certify", "m.pvm", "train.csv", *INTERPRET, status=1)["expectations"]
    amounts = (labels(proviso, "predict", "m.pvm", "train.csv") == "yes") * (2 * rows.amount - 1)
    surprise = np.log(2 / 0.025)
    reach = np.sqrt(2 * amounts.var() * surprise / 600) + 7 * 19 * surprise / (3 * 599)
    assert entry["upper"] == pytest.approx(amounts.mean() + reach)
    found = proviso.json("certify", "m.pvm", "new.csv", *INTERPRET)
    assert found["rules"][0]["verdict"] == "holds with confidence"


def test_confidence_shows_nothing_of_amounts_with_no_range(proviso, rows):
    rule = "input debt: number\nrule r: expect mean(debt given label == yes) <= 50"
    proviso.write("r.req", OUTCOMES + rule)
    assert "Declare a range" in proviso(*TRAIN, "--confidence", "0.9", status=1).stderr
    assert not (proviso.folder / "m.pvm").exists()
    proviso.write("r.req", OUTCOMES + rule.replace("number", "number in -9..9"))
    proviso(*TRAIN, "--confidence", "0.9")


def test_the_cost_in_training_is_that_before_the_batch_rules(proviso, rows):
    rules = OUTCOMES + ERRORS + "rule big: forbid no when amount > 6\n"
    proviso.write("free.req", rules)
    rules += "rule cap: require count(label == yes) <= 30\n"
    for more in "", "rule loose: expect share(label == yes) <= 99%":
        proviso.write("r.req", rules + more)
        record = proviso.json(*TRAIN, *ON_TRAINING)
        free = proviso.json("eval", "m.pvm", "train.csv", "--rules", "free.req", *INTERPRET)
        assert record["cost"] == pytest.approx(free["cost"]) and record["batch_rules_follow"]


@pytest.mark.parametrize(
    "rules",
    [
        "fallback later\nrule big: forbid no when amount > 6",
        "rule small: avoid yes when amount < 5\nrule big: avoid no when amount > 6",
    ],
    ids=["fallback", "avoid"],
)
def test_training_applies_the_batch_rules_as_eval_does(proviso, rows, rules):
    rules += "\nrule cap: require count(label == yes) <= 60"
    proviso.write("r.req", OUTCOMES + rules + "\nrule r: expect recall(yes) >= 35%")
    said = proviso(*TRAIN, *ON_TRAINING).stderr
    (entry,) = proviso.json("eval", "m.pvm", "train.csv", *INTERPRET, status=1)["expectations"]
    assert f"the training rows give {100 * entry['value']:.4g}%" in said


def test_rows_that_cost_nothing_for_want_of_a_label_are_counted(proviso, rows):
    rules = OUTCOMES + ERRORS + "rule out: forbid no, yes when amount > 6\n"
    proviso.write("r.req", rules)
    turned_away = (rows.amount > 6).sum()
    words = f"counts {turned_away} of 600 rows as 0"
    assert words in proviso(*TRAIN).stderr
    for command, status in ("eval", 0), ("certify", 1):
        found = proviso.json(command, "m.pvm", "train.csv", *INTERPRET, status=status)
        assert found["rows_unpriced"] == turned_away and words in str(found["remarks"])
    proviso.write("r.req", rules + "rule wait: cost 0.5 when label != no and label != yes")
    priced = proviso.json("eval", "m.pvm", "train.csv", "--rules", "r.req", *INTERPRET)
    assert priced["rows_unpriced"] == 0
    assert priced["cost"] == pytest.approx(found["cost"] + 0.5 * turned_away / 600)


def test_an_audit_says_that_it_does_not_judge_an_order(proviso, rows):
    proviso.write("r.req", OUTCOMES)
    proviso(*TRAIN)
    proviso.write("right.req", OUTCOMES + "rule merit: require label rises with amount")
    done = proviso("audit", "m.pvm", "new.csv", "--against", "right.req", *INTERPRET)
    assert "`merit`" in done.stderr and "does not judge it" in done.stderr

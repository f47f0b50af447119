"""`train --scores`: a correction that makes another model's scores meet the statistical rules."""

import numpy as np
import pytest

from tests.cli import borrowers
from tests.cli.borrowers import INTERPRET, OUTCOMES, labels

TRAIN = ("train", "r.req", "train.csv", "--scores", "train_scores.csv", "-o", "m.pvm", *INTERPRET)
ON_TRAINING = ("--expect-on", "training")
PARITY = "rule even: expect parity_gap(yes, site) <= 10%"


def scored(name):
    return (f"{name}.csv", "--scores", f"{name}_scores.csv")


@pytest.fixture
def rows(proviso):
    return borrowers.write(proviso, "train", 3000, 0)


def gap(values, groups):
    means = values.groupby(groups).mean()
    return means.max() - means.min()


def ratio(values, groups):
    means = values.groupby(groups).mean()
    return means.min() / means.max()


# Each limit, and how far inside it some outputs are.
LIMITS = {
    "expect parity_gap(yes, site) <= 5%": lambda r: 0.05 - gap(r.yes, r.site),
    "expect parity_gap(yes, region) <= 1%": lambda r: 0.01 - gap(r.yes, r.region),
    "expect ratio(share(label == yes) by site) >= 80%": lambda r: ratio(r.yes, r.site) - 0.8,
    "expect recall(yes) >= 90%": lambda r: r.yes[r.bad].mean() - 0.9,
    "expect precision(yes) >= 92%": lambda r: r.bad[r.yes].mean() - 0.92,
    "expect opportunity_gap(yes, site) <= 2%": lambda r: 0.02 - gap(r.yes[r.bad], r.site[r.bad]),
    "expect count(label == yes given site == north) <= 300": lambda r: (
        (300 - r.yes[r.site == "north"].sum()) / 3000
    ),
    "expect mean(if label == no and truth == yes then amount else 0) <= 0.2": lambda r: (
        (0.2 - (r.amount * (r.bad & ~r.yes)).mean()) / 5
    ),
    "expect gap(mean(probability(yes)) by site) <= 5%": lambda r: 0.05 - gap(r.p, r.site),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_each_kind_of_limit_is_just_met(proviso, rows, limit):
    proviso.write("r.req", f"{OUTCOMES}rule r: {limit}")
    record = proviso.json(*TRAIN, *ON_TRAINING)
    assert record["needs_scores"] and record["expectations"][0]["multiplier"] > 0
    found = proviso.rows("predict", "m.pvm", *scored("train"), "--proba", *INTERPRET)
    outputs = rows.assign(
        yes=[row["prediction"] == "yes" for row in found],
        p=[float(row["p_yes"]) for row in found],
        bad=rows.defaulted == "yes",
    )
    assert -1e-9 <= LIMITS[limit](outputs) < 0.01


def test_a_quota_is_one_threshold_on_the_scores(proviso, rows):
    proviso.write("r.req", OUTCOMES + "rule r per region: expect share(label == yes) <= 15%")
    proviso(*TRAIN, *ON_TRAINING)
    rows["yes"] = labels(proviso, "predict", "m.pvm", *scored("train")) == "yes"
    for _, group in rows.groupby("region"):
        assert 0.14 < group.yes.mean() <= 0.15
        assert group.chance[group.yes].min() > group.chance[~group.yes].max() - 0.005


def test_a_limit_that_does_not_bind_changes_no_label(proviso, rows):
    proviso.write("r.req", OUTCOMES + PARITY.replace("10%", "60%"))
    ties = np.where(np.arange(3000) % 3, rows.chance, 0.5 + 1e-15 * (np.arange(3000) % 2))
    borrowers.write_scores(proviso, "train_scores.csv", ties)
    plain = labels(proviso, "enforce", "r.req", *scored("train"))
    for options in ((), ("--confidence", 0.9)):
        assert not proviso.json(*TRAIN, *options)["corrected"]
        assert (labels(proviso, "predict", "m.pvm", *scored("train")) == plain).all()


@pytest.mark.parametrize("options", [(), ("--confidence", 0.95)])
def test_the_limit_holds_on_new_rows_that_lack_the_hidden_group(proviso, rows, options):
    proviso.write("r.req", OUTCOMES + PARITY + "\nrule small: forbid yes when amount < 2")
    proviso(*TRAIN, *options)
    new = borrowers.write(proviso, "new", 20000, 1)
    new.drop(columns=["site", "defaulted"]).to_csv(proviso.folder / "new.csv", index=False)
    new["yes"] = labels(proviso, "predict", "m.pvm", *scored("new")) == "yes"
    assert 0.03 < gap(new.yes, new.site) <= 0.1
    assert not new.yes[new.amount < 2].any()
    # The other way to close the gap is to move one threshold for everybody.
    others = [(new.chance > least) & (new.amount >= 2) for least in np.linspace(0, 1, 21)]
    right = [(yes == (new.defaulted == "yes")).mean() for yes in (new.yes, *others)]
    fair = [gap(yes, new.site) <= 0.1 for yes in others]
    assert right[0] > np.array(right[1:])[fair].max() + 0.03


def test_it_needs_no_labels_unless_a_limit_does(proviso, rows):
    rows.drop(columns=["defaulted", "chance"]).to_csv(proviso.folder / "train.csv", index=False)
    proviso.write("r.req", OUTCOMES + PARITY)
    assert proviso.json(*TRAIN)["expectations"][0]["value"] < 0.1
    proviso.write("r.req", OUTCOMES + "rule r: expect recall(yes) >= 90%")
    assert "no rows to measure" in proviso(*TRAIN, status=1).stderr


def test_the_model_is_the_same_at_any_thread_count(proviso, rows):
    proviso.write("r.req", OUTCOMES + PARITY)
    files = set()
    for threads in (1, 3):
        proviso(*TRAIN, *ON_TRAINING, "--threads", threads)
        files.add((proviso.folder / "m.pvm").read_bytes())
    assert len(files) == 1


def test_its_part_of_a_margin_goes_to_the_columns_that_tell_the_group(proviso, rows):
    proviso.write("r.req", OUTCOMES + PARITY)
    proviso(*TRAIN, *ON_TRAINING)
    row = int(rows.commute.idxmax()) + 1
    story = proviso.json("explain", "m.pvm", *scored("train"), "--row", row, *INTERPRET)
    first = story["factors"][0]
    assert first["column"] == "commute"
    assert (first["contribution"] > 0) == (story["prediction"] == "no")
    total = story["base"] + sum(factor["contribution"] for factor in story["factors"])
    assert total == pytest.approx(story["margin"]) and story["base_from_scores"]
    told = proviso("explain", "m.pvm", *scored("train"), "--row", row, *INTERPRET).stdout
    assert "from the outside scores" in told


def test_where_it_changes_nothing_no_column_gets_the_credit(proviso, rows):
    proviso.write("r.req", OUTCOMES + PARITY.replace("10%", "90%"))
    proviso(*TRAIN, *ON_TRAINING)
    command = ("explain", "m.pvm", *scored("train"), "--row", 3, *INTERPRET)
    assert proviso.json(*command)["factors"] == []
    assert "usual row" not in proviso(*command).stdout


def test_only_the_corrections_own_rows_are_known(proviso, rows):
    proviso.write("r.req", OUTCOMES + PARITY.replace("10%", "90%"))
    proviso(*TRAIN, *ON_TRAINING)
    borrowers.write(proviso, "new", 500, 1)
    for command, status in ("eval", 0), ("certify", 1):
        assert proviso.json(command, "m.pvm", *scored("new"), *INTERPRET)["held_out"] is None
        own = proviso.json(command, "m.pvm", *scored("train"), *INTERPRET, status=status)
        assert own["held_out"] is False


def test_what_cannot_be_done_is_refused_by_name(proviso, rows):
    proviso.write("r.req", OUTCOMES + PARITY)
    assert "--learner" in proviso(*TRAIN, "--learner", "trees", status=2).stderr
    proviso(*TRAIN, *ON_TRAINING)
    for command in ("predict", "eval", "certify"):
        assert "--scores" in proviso(command, "m.pvm", "train.csv", *INTERPRET, status=2).stderr
    proviso.write("turned.req", OUTCOMES.replace("no, yes", "yes, no") + PARITY)
    turned = proviso("predict", "m.pvm", *scored("train"), "--rules", "turned.req", status=2)
    assert "train it again" in turned.stderr

    proviso.write("r.req", OUTCOMES + "rule blind: expect mean(shift) <= 1 under swap(region)")
    assert "rule `blind`" in proviso(*TRAIN, status=2).stderr
    proviso.write("r.req", OUTCOMES + "rule perfect: expect error_rate <= 2%")
    assert "`perfect` is not met" in proviso(*TRAIN, status=1).stderr
    borrowers.write_scores(proviso, "train_scores.csv", rows.chance.mask(rows.index == 6))
    assert "train_scores.csv: row 7" in proviso(*TRAIN, status=2).stderr

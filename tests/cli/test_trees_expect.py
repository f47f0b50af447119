"""`trees` under statistical rules, measured again from its predictions."""

import numpy as np
import pytest

from tests.cli.applicants import HEAD, Applicants, run, train

TREES = ("--learner", "trees", "--rounds", 30, "--leaves", 4, "--rate", 0.2)


@pytest.fixture
def people(proviso):
    drawn = Applicants(1500, seed=1)
    drawn.write(proviso, "train.csv")
    return drawn


def hired(proviso, data="train.csv"):
    rows = proviso.rows("predict", "m.pvm", data, "--engine", "interpret")
    return np.array([row["prediction"] == "yes" for row in rows])


def gap(yes, site):
    return np.ptp([yes[site == each].mean() for each in set(site)])


@pytest.mark.parametrize(
    "limit",
    [
        "ratio(share(label == yes) by site) >= 90%",
        "share(label == yes given truth == yes) >= 95%",
        "count(label == yes) <= 300",
        "mean(loss given truth == yes) <= 0.3",
        "worst(loss) <= 2.5",
        "mean(shift) <= 0.002 under swap(site)",
        "mean(shift) <= 0.04 under noise(0.5, skill)",
        'share(label == yes) <= 30% on "train.csv"',
    ],
)
def test_trees_meet_a_limit_that_the_plain_model_breaks(proviso, people, limit):
    found = train(proviso, f"rule r: expect {limit}", *TREES)
    assert found["statistical"]["chosen_round"] > 0 and found["statistical"]["accuracy"] > 0.65
    (measured,) = run(proviso, "eval", "m.pvm", "train.csv")["expectations"]
    assert measured["met"] and measured["value"] == pytest.approx(found["expectations"][0]["value"])


def test_a_gap_holds_on_new_rows_under_row_rules_at_any_thread_count(proviso, people):
    rules = "rule floor: forbid yes when skill < -1\n"
    rules += "rule r: expect gap(share(label == yes) by site) <= 12%"
    models = []
    for threads in (1, 3):
        found = train(proviso, rules, *TREES, "--expect-on", "new", "--threads", threads)
        models.append((proviso.folder / "m.pvm").read_bytes())
    assert models[0] == models[1] and found["expectations"][0]["plain_value"] > 0.2
    new = Applicants(20_000, seed=2)
    new.write(proviso, "new.csv")
    yes = hired(proviso, "new.csv")
    assert gap(yes, new.site) <= 0.12 and (yes == new.truth).mean() > 0.75
    assert not yes[new.skill < -1].any()


def test_several_labels_each_get_their_share(proviso, people):
    proviso.write(
        "r.req", "labels site: north, south, east\nrule r: expect share(label == south) >= 45%"
    )
    run(proviso, "train", "r.req", "train.csv", "-o", "m.pvm", *TREES, "--expect-on", "training")
    rows = proviso.rows("predict", "m.pvm", "train.csv", "--engine", "interpret")
    assert 0.45 <= np.mean([row["prediction"] == "south" for row in rows]) < 0.52


def test_an_attack_is_refused_by_name(proviso, people):
    proviso.write("r.req", HEAD + "rule firm: expect mean(loss) <= 1 under attack(0.1, skill)")
    done = proviso("train", "r.req", "train.csv", "-o", "m.pvm", *TREES, status=2)
    assert "rule `firm`: an `attack`" in done.stderr

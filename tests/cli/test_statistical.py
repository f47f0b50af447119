"""Statistical rules: measured values against NumPy, and trained models against their limits."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
from harness import by_expectations
from scipy import stats

from tests.cli.applicants import BOTH, HEAD, ON_TRAINING, Applicants, run, train


@pytest.fixture
def people(proviso):
    drawn = Applicants(1500, seed=1)
    drawn.write(proviso, "train.csv")
    return drawn


def outputs(proviso, data="train.csv"):
    """Whether each row is given `yes`, and its probability."""
    rows = proviso.rows("predict", "m.pvm", data, "--proba", "--engine", "interpret")
    return (
        np.array([row["prediction"] == "yes" for row in rows]),
        np.array([float(row["p_yes"]) for row in rows]),
    )


def measure(proviso, rules, data="train.csv"):
    """The values of other rules on the model at hand."""
    proviso.write("other.req", HEAD + rules)
    found = run(proviso, "eval", "m.pvm", data, "--rules", "other.req", status=by_expectations)
    return found["expectations"]


def divergence(before, after):
    return stats.entropy([before, 1 - before], [after, 1 - after])


def test_every_aggregate_matches_numpy(proviso, people):
    train(proviso, "")
    yes, chance = outputs(proviso)
    truth, north = people.truth, people.site == "north"
    own = np.where(truth, chance, 1 - chance)
    rates = [yes[people.site == site].mean() for site in ("north", "south", "east")]
    wanted = {
        "share(label == yes)": yes.mean(),
        "count(label != truth)": (yes != truth).sum(),
        "share(label == yes given truth == yes)": yes[truth].mean(),
        "share(truth == yes given label == yes)": truth[yes].mean(),
        "gap(share(label == yes) by site)": max(rates) - min(rates),
        "0 - ratio(share(label == yes) by site)": -min(rates) / max(rates),
        "mean(loss given site == north)": -np.log(own[north]).mean(),
        "mean(hinge)": np.maximum(0, 1 - np.log(own / (1 - own))).mean(),
        "worst(loss)": -np.log(own.min()),
        "mean(probability(yes) * skill)": (chance * people.skill).mean(),
        "share(probability(yes) > 0.9)": (chance > 0.9).mean(),
        "sum(skill given label == yes)": people.skill[yes].sum(),
        "2 * share(label == yes) - mean(loss)": 2 * yes.mean() + np.log(own).mean(),
    }
    rules = "".join(f"rule r{i}: expect {text} <= 0.5\n" for i, text in enumerate(wanted))
    for entry, (text, value) in zip(measure(proviso, rules), wanted.items(), strict=True):
        assert entry["value"] == pytest.approx(value, rel=1e-4), text
        assert entry["met"] == (value <= 0.5), text


def test_groups_and_ranges_get_an_entry_each(proviso, people):
    train(proviso, "")
    yes, _ = outputs(proviso)
    found = measure(proviso, "rule r per site: expect share(label == yes) in 10%..90%")
    assert len(found) == 6
    for entry in found:
        site = entry["group"].removeprefix("site = ")
        assert entry["value"] == pytest.approx(yes[people.site == site].mean())
    assert {(entry["op"], entry["limit"]) for entry in found} == {(">=", 0.1), ("<=", 0.9)}


def test_a_fallback_is_no_label_and_stays_in_the_denominator(proviso, people):
    rules = "fallback ask\nrule low: forbid yes, no when skill < -1\n"
    found = train(proviso, rules + "rule r: expect share(label == yes) + share(label == no) <= 1")
    assert found["expectations"][0]["value"] == pytest.approx((people.skill >= -1).mean())


def test_no_rows_is_not_met(proviso, people):
    rule = "rule r: expect share(label == yes given skill > 9) <= 1"
    (entry,) = train(proviso, rule, status=1)["expectations"]
    assert (entry["value"], entry["met"]) == (None, False)


def test_swap_matches_predictions_on_swapped_files(proviso, people):
    train(proviso, "")
    _, before = outputs(proviso)
    shifts, recorded = [], people.site
    for site in ("north", "south", "east"):
        people.site = np.full(len(recorded), site)
        people.write(proviso, "swapped.csv")
        shifts.append(divergence(before, outputs(proviso, "swapped.csv")[1])[recorded != site])
    found = measure(
        proviso, "rule r: expect worst(shift) <= 1 and mean(shift) <= 1 under swap(site)"
    )
    shifts = np.concatenate(shifts)
    assert [entry["value"] for entry in found] == pytest.approx([shifts.max(), shifts.mean()], 1e-3)


def test_attack_finds_a_linear_models_worst_corner(proviso, people):
    train(proviso, "")
    skill, luck, losses = people.skill, people.luck, []
    for by_skill, by_luck in [(-1, -1), (-1, 1), (1, -1), (1, 1)]:
        people.skill, people.luck = skill + 0.3 * by_skill, luck + 0.3 * by_luck
        people.write(proviso, "moved.csv")
        _, chance = outputs(proviso, "moved.csv")
        losses.append(-np.log(np.where(people.truth, chance, 1 - chance)))
    worst = np.max(losses, axis=0)
    limits = "mean(loss) <= 1 and share(label != truth) <= 1"
    rule = f"rule r: expect {limits} under attack(0.3, skill, luck)"
    found = [entry["value"] for entry in measure(proviso, rule)]
    assert found == pytest.approx([worst.mean(), (worst > np.log(2)).mean()], rel=1e-3)


def test_row_rules_see_the_attacked_row(proviso, people):
    train(proviso, "")
    rules = "rule floor: allow only no when skill < 1\nrule top: allow only yes when skill >= 1\n"
    (entry,) = measure(
        proviso, rules + "rule r: expect share(label == yes) <= 1 under attack(0.5, skill)"
    )
    assert entry["value"] == pytest.approx((people.skill + 0.5 >= 1).mean())


def test_noise_has_the_stated_size(proviso, people):
    train(proviso, "")
    rules = "rule floor: allow only no when skill < 1\nrule top: allow only yes when skill >= 1\n"
    crowd = Applicants(20_000, seed=2)
    crowd.skill[:] = -1
    crowd.write(proviso, "crowd.csv")
    rules += "rule r: expect share(label == yes) <= 1 under noise(2, skill)"
    (entry,) = measure(proviso, rules, "crowd.csv")
    # Four standard errors. Noise that was a tenth larger or smaller would be off by twice that.
    assert entry["value"] == pytest.approx(stats.norm.sf(1), abs=0.0104)


LIMITS = [
    "gap(share(label == yes) by site) <= 3%",
    "ratio(share(label == yes) by site) >= 90%",
    "share(label == yes given truth == yes) >= 97%",
    "share(truth == yes given label == yes) >= 95%",
    "share(label == yes) in 20%..22%",
    "count(label == yes) <= 300",
    "gap(mean(probability(yes)) by site) <= 0.02",
    "mean(hinge given truth == yes) <= 0.25",
    "share(probability(yes) > 0.9) <= 2%",
    "worst(loss) <= 2.5",
    "worst(shift) <= 0.005 under swap(site)",
    "mean(shift) <= 0.02 under noise(0.5, skill)",
    "mean(loss) <= 0.66 under attack(0.5, skill)",
    "share(label != truth) <= 36% under attack(0.5, skill)",
]


@pytest.mark.parametrize("learner", ["logistic", "mlp"])
@pytest.mark.parametrize("limit", LIMITS)
def test_training_meets_a_limit_that_the_plain_model_breaks(proviso, people, learner, limit):
    small = ["--hidden", "16"] if learner == "mlp" else []
    found = train(proviso, f"rule r: expect {limit}", "--learner", learner, *small)
    assert found["statistical"]["chosen_round"] > 0
    assert not found["statistical"]["one_label"]
    again = run(proviso, "eval", "m.pvm", "train.csv")
    assert found["expectations"]
    for trained, measured in zip(found["expectations"], again["expectations"], strict=True):
        assert trained["met"] and measured["met"]
        assert trained["value"] == pytest.approx(measured["value"])


@pytest.mark.slow
def test_a_cnn_meets_a_limit(proviso):
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, 300)
    pixels = random.uniform(0, 0.9, (300, 4, 4)) + 0.1 * truth[:, None, None]
    np.save(proviso.folder / "x.npy", pixels.reshape(300, 16))
    np.save(proviso.folder / "y.npy", truth)
    rules = "labels y: 0, 1\ninput x: image(4, 4) in 0..1\nrule r: expect share(label == 1) <= 20%"
    proviso.write("r.req", rules)
    options = ["--learner", "cnn", "--channels", "4", "--hidden", "8"]
    run(proviso, "train", "r.req", "x=x.npy", "y=y.npy", "-o", "m.pvm", *options)
    rows = proviso.rows("predict", "m.pvm", "x=x.npy", "--engine", "interpret")
    assert 0.1 < np.mean([row["prediction"] == "1" for row in rows]) <= 0.2


def test_all_three_kinds_of_rule_in_one_file(proviso, people):
    rules = """
    rule floor: forbid yes when skill < -0.5
    rule seats: require count(label == yes) <= 100
    rule parity: expect gap(share(label == yes) by site) <= 3%
    rule many: expect share(label == yes) >= 30%
    """
    for verifier in ("learning", "inference"):
        train(proviso, rules, "--verifier", verifier)
        yes, _ = outputs(proviso)
        assert yes.sum() == 100 and people.skill[yes].min() >= -0.5
        parity, many = run(proviso, "eval", "m.pvm", "train.csv", status=1)["expectations"]
        assert many["value"] == pytest.approx(100 / len(yes)) and not many["met"]
        assert parity["before_batch_rules"]["value"] <= 0.03
        assert many["before_batch_rules"]["value"] >= 0.3


def test_a_rule_on_another_file(proviso, people):
    other = Applicants(400, seed=2)
    other.skill -= 1
    other.write(proviso, "elsewhere.csv")
    train(
        proviso, 'rule r: expect share(label == yes given truth == yes) >= 80% on "elsewhere.csv"'
    )
    assert 0.8 <= outputs(proviso, "elsewhere.csv")[0][other.truth].mean() < 0.83
    command = ("eval", "m.pvm", "train.csv", "--engine=interpret")
    whole = proviso.json(*command)["expectations"]
    assert proviso.json(*command, "--last-data-line", 50)["expectations"] == whole
    (proviso.folder / "elsewhere.csv").unlink()
    assert (
        "elsewhere.csv"
        in proviso("eval", "m.pvm", "train.csv", "--engine=interpret", status=1).stderr
    )
    assert (
        "elsewhere.csv"
        in proviso(
            "train", "r.req", "train.csv", "-o", "m.pvm", "--engine=interpret", status=2
        ).stderr
    )


def test_a_hidden_group_is_not_needed_to_predict(proviso, people):
    train(proviso, "hide site\n" + BOTH)
    proviso.write("new.csv", "skill,luck\n3,3\n-3,-3\n")
    assert list(outputs(proviso, "new.csv")[0]) == [True, False]


@pytest.mark.parametrize("learner", ["logistic", "mlp"])
def test_threads_do_not_change_the_model(proviso, people, learner):
    rules = BOTH + "rule firm: expect mean(loss) <= 0.75 under attack(0.3, skill)"
    small = ["--hidden", "8", "--epochs", "3"] if learner == "mlp" else []
    models = []
    for threads in (1, 3):
        train(
            proviso,
            rules,
            "--threads",
            threads,
            "--learner",
            learner,
            *small,
            status=by_expectations,
        )
        models.append((proviso.folder / "m.pvm").read_bytes())
        (proviso.folder / "m.pvm").unlink()
    assert models[0] == models[1]


def test_an_impossible_limit_marks_the_model(proviso, people):
    proviso.write("r.req", HEAD + 'rule perfect "No slips": expect share(label != truth) <= 1%')
    train = ("train", "r.req", "train.csv", "-o", "m.pvm", "--engine=interpret")
    done = proviso(*train, "--allow-unmet", status=1)
    rows = proviso.rows("predict", "m.pvm", "train.csv", "--engine=interpret", "--allow-unmet")
    errors = (np.array([row["prediction"] == "yes" for row in rows]) != people.truth).mean()
    assert errors < 0.3
    assert (
        f"`perfect` (No slips) is not met: the closest model found reaches {100 * errors:.4g}%"
        in done.stderr
    )
    assert "marked as unmet" in proviso("predict", "m.pvm", "train.csv", status=2).stderr
    assert "NOT MET" in proviso("info", "m.pvm").stdout


def test_one_label_gets_a_warning(proviso, people):
    proviso.write("r.req", HEAD + "rule r: expect share(label == yes) <= 0%")
    done = proviso("train", "r.req", "train.csv", "-o", "m.pvm", "--engine=interpret", *ON_TRAINING)
    assert "always gives one label, `no`" in done.stderr


def test_train_says_what_each_rule_cost(proviso, people):
    proviso.write("r.req", HEAD + BOTH + "rule calm: expect worst(loss) <= 3")
    said = proviso("train", "r.req", "train.csv", "-o", "m.pvm", *ON_TRAINING).stderr
    for words in (
        "points of accuracy",
        "parity went from",
        "largest multipliers",
    ):
        assert words in said


@pytest.mark.parametrize("learner", ["svm", "boost"])
def test_other_learners_refuse(proviso, people, learner):
    proviso.write("r.req", HEAD + BOTH)
    done = proviso(
        "train",
        "r.req",
        "train.csv",
        "-o",
        "m.pvm",
        "--learner",
        learner,
        "--engine=interpret",
        status=2,
    )
    assert "logistic, trees, mlp and cnn can" in done.stderr


def test_sweep_prints_and_draws(proviso, people):
    rule = "param most = 5%\nrule `<b>&`: expect gap(share(label == yes) by site) <= most"
    proviso.write("r.req", HEAD + rule)
    words = ["sweep", "r.req", "train.csv", "--param", "most=2%..32%", "--steps", "3", *ON_TRAINING]
    points = proviso.json(*words, "--test", "train.csv", "-o", "s.svg")["points"]
    assert [point["value"] for point in points] == pytest.approx([0.02, 0.17, 0.32])
    assert points[0]["accuracy"] < points[2]["accuracy"]
    for point in points:
        assert point["test_accuracy"] == pytest.approx(point["accuracy"])
        assert point["expectations"][0]["value"] <= point["value"]
    assert "Rule <b>&" in ET.parse(proviso.folder / "s.svg").getroot().itertext()
    assert f"{points[1]['accuracy']:.2%}" in proviso(*words).stdout


@pytest.mark.parametrize(
    ("param", "cause"),
    [
        ("most", "needs a param"),
        ("mots=1%", "mots"),
        ("most=1%,,2%", "empty"),
        ("most=a..b", "range"),
    ],
)
def test_sweep_refuses_a_bad_param(proviso, people, param, cause):
    proviso.write("r.req", HEAD + "param most = 5%\nrule r: expect share(label == yes) <= most")
    assert cause in proviso("sweep", "r.req", "train.csv", "--param", param, status=2).stderr

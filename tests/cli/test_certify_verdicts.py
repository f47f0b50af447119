"""No verdict says more than was shown. All the data is synthetic."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

QUICK = ("--engine", "interpret", "--threads", "1")
HEAD = "labels hired: no, yes\ninput site: one of north, south, west\ninput team: integer\n"
HEAD += "hide site, team\n"


def applicants(rng, rows, sites=("north", "south", "west"), digits=5):
    skill = rng.normal(size=rows)
    hired = np.where(skill + rng.normal(size=rows) > 0, "yes", "no")
    columns = skill.round(digits), rng.choice(sites, rows), np.arange(rows) // 10, hired
    return [",".join(map(str, row)) for row in zip(*columns, strict=True)]


def write(proviso, name, lines):
    proviso.write(name, "\n".join(["skill,site,team,hired", *lines]) + "\n")


def train(proviso, lines, rules="", *options):
    proviso.write("plain.req", HEAD + rules)
    write(proviso, "old.csv", lines)
    proviso("train", "plain.req", "old.csv", "-o", "m.pvm", *QUICK, *options)


def all_hold(found):
    return int(not (found["held_out"] and all("holds" in r["verdict"] for r in found["rules"])))


def certify(proviso, rules, lines, *options):
    proviso.write("new.req", HEAD + rules)
    write(proviso, "new.csv", lines)
    command = "certify", "m.pvm", "new.csv", "--rules", "new.req"
    return proviso.json(*command, *QUICK, *options, status=all_hold)


def verdicts(found):
    return {rule["rule"]: rule["verdict"] for rule in found["rules"]}


EVEN = "rule even: expect gap(share(label == yes) by site) <= 20%\n"


def test_the_verdict_is_about_the_outputs_after_the_batch_rules(proviso):
    rng = np.random.default_rng(0)
    train(proviso, applicants(rng, 500))
    rules = EVEN + "rule seats: require share(label == yes given site == west) <= 4%\n"
    found = certify(proviso, rules, applicants(rng, 3000), "--report", "c.html")
    entry = found["expectations"][0]
    assert verdicts(found)["even"] == "broken"
    assert entry["value"] > 0.4 and entry["before_batch_rules"]["upper"] < 0.2
    alone = found["before_batch_rules"]
    assert found["error_upper"] > 0.9
    assert alone["error_upper"] == pytest.approx(
        stats.beta.ppf(0.95, alone["errors"] + 1, 3000 - alone["errors"])
    )
    page = (proviso.folder / "c.html").read_text()
    assert "holds within each batch" in page and "whatever the data" not in page
    assert "For one row before the batch rules" in page
    measured = proviso.json("eval", "m.pvm", "new.csv", "--rules", "new.req", *QUICK, status=1)
    assert measured["expectations"][0]["value"] == entry["value"]


def test_rows_that_overlap_the_training_rows_get_no_verdict(proviso):
    rng = np.random.default_rng(1)
    old = applicants(rng, 9000, digits=9)
    train(proviso, old)
    for lines in old[1:], old[::90], old[:300] + applicants(rng, 2000, digits=9):
        found = certify(proviso, EVEN, lines)
        assert not found["held_out"] and found["error_upper"] is None
        assert verdicts(found) == {"even": "not shown"}
        assert "inference" in [bound["name"] for bound in found["bounds_not_given"]]
        measured = proviso.json("eval", "m.pvm", "new.csv", "--engine", "interpret")
        assert measured["held_out"] is False and "training data" in str(measured["remarks"])


@pytest.mark.parametrize(("rows", "times"), [(100, 40), (2000, 2)])
def test_copied_rows_get_no_bound(proviso, rows, times):
    rng = np.random.default_rng(1)
    train(proviso, applicants(rng, 2000, digits=9))
    found = certify(proviso, "", applicants(rng, rows, digits=9) * times)
    assert found["copied"] and found["error_upper"] is None
    assert proviso.json("eval", "m.pvm", "new.csv", *QUICK)["held_out"] is True


def test_no_command_says_met_of_an_absent_group(proviso):
    rng = np.random.default_rng(1)
    train(proviso, applicants(rng, 300))
    proviso.write("new.req", HEAD + EVEN)
    write(proviso, "new.csv", applicants(rng, 50, sites=["north"]))
    proviso.write("s.csv", "no,yes\n" + "0.2,0.8\n" * 50)
    for command in [
        ("eval", "m.pvm", "new.csv", "--rules", "new.req"),
        ("verify", "new.req", "new.csv"),
        ("enforce", "new.req", "new.csv", "--scores", "s.csv", "-o", "out.csv"),
    ]:
        found = proviso.json(*command, *QUICK)
        assert found["expectations"][0]["met"] is None and "south" in str(found["remarks"])


@pytest.mark.parametrize("digits", [0, 2, 3, 4])
def test_rows_that_repeat_by_chance_are_held_out(proviso, digits):
    rng = np.random.default_rng(digits)
    train(proviso, applicants(rng, 2000, digits=digits))
    for rows in 50, 2000, 20_000:
        assert certify(proviso, "", applicants(rng, rows, digits=digits))["held_out"]


@pytest.mark.parametrize(
    ("rule", "absent"),
    [
        (": expect gap(share(label == yes) by site) <= 20%", "site = west"),
        (": expect ratio(share(label == yes) by site) >= 50%", "site = west"),
        (" per site: expect share(label == yes) <= 90%", "site = west"),
        (": expect gap(share(label == yes given site != west) by site) <= 20%", None),
        (
            ": expect gap(share(label == yes given team > 9 and site != west) by site) <= 20%",
            None,
        ),
        (" per site: expect share(label == yes given site != west) <= 90%", None),
        (
            ": expect gap(share(label == yes given team == 3) by team) <= 100%",
            "any group but team = 3",
        ),
    ],
)
def test_a_limit_is_not_shown_for_a_group_that_is_absent(proviso, rule, absent):
    rng = np.random.default_rng(2)
    train(proviso, applicants(rng, 300))
    found = certify(proviso, f"rule r{rule}\n", applicants(rng, 2000, sites=["north", "south"]))
    assert found["expectations"][0]["absent"] == absent
    assert verdicts(found)["r"] == ("not shown" if absent else "holds with confidence")


def test_the_page_shows_each_params_value_and_no_path(proviso):
    rng = np.random.default_rng(3)
    rules = (
        'param last = 45\nparam teams = {1, 2}\nrule r "Not past 45": forbid yes when team > last\n'
    )
    train(proviso, applicants(rng, 300), rules, "--set", "last=60")
    write(proviso, "new.csv", applicants(rng, 300))
    found = proviso.json(
        "certify", "m.pvm", proviso.folder / "new.csv", "--report", "c.html", *QUICK
    )
    assert found["params"] == {"last": "60", "teams": "{1, 2}"}
    page = (proviso.folder / "c.html").read_text()
    assert "last = 60" in page and proviso.folder.name not in page


def test_a_perturbed_rule_on_labels_is_not_shown_beside_batch_rules(proviso):
    rng = np.random.default_rng(5)
    train(proviso, applicants(rng, 300))
    rules = "input skill: number\nrule seats: require share(label == yes) <= 10%\n"
    rules += "rule many: expect share(label == yes) >= 30% under noise(0.1, skill)\n"
    rules += "rule calm: expect mean(shift) <= 0.5 under noise(0.1, skill)\n"
    found = certify(proviso, rules, applicants(rng, 2000))
    assert (verdicts(found)["many"], verdicts(found)["calm"]) == (
        "not shown",
        "holds with confidence",
    )
    assert [entry["delivered"] for entry in found["expectations"]] == [False, False]


NORTH = "share(label == yes given site == north)"
# A quota's last seats go to these few rows, so chance among all the others moves their share.
MARGINAL = "share(label == yes given skill in 0.47..0.58)"
QUOTA = "rule b: require share(label == yes) <= 30%\n"
# The solver can meet it only by bringing the many down to the few.
LEVEL = "rule b: require gap(share(label == yes) by few) <= 1%\nlet few = team < 1\n"
LEVEL += "rule c: allow only no when few and skill < 0.5\n"


@pytest.mark.parametrize(
    ("batch_rules", "measure", "repair"),
    [
        ("", NORTH, "score"),
        ("", "mean(if label == truth then 2 else 0)", "score"),
        (QUOTA, NORTH, "changes"),
        (QUOTA, MARGINAL, "score"),
        (LEVEL, "share(label == yes)", "score"),
        ("rule b per team: require same label\n", NORTH, "score"),
    ],
)
@pytest.mark.slow
def test_each_verdict_is_wrong_no_more_often_than_delta(proviso, batch_rules, measure, repair):
    """The truth is the mean over the draws. Each limit lies just to one side of it."""
    delta, rng = 0.1, np.random.default_rng(4)
    train(proviso, applicants(rng, 300))
    rules = f"input skill: number\n{batch_rules}rule r: expect {measure} <= 2\n"
    options = "--delta", delta, "--repair", repair
    found = [certify(proviso, rules, applicants(rng, 250), *options) for _ in range(40)]
    entries = [each["expectations"][0] for each in found]
    value = np.average([e["value"] for e in entries], weights=[e["rows"] for e in entries])
    error = np.mean([each["error"] for each in found])
    wrong = Counter(
        holds=sum(entry["upper"] < value for entry in entries),
        broken=sum(entry["lower"] > value for entry in entries),
        error=sum(each["error_upper"] < error for each in found),
    )
    for each in found:
        wrong.update({bound["name"]: bound["value"] < error for bound in each["bounds"]})
    if batch_rules:
        alone = [each["before_batch_rules"] for each in found]
        error = np.mean([each["error"] for each in alone])
        wrong["alone"] = sum(each["error_upper"] < error for each in alone)
    else:
        assert "inference" in wrong
    assert max(wrong.values()) <= stats.binom.ppf(0.99, len(found), delta), wrong
    assert wrong["holds"] + wrong["broken"] <= delta * len(found), wrong


@pytest.mark.parametrize(
    ("batch_rules", "repair", "names"),
    [
        ("", "score", {"margin", "determined", "inference", "pacc"}),
        ("rule b per team: require same label\n", "score", {"tuple_margin"}),
        ("rule b per team: require same label\n", "changes", {"tuple_inference"}),
    ],
)
def test_the_theorys_bounds_cover_the_truth_of_each_model(proviso, batch_rules, repair, names):
    """These bounds are over the draw of the training rows too, so each draw trains anew."""
    rng = np.random.default_rng(6)
    rules = batch_rules or "rule calm: expect mean(loss) <= 0.6\n"
    write(proviso, "truth.csv", applicants(rng, 10_000))
    for _ in range(10):
        train(proviso, applicants(rng, 600), rules, "--expect-on", "training")
        truth = proviso.json("eval", "m.pvm", "truth.csv", "--repair", repair, *QUICK)
        found = certify(proviso, rules, applicants(rng, 600), "--repair", repair)
        assert {bound["name"] for bound in found["bounds"]} == names
        for bound in found["bounds"]:
            loss = bound["name"] == "pacc"
            assert bound["value"] >= (
                truth["expectations"][0]["value"] if loss else 1 - truth["accuracy"]
            )


@pytest.mark.parametrize("batch_rules", ["", QUOTA, "rule b per team: require same label\n"])
def test_a_clear_case_gets_its_verdict(proviso, batch_rules):
    rng = np.random.default_rng(7)
    train(proviso, applicants(rng, 300))
    rules = f"{batch_rules}rule kept: expect {NORTH} <= 80%\nrule missed: expect {NORTH} <= 5%\n"
    found = verdicts(certify(proviso, rules, applicants(rng, 4000)))
    assert (found["kept"], found["missed"]) == ("holds with confidence", "broken")

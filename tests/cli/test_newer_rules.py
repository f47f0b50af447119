"""A model under rules other than its own, and rules or models that are not fit to decide."""

import random

import proviso as pv
import pytest

INTERPRET = ("--engine", "interpret")
HEAD = """\
labels loan: approve, review, decline
input debt: number in 0..100
input sex: one of f, m
input fare: number
param most = 45
"""
CAP = "rule cap: forbid approve when debt > most\n"
EXPECT = "rule even: expect gap(share(label == approve) by sex) <= 60%\n"
REORDERED = (
    HEAD.replace("approve, review, decline", "decline, approve, review")
    .replace("input debt: number in 0..100\n", "")
    .replace("param", "input debt: number in 0..100\nparam")
)


@pytest.fixture
def loans(proviso):
    """Synthetic. The second row is the first with a debt past the cap."""
    draw = random.Random(3)
    lines = ["debt,sex,fare,town,loan", "10,f,1,a,approve", "50,m,2,b,review"]
    for _ in range(300):
        debt = draw.randrange(100)
        loan = "approve" if debt < 35 else "review" if debt < 70 else "decline"
        lines.append(f"{debt},{draw.choice('fm')},{draw.random():.2f},{draw.choice('ab')},{loan}")
    proviso.write("d.csv", "\n".join(lines) + "\n")
    return proviso


def train(proviso, rules, *options, status=0):
    proviso.write("r.req", rules)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", *options, *INTERPRET, status=status)


def under(proviso, rules, *options, command="predict", data="d.csv", status=0):
    proviso.write("new.req", rules)
    arguments = [command, "m.pvm", data, "--rules", "new.req", *options, *INTERPRET]
    return proviso(*arguments, status=status)


@pytest.mark.parametrize("learner", ["logistic", "trees"])
def test_reordered_labels_and_inputs_are_matched_by_name(loans, learner):
    train(loans, HEAD + CAP, "--learner", learner)
    loans.write("new.req", REORDERED + CAP)
    for options in [], ["--proba", "--why"]:
        own = loans.rows("predict", "m.pvm", "d.csv", *options, *INTERPRET)
        new = loans.rows("predict", "m.pvm", "d.csv", "--rules", "new.req", *options, *INTERPRET)
        assert {row["prediction"] for row in own} == {"approve", "review", "decline"}
        assert [row["prediction"] for row in new] == [row["prediction"] for row in own]
    for label in "p_approve", "p_review", "p_decline":
        assert [row[label] for row in new] == [row[label] for row in own]
    page = loans.json("certify", "m.pvm", "d.csv", "--rules", "new.req", *INTERPRET, status=1)
    assert page["held_out"] is False
    said = under(loans, HEAD.replace("review", "defer"), status=2).stderr
    assert "`review` is only in the model" in said


@pytest.mark.parametrize("head", [HEAD, REORDERED])
def test_looser_rules_are_refused_on_a_row_that_they_loosen(loans, head):
    train(loans, HEAD + CAP)
    looser = head.replace("45", "60") + CAP
    said = under(loans, looser, "-o", "out.csv", status=2).stderr
    assert "d.csv: row 2: the new rules allow `approve`" in said and "--allow-looser" in said
    assert not (loans.folder / "out.csv").exists()
    assert "the first is row 2" in under(loans, looser, "--allow-looser").stderr
    assert not under(loans, head.replace("45", "30") + CAP).stderr
    loans("predict", "m.pvm", "d.csv", "--set", "most=60", *INTERPRET, status=2)
    train(loans, HEAD + CAP, "--verifier", "inference")
    assert not under(loans, looser).stderr


def test_a_gap_that_newer_rules_accept_is_not_looser_and_hides_nothing_that_is(loans):
    train(loans, HEAD + CAP)
    loans.write("gap.csv", "debt,sex,fare,town\n10,f,,a\n50,m,,b\n")
    loans("predict", "m.pvm", "gap.csv", *INTERPRET, status=2)
    optional = HEAD.replace("fare: number", "fare: number optional")
    assert under(loans, optional + CAP, data="gap.csv").stdout.split()[1:] == [
        "1,approve",
        "2,review",
    ]
    assert "row 2: the new rules allow" in under(loans, optional, data="gap.csv", status=2).stderr


@pytest.mark.parametrize("name", ["sex", "town", "Town"])
def test_rules_that_hide_a_feature_are_refused(loans, name):
    train(loans, HEAD)
    said = under(loans, f"{HEAD}hide {name}\n", "--allow-looser", status=2).stderr
    assert f"the new rules hide `{name.lower()}`" in said
    train(loans, f"{HEAD}hide {name}\n")
    under(loans, f"{HEAD}{CAP}hide {name}\n")


def test_a_vector_is_hidden_as_a_whole_or_by_one_of_its_columns(proviso):
    proviso.write("d.csv", "v_1,v_2,y\n" + "1,2,a\n2,2,b\n3,1,a\n" * 9)
    whole = "input v: vector(2)\n"
    for trained, newer in (whole, "hide V_2"), ("", f"{whole}hide v"), (whole, f"{whole}hide v"):
        train(proviso, f"labels y: a, b\n{trained}")
        assert (
            "the new rules hide `v" in under(proviso, f"labels y: a, b\n{newer}", status=2).stderr
        )


def test_predict_takes_only_an_expect_that_the_model_was_trained_for(loans):
    train(loans, HEAD + CAP + EXPECT)
    under(loans, REORDERED + EXPECT.replace("even", "renamed").replace("60%", "70%") + CAP)
    for old, new in ("60%", "50%"), ("approve", "review"), ("approve)", "approve given debt > 5)"):
        rules = HEAD + CAP + EXPECT.replace(old, new)
        assert (
            "never trained for the `expect` in rule `even`" in under(loans, rules, status=2).stderr
        )
    rules = HEAD + CAP + EXPECT.replace("60%", "50%")
    assert "never trained" in under(loans, rules, "--allow-unmet").stderr
    assert "even" in under(loans, rules, command="eval").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "added", ["forbid approve when sex == f", "require count(label == approve) <= 5"]
)
def test_other_row_or_batch_rules_leave_an_expect_not_shown(loans, added):
    train(loans, HEAD + CAP + EXPECT)
    said = under(loans, f"{HEAD}{CAP}{EXPECT}rule more: {added}", status=2).stderr
    assert "`even` under these row and batch rules" in said
    model = pv.load_model(loans.folder / "m.pvm")
    newer = model.with_rules(loans.folder / "new.req")
    newer.save(loans.folder / "n.pvm")
    records = model.record, newer.record, loans.json("info", "n.pvm")["training"]
    assert [record["expectations"][0]["met"] for record in records] == [True, None, None]
    loans("predict", "n.pvm", "d.csv", *INTERPRET, status=2)
    loans("predict", "n.pvm", "d.csv", "--rules", "r.req", *INTERPRET)


def test_an_unmet_model_is_used_only_when_that_is_allowed(loans):
    rules = HEAD + CAP + "rule lots: expect share(label == approve) >= 90%\n"
    train(loans, rules, "--allow-unmet", status=1)
    for command in ["predict"], ["eval"], ["certify"], ["explain", "--row", 1]:
        said = loans(*command, "m.pvm", "d.csv", *INTERPRET, status=2).stderr
        assert "rule `lots` was not met" in said and "--allow-unmet" in said
    assert (
        "marked as unmet" in loans("predict", "m.pvm", "d.csv", "--allow-unmet", *INTERPRET).stderr
    )


def test_a_refuted_test_stops_all_that_gives_masks_or_labels(loans):
    rules = HEAD + CAP + 'test "capped": never approve when debt > 45\n'
    train(loans, rules)
    loans.write("bad.req", rules.replace("most = 45", "most = 46"))
    loans.write("s.csv", "approve,review,decline\n" + "3,2,1\n" * 302)
    for arguments in [
        ["compile", "bad.req"],
        ["train", "bad.req", "d.csv", "-o", "bad.pvm", *INTERPRET],
        ["mask", "bad.req", "d.csv", *INTERPRET],
        ["enforce", "bad.req", "d.csv", "--scores", "s.csv", *INTERPRET],
        ["predict", "m.pvm", "d.csv", "--rules", "bad.req", "--allow-looser", *INTERPRET],
        ["mask", "m.pvm", "d.csv", "--set", "most=46", *INTERPRET],
    ]:
        done = loans(*arguments, status=2)
        assert '.req:7:1: the test "capped" is refuted' in done.stderr and not done.stdout
    assert not list(loans.folder.glob("bad.[sp]*"))
    loans("check", "bad.req", status=1)
    loans("diff", "r.req", "bad.req", status=1)
    loans("explain", "bad.req", "d.csv", "--row", 1, *INTERPRET)
    loans("info", "bad.req")

"""Status 0 means that all was shown: in `verify`, `certify` and `audit`. The rows are synthetic."""

import csv

import pytest

FAST = ("--engine", "interpret")
RULES = "labels y: a, b\ninput x: number\nrule high: forbid a when x > 90\n"


def rows(first, count):
    cells = ((at * 37 % 1009 / 10, at) for at in range(first, first + count))
    return "x,y\n" + "".join(f"{x},{'ab'[x > 50]}\n" for x, _ in cells)


def errors(report):
    return [each["message"] for each in report["remarks"] if each["level"] == "error"]


def test_blank_predictions_do_not_pass(proviso):
    proviso.write("r.req", RULES)
    proviso.write("d.csv", "x,y\n1,a\n2,\n95,b\n")
    proviso.write("p.csv", "row,prediction\n1,a\n,\n2,\n3,\n,\n")
    found = proviso.json("verify", "r.req", "d.csv", "--predictions", "p.csv", *FAST, status=1)
    assert (found["breaches"], found["rows_unlabelled"]) == (0, 2)
    assert errors(found) == ["2 rows had no prediction to judge"]
    assert proviso.json("verify", "r.req", "d.csv", *FAST)["rows_unlabelled"] == 1
    proviso.write("blank.csv", "x,y\n1,\n95,\n")
    assert errors(proviso.json("verify", "r.req", "blank.csv", *FAST, status=1))


def test_a_certificate_is_met_only_where_all_is_shown(proviso):
    proviso.write("r.req", RULES + "rule rare: expect share(label == a) <= 62%\n")
    proviso.write("train.csv", rows(0, 500))
    proviso.write("many.csv", rows(500, 500))
    proviso.write("few.csv", rows(500, 28))
    proviso("train", "r.req", "train.csv", "-o", "m.pvm", *FAST)
    assert not errors(proviso.json("certify", "m.pvm", "many.csv", *FAST))
    found = proviso.json("certify", "m.pvm", "few.csv", *FAST, status=1)
    why = "these rows leave room for a value beyond its limit"
    assert errors(found) == [f"rule `rare` is not shown to hold: {why}"]
    proviso.write("plain.req", RULES)
    proviso("train", "plain.req", "train.csv", "-o", "plain.pvm", *FAST)
    assert not proviso.json("certify", "plain.pvm", "train.csv", *FAST, status=1)["held_out"]


@pytest.fixture
def sample(proviso):
    proviso.write("r.req", RULES + "input age: number\ninput shoe: number\nhide name, age, shoe\n"
                  "rule young: forbid b when age < 0\n")  # fmt: skip
    lines = (f"{at},person {at},{at % 50},40,{'ab'[at > 50]}\n" for at in range(90))
    proviso.write("d.csv", "x,Name,age,shoe,y\n" + "".join(lines))
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", *FAST)
    proviso("audit", "m.pvm", "d.csv", "--sample", 20, "-o", "review.csv", *FAST)
    return (proviso.folder / "review.csv").read_text().splitlines()


def test_a_sample_leaves_out_hidden_columns_that_no_rule_reads(sample):
    assert next(csv.reader(sample)) == ["x", "age", "y", "draw", "prediction", "ok"]
    assert "person" not in "".join(sample)


def test_a_new_sample_erases_no_answer(proviso, sample):
    again = ("audit", "m.pvm", "d.csv", "--sample", 5, "-o", "review.csv", *FAST)
    proviso(*again)
    begun = "\n".join([*sample[:-1], sample[-1] + "no", ""])
    proviso.write("review.csv", begun)
    assert "holds a reviewer's answers" in proviso(*again, status=2).stderr
    assert (proviso.folder / "review.csv").read_text() == begun


def test_a_review_must_have_each_draw_once(proviso, sample):
    answers = [line + "yes" for line in sample[1:]]

    def review(lines, status):
        proviso.write("done.csv", "\n".join([sample[0], *lines, ""]))
        return proviso("audit", "--reviewed", "done.csv", status=status)

    assert "0 of 20 outputs" in review(answers[::-1], 0).stdout
    assert "has 19 rows, but 20 were drawn" in review(answers[:-1], 2).stderr
    assert "twice" in review([*answers[:-1], answers[0]], 2).stderr
    assert "twice" in review(answers * 2, 2).stderr


PARITY = """labels y: a, b
input x: number
input group: one of p, q
hide group
rule fair: expect gap(share(label == a) by group) <= 10%
rule right: expect share(label != truth) <= 90%
"""


@pytest.mark.parametrize("command", ["enforce", "verify"])
@pytest.mark.parametrize(("count", "step", "status"), [(400, 2, 1), (400, 5, 0), (4, 2, 0)])
def test_statistical_rules_are_measured_on_outside_labels(proviso, command, count, step, status):
    groups, labels = (
        ["pq"[at % 2] for at in range(count)],
        ["ab"[at % step > 0] for at in range(count)],
    )
    shares = [
        sum(y == "a" for y, own in zip(labels, groups, strict=True) if own == group) / (count / 2)
        for group in "pq"
    ]
    proviso.write("r.req", PARITY)
    proviso.write("d.csv", "x,group\n" + "".join(f"1,{group}\n" for group in groups))
    cells = "".join(f"{3 * (y == 'a')},{3 * (y == 'b')},{y}\n" for y in labels)
    proviso.write("s.csv", "a,b,prediction\n" + cells)
    given = ("--scores" if command == "enforce" else "--predictions", "s.csv", *FAST)
    fair, right = proviso.json(command, "r.req", "d.csv", *given, status=status)["expectations"]
    assert fair["value"] == pytest.approx(abs(shares[0] - shares[1]))
    assert (fair["met"], fair["missed"]) == (step == 5, bool(status))
    assert "recorded labels" in right["unjudged"]
    assert "not judged" in proviso(command, "r.req", "d.csv", *given, status=status).stderr


@pytest.mark.parametrize("kind", ["expect", "require"])
def test_a_ratio_of_losses_meets_no_limit(proviso, kind):
    rule = f"rule r: {kind} ratio(mean(if label == a then x else 0) by g) >= 80%"
    proviso.write("r.req", f"labels y: a, b\ninput x: number\ninput g: one of p, q\n{rule}")
    proviso.write("d.csv", "x,g,y\n-1,p,a\n-10,q,a\n")
    assert "no rows" not in proviso("verify", "r.req", "d.csv", *FAST, status=1).stderr


def test_a_column_that_only_a_limit_reads_may_be_absent_or_have_gaps(proviso):
    proviso.write("r.req", PARITY)
    proviso.write("s.csv", "a,b\n" + "3,0\n" * 4)
    for data, words in [("x\n1\n1\n1\n1\n", "needs the column `group`"),
                        ("x,group\n1,p\n1,q\n1,\n1,other\n", "for group = missing")]:  # fmt: skip
        proviso.write("d.csv", data)
        done = proviso("enforce", "r.req", "d.csv", "--scores", "s.csv", *FAST)
        assert words in done.stderr and done.stdout.count(",a") == 4


def test_a_title_above_the_data_changes_no_sample(proviso, sample):
    proviso.write(
        "titled.csv", "Clinic,north,2031,draft,synthetic\n" + (proviso.folder / "d.csv").read_text()
    )
    assert (
        proviso("audit", "m.pvm", "titled.csv", "--sample", 20, *FAST).stdout.splitlines() == sample
    )

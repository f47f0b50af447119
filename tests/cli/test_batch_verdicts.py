"""Batch results that must be right to the last digit, or refused."""

import itertools

import numpy as np
import pytest


def enforce(proviso, rules, rows, scores):
    proviso.write("r.req", rules)
    proviso.write("d.csv", rows)
    np.save(proviso.folder / "s.npy", np.array(scores, float))
    classes = "--classes=" + ",".join(proviso.json("info", "r.req")["labels"])
    return "enforce", "r.req", "d.csv", "--scores=s.npy", classes, "--engine=interpret"


def predictions(proviso, *command, **options):
    return [row["prediction"] for row in proviso.rows(*command, **options)]


@pytest.mark.parametrize("repair", ["score", "changes"])
@pytest.mark.parametrize("stand_ins", [(-1e20, -1e20), (-3e17, -1e25), (-1e9, 0.01), (1e20, -7e22)])
def test_a_huge_score_leaves_the_other_rows_their_best(proviso, repair, stand_ins):
    scores = [[8.0, 1.5, 0], [6, 5.5, 0], [7, 5.25, 0], [3, 1, stand_ins[0]], [4, 3, stand_ins[1]]]
    rules = "labels y: a, b, c\ninput x: integer\nrule few: require count(label == a) <= 2\n"
    command = enforce(proviso, rules, "x\n" + "1\n" * 5, scores)
    best = max(
        (labels for labels in itertools.product(range(3), repeat=5) if labels.count(0) <= 2),
        key=lambda labels: sum(int(100 * row[k]) for row, k in zip(scores, labels, strict=True)),
    )
    assert predictions(proviso, *command, "--repair", repair) == ["abc"[k] for k in best]


def test_huge_scores_that_must_be_used_are_weighed_by_their_size(proviso):
    rules = "labels y: a, b\ninput x: integer\nrule some: require count(label == b) >= 1\n"
    scores = [[0.1, -3e20], [9, -2e20], [0.2, -4e20]]
    assert predictions(proviso, *enforce(proviso, rules, "x\n1\n2\n3\n", scores)) == list("aba")


@pytest.mark.parametrize(
    ("costs", "budget", "funded"),
    [
        (["3000000000", "4000000003"], "7000000000", 1),
        (["3000000000", "4000000000"], "7000000000", 2),
        (["30000000.01", "40000000"], "70000000", 1),
        (["0.1", "0.2"], "0.3", 2),
    ],
)
def test_a_budget_holds_to_the_cent(proviso, costs, budget, funded):
    rules = "labels y: skip, fund\ninput cost: number\n"
    rules += f"rule budget: require sum(cost given label == fund) <= {budget}\n"
    command = enforce(proviso, rules, "\n".join(["cost", *costs]), [[0, 1], [0, 2]])
    assert predictions(proviso, *command).count("fund") == funded
    proviso.write("all.csv", "cost,y\n" + "".join(f"{cost},fund\n" for cost in costs))
    proviso("verify", "r.req", "all.csv", status=int(funded == 1))


@pytest.mark.parametrize("kind", ["integer", "text"])
@pytest.mark.parametrize("scope", ["neighbours a, b", "first a", "last a"])
def test_a_row_with_no_place_in_the_order_is_bad(proviso, kind, scope):
    rules = f"labels y: on, off\ninput turn: {kind} optional\n"
    rules += f"rule rest for {scope} by turn: forbid when a.label == on\n"
    command = enforce(proviso, rules, "id,turn\n1,1\n2,\n3,3\n", [[0, 1]] * 3)
    refusal = proviso(*command, status=2).stderr
    assert "row 2" in refusal and "`turn` is missing" in refusal
    assert predictions(proviso, *command, "--bad-rows", "skip") == ["off", "", "off"]


QUOTA = "labels y: a, b\ninput x: integer\nrule one: require count(label == a) <= 1\n"


@pytest.mark.parametrize("bad_rows", [[], ["--bad-rows", "skip"]])
def test_a_fixed_row_needs_no_scores_and_counts(proviso, bad_rows):
    command = enforce(proviso, QUOTA, "x,earlier\n5,\n6,a\n", [[3, 0], [np.nan, np.nan]])
    assert predictions(proviso, *command, "--fixed", "earlier", *bad_rows) == ["b", "a"]


def test_a_fixed_row_is_never_skipped(proviso):
    command = enforce(proviso, QUOTA, "x,earlier\n5,\nsix,a\n", [[3, 0], [3, 0]])
    refusal = proviso(*command, "--fixed", "earlier", "--bad-rows", "skip", status=2).stderr
    assert "row 2 is bad, and cannot be skipped" in refusal

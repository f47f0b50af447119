"""Outputs under `cost` and `avoid`, against brute force. All data is synthetic."""

import csv
import itertools
import random

import numpy as np
import pytest

FAST = ("--engine", "interpret")
LABELS = ["a", "b", "c"]
LENDING = """labels decision: approve, review, decline
truth defaulted: no, yes
input exposure: number optional
rule stakes:
  cost 5 * exposure when label == approve and truth == yes
  cost 1 when label == decline and truth == no
  cost 0.6 when label == review
"""
BATCH_RULES = {
    "": lambda labels, xs: True,
    "rule few: require count(label == a) <= 1": lambda labels, xs: labels.count(0) <= 1,
    "rule some: require count(label == c) >= 2": lambda labels, xs: labels.count(2) >= 2,
    "rule next for neighbours p, q: require p.label != q.label": lambda labels, xs: all(
        p != q for p, q in itertools.pairwise(labels)
    ),
    "rule budget: require sum(if label == b then x else 0) <= 7": lambda labels, xs: (
        sum(x for x, label in zip(xs, labels, strict=True) if label == 1) <= 7
    ),
}


def enforce(proviso, rules, data, scores, *options, status=0):
    for name, text in [("r.req", rules), ("d.csv", data), ("s.csv", scores)]:
        proviso.write(name, text)
    command = ("enforce", "r.req", "d.csv", "--scores", "s.csv", *FAST, *options)
    if status == 2:
        return proviso(*command, status=2).stderr
    return proviso.rows(*command, status=status)


def column(rows, name="prediction"):
    return [row[name] for row in rows]


def draw_costs(draw, truths, own_truth):
    """Statements, each with a function of (x, label, truth) that says the same."""
    k, t, amount = draw.randrange(3), draw.randrange(len(truths)), draw.randint(1, 9)
    j, above = draw.randrange(3), draw.randrange(6)
    costs = {
        f"cost {amount} when label == {LABELS[k]} and truth == {truths[t]}": (
            lambda x, label, truth: amount * (label == k and truth == t)
        ),
        f"cost 0.3 * x when label == {LABELS[j]} unless x > {above}": (
            lambda x, label, truth: 0.3 * x * (label == j and x <= above)
        ),
        f"cost x - 2 when label != {LABELS[j]} and truth != {truths[t]}": (
            lambda x, label, truth: (x - 2) * (label != j and truth != t)
        ),
        f"cost 1.5 when label == {LABELS[k]}": lambda x, label, truth: 1.5 * (label == k),
    }
    if not own_truth:
        costs["cost 2 when label != truth"] = lambda x, label, truth: 2 * (label != truth)
        costs["cost x when label != truth"] = lambda x, label, truth: x * (label != truth)
    return dict(draw.sample(sorted(costs.items()), 3))


@pytest.mark.parametrize("seed", range(60))
def test_outputs_equal_brute_force(proviso, seed):
    draw = random.Random(seed)
    own_truth, changes = seed % 3 == 0, seed % 4 == 0
    truths = ["no", "yes"] if own_truth else LABELS
    costs = draw_costs(draw, truths, own_truth) if seed % 3 < 2 else {}
    avoids = [(draw.randrange(3), draw.randrange(6)) for _ in range(draw.randrange(4))]
    banned, banned_above = draw.randrange(2), draw.randrange(2, 7)
    batch, obeys = sorted(BATCH_RULES.items())[seed % 5]
    rules = [
        "labels y: a, b, c",
        "truth t: no, yes" * own_truth,
        "input x: integer  input z: integer optional",
        f"rule ban: forbid {LABELS[banned]} when x > {banned_above}",
        *(f"rule avoid{i}: avoid {LABELS[k]} when z > {z}" for i, (k, z) in enumerate(avoids)),
        *(f"rule cost{i}: {cost}" for i, cost in enumerate(costs)),
        batch,
    ]
    xs = [draw.randrange(7) for _ in range(5)]
    zs = [draw.choice([None, *range(7)]) for _ in xs]
    chances = np.random.default_rng(seed).dirichlet([1] * len(truths), len(xs))
    got = enforce(
        proviso,
        "\n".join(rules),
        "x,z\n" + "".join(f"{x},{'' if z is None else z}\n" for x, z in zip(xs, zs, strict=True)),
        "\n".join(",".join(map(str, row)) for row in [truths, *chances]),
        "--why",
        *(("--repair", "changes") if changes else ()),
    )

    def against(row, label):
        z = zs[row]
        return [
            f"avoid{i}" for i, (k, a) in enumerate(avoids) if k == label and (z is None or z > a)
        ]

    def loss(row, label):
        if not costs:
            return -np.log(chances[row][label])
        each = itertools.product(costs.values(), enumerate(chances[row]))
        return sum(p * cost(xs[row], label, truth) for cost, (truth, p) in each)

    def order(row, label):
        return (
            len(against(row, label)),
            round(loss(row, label), 9),
            0 if own_truth else -chances[row][label],
        )

    allowed = [[k for k in range(3) if k != banned or x <= banned_above] for x in xs]
    own = [min(allowed[row], key=lambda k, row=row: order(row, k)) for row in range(len(xs))]

    def rank(labels):
        return (
            sum(len(against(*each)) for each in enumerate(labels)),
            changes * sum(p != q for p, q in zip(labels, own, strict=True)),
            sum(loss(*each) for each in enumerate(labels)),
        )

    feasible = [labels for labels in itertools.product(*allowed) if obeys(labels, xs)]
    labels = tuple(map(LABELS.index, column(got)))
    assert labels in feasible
    assert rank(labels) == pytest.approx(min(map(rank, feasible)), abs=1e-7)
    if tuple(own) in feasible:
        assert list(labels) == own
    if avoids:
        assert column(got, "went_against") == ["|".join(against(*at)) for at in enumerate(labels)]


def test_probabilities_are_the_truth_s_whatever_is_forbidden(proviso):
    rules = LENDING + "rule large: forbid approve when exposure > 5\n"
    scores = "p_no,p_yes\n0.95,0.05\n0.7,0.3\n0.2,0.8\n0.999,0.001\n"
    got = enforce(proviso, rules, "exposure\n1\n1\n1\n9\n", scores, "--proba", "--why")
    assert column(got) == ["approve", "review", "decline", "review"]
    assert list(map(float, column(got, "p_yes"))) == pytest.approx([0.05, 0.3, 0.8, 0.001])
    assert got[3]["preferred"] == "approve"
    command = ("r.req", "d.csv", "--scores", "s.csv", *FAST)
    assert proviso.json("enforce", *command)["total_score"] == pytest.approx(-1.65, abs=1e-12)
    story = proviso.json("explain", *command, "--row", 2)
    assert story["expected_costs"] == pytest.approx({"approve": 1.5, "review": 0.6, "decline": 0.7})
    assert "Output: review" in proviso("explain", *command, "--row", 2).stdout


@pytest.mark.parametrize(
    "batch",
    [
        "rule some: require count(label == unsure) >= 1",
        "rule some: require sum(if label == unsure then x else 0) >= 1.5",
        "rule some for last r: require r.label == unsure",
    ],
)
def test_a_tie_goes_to_the_more_probable_label(proviso, batch):
    rules = "labels y: a, b, unsure\ninput x: number\nrule effort: cost x when label == unsure\n"
    data, scores = "x\n5\n4\n6\n2\n", "a,b\n0.4,0.6\n0.7,0.3\n0.4999,0.5001\n0.1,0.9\n"
    assert column(enforce(proviso, rules, data, scores)) == ["b", "a", "b", "b"]
    assert column(enforce(proviso, rules + batch, data, scores)) == ["b", "a", "b", "unsure"]


def test_recorded_truths_are_not_verified_as_labels(proviso):
    proviso.write("r.req", LENDING)
    proviso.write("d.csv", "exposure,defaulted\n1,no\n")
    assert "--predictions" in proviso("verify", "r.req", "d.csv", *FAST, status=2).stderr
    proviso.write("d.csv", "exposure,defaulted,decision\n1,no,review\n")
    assert proviso.json("verify", "r.req", "d.csv", *FAST)["rows_unlabelled"] == 0


def test_an_unknown_cost_makes_its_row_bad(proviso):
    data, scores = "exposure,done\n1,\n,\n,review\n", "no,yes\n" + "0.99,0.01\n" * 3
    said = enforce(proviso, LENDING, data, scores, status=2)
    assert "d.csv: row 2: the cost of `approve` in rule `stakes` is unknown" in said
    assert "`exposure` is missing" in said
    got = enforce(proviso, LENDING, data, scores, "--why", "--bad-rows", "skip", "--fixed", "done")
    assert column(got, "status") == ["ok", "bad", "ok"]


@pytest.mark.parametrize(
    ("scores", "options", "words"),
    [
        ("approve,review,decline\n0.2,0.3,0.5\n", (), "no column for any value of `defaulted`"),
        ("p_yes\n0.2\n", (), "such as 1 - p and p"),
        ("no,yes\n1,2\n", ("--scores-are", "costs"), "cannot be costs themselves"),
        ("p_no,p_yes\n0,0\n", (), "every probability is 0"),
        ("no,yes\n0.5,0.6\n", (), "looks like probabilities, but those of row 1"),
        ("no,yes\n85,15\n", (), "looks like percentages"),
        ("no,yes\n1,2\n1,2\n", (), "2 rows of scores"),
        ("0,1\n0.5,0.5\n", ("--classes", "no,approve"), "`approve`, which is no `truth` value"),
    ],
)
def test_scores_that_costs_cannot_use_are_refused(proviso, scores, options, words):
    assert words in enforce(proviso, LENDING, "exposure\n1\n", scores, *options, status=2)


@pytest.mark.parametrize(
    "scores", ["p_a,p_b,p_see\n0.2,0.1,0.7\n", "a,b,see\n0.2,0.1,0.7\n", "a,third,b\n-1,2,0\n"]
)
def test_a_misnamed_column_is_not_taken_for_one_left_out(proviso, scores):
    rules = "labels y: a, b, c\nrule wrong: cost 1 when label != truth\n"
    assert "no column for `c`" in enforce(proviso, rules, "x\n1\n", scores, status=2)
    for whole in "id,a,b\nk,0.3,0.7\n", "row,a,b\n1,-1,2\n":
        assert column(enforce(proviso, rules, "x\n1\n", whole)) == ["b"]


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_going_against_an_avoid_is_shown_and_is_no_breach(proviso, engine):
    proviso.write(
        "r.req",
        """labels y: a, b
        input x: number  input note: text
        rule ban: forbid b when x > 5
        rule shun "Seen {note}": avoid a when note matches /risk/
        """,
    )
    proviso.write("d.csv", "x,note,y\n1,fine,a\n1,risk,b\n9,risky,a\n")
    proviso.write("s.csv", "a,b\n" + "2,1\n" * 3)
    files = ("r.req", "d.csv", "--engine", engine)
    assert column(proviso.rows("mask", *files), "allowed") == ["a|b", "a|b", "a"]
    report = proviso.json("enforce", *files, "--scores", "s.csv", "-o", "p.csv", "--why")
    assert report["rows_against_avoid"] == 1
    with (proviso.folder / "p.csv").open() as file:
        got = [(row["prediction"], row["rules"]) for row in csv.DictReader(file)]
    assert got == [("a", ""), ("b", "shun"), ("a", "ban|shun")]
    story = proviso.json("explain", *files, "--scores", "s.csv", "--row", 3)
    assert story["went_against"] == [{"rule": "shun", "reason": "Seen risky"}]
    assert [cause["labels"] for cause in story["avoided"]] == [["a"]]
    (line,) = proviso.rows("verify", *files)
    assert (line["row"], line["rule"], line["reason"]) == ("3", "shun", "Seen risky")
    report = proviso.json("verify", *files)
    assert (report["breaches"], report["went_against"][0]["rows"]) == (0, 1)


def test_a_model_obeys_avoids_with_or_without_its_scores(proviso):
    proviso.write("r.req", "labels y: a, b, c\ninput x: number\nrule shun: avoid a when x < -1\n")
    xs = np.linspace(-3, 3, 200)
    proviso.write("d.csv", "x,y\n" + "".join(f"{x},{'abc'[int(x > 0) + (x > 1)]}\n" for x in xs))
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", *FAST)
    got = proviso.rows("predict", "m.pvm", "d.csv", "--proba", *FAST)
    assert column(got) == column(proviso.rows("predict", "m.pvm", "d.csv", *FAST))
    for x, row in zip(xs, got, strict=True):
        choices = "bc" if x < -1 else "abc"
        assert row["prediction"] == max(choices, key=lambda k, row=row: float(row[f"p_{k}"]))
    assert float(got[0]["p_a"]) > 0.9

"""`check` on batch and statistical limits that contradict each other whatever the data."""

import itertools
import operator
import random
import re
from fractions import Fraction

import pytest
from harness import by_diagnostics

HEAD = """labels pick: a, b, c
input sex: one of female, male
input team: text
input age: integer in 0..120
rule harmless: require count(label == c and age > 100) <= 7
"""

# Each is a set of rules, none of which can be spared.
CONTRADICTIONS = [
    ["require count(label == a) >= 5", "require count(label == a) <= 3"],
    ["require share(label == a) >= 60%", "require share(label == b) > 40%"],
    ["require share(label == a) >= 150%"],
    ["require count(label == a) > 2 and count(label == a) < 3"],
    ["require count(label == a and age > 65) >= 5", "require count(label != b) <= 4"],
    ["require count(label == a) <= 0", "require share(label == a) >= 1%"],
    ["require sum(if label == a then 9 else 0) <= 40", "require count(label == a) >= 5"],
    ["require sum(age) <= 500", "require sum(age) >= 501"],
    ["per sex: require count(label == a) <= 40", "require count(label == a) >= 81"],
    ["per team: require share(label == a) >= 60%", "require share(label == a) <= 50%"],
    ["per team: require count(label == a) >= 2", "per team: require distinct label"],
    ["require same label", "require share(label == a) in 40%..60%"],
    ["forbid a", "require count(label == a) >= 1"],
    ["expect share(label == a) >= 70%", "expect share(label == a) <= 30%"],
    ["expect share(label == a) >= 60%", "expect share(label == b) >= 60%"],
    ["expect mean(loss) <= 0.3", "expect mean(loss) >= 0.5"],
    ["expect worst(loss) <= 0.3", "expect mean(loss) >= 0.5"],
    ["expect share(label == truth) >= 90%", "expect share(label != truth) >= 20%"],
    ["expect share(label == a given truth == a) >= 98%", "expect share(label == a) <= 0"],
    ["expect gap(share(label == a) by sex) < 0"],
    [
        "expect share(label == a given sex == female) >= 60%",
        "expect share(label == a given sex == male) <= 50%",
        "expect gap(share(label == a) by sex) <= 5%",
    ],
    [
        "expect share(label == a given sex == female) >= 60%",
        "expect share(label == a given sex == male) <= 30%",
        "expect ratio(share(label == a) by sex) >= 80%",
    ],
]

HARMONIES = [
    [f"require share(label == {x}) >= {n}%" for x, n in zip("abc", (10, 20, 70), strict=True)],
    [f"require share(label == {x}) == 1 / 3" for x in "abc"],
    ["require count(label == a) >= 500", "require share(label == a) <= 1%"],
    ["per sex: require count(label == a) <= 40", "require count(label == a) >= 80"],
    ["per team: require count(label == a) <= 1", "require count(label == a) >= 81"],
    ["expect share(label == a) >= 70%", 'expect share(label == a) <= 30% on "other.csv"'],
    ["expect mean(loss) <= 0.3", "expect mean(loss) >= 0.5 under attack(1, age)"],
    ["expect share(label == a) >= 70%", "require share(label == a) <= 30%"],
]


def check(proviso, rules, head=HEAD):
    lines = [f"rule r{i}{' ' if ':' in rule else ': '}{rule}\n" for i, rule in enumerate(rules)]
    proviso.write("other.csv", "sex,team,age,pick\nmale,x,3,a\n")
    proviso.write("rules.req", head + "".join(lines))
    report = proviso.json("check", "rules.req", "--time-limit", 100, status=by_diagnostics)
    assert report["undecided"] == 0
    return report["diagnostics"]


def contradictions(diagnostics):
    return [
        re.findall(r"`(\w+)`", each["message"])
        for each in diagnostics
        if each["level"] == "error" and "whatever the data" in each["message"]
    ]


@pytest.mark.parametrize("rules", CONTRADICTIONS, ids=lambda rules: rules[0])
def test_names_just_the_rules_that_contradict(proviso, rules):
    assert contradictions(check(proviso, rules)) == [[f"r{i}" for i in range(len(rules))]]
    proviso("check", "rules.req", status=1)


@pytest.mark.parametrize("rules", HARMONIES, ids=lambda rules: rules[1])
def test_limits_that_some_data_meets(proviso, rules):
    assert check(proviso, rules) == []


def test_limits_that_hold_only_over_no_rows(proviso):
    rules = [f"require share(label == a given age > 65) {limit}" for limit in (">= 60%", "<= 40%")]
    [found] = check(proviso, rules)
    assert found["level"] == "warning" and "`r0` and `r1` can be met only" in found["message"]


def test_agrees_with_every_small_batch(proviso):
    """A limit on the batch's size leaves few enough batches to try them all."""
    kinds = list(itertools.product("ab", [False, True]))
    conditions = {
        "label == a": lambda label, flag: label == "a",
        "label == b or flag": lambda label, flag: label == "b" or flag,
        "label == a and flag": lambda label, flag: label == "a" and flag,
    }
    signs = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, "==": operator.eq}
    batches = [
        batch for n in range(1, 6) for batch in itertools.combinations_with_replacement(kinds, n)
    ]

    def holds(batch, per, measure, condition, sign, bound):
        groups = [[row for row in batch if not per or row[1] == flag] for flag in (False, True)]
        return all(
            signs[sign](
                Fraction(sum(conditions[condition](*row) for row in rows))
                / (len(rows) if measure == "share" else 1),
                bound / 5 if measure == "share" else bound,
            )
            for rows in groups
            if rows
        )

    pick, outcomes = random.Random(5), set()
    for _ in range(40):
        limits = [
            (
                pick.random() < 0.3,
                pick.choice(["count", "share"]),
                pick.choice(list(conditions)),
                pick.choice(list(signs)),
                Fraction(pick.randint(0, 4)),
            )
            for _ in range(3)
        ]
        rules = ["require count(label in labels) <= 5"] + [
            f"{'per flag: ' * per}require {measure}({condition}) {sign} "
            + (f"{bound * 20}%" if measure == "share" else str(bound))
            for per, measure, condition, sign, bound in limits
        ]
        possible = any(all(holds(batch, *limit) for limit in limits) for batch in batches)
        found = contradictions(check(proviso, rules, "labels pick: a, b\ninput flag: bool\n"))
        assert bool(found) != possible, rules
        outcomes.add(possible)
    assert outcomes == {False, True}

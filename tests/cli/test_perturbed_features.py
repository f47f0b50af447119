"""A perturbed input reaches the model however it knows the column. All the data is synthetic."""

import numpy as np
import pytest

INTERPRET = ("--engine", "interpret")
LABELS = "labels y: low, high\n"


def train(proviso, wild=None):
    random = np.random.default_rng(0)
    lines = ["Unit Price,Home Town,v0,v1,y"]
    for row in range(200):
        price = random.integers(100)
        town = random.choice(["east", "west"])
        label = "high" if price + 20 * (town == "east") > 60 else "low"
        v0, v1 = random.random(2)
        lines.append(f"{price},{town},{wild if wild and row == 0 else v0},{v1},{label}")
    proviso.write("d.csv", "\n".join(lines) + "\n")
    proviso.write("plain.req", LABELS)
    proviso("train", "plain.req", "d.csv", "-o", "m.pvm", *INTERPRET)


def judge(proviso, rules):
    proviso.write("new.req", LABELS + rules)
    return ("eval", "m.pvm", "d.csv", "--rules", "new.req", *INTERPRET)


@pytest.mark.parametrize(
    "declared", ['number from "Unit Price"', "number", "integer", 'integer from "unit-price"']
)
def test_an_attack_moves_a_column_however_newer_rules_declare_it(proviso, declared):
    train(proviso)
    rule = "use quality\nrule r: expect error_rate <= 20% under attack(100, unit_price)"
    found = proviso.json(*judge(proviso, f"input unit_price: {declared}\n{rule}"), status=1)
    assert found["expectations"][0]["value"] > 0.95


@pytest.mark.parametrize(
    ("declared", "under", "words"),
    [
        ("home_town: one of east, west", "swap(home_town)", "`home_town` cannot be swapped"),
        ("v: vector(2)", "noise(1, v)", "`v` cannot be moved"),
    ],
)
def test_what_the_features_cannot_follow_is_refused(proviso, declared, under, words):
    train(proviso)
    rules = f"input {declared}\nrule r: expect worst(shift) <= 0.01 under {under}"
    assert words in proviso(*judge(proviso, rules), status=2).stderr


def test_a_wild_cell_counts_the_same_with_a_little_noise(proviso):
    train(proviso, wild=1e9)
    rules = "input v0: number\nrule r: expect worst(shift) <= 0.001 under noise(0.000001, v0)"
    assert proviso.json(*judge(proviso, rules))["expectations"][0]["met"]

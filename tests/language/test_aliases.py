"""What a model makes of aliases."""

import random

import pytest

RULES = """
labels drug: {ibuprofen}, paracetamol
input medicines: {kind}
input site: one of {north}, south
alias warfarin: "Coumadin", "Jantoven"
alias aspirin: "Bayer"
rule r: forbid paracetamol when "warfarin" in medicines and "aspirin" in medicines
"""
RENAMED = 'alias nsaid: "ibuprofen" alias uphill: "north"'


@pytest.mark.parametrize("kind", ["list", 'list of {"warfarin", "aspirin", "zinc"}'])
def test_a_spelling_is_learnt_and_predicted_as_its_meaning(proviso, kind):
    pick = random.Random(1)
    lines = ["medicines,site,drug"]
    for _ in range(200):
        item, site = pick.choice(["Coumadin", "zinc", "aspirin"]), pick.choice(["north", "south"])
        chance = 0.2 + 0.5 * (item == "Coumadin") + 0.2 * (site == "north")
        lines.append(f"{item},{site},{'paracetamol' if pick.random() < chance else 'ibuprofen'}")
    proviso.write("train.csv", "\n".join(lines))
    proviso.write("old.req", RULES.format(kind=kind, ibuprofen="ibuprofen", north="north"))
    proviso.write("new.req", RULES.format(kind=kind, ibuprofen="nsaid", north="uphill") + RENAMED)
    proviso("train", "old.req", "train.csv", "-o", "m.pvm", "--engine", "interpret")

    def chances(rows, *more):
        proviso.write("d.csv", "\n".join(["medicines,site", *rows]))
        found = proviso.rows("predict", "m.pvm", "d.csv", "--proba", "--engine", "interpret", *more)
        return [float(row["p_paracetamol"]) for row in found]

    brand, generic, other = chances(["JANTOVEN,north", "warfarin,north", "zinc,north"])
    assert brand == generic > other + 0.2
    assert chances(["warfarin,uphill", "Coumadin,north"], "--rules", "new.req") == [brand] * 2
    assert (
        proviso.json("eval", "m.pvm", "train.csv", "--rules", "new.req", "--engine", "interpret")[
            "accuracy"
        ]
        > 0.6
    )

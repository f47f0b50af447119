"""Rules that others have published about four data sets, and how many rows go against each."""

import shutil

import pytest
from harness import ROOT, by_diagnostics

COVERTYPE = """
labels cover_type: spruce_fir, lodgepole_pine, ponderosa_pine, cottonwood_willow, aspen,
                   douglas_fir, krummholz
input elevation: number
input area: one of rawah, neota, comanche_peak, cache_la_poudre from "wilderness_area"
input soil_type: integer in 1..40
let low = {ponderosa_pine, douglas_fir, cottonwood_willow}

rule high: forbid low when elevation > 2896
rule low_krummholz: forbid krummholz when elevation < 2743
rule low_spruce: forbid spruce_fir when elevation < 2743
rule poudre: allow only low when area == cache_la_poudre
rule neota_spruce: allow only spruce_fir when area == neota
rule rawah_comanche: allow only lodgepole_pine, spruce_fir, aspen
  when area in {rawah, comanche_peak}
rule rawah_neota: forbid low when area in {rawah, neota}
rule poudre_weaker: forbid spruce_fir, aspen, krummholz when area == cache_la_poudre
rule cottonwood: forbid cottonwood_willow unless area == cache_la_poudre
rule neota_aspen: forbid aspen when area == neota
rule alpine: forbid low when soil_type in 35..40
rule montane: forbid spruce_fir, krummholz when soil_type in 1..6
"""

MUSHROOM = """
use "mushroom.req"
input population: text
let p1 = odor not in {almond, anise, none}
let p2 = spore_print_color == green
let p3 = odor == none and stalk_surface_below_ring == scaly and stalk_color_above_ring != brown
let p4 = habitat == leaves and cap_color == white

rule white_clusters: allow only poisonous when population == "clustered" and cap_color == white
rule after_one: allow only edible unless p1
rule after_two: allow only edible unless p1 or p2
rule after_three: allow only edible unless p1 or p2 or p3
rule after_four: allow only edible unless p1 or p2 or p3 or p4
"""

CAR = """
labels acceptability: unacc, acc, good, vgood
input buying: one of low, med, high, vhigh
input maint: one of low, med, high, vhigh
input persons: one of 2, 4, more
input lug_boot: one of small, med, big
input safety: one of low, med, high

rule two_seats: allow only unacc when persons == 2
rule unsafe: allow only unacc when safety == low
rule dear_twice: allow only unacc
  when buying >= high and maint >= high and (buying == vhigh or maint == vhigh)
rule dear: forbid good, vgood when buying >= high
rule not_the_best: forbid vgood when safety != high or lug_boot == small
"""

EWT_POS = """
use "tags.req"
input xpos: text
let listed(tag) = word is known and (any c in closed: c.upos == tag and c.word == plain_word)

rule particles: forbid PART unless listed(PART)
rule determiners: forbid DET unless listed(DET)
rule auxiliaries: forbid AUX unless listed(AUX)
rule conjunctions:
  allow only CCONJ when xpos == "CC"
  forbid CCONJ unless xpos == "CC"
rule modals: allow only AUX when xpos == "MD"
"""

# For each rule, the rows that it applies to and the rows against it, as (train, test). None is
# for a count that was not published, or that counts something other than firing.
PUBLISHED = {
    "covertype": (
        COVERTYPE,
        ("train.csv", "test.csv.gz"),
        {
            "high": ((5662, 376717), (0, 4)),
            "low_krummholz": ((7428, 104908), (0, 0)),
            "low_spruce": ((7428, 104908), (38, 3759)),
            "poudre": ((4675, 32293), (20, 3006)),
            "neota_spruce": ((499, 29385), (318, 10971)),
            "rawah_comanche": ((9946, 504214), (3733, 36399)),
            "rawah_neota": ((4096, 286584), (0, 0)),
            "poudre_weaker": ((4675, 32293), (0, 0)),
            "cottonwood": ((10445, 533599), (0, 0)),
            "neota_aspen": ((499, 29385), (0, 0)),
            "alpine": ((1990, 38447), (0, 0)),
            "montane": ((3598, 32349), (12, 248)),
        },
    ),
    "mushroom": (
        MUSHROOM,
        ("train.csv", "test.csv"),
        {
            "smell": ((2607, 1189), (0, 0)),
            "green_spores": ((53, 19), (0, 0)),
            "scaly_stalk": ((27, 13), (0, 0)),
            "white_in_leaves": ((5, 3), (0, 0)),
            "white_clusters": ((5, 3), (0, 0)),
            "after_one": (None, (85, 35)),
            "after_two": (None, (32, 16)),
            "after_three": (None, (5, 3)),
            "after_four": ((2995, 1213), (0, 0)),
        },
    ),
    "car": (
        CAR,
        ("train.csv", "test.csv"),
        {
            "two_seats": ((391, 185), (0, 0)),
            "unsafe": ((405, 171), (0, 0)),
            "dear_twice": ((215, 109), (0, 0)),
            "dear": ((594, 270), (0, 0)),
            "not_the_best": ((945, 399), (0, 0)),
        },
    ),
    "ewt_pos": (
        EWT_POS,
        ("train.csv.gz", "test.csv"),
        {
            "closed_classes": (None, (187, 30)),
            "particles": ((192228, 23597), (3, 0)),
            "determiners": ((184570, 22796), (17, 3)),
            "auxiliaries": ((188150, 23132), (167, 27)),
            "conjunctions": ((204577, 25094), (0, 0)),
            "modals": ((3292, 400), (0, 0)),
            "words": ((180084, 21865), (1, 0)),
            "stops": ((17706, 2353), (7, 1)),
            "numerals": ((2572, 322), (5, 2)),
        },
    ),
}


@pytest.mark.parametrize(
    "part", [0, pytest.param(1, marks=pytest.mark.slow)], ids=["train", "test"]
)
@pytest.mark.parametrize("name", PUBLISHED)
def test_counts_are_the_published_ones(proviso, data, name, part):
    source, files, counts = PUBLISHED[name]
    arguments = [proviso.write("rules.req", source), data(f"{name}/{files[part]}")]
    arguments += ["--engine", "interpret"]
    for example in (ROOT / "examples" / name).glob("*.req"):
        shutil.copy(example, proviso.folder)
    if name == "ewt_pos":
        shutil.copy(data("ewt_pos/closed_classes.csv"), proviso.folder)
    against = {rule: pairs[1][part] for rule, pairs in counts.items()}

    verified = proviso.json("verify", *arguments, status=int(any(against.values())))
    assert verified["by_rule"] == against

    checked = proviso.json("check", *arguments, "--time-limit", 0.001, status=by_diagnostics)[
        "rules"
    ]
    assert {each["rule"]: each["contradicts"] for each in checked} == against
    for each in checked:
        applies = counts[each["rule"]][0]
        assert applies is None or each["fires"] == applies[part], each

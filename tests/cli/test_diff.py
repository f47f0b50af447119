"""`diff`: proofs of equivalence, rows that tell two rule files apart, and counts on data."""

import shutil

import pytest
from harness import ROOT

OLD = """labels drug: ibuprofen, naproxen, codeine
input age: integer in 0..120
input egfr: number in 0..200 optional
input site: one of north, south
input medicines: list
rule kidneys: forbid ibuprofen, naproxen when egfr < 30
rule children: forbid codeine when age < 12 or site == north
rule thinners: forbid ibuprofen when "warfarin" in medicines
rule stock per site: require count(label == codeine) <= 40
"""

REWORDED = """rule packs "In stock" per place: require count(label == codeine) <= 40
rule blood: require label != ibuprofen when any m in medicines: m == "Warfarin"
rule southern: forbid codeine unless place == south
rule young "A new reason": allow only nsaids when not (years >= 11 + 1)
rule renal: require 30 <= egfr when label in nsaids
let nsaids = labels - {codeine}
input medicines: list
input place: one of north, south from "Site"
input egfr: number in 0..200 optional
input years: integer in 0..120 from "age"
labels drug: ibuprofen, naproxen, codeine
"""

REMARKS = ["reason", "reason", "input_order"]  # on that rewording


def diff(proviso, new, *options, status, old=OLD):
    proviso.write("old.req", old)
    proviso.write("new.req", new)
    return proviso.json("diff", "old.req", "new.req", *options, status=status)


def test_a_reordered_reworded_rulebook_is_equivalent(proviso):
    report = diff(proviso, REWORDED, "--strict", status=0)
    assert [change["kind"] for change in report.pop("changes")] == REMARKS
    assert report == {"equivalent": "proved", "differ": False, "remarks": []}
    assert "Proved: the row rules are equivalent." in proviso("diff", "old.req", "new.req").stdout


def test_labels_and_values_are_matched_by_name(proviso):
    old = OLD[: OLD.index("rule stock")]
    new = old.replace("north, south", "South, North").replace("site == north", "site == North")
    new = new.replace("ibuprofen, naproxen, codeine", "codeine, naproxen, ibuprofen")
    assert diff(proviso, new, old=old, status=0)["equivalent"] == "proved"


def test_headers_that_one_file_spells_apart_may_be_two_columns(proviso):
    old = 'labels y: p, q\ninput a: integer from "K"\ninput b: integer from "k"\n'
    new = old + "rule r: forbid p when a != b"
    (change,) = diff(proviso, new, old=old, status=1)["changes"]
    assert change["kind"] == "forbidden" and len(set(change["example"].values())) == 2


def test_finds_the_row_that_tells_less_from_at_most(proviso):
    changes = diff(proviso, OLD.replace("egfr < 30", "egfr <= 30"), status=1)["changes"]
    assert {(c["kind"], c["label"], c["example"]["egfr"], *c["rules"]) for c in changes} == {
        ("forbidden", "ibuprofen", 30, "kidneys"),
        ("forbidden", "naproxen", 30, "kidneys"),
    }
    assert "egfr = 30" in proviso("diff", "old.req", "new.req", status=1).stdout


def test_sums_that_round_apart_are_not_equivalent(proviso):
    old = "labels l: a, b\n" + "".join(f"input {x}: number in 0..1\n" for x in "xyz")
    rule = "rule r: forbid a when {} > 1\n"
    new, old = old + rule.format("x + (y + z)"), old + rule.format("(x + y) + z")
    # In real numbers they are the same, which is proved at once. The row takes longer to find.
    report = diff(proviso, new, "--time-limit", 2, old=old, status=lambda r: int(r["differ"]))
    assert report["equivalent"] != "proved"


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("<= 40", "<= 41", "only the new rules have the batch statement on line 9, in `stock`"),
        ("0..120", "0..110", "for `age`, only the old rules accept some of its range"),
        (" optional", "", "for `egfr`, only the old rules accept a missing value"),
        ("north, south", "north, south, east", "only the new rules accept some values"),
        ("input age", "fallback refer input age", "only the new rules have the fallback `refer`"),
    ],
)
def test_changes_outside_the_row_rules(proviso, before, after, words):
    report = diff(proviso, OLD.replace(before, after), status=1)
    assert report["equivalent"] == "proved"
    assert any(words in change["message"] for change in report["changes"])


def test_a_new_label(proviso):
    change = diff(proviso, OLD.replace("naproxen, codeine", "naproxen, codeine, rest"), status=1)
    assert "`rest` is newly allowed" in change["changes"][0]["message"]


def test_counts_the_rows_that_change(proviso):
    rows = "".join(f"{age % 20},50,south,\n" for age in range(10_000))
    proviso.write("rows.csv", "age,egfr,site,medicines\n" + rows + "x,50,south,\n")
    new, options = OLD.replace("age < 12", "age < 10"), ["rows.csv", "--engine", "interpret"]
    report = diff(proviso, new, *options, "--bad-rows", "skip", status=1)
    assert (report["rows"], report["rows_bad"], report["rows_changed"]) == (10_001, 1, 1000)
    assert report["first_changed"][:4] == [11, 12, 31, 32]
    assert [(c["kind"], c["label"], c["rows"]) for c in report["changes"]] == [
        ("allowed", "codeine", 1000)
    ]
    assert "row 10001" in proviso("diff", "old.req", "new.req", *options, status=2).stderr


def test_one_changed_cell_of_a_table(proviso):
    for name in ("old", "new"):
        shutil.copytree(ROOT / "examples/therapy", proviso.folder / name)
    arguments = ["diff", "old/therapy.req", "new/therapy.req", "--time-limit", 100]
    assert proviso.json(*arguments)["equivalent"] == "proved"
    table = (proviso.folder / "new/interactions.csv").read_text()
    proviso.write("new/interactions.csv", table.replace("fluconazole,minor", "fluconazole,major"))
    [change] = proviso.json(*arguments, status=1)["changes"]
    assert (change["label"], change["rules"]) == ("codeine", ["major_interaction"])
    assert change["example"]["medicines"] == "fluconazole"


LIMITED = """labels pick from "picks.csv" (cost: number)
input site: one of north, south
rule some: expect share(label == a given site == north) <= 40%
rule right: expect share(label == truth) >= 70%
rule sure: expect mean(probability(b)) <= 0.5 under swap(site)
rule stock per site: require count(label in {a, c}) <= 5
rule others: require count(label != b) <= 90
rule budget: require sum(label.cost) <= 90
rule even: require gap(share(label == b) by site) <= 10%
rule runs for neighbours x, y: forbid when x.label == y.label
"""


@pytest.mark.parametrize(
    ("picks", "edit", "changed"),
    [
        ("a,1 b,2 c,3 d,4 e,5", ("", ""), []),
        ("d,4 c,3 b,2 a,1", ("north, south", "south, north"), []),
        ("b,2 a,1 c,3 d,4", ("label == a given", "label == b given"), ["some"]),
        ("a,1 b,2 c,3 d,4 e,5", ("{a, c}", "{a, c, e}"), ["stock"]),
        ("b,1 a,2 c,3 d,4", ("", ""), ["budget"]),
    ],
)
def test_a_limit_is_changed_only_if_it_says_something_else(proviso, picks, edit, changed):
    proviso.write("picks.csv", "pick,cost\na,1\nb,2\nc,3\nd,4\n")
    proviso.write("newer.csv", "pick,cost\n" + picks.replace(" ", "\n"))
    new = LIMITED.replace("picks.csv", "newer.csv").replace(*edit)
    report = diff(proviso, new, old=LIMITED, status=int("e" in picks or bool(changed)))
    limits = [c["message"] for c in report["changes"] if c["kind"] in ("batch", "statistical")]
    assert sorted({message.split("`")[1] for message in limits}) == changed


def test_a_column_that_one_file_hides_is_a_change(proviso):
    report = diff(proviso, OLD + "hide site\n", status=1)
    assert [(c["kind"], c["message"]) for c in report["changes"]] == [
        ("hide", "only the new rules hide `site` from the model")
    ]
    report = diff(proviso, REWORDED + "hide place\n", old=OLD + "hide site\n", status=0)
    assert [change["kind"] for change in report["changes"]] == REMARKS


SIGNED = """about version: "{version}"
labels drug from "{drugs}"
input age: integer in 0..120
param unit = {unit}
rule young "{reason}": require age + 0 * unit >= label.min_age
test "adults": always codeine when age >= {adult}
"""


def test_what_the_signers_read_is_listed_but_is_no_difference(proviso):
    proviso.write("a.csv", "name,min_age,team\ncodeine,12,north\naspirin,16,south\n")
    proviso.write("b.csv", "name,min_age,team\naspirin,16,east\ncodeine,12,north\n")
    old = SIGNED.format(version="1", drugs="a.csv", unit=1, reason="Too young", adult=18)
    new = SIGNED.format(version="2", drugs="b.csv", unit=2, reason="Not yet", adult=21)
    report = diff(proviso, new, old=old, status=0)
    assert [(change["kind"], change["message"]) for change in report["changes"][1:]] == [
        ("param", "the param `unit` was 1 and is now 2"),
        ("reason", 'the reason of `young` was "Too young" and is now "Not yet"'),
        ("test", 'the test "adults" now claims something else'),
        ("attribute", 'the attribute `team` of `aspirin` was "south" and is now "east"'),
        ("about", 'the `about` entry `version` was "1" and is now "2"'),
    ]
    assert diff(proviso, old, old=old, status=0)["changes"] == []


@pytest.mark.parametrize(
    ("more", "kinds"),
    [
        ("rule r: cost 2 when label == codeine", ["cost", "cost"]),
        ("rule r: cost 1 when label == codeine  cost 1 when label == codeine", ["cost"]),
        ("rule r: cost 1 when label == codeine  avoid codeine when age < 18", ["avoid"]),
        ("rule r: cost 1 when label == codeine\nalias north: N", ["input"]),
        ("rule r: cost 1 when label == codeine\ntruth outcome: good, poor", ["truth"]),
    ],
)
def test_costs_avoids_and_aliases_are_differences(proviso, more, kinds):
    old = OLD + "rule r: cost 1 when label == codeine"
    report = diff(proviso, OLD + more, old=old, status=1)
    assert [change["kind"] for change in report["changes"]] == kinds


def test_two_models_are_compared_by_their_decisions(proviso):
    proviso.write("r.req", "labels y: low, high\ninput x: number\n")
    for name, cut in (("old", 10), ("new", 20)):
        rows = "".join(f"{x},{'high' if x >= cut else 'low'}\n" for x in range(30))
        proviso.write(f"{name}.csv", "x,y\n" + rows)
        proviso("train", "r.req", f"{name}.csv", "-o", f"{name}.pvm", "--engine", "interpret")
    old, new = (proviso.rows("predict", f"{name}.pvm", "old.csv") for name in ("old", "new"))
    changed = [int(a["row"]) for a, b in zip(old, new, strict=True) if a != b]
    report = proviso.json("diff", "old.pvm", "new.pvm", "old.csv")
    assert report["rows_changed"] == 0 and report["decisions_changed"] == len(changed) > 5
    assert report["first_decisions_changed"] == changed[:10]

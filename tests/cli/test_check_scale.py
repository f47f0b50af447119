"""Proofs about long tables and many labels, which the solver is shown only in part."""

import pytest

BANDED = """labels y: a, b
input x: integer in 0..{most}
table t from "{table}" (low: integer, high: integer)
rule r: forbid a when any c in t: c.low <= x and x <= c.high
"""


def write_bands(proviso, name, bands, more=""):
    proviso.write(f"{name}.csv", "low,high\n" + "".join(f"{a},{b}\n" for a, b in bands))
    rules = BANDED.format(table=f"{name}.csv", most=max(b for _, b in bands))
    return proviso.write(f"{name}.req", rules + more)


def test_diff_finds_the_one_row_that_differs(proviso):
    bands = [(10 * i, 10 * i + 4) for i in range(5000)]
    old = write_bands(proviso, "old", bands)
    new = write_bands(proviso, "new", [*bands[:4700], (47000, 47005), *bands[4701:]])
    (change,) = proviso.json("diff", old, new, "--time-limit", 100, status=1)["changes"]
    assert (change["kind"], change["example"]) == ("forbidden", {"x": 47005})
    shuffled = write_bands(proviso, "new", bands[::-1])
    assert proviso.json("diff", old, shuffled, "--time-limit", 100)["equivalent"] == "proved"


@pytest.mark.parametrize("gap", [None, 4321])
def test_a_proof_may_need_every_row(proviso, gap):
    bands = [(10 * i, 10 * i + 9) for i in range(600)]
    bands[432:433] = [(4320, 4320), (4322 if gap else 4321, 4329)]
    rules = write_bands(proviso, "r", bands, 'test "covered": never a\n')
    report = proviso.json("check", rules, "--time-limit", 100, status=bool(gap))
    assert report["tests"][0]["status"] == ("refuted" if gap else "proved")
    errors = [each for each in report["diagnostics"] if each["level"] == "error"]
    assert [each["example"]["x"] for each in errors] == ([gap] if gap else [])


def test_many_labels(proviso):
    rules = "labels y: 0..19999\ninput x: number in 0..19997\nrule r: forbid when label > x\n"
    report = proviso.json("check", proviso.write("r.req", rules), "--time-limit", 100)
    assert (report["total"], report["undecided"]) == ("proved", 0)
    assert [each["message"].split("`")[1] for each in report["diagnostics"]] == ["19998", "19999"]


def test_each_of_many_rules_is_implied_by_the_first_like_it(proviso):
    rules = "labels y: a, b, c\ninput x: number\n"
    rules += "".join(f"rule r{i}: forbid {'ab'[i % 2]} when x > {i}\n" for i in range(300))
    report = proviso.json("check", proviso.write("r.req", rules), "--time-limit", 100)
    assert [each["message"] for each in report["diagnostics"]] == [
        f"the rule `r{i}` is already implied by `r{i % 2}`" for i in range(2, 300)
    ]
    assert all(each["example"]["x"] > i for i, each in enumerate(report["diagnostics"], 2))


BANDS = [(10 * i, 10 * i + 9) for i in range(600)]
QUOTA = "rule quota: require count(label == a) >= 1\n"


def messages(report, level):
    return " ".join(each["message"] for each in report["diagnostics"] if each["level"] == level)


@pytest.mark.parametrize("gap", [False, True])
def test_a_clash_of_limits_may_rest_on_every_row_of_a_table(proviso, gap):
    rules = write_bands(proviso, "r", [*BANDS[:-1], (5990 + gap, 5999)], QUOTA)
    report = proviso.json("check", rules, "--time-limit", 100, status=not gap)
    assert ("`r` and `quota` contradict each other" in messages(report, "error")) != gap
    assert report["undecided"] == 0


def test_so_may_a_label_that_is_never_the_cheapest(proviso):
    costs = "rule c: cost 1 when label == a and (any e in t: e.low <= x and x <= e.high)\n"
    write_bands(proviso, "r", BANDS)
    rules = BANDED.format(table="r.csv", most=5999).split("rule")[0] + costs
    report = proviso.json("check", proviso.write("r.req", rules), "--time-limit", 100)
    assert "`a` is never the cheapest" in messages(report, "warning")


def test_limits_that_rest_on_a_table_too_long_to_spell_out_are_left_open(proviso):
    proviso.write("t.csv", "key,size\n" + "".join(f"{3 * i},{i % 7}\n" for i in range(5000)))
    rules = """labels y: a, b
    input x: integer
    table t from "t.csv" (key: integer, size: integer)
    rule r: forbid when any c in t: c.key == x and c.size > (if label == a then -1 else 9)
    rule quota: require count(label == a) >= 1
    """
    report = proviso.json("check", proviso.write("r.req", rules), "--time-limit", 100)
    assert report["undecided"] and "too long to spell out" in messages(report, "note")


def test_a_missing_value_may_force_the_last_of_many_labels(proviso):
    rules = """labels y: 0..99
    input x: number optional
    input z: number
    rule low: forbid when label < 99 and x > 0
    rule top: forbid 99 when x > 0 and z > 0
    """
    report = proviso.json("check", proviso.write("r.req", rules), status=1)
    assert "a missing `x` alone forces the label `99`" in messages(report, "warning")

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

"""`diff` on long synthetic tables that say which of many labels a row may get."""

import pytest

DEPOTS = [f"d{i}" for i in range(300)]
BANDS = [(10 * i, 10 * i + 9, DEPOTS[i * 7 % 300]) for i in range(4200)]
MATCHES = "e in t: zip in e.low..e.high and e.depot == label"
ANY = f"rule r: require any {MATCHES}"


def write(proviso, name, rows, rule=ANY, depots=DEPOTS):
    proviso.write(f"{name}.csv", "low,high,depot\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    return proviso.write(
        f"{name}.req",
        f"labels y: {', '.join(depots)}\nfallback none\ninput zip: integer in 0..41999\n"
        f'table t from "{name}.csv" (low: integer, high: integer, depot: label)\n{rule}\n',
    )


def edit(row, rows=BANDS):
    return [row if each[0] == row[0] else each for each in rows]


def changes(proviso, old, new):
    report = proviso.json("diff", old, new, "--time-limit", 100, status=1)
    return [(c["kind"], c.get("label"), c.get("example")) for c in report["changes"]]


@pytest.mark.parametrize("rule", [ANY, f"rule r: require count({MATCHES}) >= 1"])
def test_one_cell_among_many_labels(proviso, rule):
    low, high, depot = BANDS[4150]
    old = write(proviso, "old", BANDS, rule)
    new = write(proviso, "new", edit((low, high - 1, depot))[::-1], rule)
    assert changes(proviso, old, new) == [("forbidden", depot, {"zip": high})]


def test_a_new_label_takes_over_a_band(proviso):
    low, high, depot = BANDS[4150]
    old = write(proviso, "old", BANDS)
    new = write(proviso, "new", edit((low, high, "added")), depots=["added", *DEPOTS])
    found = changes(proviso, old, new)
    assert [each[:2] for each in found] == [("forbidden", depot), ("allowed", "added")]
    assert all(low <= each[2]["zip"] <= high for each in found)


def test_shuffled_rows_and_a_row_that_others_cover_change_nothing(proviso):
    low, high, depot = BANDS[17]
    old = write(proviso, "old", BANDS)
    new = write(proviso, "new", [*BANDS[::-1], (low + 1, high, depot)])
    assert proviso.json("diff", old, new, "--time-limit", 100)["equivalent"] == "proved"


def test_an_unfinished_proof_names_the_changed_table(proviso):
    low, high, depot = BANDS[4150]
    old = write(proviso, "old", BANDS)
    new = write(proviso, "new", [*edit((low, high - 1, depot)), (high, high, depot)])
    report = proviso.json("diff", old, new, "--time-limit", 0.001)
    assert report["equivalent"] == "not proved"
    table, advice = (each["message"] for each in report["changes"])
    assert table == "the table `t` has changed: it loses 1 row and gains 2 rows"
    assert "--time-limit" in advice


def test_one_text_of_a_long_column(proviso):
    files = []
    for name, last in [("old", "gone"), ("new", "come")]:
        proviso.write(f"{name}.csv", "code\n" + "".join(f"c{i}\n" for i in range(4200)) + last)
        rules = f'labels y: a, b\ninput code: text\ntable t from "{name}.csv"\n'
        files.append(proviso.write(f"{name}.req", rules + "rule r: forbid a when code in t.code\n"))
    assert sorted(changes(proviso, *files)) == [
        ("allowed", "a", {"code": "gone"}),
        ("forbidden", "a", {"code": "come"}),
    ]

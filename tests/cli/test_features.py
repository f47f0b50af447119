"""Columns that would mislead a learner or leak into its file. All the data is synthetic."""

import numpy as np
import pytest

QUICK = ("--engine", "interpret")
RULES = "labels y: low, high\n"


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows).round(4)
    return {"x": list(x), "y": list(np.where(x + rng.normal(size=rows) / 3 > 0, "high", "low"))}


def write(proviso, name, table):
    lines = [",".join(map(str, row)) for row in [table, *zip(*table.values(), strict=True)]]
    proviso.write(name, "\n".join(lines) + "\n")


def train(proviso, table, *options, rules=RULES, status=0):
    proviso.write("r.req", rules)
    write(proviso, "old.csv", table)
    return proviso("train", "r.req", "old.csv", "-o", "m.pvm", *QUICK, *options, status=status)


def features(proviso):
    return [column["name"] for column in proviso.json("info", "m.pvm")["training"]["features"]]


def predict(proviso, table, *options, status=0):
    write(proviso, "new.csv", table)
    return proviso("predict", "m.pvm", "new.csv", "--proba", *QUICK, *options, status=status)


def accuracy(proviso, table):
    write(proviso, "new.csv", table)
    return proviso.json("eval", "m.pvm", "new.csv", *QUICK)["accuracy"]


@pytest.mark.parametrize("rows", [200, 1500])
def test_ids_are_no_features(proviso, rows):
    rng = np.random.default_rng(1)
    table = draw(rows) | {
        "ticket": range(7000, 7000 + 3 * rows, 3),
        "shuffled": rng.permutation(rows),
        "person": [f"Pat Quill{n}" for n in rng.permutation(rows)],
        "visit_id": rng.integers(10**8, size=rows),
        "store_id": rng.integers(6, size=rows),
        "salary": rng.integers(10**6, size=rows),
    }
    said = train(proviso, table).stderr
    assert features(proviso) == ["x", "store_id", "salary"]
    assert said.count("looks like an id") == 4
    assert b"quill" not in (proviso.folder / "m.pvm").read_bytes().lower()
    predict(proviso, {name: table[name] for name in ("x", "store_id", "salary")})


def test_an_id_is_kept_where_it_is_meant(proviso):
    table = draw(100) | {"day": range(100)}
    train(proviso, table, "--features", "x,day")
    assert features(proviso) == ["x", "day"]
    train(proviso, table, rules=RULES + "input day: integer\nrule r: forbid high when day < 0\n")
    assert features(proviso) == ["day", "x"]
    train(proviso, table, rules=RULES + "input day: integer\nrule r: forbid high when day == -1\n")
    assert features(proviso) == ["x"]
    train(proviso, {"day": table["day"], "y": table["y"]})
    assert features(proviso) == ["day"]


def test_a_rare_value_is_learnt_but_not_stored_as_text(proviso):
    towns = ["Ashby"] * 30 + ["Brock"] * 30 + ["Zennor"] * 4
    train(proviso, {"town": towns, "y": ["low"] * 60 + ["high"] * 4}, "--c", 100)
    stored = (proviso.folder / "m.pvm").read_bytes().lower()
    assert b"ashby" in stored and b"zennor" not in stored
    lines = predict(proviso, {"town": ["ZENNOR", "Ashby"]}).stdout.splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == ["high", "low"]


@pytest.mark.parametrize(("stray", "count"), [("<-2", 1), ("pending", 60)])
def test_a_stray_cell_among_numbers_is_refused(proviso, stray, count):
    table = draw(200)
    table["x"][4 : 4 + count] = [stray] * count
    assert f"row 5, column `x`: `{stray}` is no number" in train(proviso, table, status=2).stderr
    train(proviso, table | {"x": ["1", "2", "2", "3+"] * 50})


def test_a_stray_cell_among_dates_is_refused(proviso):
    days = [f"2024-03-{1 + n % 28:02}" for n in range(99)] + ["soon"]
    assert "`soon` is no date" in train(proviso, draw(100) | {"on": days}, status=2).stderr


def test_a_new_value_in_a_column_of_two_makes_a_bad_row(proviso):
    table = draw(300)
    train(proviso, {"band": ["up" if x > 0 else "down" for x in table["x"]], "y": table["y"]})
    new = {"n": [1, 2, 3], "band": ["up", "U", ""]}
    refusal = predict(proviso, new, status=2).stderr
    assert "row 2" in refusal and "`U`" in refusal and "--unseen missing" in refusal
    lines = predict(proviso, new, "--unseen", "missing").stdout.splitlines()
    assert lines[2][1:] == lines[3][1:]


def test_common_new_values_are_refused_and_rare_ones_are_not(proviso):
    kinds = [f"k{n % 8}" for n in range(800)]
    train(proviso, draw(800) | {"kind": kinds})
    predict(proviso, draw(800) | {"kind": ["other"] * 6 + kinds[6:]})
    predict(proviso, draw(1) | {"kind": ["other"]})
    renamed = draw(800) | {"kind": [kind.replace("k3", "three") for kind in kinds]}
    assert (
        "100 of 800 rows hold values that training never saw, such as `three`"
        in predict(proviso, renamed, status=2).stderr
    )
    predict(proviso, renamed, "--unseen", "missing")


@pytest.mark.parametrize("noisy", [(0.3, 0.1 + 0.2), (0, 0.1 + 0.2 - 0.3), (0.3, 0.30000004)])
@pytest.mark.parametrize("learner", ["logistic", "boost"])
def test_rounding_error_is_no_signal(proviso, noisy, learner):
    table = draw(300)
    train(proviso, table | {"rate": [noisy[y == "high"] for y in table["y"]]}, "--learner", learner)
    assert accuracy(proviso, draw(1000, seed=1) | {"rate": [0.31] * 1000}) > 0.8


@pytest.mark.parametrize("learner", ["logistic", "boost"])
@pytest.mark.parametrize(("wild", "count"), [(9999, 1), (3.4e38, 1), (-1e6, 4), (1e20, 40)])
def test_wild_cells_leave_the_rest_their_scale(proviso, learner, wild, count):
    table = draw(1000)
    table["x"][:count] = [wild] * count
    assert "column `x` has" in train(proviso, table, "--learner", learner).stderr
    new = draw(1000, seed=1)
    assert accuracy(proviso, new) > 0.85
    if learner == "boost":
        scaled = predict(proviso, table).stdout
        train(proviso, table, "--learner", learner, "--no-scale")
        assert predict(proviso, table).stdout == scaled


def test_a_row_of_weight_0_changes_nothing(proviso):
    table = draw(200) | {"kind": ["a", "b", "c", "d"] * 50, "w": [1] * 200}
    train(proviso, table, "--weight", "w")
    before = predict(proviso, table).stdout
    extra = {"x": 7, "y": "low", "kind": "", "w": 0}
    train(proviso, {name: [*cells, extra[name]] for name, cells in table.items()}, "--weight", "w")
    assert predict(proviso, table).stdout == before

"""Statistical rules over very many groups, or over a swap among very many values."""

import numpy as np
import pandas as pd
import pytest

INTERPRET = ("--engine", "interpret")
TRAIN = ("train", "r.req", "d.csv", "-o", "m.pvm", "--expect-on", "training", *INTERPRET)
VALUES = [f"v{number}" for number in range(70)]
SWAPPED = f"""labels y: a, b, c
input k: one of {", ".join(VALUES)} optional
rule never: forbid c when k is known and k == v3
"""


def write_rows(proviso, count, **more):
    random = np.random.default_rng(0)
    x = random.normal(size=count).round(3)
    y = np.array(list("abc"))[np.digitize(x + 0.5 * random.normal(size=count), [-0.5, 0.5])]
    rows = pd.DataFrame({"x": x, **more, "y": y})
    rows.to_csv(proviso.folder / "d.csv", index=False)
    return rows


def predict(proviso, rows):
    rows.to_csv(proviso.folder / "p.csv", index=False)
    found = pd.DataFrame(proviso.rows("predict", "m.pvm", "p.csv", "--proba", *INTERPRET))
    return found.prediction, found[["p_a", "p_b", "p_c"]].to_numpy(float)


def test_a_gap_among_600_groups_is_met_in_few_rounds(proviso):
    rows = write_rows(proviso, 6000, g=np.arange(6000) % 600)
    rule = "rule r: expect gap(mean(probability(a)) by g) <= 5%"
    proviso.write("r.req", "labels y: a, b, c\ninput g: integer\nhide g\n" + rule)
    assert proviso.json(*TRAIN)["statistical"]["rounds"] <= 15
    means = pd.Series(predict(proviso, rows)[1][:, 0]).groupby(rows.g).mean()
    assert 0.04 < means.max() - means.min() <= 0.05


def test_copies_in_blocks_are_each_counted_once(proviso):
    rows = write_rows(proviso, 150, k=[[*VALUES, None][row % 71] for row in range(150)])
    rules = """rule wrong: expect count(label != truth) <= 1e6 under swap(k)
rule sure: expect worst(probability(c)) <= 1 under swap(k)"""
    proviso.write("r.req", SWAPPED + rules)
    wrong, sure = proviso.json(*TRAIN)["expectations"]
    copies = pd.concat([rows[rows.k != value].assign(k=value) for value in VALUES])
    labels, chances = predict(proviso, copies)
    assert wrong["value"] == (labels.to_numpy() != copies.y.to_numpy()).sum()
    assert (wrong["rows"], sure["value"]) == (150, pytest.approx(chances[:, 2].max()))


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["mean(shift) <= 0.005", "worst(shift) <= 0.03"])
def test_a_limit_on_copies_in_blocks_is_met_on_them_all(proviso, limit):
    write_rows(proviso, 140, k=VALUES * 2)
    head = SWAPPED.split("rule never")[0]
    proviso.write("r.req", f"{head}rule blind: expect {limit} under swap(k)")
    record = proviso.json(*TRAIN)
    (blind,) = record["expectations"]
    assert blind["plain_value"] > 2 * blind["limit"] and record["statistical"]["accuracy"] > 0.68
    (measured,) = proviso.json("eval", "m.pvm", "d.csv", *INTERPRET)["expectations"]
    assert measured["value"] == pytest.approx(blind["value"])

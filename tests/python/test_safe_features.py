"""Misleading columns, huge scores and certificates, from Python. All the data is synthetic."""

import numpy as np
import pandas as pd
import proviso as pv
import pyarrow as pa
import pytest

from tests.python.test_shards import fit

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
RULES = "labels y: low, high\n"


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    y = np.where(x + rng.normal(size=rows) / 3 > 0, "high", "low")
    return pd.DataFrame({"x": x, "band": np.where(rng.random(rows) < 0.5, "up", "down"), "y": y})


def test_ids_and_rare_values_stay_out_of_the_model_on_shards_too(tmp_path):
    table = draw(400).assign(
        number=range(400),
        person=[f"Pat Quill{n}" for n in range(400)],
        town=["Zennor"] * 2 + ["Ashby"] * 396 + ["Brock"] * 2,
    )
    table.loc[::100, "town"] = "Brock"
    rules, arrow = pv.compile(text=RULES), pa.Table.from_pandas(table)
    for train in lambda: pv.train(rules, table), lambda: fit(rules, [arrow[:150], arrow[150:]]):
        with pytest.warns(pv.ProvisoWarning, match="looks like an id"):
            model = train()
        assert [column["name"] for column in model.record["features"]] == ["x", "band", "town"]
        model.save(tmp_path / "m.pvm")
        stored = (tmp_path / "m.pvm").read_bytes()
        assert b"brock" in stored and b"zennor" not in stored and b"quill" not in stored
        assert not model.certify(table[::3])["held_out"]


def test_a_stray_cell_in_an_object_column_is_refused():
    table = draw(100).astype({"x": object})
    table.loc[6, "x"] = "<-2"
    with pytest.raises(pv.ProvisoError, match="row 7, column `x`: `<-2` is no number"):
        pv.train(pv.compile(text=RULES), table)


@pytest.mark.parametrize("dtype", [object, "category"])
def test_renamed_values_are_refused_unless_they_are_to_be_missing(dtype):
    rules = pv.compile(text=RULES)
    for table in draw(300), draw(300).assign(band=list("abcde") * 60):
        model = pv.train(rules, table.astype({"band": dtype}))
        renamed = table.assign(band="new " + table.band).astype({"band": dtype})
        with pytest.raises(pv.ProvisoError, match='unseen="missing"'):
            model.predict(renamed)
        assert (model.predict(renamed, unseen="missing") == table.y).mean() > 0.8


@pytest.mark.parametrize("repair", ["score", "changes"])
def test_huge_scores_spoil_no_other_row_of_a_large_batch(repair):
    rng = np.random.default_rng(5)
    scores, shut = rng.normal(size=(3000, 3)), rng.random(3000) < 0.3
    text = "labels y: a, b, c\ninput shut: bool\nrule few: require share(label == a) <= 10%\n"
    forbidding = pv.compile(text=text + "rule no_c: forbid c when shut\n")
    expected = forbidding.enforce({"shut": shut}, scores, repair=repair)
    for stand_in in -1e20, scores[shut, 2] - 1e9, -1e18 * (1 + rng.random(shut.sum())):
        scores[shut, 2] = stand_in
        found = pv.compile(text=text).enforce({"shut": shut}, scores, repair=repair)
        assert list(found) == list(expected)

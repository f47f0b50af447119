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


@pytest.mark.parametrize(
    ("rule", "rows", "scores", "options", "expected"),
    [
        (
            ": require sum(x given label == b) <= 7e9",
            {"x": [3e9, 4e9 + 3]},
            [[0, 1], [0, 2]],
            {},
            "ab",
        ),
        (
            ": require count(label == a) <= 1",
            {"x": [1, 2], "done": ["a", None]},
            [[np.nan] * 2, [5, 1]],
            {"fixed": "done"},
            "ab",
        ),
        (" for first p by x: require p.label == a", {"x": [1, None]}, [[0, 1]] * 2, {}, None),
    ],
)
def test_no_row_slips_out_of_a_batch_rule(rule, rows, scores, options, expected):
    rules = pv.compile(text=f"labels y: a, b\ninput x: number in 0..5e9 optional\nrule r{rule}")
    if expected:
        assert "".join(rules.enforce(rows, np.array(scores), **options)) == expected
    else:
        with pytest.raises(pv.ProvisoError, match="`x` is missing"):
            rules.enforce(rows, np.array(scores))


def test_proofs_say_only_what_is_so():
    head = "labels y: a, b\ninput n: integer\n"
    always = pv.compile(text=head + 'rule r: forbid a when n + 1 > n\ntest "t": never a')
    assert always.check()["tests"][0]["status"] == "proved"
    assert (
        "`part` is unknown"
        in pv.compile(text=head + "let part = 1 / n\nrule r: forbid when part > 1").check()["text"]
    )
    shared = (
        'let s = if n > 0 then "p" else "q"\nlet f(v) = v in {"p", "z"}\nrule r: forbid a when f(s)'
    )
    assert pv.compile(text=head + shared).check()["diagnostics"] == []
    old = head + "rule r: require count(label == a) <= 5\n"
    found = pv.diff(pv.compile(text=old), pv.compile(text=old.replace("a, b", "b, a") + "hide n"))
    assert [change["kind"] for change in found["changes"]] == ["note", "hide"]


def test_a_certificate_says_only_what_was_shown():
    text = RULES + "input band: one of up, down\nparam most = 1%\n"
    text += "rule even: expect gap(share(label == high) by band) <= 30%\n"
    text += "rule seats: require share(label == high given band == up) <= most\n"
    model, new = pv.train(pv.compile(text=text), draw(500)), draw(4000, seed=1)
    found = model.certify(new)
    assert [(rule["verdict"], rule["within_each_batch"]) for rule in found["rules"]] == [
        ("broken", False),
        ("holds by construction", True),
    ]
    assert found["params"] == {"most": "1%"}
    assert not model.eval(new)["expectations"][0]["met"]
    assert model.certify(new[new.band == "down"])["expectations"][0]["absent"] == "band = up"


def test_rounding_error_wild_cells_and_weightless_rows_spoil_nothing():
    table = draw(500)
    table["rate"] = np.where(table.y == "high", 0.1 + 0.2, 0.3)
    table["w"] = 1 * (table.index != 0)
    table.loc[:1, "x"] = [30, 1e12]
    new = draw(1000, seed=1).assign(rate=0.31)
    assert (pv.train(pv.compile(text=RULES), table, weight="w").predict(new) == new.y).mean() > 0.85

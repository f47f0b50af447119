"""A cell means the same to the readers, to either engine, and to a host of compiled rules."""

import json

import numpy as np
import pytest

from tests.bench import descriptor

RULES = """labels y: risky, old, mixed, noted, paid
input risk: number in 0.1..1
input age: number in 0..120 optional missing {-999}
input drugs: list optional
input note: text optional missing {"."}
input account: number
rule a: forbid risky when risk >= 0.7
rule b: forbid old when age > 65
rule c: forbid mixed when "Kidney disease, chronic" in drugs or "théophylline" in drugs
rule d: forbid noted when note == "x"
rule e: forbid paid unless account in {7, 1e16}
"""
# Each row's cells, and then the labels that it forbids; None for a bad row.
ROWS = [
    (0.7, 30, '["Kidney disease, chronic"]', "y", 7, {"risky", "mixed"}),
    (0.1, -999, "Kidney disease; tea", ".", 8, {"old", "noted", "paid"}),
    (0.2, 30, "Kidney disease, chronic", "y", 7, None),  # Split, it would escape its rule.
    (0.2, 30, '["th\\u00e9ophylline"]', "y", 7, {"mixed"}),
    (0.2, 30, "tea\nthéophylline", "y", 7, {"mixed"}),
    (0.2, 30, "", "y", 7, {"mixed"}),
    (0.2, 30, "[]", "y", 7, set()),
    (0.2, 30, "[['tea']]", "y", 7, None),
    (0.2, 30, "tea", "y", 2**53 + 1, None),
]
LABELS = ["risky", "old", "mixed", "noted", "paid"]
ALLOWED = [[y for y in LABELS if row[-1] is not None and y not in row[-1]] for row in ROWS]


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_from_a_file(proviso, engine):
    names = ["risk", "age", "drugs", "note", "account"]
    proviso.write("r.req", RULES)
    proviso.write(
        "d.jsonl", "".join(json.dumps(dict(zip(names, row, strict=False))) + "\n" for row in ROWS)
    )
    options = ["--engine", engine, "--bad-rows", "skip"]
    rows = proviso.rows("mask", "r.req", "d.jsonl", *options)
    assert [row["allowed"] for row in rows] == ["|".join(labels) for labels in ALLOWED]


def test_from_a_host_of_compiled_rules(proviso):
    proviso("compile", proviso.write("r.req", RULES))
    risk, age, drugs, note, account, forbidden = map(list, zip(*ROWS, strict=True))
    scratch = descriptor.Scratch(descriptor.load(proviso.folder / "r.so"))
    risk, age = np.array(risk, np.float32), np.array(age, np.float64)
    scratch.bind(descriptor.Columns(risk, age, drugs, note, np.array(account, np.int64)))
    masks, bad = np.zeros((len(ROWS), 1), np.uint32), np.zeros(len(ROWS), np.uint8)
    scratch.mask(0, masks, bad)
    assert [list(np.array(LABELS)[row]) for row in descriptor.unpack(masks, 5)] == ALLOWED
    assert bad.tolist() == [labels is None for labels in forbidden]


def test_a_rule_reads_a_narrow_element_as_its_decimal(proviso):
    proviso.write("r.req", "labels y: a, b\ninput v: vector(2) in 0..0.1\n")
    proviso.write("s.req", "labels y: a, b\ninput v: vector(2)\nrule r: forbid a when max(v) > 0.1")
    for kind in (np.float16, np.float32):
        np.save(proviso.folder / "v.npy", np.array([[0.1, 0]], kind))
        for rules in ("r.req", "s.req"):
            rows = proviso.rows("mask", rules, "v=v.npy", "--engine", "interpret")
            assert rows[0]["allowed"] == "a|b"


def test_an_example_may_hold_an_item_with_a_comma(proviso):
    rules = 'labels y: a, b\ninput x: list\ntest "t": never a when "p, q" in x\n'
    printed = proviso("check", proviso.write("r.req", rules), status=1)
    assert '[\\"p, q\\"]' in printed.stdout + printed.stderr


def started(proviso, name, data, *options):
    """What init writes, once train has accepted it with no options."""
    proviso("init", proviso.write(name, data), "--label", "y", "-o", "r.req", *options)
    proviso("train", "r.req", name, "-o", "m.pvm", "--engine", "interpret")
    return (proviso.folder / "r.req").read_text()


def test_init_tells_codes_and_moments_from_numbers_and_dates(proviso):
    rules = started(
        proviso,
        "d.csv",
        "Made,up\nzip,at,n,n,y\n02138,2026-03-01 08:00,1,1,a\n10115,2026-03-01 20:00,2,2,b\n",
    )
    assert "input zip: text" in rules and "input at: datetime" in rules and "hide n\n" in rules


def test_init_accepts_null_and_nested_lists(proviso):
    rows = [{"x": ["a, b"], "z": [{"k": "v"}], "y": "a"}, {"x": None, "z": [], "y": "b"}]
    rules = started(proviso, "d.jsonl", "\n".join(map(json.dumps, rows)))
    assert 'input x: list of {"a, b"} optional' in rules and "input z" not in rules


def test_init_names_a_mark_and_then_declares_it(proviso):
    data = "x,y\n.,a\n" + "".join(f"{i % 15 + 0.5},{'ab'[i % 2]}\n" for i in range(30))
    proviso.write("d.csv", data.replace(".,a\n", "1,a\n.,a\n", 1))
    assert "--missing" in proviso("init", "d.csv", "--label", "y").stdout
    assert 'number optional missing {"."}' in started(proviso, "d.csv", data, "--missing", ".")


def test_init_loses_no_label_that_looks_missing(proviso):
    proviso.write("d.csv", "x,y\n1,NA\n2,EMEA\n3,APAC\n")
    assert "`NA` could be a label" in proviso("init", "d.csv", "--label", "y", status=2).stderr
    printed = proviso("init", "d.csv", "--label", "y", "--missing", "NA").stdout
    assert "labels y: APAC, EMEA\n" in printed


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_what_shows_as_nothing_hides_no_text(proviso, engine):
    proviso.write("r.req", 'labels y: a, b\ninput x: text\nrule r: forbid a when x == "warfarin"')
    cells = ["\u200ewarfarin", "\u202awarfarin \u202c", "war\xadfarin", "war\u200dfarin", "tea"]
    proviso.write("d.csv", "\n".join(["x", *cells]))
    rows = proviso.rows("mask", "r.req", "d.csv", "--engine", engine)
    assert [row["allowed"] for row in rows] == ["b", "b", "b", "b", "a|b"]

"""Both engines on hard inputs: hostile text, runaway patterns, large tables and vocabularies."""

import csv
import io
import itertools
import random
import re

import numpy as np
import pytest

from tests.bench import descriptor

ENGINES = ["interpret", "compile"]


def table(*rows):
    out = io.StringIO(newline="")
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(rows)
    return out.getvalue()


def quoted(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def masks(proviso, rules, engine):
    proviso("mask", rules, "rows.csv", "--engine", engine, "-o", "masks.npy")
    return np.load(proviso.folder / "masks.npy")


def test_users_text_stays_text(proviso):
    texts = ['say "hi"', "back\\slash\\", "*/ boom /*", "%n%s", "two\nlines", "??/", "é\\\n#error"]
    reason = " ".join(texts) * 3
    proviso.write("cells.csv", table(["cell"], *([text] for text in texts)))
    proviso.write(
        "odd.req",
        f"labels y: {', '.join(map(quoted, texts))}\n"
        'input `*/ "a"??/`: number from "a"\ninput note: text\ntable cells from "cells.csv"\n'
        f'rule `"); boom(); \\` {quoted(reason)}: forbid {quoted(texts[2])} when `*/ "a"??/` > 0\n'
        "rule listed: forbid when note in cells.cell and label.name == note\n",
    )
    proviso.write("rows.csv", table(["a", "note"], *([1, text] for text in texts)))
    proviso("compile", "odd.req")
    expected = ["|".join(t for t in texts if t not in (note, texts[2])) for note in texts]
    assert [row["allowed"] for row in proviso.rows("mask", "odd.so", "rows.csv")] == expected
    info = proviso.json("info", "odd.so")
    assert (info["labels"], info["rules"][0]["reason"]) == (texts, reason)
    rules = descriptor.load(proviso.folder / "odd.so")
    assert [rules.labels[i].read() for i in range(rules.label_count)] == texts
    assert rules.rules[0].reason.read() == reason
    assert rules.source.read() == (proviso.folder / "odd.req").read_text()


@pytest.mark.parametrize("engine", ENGINES)
def test_a_runaway_pattern_makes_only_its_row_bad(proviso, engine):
    rules = "labels y: a, b\nfallback c\ninput t: text\nrule r: forbid a when t matches /^(x+x+)+$/"
    proviso.write("rules.req", rules)
    proviso.write("rows.csv", table(["t"], ["xx"], *[["x" * 60 + "!"]] * 3000, ["y"]))
    arguments = ["mask", "rules.req", "rows.csv", "--engine", engine]
    assert "row 2" in proviso(*arguments, status=2).stderr
    rows = proviso.rows(*arguments, "--bad-rows", "skip")
    assert [row["allowed"] for row in rows] == ["b", *[""] * 3000, "a|b"]


@pytest.mark.parametrize("engine", ENGINES)
def test_work_is_limited_over_all_starts_and_long_texts_still_match(proviso, engine):
    proviso.write(
        "rules.req",
        "labels y: a, b\ninput t: text\nrule r: forbid a when t matches /(x+)+$|é.*z\\d/",
    )
    just_under_the_limit = ("x" * 16 + "!") * 50_000
    long = "é" + "z, ü" * 100_000
    proviso.write("rows.csv", table(["t"], [just_under_the_limit], [long], [long + "x"]))
    rows = proviso.rows("mask", "rules.req", "rows.csv", "--engine", engine, "--bad-rows", "skip")
    assert [row["allowed"] for row in rows] == ["", "a|b", "b"]


@pytest.mark.parametrize("engine", ENGINES)
def test_look_ups_in_a_large_table_find_every_row(proviso, engine):
    """That they do not pass over the table is counted in tests/unit/look_up_test.c."""
    draw = random.Random(0).randrange
    pairs = [(draw(40), draw(300), draw(300)) for _ in range(30_000)]
    proviso.write(
        "t.csv", table(["drug", "other", "zone"], *((d, f"m{o}", z) for d, o, z in pairs))
    )
    proviso.write(
        "rules.req",
        """
        labels drug: 0..39
        fallback refer
        input taken: list
        input main: text
        input zone: integer
        table t from "t.csv" (drug: label, other: text, zone: integer)
        rule pair: forbid when any i in t: i.drug == label and i.other == main and i.zone == zone
        rule listed: forbid when any i in t: i.zone < 9 and i.drug == label and i.other in taken
        rule plain: forbid 0 when any i in t: i.other in taken and i.zone == zone
        """,
    )
    rows = [(draw(400), draw(400), draw(300), draw(300)) for _ in range(30_000)]
    lines = ((f"M{a}; m{b}", f"m{main}", zone) for a, b, main, zone in rows)
    proviso.write("rows.csv", table(["taken", "main", "zone"], *lines))
    clash = np.zeros((400, 300, 40), bool)
    for drug, other, zone in pairs:
        clash[other, zone, drug] = True
    a, b, main, zone = np.array(rows).T
    near = clash[:, :9].any(axis=1)
    forbidden = clash[main, zone] | near[a] | near[b]
    forbidden[:, 0] |= (clash[a, zone] | clash[b, zone]).any(axis=1)
    assert np.array_equal(masks(proviso, "rules.req", engine), ~forbidden)


@pytest.mark.parametrize("engine", ENGINES)
def test_lists_of_any_length_against_an_index_too_large_for_the_cache(proviso, engine):
    proviso.write("t.csv", table(["y", "item"], *((i % 50, f"item{i}") for i in range(70_000))))
    proviso.write(
        "rules.req",
        'labels y: 0..50\ninput items: list\ntable t from "t.csv" (y: label, item: text)\n'
        "rule r: forbid when any x in t: x.y == label and x.item in items",
    )
    lists = [random.Random(size).sample(range(90_000), size) for size in range(1, 40)]
    lines = (["; ".join(f"Item{i}" for i in items)] for items in lists)
    proviso.write("rows.csv", table(["items"], *lines))
    banned = [{i % 50 for i in items if i < 70_000} for items in lists]
    expected = [[y not in own for y in range(51)] for own in banned]
    assert masks(proviso, "rules.req", engine).tolist() == expected


def test_a_list_with_more_items_than_a_look_up_holds(proviso):
    proviso.write("t.csv", table(["y", "item"], *((i // 1500, f"i{i}") for i in range(4500))))
    proviso.write(
        "rules.req",
        'labels y: 0..2\ninput items: list\ntable t from "t.csv" (y: label, item: text)\n'
        "rule r: forbid when any x in t: x.y == label and x.item in items",
    )
    proviso.write("rows.csv", table(["items"], [";".join(f"i{i}" for i in range(1501))], ["i4000"]))
    assert masks(proviso, "rules.req", "interpret").tolist() == [[0, 0, 1], [1, 1, 0]]


@pytest.mark.parametrize("engine", ENGINES)
def test_fifty_thousand_labels(proviso, engine):
    ages = np.random.default_rng(0).integers(1000, size=50_000)
    proviso.write(
        "all.csv", table(["y", "least"], *((f"n{i}", int(x)) for i, x in enumerate(ages)))
    )
    proviso.write(
        "rules.req",
        'labels y from "all.csv"\ninput age: integer\ninput start: text\n'
        "rule old_enough: require label.least <= age\n"
        "rule prefix: forbid when label.name starts with start\n",
    )
    rows = [(0, "x"), (500, "N12"), (999, "n49999"), (731, "n4")]
    proviso.write("rows.csv", table(["age", "start"], *rows))
    names = np.array([f"n{i}" for i in range(len(ages))])
    expected = [(ages <= age) & ~np.char.startswith(names, start.lower()) for age, start in rows]
    assert np.array_equal(masks(proviso, "rules.req", engine), expected)


PATTERNS = re.findall(
    r"\S+",
    r"""
    ab aba|ba\s \bab\b \Ba\B ^ab (?m)^b a$ (?m)a$ a(?!b) (?!$)\n a+b{2} (a|b)\1\1
    é\b \bb (?i)Éa ^$ a.*b.*a (?<=a)b (?<!a\s)b \s(?=ab) \Aa?\s ^[^b]*$ a\n?$
    """,
)


def test_patterns_over_a_text_and_its_next_token(proviso):
    def strings(*sizes):
        return ["".join(s) for size in sizes for s in itertools.product("ab \né", repeat=size)]

    pieces = strings(1, 2, 3)
    tails = [*strings(1, 2, 3), "a" * 70, "b." * 50 + "a"]
    proviso.write("tokens.csv", table(["token", "piece"], *enumerate(pieces)))
    rules = [
        f"rule r{i}: forbid when which == {i} and join(tail, label.piece) matches /{pattern}/"
        for i, pattern in enumerate(PATTERNS)
    ]
    head = 'labels token from "tokens.csv" (piece: exact text)\nfallback none\n'
    proviso.write(
        "rules.req", head + "input which: integer\ninput tail: exact text\n" + "\n".join(rules)
    )
    rows = list(itertools.product(range(len(PATTERNS)), tails))
    proviso.write("rows.csv", table(["which", "tail"], *rows))
    for (which, tail), mask in zip(rows, masks(proviso, "rules.req", "interpret"), strict=True):
        expected = [not re.search(PATTERNS[which], tail + piece, re.DOTALL) for piece in pieces]
        assert mask.tolist() == expected, (PATTERNS[which], tail)

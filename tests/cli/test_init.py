"""`init` writes a file that compiles and accepts its own data."""

import csv
import io
import random
import re

import numpy as np
import pytest
from harness import ROOT

INTERPRET = ["--engine", "interpret"]


def start(proviso, *data, label):
    """The starter file, once it is known to accept every row and every recorded label."""
    rules = proviso("init", *data, "--label", label).stdout
    proviso.write("start.req", rules)
    assert proviso.json("verify", "start.req", *data, *INTERPRET)["breaches"] == 0
    return rules


def declarations(rules):
    lines = (line.split("#")[0].strip() for line in rules.splitlines())
    return [line for line in lines if line]


def test_each_type_is_recognised(proviso):
    rows = ["id,Weight (kg),Visit Date,smoker,site,medicines,note,empty,drug"]
    for n in range(30):
        weight = "NA" if n == 3 else 60 + n / 2
        site = ["north", " North ", "South-East"][n % 3]
        medicines = ["", "a;b", "c"][n % 3]
        rows.append(
            f"{n},{weight},{n + 1}/03/2026,{'yes' if n % 2 else 'No'},"
            f"{site},{medicines},note {n},,{'ba'[n % 2]}"
        )
    proviso.write("d.csv", "\n".join(rows))
    assert declarations(start(proviso, "d.csv", label="Drug")) == [
        "labels drug: a, b",
        "input id: integer",
        'input weight_kg: number optional from "Weight (kg)"',
        "input visit_date: date",
        "input smoker: bool",
        'input site: one of north, "South-East"',
        'input medicines: list of {"a", "b", "c"}',
        "input note: text",
        "input empty: text optional",
    ]
    proviso("train", "start.req", "d.csv", "-o", "m.pvm", *INTERPRET)


@pytest.mark.parametrize(
    ("cells", "labels"), [("3.0 3 10 -1", "-1, 3, 10"), ("3.0 03", '"03", "3.0"')]
)
def test_labels_that_are_numbers(proviso, cells, labels):
    proviso.write("d.csv", "\n".join(["y", *cells.split()]))
    assert declarations(start(proviso, "d.csv", label="y")) == [f"labels y: {labels}"]


def test_the_sample_rule_compiles(proviso):
    proviso.write("d.csv", "age,y\n10,<=50K\n30,>50K\n")
    rules = start(proviso, "d.csv", label="y")
    proviso.write("start.req", re.sub(r"# (rule|  forbid)", r"\1", rules))
    assert [row["allowed"] for row in proviso.rows("mask", "start.req", "d.csv", *INTERPRET)] == [
        ">50K",
        "<=50K|>50K",
    ]


def test_arrays_and_numbered_columns(proviso):
    np.save(proviso.folder / "x.npy", np.arange(36, dtype=np.uint8).reshape(3, 4, 3))
    np.save(proviso.folder / "y.npy", np.array([2.0, 0.0, 1.0]))
    assert declarations(start(proviso, "pixels=x.npy", "digit=y.npy", label="digit")) == [
        "labels digit: 0..2",
        "input pixels: image(4, 3) in 0..255",
    ]
    proviso.write(
        "d.csv",
        "label," + ",".join(f"pixel{n}" for n in range(40)) + "\na" + ",1" * 40 + "\nb" + ",2" * 40,
    )
    assert declarations(start(proviso, "d.csv", label="label"))[1] == "input pixel: vector(40)"


AWKWARD = [
    "2nd",
    "a b",
    "a_b",
    "A.B",
    "é",
    "e\u0301",
    "日本",
    "😀",
    "%",
    "-",
    'say "x"',
    "back\\slash",
    "#",
    "two\nlines",
]
AWKWARD += [
    "1",
    "1.0",
    "01",
    "-0",
    "1e3",
    "1_000",
    "2026-03-01",
    "*/",
    "%n",
    "“curly”",
    "a\u00a0b",
    "length",
    "year",
    "sum",
]


@pytest.mark.parametrize("seed", range(8))
def test_any_headers_and_values(proviso, seed):
    keywords = sorted(set(re.findall(r'"([a-z]+)"', (ROOT / "grammar/parser.y").read_text())))
    assert "optional" in keywords
    draw = random.Random(seed)
    words = keywords + AWKWARD + ["tick`", "null", "NA"]
    header = draw.sample(words, 60) + ["twice", "twice", "outcome"]
    values = [draw.sample(words, 4) for _ in header]
    text = io.StringIO()
    csv.writer(text).writerows([header, *zip(*values, strict=True)])
    proviso.write("d.csv", text.getvalue())
    start(proviso, "d.csv", label="outcome")


@pytest.mark.parametrize(
    ("file", "label"),
    [
        ("adult/test.csv", "income"),
        ("compas/train.csv", "two_year_recid"),
        ("ewt_pos/test.csv", "xpos"),
        ("banking77/test.csv", "category"),
        ("mushroom/test.csv", "edibility"),
        ("car/test.csv", "acceptability"),
    ],
)
def test_public_data(proviso, data, file, label):
    start(proviso, data(file), label=label)


def test_refusals(proviso):
    proviso.write("d.csv", "age,drug,blank\n1,a,\n")
    assert "--label COLUMN" in proviso("init", "d.csv", status=2).stderr
    assert "did you mean `drug`" in proviso("init", "d.csv", "--label", "drgu", status=2).stderr
    assert "holds no labels" in proviso("init", "d.csv", "--label", "blank", status=2).stderr
    mine = proviso.write("mine.req", "my rules")
    assert (
        "already exists" in proviso("init", "d.csv", "--label", "drug", "-o", mine, status=2).stderr
    )
    assert mine.read_text() == "my rules"


def test_any_character_may_start_a_value(proviso):
    """`init` leaves a word bare only if the language reads it as one."""
    points = [*range(0xA1, 0x3400), *range(0xFB00, 0x10000)]
    values = [f"{chr(point)}x{point}" for point in points]
    proviso.write("all.csv", "y\n" + "\n".join(values))
    proviso.write("all.req", proviso("init", "all.csv", "--label", "y").stdout)
    assert len(proviso.json("info", "all.req")["labels"]) == len(values)


@pytest.mark.parametrize(
    ("name", "data", "declared"),
    [
        ("d.jsonl", '{"v": ["b, c", "A"], "y": 1}\n{"v": ["a"], "y": 2}', 'list of {"A", "b, c"}'),
        ("d.jsonl", '{"v": ["a;b"], "y": 1}\n{"v": ["a"], "y": 2}', "list"),
        ("d.jsonl", '{"v": "[a, b]", "y": 1}\n{"v": ["a"], "y": 2}', "list"),
        ("d.csv", "v,y\na;NA,1\nb;c,2\n", "list"),
    ],
)
def test_a_list_is_given_its_items(proviso, name, data, declared):
    proviso.write(name, data)
    assert (
        declarations(start(proviso, name, label="y"))[1].lower() == f"input v: {declared}".lower()
    )


def test_a_value_of_invisible_characters_is_never_declared(proviso):
    proviso.write("d.csv", "c,y\na,p\n\u00ad,q\na,p\nb,q\n")
    assert declarations(start(proviso, "d.csv", label="y"))[1].startswith("input c: text")
    assert "invisible characters" in proviso("init", "d.csv", "--label", "c", status=2).stderr


def test_a_header_with_an_inch_mark_is_found_under_other_lines(proviso):
    proviso.write("r.req", 'labels y: p, q\ninput size: integer from "size 5\\""')
    proviso.write("d.tsv", 'from\tto\nsize 5"\ty\n1\tp\n2\tq\n')
    assert proviso.json("verify", "r.req", "d.tsv", *INTERPRET)["breaches"] == 0

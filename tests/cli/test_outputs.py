"""What -o writes: never over an input, in the format that it names, and nothing after a failure."""

import csv
import gzip
import io
import os
import subprocess

import pytest
from harness import COMMAND

FAST = ("--engine", "interpret")
FILES = {
    "base.req": "labels y: a, b\ninput x: number\nparam cap = 5\n",
    "r.req": 'use "base.req"\ntable t from "t.csv" (x: number)\n'
    "rule listed: forbid a when any e in t: e.x == x\n",
    "t.csv": "x\n3\n",
    "d.csv": "x,y\n1,a\n2,a\n3,b\n4,b\n",
    "other.csv": "x,y\n1,a\n4,b\n",
    "s.csv": "a,b\n1,0\n1,0\n1,0\n0,1\n",
    "p.csv": "prediction\na\na\nb\nb\n",
}


@pytest.fixture
def folder(proviso):
    for name, text in FILES.items():
        proviso.write(name, text)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", *FAST)
    (proviso.folder / "link.csv").symlink_to("d.csv")
    os.link(proviso.folder / "d.csv", proviso.folder / "twin.csv")
    return proviso


def contents(proviso):
    return {path.name: path.read_bytes() for path in proviso.folder.iterdir()}


@pytest.mark.parametrize(
    "line",
    [
        "train r.req d.csv -o d.csv",
        "train r.req d.csv -o r.req",
        "train m.pvm d.csv -o m.pvm",
        "train r.req d.csv --compare other.csv -o other.csv",
        "compile r.req -o r.req",
        "compile r.req --emit c -o base.req",
        "compile m.pvm -o m.pvm",
        "mask r.req d.csv -o ./d.csv",
        "mask r.req d.csv -o link.csv",
        "mask r.req twin.csv -o d.csv",
        "mask r.req d.csv -o t.csv",
        "mask r.req d.csv -o t.csv --engine compile",
        "predict m.pvm d.csv -o m.pvm",
        "predict m.pvm d.csv --rules r.req -o t.csv",
        "enforce r.req d.csv --scores s.csv -o s.csv",
        "verify r.req d.csv --predictions p.csv -o p.csv",
        "certify m.pvm other.csv --report other.csv",
        "audit m.pvm d.csv --sample 2 -o d.csv",
        "sweep r.req d.csv --param cap=1,2 --test other.csv -o other.csv",
        "sweep r.req d.csv --param cap=1,2 -o d.csv",
    ],
)
def test_no_output_replaces_an_input(folder, line):
    before = contents(folder)
    command, *rest = line.split()
    assert "which is an input" in folder(command, *FAST, *rest, status=2).stderr
    assert contents(folder) == before


def test_a_shared_object_and_redirected_streams_are_inputs_too(folder):
    folder("compile", "r.req")
    before = contents(folder)
    for line in ["compile r.so", "mask r.so d.csv -o r.so", "mask r.so - -o d.csv < d.csv",
                 "mask r.so d.csv >> d.csv", "check r.req >> r.req", "info r.so >> r.so",
                 "explain r.so d.csv --row 1 >> d.csv", "mask r.so d.csv --json >> d.csv",
                 "verify r.so - --predictions d.csv < r.req >> d.csv"]:  # fmt: skip
        done = subprocess.run(
            f"'{COMMAND}' {line}", shell=True, cwd=folder.folder, capture_output=True, text=True
        )
        assert (done.returncode, "which is an input" in done.stderr) == (2, True), line
    assert contents(folder) == before


@pytest.mark.parametrize(
    "line",
    [
        "predict m.pvm d.csv -o out.parquet",
        "predict m.pvm d.csv -o out.XLSX",
        "predict m.pvm d.csv -o out.npy",
        "mask r.req d.csv -o out.jsonl.gz",
        "verify r.req d.csv -o out.json",
        "train r.req d.csv -o out.onnx",
        "compile r.req --emit so -o out.c",
        "certify m.pvm other.csv --report out.pdf",
        "sweep r.req d.csv --param cap=1,2 -o out.png",
        "init d.csv --label y -o out.csv",
    ],
)
def test_a_format_that_is_not_written_is_refused(folder, line):
    assert "cannot be a ." in folder(*line.split(), *FAST, status=2).stderr
    assert not list(folder.folder.glob("out.*"))


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz", "o.tsv.gz", "o.txt", "o"])
def test_rows_follow_the_ending(folder, name):
    notes = ["plain", "a, b", 'say "x,y"', "tab\there", "two\nlines"] * 6000
    text = io.StringIO()
    csv.writer(text).writerows([("x", "note"), *((3, note) for note in notes)])
    folder.write("many.csv", text.getvalue())
    folder("predict", "m.pvm", "many.csv", "--keep", "note", "-o", name, *FAST)
    opener = gzip.open if name.endswith(".gz") else open
    with opener(folder.folder / name, "rt", newline="") as file:
        rows = list(csv.reader(file, delimiter="\t" if "tsv" in name.lower() else ","))
    assert rows[1:] == [[str(at), "b", note] for at, note in enumerate(notes, 1)]
    assert folder.json("verify", "r.req", "many.csv", "--predictions", name, *FAST)["rows"] == 30000


def test_compile_writes_source_to_a_c_file(folder):
    folder("compile", "r.req", "-o", "r.c")
    assert "proviso_rules" in (folder.folder / "r.c").read_text()


def test_a_failed_train_leaves_the_good_model(folder):
    folder.write("never.req", "labels y: a, b\ninput x: number\nrule no_a: forbid a\n"
                 "rule many_a: expect share(label == a) >= 50%\n")  # fmt: skip
    good = (folder.folder / "m.pvm").read_bytes()
    train = ("train", "never.req", "d.csv", "-o", "m.pvm", *FAST)
    said = folder(*train, status=1).stderr
    assert "m.pvm was not written" in said and "--allow-unmet" in said and "Wrote" not in said
    assert (folder.folder / "m.pvm").read_bytes() == good
    assert "Wrote m.pvm" in folder(*train, "--allow-unmet", status=1).stderr
    assert folder.json("info", "m.pvm")["rules"][1]["name"] == "many_a"


def test_a_link_to_a_file_that_is_not_there_yet_is_written_through(folder):
    archive = folder.folder / "archive"
    archive.mkdir()
    (folder.folder / "latest.csv").symlink_to("archive/current.csv")
    (archive / "current.csv").symlink_to("today.csv")
    folder("predict", "m.pvm", "d.csv", "-o", "latest.csv", *FAST)
    assert (folder.folder / "latest.csv").is_symlink()
    assert (archive / "today.csv").read_text().startswith("row,prediction\n")

"""Files that other programs wrote, read through the command."""

import gzip
import io
import json
import os
import resource
import struct
import subprocess
import zlib

import numpy as np
import pytest
from harness import COMMAND

INTERPRET = ["--engine", "interpret"]
RULES = """labels y: low, high
input x: number
input city: text
rule r: forbid low when x > 1.5 or city == "zürich"
"""
TABLE = "x,city\r\n1,Bern\r\n2.5,Bern\r\n1,Zürich\r\n"
ALLOWED = ["low|high", "high", "high"]


def allowed(proviso, rules, *data, **options):
    proviso.write("r.req", rules)
    return [row["allowed"] for row in proviso.rows("mask", "r.req", *data, *INTERPRET, **options)]


def refusal(proviso, rules, *data):
    proviso.write("r.req", rules)
    return proviso("mask", "r.req", *data, *INTERPRET, status=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_encodings_from_a_file_or_gzipped_on_standard_input(proviso, encoding):
    assert allowed(proviso, RULES, proviso.write("d.csv", TABLE.encode(encoding))) == ALLOWED
    assert allowed(proviso, RULES, "-", stdin=gzip.compress(TABLE.encode(encoding))) == ALLOWED


@pytest.mark.parametrize("encoding", ["utf-16-be", "cp1252", "cp1250", "mac_roman"])
def test_an_encoding_with_no_mark_must_be_named(proviso, encoding):
    proviso.write("d.csv", TABLE.encode(encoding))
    assert "--encoding" in refusal(proviso, RULES, "d.csv")
    assert allowed(proviso, RULES, "d.csv", "--encoding", encoding) == ALLOWED


def test_json_lines_as_python_writes_them(proviso):
    rows = [{"x": 1, "city": "Bern"}, {"city": "Bern", "x": 2.5}, {"x": 1e0, "city": "Zürich"}]
    assert allowed(proviso, RULES, "-", stdin="\n".join(map(json.dumps, rows))) == ALLOWED


def test_what_was_passed_over_is_said(proviso):
    proviso.write("r.req", RULES)
    proviso.write("d.csv", "Cities;\nx;city\n1,5;Zürich\n;\n")
    notes = proviso("mask", "r.req", "d.csv", *INTERPRET).stderr
    assert "1 line above the table" in notes and "1 empty row" in notes


def cells_read(proviso, path, names):
    """Each cell as --keep gives it back."""
    rows = proviso.rows(
        "enforce",
        proviso.write("r.req", "labels y: a, b"),
        path,
        "--scores",
        "s.csv",
        "--keep",
        ",".join(names),
        *INTERPRET,
    )
    return [[row[name] for name in names] for row in rows]


def test_csv_cases(proviso, data):
    cases = sorted(data("csv_cases").glob("*/*.csv"))
    assert len(cases) >= 36
    for path in cases:
        # Blank lines are no header, and the bad-header cases are judged against foo,bar,baz.
        if path.stem.startswith("bad-") or path.stem == "all-empty":
            assert path.name in refusal(proviso, "labels y: a, b input foo: text", path)
            continue
        rows = json.loads(path.with_suffix(".json").read_text())
        if not rows or isinstance(rows[0], dict):
            rows = [list(rows[0]) if rows else ["foo"], *(list(row.values()) for row in rows)]
        proviso.write("s.csv", "a,b\n" + "0,1\n" * (len(rows) - 1))
        assert cells_read(proviso, path, rows[0]) == rows[1:], path.name


@pytest.mark.slow
def test_the_published_adult_file_trains_to_the_same_model(proviso, data):
    clean = data("adult/train.csv.gz")
    names = gzip.decompress(clean.read_bytes()).decode().split("\n")[0]
    proviso.write("r.req", 'labels income: "<=50K", ">50K"')
    original = [data("adult/original/adult.data.gz"), "--columns", names]
    results = []
    for source in [[clean], original]:
        report = proviso.json("train", "r.req", *source, "-o", "m.pvm", *INTERPRET)
        predictions = proviso(
            "predict", "m.pvm", data("adult/test.csv"), "--proba", *INTERPRET
        ).stdout
        results.append((report["rows"], report["objective"], predictions))
    assert results[0] == results[1]
    published_test = [data("adult/original/adult.test.gz"), "--columns", names]
    assert (
        proviso("predict", "m.pvm", *published_test, "--proba", *INTERPRET).stdout == results[0][2]
    )


SCORED = "labels y: a, b, c"


def idx(array):
    code = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}[array.dtype.str[1:]]
    header = struct.pack(f">2x2B{array.ndim}I", code, array.ndim, *array.shape)
    return header + array.astype(array.dtype.newbyteorder(">")).tobytes()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["<f8", ">f4", "<f2", "|u1", "|i1", ">i2", "<u4", "<i8"])
def test_scores_in_every_type_and_order(proviso, kind):
    scores = (
        np.random.default_rng(1).permuted(np.tile([1, 50, 100], (9000, 1)), axis=1).astype(kind)
    )
    proviso.write("r.req", SCORED)
    proviso.write("d.csv", "x\n" + "1\n" * len(scores))
    files = [npy(scores), gzip.compress(npy(np.asfortranarray(scores)))]
    files += [idx(scores)] if kind[1:] in ("f8", "f4", "u1", "i1", "i2") else []
    for content in files:
        rows = proviso.rows(
            "enforce", "r.req", "d.csv", "--scores", proviso.write("s", content), *INTERPRET
        )
        assert [row["prediction"] for row in rows] == ["abc"[k] for k in scores.argmax(1)]


def test_arrays_train_the_same_model_as_a_table(proviso):
    images = np.random.default_rng(2).integers(0, 256, (200, 2, 3, 2), dtype=np.uint8)
    labels = np.where(images[:, 0, 1, 0] > images[:, 1, 2, 1], "é", "b")
    proviso.write("r.req", "labels y: é, b\ninput p: image(2, 3, 2) in 0..255")
    lines = [
        ",".join([*map(str, image.ravel()), label])
        for image, label in zip(images, labels, strict=True)
    ]
    proviso.write("d.csv", "\n".join([",".join(f"p{n}" for n in range(12)) + ",y", *lines]))
    proviso.write("y.npy", npy(labels))
    proviso.write("p.idx.gz", gzip.compress(idx(images)))
    proviso.write("p.npy", npy(np.asfortranarray(images)))
    results = set()
    for source in [["d.csv"], ["p=p.idx.gz", "y=y.npy"], ["y=y.npy", "p=p.npy"]]:
        proviso("train", "r.req", *source, "-o", "m.pvm", *INTERPRET)
        results.add(proviso("predict", "m.pvm", "d.csv", "--proba", *INTERPRET).stdout)
    assert len(results) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.zeros((4, 2, 3)))[:-1], "cut short: it should have 4 rows"),
        (npy(np.zeros((4, 2, 3))) + b"x", "more bytes follow"),
        (npy(np.zeros((4, 3, 2))), "is 3 by 2 by 1, but the image is declared with height 2"),
        (npy(np.zeros((4, 5))), "has 5 numbers a row"),
        (npy(np.zeros((5, 6))), "has 4 rows, but p.npy has 5"),
        (npy(np.full((4, 6), 300)), "row 1, column `p`: `300` is outside"),
        (npy(np.array([None] * 4)), "pickled Python objects"),
        (npy(np.zeros(4, complex)), "<c16, cannot be read"),
        (struct.pack(">2x2B3I", 8, 3, 4, 2**31, 2**31), "longer than the limit"),
        (b"a,b\n", "not an .npy or IDX array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays(proviso, content, message):
    proviso.write("p.npy", content)
    proviso.write("y.npy", npy(np.zeros(4)))
    assert message in refusal(
        proviso, "labels y: 0, 1 input p: image(2, 3) in 0..255", "p=p.npy", "y=y.npy"
    )


def test_an_array_needs_a_name(proviso):
    assert "NAME=FILE" in refusal(proviso, RULES, proviso.write("x.npy", npy(np.zeros(3))))


def packed(start, filler, megabytes):
    packer = zlib.compressobj(wbits=31)
    first = packer.compress(start) + packer.flush(zlib.Z_FINISH)
    return first + gzip.compress(filler * (2**20 // len(filler))) * megabytes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"x,city\n", b"\n", "unpacks to more than 128 MB"),
        (b"x,city\n1,", b"a", "limit of 16 MB"),
        (b'x,city\n1,"', b"a\n", "limit of 16 MB"),
        (b"", b",", "limit of 16 MB"),
        (b'{"x":', b"[", "limit of 16 MB"),
    ],
)
def test_a_small_file_that_unpacks_to_gigabytes_is_refused_under_a_cap(
    proviso, start, filler, message
):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    command = [
        COMMAND,
        "mask",
        proviso.write("r.req", RULES),
        proviso.write("d.gz", packed(start, filler, 4000)),
    ]
    done = subprocess.run(
        [*command, "--threads", "2", "-o", os.devnull, *INTERPRET],
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize("option", [("--columns", "x"), ("--delimiter", "tab")])
def test_an_option_that_json_lines_cannot_use_is_named(proviso, option):
    proviso.write("r.req", RULES)
    proviso.write("d.jsonl", '{"x": 1, "city": "Bern"}\n')
    assert option[0] in proviso("mask", "r.req", "d.jsonl", *option, *INTERPRET).stderr


def test_a_long_output_replaces_an_older_one_with_every_row_numbered(proviso):
    rows = 120_001
    proviso.write("r.req", "labels y: high, low\ninput x: number\nrule r: forbid low when x > 1\n")
    proviso.write("d.csv", "x\n" + "2\n" * rows)
    proviso.write("s.csv", "high,low\n" + "0,1\n" * rows)
    older = proviso.write("out.csv", "older")
    proviso("enforce", "r.req", "d.csv", "--scores", "s.csv", "-o", older, *INTERPRET)
    lines = older.read_text().splitlines()
    assert lines[1:] == [f"{row},high" for row in range(1, rows + 1)]

"""What a model or shared object holds of its rules, and what can still be done with that."""

import gzip
import pickle
import re

import proviso as pv
import pytest
from harness import ROOT

INTERPRET = ("--engine", "interpret")
RULES = """\
# Drafted by Wilhelmina Quist.
labels drug from "{folder}/drugs.csv" (least: integer in 0..top)
use "{folder}/shared/people.req"   # Ask Quist before changing.
param top = 18
param strict = false
table bans from "{folder}/bans.csv" (officer: text)
table unused from "bans.csv"

rule young: forbid when age <   # Quist insisted.
  label.least
rule local: forbid when any b in bans: b.town == town and b.drug == label
rule dated: forbid aspirin when strict and (any b in bans: b.until > 2026-06-01 and b.active)
test "none for a baby": never codeine when age < 2 # Quist again.
"""
FILES = {
    "shared/people.req": "# Quist's inputs\ninput age: integer in 0..120\ninput town: text\n",
    "drugs.csv": "name,least,maker,price\naspirin,0,Quist Labs,7771.25\ncodeine,12,Quist Ltd,3\n"
    "rest,0,Quist,1\n",
    "bans.csv": "officer,town,drug,until,active\nQuist,Ely,codeine,2026-07-01,yes\n"
    "Quist Jr,Rye,aspirin,2026-01-01,no\n",
    "rows.csv": "age,town,drug\n5,Ely,aspirin\n30,Ely,rest\n30,Rye,codeine\n40,Hull,codeine\n",
}
MASKS = ["aspirin|rest", "aspirin|rest", "codeine|rest", "aspirin|codeine|rest"]


@pytest.fixture
def stored(proviso):
    """m.pvm and m.so, made from synthetic files in a folder that is then removed."""
    folder = proviso.folder / "quist_home"
    for name, content in {**FILES, "r.req": RULES.format(folder=folder)}.items():
        proviso.write(f"quist_home/{name}", content)
    proviso.write("rows.csv", FILES["rows.csv"])
    proviso("train", folder / "r.req", folder / "rows.csv", "-o", "m.pvm", *INTERPRET)
    proviso("compile", folder / "r.req", "-o", "m.so")
    folder.rename(proviso.folder / "elsewhere")
    return proviso


def masks(proviso, *arguments):
    return [row["allowed"] for row in proviso.rows("mask", *arguments, "rows.csv", *INTERPRET)]


def test_no_comment_folder_or_unread_column_is_stored(stored):
    stored("compile", "m.pvm", "--emit", "c", "-o", "m.c")
    for name in "m.pvm", "m.so", "m.c":
        content = (stored.folder / name).read_bytes()
        assert b"quist" not in content.lower() and b"Ely" in content
    assert stored.json("info", "m.pvm")["source"].splitlines()[:3] == [
        "",
        'labels drug from "drugs.csv" (least: integer in 0..top)',
        'use "people.req"',
    ]


def test_stored_rules_take_other_params_and_every_command(stored):
    for name in "m.pvm", "m.so":
        assert masks(stored, name) == MASKS
        strict = masks(stored, name, "--set", "strict=true")
        assert strict == [allowed.removeprefix("aspirin|") for allowed in MASKS]
        said = stored("mask", name, "rows.csv", "--set", "top=11", status=2).stderr
        assert "drugs.csv, row 2, column `least`" in said
        assert "proved" in stored("check", name).stdout
    stored("diff", "m.pvm", "m.so")
    stored("compile", "m.pvm", "--set", "strict=true", "-o", "strict.so")
    assert "dated" in stored("diff", "m.pvm", "strict.so", status=1).stdout
    explained = stored("explain", "m.pvm", "rows.csv", "--row", 1, "--json", *INTERPRET).stdout
    assert '"forbid when age <\\n  label.least"' in explained
    assert re.search(r'"line": ?9\b', explained)


def test_the_fingerprint_covers_what_is_stored_and_nothing_else(proviso):
    def fingerprint(rules, table, *options):
        proviso.write("r.req", f"labels y: a, b\ninput x: text\nparam n = 1\n{rules}\n")
        proviso.write("t.csv", table)
        return proviso.json("info", "r.req", *options)["fingerprint"]

    rules = 'table t from "t.csv"\nrule r: forbid a when x in t.word and n > 0'
    first = fingerprint(rules, "word,note\nsalt,one\nrye,two\n")
    assert first == fingerprint(rules + " # why", "note;word\nrye;salt\nfour;rye\n")
    assert first != fingerprint(rules, "word,note\nsalt,one\noats,two\n")
    assert first != fingerprint(rules, "word,note\nsalt,one\nrye,two\n", "--set", "n=2")


def test_formatting_and_comments_leave_the_fingerprint(proviso):
    def fingerprint():
        return proviso.json("info", "r.req")["fingerprint"]

    rules = """labels y:a,b input x:number input t:text feature x*x
    rule r for k in {x+1,2}:forbid a when x>k and t=="p q"
    rule s per (x+1):require count(label==a)<=1"""
    proviso.write("r.req", "\ufeff" + rules)
    first = fingerprint()
    proviso.write("r.req", "# A comment.\n" + rules)
    proviso("fmt", "r.req")
    assert fingerprint() == first
    proviso.write("r.req", rules.replace("p q", "pq"))
    assert fingerprint() != first


def test_the_data_after_on_is_found_beside_a_model_that_lost_its_folder(proviso):
    rules = 'labels y: a, b\ninput x: number\nrule r: expect share(label == a) <= 100% on "o.csv"\n'
    path = proviso.write("work/r.req", rules.replace("o.csv", f"{proviso.folder}/work/o.csv"))
    for name in "work/o.csv", "d.csv":
        proviso.write(name, "x,y\n" + "1,a\n2,b\n" * 20)
    proviso("train", path, "d.csv", "-o", "work/m.pvm", *INTERPRET)
    assert str(proviso.folder).encode() not in (proviso.folder / "work/m.pvm").read_bytes()
    (measured,) = proviso.json("eval", "work/m.pvm", "d.csv", *INTERPRET)["expectations"]
    assert measured["value"] == 0.5


@pytest.mark.parametrize("name", ["logistic.pvm", "pharmacy.so.gz"])
def test_format_1_is_written_again_without_its_secrets_and_keeps_its_meaning(proviso, name):
    old = (ROOT / "tests/fixtures/format1" / name).read_bytes()
    old = gzip.decompress(old) if name.endswith(".gz") else old
    name = name.removesuffix(".gz")
    proviso.write(name, old)
    proviso.write("rows.csv", (ROOT / "tests/fixtures/sources/rows.csv").read_bytes())
    made = proviso.json("compile", name, "-o", "new.so")
    new = (proviso.folder / "new.so").read_bytes()
    for secret in b"private remark", b"Unread":
        assert secret in old and secret not in new
    assert made["fingerprint"] == proviso.json("info", name)["fingerprint"]
    for options in [], ["--set", "adult=21"]:
        assert masks(proviso, "new.so", *options) == masks(proviso, name, *options)
    assert [row["allowed"] for row in proviso.rows("mask", "new.so", "rows.csv")] == masks(
        proviso, name
    )


def test_a_marked_list_is_still_unknown_to_rules_of_format_1(proviso):
    old = ROOT / "tests/fixtures/format1/first/lists.pvm"
    proviso.write("rows.csv", "must,items\n,NA\n,\n,salt\n")
    assert masks(proviso, old) == ["b", "a|b", "b"]
    proviso.write("d.jsonl", '{"x": 1, "items": null, "must": null}\n')
    assert proviso.rows("predict", old, "d.jsonl", *INTERPRET)[0]["prediction"] == "a"


@pytest.mark.slow
def test_nor_is_any_in_a_pickle_or_the_page(stored):
    folder = stored.folder / "quist_home"
    (stored.folder / "elsewhere").rename(folder)
    rules, rows = pv.compile(folder / "r.req", engine="interpret"), folder / "rows.csv"
    model, new = (
        pv.train(rules, rows),
        stored.write("quist_home/new.csv", "age,town,drug\n9,Ely,rest\n"),
    )
    for thing in rules, model:
        assert b"quist" not in pickle.dumps(thing).lower(), thing
    model.certify(new, report=stored.folder / "python.html")
    stored("certify", "m.pvm", new, "--rules", folder / "r.req", "--report", "command.html")
    for name in "python.html", "command.html":
        page = (stored.folder / name).read_text()
        assert "label.least" in page and "quist" not in page.lower()


@pytest.mark.slow
def test_what_python_stores_of_format_1_holds_none_of_its_secrets(proviso):
    folder = ROOT / "tests/fixtures/format1"
    old = proviso.write("old.so", gzip.decompress((folder / "pharmacy.so.gz").read_bytes()))
    things = [pickle.loads(path.read_bytes()) for path in folder.glob("*.pickle")]
    assert not re.search(b"private remark|Unread", pickle.dumps([*things, pv.load(old)]))
    model, rows = pv.load_model(folder / "first/logistic.pvm"), folder / "first/rows.csv"
    again = pickle.dumps(model)
    assert b"west" in (folder / "first/logistic.pvm").read_bytes() and b"west" not in again
    assert (pickle.loads(again).predict_proba(rows) == model.predict_proba(rows)).all()

"""Renaming in the language server. Afterwards the rules give the same masks on the same data."""

import json
from urllib.parse import unquote, urlparse

import pytest

RULES = """\
use "inputs.req"
use lists
labels drug: ibuprofen, "co-codamol", paracetamol
truth harmed: no, yes
hide sex
param adult = 18
let female = sex == female
let young(age) = age < adult  # age, the parameter
let unused = {ibuprofen}
alias ibuprofen: Advil
rule kids "Aged {age}, under {adult}":
  forbid "co-codamol" when young(age) or count(m in medicines: m == "x") > 1
  forbid Advil when female and has_word(medicines, "warfarin")
  avoid IBUPROFEN when age > 60
  cost 1 when truth == yes and label == ibuprofen
rule pairs for rows a, b: require a.label <= b.label when a.age > b.age + 200
"""
INPUTS = "input age: integer  # years\ninput sex: one of female, male\ninput medicines: list whole"
ROWS = "age,sex,medicines\n7,female,\n70,female,Warfarin 1mg\n70,male,x;x\n"


def ask(proviso, method, marked, rules=RULES, **more):
    """`marked` is a piece of the rules with a `|` at the cursor."""
    proviso.write("inputs.req", INPUTS)
    uri = proviso.write("rules.req", rules).as_uri()
    lines = rules[: rules.index(marked.replace("|", "")) + marked.index("|")].split("\n")
    at = {"line": len(lines) - 1, "character": len(lines[-1])}
    document = {"textDocument": {"uri": uri, "text": rules}}
    messages = [
        {"method": "textDocument/didOpen", "params": document},
        {"id": 7, "method": f"textDocument/{method}", "params": document | {"position": at} | more},
    ]
    stream = "".join(f"Content-Length: {len(m)}\r\n\r\n{m}" for m in map(json.dumps, messages))
    replies = proviso("lsp", stdin=stream).stdout
    return json.JSONDecoder().raw_decode(replies, replies.index('{"id":7'))[0]


def masks(proviso):
    proviso.write("rows.csv", ROWS)
    rows = proviso.rows("mask", "rules.req", "rows.csv", "--engine", "interpret")
    return [row["allowed"] for row in rows]


def apply(proviso, changes):
    for uri, edits in changes.items():
        path = proviso.folder / unquote(urlparse(uri).path)
        lines = path.read_text().split("\n")
        for edit in sorted(edits, key=lambda e: -e["range"]["start"]["character"]):
            start, end = edit["range"]["start"], edit["range"]["end"]
            line = lines[start["line"]]
            lines[start["line"]] = (
                line[: start["character"]] + edit["newText"] + line[end["character"] :]
            )
        path.write_text("\n".join(lines))
    return (proviso.folder / "rules.req").read_text() + (proviso.folder / "inputs.req").read_text()


@pytest.mark.parametrize(
    ("marked", "name", "pieces"),
    [
        (
            "young(a|ge) or",
            "years",
            ['years: integer from "age"  #', "{years}", "a.years > b.years", "young(age) = age"],
        ),
        ("= a|ge < adult", "n", ["young(n) = n < adult  # age", "young(age) or"]),
        ("param ad|ult", "of age", ["param `of age`", "< `of age`", "{of age}"]),
        ("let fem|ale", "woman", ["let woman = sex == female", "when woman and"]),
        ("== fem|ale", "woman", ["let female = sex == woman", 'alias woman: "female"']),
        ("hide s|ex", "Sex", ["hide Sex", "input Sex: one of female, male\n"]),
        ("when yo|ung", "minor", ["let minor(age)", "when minor(age)"]),
        ("count(|m in", "each", ['count(each in medicines: each == "x")']),
        ("rows a, |b", "other", ["rows a, other:", "other.label", "other.age"]),
        ("rule ki|ds", "children", ["rule children"]),
        ("== ye|s", "hurt", ["harmed: no, hurt", "truth == hurt", 'alias hurt: "yes"']),
        ('forbid "co-|codamol"', "mix", ['ibuprofen, "mix"', 'forbid "mix"']),
        (
            "drug: ibu|profen",
            "nsaid",
            ["{nsaid}", "alias nsaid: Advil", "forbid Advil", "avoid nsaid", "label == nsaid"],
        ),
    ],
)
def test_a_rename_keeps_the_meaning(proviso, marked, name, pieces):
    changes = ask(proviso, "rename", marked, newName=name)["result"]["changes"]
    before = masks(proviso)
    text = apply(proviso, changes)
    assert [piece for piece in pieces if piece not in text] == []
    old = {"mix": "co-codamol", "nsaid": "ibuprofen"}.get(name, name)
    assert [mask.replace(name, old) for mask in masks(proviso)] == before


@pytest.mark.parametrize(
    ("marked", "name", "why"),
    [
        ("param ad|ult", "age", "already means"),
        ("param ad|ult", "male", "already means"),
        ("param ad|ult", "m", "already means"),
        ("let yo|ung", "abs", "already means"),
        ("rule ki|ds", "pairs", "already means"),
        ("param ad|ult", "a`b", "cannot be a name"),
        ("has_w|ord", "holds", "standard library"),
        ("for|bid Advil", "deny", "only inputs"),
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(proviso, marked, name, why):
    assert why in ask(proviso, "rename", marked, newName=name)["error"]["message"]


def test_rules_with_a_mistake_are_not_renamed(proviso):
    answer = ask(proviso, "rename", "param ad|ult", RULES + "let x = adult +", newName="grown")
    assert "mend the mistakes" in answer["error"]["message"]


def test_the_server_knows_truth_avoid_and_count(proviso):
    def offered(marked):
        return [item["label"] for item in ask(proviso, "completion", marked)["result"]["items"]]

    def hover(marked):
        return ask(proviso, "hover", marked)["result"]["contents"]["value"]

    assert offered("truth == |yes")[:2] == ["no", "yes"]
    assert offered("avoid |IBU")[0] == "ibuprofen"
    assert {"male", "paracetamol"} <= set(offered("alias |ibu"))
    assert "truth harmed" in hover("when tr|uth")
    assert "introduced on line 12" in hover(": |m ==")

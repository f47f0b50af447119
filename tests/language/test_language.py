"""Runs each .req file in these folders against the comments that it carries.

    # rows start {"age": 30}          values that every later row has, unless it gives its own
    # expect mask {"age": 5}: a|b     the labels allowed on that row; `none`, or `bad` for a bad row
    # set limit=3                     passed as --set
    # row {"age": 5, "drug": "a"}     a row of the next batch, with its recorded label
    # expect breaches: stock=1        what `verify` counts in that batch, by rule; or `none`
    # expect value even: 0.25         what `train` measures for that rule, on all the rows
    CODE  # expect error: WORDS       `check` says this of this line; likewise warning and note
    # expect proved                   every `test` in the file is

In WORDS, ` ... ` skips text. A file that expects any diagnostic must list them all. Only
files under mistakes/ fail to compile. Those under files/ are only for others to use.
"""

import csv
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import by_expectations

HERE = Path(__file__).parent


@dataclass
class Script:
    path: Path
    options: list = field(default_factory=list)
    masks: list = field(default_factory=list)
    batches: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    values: dict = field(default_factory=dict)
    diagnostics: list = field(default_factory=list)
    proves: bool = False


def read_script(path):
    script, start = Script(path), {}
    for number, line in enumerate(path.read_text().split("\n"), 1):
        if found := re.fullmatch(r"# rows start (.*)", line):
            start = json.loads(found[1])
        elif found := re.fullmatch(r"# expect mask (\{.*\}): (.*)", line):
            script.masks.append((number, start | json.loads(found[1]), found[2]))
        elif found := re.fullmatch(r"# set (.*)", line):
            script.options += ["--set", found[1]]
        elif found := re.fullmatch(r"# row (\{.*)", line):
            script.rows.append(start | json.loads(found[1]))
        elif found := re.fullmatch(r"# expect breaches: (.*)", line):
            counts = {rule: int(count) for rule, count in re.findall(r"(\w+)=(\d+)", found[1])}
            script.batches.append((number, script.rows, counts))
            script.rows = []
        elif found := re.fullmatch(r"# expect value (\w+): (.*)", line):
            script.values[found[1]] = [float(value) for value in found[2].split()]
        elif line == "# expect proved":
            script.proves = True
        elif "# expect " in line:
            found = re.findall(r"# expect (error|warning|note): (.*?)(?=  # expect |$)", line)
            assert found, f"{path}:{number}: unknown kind of expectation"
            script.diagnostics += [(number, level, words) for level, words in found]
    assert script.masks or script.batches or script.values or script.diagnostics or script.proves, (
        path
    )
    return script


SCRIPTS = [
    read_script(path) for path in sorted(HERE.glob("*/*.req")) if path.parent.name != "files"
]


def scripts_with(*members):
    chosen = [script for script in SCRIPTS if any(getattr(script, name) for name in members)]
    names = [f"{script.path.parent.name}/{script.path.stem}" for script in chosen]
    return pytest.mark.parametrize("script", chosen, ids=names)


def write_rows(proviso, rows):
    return proviso.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@scripts_with("masks")
@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_masks(proviso, script, engine):
    data = write_rows(proviso, [row for _, row, _ in script.masks])
    arguments = ["mask", script.path, data, "--engine", engine, "--bad-rows", "skip"]
    stranded = any(labels == "none" for _, _, labels in script.masks)
    status = int(stranded and not re.search("^fallback ", script.path.read_text(), re.MULTILINE))
    done = proviso(*arguments, *script.options, "-o", "masks.csv", "--json", status=status)
    with open(proviso.folder / "masks.csv", newline="") as masks:
        found = [row["allowed"] for row in csv.DictReader(masks)]
    lines = [line for line, _, _ in script.masks]
    wanted = ["" if labels in ("none", "bad") else labels for _, _, labels in script.masks]
    assert dict(zip(lines, found, strict=True)) == dict(zip(lines, wanted, strict=True))
    assert json.loads(done.stdout)["rows_bad"] == sum(mask[2] == "bad" for mask in script.masks)


@scripts_with("batches")
def test_breaches(proviso, script):
    for line, rows, wanted in script.batches:
        arguments = ["verify", script.path, write_rows(proviso, rows), "--engine", "interpret"]
        report = proviso.json(*arguments, *script.options, status=int(bool(wanted)))
        assert {rule: count for rule, count in report["by_rule"].items() if count} == wanted, line


@scripts_with("values")
def test_values(proviso, script):
    arguments = ["train", script.path, write_rows(proviso, script.rows), "-o", "model.pvm"]
    found = {}
    report = proviso.json(*arguments, "--engine", "interpret", status=by_expectations)
    for entry in report["expectations"]:
        found.setdefault(entry["rule"], []).append(round(entry["value"], 5))
    assert {rule: sorted(values) for rule, values in found.items()} == script.values


@scripts_with("diagnostics", "proves")
def test_diagnostics(proviso, script):
    errors = any(level == "error" for _, level, _ in script.diagnostics)
    status = 2 if errors and script.path.parent.name == "mistakes" else int(errors)
    report = proviso.json(
        "check", script.path, *script.options, "--engine", "interpret", status=status
    )
    if script.proves:
        assert {test["status"] for test in report["tests"]} == {"proved"}
    if not script.diagnostics:
        return
    unexpected = [
        (entry["line"], entry["level"], entry["message"]) for entry in report["diagnostics"]
    ]
    missing = []
    for line, level, words in script.diagnostics:
        parts = re.compile(".*".join(map(re.escape, words.split(" ... "))))
        found = [e for e in unexpected if e[:2] == (line, level) and parts.search(e[2])]
        unexpected.remove(found[0]) if found else missing.append((line, level, words))
    assert not missing and not unexpected, "\n".join(
        map(str, ["missing:", *missing, "unexpected:", *unexpected])
    )

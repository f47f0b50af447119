"""The TextMate grammar, run by an editor's own engine."""

import shutil

import pytest
from babi.highlight import Grammars, highlight_line
from harness import ROOT

LINES = {
    'rule kidneys "a # b": # why': {
        "kidneys": "entity.name",
        "a # b": "string",
        "# why": "comment",
    },
    "input date: one of a optional": {
        "date": "variable",
        "one of": "support.type",
        "optional": "keyword",
    },
    "forbid x when t matches /a#\\/b/i": {"forbid": "keyword", "/a#\\/b/i": "string.regexp"},
    "require a / b / c in 1..2.5%": {
        "/": "keyword.operator",
        "..": "keyword",
        "2.5%": "constant.numeric",
    },
    'decide routing from "p.xlsx" sheet "A" range "B2:C9" unique': {
        "decide": "storage",
        "sheet": "keyword",
        "range": "keyword",
        "unique": "keyword",
    },
    "rule stakes: cost 5 when truth == yes": {"cost": "keyword", "truth": "variable.language"},
    "  avoid codeine when cost > 5": {"avoid": "keyword", " cost ": "source"},
    "truth defaulted: no, yes": {"truth": "storage"},
    'alias warfarin: "Coumadin"': {"alias": "storage"},
    'about version: "2"': {"about": "storage"},
    "input medicines: list whole": {"list whole": "support.type"},
    "let d = year(2026-03-01) > label.if": {
        "2026-03-01": "constant.numeric.date",
        "if": "variable",
    },
}


@pytest.mark.parametrize("line", LINES)
def test_scopes(tmp_path, line):
    shutil.copy(ROOT / "grammar/vscode/req.tmLanguage.json", tmp_path / "source.req.json")
    compiler = Grammars(str(tmp_path)).compiler_for_scope("source.req")
    _, regions = highlight_line(compiler, compiler.root_state, line + "\n", first_line=True)
    scopes = {line[region.start : region.end]: region.scope[-1] for region in regions}
    for text, scope in LINES[line].items():
        assert scopes[text].startswith(scope), text

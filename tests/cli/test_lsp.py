"""The language server, driven by a real client."""

import json

import pytest
import pytest_lsp
from harness import COMMAND
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

RULES = """\
use units
use "other rules.req"
labels drug from "drugs.csv"
# Years at the last birthday.
input age: integer in 0..120
input site: one of north, "south east"
table doses from "doses.csv" (drug: label)
let strong = {codeine}
"""


@pytest_lsp.fixture(config=ClientServerConfig(server_command=[str(COMMAND), "lsp", "--stdio"]))
async def client(lsp_client: LanguageClient):
    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities=capabilities))
    yield
    await lsp_client.shutdown_session()


def are_of_unused_names(diagnostics):
    said = [each.message.partition(";")[0] for each in diagnostics]
    return sorted(said) == ["`doses` is never used", "`strong` is never used"]


class Editor:
    """One open document. A `|` in text that it is given marks the cursor."""

    def __init__(self, client, path):
        self.client = client
        self.uri = path.as_uri()
        self.document = types.TextDocumentIdentifier(self.uri)
        self.cursor = None

    async def diagnostics(self):
        await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        return list(self.client.diagnostics[self.uri])

    async def show(self, ending):
        text = RULES + ending
        lines = text.split("|")[0].split("\n")
        self.cursor = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        item = types.TextDocumentItem(self.uri, "proviso", 1, text.replace("|", ""))
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.diagnostics()

    async def complete(self, ending):
        await self.show(ending)
        found = await self.client.text_document_completion_async(
            types.CompletionParams(self.document, self.cursor)
        )
        return [item.text_edit.new_text for item in found.items]

    async def hover(self, ending):
        await self.show(ending)
        found = await self.client.text_document_hover_async(
            types.HoverParams(self.document, self.cursor)
        )
        return found and found.contents.value

    async def definition(self, ending):
        await self.show(ending)
        found = await self.client.text_document_definition_async(
            types.DefinitionParams(self.document, self.cursor)
        )
        return found and (
            found.uri.rpartition("/")[2],
            found.range.start.line,
            found.range.start.character,
        )


@pytest.fixture
def editor(client, proviso):
    proviso.write("a b/drugs.csv", "drug,Min Age\ncodeine,12\nco-codamol,12\n")
    proviso.write("a b/doses.csv", "drug,most\ncodeine,60\n")
    proviso.write("a b/other rules.req", "\ninput weight: number\n")
    return Editor(client, proviso.folder / "a b/rules.req")


@pytest.mark.asyncio
async def test_diagnostics_follow_the_typing(editor):
    (mistake,) = await editor.show('rule r "😀": forbid codeine when |aeg < 12')
    assert mistake.message == "unknown name `aeg`; did you mean `age`?"
    assert (mistake.severity, mistake.range.start) == (
        types.DiagnosticSeverity.Error,
        editor.cursor,
    )

    change = types.TextDocumentContentChangePartial(range=mistake.range, text="age")
    version = types.VersionedTextDocumentIdentifier(version=2, uri=editor.uri)
    editor.client.text_document_did_change(types.DidChangeTextDocumentParams(version, [change]))
    assert are_of_unused_names(await editor.diagnostics())


@pytest.mark.asyncio
async def test_saving_runs_the_proofs_and_reads_other_files_again(editor, proviso):
    assert are_of_unused_names(await editor.show("rule r: forbid labels when age < 12"))
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(editor.document))
    (finding,) = (each for each in await editor.diagnostics() if "never used" not in each.message)
    assert "no allowed label" in finding.message and "for example" in finding.message
    # The comment above, which the prover never sees, does not move the range.
    assert finding.range.start == types.Position(RULES.count("\n"), 0)
    assert finding.range.end.line == finding.range.start.line

    proviso.write("a b/other rules.req", "input weight: numbr")
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(editor.document))
    (mistake,) = await editor.diagnostics()
    assert "other rules.req:1: unknown type `numbr`" in mistake.message
    assert mistake.range.start.line == 1


@pytest.mark.asyncio
async def test_completion(editor):
    anything = await editor.complete("rule r: forbid codeine when a|")
    assert {"age", "weight", "bmi", "sqrt", "any", "strong"} <= set(anything)
    assert (await editor.complete("rule r: forbid |"))[:3] == ["codeine", '"co-codamol"', "strong"]
    values = await editor.complete("rule r: forbid codeine when site == |\nrule s: forbid codeine")
    assert values[:2] == ["north", '"south east"'] and "codeine" not in values
    assert await editor.complete('rule r: forbid when site in {north, "s|') == [
        '"north"',
        '"south east"',
    ]
    assert await editor.complete("rule r: require label.|") == ["name", "min_age"]
    assert await editor.complete("rule r: forbid when any d in doses: d.|") == ["drug", "most"]
    assert {"label", "age"} <= set(await editor.complete("rule r for rows a, b: require b.|"))
    assert "one of" in await editor.complete("input sex: |")
    assert "fairness" in await editor.complete("use |")
    assert await editor.complete("# a comment|") == []


@pytest.mark.asyncio
async def test_hover(editor):
    about_age = await editor.hover("rule r: forbid codeine when a|ge < 12")
    assert "input age: integer in 0..120" in about_age and "last birthday" in about_age
    assert "Body mass index" in await editor.hover("let b = |bmi(weight, 170)")
    assert "Monday is 1" in await editor.hover("let d = week|day(2026-01-01)")
    assert "label 1 of 2" in await editor.hover("rule r: forbid code|ine")
    assert "a number" in await editor.hover("let m = label.min_a|ge")
    assert await editor.hover("let m = 1 +| 2") is None


@pytest.mark.asyncio
async def test_definition(editor):
    assert await editor.definition("rule r: forbid str|ong") == ("rules.req", 7, 4)
    assert await editor.definition("let n = site == nor|th") == ("rules.req", 5, 19)
    assert await editor.definition("let w = wei|ght") == ("other%20rules.req", 1, 6)
    assert await editor.definition("let f(x, age) = |age") == ("rules.req", 8, 9)
    assert await editor.definition('table again from "dos|es.csv"') == ("doses.csv", 0, 0)
    assert await editor.definition("let w = unkn|own") is None


@pytest.mark.asyncio
async def test_formatting_and_outline(editor):
    await editor.show("rule r:forbid codeine when age<12")
    options = types.FormattingOptions(tab_size=4, insert_spaces=True)
    (edit,) = await editor.client.text_document_formatting_async(
        types.DocumentFormattingParams(editor.document, options)
    )
    assert edit.new_text == RULES + "rule r: forbid codeine when age < 12\n"
    symbols = await editor.client.text_document_document_symbol_async(
        types.DocumentSymbolParams(editor.document)
    )
    assert [symbol.name for symbol in symbols] == ["drug", "age", "site", "doses", "strong", "r"]


def test_bad_messages_are_refused(proviso):
    bodies = [
        "{not json",
        json.dumps({"id": 1, "method": "unheard/of"}),
        json.dumps({"method": "exit"}),
    ]
    stream = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    replies = proviso("lsp", stdin=stream, status=1).stdout
    assert "-32700" in replies and "-32601" in replies
    assert "no Content-Length" in proviso("lsp", stdin="hello\r\n\r\n", status=2).stderr


def converse(proviso, *bodies):
    """The server's answer to the request that follows these notices."""
    where = {"textDocument": {"uri": "file:///r.req"}}
    opened = {"textDocument": {"uri": "file:///r.req", "text": "labels y:a,b\n"}}
    bodies = [
        json.dumps({"method": "textDocument/didOpen", "params": opened}),
        *bodies,
        json.dumps({"id": 7, "method": "textDocument/formatting", "params": where}),
    ]
    stream = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    replies = proviso("lsp", stdin=stream).stdout
    return json.loads(replies[replies.index('{"id":7') :])["result"]


def insertion(line, character, text):
    at = {"line": line, "character": character}
    change = {"range": {"start": at, "end": at}, "text": text}
    params = {"textDocument": {"uri": "file:///r.req"}, "contentChanges": [change]}
    return json.dumps({"method": "textDocument/didChange", "params": params})


@pytest.mark.parametrize("half", ["\ud83d", "\ude00"])
def test_a_lone_surrogate_keeps_the_text_in_step(proviso, half):
    edits = insertion(1, 0, f"# {half}\U0001f600\\ud83d"), insertion(1, 5, "!")
    (edit,) = converse(proviso, *edits)
    assert edit["newText"] == "labels y: a, b\n# \ufffd\U0001f600!\\ud83d\n"


def test_text_that_may_have_missed_an_edit_is_not_formatted(proviso):
    assert converse(proviso, insertion(1, 0, "hide x")[:-1]) == []

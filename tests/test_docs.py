"""Runs the examples on each page of the docs, in order, in one scratch folder.

A `req` block must compile, unless it is marked `fragment`. A block with `name=FILE` is saved as
that file. In a `console` block each `$` line is run, and the lines under it must appear in order
in what it prints; `...` stands for any text. Each must end with status 0, unless the block gives
every line's status, as in `status=1,0`. A page's `python` blocks run as one program, but for
those that name a large package, as in `needs=torch`; `py` blocks are fragments.

The table under `<!-- sheet FILE NAME -->` is saved as a sheet of that workbook, and
`<!-- cell FILE NAME A1 TEXT -->` changes one of its cells.
"""

import os
import re
import subprocess
import sys

import openpyxl
import pytest
from harness import COMMAND, DATA, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHEET = re.compile(r"^<!-- (sheet|cell) ([^\n]*) -->\n((?:\|[^\n]*\n)*)", re.MULTILINE)


def squeeze(text):
    return re.sub(r"[ \t]+", " ", text.strip())


def edit_workbook(marks, table, folder):
    file, name, *change = marks.split(maxsplit=3)
    book = (
        openpyxl.load_workbook(folder / file) if (folder / file).exists() else openpyxl.Workbook()
    )
    sheet = book[name] if change else book.create_sheet(name)
    if change:
        sheet[change[0]] = change[1]
    for line in table.splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if cells[0] != "---":
            sheet.append([int(cell) if cell.isdigit() else cell or None for cell in cells])
    book.save(folder / file)


def run_console(block, marks, folder):
    """Returns the commands that it left out for want of public data."""
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    steps = re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]
    assert steps, f"nothing to run in:\n{block}"
    stated = re.search(r"status=(\S+)", marks)
    statuses = map(int, stated[1].split(",")) if stated else [0] * len(steps)
    left_out = []
    for step, status in zip(steps, statuses, strict=True):
        command, _, shown = step.partition("\n")
        if not all((DATA / name).exists() for name in re.findall(r"PROVISO_DATA/(\w+)", command)):
            left_out.append(command)
            continue
        done = subprocess.run(
            ["sh", "-c", command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "PATH": path, "PROVISO_DATA": str(DATA)},
            text=True,
        )
        story = f"$ {command}\n{done.stdout}"
        assert done.returncode == status, f"status {done.returncode}, not {status}:\n{story}"
        rest = squeeze(done.stdout)
        for piece in filter(None, map(squeeze, re.split(r"\n|\.\.\.", shown))):
            assert piece in rest, f"the page shows {piece!r}, but:\n{story}"
            rest = rest[rest.index(piece) + len(piece) :]
    return left_out


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, proviso):
    (proviso.folder / "examples").symlink_to(ROOT / "examples")
    left_out = []
    for language, marks, body in BLOCK.findall(
        SHEET.sub(r"```sheet \2\n\3```\n", page.read_text())
    ):
        if language == "sheet":
            edit_workbook(marks, body, proviso.folder)
        elif name := re.search(r"name=(\S+)", marks):
            proviso.write(name[1], body)
        elif language == "req" and "fragment" not in marks:
            proviso("info", proviso.write("block.req", body))
        elif language == "console":
            left_out += run_console(body, marks, proviso.folder)
    blocks = [
        body
        for language, marks, body in BLOCK.findall(page.read_text())
        if language == "python" and "needs=" not in marks
    ]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    program = [sys.executable, "-c", "\n".join(blocks)]
    subprocess.run(program, cwd=proviso.folder, env=environment, check=True)
    if left_out:
        pytest.skip(f"all ran but {left_out}, whose data is not in {DATA}; see `make data`")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("examples/**/README.md"))], ids=lambda page: str(page)[-30:]
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"

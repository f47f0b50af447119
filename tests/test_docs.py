"""Runs the examples on each page of the docs, in order, in one scratch folder.

A `req` block must compile, unless it is marked `fragment`. A block with `name=FILE` is saved as
that file. In a `console` block each `$` line is run, and the lines under it must appear in order
in what it prints; `...` stands for any text. It may end with status 1, but with 2 only if the page
shows an error. A page's `python` blocks run as one program; `py` blocks are fragments.
"""

import os
import re
import subprocess
import sys

import pytest
from harness import COMMAND, DATA, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def squeeze(text):
    return re.sub(r"[ \t]+", " ", text.strip())


def run_console(block, folder):
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    for step in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        if "PROVISO_DATA" in command and not DATA.is_dir():
            pytest.skip(f"there is no data in {DATA}; `make data` downloads it")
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
        assert done.returncode in ((0, 1, 2) if "error" in shown else (0, 1)), story
        rest = squeeze(done.stdout)
        for piece in filter(None, map(squeeze, re.split(r"\n|\.\.\.", shown))):
            assert piece in rest, f"the page shows {piece!r}, but:\n{story}"
            rest = rest[rest.index(piece) + len(piece) :]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, proviso):
    (proviso.folder / "examples").symlink_to(ROOT / "examples")
    for language, marks, body in BLOCK.findall(page.read_text()):
        if name := re.search(r"name=(\S+)", marks):
            proviso.write(name[1], body)
        elif language == "req" and "fragment" not in marks:
            proviso("info", proviso.write("block.req", body))
        elif language == "console":
            run_console(body, proviso.folder)
    blocks = [body for language, _, body in BLOCK.findall(page.read_text()) if language == "python"]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    program = [sys.executable, "-c", "\n".join(blocks)]
    subprocess.run(program, cwd=proviso.folder, env=environment, check=True)


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("examples/**/README.md"))], ids=lambda page: str(page)[-30:]
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []

"""The results as the table that docs/benchmarks.md shows."""

import re
from itertools import groupby

from tests.bench.frame import ROOT, Line

PAGE = ROOT / "docs" / "benchmarks.md"
FIGURES = re.compile(r"(?s)(?<=## Current figures\n\n).*?(?=\n## )")


def cells(lines: list[Line]) -> list[str]:
    """Lines about one thing, such as a time and its memory, share a row."""
    ours: list[str] = []
    for line in lines:
        if not (line.peer and line.ours in ours):  # Races with several peers repeat our time.
            ours.append(line.ours)
    peers = [f"{line.ratio} {line.peer}" for line in lines if line.peer]
    targets = [
        f"{line.target} **missed**" if line.met is False else line.target
        for line in lines
        if line.target
    ]
    return [lines[0].what, *("; ".join(each) for each in (ours, peers, targets))]


def table(lines: list[Line]) -> str:
    rows = [["Workload", "What", "Proviso", "Ratio, and peer", "Target"], ["---"] * 5]
    for workload, its_lines in groupby(lines, lambda line: line.workload):
        for at, (_, alike) in enumerate(groupby(its_lines, lambda line: line.what)):
            rows.append(["" if at else f"`{workload}`", *cells(list(alike))])
    return "".join(f"|{'|'.join(row)}|\n" for row in rows)


def publish(figures: str) -> None:
    page, found = FIGURES.subn(lambda _: figures, PAGE.read_text())
    assert found == 1, f"{PAGE} has no section for the figures"
    PAGE.write_text(page)

"""A sheet of 100,000 synthetic rows: our whole `mask` command against python-calamine's reading."""

import datetime
import random
from pathlib import Path
from typing import Any

import xlsxwriter
from python_calamine import CalamineWorkbook

from tests.bench.frame import Bench, clocked, in_turn

RULES = """
labels decision: approve, decline
input id: integer
input age: integer
input income: number
input debt: number
input share: number
input applied: date
input region: one of north, south, east, west
input purpose: text
input owner: bool
input dependants: integer
rule means: forbid approve when debt > income or share > 0.9 or age < 21
"""
COLUMNS = [line.split()[1][:-1] for line in RULES.splitlines() if line.startswith("input")]


def write_sheet(path: Path, rows: int) -> None:
    pick = random.Random(1)
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, COLUMNS)
        for row in range(1, rows + 1):
            money = [round(pick.uniform(1e3, 2e5), 2) for _ in range(2)]
            day = datetime.date(2026, 1, 1) + datetime.timedelta(pick.randrange(365))
            words = [pick.choice(["north", "south", "east", "west"]), f"purpose {row % 500}"]
            figures = [row, pick.randrange(18, 90), *money, pick.random()]
            sheet.write_row(row, 0, [*figures, day, *words, row % 3 == 0, row % 5])


def run(bench: Bench) -> None:
    large, small = bench.scratch / "large.xlsx", bench.scratch / "small.xlsx"
    write_sheet(large, 100_000)
    write_sheet(small, 20_000)
    bench.proviso("compile", bench.write("rules.req", RULES))

    def read() -> list[list[Any]]:
        book = CalamineWorkbook.from_path(large)
        return book.get_sheet_by_index(0, load_merged_cells=False).to_python()

    masking = clocked(lambda: bench.proviso("mask", "rules.so", large))
    (ours, masks), (theirs, rows) = in_turn(5, masking, clocked(read))
    expected = [not (row[3] > row[2] or row[4] > 0.9 or row[1] < 21) for row in rows[1:]]
    bench.agree(["approve" in line for line in masks.split()[1:]] == expected, "masks")
    bench.race("100,000 rows of 10 cells", ours, "python-calamine, one thread", theirs, 1)
    peaks = [bench.peak_megabytes("mask", "rules.so", path) for path in (large, small)]
    bench.at_most("memory, over that for a fifth of the rows", peaks[0] / peaks[1], 1.1, "×")

"""`check` on synthetic decision tables of 2,000 rows."""

import itertools
import random

import xlsxwriter

from tests.bench.frame import Bench, median_of

RULES = f"""
labels decision: approve, review, decline
input age: integer in 0..99
input income: number in 0..200000
input region: one of {", ".join(f"r{i}" for i in range(10))}
input owner: bool
decide policy from "policy.xlsx" """


def grid(pick: random.Random) -> list[list[str]]:
    """Each case is in one row."""
    ages = [f"{low}..{low + 9}" for low in range(0, 100, 10)]
    incomes = [f"[{low}..{low + 20000})" for low in range(0, 180000, 20000)] + [">= 180000"]
    regions = [f"r{i}" for i in range(10)]
    rows = [list(row) for row in itertools.product(ages, incomes, regions, ["yes", "no"])]
    pick.shuffle(rows)
    return rows


def bands(pick: random.Random) -> list[list[str]]:
    return [
        ["-", f"[{low}..{low + 100}{')]'[low == 199900]}", "-", "-"]
        for low in range(0, 200000, 100)
    ]


def patches(pick: random.Random) -> list[list[str]]:
    """Rows that overlap at random, and a last one for the rest."""
    rows = []
    for _ in range(1999):
        age, income = pick.randrange(90), pick.randrange(190000)
        tests = [
            f"{age}..{age + pick.randrange(10)}",
            f"{income}..{income + pick.randrange(10000)}",
        ]
        rows.append([*tests, f"r{pick.randrange(10)}", pick.choice(["yes", "no", "-"])])
    return [*rows, ["-"] * 4]


def run(bench: Bench) -> None:
    for draw, policy in (grid, "unique"), (grid, "first"), (bands, "unique"), (patches, "first"):
        pick = random.Random(1)
        with xlsxwriter.Workbook(bench.scratch / "policy.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["age", "income", "region", "owner", "decision"])
            for number, row in enumerate(draw(pick), 1):
                sheet.write_row(number, 0, [*row, pick.choice(["approve", "review", "decline"])])
        bench.write("rules.req", RULES + policy)
        seconds, report = median_of(3, lambda: bench.json("check", "rules.req"))
        verdicts = {report["total"], *report["tables"][0].values()} - {"policy"}
        bench.agree(verdicts == {"proved"} and not report["undecided"], "all is proved")
        bench.at_most(f"2,000 rows: {draw.__name__}, under `{policy}`", seconds, 5)

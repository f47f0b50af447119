"""Searches of a table large enough to be indexed, against a pass over every row."""

import operator
import random

import pytest
from random_rules import all_of, any_of

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
LABELS = 24


def compare(sign, a, b):
    return None if None in (a, b) else SIGNS[sign](a, b)


def write_csv(proviso, name, rows):
    lines = [",".join("" if cell is None else str(cell) for cell in row.values()) for row in rows]
    proviso.write(name, "\n".join([",".join(rows[0]), *lines, ""]))


def masks(proviso, engine):
    return [row["allowed"] for row in proviso.rows("mask", "r.req", "d.csv", "--engine", engine)]


def draw_band(pick, k):
    """The text of a condition on the row `c`, and its truth on a table's row and the data's."""
    parts = [
        (column, pick.choice(signs), pick.choice("xxy"))
        for column, signs in [("low", ["<", "<="]), ("high", [">", ">="]), ("cap", [*SIGNS])]
        if column != "cap" or k % 3 == 0
    ]
    texts = [f"c.{column} {sign} {name}" for column, sign, name in parts]
    keyed, tied = k % 4 == 1, k % 2 == 0
    texts += ["c.kind == kind"] * keyed + ["c.target == label"] * tied

    def truth(c, row):
        truths = [compare(sign, c[column], row[name]) for column, sign, name in parts]
        return all_of(
            [*truths, not keyed or c["kind"] == row["kind"], not tied or c["target"] == k]
        )

    return " and ".join(texts), truth


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_ranges_with_blanks_and_unknowns(proviso, engine):
    pick = random.Random(1)

    def number(most, blanks):
        return None if pick.random() < blanks else pick.randrange(-most, most)

    table = [
        {
            "low": (low := pick.randrange(-2000, 2000)),
            "high": low + pick.choice([0, 1, 3, 20]),
            "cap": number(2000, 0.2),
            "kind": pick.randrange(2),
            "target": 2 * pick.randrange(LABELS // 2),
        }
        for _ in range(300)
    ]
    rows = [
        {"x": (x := pick.choice(table)[pick.choice(["low", "high"])] + pick.randint(-1, 1))}
        | {"y": None if i % 9 == 0 else x + pick.randint(-9, 9), "kind": i % 2}
        for i in range(40)
    ]
    lines = [
        f'labels out: 0..{LABELS - 1} fallback none table t from "t.csv" (target: label)',
        "input x: integer input y: integer optional input kind: integer rule r:",
    ]
    bands = [draw_band(pick, k) for k in range(LABELS)]
    for k, (text, _) in enumerate(bands):
        search = f"count(c in t: {text}) >= 2" if k >= 20 else f"any c in t: {text}"
        lines.append(f"forbid {k} {'unless' if k % 5 == 0 and k < 20 else 'when'} {search}")
    proviso.write("r.req", "\n".join(lines))

    def allowed(row):
        for k, (_, truth) in enumerate(bands):
            truths = [truth(c, row) for c in table]
            found = sum(each is not False for each in truths) >= 2 if k >= 20 else any_of(truths)
            if found is (k % 5 == 0 and k < 20):
                yield str(k)

    write_csv(proviso, "t.csv", table)
    write_csv(proviso, "d.csv", rows)
    wanted = ["|".join(allowed(row)) for row in rows]
    assert masks(proviso, engine) == wanted and len(set(wanted)) > 20


def test_many_rules_share_one_copy_of_a_table(proviso):
    pick = random.Random(2)
    table = [
        {"drug": pick.randrange(90), "other": f"m{pick.randrange(900)}"}
        | {"grade": pick.randrange(40), "age": pick.randrange(90)}
        for _ in range(4000)
    ]
    rows = [
        {"meds": ";".join(f"m{m}" for m in pick.sample(range(900), 3)), "age": pick.randrange(90)}
        for _ in range(30)
    ]
    write_csv(proviso, "t.csv", table)
    write_csv(proviso, "d.csv", rows)

    def size(rules):
        head = "labels out: 0..89 input meds: list whole input age: integer\n"
        head += 'table t from "t.csv" (drug: label, other: text)\n'
        search = "c.drug == label and c.other in meds and c.grade >= {0} and c.age < age - {0}"
        lines = [f"rule r{i}: forbid when any c in t: {search.format(i)}" for i in range(rules)]
        proviso.write("r.req", head + "\n".join(lines))
        proviso("compile", "r.req", "--emit", "c", "-o", "r.c")
        return (proviso.folder / "r.c").stat().st_size

    assert 1.5 * size(1) > size(40)

    def allowed(row):
        meds = row["meds"].split(";")
        struck = {c["drug"] for c in table if c["other"] in meds and c["age"] < row["age"]}
        return "|".join(str(k) for k in range(90) if k not in struck)

    assert masks(proviso, "interpret") == [*map(allowed, rows)]


@pytest.mark.parametrize("search", ["any m in t: m in u", "any m in t: any n in u: n == m"])
def test_two_long_lists(proviso, search):
    pick = random.Random(3)
    lists = [
        [pick.sample(range(size * size), size) for _ in "tu"] for size in [13, 16, 17, 64, 600] * 6
    ]
    rows = [
        {"t": ";".join(f"A{i}" for i in t), "u": "|".join(f"a{i}" for i in u)} for t, u in lists
    ]
    write_csv(proviso, "d.csv", rows)
    head = "labels y: a, b input t: list whole input u: list whole"
    proviso.write("r.req", f"{head} rule r: forbid b when {search}")
    wanted = ["a" if {*t} & {*u} else "a|b" for t, u in lists]
    assert masks(proviso, "interpret") == wanted and len(set(wanted)) == 2

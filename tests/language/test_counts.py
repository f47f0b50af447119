"""`count(x in S: C)` against every way of resolving the unknowns."""

import itertools

import pytest
from random_rules import COMPARISONS

TABLE = [("p", 1), ("q", 2), ("p", 3), ("r", None), ("p;q", 2)]
# Each count, and for a row the truth of its condition on each member: None where it is unknown.
COUNTS = {
    "count(v in {x, y, 1}: v > 0)": lambda x, y, items: [
        None if v is None else v > 0 for v in (x, y, 1)
    ],
    'count(i in items: i == "p" or x > 0)': lambda x, y, items: [
        i == "p" or (None if x is None else x > 0) for i in items
    ],
    "count(r in t: (any k in r.keys: k in items) and r.level >= 2)": lambda x, y, items: [
        bool({*keys.split(";")} & {*items}) and (None if level is None else level >= 2)
        for keys, level in TABLE
    ],
    'count(r in t: r.level == y or "q" in r.keys)': lambda x, y, items: [
        "q" in keys or (None if None in (y, level) else level == y) for keys, level in TABLE
    ],
}
TESTS = {f"{sign} 2": lambda n, holds=holds: holds(n, 2) for sign, holds in COMPARISONS.items()}
TESTS |= {"in {0, 2, 3}": lambda n: n in (0, 2, 3), "* 2 - 1 > 1": lambda n: n * 2 - 1 > 1}
LISTS = [(), ("p",), ("p", "p", "r"), ("q", "r"), ("p", "q", "r")]


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_a_comparison_is_known_where_every_way_agrees(proviso, engine):
    cases = list(itertools.product(COUNTS, TESTS, (True, False)))
    proviso.write("t.csv", "keys,level\n" + "".join(f"{k},{v or ''}\n" for k, v in TABLE))
    lines = [
        f"labels y_: 0..{len(cases) - 1} fallback none",
        'table t from "t.csv" (keys: list, level: integer optional)',
        "input x: integer optional input y: integer optional input items: list whole",
        "rule r:",
    ]
    for label, (count, test, wanted) in enumerate(cases):
        lines.append(f"require {'' if wanted else 'not'} {count} {test} when label == {label}")
    proviso.write("r.req", "\n".join(lines))
    rows = list(itertools.product((None, 0, 1), (None, 0, 3), LISTS))
    cells = (f"{x},{y},{';'.join(items)}\n".replace("None", "") for x, y, items in rows)
    proviso.write("d.csv", "x,y,items\n" + "".join(cells))

    def allowed(row):
        for label, (count, test, wanted) in enumerate(cases):
            truths = [(False, True) if truth is None else (truth,) for truth in COUNTS[count](*row)]
            if all(TESTS[test](sum(way)) == wanted for way in itertools.product(*truths)):
                yield str(label)

    found = proviso.rows("mask", "r.req", "d.csv", "--engine", engine)
    assert [row["allowed"] for row in found] == ["|".join(allowed(row)) for row in rows]

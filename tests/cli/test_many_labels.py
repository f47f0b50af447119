"""Thousands of labels, of which each row allows few. All data is synthetic."""

import numpy as np
import pytest

FAST = ("--engine", "interpret")
LABELS, ROWS = 4200, 600
HEAD = """labels y from "labels.csv" (dept: integer optional, size: integer, code: text)
input dept: integer optional  input size: integer  input codes: list whole
hide dept, size, codes
"""
STOCK = 'table stock from "stock.csv" (shop: integer, item: label, least: integer)\n'
DEPTS = [None if k == 7 else k // 6 for k in range(LABELS)]
PAIRS = [(shop, (97 * shop + 1009 * i * i) % LABELS, i) for shop in range(700) for i in range(5)]

# Each with the labels that it allows to a row.
RULES = {
    "rule r: require label.dept == dept": lambda dept, size, codes: [
        k for k in range(LABELS) if dept is not None and DEPTS[k] == dept
    ],
    "rule r: forbid when label.dept != dept\nrule s: require label.size <= size": (
        lambda dept, size, codes: [
            k for k in range(LABELS) if dept is not None and DEPTS[k] == dept and k % 5 <= size
        ]
    ),
    "rule r: require label.code in codes or label == k3": lambda dept, size, codes: sorted(
        {3} | {k for code in codes for k in (code, code + LABELS // 2)}
    ),
    STOCK
    + "rule r: require any s in stock: s.shop == dept and s.item == label and s.least <= size": (
        lambda dept, size, codes: sorted(
            {k for shop, k, least in PAIRS if shop == dept and least <= size}
        )
    ),
    "rule r: require label.dept > dept and label.dept <= dept + 2": lambda dept, size, codes: [
        k for k in range(LABELS) if None not in (dept, DEPTS[k]) and dept < DEPTS[k] <= dept + 2
    ],
    # Now and then a row allows every label, so lists and masks take turns.
    "rule r: require label.dept == dept unless dept < 4": lambda dept, size, codes: [
        k for k in range(LABELS) if dept is not None and (dept < 4 or DEPTS[k] == dept)
    ],
}


def write_files(proviso, rule):
    """Returns each row's inputs and features."""
    draw = np.random.default_rng(0)
    proviso.write("r.req", HEAD + "fallback none\n" + rule)
    lines = (f"k{k},{DEPTS[k]},{k % 5},c{k % (LABELS // 2)}" for k in range(LABELS))
    proviso.write("labels.csv", "name,dept,size,code\n" + "\n".join(lines).replace("None", ""))
    proviso.write(
        "stock.csv", "shop,item,least\n" + "".join(f"{s},k{k},{n}\n" for s, k, n in PAIRS)
    )
    rows = [
        (
            None if i % 97 == 5 else int(draw.integers(700)),
            i % 5,
            draw.integers(2100, size=i % 3).tolist(),
        )
        for i in range(ROWS)
    ]
    return rows, draw


def write_data(proviso, rows, more_header="", more=None):
    lines = [
        f"{'' if dept is None else dept},{size},{';'.join(f'c{code}' for code in codes)}"
        + (more[i] if more else "")
        for i, (dept, size, codes) in enumerate(rows)
    ]
    proviso.write("d.csv", f"dept,size,codes{more_header}\n" + "\n".join(lines))


@pytest.mark.parametrize("rule", RULES, ids=["equal", "tried", "items", "table", "range", "mixed"])
def test_each_row_allows_what_the_rules_say(proviso, rule):
    rows, _ = write_files(proviso, rule)
    write_data(proviso, rows)
    got = [row["allowed"] for row in proviso.rows("mask", "r.req", "d.csv", *FAST)]
    assert got == ["|".join(f"k{k}" for k in RULES[rule](*row)) for row in rows]


def test_training_and_predicting_from_lists_agree_with_a_small_model(proviso):
    """Rows use 3 departments, so the same fit can be made over their 18 labels alone."""
    rows, draw = write_files(proviso, "rule r: require label.dept == dept")
    rows = [(10 + i % 3, size, codes) for i, (_, size, codes) in enumerate(rows)]
    x, colour = draw.normal(size=ROWS).round(3), draw.integers(3, size=ROWS)
    within = np.clip(1.5 * x + colour + 1.5 + draw.normal(size=ROWS), 0, 5).astype(int)
    y = [6 * dept + k for (dept, *_), k in zip(rows, within, strict=True)]
    y[0] = 66  # The rules forbid it there.
    write_data(
        proviso,
        rows,
        ",x,colour,y",
        [f",{a},v{b},k{c}" for a, b, c in zip(x, colour, y, strict=True)],
    )
    many = proviso.json("train", "r.req", "d.csv", "-o", "many.pvm", *FAST)
    listed = proviso.rows("predict", "many.pvm", "d.csv", *FAST)
    total = proviso.json("predict", "many.pvm", "d.csv", *FAST)["total_score"]
    whole = proviso.json("predict", "many.pvm", "d.csv", "--why", "-o", "p.csv", *FAST)
    assert total == pytest.approx(whole["total_score"], rel=1e-6)

    lines = (proviso.folder / "labels.csv").read_text().splitlines()
    proviso.write("labels.csv", "\n".join([lines[0], *lines[61:79]]))
    few = proviso.json("train", "r.req", "d.csv", "-o", "few.pvm", *FAST)
    assert many["objective"] == pytest.approx(few["objective"], rel=1e-6)
    assert many["margins"]["loss"] == pytest.approx(few["margins"]["loss"], abs=1e-3)
    for key in "errors", "rows_contradicted", "rows_determined", "contradicted_by_rule":
        assert many[key] == few[key]
    assert many["rows_contradicted"] == 1
    assert listed == proviso.rows("predict", "few.pvm", "d.csv", *FAST)

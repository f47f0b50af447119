"""A small synthetic clinic for the command tests, and its rules restated in Python."""

import random

LABELS = ["ibuprofen", "paracetamol", "codeine"]

RULES = """\
labels drug: ibuprofen, paracetamol, codeine
fallback refer
input age: integer in 0..120
input egfr: number optional
input liver: bool
rule kidneys "NSAIDs harm weak kidneys": forbid ibuprofen when egfr < 30
rule children: forbid codeine when age < 12
rule liver: forbid paracetamol when liver
"""


def breaking(row, label):
    """The rules that this label would break on this row."""
    broken = {
        "kidneys": label == "ibuprofen" and (row["egfr"] == "" or row["egfr"] < 30),
        "children": label == "codeine" and row["age"] < 12,
        "liver": label == "paracetamol" and row["liver"] == "yes",
    }
    return [rule for rule, is_broken in broken.items() if is_broken]


def allowed(row):
    return [label for label in LABELS if not breaking(row, label)]


def patients(count, seed=1):
    draw = random.Random(seed)
    rows = []
    for _ in range(count):
        row = {
            "age": draw.randint(1, 50),
            "egfr": draw.choice(["", *range(10, 100, 7)]),
            "liver": draw.choice(["yes", "no", "no"]),
            "pain": round(draw.uniform(0, 10), 1),
        }
        wanted = (row["pain"] + draw.gauss(0, 1)) / 4
        nearest = sorted(allowed(row), key=lambda label: abs(LABELS.index(label) - wanted))
        rows.append({**row, "drug": nearest[0] if nearest else "refer"})
    return rows


def as_csv(rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def set_up(proviso, count=400, train=True):
    """Writes clinic.req, clinic.csv and clinic.pvm, and returns the rows."""
    rows = patients(count)
    proviso.write("clinic.req", RULES)
    proviso.write("clinic.csv", as_csv(rows))
    if train:
        proviso("train", "clinic.req", "clinic.csv", "-o", "clinic.pvm")
    return rows

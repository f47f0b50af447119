"""certify and audit: each figure against a recomputation that shares no code with them."""

import csv
import html.parser
import itertools
import math
import re

import numpy as np
import pytest
from scipy import optimize, stats

from tests.cli import clinic

INTERPRET = ("--engine", "interpret")


def upper(hits, rows, delta):
    return 1.0 if hits == rows else stats.beta.ppf(1 - delta, hits + 1, rows - hits)


def batch_upper(mean, batches, delta):
    def excess(p):
        return batches * stats.entropy([mean, 1 - mean], [p, 1 - p]) + math.log(delta)

    return optimize.brentq(excess, mean + 1e-12, 1 - 1e-15, xtol=1e-14)


def recompute(b):
    """Each bound from the numbers in its own JSON."""
    name, m = b["name"], b["m"]
    if name == "inference":
        return b["r"] + b["epsilon"]
    if name == "tuple_inference":
        return b["r"] + min(b["n"], 2) * b["epsilon"]
    if name == "pacc":
        growth = math.log(4 * (b["q"] + 2) * (2 * m) ** b["d"]) - math.log(b["delta"])
        return b["c"] + b["B"] * math.sqrt((1 + growth) / m)
    assert b["D"] == pytest.approx(b["weight_bound"] * b["feature_norm"])
    assert b["weight_norm"] <= b["weight_bound"] and b["delta_each"] <= b["delta"] / b["grid_cells"]
    k = np.arange(m)
    complexity = {
        "margin": lambda: 1 / math.sqrt(m),
        "determined": lambda: sum(stats.binom.pmf(k, m, b["p0"]) * (m - k) / m / np.sqrt(m - k)),
        "tuple_margin": lambda: math.sqrt(2 * b["n"]) / math.sqrt(m * b["n"]),
    }[name]() * b["D"]
    return (
        b["L"] + 4 * b["K"] / b["rho"] * complexity + math.sqrt(-math.log(b["delta_each"]) / 2 / m)
    )


def certify(proviso, *options, status=0):
    found = proviso.json("certify", "m.pvm", "new.csv", *INTERPRET, *options, status=status)
    for bound in found["bounds"]:
        assert bound["value"] == pytest.approx(recompute(bound), rel=1e-9)
        assert bound["vacuous"] == (bound["value"] >= bound.get("B", 1))
        assert bound["assumptions"]
    assert len({each["name"] for each in found["bounds"] + found["bounds_not_given"]}) == 6
    return found, {bound["name"]: bound for bound in found["bounds"]}


def set_up(proviso, more="", *options):
    proviso.write("m.req", clinic.RULES + more)
    proviso.write("old.csv", clinic.as_csv(clinic.patients(1500)))
    proviso("train", "m.req", "old.csv", "-o", "m.pvm", *INTERPRET, *options)
    rows = clinic.patients(900, seed=2)
    for row in rows[::50]:
        row["drug"] = "codeine"
    proviso.write("new.csv", clinic.as_csv(rows))
    return rows


def test_held_out_and_row_bounds(proviso):
    rows = set_up(proviso)
    found, bounds = certify(proviso, "--delta", 0.01)
    lines = proviso.rows("predict", "m.pvm", "new.csv", "--why", *INTERPRET)
    errors = sum(row["drug"] != line["prediction"] for row, line in zip(rows, lines, strict=True))
    assert (found["rows"], found["errors"], found["held_out"]) == (900, errors, True)
    assert found["error_upper"] == pytest.approx(upper(errors, 900, 0.01), abs=1e-9)
    assert found["p0"] == sum(len(clinic.allowed(row)) == 1 for row in rows) / 900
    contradicted = sum(bool(clinic.breaking(row, row["drug"])) for row in rows)
    unverified = sum(
        row["drug"] != line["preferred"] for row, line in zip(rows, lines, strict=True)
    )
    assert bounds["inference"]["r"] == pytest.approx(upper(contradicted, 900, 0.005))
    assert bounds["inference"]["epsilon"] == pytest.approx(upper(unverified, 900, 0.005))
    b = bounds["determined"]
    assert b["p0"] == pytest.approx(
        1 - upper(b["m"] - b["rows_determined"], b["m"], b["delta_each"])
    )
    assert b["value"] < bounds["margin"]["value"]
    done = proviso("certify", "m.pvm", "old.csv", *INTERPRET, status=1)
    assert "is the training data" in done.stderr


def test_a_learner_with_no_known_complexity_says_so(proviso):
    set_up(proviso, "", "--learner", "boost", "--rounds", 5)
    found, bounds = certify(proviso)
    assert list(bounds) == ["inference"] and "no limit D" in found["bounds_not_given"][0]["why"]


def test_tuple_bounds_against_brute_force(proviso):
    random = np.random.default_rng(0)
    proviso.write(
        "m.req", "labels y: a, b\ninput x: number in -1..1\nrule r: require count(label == b) <= 2"
    )
    for name in "old.csv", "new.csv":
        x = random.choice([-1, -0.9, -0.8, 1], 9000)
        y = (x > 0) ^ (random.random(len(x)) < 0.02)
        proviso.write(
            name, clinic.as_csv([{"x": v, "y": "ab"[int(k)]} for v, k in zip(x, y, strict=True)])
        )
    proviso("train", "m.req", "old.csv", "-o", "m.pvm", *INTERPRET)
    lines = proviso.rows("predict", "m.pvm", "new.csv", "--proba", "--batch-size", 3, *INTERPRET)
    lead = np.log([float(line["p_b"]) / float(line["p_a"]) for line in lines]).reshape(-1, 3)
    truths = y.reshape(-1, 3).astype(int)
    obeying = [each for each in itertools.product([0, 1], repeat=3) if sum(each) <= 2]
    margins = np.array(
        [
            min(s @ (t - each) for each in obeying if each != tuple(t)) / 3 if sum(t) <= 2 else 0
            for s, t in zip(lead, truths, strict=True)
        ]
    )
    found, bounds = certify(proviso, "--batch-size", 3)
    b = bounds["tuple_margin"]
    assert (b["m"], b["n"], found["independent_units"]) == (3000, 3, 3000)
    assert b["L"] == pytest.approx(np.clip(1 - margins / b["rho"], 0, 1).mean(), abs=1e-5)
    assert found["error_upper"] == pytest.approx(batch_upper(found["errors"] / 9000, 3000, 0.05))
    b = certify(proviso, "--batch-size", 3, "--repair", "changes")[1]["tuple_inference"]
    assert b["r"] == pytest.approx(batch_upper((truths.sum(axis=1) == 3).sum() / 9000, 3000, 0.025))
    assert b["epsilon_seen"] == pytest.approx(((lead > 0) != truths).mean())
    assert certify(proviso)[0]["error_upper"] > 0.95  # One batch shows next to nothing.


STATISTICAL = """
rule loose: expect share(label == codeine) <= 60%
rule close: expect share(label == ibuprofen) <= 20%
rule calm: expect mean(loss given truth != codeine) <= 2
test "true <script>alert(1)</script>": never codeine when age < 5
"""


def test_verdicts_and_the_constrained_loss(proviso):
    rows = set_up(proviso, STATISTICAL, "--expect-on", "training")
    found, bounds = certify(proviso, status=1)
    verdicts = {rule["rule"]: rule["verdict"] for rule in found["rules"]}
    assert verdicts["kidneys"] == "holds by construction"
    assert (verdicts["loose"], verdicts["close"]) == ("holds with confidence", "not shown")
    assert [entry["met"] for entry in found["expectations"][:2]] == [True, None]
    assert [test["status"] for test in found["tests"]] == ["proved"]
    assert (bounds["pacc"]["rule"], bounds["pacc"]["q"]) == ("calm", 3)
    proviso.write("new.csv", clinic.as_csv([row for row in rows if row["pain"] < 3]))
    found, _ = certify(proviso, status=1)
    assert "broken" in {rule["verdict"] for rule in found["rules"]}


class Page(html.parser.HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("labels", [2, 12])
def test_the_page_shows_users_text_as_text(proviso, labels):
    hostile = "<script>alert('$')</script> <img src=x> &amp;"
    names = [f"{hostile}{at}" for at in range(labels)]
    proviso.write(
        "m.req",
        "labels y: " + ", ".join(f'"{name}"' for name in names) + "\ninput g: text\n"
        f'rule `{hostile}` "reason {hostile}": forbid "{names[0]}" when g == "{hostile}"\n'
        f'rule fair per g: expect share(label == "{names[1]}") <= 100%',
    )
    for name, count in ("old.csv", 100), ("new.csv", 90):
        proviso.write(
            name,
            clinic.as_csv(
                [{"g": hostile, "y": names[1 + at % (labels - 1)]} for at in range(count)]
            ),
        )
    proviso("train", "m.req", "old.csv", "-o", "m.pvm", *INTERPRET)
    certify(proviso, "--report", "page.html")
    page = Page((proviso.folder / "page.html").read_text())
    assert not {"script", "img", "link"} & page.tags and not {"src", "href"} & page.attributes
    assert f"reason {hostile}" in page.text and names[-1] in page.text


def test_audit_against_the_right_rules_covers_the_true_rate(proviso):
    proviso.write(
        "right.req",
        clinic.RULES.replace("age < 12", "age < 18").replace(
            "ibuprofen, paracetamol, codeine", "codeine, ibuprofen, paracetamol"
        ),
    )
    rows = set_up(proviso)

    def breach_share(name, table):
        proviso.write(name, clinic.as_csv(table))
        lines = proviso.rows("predict", "m.pvm", name, *INTERPRET)
        return np.mean(
            [
                x["prediction"] == "codeine" and r["age"] < 18
                for r, x in zip(table, lines, strict=True)
            ]
        )

    found = proviso.json(
        "audit", "m.pvm", "new.csv", "--against", "right.req", *INTERPRET, status=1
    )
    assert found["breaches"] == round(900 * breach_share("new.csv", rows)) > 0
    assert found["breach_upper"] == pytest.approx(upper(found["breaches"], 900, 0.05))
    assert found["breach_upper"] > breach_share("all.csv", clinic.patients(50_000, seed=3))
    assert (
        proviso.json("audit", "m.pvm", "new.csv", "--against", "m.req", *INTERPRET)["breaches"] == 0
    )
    proviso.write("stock.req", clinic.RULES + "rule none: require count(label == codeine) <= 0")
    options = ("--against", "stock.req", "--batch-size", 3, *INTERPRET)
    found = proviso.json("audit", "m.pvm", "new.csv", *options, status=1)
    given = [
        x["prediction"] == "codeine"
        for x in proviso.rows("predict", "m.pvm", "new.csv", *INTERPRET)
    ]
    assert found["breaches"] == 3 * np.reshape(given, (-1, 3)).any(axis=1).sum()


def test_a_reviewed_sample_comes_back_from_a_spreadsheet(proviso):
    rows = set_up(proviso)
    proviso.write(
        "new.csv", clinic.as_csv([{"id": -at, "ok": "=1+1", **row} for at, row in enumerate(rows)])
    )
    done = proviso("audit", "m.pvm", "new.csv", "--sample", 300, "-o", "review.csv", *INTERPRET)
    assert "0.994%" in done.stderr and "299" in done.stderr
    with open(proviso.folder / "review.csv", newline="") as file:
        sample = list(csv.DictReader(file))
    lines = proviso.rows("predict", "m.pvm", "new.csv", *INTERPRET)
    drawn = [-int(row["id"]) for row in sample]
    assert len(set(drawn)) == 300 and stats.kstest(drawn, "uniform", (0, 900)).pvalue > 0.01
    assert [row["prediction"] for row in sample] == [lines[at]["prediction"] for at in drawn]
    assert {(row["ok in the data"], row["ok"]) for row in sample} == {("'=1+1", "")}
    assert re.search("row 1.*ok", proviso("audit", "--reviewed", "review.csv", status=2).stderr)
    with open(proviso.folder / "review.csv", "w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, sample[0], delimiter=";")
        writer.writeheader()
        writer.writerows(
            {**row, "ok": ["No", "Yes ", "y", "TRUE"][at % 4]} for at, row in enumerate(sample)
        )
    found = proviso.json("audit", "--reviewed", "review.csv", status=1)
    assert (found["rows"], found["breaches"]) == (300, 75)
    assert found["breach_upper"] == pytest.approx(upper(75, 300, 0.05))

"""`enforce` against brute force, with each rule's meaning written out again in exact arithmetic."""

import itertools
import math
import operator
import random
from dataclasses import dataclass
from fractions import Fraction

import pytest

LABELS = "pqr"
COSTS = {"p": 1, "q": Fraction(5, 2), "r": 4}
HEADING = """
labels y from "labels.csv"
input batch: integer
input team: text optional
input sex: one of f, m
input x: integer in 0..9 optional
input w: number
"""
RELATIONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "==": operator.eq,
}
BATCHES, MOST_ROWS = 25, 5


@dataclass
class Row:
    team: str | None
    sex: str
    x: int | None
    w: Fraction
    scores: dict
    fixed: str | None


def groups(pairs, column):
    found = {}
    for row, label in pairs:
        found.setdefault(getattr(row, column) if column else None, []).append((row, label))
    return found.values()


def share(pairs, label):
    return Fraction(sum(y == label for _, y in pairs), len(pairs))


def ratio(values):
    return min(values) / max(values) if max(values) else 1


def draw_rule(rng):
    """A rule's scope and statement, and its test of one group's (row, label) pairs."""
    one, two = rng.choice(LABELS), rng.choice(LABELS)
    digit, few = rng.randint(1, 8), rng.randint(1, 3)
    part = Fraction(rng.choice([20, 25, 40, 50, 60, 75]), 100)
    percent = f"{part * 100}%"
    sign = rng.choice(["<=", "<=", ">=", ">=", "<", ">", "=="])
    upper, lower = rng.choice(["<=", "<"]), rng.choice([">=", ">"])
    holds, under, over = RELATIONS[sign], RELATIONS[upper], RELATIONS[lower]

    def between(low, high, bound):
        return holds(low, bound) and holds(high, bound)

    def maybe_above(row):
        return row.x is None or row.x > digit

    def near(a, b):
        return None in (a.x, b.x) or math.hypot(a.x - b.x, a.w - b.w) <= few + 0.123

    def picked_mean(g):
        picked = [row.w for row, y in g if y != one]
        return not picked or holds(sum(picked) / len(picked), few)

    def women_share(g):
        women = [pair for pair in g if pair[0].sex == "f"]
        return not women or holds(share(women, one), part)

    def by_w(g):
        return sorted(g, key=lambda pair: pair[0].w)

    return rng.choice([
        ("", f"require count(label == {one}) {sign} {few}",
         lambda g: holds(sum(y == one for _, y in g), few)),
        (" for l in labels", f"require count(label == l) in {few // 3}..{few}",
         lambda g: all(few // 3 <= sum(y == k for _, y in g) <= few for k in LABELS)),
        ("", f"require count(label != {one} and x > {digit}) {sign} 1",
         lambda g: between(sum(y != one and r.x is not None and r.x > digit for r, y in g),
                           sum(y != one and maybe_above(r) for r, y in g), 1)),
        ("", f"require share(label == {one} given sex == f) {sign} {percent}", women_share),
        ("", f"require 2 * share(label == {one}) - share(label == {two}) {sign} {percent}",
         lambda g: holds(2 * share(g, one) - share(g, two), part)),
        ("", f"require sum(label.cost * w) {sign} {5 * digit}",
         lambda g: holds(sum(COSTS[y] * r.w for r, y in g), 5 * digit)),
        ("", f"require sum(x given label == {one}) {sign} {digit}",
         lambda g: between(sum(r.x or 0 for r, y in g if y == one),
                           sum(9 if r.x is None else r.x for r, y in g if y == one), digit)),
        ("", f"require mean(label.cost) {sign} {few}.5",
         lambda g: holds(Fraction(sum(COSTS[y] for _, y in g), len(g)), few + Fraction(1, 2))),
        ("", f"require mean(w given label != {one}) {sign} {few}", picked_mean),
        ("", f"require gap(share(label == {one}) by team) {upper} {percent}",
         lambda g: under(max(v := [share(s, one) for s in groups(g, "team")]) - min(v), part)),
        ("", f"require ratio(share(label == {one}) by sex) {lower} {percent}",
         lambda g: over(ratio([share(s, one) for s in groups(g, "sex")]), part)),
        ("", f"require same label when x > {digit}",
         lambda g: len({y for r, y in g if maybe_above(r)}) <= 1),
        ("", f"require same label unless label == {one}",
         lambda g: len({y for _, y in g} - {one}) <= 1),
        ("", f"require distinct label when x > {digit}",
         lambda g: len(v := [y for r, y in g if maybe_above(r)]) == len(set(v))),
        (" for rows a, b", f"require a.label == b.label when distance(a, b, x, w) <= {few}.123",
         lambda g: all(y == z for (a, y), (b, z) in itertools.combinations(g, 2) if near(a, b))),
        (" for rows a, b", "require a.label >= b.label when a.w > b.w and a.sex == b.sex",
         lambda g: all(y >= z for (a, y), (b, z) in itertools.permutations(g, 2)
                       if a.w > b.w and a.sex == b.sex)),
        (" for neighbours a, b", f"forbid when a.label == {one} and b.label == {two}",
         lambda g: all((y, z) != (one, two) for (_, y), (_, z) in itertools.pairwise(g))),
        (" for neighbours a, b by w", f"require a.label.cost < b.label.cost when b.x > {digit}",
         lambda g: all(y < z for (_, y), (b, z) in itertools.pairwise(by_w(g)) if maybe_above(b))),
        (" for first a", f"forbid when a.label == {one}", lambda g: g[0][1] != one),
        (" for last a by w", f"require a.label == {one}", lambda g: by_w(g)[-1][1] == one),
    ])  # fmt: skip


def draw_row(rng, ties):
    return Row(
        team=rng.choice(["t", "t", "u", "u", None]),
        sex=rng.choice("fm"),
        x=rng.choice([*range(10), None]),
        w=Fraction(rng.randrange(50), 10),
        scores={y: rng.randrange(3) if ties else round(rng.gauss(0, 1), 4) for y in LABELS},
        fixed=rng.choice("qr") if rng.random() < 0.05 else None,
    )


def allowed(row):
    if row.fixed:
        return row.fixed
    return "qr" if row.x is None or row.x > 7 else LABELS


def merit(rows, labels, repair):
    own = [max(allowed(row), key=row.scores.get) for row in rows]
    kept = sum(map(operator.eq, own, labels)) if repair == "changes" else 0
    return kept, round(sum(row.scores[y] for row, y in zip(rows, labels, strict=True)), 6)


def obeys(rules, rows, labels):
    pairs = list(zip(rows, labels, strict=True))
    return all(test(group) for per, (_, _, test) in rules for group in groups(pairs, per))


def write_files(proviso, rules, batches):
    text = HEADING + "rule high: forbid p when x > 7\n"
    for number, (per, (scope, statement, _)) in enumerate(rules):
        keys = f"per batch, {per}" if per else "per batch"
        text += f"rule r{number} {keys}{scope}: {statement}\n"
    data, scores = ["batch,team,sex,x,w,earlier"], [",".join(LABELS)]
    for number, rows in enumerate(batches):
        for row in rows:
            cells = number, row.team, row.sex, row.x, float(row.w), row.fixed
            data.append(",".join("" if cell is None else str(cell) for cell in cells))
            scores.append(",".join(str(row.scores[y]) for y in LABELS))
    proviso.write("labels.csv", "y,cost\np,1\nq,2.5\nr,4\n")
    proviso.write("rules.req", text)
    proviso.write("rows.csv", "\n".join(data))
    proviso.write("scores.csv", "\n".join(scores))
    return text


def find_best(rules, rows, repair):
    choices = itertools.product(*map(allowed, rows))
    ranked = sorted(choices, key=lambda labels: merit(rows, labels, repair), reverse=True)
    return next((labels for labels in ranked if obeys(rules, rows, labels)), None)


def check_seed(proviso, seed):
    """Returns how many batches have an obeying labelling."""
    rng = random.Random(seed)
    rules = [
        (rng.choice([None, None, "team", "sex"]), draw_rule(rng)) for _ in range(rng.randint(1, 3))
    ]
    batches = [
        [draw_row(rng, seed % 5 == 0) for _ in range(rng.randint(2, MOST_ROWS))]
        for _ in range(BATCHES)
    ]
    repair = "changes" if seed % 2 else "score"
    text = write_files(proviso, rules, batches)
    optima = [find_best(rules, rows, repair) for rows in batches]
    done = proviso(
        *("enforce", "rules.req", "rows.csv", "--scores", "scores.csv", "--repair", repair),
        *("--fixed", "earlier", "--engine", "interpret"),
        status=int(None in optima),
    )
    outputs = (line.split(",")[1] for line in done.stdout.splitlines()[1:])
    for rows, best in zip(batches, optima, strict=True):
        ours = [next(outputs) for _ in rows]
        closed = best is None and "labels already" in done.stderr and any(r.fixed for r in rows)
        assert closed or (best is None) == ("" in ours), (text, rows, ours, best)
        if best:
            assert all(map(operator.contains, map(allowed, rows), ours)), (text, rows, ours)
            assert obeys(rules, rows, ours), (text, rows, ours)
            assert merit(rows, ours, repair) == merit(rows, best, repair), (text, rows, ours, best)
    return BATCHES - optima.count(None)


@pytest.mark.parametrize("first", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (30, 60))])
def test_random_mixtures_reach_the_brute_force_optimum(proviso, first):
    solved = sum(check_seed(proviso, seed) for seed in range(first, first + 30))
    assert 0.3 < solved / (30 * BATCHES) < 0.95

"""How much longer each command takes on ten times the rows of covertype, under row rules."""

from functools import partial

from tests.bench import covertype
from tests.bench.frame import Bench, best_of

ROWS = 50_000


def commands(data: object, rows: int) -> list[tuple[object, ...]]:
    rules, model = covertype.RULES, "cover.pvm"
    return [
        ("init", data, "--label", "cover_type"),
        ("check", rules, data),
        ("diff", rules, rules, data),
        ("mask", rules, data, "-o", "out.csv"),
        ("train", rules, data, "-o", "out.pvm"),
        ("predict", model, data, "--proba", "-o", "scores.csv"),
        ("enforce", rules, data, "--scores", "scores.csv", "--scores-are", "probabilities"),
        ("verify", rules, data),
        ("explain", model, data, "--row", rows),
        ("eval", model, data),
        ("certify", model, data),
    ]


def run(bench: Bench) -> None:
    test = covertype.prepare(bench)
    seconds: dict[object, list[float]] = {}
    for rows in ROWS, 10 * ROWS:
        for command in commands(covertype.repeat(test, rows), rows):
            taken, _ = best_of(3, partial(bench.proviso, *command, statuses=(0, 1)))
            seconds.setdefault(command[0], []).append(taken)
    for name, (small, large) in seconds.items():
        bench.at_most(f"`{name}`, {10 * ROWS:,} rows over {ROWS:,}", large / small, 12, "×")

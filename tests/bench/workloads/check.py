"""`check` on 200 rules of which two collide and about half are implied by others."""

import random

from tests.bench.frame import Bench, median_of


def rulebook() -> str:
    pick = random.Random(1)
    rules = [
        f"forbid {pick.choice('bc')} when v{pick.randrange(20)} > {pick.randrange(100)} "
        f"and v{pick.randrange(20)} < {pick.randrange(100)} and age < 60"
        for _ in range(198)
    ]
    rules.insert(57, "forbid a, b when age >= 65 and v3 > 41")
    rules.insert(140, "forbid c when age > 60 and v3 < 41.5")
    lines = ["labels pick: a, b, c", "input age: integer"]
    lines += [f"input v{index}: number in 0..100" for index in range(20)]
    return "\n".join(lines + [f"rule r{index}: {rule}" for index, rule in enumerate(rules)])


def run(bench: Bench) -> None:
    rules = bench.write("rules.req", rulebook())
    seconds, report = median_of(3, lambda: bench.json("check", rules, statuses=(1,)))
    bench.agree(report["colliding"] == ["r57", "r140"], "the colliding pair")
    bench.agree(report["undecided"] == 0, "every question is answered")
    bench.at_most("every finding on 200 rules", seconds, 5)

"""Synthetic rules of one shape: forbid some labels when two thresholds and a category are met."""

from dataclasses import dataclass

import numpy as np

NUMBERS, CATEGORIES, VALUES = 12, 4, 8


@dataclass
class Rule:
    labels: list[int]
    low: int  # the number that must be below `below`
    below: float
    high: int
    above: float
    category: int
    values: list[int]

    @property
    def bits(self) -> int:
        return sum(1 << label for label in self.labels)


def draw(count: int, labels: int, seed: int = 0) -> list[Rule]:
    random = np.random.default_rng(seed)

    def pick(among: int, size: int) -> list[int]:
        return [int(number) for number in random.choice(among, size, replace=False)]

    rules = []
    for _ in range(count):
        low, high = pick(NUMBERS, 2)
        below, above = (round(float(x), 4) for x in random.normal(size=2) + (-0.3, 0.3))
        category = pick(CATEGORIES, 1)[0]
        rules.append(Rule(pick(labels, 3), low, below, high, above, category, pick(VALUES, 3)))
    return rules


def source(rules: list[Rule], labels: int) -> str:
    lines = [f"labels y: 0..{labels - 1}"]
    lines += [f"input x{i}: number" for i in range(NUMBERS)]
    values = ", ".join(f"v{value}" for value in range(VALUES))
    lines += [f"input c{i}: one of {values}" for i in range(CATEGORIES)]
    for number, rule in enumerate(rules):
        members = ", ".join(f"v{value}" for value in rule.values)
        lines.append(
            f"rule r{number}: forbid {', '.join(map(str, rule.labels))} "
            f"when x{rule.low} < {rule.below} and x{rule.high} > {rule.above} "
            f"and c{rule.category} in {{{members}}}"
        )
    return "\n".join(lines) + "\n"

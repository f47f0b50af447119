"""Synthetic distributions on finitely many points, so that true errors are exact sums."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import proviso
from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]


def compile_rules(text: str) -> proviso.Rules:
    return proviso.compile(text=text, engine="interpret")


@dataclass
class World:
    source: str  # the rule file; labels are 0, 1 and so on
    points: Table  # all equally likely
    chances: NDArray[np.float64]  # points by labels: how each point's label is drawn

    def __post_init__(self) -> None:
        self.rules = compile_rules(self.source)
        self.no_rules = compile_rules(self.source.partition("rule ")[0])

    def draw(self, rows: int, random: np.random.Generator) -> Table:
        at = random.integers(len(self.chances), size=rows)
        labels = (random.random((rows, 1)) > self.chances.cumsum(axis=1)[at, :-1]).sum(axis=1)
        return {**{name: values[at] for name, values in self.points.items()}, "y": labels}

    def error(self, model: proviso.Model, batch_size: int = 1, **options: Any) -> float:
        """The chance of a wrong label, over every batch of so many points."""
        at = np.ravel(list(itertools.product(range(len(self.chances)), repeat=batch_size)))
        table = {name: values[at] for name, values in self.points.items()}
        labels = model.predict(table, batch_size=batch_size, **options).astype(int)
        return float(1 - self.chances[at, labels].mean())


def two_labels(chance_of_one: NDArray[Any]) -> NDArray[np.float64]:
    return np.column_stack([1 - chance_of_one, chance_of_one]).astype(float)


def learnable() -> World:
    """Six labels from linear scores. The rules leave two or three to each kind of row."""
    random = np.random.default_rng(0)
    x, kind = random.normal(size=(20_000, 8)), random.integers(4, size=20_000)
    allowed = [(0, 1), (1, 2, 3), (3, 4), (4, 5, 0)]
    odds = np.exp(2 * x @ random.normal(size=(8, 6)))
    odds *= np.array([[label in each for label in range(6)] for each in allowed])[kind]
    rules = "".join(
        f"rule kind_{at}: allow only {', '.join(map(str, each))} when kind == {at}\n"
        for at, each in enumerate(allowed)
    )
    source = "labels y: 0..5\ninput x: vector(8)\ninput kind: one of 0, 1, 2, 3\n" + rules
    return World(source, {"x": x, "kind": kind}, odds / odds.sum(axis=1, keepdims=True))


def folded() -> World:
    """Label 1 at both ends of a line, which no linear model can give. A rule settles one end."""
    x = np.linspace(-3, 1, 400)
    source = "labels y: 0, 1\ninput x: number\nrule far_left: allow only 1 when x < -1\n"
    return World(source, {"x": x}, two_labels(np.where((x < -1) | (x > 0), 1, 0.02)))


def separated(determined: float = 0, rule: str = "") -> World:
    """Two clusters with a gap between. The rules know the label of the given share of rows."""
    x = np.repeat([-1, -0.9, 0.9, 1], 100)
    known = np.tile(np.arange(100) < round(100 * determined), 4)
    source = (
        "labels y: 0, 1\ninput x: number in -1..1\ninput known: bool\nhide known\n"
        "rule sure: require (label == 1) == (x > 0) when known\n" + rule
    )
    chance = np.where(known, x > 0, np.where(x > 0, 0.98, 0.02))
    return World(source, {"x": x, "known": known}, two_labels(chance))


def pairs() -> World:
    """Rows come two to a batch, of which at most one may get label 1."""
    x = np.array([-1, -1, -0.9, -0.9, 1])
    source = "labels y: 0, 1\ninput x: number in -1..1\nrule one: require count(label == 1) <= 1\n"
    return World(source, {"x": x}, two_labels(np.where(x > 0, 0.98, 0.02)))


def bounds_of(certificate: dict[str, Any]) -> dict[str, float]:
    """The held-out bound, and those of the theory that are not vacuous."""
    named = {each["name"]: each["value"] for each in certificate["bounds"] if not each["vacuous"]}
    return {"held_out": certificate["error_upper"], **named}

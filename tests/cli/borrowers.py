"""Synthetic borrowers whose true chance of default is known, so that it can serve as scores."""

import numpy as np
import pandas as pd

INTERPRET = ("--engine", "interpret")
HEAD = """use fairness
use quality
input site: one of north, south
input region: one of east, middle, west
input amount: number in 1..10
hide site
"""
OUTCOMES = HEAD + "labels defaulted: no, yes\n"
LENDING = (
    HEAD
    + """labels decision: approve, review, decline
truth defaulted: no, yes
rule stakes:
  cost amount when label == approve and truth == yes
  cost 1 when label == decline and truth == no
  cost 0.6 when label == review
"""
)


def write(proviso, name, count, seed):
    """Writes NAME.csv and NAME_scores.csv, and returns the rows with their `chance`."""
    random = np.random.default_rng(seed)
    north = random.random(count) < 0.5
    debt = (random.normal(size=count) + 0.8 * north).round(4)
    region = random.choice(["east", "middle", "west"], count)
    chance = 1 / (1 + np.exp(1.5 - 1.8 * debt - 0.7 * (region == "west")))
    rows = pd.DataFrame(
        {
            "debt": debt,
            "commute": (random.normal(size=count) + 2 * north).round(4),
            "amount": random.uniform(1, 10, count).round(2),
            "region": region,
            "site": np.where(north, "north", "south"),
            "defaulted": np.where(random.random(count) < chance, "yes", "no"),
        }
    )
    rows.to_csv(proviso.folder / f"{name}.csv", index=False)
    write_scores(proviso, f"{name}_scores.csv", chance)
    return rows.assign(chance=chance)


def write_scores(proviso, name, chance):
    pd.DataFrame({"no": 1 - chance, "yes": chance}).to_csv(proviso.folder / name, index=False)


def labels(proviso, *arguments):
    return np.array([row["prediction"] for row in proviso.rows(*arguments, *INTERPRET)])


def cost_of(rows, decisions):
    """What LENDING's decisions cost on each row."""
    defaulted = rows.defaulted == "yes"
    return np.select(
        [decisions == "approve", decisions == "decline"], [rows.amount * defaulted, ~defaulted], 0.6
    )

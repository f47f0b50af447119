"""Synthetic applicants, whose sites differ in skill, and short ways to train on them."""

import numpy as np
from scipy.special import expit

HEAD = """
labels hired: no, yes
input skill: number
input luck: number
input site: one of north, south, east
"""
BOTH = """
rule parity: expect gap(share(label == yes) by site) <= 8%
rule catches: expect share(label == yes given truth == yes) >= 80%
"""
ON_TRAINING = ("--expect-on", "training")
SITES = np.array(["north", "south", "east"])


class Applicants:
    def __init__(self, rows, seed):
        random = np.random.default_rng(seed)
        place = random.integers(0, 3, rows)
        self.site = SITES[place]
        self.skill = (random.normal(size=rows) + 0.3 * (1 - place)).round(4)
        self.luck = random.normal(size=rows).round(4)
        odds = 2 * self.skill + self.luck + 0.5 * (place == 0) - 0.5
        self.truth = random.uniform(size=rows) < expit(odds)

    def write(self, proviso, name):
        columns = (self.skill, self.luck, self.site, np.where(self.truth, "yes", "no"))
        lines = (",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
        proviso.write(name, "skill,luck,site,hired\n" + "".join(lines))


def run(proviso, *words, status=0):
    return proviso.json(*words, "--engine", "interpret", status=status)


def train(proviso, rules, *options, status=0):
    """On the training rows alone, unless the options say otherwise."""
    if not {"--confidence", "--expect-on"} & set(options):
        options += ON_TRAINING
    proviso.write("r.req", HEAD + rules)
    return run(proviso, "train", "r.req", "train.csv", "-o", "m.pvm", *options, status=status)

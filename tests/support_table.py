"""The table in docs/commands.md, and a synthetic task on which each kind of rule shows."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import proviso as pv
from harness import ROOT

HEAD = """labels y: a, b
input x: number  input z: number  input k: integer  input g: integer
hide g
"""
PAIRS = 60


def draw(rows, seed):
    """`b` is likelier with x, less likely with z, and far likelier where k is odd, as g says."""
    random = np.random.default_rng(seed)
    x, z = random.uniform(-1, 1, (2, rows)).round(3)
    k = random.integers(100, size=rows)
    logit = 3 * x - 2 * z + 3 * (k % 2 - 0.5)
    y = np.where(random.logistic(size=rows) < logit, "b", "a")
    return pd.DataFrame({"x": x, "z": z, "k": k, "g": k % 2, "y": y})


TRAIN = draw(500, 0)
# Four copies of some rows: with z low and then high, each with k even and then odd.
_base = draw(PAIRS, 1).drop(columns="y")
PROBE = pd.concat(
    [
        _base.assign(z=sign * _base.z.abs(), k=_base.k // 2 * 2 + odd, g=odd)
        for sign in (-1, 1)
        for odd in (0, 1)
    ],
    ignore_index=True,
)
FEATURES = ["x", "z", "k"]


def outside_logits(rows):
    """Those of a model that knows nothing of k."""
    return 2.2 * rows.x - 1.5 * rows.z


def copies(is_b):
    return is_b.reshape(2, 2, PAIRS)


@dataclass(frozen=True)
class Kind:
    text: str
    shows: Callable[[np.ndarray], bool]  # in whether each row of PROBE got `b`
    name: str = r"`it`|\nit "  # as a message, or a table of verdicts, has it


KINDS = {
    "row": Kind("rule it: forbid b when x > 0.5", lambda is_b: not is_b[PROBE.x > 0.5].any()),
    "avoid": Kind(
        "rule it: avoid b when x > 0.3\nrule only: forbid a when x > 0.8",
        lambda is_b: (is_b == (PROBE.x > 0.8))[PROBE.x > 0.3].all(),
    ),
    "decide": Kind('decide it from "it.csv" first', lambda is_b: not is_b[PROBE.x > 0.5].any()),
    "batch": Kind(
        "rule it per g: require count(label == b) <= 10",
        lambda is_b: (copies(is_b).sum(axis=(0, 2)) == 10).all(),
    ),
    "order": Kind(
        "rule it: require label rises with z",
        lambda is_b: is_b.any() and (copies(is_b)[0] <= copies(is_b)[1]).all(),
    ),
    "cost": Kind(
        "rule it:\n cost 4 when label == b and truth == a\n cost 1 when label == a and truth == b",
        lambda is_b: 0.03 < is_b.mean() < 0.35,
    ),
    "expect": Kind(
        "rule it: expect share(label == b) <= 20%", lambda is_b: 0.03 < is_b.mean() < 0.3
    ),
    "feature": Kind(
        "feature k - 2 * floor(k / 2)",
        lambda is_b: copies(is_b)[:, 1].mean() - copies(is_b)[:, 0].mean() > 0.2,
        name="`feature",
    ),
}


def read_table():
    """For each way, what the page says of each kind."""
    section = (ROOT / "docs/commands.md").read_text().split("## What works with what")[1]
    lines = [line for line in section.split("\n## ")[0].splitlines() if line.startswith("|")]
    (_, *kinds), _, *rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]
    everywhere = dict.fromkeys(["row", "avoid", "decide"], "yes")
    return {
        way: everywhere | dict(zip(kinds, cells, strict=True))
        for ways, *cells in rows
        for way in ways.split("`, `")
    }


TABLE = read_table()
HEAVY_WAYS = ["Objective", "torch.Loss", "spark.fit", "spark.predict"]


class Told(Exception):
    """The command's word that it did not follow a rule."""

    def __init__(self, verdict, message):
        super().__init__(message)
        self.verdict = verdict


def write_rules(folder, text):
    (folder / "it.csv").write_text('x,y\n> 0.5,a\n-,"a, b"\n')
    (folder / "r.req").write_text(HEAD + text + "\n")
    return folder / "r.req"


def try_row(way, outputs_under):
    """`outputs_under(text)` gives PROBE's labels by that way, under those rules."""
    plain, found = np.asarray(outputs_under("")) == "b", {}
    for name, kind in KINDS.items():
        assert not kind.shows(plain), f"{name} seems to show with no rule"
        try:
            labels = np.asarray(outputs_under(kind.text))
        except (Told, pv.ProvisoError) as error:
            named = re.search(kind.name, str(error))
            found[name] = getattr(error, "verdict", "no") if named else str(error)
        else:
            assert set(labels) <= {"a", "b"}
            found[name] = (
                "yes" if kind.shows(labels == "b") else f"ignored {np.mean(labels == 'b')}"
            )
    # A cell that names a condition is tried with a rule that meets it.
    verdicts = ("no", "measured", "unused")
    said = {name: cell if cell in verdicts else "yes" for name, cell in TABLE[way].items()}
    assert found == said, {name: found[name] for name in found if found[name] != said[name]}

"""The recipes of docs/python.md, and synthetic patients whose records break a rule."""

import re

import numpy as np
import pandas as pd
import proviso
from harness import ROOT

RECIPE = re.compile(r"^```python recipe(?: needs=(\w+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RULES = """
labels drug: paracetamol, codeine, aspirin
input age: integer in 0..120
rule children: forbid codeine when age < 12
"""


def needing(*packages):
    found = RECIPE.findall((ROOT / "docs/python.md").read_text())
    return [body for package, body in found if package in packages]


def run(recipe, **names):
    """Returns the names that it leaves."""
    names = {"np": np, "pd": pd, "proviso": proviso, **names}
    exec(recipe, names)
    return names


def patients():
    """Most of the children in pain are recorded with codeine."""
    draw = np.random.default_rng(0)
    df = pd.DataFrame({"age": draw.integers(1, 50, 600), "pain": draw.uniform(0, 9, 600)})
    y = np.array(["aspirin", "paracetamol", "codeine"])[(df.pain // 3).astype(int)]
    return {"rules": proviso.compile(text=RULES), "df": df, "y": y}


def assert_obeys_and_learns(labels, df, y, **_):
    labels, children = np.asarray(labels), df.age.to_numpy() < 12
    assert (y[children] == "codeine").sum() > 20
    assert (labels[children] == "codeine").sum() == 0
    assert (labels == y)[~children].mean() > 0.9

"""An order is kept or refused through each door of the Python package."""

import pickle

import numpy as np
import pandas as pd
import proviso as pv
import pytest
from sklearn.linear_model import LogisticRegression

from tests.python.test_shards import fit

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

TEXT = """\
labels y: a, b, c
input x: number in 0..9
rule merit: require label rises with x
rule floor: forbid c when x < 2
"""
# Synthetic. Left to itself, a model would go a, c, b.
ROWS = pd.DataFrame({"x": np.repeat(np.arange(9.0), 10), "y": np.repeat(list("acb"), 30)})


@pytest.fixture(scope="module")
def rules():
    return pv.compile(text=TEXT, engine="interpret")


def test_a_classifier_keeps_it(rules):
    fitted = pv.Classifier(pickle.loads(pickle.dumps(rules))).fit(ROWS[["x"]], ROWS["y"])
    labels = list(pickle.loads(pickle.dumps(fitted)).predict(ROWS[["x"]]))
    assert labels == sorted(labels) and len(set(labels)) > 1


def test_other_doors_refuse_it(rules):
    with pytest.raises(pv.UsageError, match="`merit`.*another model's scores"):
        pv.Verified(LogisticRegression(), rules).fit(ROWS[["x"]], ROWS["y"]).predict(ROWS[["x"]])
    with pytest.raises(pv.UsageError, match="`merit`.*shards"):
        fit(rules, [ROWS])

"""Training on shards gives the model that training on the whole does. Lists stand in for Spark."""

import functools
from types import SimpleNamespace

import numpy as np
import proviso as pv
import pyarrow as pa
import pytest
from proviso._spark_fit import fit_shards
from proviso.errors import ProvisoError, UsageError

from tests.cli import clinic

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")


class Held(list):
    def map(self, step):
        return Held(map(step, self))

    def treeReduce(self, merge):
        return functools.reduce(lambda first, second: merge(second, first), self)

    def cache(self):
        return self

    unpersist = cache


def broadcast(value):
    return SimpleNamespace(value=value, destroy=lambda: None)


def fit(rules, tables, **options):
    return fit_shards(rules, Held(tables).map, broadcast, options)


@pytest.fixture(scope="module")
def table():
    """Synthetic. Its columns look different from one shard to the next."""
    rows = clinic.patients(1500)
    for at, row in enumerate(rows):
        row["egfr"] = row["egfr"] or None
        row["doors"] = "many" if at > 1300 else str(at % 4)
        row["late"] = None if at < 700 else ["x", "y"][at % 2]
        row["huge"] = row["pain"] * (1e200 if at == 1499 else 1)
        row["note"] = f"case{at % 1100} {['calm', 'sore sore'][row['pain'] > 5]}"
        row["unused"] = None
        row["share"] = at % 3
        row["drug"] = "codeine" if at % 100 == 0 else row["drug"]
    return pa.Table.from_pylist(rows)


@pytest.mark.parametrize("options", [{}, {"verifier": "inference", "c": 0.3, "weight": "share"}])
def test_shards_give_the_model_of_the_whole(rules, table, options):
    whole = pv.train(rules, table, **options)
    parts = fit(rules, [table[:1], table[1:600], table[600:600], table[600:]], **options)
    assert parts.record.keys() == whole.record.keys()
    assert whole.record["rows_contradicted"] > 0
    for key in "features", "rows", "rows_determined", "contradicted_by_rule", "converged":
        assert parts.record[key] == whole.record[key]
    assert parts.record["objective"] == pytest.approx(whole.record["objective"], rel=1e-6)
    losses = [model.record["margins"]["loss"] for model in (parts, whole)]
    assert losses[0] == pytest.approx(losses[1], abs=1e-3)
    np.testing.assert_allclose(
        parts.predict_proba(table), whole.predict_proba(table), atol=0.01, equal_nan=False
    )


def test_refusals(rules, table):
    with pytest.raises(UsageError, match="only `logistic`"):
        fit(rules, [table], learner="svm")
    with pytest.raises(UsageError, match="`expect`"):
        fit(pv.compile(text=clinic.RULES + "rule few: expect mean(loss) <= 1"), [table])
    for name in "scores", "compare", "output":
        with pytest.raises(UsageError, match=f"takes no `{name}`"):
            fit(rules, [table], **{name: "some.csv"})
    with pytest.raises(ProvisoError, match="other columns"):
        fit(rules, [table, table.drop_columns("note")])


def test_a_failed_step_raises_its_own_error(rules, table):
    class Failing(Held):
        def map(self, step):
            if step.__name__ == "<lambda>":
                raise OSError("an executor was lost")
            return Failing(map(step, self))

    with pytest.raises(OSError, match="executor"):
        fit_shards(rules, Failing([table]).map, broadcast, {})

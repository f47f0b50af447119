"""Spark's fit reaches the command's objective."""

import pandas as pd
import proviso as pv
import pytest
from harness import ROOT
from proviso.errors import DataError

RULES = ROOT / "examples/covertype/covertype.req"


@pytest.mark.filterwarnings("ignore:the recorded label is contradicted")
@pytest.mark.parametrize("name", ["train.csv", "test.csv.gz"])
def test_covertype(proviso, spark, data, name):
    path = data(f"covertype/{name}")
    expected = proviso.json("train", RULES, path, "-o", "m.pvm")
    frame = spark.createDataFrame(pd.read_csv(path)).repartition(4).cache()
    model = pv.spark.fit(RULES, frame)
    assert model.record["objective"] == pytest.approx(expected["objective"], rel=1e-6)
    for key in "rows", "rows_contradicted", "features", "converged":
        assert model.record[key] == expected[key]
    model.save(proviso.folder / "spark.pvm")
    ours, theirs = (proviso.json("eval", each, path) for each in ("spark.pvm", "m.pvm"))
    assert ours["accuracy"] == pytest.approx(theirs["accuracy"], abs=1e-3)
    assert ours["breaches"] == 0


def test_mistakes_are_raised_on_the_driver(spark, data):
    frame = spark.createDataFrame(pd.read_csv(data("covertype/train.csv"), nrows=10))
    with pytest.raises(DataError, match="elevation"):
        pv.spark.fit(RULES, frame.drop("elevation"))
    with pytest.raises(DataError, match="no rows"):
        pv.spark.fit(RULES, frame.limit(0))

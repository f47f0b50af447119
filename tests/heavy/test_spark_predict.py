"""Spark's predictions equal the command's."""

import numpy as np
import pandas as pd
import proviso as pv
import pytest
from harness import ROOT


def same_as_the_command(proviso, spark, table):
    table = table.assign(id=range(len(table)))
    table.to_csv(proviso.folder / "rows.csv", index=False)
    expected = [line["prediction"] for line in proviso.rows("predict", "m.pvm", "rows.csv")]
    frame = spark.createDataFrame(table)
    assert frame.rdd.getNumPartitions() > 1
    got = pv.spark.predict(pv.load_model(proviso.folder / "m.pvm"), frame).toPandas()
    assert got.columns.tolist() == [*table.columns, "prediction"]
    assert got.sort_values("id").prediction.tolist() == expected


def test_covertype(proviso, spark, data):
    rules = ROOT / "examples/covertype/covertype.req"
    proviso("train", rules, data("covertype/train.csv"), "-o", "m.pvm")
    same_as_the_command(proviso, spark, pd.read_csv(data("covertype/test.csv.gz")))


@pytest.fixture
def sites(proviso):
    random = np.random.default_rng(0)
    x = random.normal(size=600)
    spellings = [form.format(at) for at in range(6) for form in ("site{}", " SITE{}")]
    table = pd.DataFrame(
        {"x": x, "site": random.choice(spellings, 600), "y": np.where(x > 0, "a", "b")}
    )
    table.to_csv(proviso.folder / "train.csv", index=False)
    return table


HEAD = "labels y: a, b\ninput site: text\nrule stock per site: require count(label == a) <= 20\n"


def test_groups_are_brought_together_however_they_are_spelt(proviso, spark, sites):
    apart = "rule apart per site for neighbours p, q: forbid when p.label == a and q.label == a"
    proviso("train", proviso.write("m.req", HEAD + apart), "train.csv", "-o", "m.pvm")
    same_as_the_command(proviso, spark, sites)


def test_a_rule_over_all_rows_is_refused(spark, sites):
    model = pv.train(pv.compile(text=HEAD + "rule total: require count(label == a) <= 50"), sites)
    with pytest.raises(ValueError, match="rule `total` has no `per`"):
        pv.spark.predict(model, spark.createDataFrame(sites))

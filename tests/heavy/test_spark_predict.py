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


def test_a_classifier_gives_its_classes_whatever_the_columns_are_called(spark):
    table = pd.DataFrame({"sepal.length": np.arange(40) / 4, "a `b`": 1.0})
    for y in np.repeat(["iris", "rose"], 20), np.repeat([7, -1], 20):
        got = pv.spark.predict(pv.Classifier().fit(table, y), spark.createDataFrame(table), "p.1")
        assert got.columns == [*table.columns, "p.1"]
        assert [row[-1] for row in got.collect()] == y.tolist()
    frame = spark.createDataFrame(table.assign(y=["a", "b"] * 20))
    assert pv.spark.fit(pv.compile(text="labels y: a, b"), frame).record["rows"] == 40


def test_a_name_that_differs_only_in_case_is_taken(spark, sites):
    model = pv.train(pv.compile(text=HEAD), sites)
    with pytest.raises(pv.UsageError, match="already has a column `Prediction`"):
        pv.spark.predict(model, spark.createDataFrame(sites.assign(Prediction=1)))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "GMT", "+01:00", "America/Denver"])
def test_a_timestamp_has_the_date_that_spark_shows(spark, zone):
    rules = (
        "labels y: give, hold\ninput at: date hide at\nrule r: forbid give when at >= 2026-03-01"
    )
    rows = {"at": ["2026-01-01"] * 6, "x": [0, 1, 2, 7, 8, 9], "y": ["give"] * 3 + ["hold"] * 3}
    model = pv.train(pv.compile(text=rules), rows)
    former = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        moments = "(timestamp'2026-03-01 00:30:00', 0), (timestamp'2026-02-28 23:30:00', 0)"
        got = pv.spark.predict(model, spark.sql(f"select * from values {moments} as t(at, x)"))
        assert [row.prediction for row in got.collect()] == ["hold", "give"]
    finally:
        spark.conf.set("spark.sql.session.timeZone", former)


def test_spark_connect_is_refused_by_name(sites):
    remote = type("DataFrame", (), {"__module__": "pyspark.sql.connect.dataframe"})()
    rules = pv.compile(text=HEAD)
    with pytest.raises(pv.UsageError, match="Spark Connect"):
        pv.spark.predict(pv.train(rules, sites), remote)
    with pytest.raises(pv.UsageError, match="Spark Connect"):
        pv.spark.fit(rules, remote)


@pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
def test_trees_costs_and_reasons(spark, sites):
    text = """
        labels act: go, stop
        truth y: a, b
        input x: number
        rule far "{x} is too far": forbid go when x > 1
        rule stakes:
          cost 5 when label == go and truth == b
          cost 1 when label == stop and truth == a
    """
    model = pv.train(pv.compile(text=text), sites, learner="trees", rounds=10)
    asked = {"reasons": 2, "against": "go", "proba": True}
    expected = model.decide(sites, **asked)
    got = pv.spark.predict(model, spark.createDataFrame(sites), **asked).toPandas()
    assert expected.reason_1.str.contains("too far").sum() == (sites.x > 1).sum()
    pd.testing.assert_frame_equal(got, sites.join(expected), check_dtype=False)
    with pytest.raises(pv.UsageError, match="takes no `ledger`"):
        pv.spark.predict(model, spark.createDataFrame(sites), ledger="counts.db")

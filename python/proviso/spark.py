"""Prediction and training on Spark, for data past one machine."""

import functools
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions
from pyspark.sql.types import LongType, StringType, StructField, StructType

from proviso._native import run
from proviso._spark_fit import fit
from proviso._tables import open_data
from proviso.errors import UsageError
from proviso.model import Model

__all__ = ["fit", "predict"]

ORDER, GROUP = "proviso_order", "proviso_group"


@functools.lru_cache(maxsize=4)
def _model_of(stored: bytes) -> Model:
    """Each Python worker compiles a model's rules once, however many partitions it gets."""
    model: Model = pickle.loads(stored)
    return model


def _widened(frame: Any, name: str, kind: Any) -> Any:
    return StructType([*frame.schema.fields, StructField(name, kind)])


def _group_keys(model: Model, table: Any, options: dict[str, Any]) -> Any:
    result = run("pv_rules_partition", model.rules._handle, open_data(table), options=options)
    return pa.array(np.frombuffer(result.content(), np.int64))


def _co_locate(model: Model, stored: Any, frame: Any, options: dict[str, Any]) -> Any:
    """Brings the rows of each group into one partition, in their first order.

    The rules compute the keys, since to them "North" and "north " are one group.
    """
    if options.get("batch_size") is not None:
        raise UsageError("`batch_size` would depend on how Spark splits the rows; use `per`")
    _group_keys(model, frame.limit(0).toArrow(), options)  # Refuses rules that cannot be split.

    def add_keys(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            yield batch.append_column(GROUP, _group_keys(_model_of(stored.value), batch, options))

    numbered = frame.withColumn(ORDER, functions.monotonically_increasing_id())
    keyed = numbered.mapInArrow(add_keys, _widened(numbered, GROUP, LongType()))
    return keyed.repartition(GROUP).sortWithinPartitions(ORDER).drop(ORDER, GROUP)


def predict(model: Any, frame: Any, column: str = "prediction", **options: Any) -> Any:
    """The Spark DataFrame with a column of labels that obey the row and batch rules.

    `model` is a `Model` or a fitted `Classifier`. Batch rules must share a `per` column, and
    then rows come back in another order. Each task uses one thread unless `threads` says more.
    """
    trained: Model = getattr(model, "model_", model)
    if column in frame.columns:
        raise UsageError(f"the data already has a column `{column}`; choose another with column=")
    options = {"threads": 1, **options}
    stored = frame.sparkSession.sparkContext.broadcast(pickle.dumps(trained))
    grouped = any("batch" in rule["kinds"] for rule in trained.rules.info["rules"])
    if grouped:
        frame = _co_locate(trained, stored, frame, options)

    def add_labels(batches: Iterator[Any]) -> Iterator[Any]:
        for together in [list(batches)] if grouped else ([batch] for batch in batches):
            if together:
                table = pa.Table.from_batches(together)
                labels = _model_of(stored.value).predict(table, **options)
                yield from table.append_column(column, pa.array(labels, pa.string())).to_batches()

    return frame.mapInArrow(add_labels, _widened(frame, column, StringType()))

"""Prediction and training on Spark, for data past one machine."""

import itertools
import pickle
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import LongType, StructField, StructType

from proviso._calls import run
from proviso._spark_fit import fit, require_classic, restored, with_plain_names
from proviso._tables import open_data
from proviso.errors import UsageError
from proviso.estimators import Classifier
from proviso.model import Model
from proviso.rules import NO_LABEL

__all__ = ["fit", "predict"]

ORDER, GROUP, OUTPUT = "proviso_order", "proviso_group", "proviso_output"


def _widened(frame: Any, kinds: Mapping[str, Any]) -> Any:
    return StructType([*frame.schema.fields, *(StructField(*each) for each in kinds.items())])


def _group_keys(model: Model, table: Any, options: dict[str, Any]) -> Any:
    arguments = (model.rules._handle, open_data(table))
    result = run("predict", "pv_rules_partition", *arguments, options=options)
    return pa.array(np.frombuffer(result.content(), np.int64))


def _co_locate(stored: Any, frame: Any, names: list[str], options: dict[str, Any]) -> Any:
    """Brings the rows of each group into one partition, in their first order.

    The rules compute the keys, since to them "North" and "north " are one group.
    """

    def add_keys(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            rows = batch.drop_columns([ORDER]).rename_columns(names)
            yield batch.append_column(GROUP, _group_keys(restored(stored.value), rows, options))

    numbered = frame.withColumn(ORDER, functions.monotonically_increasing_id())
    keyed = numbered.mapInArrow(add_keys, _widened(numbered, {GROUP: LongType()}))
    return keyed.repartition(GROUP).sortWithinPartitions(ORDER).drop(ORDER, GROUP)


def _outputs(model: Model, values: list[Any], fallback: Any) -> Any:
    """What to output for each label and then the fallback. A column has one type, or is text."""
    if len({type(each) for each in (*values, fallback) if each is not None}) == 1:
        return pa.array([*values, fallback])
    return pa.array([*model.rules.labels, model.rules.fallback], pa.string())


def _added(model: Model, table: Any, outputs: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The columns that these rows get, the prediction first."""
    result = model._predict(table, **options)
    outcomes = result.array("labels", np.int32)
    labels = outputs.take(pa.array(outcomes % len(outputs), mask=outcomes < NO_LABEL))
    columns = model.rules._decisions(result) | {"prediction": labels}
    arrays = {name: pa.array(values) for name, values in columns.items()}
    return {k: x.cast(pa.string()) if x.type == pa.large_string() else x for k, x in arrays.items()}


def _refuse_what_needs_one_machine(model: Model, options: dict[str, Any]) -> None:
    if model.record.get("needs_scores"):
        raise UsageError("this model corrects another's `scores`, which Spark's `predict` lacks")
    for name in ("output", "ledger", "scores"):
        if options.get(name) is not None:
            raise UsageError(f"Spark's tasks share no file, so its `predict` takes no `{name}`")


def predict(model: Any, frame: Any, column: str = "prediction", **options: Any) -> Any:
    """The Spark DataFrame with a column of labels that obey the row and batch rules.

    `model` is a `Model` or a fitted `Classifier`. Batch rules must share a `per` column, and
    then rows come back in another order. `reasons`, `why`, `proba` and `keep` add the columns of
    `Model.decide`. Each task uses one thread unless `threads` says more.
    """
    require_classic(frame)
    if isinstance(model, Classifier):
        trained, classes = model.model_, model._classes
        outputs = _outputs(trained, classes.outputs.tolist(), classes.fallback)
        options = model._options("predict") | {"threads": model.threads or 1} | options
    elif isinstance(model, Model):
        trained, options = model, {"threads": 1, **options}
        outputs = _outputs(model, model.rules.labels, model.rules.fallback)
    else:
        raise UsageError(f"Spark takes a `Model` or a `Classifier`, not {type(model).__name__}")
    _refuse_what_needs_one_machine(trained, options)
    names, frame = frame.columns, with_plain_names(frame)
    # On no rows, so that a wrong option or a missing column is raised here and not inside Spark.
    no_rows = frame.limit(0).toArrow().rename_columns(names)
    empty = _added(trained, no_rows, outputs, options)
    added = [column, *list(empty)[1:]]
    exact = frame.sparkSession.conf.get("spark.sql.caseSensitive").lower() == "true"
    for name, new in itertools.product(names, added):
        if name == new or (not exact and name.lower() == new.lower()):
            advice = "choose another with column=" if new == column else "rename it"
            raise UsageError(f"the data already has a column `{name}`; {advice}")
    stored = frame.sparkSession.sparkContext.broadcast(pickle.dumps(trained))
    if grouped := trained.rules._first("batch"):
        if options.get("batch_size") is not None:
            raise UsageError("`batch_size` would depend on how Spark splits the rows; use `per`")
        _group_keys(trained, no_rows, options)  # Refuses rules that cannot be split.
        frame = _co_locate(stored, frame, names, options)
    kinds = {f"{OUTPUT}{at}": from_arrow_type(x.type) for at, x in enumerate(empty.values())}

    def add_labels(batches: Iterator[Any]) -> Iterator[Any]:
        for together in [list(batches)] if grouped else ([batch] for batch in batches):
            if together:
                table = pa.Table.from_batches(together)
                made = _added(restored(stored.value), table.rename_columns(names), outputs, options)
                for name, values in zip(kinds, made.values(), strict=True):
                    table = table.append_column(name, values)
                yield from table.to_batches()

    return frame.mapInArrow(add_labels, _widened(frame, kinds)).toDF(*names, *added)

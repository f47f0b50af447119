"""Trains `logistic` on a Spark DataFrame, through the calls of <proviso/shards.h>.

The rows stay on the executors, cached as encoded examples. Each step sends them the weights, and
Spark sums their gradients in a tree.
"""

import ctypes
import functools
import pickle
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from proviso._calls import Options, run, run_quietly, tell
from proviso._library import Text
from proviso._native import FilePath, Handle, Result, call
from proviso._tables import open_data
from proviso.errors import DataError, UsageError
from proviso.model import Model, trained
from proviso.rules import Rules, as_rules

# A shard ends at this many bytes of Arrow data, or with its partition.
SHARD_BYTES = 64 << 20

_SlopeSource = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(Text), ctypes.POINTER(Text)
)

Step = Callable[[Any], bytes]


@functools.lru_cache(maxsize=4)
def restored(stored: bytes) -> Any:
    """Each Python worker restores the rules or the model once, however many tasks it gets."""
    return pickle.loads(stored)


def _bytes_of(function: str, options: Mapping[str, Any], *arguments: Any) -> bytes:
    given = [Text.of(each) if isinstance(each, bytes) else each for each in arguments]
    # The driver reports on the whole; a shard's own row numbers would mean nothing.
    return run_quietly("train", function, *given, options=options).content()


def _shards(batches: Iterator[Any]) -> Iterator[Any]:
    held: list[Any] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= SHARD_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _descend(started: Model, sample: bytes, sum_slopes: Step, options: Mapping[str, Any]) -> Model:
    """Runs on this thread, so that Spark's job group and Ctrl-C reach the jobs that it starts."""
    latest: list[bytes] = []
    failures: list[BaseException] = []

    def answer(_context: object, weights: Any, slope: Any) -> bool:
        try:
            latest[:] = [sum_slopes(weights[0].content())]
            slope[0] = Text.of(latest[0])
        except BaseException as failure:
            failures.append(failure)
        return not failures

    handle, result = Handle("model"), Result()
    inputs = (started._handle, started.rules._handle, Text.of(sample), _SlopeSource(answer), None)
    try:
        call("pv_shards_descend", *inputs, Options("train", options), handle.out, result.out)
    finally:
        if failures:
            raise failures[0] from None
    tell(result)
    return Model(handle, started.rules)


def fit_shards(
    rules: Rules,
    on_each: Callable[[Step], Any],
    broadcast: Callable[[bytes], Any],
    options: Mapping[str, Any],
) -> Model:
    """`on_each` applies a step to each shard's table, and gives an RDD of the results."""
    for name in ("scores", "compare", "output"):
        if options.get(name) is not None:
            raise UsageError(f"Spark's `fit` takes no `{name}`")

    def merge(first: bytes, second: bytes) -> bytes:
        return _bytes_of("pv_shards_merge", options, first, second)

    def summarise(earlier: bytes) -> bytes:
        stored, before = broadcast(pickle.dumps(rules)), broadcast(earlier)

        def step(table: Any) -> bytes:
            inputs = (restored(stored.value)._handle, open_data(table), before.value)
            return _bytes_of("pv_shard_summarise", options, *inputs)

        return bytes(on_each(step).treeReduce(merge))

    def read_under(function: str, stored: Any) -> Any:
        def step(table: Any) -> bytes:
            model = restored(stored.value)
            inputs = (model._handle, model.rules._handle, open_data(table))
            return _bytes_of(function, options, *inputs)

        return on_each(step)

    summary, handle = b"", Handle("model")
    while not handle:  # Twice if a column is numbers in some shards and text in others.
        summary = summarise(summary)
        run(
            "train", "pv_shards_start", rules._handle, Text.of(summary), options=options, out=handle
        )
    started = Model(handle, rules)
    stored = broadcast(pickle.dumps(started))
    examples = read_under("pv_shard_encode", stored)

    def sample(own: bytes) -> bytes:
        return _bytes_of("pv_shard_sample", options, restored(stored.value)._handle, own)

    def sum_slopes(weights: bytes) -> bytes:
        sent = broadcast(weights)
        slopes = examples.map(lambda own: _bytes_of("pv_shard_slope", options, own, sent.value))
        try:
            return bytes(slopes.treeReduce(merge))
        finally:
            sent.destroy()

    examples.cache()
    try:
        fitted = _descend(started, examples.map(sample).treeReduce(merge), sum_slopes, options)
    finally:
        examples.unpersist()
    tally = read_under("pv_shard_tally", broadcast(pickle.dumps(fitted))).treeReduce(merge)
    handle = Handle("model")
    inputs = (fitted._handle, rules._handle, Text.of(tally))
    result = run_quietly("train", "pv_shards_finish", *inputs, options=options, out=handle)
    return trained(handle, rules, result, options)


def require_classic(frame: Any) -> None:
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise UsageError("Spark Connect has no broadcasts or RDDs; use a classic Spark session")


def with_plain_names(frame: Any) -> Any:
    """`mapInArrow` looks its columns up by name, and takes a dot for a field of a struct."""
    return frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))


def fit(rules: Rules | FilePath, frame: Any, **options: Any) -> Model:
    """As `proviso train` with the `logistic` learner, on a DataFrame that has the label column.

    The frame is read three or four times, so cache it if it is costly or random. Rules with
    `expect` are refused. Each task uses one thread unless `threads` says more.
    """
    require_classic(frame)
    names, frame, options = frame.columns, with_plain_names(frame), {"threads": 1, **options}
    compiled = as_rules(rules, options)
    # On no rows, so that a wrong option or a missing column is raised here and not inside Spark.
    no_rows = open_data(frame.limit(0).toArrow().rename_columns(names))
    run("train", "pv_shard_summarise", compiled._handle, no_rows, Text(), options=options)
    if frame.isEmpty():
        raise DataError("the data has no rows to learn from")

    def on_each(step: Step) -> Any:
        def apply(batches: Iterator[Any]) -> Iterator[Any]:
            for table in _shards(batches):
                message = step(table.rename_columns(names))
                yield pa.record_batch({"message": pa.array([message], pa.binary())})

        return frame.mapInArrow(apply, "message binary").rdd.map(lambda row: bytes(row[0]))

    return fit_shards(compiled, on_each, frame.sparkSession.sparkContext.broadcast, options)

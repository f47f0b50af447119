"""Trains `logistic` on a Spark DataFrame, through the calls of <proviso/shards.h>.

The rows stay on the executors, cached as encoded examples. Each step sends them the weights, and
Spark sums their gradients in a tree.
"""

import ctypes
import functools
import pickle
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from proviso._native import FilePath, Handle, Options, Result, Text, call, run, warn
from proviso._tables import open_data
from proviso.errors import DataError, ProvisoWarning
from proviso.model import Model
from proviso.rules import Rules, as_rules

# A shard ends at this many bytes of Arrow data, or with its partition.
SHARD_BYTES = 64 << 20

_SlopeSource = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(Text), ctypes.POINTER(Text)
)

Step = Callable[[Any], bytes]


def _text(content: bytes) -> Text:
    """Borrows the bytes."""
    return Text(ctypes.cast(ctypes.c_char_p(content), ctypes.c_void_p), len(content))


@functools.lru_cache(maxsize=4)
def _restored(stored: bytes) -> Any:
    """Each Python worker compiles the rules once, however many shards it gets."""
    return pickle.loads(stored)


def _bytes_of(function: str, options: Mapping[str, Any], *arguments: Any) -> bytes:
    given = [_text(each) if isinstance(each, bytes) else each for each in arguments]
    with warnings.catch_warnings():
        # The driver reports on the whole; a shard's own row numbers would mean nothing.
        warnings.simplefilter("ignore", ProvisoWarning)
        return run(function, *given, options=options).content()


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
            size, start = weights[0].size, weights[0].data
            latest[:] = [sum_slopes(bytes((ctypes.c_char * size).from_address(start)))]
            slope[0] = _text(latest[0])
        except BaseException as failure:
            failures.append(failure)
        return not failures

    handle, result = Handle("model"), Result()
    inputs = (started._handle, started.rules._handle, _text(sample), _SlopeSource(answer), None)
    try:
        call("pv_shards_descend", *inputs, Options(options), handle.out, result.out)
    finally:
        if failures:
            raise failures[0] from None
    for remark in result.report()["remarks"]:
        warn(remark["message"])
    return Model(handle, started.rules)


def fit_shards(
    rules: Rules,
    on_each: Callable[[Step], Any],
    broadcast: Callable[[bytes], Any],
    options: Mapping[str, Any],
) -> Model:
    """`on_each` applies a step to each shard's table, and gives an RDD of the results."""

    def merge(first: bytes, second: bytes) -> bytes:
        return _bytes_of("pv_shards_merge", options, first, second)

    def summarise(earlier: bytes) -> bytes:
        stored, before = broadcast(pickle.dumps(rules)), broadcast(earlier)

        def step(table: Any) -> bytes:
            inputs = (_restored(stored.value)._handle, open_data(table), before.value)
            return _bytes_of("pv_shard_summarise", options, *inputs)

        return bytes(on_each(step).treeReduce(merge))

    def read_under(function: str, stored: Any) -> Any:
        def step(table: Any) -> bytes:
            model = _restored(stored.value)
            inputs = (model._handle, model.rules._handle, open_data(table))
            return _bytes_of(function, options, *inputs)

        return on_each(step)

    summary, handle = b"", Handle("model")
    while not handle:  # Twice if a column is numbers in some shards and text in others.
        summary = summarise(summary)
        run("pv_shards_start", rules._handle, _text(summary), options=options, out=handle)
    started = Model(handle, rules)
    stored = broadcast(pickle.dumps(started))
    examples = read_under("pv_shard_encode", stored)

    def sample(own: bytes) -> bytes:
        return _bytes_of("pv_shard_sample", options, _restored(stored.value)._handle, own)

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
    inputs = (fitted._handle, rules._handle, _text(tally))
    run("pv_shards_finish", *inputs, options=options, out=handle)
    return Model(handle, rules)


def fit(rules: Rules | FilePath, frame: Any, **options: Any) -> Model:
    """As `proviso train` with the `logistic` learner, on a DataFrame that has the label column.

    The frame is read three or four times, so cache it if it is costly or random. Rules with
    `expect` are refused. Each task uses one thread unless `threads` says more.
    """
    compiled, options = as_rules(rules), {"threads": 1, **options}
    # On no rows, so that a wrong option or a missing column is raised here and not inside Spark.
    no_rows = open_data(frame.limit(0).toArrow())
    run("pv_shard_summarise", compiled._handle, no_rows, Text(), options=options)
    if frame.isEmpty():
        raise DataError("the data has no rows to learn from")

    def on_each(step: Step) -> Any:
        def apply(batches: Iterator[Any]) -> Iterator[Any]:
            for table in _shards(batches):
                yield pa.record_batch({"message": pa.array([step(table)], pa.binary())})

        return frame.mapInArrow(apply, "message binary").rdd.map(lambda row: bytes(row[0]))

    return fit_shards(compiled, on_each, frame.sparkSession.sparkContext.broadcast, options)

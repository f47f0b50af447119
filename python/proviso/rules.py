"""Compiled rules, and all that they can do without a model."""

import csv
import ctypes
import functools
import io
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from proviso._calls import Options, Outputs, for_arrays, run, run_quietly, tell, warn
from proviso._deciding import Deciding, as_matrix, for_tables
from proviso._library import Text
from proviso._native import FilePath, Handle, Result, c_string, call, result_of
from proviso._one_row import Record, ShortCut, as_table
from proviso._tables import (
    Table,
    from_columns,
    in_kind_of,
    is_path,
    is_table,
    one_column,
    open_data,
    require_same_order,
    to_arrow,
)
from proviso.errors import DataError, RulesError, UsageError

NO_LABEL, BAD_ROW = -1, -2  # as in <proviso/outcome.h>
# Far below any margin that boosting reaches, yet finite in float32, so that no gradient is NaN.
FORBIDDEN_MARGIN = -1e9


class Rules(Deciding):
    """From `compile` or `load`. They never change, and are safe to share between threads.

    Methods take the command's options as keywords: `bad_rows="skip"`, `batch_size=500`.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.info: dict[str, Any] = result_of("pv_rules_info", handle).report()
        self.labels: list[str] = self.info["labels"]
        self.label_column: str = self.info["label_column"]
        # What the data records, and scores are for. Without a `truth` line, the labels.
        self.truths: list[str] = self.info["truths"]
        self.truth_column: str = self.info["truth_column"]
        self.fallback: str | None = self.info["fallback"]
        self.fingerprint: str = self.info["fingerprint"]

    def mask(self, data: Table, **options: Any) -> Outputs:
        """Which labels the row rules allow: bools, rows by `labels`."""
        result = tell(self._mask(data, for_arrays(options)))
        return Outputs.of(self._unpacked(result), result)

    def mask_one(self, record: Record, **options: Any) -> NDArray[np.bool_]:
        """`mask` for one dict of names and values: a bool for each of `labels`."""
        row = self._short_cut.row_of(record)
        if options or (words := self._short_cut.answer(*row)) is None:
            return self.mask(as_table(row), **options)[0]
        bits = np.array(words, np.int32).view(np.uint8)
        return np.unpackbits(bits, count=len(self.labels), bitorder="little").view(np.bool_)

    def enforce(self, data: Table, scores: Any, **options: Any) -> Outputs:
        """The best labels that obey the row and batch rules, from scores of rows by `labels`.

        A table of scores is matched to the labels by its column names. A row gets the fallback
        where no label is allowed, and None if it gets nothing.
        """
        return self._outputs(self._enforce(data, scores, for_arrays(options)))

    def predict(self, data: Table, **options: Any) -> Outputs:
        """With no model: the label where the rules leave just one, and otherwise None."""
        return self._outputs(self._predict(data, **for_arrays(options)))

    def decide(self, data: Table, scores: Any = None, **options: Any) -> Table:
        """As `Model.decide`, for `enforce`; or with no scores, for `predict`."""
        if scores is None:
            result = self._predict(data, **for_tables(options))
        else:
            result = self._enforce(data, scores, for_tables(options))
        return in_kind_of(data, self._decisions(result))

    def positions(self, y: Any) -> NDArray[np.int64]:
        """Each recorded label's position in `truths`; negative for the fallback or a blank."""
        return self._read_labels(one_column(y)).astype(np.int64)

    def base_margin(
        self, data: Table, y: Any = None, *, binary: bool = False, **options: Any
    ) -> NDArray[np.float32]:
        """Starting scores that take XGBoost or LightGBM through the rules: rows by `labels`.

        To train, give `y`: the recorded labels, or their `positions`. A row with a forbidden label
        is then left out, by a margin that already gives it that label, so do not predict from it.
        With `binary`, one number a row, for the second of two labels against the first.
        """
        if rule := self._first("cost"):
            raise UsageError(f"rule `{rule}` has a `cost`, so the truth is learnt with no margin")
        if binary and len(self.labels) != 2:
            raise UsageError(f"`binary` needs two labels, and these rules have {len(self.labels)}")
        allowed = self._unpacked(tell(self._mask(data, for_arrays(options))))
        if y is not None:
            require_same_order(data, "y", y)
            recorded = self._class_numbers(y)
            if len(recorded) != len(allowed):
                raise DataError(
                    f"y has {len(recorded)} values, but the data has {len(allowed)} rows"
                )
            if (recorded < 0).any():
                raise DataError(f"row {np.argmax(recorded < 0) + 1} of y is no label; drop the row")
            contradicted = ~allowed[np.arange(len(allowed)), recorded]
            allowed[contradicted] = recorded[contradicted, None] == np.arange(len(self.labels))
        if empty := int((~allowed.any(axis=1)).sum()):
            warn(f"{empty} rows allow no label, which no margin can say; decide with `enforce`")
        margin = np.where(allowed, np.float32(0), np.float32(FORBIDDEN_MARGIN))
        return margin[:, 1] - margin[:, 0] if binary else margin

    def verify(self, data: Table, predictions: Any = None, **options: Any) -> dict[str, Any]:
        """Checks predictions, or else the recorded labels. `listing` has each breach."""
        require_same_order(data, "the predictions", predictions)
        if not (predictions is None or is_path(predictions) or is_table(predictions)):
            predictions = {"prediction": one_column(predictions)}
        arguments = (self._handle, open_data(data), None, ctypes.c_size_t(0))
        options["predictions"] = predictions
        result = run("verify", "pv_rules_verify", *arguments, options=options)
        if options.get("output") is not None:  # The listing went there.
            return result.report()
        lines = csv.DictReader(io.StringIO(result.content().decode(), newline=""))
        return {**result.report(), "listing": [{**x, "row": int(x["row"])} for x in lines]}

    def check(self, data: Table = None, **options: Any) -> dict[str, Any]:
        """As `proviso check --json`, with `ok`, and `text` as a terminal would show it."""
        source = None if data is None else open_data(data)
        result = run("check", "pv_rules_check", self._handle, source, options=options)
        return {**result.report(), "ok": result.met, "text": result.content().decode()}

    def save(self, path: FilePath) -> None:
        """Writes a shared object. This alone needs a C compiler."""
        call("pv_rules_write", self._handle, c_string(path))

    @property
    def _obeyed(self) -> "Rules":
        return self

    @functools.cached_property
    def _predictor(self) -> Handle:  # type: ignore[override]
        predictor = Handle("predictor", self._handle)
        call("pv_predictor_new", None, self._handle, predictor.out)
        return predictor

    @functools.cached_property
    def _short_cut(self) -> ShortCut:
        return ShortCut(self, lambda table: self._mask(table, {}))

    def _first(self, kind: str) -> str | None:
        """The name of the first rule with such a statement."""
        return next((rule["name"] for rule in self.info["rules"] if kind in rule["kinds"]), None)

    def _mask(self, data: Table, options: Mapping[str, Any]) -> Result:
        return run_quietly("mask", "pv_rules_mask", self._handle, open_data(data), options=options)

    def _unpacked(self, result: Result) -> NDArray[np.bool_]:
        count = len(self.labels)
        masks = result.array("masks", np.uint8, (count + 31) // 32 * 4)
        return np.unpackbits(masks, axis=1, count=count, bitorder="little").view(np.bool_)

    def _enforce(self, data: Table, scores: Any, options: Mapping[str, Any]) -> Result:
        require_same_order(data, "the scores", scores)
        given: Any = None
        shape = (0, 0)
        if is_path(scores) or is_table(scores):
            options = {**options, "scores": scores}
        else:
            matrix = as_matrix(scores)
            given, shape = matrix.ctypes, matrix.shape
        arguments = (self._handle, open_data(data), given, *map(ctypes.c_size_t, shape))
        return run("enforce", "pv_rules_enforce", *arguments, options=options)

    def _match(self, headers: Sequence[str], name: str | None) -> NDArray[np.bool_]:
        """Which headers a name finds. None finds all that no learner may see."""
        texts = (ctypes.c_char_p * len(headers))(*map(c_string, headers))
        matched, count = np.zeros(len(headers), np.bool_), ctypes.c_size_t(len(headers))
        wanted = None if name is None else c_string(name)
        call("pv_rules_match_columns", self._handle, wanted, texts, count, matched.ctypes)
        return matched

    def _hidden_among(self, headers: Sequence[str]) -> list[str]:
        """Those that no learner may see."""
        hidden = [each["name"] for each in self.info["inputs"] if each["hidden"]]
        found = np.zeros(len(headers), np.bool_)
        for name in (self.label_column, self.truth_column, *self.info["hidden"], *hidden):
            found |= self._match(headers, name)
        return list(itertools.compress(headers, found))

    def _labelled(self, data: Table, y: Any) -> Table:
        """The data with these labels in place of any that it records."""
        if y is None:
            return data
        if is_path(data):
            raise UsageError("a file's labels are those in its label column, so leave out y")
        require_same_order(data, "y", y)
        table = to_arrow(data)
        labels = from_columns([(self.truth_column, one_column(y))])
        if len(labels) != len(table):
            raise DataError(f"y has {len(labels)} values, but the data has {len(table)} rows")
        others = np.flatnonzero(~self._match(table.column_names, self.truth_column))
        return table.select(others.tolist()).append_column(self.truth_column, labels[0])

    def _read_labels(self, values: Any, **options: Any) -> NDArray[np.int32]:
        """The outcome that each value stands for, as it would in a file."""
        data, options = open_data({self.truth_column: values}), {"threads": 1, **options}
        result = run_quietly(None, "pv_rules_read_labels", self._handle, data, options=options)
        return result.array("labels", np.int32)

    def _require_no_relabelling(self, own: Sequence[Any], given: Sequence[Any]) -> None:
        """`classes` must not give another label to a class that is already called by one."""
        if len(own) != len(given):
            return
        named, meant = (self._read_labels(list(x), bad_rows="skip") for x in (own, given))
        are_labels = all(str(each) in self.truths for each in own)
        for each, label, was, now in zip(own, given, named, meant, strict=True):
            if was >= 0 and was != now and (are_labels or isinstance(each, str | bool)):
                raise UsageError(
                    f"the classifier's class `{each}` is already a label, and `classes` would make "
                    f"it `{label}`; leave `classes` out"
                )

    def _reading_scores(self, table: Any) -> str | None:
        """The first rule with an `expect` that labels alone cannot measure, as one on `loss`."""
        if not self._first("statistical"):
            return None
        arguments = (self._handle, open_data(table.slice(0, 0)), None, ctypes.c_size_t(0))
        options = {"predictions": {"prediction": pa.array([], pa.string())}}
        report = run_quietly("verify", "pv_rules_verify", *arguments, options=options).report()
        needing = (x for x in report["expectations"] if "needs scores" in x.get("unjudged", ""))
        return next((each["rule"] for each in needing), None)

    def _class_numbers(self, y: Any) -> NDArray[Any]:
        """From labels, or from the numbers that a booster is given."""
        numbers = np.asarray(one_column(y))
        if numbers.dtype.kind not in "iu" or not np.isin(numbers, range(len(self.labels))).all():
            return self.positions(y)
        as_labels = self._read_labels(numbers, bad_rows="skip")
        if (as_labels >= 0).all() and (as_labels != numbers).any():
            raise DataError("y could be labels or their positions; give the labels as text")
        return numbers

    def _outputs(self, result: Result) -> Outputs:
        return Outputs.of(
            name_outcomes(result.array("labels", np.int32), self.labels, self.fallback), result
        )

    def _decisions(self, result: Result) -> dict[str, Any]:
        """The columns of the command's file, but for `row`."""
        columns = {"prediction": pa.array(np.asarray(self._outputs(result)), pa.large_string())}
        if (probabilities := result.probabilities()) is not None:
            columns |= {f"p_{x}": p for x, p in zip(self.truths, probabilities.T, strict=True)}
        return columns | result.columns()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (result_of("pv_rules_info", self._handle).content(),)

    def __deepcopy__(self, memo: object) -> "Rules":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Rules: {len(self.info['rules'])} rules, {len(self.labels)} labels>"


def name_outcomes(outcomes: NDArray[Any], labels: Sequence[Any], fallback: Any) -> NDArray[Any]:
    # Negative outcomes index from the end.
    return np.array([*labels, None, None, None, fallback], dtype=object)[outcomes]


def _restore(stored: bytes) -> Rules:
    handle = Handle("rules")
    call("pv_rules_restore", stored, ctypes.c_size_t(len(stored)), None, handle.out)
    return Rules(handle)


def source_of(path: FilePath | None, text: str | None) -> tuple[bytes, Text]:
    """A rule file as the library takes it: its path, and its text if that is not to be read."""
    if path is None and text is None:
        raise UsageError("give a rule file's path, or text=...")
    encoded = None if text is None else text.encode(errors="surrogatepass")
    return c_string("<text>" if path is None else path), Text.of(encoded)


def _open(function: str, *source: Any, options: Mapping[str, Any]) -> Rules:
    handle, report = Handle("rules"), Result()
    try:
        call(function, *source, Options("compile", options), handle.out, report.out)
    except RulesError as error:
        if not report:
            raise
        shown = report.content().decode(errors="replace").rstrip() or str(error)
        raise RulesError(shown, report.report()["diagnostics"]) from None
    if shown := report.content().decode().rstrip():
        warn(shown)
    return Rules(handle)


def compile(
    path: FilePath | None = None,
    *,
    text: str | None = None,
    set: Mapping[str, Any] | None = None,
    engine: str | None = None,
) -> Rules:
    """Compiles a rule file, or `text` as if it were at `path`. `set` replaces `param`s."""
    return _open("pv_rules_compile", *source_of(path, text), options={"set": set, "engine": engine})


def load(path: FilePath) -> Rules:
    """Loads a shared object from `proviso compile`. That runs its code."""
    handle = Handle("rules")
    call("pv_rules_load", c_string(path), handle.out)
    rules = Rules(handle)
    # One of format 1 is migrated, so that nothing stored from it holds its files whole.
    whole = rules.info["files_are_whole"]
    return _restore(result_of("pv_rules_info", handle).content()) if whole else rules


def as_rules(rules: Rules | FilePath, options: dict[str, Any] | None = None) -> Rules:
    """Opens a path as the command opens RULES, with the `options` for that, which it removes."""
    if isinstance(rules, Rules):
        return rules
    if not is_path(rules):
        raise UsageError(f"rules are `Rules` or a file's path, not {type(rules).__name__}")
    taken = {name: options.pop(name, None) for name in ("set", "engine")} if options else {}
    return _open("pv_rules_open", c_string(rules), options=taken)


def is_same(first: Rules | FilePath | None, second: Rules | FilePath | None) -> bool:
    """The same object, or the same path."""
    return first is second or (is_path(first) and first == second)

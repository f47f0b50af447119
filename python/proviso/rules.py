"""Compiled rules, and all that they can do without a model."""

import csv
import ctypes
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proviso._native import FilePath, Handle, Options, Result, Text, c_string, call, run, warn
from proviso._tables import Table, open_data, with_column
from proviso.errors import DataError, RulesError, UsageError

NO_LABEL, BAD_ROW = -1, -2
# Far below any margin that boosting reaches, yet finite in float32, so that no gradient is NaN.
FORBIDDEN_MARGIN = -1e9


class Rules:
    """From `compile` or `load`. They never change, and are safe to share between threads.

    Methods take the command's options as keywords: `bad_rows="skip"`, `batch_size=500`.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.info: dict[str, Any] = self._describe().report()
        self.labels: list[str] = self.info["labels"]
        self.label_column: str = self.info["label_column"]
        self.fallback: str | None = self.info["fallback"]
        self.fingerprint: str = self.info["fingerprint"]

    def mask(self, data: Table, **options: Any) -> NDArray[np.bool_]:
        """Which labels the row rules allow: rows by `labels`."""
        return self._allowed(run("pv_rules_mask", self._handle, open_data(data), options=options))

    def enforce(self, data: Table, scores: ArrayLike, **options: Any) -> NDArray[np.object_]:
        """The best labels that obey the row and batch rules, from scores of rows by `labels`.

        A table of scores is matched to the labels by its column names. A row gets the fallback
        where no label is allowed, and None if it gets nothing.
        """
        return self._names(self._outcomes(self._enforce(data, scores, options)))

    def base_margin(self, data: Table, *, binary: bool = False, **options: Any) -> NDArray[Any]:
        """Starting scores that train XGBoost or LightGBM through the rules: rows by `labels`.

        With `binary`, one number a row, for the second of two labels against the first.
        """
        allowed = self.mask(data, **options)
        if empty := int((~allowed.any(axis=1)).sum()):
            warn(f"{empty} rows allow no label, which no margin can say; decide with `enforce`")
        margin = np.where(allowed, np.float32(0), np.float32(FORBIDDEN_MARGIN))
        if binary and len(self.labels) != 2:
            raise UsageError(f"`binary` needs two labels, and these rules have {len(self.labels)}")
        return margin[:, 1] - margin[:, 0] if binary else margin

    def verify(self, data: Table, predictions: Any = None, **options: Any) -> dict[str, Any]:
        """Checks predictions, or else the recorded labels. `listing` has each breach."""
        if predictions is not None:
            data = with_column(data, self.label_column, predictions)
        rows = ctypes.c_size_t(0)
        result = run("pv_rules_verify", self._handle, open_data(data), None, rows, options=options)
        lines = csv.DictReader(io.StringIO(result.content().decode(), newline=""))
        return {**result.report(), "listing": [{**x, "row": int(x["row"])} for x in lines]}

    def explain(self, data: Table, row: int, **options: Any) -> dict[str, Any]:
        """Why labels are forbidden on a row. Rows count from 1, as in every message."""
        number = ctypes.c_uint64(max(row, 0))
        return run(
            "pv_rules_explain", self._handle, open_data(data), number, options=options
        ).report()

    def check(self, data: Table = None, **options: Any) -> dict[str, Any]:
        """As `proviso check --json`, with `ok`, and `text` as a terminal would show it."""
        source = None if data is None else open_data(data)
        result = run("pv_rules_check", self._handle, source, options=options)
        return {**result.report(), "ok": result.met, "text": result.content().decode()}

    def save(self, path: FilePath) -> None:
        """Writes a shared object. This alone needs a C compiler."""
        call("pv_rules_write", self._handle, c_string(path))

    def _describe(self) -> Result:
        result = Result()
        call("pv_rules_info", self._handle, result.out)
        return result

    def _allowed(self, result: Result) -> NDArray[np.bool_]:
        count = len(self.labels)
        masks = result.array("masks", np.uint8, (count + 31) // 32 * 4)
        return np.unpackbits(masks, axis=1, count=count, bitorder="little").view(np.bool_)

    def _enforce(self, data: Table, scores: Any, options: Mapping[str, Any]) -> Result:
        names = getattr(scores, "column_names", getattr(scores, "columns", None))
        if names is not None:
            scores = np.column_stack([scores[each] for each in self._score_columns(list(names))])
        matrix = np.ascontiguousarray(scores, dtype=np.float64)
        if matrix.ndim != 2:
            raise DataError(f"scores must be rows by labels, not of shape {matrix.shape}")
        shape = map(ctypes.c_size_t, matrix.shape)
        arguments = (self._handle, open_data(data), matrix.ctypes, *shape)
        return run("pv_rules_enforce", *arguments, options=options)

    def _score_columns(self, names: list[Any]) -> list[Any]:
        by_text = {str(name): name for name in names}
        for prefix in ("", "p_"):
            if all(prefix + label in by_text for label in self.labels):
                return [by_text[prefix + label] for label in self.labels]
        missing = next(label for label in self.labels if label not in by_text)
        raise DataError(f"the scores have no column for the label `{missing}`")

    def _read_labels(self, values: Any) -> NDArray[np.int32]:
        """The outcome that each value stands for, as it would in a file."""
        data = open_data({self.label_column: values})
        result = run("pv_rules_read_labels", self._handle, data, options={"threads": 1})
        return result.array("labels", np.int32)

    def _outcomes(self, result: Result) -> NDArray[np.int32]:
        if not result.met:
            report = result.report()
            warn(
                f"{report['rows_none'] + report['rows_infeasible']} rows got no label: the rules "
                "allow none and have no `fallback`, or no labelling obeys them"
            )
        return result.array("labels", np.int32)

    def _names(self, outcomes: NDArray[np.int32], labels: Any = None) -> NDArray[np.object_]:
        # Negative outcomes index from the end.
        names = [*(self.labels if labels is None else labels), None, None, self.fallback]
        return np.array(names, dtype=object)[outcomes]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._describe().content(),)

    def __deepcopy__(self, memo: object) -> "Rules":
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Rules: {len(self.info['rules'])} rules, {len(self.labels)} labels>"


def _restore(stored: bytes) -> Rules:
    handle = Handle("rules")
    call("pv_rules_restore", stored, ctypes.c_size_t(len(stored)), None, handle.out)
    return Rules(handle)


def compile(
    path: FilePath | None = None,
    *,
    text: str | None = None,
    set: Mapping[str, Any] | None = None,
    engine: str | None = None,
) -> Rules:
    """Compiles a rule file, or `text` as if it were at `path`. `set` replaces `param`s."""
    if path is None and text is None:
        raise UsageError("give a rule file's path, or text=...")
    encoded = ctypes.create_string_buffer((text or "").encode())
    source = Text() if text is None else Text(ctypes.addressof(encoded), len(encoded) - 1)
    handle, report, options = Handle("rules"), Result(), Options({"set": set, "engine": engine})
    try:
        name = c_string("<text>" if path is None else path)
        call("pv_rules_compile", name, source, options, handle.out, report.out)
    except RulesError as error:
        shown = report.content().decode().rstrip() or str(error)
        raise RulesError(shown, report.report()["diagnostics"]) from None
    if shown := report.content().decode().rstrip():
        warn(shown)
    return Rules(handle)


def load(path: FilePath) -> Rules:
    """Loads a shared object from `proviso compile`. That runs its code."""
    handle = Handle("rules")
    call("pv_rules_load", c_string(path), handle.out)
    return Rules(handle)


def as_rules(rules: Rules | FilePath) -> Rules:
    if isinstance(rules, Rules):
        return rules
    return load(rules) if str(rules).endswith(".so") else compile(rules)


def check(rules: Rules | FilePath, data: Table = None, **options: Any) -> dict[str, Any]:
    """`Rules.check`, also on a file."""
    return as_rules(rules).check(data, **options)

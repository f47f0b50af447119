"""A trained model, as the command reads and writes it."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proviso._native import FilePath, Handle, Result, c_string, call, run
from proviso._tables import Table, open_data, with_column
from proviso.rules import Rules, as_rules


class Model:
    """From `train` or `load_model`. It never changes, and is safe to share between threads.

    Methods take the command's options as keywords.
    """

    def __init__(
        self, handle: Handle, own: Rules | None = None, newer: Rules | None = None
    ) -> None:
        if own is None:
            compiled = Handle("rules")
            call("pv_rules_of_model", handle, None, compiled.out)
            own = Rules(compiled)
        self._handle, self._own, self._newer = handle, own, newer
        self.rules: Rules = newer or own
        self._predictor = Handle("predictor", handle, own)
        call("pv_predictor_new", handle, own._handle, self._predictor.out)
        if newer is not None:
            trained = self._predictor
            self._predictor = Handle("predictor", trained, newer)
            call("pv_predictor_with_rules", trained, newer._handle, self._predictor.out)

    @property
    def record(self) -> dict[str, Any]:
        """How it was trained: what `proviso train --json` prints, but for the times."""
        return self._describe().report()

    def with_rules(self, rules: Rules | FilePath) -> "Model":
        """The same weights under newer rules with the same labels."""
        return Model(self._handle, self._own, as_rules(rules))

    def predict(self, data: Table, **options: Any) -> NDArray[np.object_]:
        """Labels that obey the row and batch rules; else the fallback, or None."""
        return self.rules._names(self.rules._outcomes(self._predict(data, **options)))

    def predict_proba(self, data: Table, **options: Any) -> NDArray[np.float64]:
        """Rows by `rules.labels`, exactly 0 where the row rules forbid a label."""
        result = self._predict(data, proba=True, **options)
        return result.array("probabilities", np.float64, len(self.rules.labels))

    def explain(self, data: Table, row: int, **options: Any) -> dict[str, Any]:
        """What was forbidden on a row, and what came out. Rows count from 1."""
        arguments = (self._predictor, open_data(data), ctypes.c_uint64(max(row, 0)))
        return run("pv_predictor_explain", *arguments, options=options).report()

    def eval(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso eval --json`."""
        source = open_data(_labelled(self.rules, data, y))
        return run("pv_predictor_eval", self._predictor, source, options=options).report()

    def certify(
        self, data: Table, y: Any = None, *, report: FilePath | None = None, **options: Any
    ) -> dict[str, Any]:
        """As `proviso certify --json`, on held-out rows. `report` is where to write the page."""
        source = open_data(_labelled(self.rules, data, y))
        result = run("pv_predictor_certify", self._predictor, source, options=options)
        if report is not None:
            Path(report).write_bytes(result.content())
        return result.report()

    def save(self, path: FilePath) -> None:
        """Writes a .pvm file, which holds the rules that the model was trained under."""
        call("pv_model_write", self._handle, c_string(path))

    def _predict(self, data: Table, **options: Any) -> Result:
        return run("pv_predictor_predict", self._predictor, open_data(data), options=options)

    def _describe(self) -> Result:
        result = Result()
        call("pv_model_info", self._handle, result.out)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self._describe().content(), self._newer)

    def __deepcopy__(self, memo: object) -> "Model":
        return self


def _labelled(rules: Rules, data: Table, y: Any) -> Table:
    return data if y is None else with_column(data, rules.label_column, y)


def _restore(stored: bytes, newer: Rules | None = None) -> Model:
    handle = Handle("model")
    call("pv_model_from_bytes", stored, ctypes.c_size_t(len(stored)), handle.out)
    return Model(handle, newer=newer)


def train(rules: Rules | FilePath, data: Table, y: Any = None, **options: Any) -> Model:
    """As `proviso train`. The labels are `y`, or else the data's label column."""
    compiled, handle = as_rules(rules), Handle("model")
    source = open_data(_labelled(compiled, data, y))
    run("pv_model_train", compiled._handle, source, options=options, out=handle)
    return Model(handle, compiled)


def load_model(path: FilePath) -> Model:
    """Reads a .pvm file and compiles the rules in it."""
    handle = Handle("model")
    call("pv_model_read", c_string(path), handle.out)
    return Model(handle)

"""A trained model, as the command reads and writes it."""

import ctypes
from typing import Any

import numpy as np

from proviso._calls import Outputs, for_arrays, run
from proviso._native import FilePath, Handle, Result, c_string, call, result_of
from proviso._tables import Table, open_data
from proviso.rules import Rules, as_rules


class Model:
    """From `train` or `load_model`. It never changes, and is safe to share between threads.

    Methods take the command's options as keywords.
    """

    # What `proviso train --json` prints, with `remarks`, on a model that `train` just returned.
    report: dict[str, Any] | None = None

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
        return result_of("pv_model_info", self._handle).report()

    def with_rules(self, rules: Rules | FilePath) -> "Model":
        """The same weights under newer rules with the same labels."""
        return Model(self._handle, self._own, as_rules(rules))

    def predict(self, data: Table, **options: Any) -> Outputs:
        """Labels that obey the row and batch rules; else the fallback, or None."""
        return self.rules._outputs(self._predict(data, **for_arrays(options)))

    def predict_proba(self, data: Table, **options: Any) -> Outputs:
        """Rows by `rules.labels`, exactly 0 where the row rules forbid a label."""
        result = self._predict(data, **for_arrays(options), proba=True)
        return Outputs.of(result.array("probabilities", np.float64, len(self.rules.labels)), result)

    def explain(self, data: Table, row: int, **options: Any) -> dict[str, Any]:
        """What was forbidden on a row, and what came out. Rows count from 1."""
        arguments = (self._predictor, open_data(data), ctypes.c_uint64(max(row, 0)))
        return run("explain", "pv_predictor_explain", *arguments, options=options).report()

    def eval(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso eval --json`."""
        arguments = (self._predictor, open_data(self.rules._labelled(data, y)))
        return run("eval", "pv_predictor_eval", *arguments, options=options).report()

    def certify(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso certify --json`, on held-out rows. `report` is where to write the page."""
        arguments = (self._predictor, open_data(self.rules._labelled(data, y)))
        return run("certify", "pv_predictor_certify", *arguments, options=options).report()

    def save(self, path: FilePath) -> None:
        """Writes a .pvm file, which holds the model's rules."""
        call("pv_model_write", self._handle, c_string(path))

    def _predict(self, data: Table, **options: Any) -> Result:
        arguments = (self._predictor, open_data(data))
        return run("predict", "pv_predictor_predict", *arguments, options=options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (result_of("pv_model_info", self._handle).content(), self._newer)

    def __deepcopy__(self, memo: object) -> "Model":
        return self


def _restore(stored: bytes, newer: Rules | None = None) -> Model:
    handle = Handle("model")
    call("pv_model_from_bytes", stored, ctypes.c_size_t(len(stored)), handle.out)
    return Model(handle, newer=newer)


def train(rules: Rules | FilePath, data: Table, y: Any = None, **options: Any) -> Model:
    """As `proviso train`. The labels are `y`, or else the data's label column."""
    compiled, handle = as_rules(rules, options), Handle("model")
    source = open_data(compiled._labelled(data, y))
    result = run("train", "pv_model_train", compiled._handle, source, options=options, out=handle)
    model = Model(handle, compiled)
    model.report = result.report()
    return model


def load_model(path: FilePath) -> Model:
    """Reads a .pvm file."""
    handle = Handle("model")
    call("pv_model_read", c_string(path), handle.out)
    return Model(handle)

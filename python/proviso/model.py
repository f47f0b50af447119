"""A trained model, as the command reads and writes it."""

import ctypes
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from proviso._calls import Outputs, for_arrays, run, run_quietly, tell
from proviso._native import FilePath, Handle, Result, c_string, call, result_of
from proviso._one_row import Record, Row, ShortCut, as_table, only_row, row_of
from proviso._tables import Table, open_data
from proviso.errors import UnmetError, UsageError
from proviso.rules import Rules, as_rules


class Model:
    """From `train` or `load_model`. It never changes, and is safe to share between threads.

    Methods take the command's options as keywords.
    """

    # What `proviso train --json` prints, with `remarks`, on a model that `train` just returned.
    report: dict[str, Any] | None = None

    def __init__(
        self,
        handle: Handle,
        own: Rules | None = None,
        newer: Rules | None = None,
        allowed: Mapping[str, Any] | None = None,
    ) -> None:
        """`allowed` has the options that lift a refusal, for every call."""
        self._allowed = {name: True for name, value in (allowed or {}).items() if value}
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
        self._outcome_texts = [*self.rules.labels, None, None, self.rules.fallback]
        self._quietly = functools.partial(_predict_quietly, self._predictor, self._allowed)
        self._short_cut = ShortCut(self.rules, self._quietly, self._predictor, self._allowed)

    @property
    def record(self) -> dict[str, Any]:
        """How it was trained: what `proviso train --json` prints, but for the times."""
        return result_of("pv_predictor_info", self._predictor).report()

    def with_rules(
        self, rules: Rules | FilePath, *, allow_looser: bool = False, allow_unmet: bool = False
    ) -> "Model":
        """The same weights under newer rules with the same labels, in any order.

        Its calls refuse a row on which they allow what training forbade, unless `allow_looser`,
        and an `expect` that training did not meet, unless `allow_unmet`.
        """
        allowed = {"allow_looser": allow_looser, "allow_unmet": allow_unmet}
        return Model(self._handle, self._own, as_rules(rules), allowed)

    def predict(self, data: Table, **options: Any) -> Outputs:
        """Labels that obey the row and batch rules; else the fallback, or None."""
        row = None if options else only_row(data)
        if row is None or (answer := self._short_cut.answer(*row)) is None:
            return self.rules._outputs(self._predict(data, **for_arrays(options)))
        labels = np.array([self._outcome_texts[answer[0]]], object)
        return Outputs.reported_later(labels, lambda: self._quietly(as_table(row)).report())

    def predict_one(self, record: Record, **options: Any) -> str | None:
        """`predict` for one dict of names and values. Batch rules need a `ledger`."""
        return self._outcome_texts[self._outcome_of(row_of(record), options)]

    def predict_proba(self, data: Table, **options: Any) -> Outputs:
        """Rows by `rules.labels`, exactly 0 where the row rules forbid a label."""
        result = self._predict(data, **{**for_arrays(options), "proba": True})
        return Outputs.of(result.array("probabilities", np.float64, len(self.rules.labels)), result)

    def explain(self, data: Table, row: int, **options: Any) -> dict[str, Any]:
        """What was forbidden on a row, and what came out. Rows count from 1."""
        return self._run("explain", options, open_data(data), ctypes.c_uint64(max(row, 0))).report()

    def eval(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso eval --json`."""
        return self._run("eval", options, open_data(self.rules._labelled(data, y))).report()

    def certify(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso certify --json`, on held-out rows. `report` is where to write the page."""
        return self._run("certify", options, open_data(self.rules._labelled(data, y))).report()

    def save(self, path: FilePath) -> None:
        """Writes a .pvm file, which obeys the same rules."""
        call("pv_predictor_write", self._predictor, c_string(path))

    def _predict(self, data: Table, **options: Any) -> Result:
        return self._run("predict", options, open_data(data))

    def _outcome_of(self, row: Row, options: Mapping[str, Any]) -> int:
        if not options and (answer := self._short_cut.answer(*row)) is not None:
            return answer[0]
        if (rule := self.rules._first("batch")) and options.get("ledger") is None:
            raise UsageError(
                f"rule `{rule}` is about a batch, which one row alone cannot obey; give the rows "
                "together to `predict`, or keep count across calls with `ledger=`"
            )
        return int(self._predict(as_table(row), **for_arrays(options)).array("labels", np.int32)[0])

    def _run(self, command: str, options: Mapping[str, Any], *arguments: Any) -> Result:
        given = {**self._allowed, **options}
        return run(command, f"pv_predictor_{command}", self._predictor, *arguments, options=given)

    def __reduce__(self) -> tuple[Any, ...]:
        stored = result_of("pv_predictor_info", self._predictor).content()
        return _restore, (stored, None, self._allowed)

    def __deepcopy__(self, memo: object) -> "Model":
        return self


def _predict_quietly(predictor: Handle, options: Mapping[str, Any], data: Table) -> Result:
    arguments = (predictor, open_data(data))
    return run_quietly("predict", "pv_predictor_predict", *arguments, options=options)


def _restore(
    stored: bytes, newer: Rules | None = None, allowed: Mapping[str, Any] | None = None
) -> Model:
    handle = Handle("model")
    call("pv_model_from_bytes", stored, ctypes.c_size_t(len(stored)), handle.out)
    return Model(handle, None, newer, allowed)


def trained(handle: Handle, rules: Rules, result: Result, options: Mapping[str, Any]) -> Model:
    """The model that a call has trained, unless that call would end with status 1."""
    report, allowed = result.report(), options.get("allow_unmet")
    if not result.met and not allowed:
        told = "\n".join(each["message"] for each in report["remarks"] if each["level"] != "note")
        advice = "" if "allow_unmet" in told else "\nTo keep such a model, give allow_unmet=True."
        raise UnmetError(told + advice, report)
    tell(result)
    model = Model(handle, rules, None, {"allow_unmet": allowed})
    model.report = report
    return model


def train(rules: Rules | FilePath, data: Table, y: Any = None, **options: Any) -> Model:
    """As `proviso train`. The labels are `y`, or else the data's label column."""
    compiled, handle = as_rules(rules, options), Handle("model")
    arguments = (compiled._handle, open_data(compiled._labelled(data, y)))
    result = run_quietly("train", "pv_model_train", *arguments, options=options, out=handle)
    return trained(handle, compiled, result, options)


def load_model(path: FilePath, *, allow_looser: bool = False, allow_unmet: bool = False) -> Model:
    """Reads a .pvm file. The keywords are as for `Model.with_rules`."""
    handle = Handle("model")
    call("pv_model_read", c_string(path), handle.out)
    return Model(handle, allowed={"allow_looser": allow_looser, "allow_unmet": allow_unmet})

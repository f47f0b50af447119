"""A trained model, as the command reads and writes it."""

import ctypes
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from proviso._calls import UNRECORDED, Outputs, for_arrays, run_quietly, tell_remarks
from proviso._deciding import Deciding, for_tables, with_scores
from proviso._native import FilePath, Handle, Result, c_string, call, result_of
from proviso._one_row import Record, ShortCut, as_table, only_row
from proviso._tables import Table, in_kind_of, open_data
from proviso.errors import UnmetError, UsageError
from proviso.rules import Rules, as_rules
from proviso.server import Server


class Model(Deciding):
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
        self._outcome_texts = [*self.rules.labels, None, None, None, self.rules.fallback]
        self._quietly = functools.partial(_predict_quietly, self._predictor, self._allowed)
        learnt = functools.cache(functools.partial(_undeclared_columns, self._predictor))
        self._short_cut = ShortCut(
            self.rules, self._quietly, self._predictor, self._allowed, learnt
        )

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
        return self._outcome_texts[self._outcome_of(record, options)]

    def predict_proba(self, data: Table, **options: Any) -> Outputs:
        """Rows by `rules.truths`. With no `cost`, exactly 0 where the row rules forbid a label."""
        result = self._predict(data, **{**for_arrays(options), "proba": True, **UNRECORDED})
        return Outputs.of(result.array("probabilities", np.float64, len(self.rules.truths)), result)

    def decide(self, data: Table, **options: Any) -> Table:
        """The columns that `proviso predict` writes, as a table of the data's kind.

        Ask for them with `reasons`, `against`, `why`, `proba` and `keep`; by default it is `why`.
        """
        return in_kind_of(data, self.rules._decisions(self._predict(data, **for_tables(options))))

    def serve(self, **options: Any) -> Server:
        """Starts `proviso serve` in this process: `with model.serve(port=0) as server: ...`."""
        return Server(self._predictor, {**self._allowed, **options})

    def export(self, path: FilePath, **options: Any) -> dict[str, Any]:
        """As `proviso export --json`: writes the rules and the model as NAME.c, beside NAME.h."""
        return self._run("export", None, {**options, "output": path}).report()

    def save(self, path: FilePath) -> None:
        """Writes a .pvm file, which obeys the same rules."""
        call("pv_predictor_write", self._predictor, c_string(path))

    @property
    def _obeyed(self) -> Rules:
        return self.rules

    def _outcome_of(self, record: Record, options: Mapping[str, Any]) -> int:
        row = self._short_cut.row_of(record)
        if not options and (answer := self._short_cut.answer(*row)) is not None:
            return answer[0]
        if (rule := self.rules._first("batch")) and options.get("ledger") is None:
            raise UsageError(
                f"rule `{rule}` is about a batch, which one row alone cannot obey; give the rows "
                "together to `predict`, or keep count across calls with `ledger=`"
            )
        return int(self._predict(as_table(row), **for_arrays(options)).array("labels", np.int32)[0])

    def __reduce__(self) -> tuple[Any, ...]:
        stored = result_of("pv_predictor_info", self._predictor).content()
        return _restore, (stored, None, self._allowed)

    def __deepcopy__(self, memo: object) -> "Model":
        return self


def _undeclared_columns(predictor: Handle) -> list[str]:
    features = result_of("pv_predictor_info", predictor).report().get("features", ())
    return [each["name"] for each in features if not each.get("declared", True)]


def _predict_quietly(predictor: Handle, options: Mapping[str, Any], data: Table) -> Result:
    arguments = (predictor, open_data(data))
    return run_quietly("predict", "pv_predictor_predict", *arguments, options=options)


def _restore(
    stored: bytes, newer: Rules | None = None, allowed: Mapping[str, Any] | None = None
) -> Model:
    handle = Handle("model")
    call("pv_model_from_bytes", stored, ctypes.c_size_t(len(stored)), handle.out)
    return Model(handle, None, newer, allowed)


def trained(
    handle: Handle, rules: Rules, result: Result, options: Mapping[str, Any], unsaid: str = ""
) -> Model:
    """The model that a call has trained, unless that call would end with status 1.

    A remark that holds `unsaid` gives no warning.
    """
    report, allowed = result.report(), options.get("allow_unmet")
    if not result.met and not allowed:
        told = "\n".join(each["message"] for each in report["remarks"] if each["level"] != "note")
        advice = "" if "allow_unmet" in told else "\nTo keep such a model, give allow_unmet=True."
        raise UnmetError(told + advice, report)
    tell_remarks(x for x in report["remarks"] if not (unsaid and unsaid in x["message"]))
    model = Model(handle, rules, None, {"allow_unmet": allowed})
    model.report = report
    return model


def train_quietly(
    rules: Rules, data: Table, y: Any, options: Mapping[str, Any]
) -> tuple[Handle, Result]:
    handle, arguments = Handle("model"), (rules._handle, open_data(rules._labelled(data, y)))
    given = with_scores(data, options)
    return handle, run_quietly("train", "pv_model_train", *arguments, options=given, out=handle)


def train(rules: Rules | FilePath, data: Table, y: Any = None, **options: Any) -> Model:
    """As `proviso train`. The labels are `y`, or else the data's label column.

    With `scores`, from another model that did not see these rows, it learns only a correction.
    """
    compiled = as_rules(rules, options)
    handle, result = train_quietly(compiled, data, y, options)
    return trained(handle, compiled, result, options)


def load_model(path: FilePath, *, allow_looser: bool = False, allow_unmet: bool = False) -> Model:
    """Reads a .pvm file. The keywords are as for `Model.with_rules`."""
    handle = Handle("model")
    call("pv_model_read", c_string(path), handle.out)
    return Model(handle, allowed={"allow_looser": allow_looser, "allow_unmet": allow_unmet})

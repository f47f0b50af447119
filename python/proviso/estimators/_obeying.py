"""What `Classifier` and `Verified` share: options as parameters, rows, and the caller's labels."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from proviso._calls import FOR_FILES, UNRECORDED, keywords
from proviso._deciding import Deciding, for_tables
from proviso._native import Result
from proviso._tables import (
    columns_of,
    from_columns,
    in_kind_of,
    is_pandas,
    is_path,
    is_table,
    one_column,
    require_same_order,
    to_arrow,
)
from proviso.errors import DataError, UsageError
from proviso.estimators._classes import Classes
from proviso.estimators._tools import is_being_scored, require_outermost, require_raw_inputs
from proviso.rules import NO_LABEL, Rules

# Options that shape the rules or describe a file, and those that an estimator sets itself.
_NO_PARAMETERS = {
    *FOR_FILES,
    *("set", "engine", "rules", "scores_are", "classes", "columns"),
    *("delimiter", "encoding", "comment", "short_rows"),
    *("header_line", "first_data_line", "last_data_line", "sheet"),
}


def _default(option: dict[str, Any]) -> Any:
    return {"flag": False, "choice": option["default"]}.get(option["type"])


def plain_labels(y: Any) -> Any:
    """One dimension, each value of the type that it was given. NumPy makes floats of `Int64`."""
    y = one_column(y) if is_table(y) else y
    if getattr(y, "ndim", 1) == 1 and (isinstance(y, list | tuple) or hasattr(y, "to_numpy")):
        if hasattr(y, "to_pylist"):
            y = y.to_pylist()
        elif not isinstance(getattr(y, "dtype", None), np.dtype):
            y = list(y)
        if isinstance(y, list) and not any(isinstance(each, list | np.ndarray) for each in y[:1]):
            return np.fromiter(y, object, len(y))
    return column_or_1d(y, warn=True)


def unboxed(y: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn takes numbers only in an array of numbers."""
    types = set(map(type, y)) if y.dtype == object else {str}
    return np.array(y.tolist()) if len(types) == 1 and types != {str} else y


def distinct(y: NDArray[Any]) -> list[Any]:
    return list(dict.fromkeys(y if y.dtype in (np.float32, np.float16) else y.tolist()))


class Obeying(ClassifierMixin, BaseEstimator):
    """A subclass takes the options of its `commands` as parameters, and those `of_train`."""

    rules: Any
    columns: Sequence[str] | None = None
    _defaults: ClassVar[dict[str, Any]]
    # What `fit` was given: the names of the columns, and the distinct labels.
    _names: list[str] | None = None
    _seen: Sequence[Any] = ()

    def __init_subclass__(
        cls, commands: Sequence[str] = (), of_train: Sequence[str] = (), **others: Any
    ) -> None:
        super().__init_subclass__(**others)
        if not commands:
            return
        signature = inspect.signature(cls.__init__)
        *own, _ = signature.parameters.values()
        cls._defaults = {
            name: _default(option)
            for command in commands
            for name, option in keywords(command).items()
            if name not in _NO_PARAMETERS and option["type"] != "data"
        } | {name: _default(keywords("train")[name]) for name in of_train}
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in cls._defaults.items()
            if name not in signature.parameters
        ]
        # scikit-learn finds the parameters there.
        cls.__init__.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]

    def _set_options(self, options: dict[str, Any]) -> None:
        for name in options.keys() - self._defaults.keys():
            advice = "; give it to `proviso.compile`" if name in ("set", "engine") else ""
            raise TypeError(f"{type(self).__name__} has no parameter {name!r}{advice}")
        for name, value in (self._defaults | options).items():
            setattr(self, name, value)

    def _options(self, command: str) -> dict[str, Any]:
        """Those that the user changed, and this command takes."""
        values = {name: getattr(self, name) for name in self._defaults if name in keywords(command)}
        return {
            name: value
            for name, value in values.items()
            if not (isinstance(value, str | bool) and value == self._defaults[name])
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_values" in state:
            state = self._migrate(state)
        super().__setstate__(self._defaults | state)

    def _migrate(self, state: dict[str, Any]) -> dict[str, Any]:
        """From a pickle of format 1."""
        raise NotImplementedError

    # ---- Rows

    def _names_for(self, count: int, fitting: bool) -> list[str]:
        """For columns that have none."""
        known = None if fitting else self._names
        if known is not None and len(known) != count:
            raise DataError(
                f"X has {count} features, but {type(self).__name__} is expecting {len(known)} "
                "features as input"
            )
        names = known or self.columns
        if names is not None and len(names) != count:
            raise DataError(f"X has {count} columns, but there are {len(names)} names")
        return [f"x{at}" for at in range(count)] if names is None else list(names)

    def _is_named(self, X: Any) -> bool:
        return is_table(X) and not (is_pandas(X) and all(isinstance(x, int) for x in X.columns))

    def _read(self, X: Any, fitting: bool = False) -> tuple[Any, Any]:
        """X, as an array if it is no table, and as an Arrow table for the rules."""
        if not fitting:
            check_is_fitted(self)
        if self.rules is not None:
            require_outermost(type(self).__name__)
        if is_path(X):
            raise DataError("an estimator takes a table; `proviso.train` also takes a file")
        if self._is_named(X):
            return X, to_arrow(X)
        if is_table(X):
            values = [column for _, column in columns_of(X)]
        else:
            kind = "numeric" if self.rules is None else object if isinstance(X, list) else None
            X = check_array(X, dtype=kind, ensure_all_finite=self.rules is None and "allow-nan")
            values = list(X.T)
        return X, from_columns(zip(self._names_for(len(values), fitting), values, strict=True))

    def _read_y(self, rules: Rules | None, X: Any, table: Any, y: Any) -> NDArray[Any]:
        if y is None and rules is not None:
            found = np.flatnonzero(rules._match(table.column_names, rules.truth_column))
            if len(found) != 1:
                raise DataError(
                    f"{type(self).__name__} requires y to be passed, but the target y is None, and "
                    f"the data has {len(found)} columns `{rules.truth_column}`"
                )
            y = table.column(int(found[0]))
        require_same_order(X, "y", y)
        return plain_labels(y)

    def _remember_columns(self, X: Any, table: Any) -> None:
        self._names, self._named = table.column_names, self._is_named(X)

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self._names) if self._names is not None else self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        check_is_fitted(self)
        if self._names is None:
            return self.estimator_.feature_names_in_
        if not self._named:
            raise AttributeError("the columns that `fit` was given have no names")
        return np.array(self._names, dtype=object)

    # ---- Outputs

    @property
    def _classes(self) -> Classes:
        raise NotImplementedError

    @property
    def classes_(self) -> NDArray[Any]:
        return self._classes.sorted

    def _decide(self, X: Any, table: Any, options: Mapping[str, Any]) -> Result:
        raise NotImplementedError

    def _ask(self, command: str, X: Any, table: Any) -> tuple[Deciding, dict[str, Any]]:
        """What can explain or measure the decisions on these rows, and the options for that."""
        raise NotImplementedError

    def _read_raw(self, X: Any) -> tuple[Any, Any]:
        X, table = self._read(X)
        require_raw_inputs(self.rules_, table)
        return X, table

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels that obey the row and batch rules; else the fallback, or None."""
        result = self._decide(*self._read_raw(X), UNRECORDED if is_being_scored() else {})
        return self._classes.of(result.array("labels", np.int32))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Rows by `classes_`. With no `cost`, exactly 0 where the row rules forbid a label."""
        result = self._decide(*self._read_raw(X), {"proba": True, **UNRECORDED})
        order = self._classes.order
        return result.array("probabilities", np.float64, len(order))[:, order]

    def decide(self, X: Any, **options: Any) -> Any:
        """See `Model.decide`. Its `prediction` is as `predict` gives it."""
        return in_kind_of(X, self._decisions(*self._read_raw(X), for_tables(options)))

    def _decisions(self, X: Any, table: Any, options: Mapping[str, Any]) -> dict[str, Any]:
        result = self._decide(X, table, options)
        labels = self._classes.of(result.array("labels", np.int32))
        columns = self.rules_._decisions(result)
        if len({type(label) for label in labels.tolist() if label is not None}) == 1:
            columns["prediction"] = labels  # A column has one type, or else is text.
        return columns

    def explain(self, X: Any, row: int, **options: Any) -> dict[str, Any]:
        """See `Model.explain`."""
        X, table = self._read(X)
        subject, given = self._ask("explain", X, table)
        return subject.explain(table, row, **given | options)

    def eval(self, X: Any, y: Any = None, **options: Any) -> dict[str, Any]:
        """See `Model.eval`."""
        return self._measure("eval", X, y, options)

    def certify(self, X: Any, y: Any = None, **options: Any) -> dict[str, Any]:
        """See `Model.certify`."""
        return self._measure("certify", X, y, options)

    def audit(self, X: Any, **options: Any) -> dict[str, Any]:
        """See `proviso.audit`."""
        X, table = self._read(X)
        subject, given = self._ask("audit", X, table)
        return subject.audit(table, **given | options)

    def _measure(self, command: str, X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
        require_same_order(X, "y", y)
        X, table = self._read_raw(X)
        subject, given = self._ask(command, X, table)
        return getattr(subject, command)(table, y, **given | options)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, which can compare a fallback with a number; with a `cost`, minus its mean."""
        if self.rules_._first("cost"):
            if sample_weight is not None:
                raise UsageError("with a `cost`, weigh rows in the rules, not by `sample_weight`")
            return -float(self.eval(X, y)["cost"])
        require_same_order(X, "y", y)
        require_same_order(X, "sample_weight", sample_weight)
        outcomes = self._decide(*self._read_raw(X), UNRECORDED).array("labels", np.int32)
        recorded = self._outcomes_of(plain_labels(y))
        if len(recorded) != len(outcomes):
            raise DataError(f"y has {len(recorded)} values, but X has {len(outcomes)} rows")
        lowest = 0 if self._classes.rules.fallback is None else NO_LABEL
        return float(
            np.average((outcomes == recorded) & (outcomes >= lowest), weights=sample_weight)
        )

    def _outcomes_of(self, y: NDArray[Any]) -> NDArray[Any]:
        return self._classes.rules._read_labels(y, bad_rows="skip")

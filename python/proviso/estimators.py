"""scikit-learn estimators: Proviso's own learners, and rules around any other."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from proviso._native import FilePath, Result
from proviso._tables import Table, header_key, is_pandas, to_arrow, with_column
from proviso.errors import DataError
from proviso.model import train
from proviso.rules import Rules, as_rules, compile

WEIGHT_COLUMN = "proviso sample weight"


def _has_names(X: Any) -> bool:
    if is_pandas(X):
        return all(isinstance(name, str) for name in X.columns)
    return type(X) is dict or hasattr(X, "__arrow_c_stream__")


def _distinct(y: NDArray[Any]) -> list[Any]:
    return [value for value in dict.fromkeys(y.tolist()) if value is not None and value == value]


def _label_values(rules: Rules, seen: list[Any]) -> list[Any]:
    """Each label as the caller writes it, such as 3 or True where the rules say `3` or `true`."""
    values: list[Any] = list(rules.labels)
    known = {int(at): x for at, x in zip(rules._read_labels(seen), seen, strict=True) if at >= 0}
    if known and all(isinstance(value, int | float) for value in known.values()):
        try:
            values = [type(next(iter(known.values())))(label) for label in values]
        except ValueError:
            values = list(rules.labels)
    return [known.get(at, value) for at, value in enumerate(values)]


class _Obeying(ClassifierMixin, BaseEstimator):
    """Turns outcomes into the caller's own labels. `classes_` is sorted, as scorers expect."""

    rules_: Rules

    def _learn_classes(self, values: list[Any]) -> None:
        alike = len({type(value) for value in values}) == 1
        self._values = np.array(
            values, None if alike and not isinstance(values[0], str) else object
        )
        self._order = np.argsort(self._values if alike else self._values.astype(str))
        self.classes_ = self._values[self._order]

    def _decide(self, X: Any, proba: bool) -> Result:
        raise NotImplementedError

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels that obey the row and batch rules; else the fallback, or None."""
        result = self._decide(X, proba=False)
        outcomes = self.rules_._outcomes(result)
        if (outcomes >= 0).all():
            return self._values[outcomes]
        return self.rules_._names(outcomes, self._values.tolist())

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Rows by `classes_`, exactly 0 where the row rules forbid a label."""
        result = self._decide(X, proba=True)
        return result.array("probabilities", np.float64, len(self._order))[:, self._order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Unlike scikit-learn's own, it can compare a fallback or None with a number."""
        right = self.predict(X).astype(object) == column_or_1d(y).astype(object)
        return float(np.average(right, weights=sample_weight))


class Classifier(_Obeying):
    """Trains one of Proviso's learners through the rules. Parameters are `proviso train`'s.

    Rules find columns by name. An array's columns are `columns`, or else x0, x1 and so on. With no
    rules, the labels are those in `y`. After `fit`, `model_` is the `Model`.
    """

    def __init__(
        self,
        rules: Rules | FilePath | None = None,
        learner: str = "logistic",
        *,
        c: float | None = None,
        rounds: int | None = None,
        depth: int | None = None,
        epochs: int | None = None,
        minibatch: int | None = None,
        hidden: Sequence[int] | None = None,
        channels: Sequence[int] | None = None,
        seed: int | None = None,
        no_scale: bool = False,
        features: Sequence[str] | None = None,
        verifier: str = "learning",
        confidence: float | None = None,
        repair: str = "score",
        batch_size: int | None = None,
        time_limit: float | None = None,
        bad_rows: str = "stop",
        threads: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        self.rules = rules
        self.learner = learner
        self.c = c
        self.rounds = rounds
        self.depth = depth
        self.epochs = epochs
        self.minibatch = minibatch
        self.hidden = hidden
        self.channels = channels
        self.seed = seed
        self.no_scale = no_scale
        self.features = features
        self.verifier = verifier
        self.confidence = confidence
        self.repair = repair
        self.batch_size = batch_size
        self.time_limit = time_limit
        self.bad_rows = bad_rows
        self.threads = threads
        self.columns = columns

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "Classifier":
        """With no `y`, the labels are in the table's label column."""
        table = self._table(X, fitting=True)
        if y is None and self.rules is not None:
            self.rules_ = as_rules(self.rules)
            y = self._take_label_column(table)
        y = column_or_1d(y, warn=True)
        if self.rules is None:
            check_classification_targets(y)
            values, y = np.unique(y, return_inverse=True)
            if len(values) < 2:
                raise DataError("y has only one class, and a classifier needs two")
            self.rules_ = compile(text=f"labels proviso_label: 0..{len(values) - 1}")
            self._learn_classes(values.tolist())
        else:
            self.rules_ = as_rules(self.rules)
            self._learn_classes(_label_values(self.rules_, _distinct(y)))
        options = self._options()
        if sample_weight is not None:
            weights = column_or_1d(sample_weight, dtype=np.float64)
            if not weights.any():
                raise DataError("every sample weight is zero")
            table, options["weight"] = with_column(table, WEIGHT_COLUMN, weights), WEIGHT_COLUMN
        self.model_ = train(self.rules_, table, y, **options)
        return self

    def explain(self, X: Any, row: int) -> dict[str, Any]:
        """See `Model.explain`."""
        return self.model_.explain(self._table(X), row, **self._options())

    def certify(self, X: Any, y: Any = None, **options: Any) -> dict[str, Any]:
        """See `Model.certify`."""
        table = self._table(X)
        if self.rules is None:
            y = np.searchsorted(self.classes_, y)
        return self.model_.certify(table, y, **{**self._options(), **options})

    def save(self, path: FilePath) -> None:
        """Writes a .pvm file that the command reads."""
        check_is_fitted(self)
        self.model_.save(path)

    def _options(self) -> dict[str, Any]:
        return {k: v for k, v in self.get_params(False).items() if k not in ("rules", "columns")}

    def _take_label_column(self, table: Any) -> Any:
        wanted = header_key(self.rules_.label_column)
        for name in table.column_names:
            if header_key(name) == wanted:
                return np.array(table[name].to_pylist(), dtype=object)
        raise DataError(f"give y, or a column `{self.rules_.label_column}`")

    def _table(self, X: Any, fitting: bool = False) -> Table:
        if not fitting:
            check_is_fitted(self, "model_")
        if isinstance(X, str | os.PathLike):
            raise DataError("an estimator takes a table; `proviso.train` also takes a file")
        if _has_names(X):
            table = to_arrow(X)
            if fitting:
                self.n_features_in_ = table.num_columns
                self.feature_names_in_ = np.array(table.column_names, dtype=object)
            return table
        kind = "numeric" if self.rules is None else None
        array = validate_data(self, X, reset=fitting, dtype=kind, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", self.columns)
        if names is None:
            names = [f"x{at}" for at in range(array.shape[1])]
        if len(names) != array.shape[1]:
            raise DataError(f"X has {array.shape[1]} columns, but there are {len(names)} names")
        return to_arrow(dict(zip(names, array.T, strict=True)))

    def _decide(self, X: Any, proba: bool) -> Result:
        table = self._table(X)
        return self.model_._predict(table, proba=proba, **self._options())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Verified(MetaEstimatorMixin, _Obeying):
    """Holds any classifier's outputs to the rules. One that is already fitted needs no `fit`.

    The classifier never sees the columns that the rules hide.
    """

    def __init__(
        self,
        estimator: Any,
        rules: Rules | FilePath,
        *,
        repair: str = "score",
        batch_size: int | None = None,
        time_limit: float | None = None,
        bad_rows: str = "stop",
    ) -> None:
        self.estimator = estimator
        self.rules = rules
        self.repair = repair
        self.batch_size = batch_size
        self.time_limit = time_limit
        self.bad_rows = bad_rows

    def fit(self, X: Any, y: Any, **fit_params: Any) -> "Verified":
        self.rules_ = as_rules(self.rules)
        hidden = {header_key(x) for x in (*self.rules_.info["hidden"], self.rules_.label_column)}
        hidden |= {header_key(x["column"]) for x in self.rules_.info["inputs"] if x["hidden"]}
        self._shown = [name for name in to_arrow(X).column_names if header_key(name) not in hidden]
        self._adopt(clone(self.estimator).fit(self._features(X), y, **fit_params))
        return self

    def _adopt(self, fitted: Any) -> None:
        classes = np.asarray(fitted.classes_).tolist()
        self._positions = self.rules_._read_labels(classes)
        self._learn_classes(_label_values(self.rules_, classes))
        self.estimator_ = fitted

    def _features(self, X: Any) -> Any:
        if self._shown is None:
            return X
        return X[self._shown] if is_pandas(X) else X.select(self._shown)

    def _scores(self, features: Any) -> NDArray[np.float64]:
        """Logits, for each of the classifier's classes."""
        fitted = self.estimator_
        if hasattr(fitted, "predict_proba"):
            # The floor keeps a batch solvable where only labels of probability 0 would obey.
            return np.log(np.maximum(np.asarray(fitted.predict_proba(features), float), 1e-300))
        if not hasattr(fitted, "decision_function"):
            return np.equal.outer(fitted.predict(features), fitted.classes_).astype(float)
        scores = check_array(fitted.decision_function(features), ensure_2d=False)
        return np.column_stack([np.zeros(len(scores)), scores]) if scores.ndim == 1 else scores

    def _decide(self, X: Any, proba: bool) -> Result:
        if not hasattr(self, "estimator_"):
            if not hasattr(self.estimator, "classes_"):
                raise NotFittedError("call `fit`, or wrap a classifier that is already fitted")
            self.rules_ = as_rules(self.rules)
            names = getattr(self.estimator, "feature_names_in_", None)
            self._shown = None if names is None else list(names)  # type: ignore[assignment]
            self._adopt(self.estimator)
        given, is_label = self._scores(self._features(X)), self._positions >= 0
        scores = np.full((len(given), len(self.rules_.labels)), -np.inf)
        scores[:, self._positions[is_label]] = given[:, is_label]
        options = {
            k: v for k, v in self.get_params(False).items() if k not in ("estimator", "rules")
        }
        return self.rules_._enforce(X, scores, {**options, "proba": proba})

"""Rules around any other scikit-learn classifier."""

import contextlib
import difflib
import importlib.util
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from proviso._columns import is_a
from proviso._native import FilePath, Result
from proviso._tables import is_pandas, require_same_order
from proviso.errors import DataError, UsageError
from proviso.estimators._classes import Classes
from proviso.estimators._obeying import Obeying, distinct, unboxed
from proviso.estimators._scores import as_classifier, innermost, is_booster, label_scores
from proviso.estimators._tools import require_own_labels
from proviso.rules import BAD_ROW, Rules, as_rules, is_same


def _select(X: Any, table: Any, positions: list[int]) -> Any:
    """Those columns, as a table of the caller's kind. No estimator takes a mapping."""
    if is_pandas(X):
        return X.iloc[:, positions]
    if isinstance(X, np.ndarray) or is_a(X, "polars", "DataFrame"):
        return X[:, positions]
    if is_a(X, "pyarrow", "Table"):
        return X.select(positions)
    if not isinstance(X, Mapping) or importlib.util.find_spec("pandas") is None:
        return table.select(positions)
    columns: dict[str, Any] = {}
    named = list(X.items())
    for name, values in (named[at] for at in positions):
        if isinstance(values, np.ndarray) and values.ndim > 1:
            flat = values.reshape(len(values), -1)
            columns |= {f"{name}{at}": column for at, column in enumerate(flat.T)}
        else:
            columns[name] = values.array if is_a(values, "pandas", "Series") else values
    return importlib.import_module("pandas").DataFrame(columns)


def _target(y: Any, numbered: NDArray[Any] | None) -> Any:
    if numbered is None:
        return y
    if not np.isin(y, numbered).all():
        raise DataError("`eval_set` has a label that y lacks")
    return np.searchsorted(numbered, y)


def _refuse_what_only_training_does(rules: Rules, columns: list[str]) -> None:
    for rule in rules.info["rules"]:
        if "order" in rule["kinds"]:
            raise UsageError(
                f"rule `{rule['name']}` is an order, which cannot be promised of another "
                "model's scores; use `Classifier`"
            )
    for name in rules.info["derived"]:
        if not rules._match(columns, name).any():  # A column named alone reaches the classifier.
            raise UsageError(
                f"another classifier cannot use the `feature` `{name}`; take that line out, or "
                "use `Classifier`"
            )


class Verified(MetaEstimatorMixin, Obeying, commands=("enforce",)):
    """Holds any classifier's outputs to the rules. One that is already fitted needs no `fit`.

    The classifier never sees the columns that the rules hide. `classes` says which label each of
    its classes is, where they are not the labels themselves. `columns` names an array's columns.
    Other parameters are the options of `enforce`.
    """

    classes: Sequence[Any] | None = None
    # The parameter `rules` as it last was, and what that gave.
    _compiled: tuple[Any, Rules] | None = None
    # From `fit`: the parameter that it cloned, the clone, the columns that this saw, and the label
    # of each of its classes.
    _fitted: tuple[Any, Any, list[str] | None, list[Any]] | None = None

    def __init__(
        self,
        estimator: Any,
        rules: Rules | FilePath,
        *,
        classes: Sequence[Any] | None = None,
        columns: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        self.estimator, self.rules, self.classes, self.columns = estimator, rules, classes, columns
        self._set_options(options)

    def fit(self, X: Any, y: Any = None, **fit_params: Any) -> "Verified":
        """With no `y`, the labels are in the table's label column."""
        X, table = self._read(X, fitting=True)
        self._compiled = (self.rules, rules := as_rules(self.rules))
        _refuse_what_only_training_does(rules, table.column_names)
        y = self._read_y(rules, X, table, y)
        require_same_order(X, "sample_weight", fit_params.get("sample_weight"))
        require_own_labels(rules, distinct(y))
        if self.classes is None and (blank := rules._read_labels(y) == BAD_ROW).any():
            raise DataError(f"row {blank.argmax() + 1} of y is blank; leave such rows out")
        rules._match(table.column_names, None)  # Refuses a `hide` of no column.
        hidden = self._hidden(table.column_names)
        shown = [name for name in table.column_names if name not in hidden]
        # XGBoost takes only the numbers from 0.
        y = unboxed(y)
        numbered = np.unique(y) if is_a(innermost(self.estimator), "xgboost", "XGBModel") else None
        if pairs := fit_params.get("eval_set"):
            fit_params["eval_set"] = [
                (self._features(*self._read(rows, fitting=True), shown), _target(labels, numbered))
                for rows, labels in ([pairs] if isinstance(pairs, tuple) else pairs)
            ]
        fitted = clone(self.estimator)
        fitted = fitted.fit(self._features(X, table, None), _target(y, numbered), **fit_params)
        if fitted is self.estimator:  # It is frozen, so it saw other columns.
            self._fitted = None
        else:
            classes = fitted.classes_ if numbered is None else numbered
            self._fitted = (self.estimator, fitted, shown, distinct(np.asarray(classes)))
        self._remember_columns(X, table)
        return self

    # ---- What it holds, by its parameters as they are now

    def set_params(self, **params: Any) -> "Verified":
        if any(name.startswith("estimator__") for name in params):
            self._fitted = None  # The clone was fitted under the old ones.
        if "rules" in params:
            self._compiled = None  # The same path may hold other rules by now.
        return super().set_params(**params)

    def _is_own_fit(self) -> bool:
        return self._fitted is not None and self._fitted[0] is self.estimator

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_own_fit() or hasattr(as_classifier(self.estimator), "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags.allow_nan = self.estimator.__sklearn_tags__().input_tags.allow_nan
        return tags

    def _is_named(self, X: Any) -> bool:
        return super()._is_named(X) or (is_pandas(X) and self.columns is None)

    def _held(self) -> tuple[Any, list[str] | None, list[Any]]:
        """The fitted classifier, the names of its columns, and the label of each class."""
        check_is_fitted(self, msg="call `fit`, or wrap a classifier that is already fitted")
        if self._fitted is not None and self._is_own_fit():
            _, fitted, names, classes = self._fitted
        else:
            if is_booster(self.estimator) and self.classes is None:
                raise UsageError(
                    "a Booster does not say which label each of its classes is; give "
                    "`classes=[...]`, which after `Objective` is `rules.labels`"
                )
            fitted = as_classifier(self.estimator)
            classes = distinct(np.asarray(fitted.classes_))
            names = list(getattr(fitted, "feature_names_in_", ())) or None
            if names == [f"Column_{at}" for at in range(len(names or ()))]:  # LightGBM's for none
                names = None
        if self.classes is not None and len(self.classes) != len(classes):
            raise UsageError(
                f"`classes` has {len(self.classes)} labels, but the classifier has {len(classes)}"
            )
        return fitted, names, classes if self.classes is None else list(self.classes)

    @property
    def estimator_(self) -> Any:
        fitted = self._held()[0]
        return fitted if self._is_own_fit() else self.estimator

    @property
    def rules_(self) -> Rules:
        check_is_fitted(self)
        return self._current_rules()

    def _current_rules(self) -> Rules:
        if self._compiled is None or not is_same(self._compiled[0], self.rules):
            self._compiled = (self.rules, as_rules(self.rules))
        return self._compiled[1]

    @property
    def _classes(self) -> Classes:
        return Classes(self.rules_, self._held()[2])

    # ---- Deciding

    def _hidden(self, names: list[str]) -> set[str]:
        """A hidden column need not be there to predict, but its name must not be a slip."""
        rules, names = self._current_rules(), list(dict.fromkeys([*names, *(self._names or ())]))
        inputs = {each["name"]: each["hidden"] for each in rules.info["inputs"]}
        hidden = rules._match(names, rules.label_column)
        if self.fixed is not None:
            hidden |= rules._match(names, self.fixed)
        for name in {*rules.info["hidden"], *filter(inputs.get, inputs)}:
            hidden |= (found := rules._match(names, name))
            if not found.any() and name not in inputs:
                folded = [each.casefold() for each in names]
                begun = any(each.startswith(name.casefold()) for each in folded)
                if begun or difflib.get_close_matches(name.casefold(), folded):
                    rules._match(names, None)  # Refuses it.
        return set(itertools.compress(names, hidden))

    def _features(self, X: Any, table: Any, wanted: list[str] | None) -> Any:
        names = table.column_names
        hidden = self._hidden([*names, *(wanted or ())])
        if wanted is None:
            return _select(X, table, [at for at, name in enumerate(names) if name not in hidden])
        exact, positions = {name: at for at, name in enumerate(names)}, []
        for name in (name for name in wanted if name not in hidden):
            # LightGBM writes a space as `_`.
            found: Any = [exact[name]] if name in exact else None
            found = found or np.flatnonzero(self._current_rules()._match(names, name)).tolist()
            if not found:
                raise DataError(f"the data has no column `{name}`, which the classifier reads")
            positions += [at for at in found[:1] if names[at] not in hidden]
        return _select(X, table, positions)

    def _decide(self, X: Any, table: Any, proba: bool) -> Result:
        rules, (fitted, names, classes) = self.rules_, self._held()
        try:
            positions = rules._read_labels(classes)
        except DataError as error:
            raise DataError(
                f"the classifier's classes are {classes}; say which label each is with "
                f"`classes=[...]` ({error})"
            ) from None
        scores = np.zeros((len(table), len(rules.labels)))
        # The classifier sees no bad row, on which it may fail in its own way.
        usable = rules._allowed(rules._mask(table, self._options("mask"))).any(axis=1)
        if usable.any():
            features = self._features(X, table, names)
            rows: Any = slice(None) if usable.all() else np.flatnonzero(usable)
            features = features if usable.all() else _safe_indexing(features, rows)
            with self._naming_hidden(fitted, names or table.column_names, features):
                scores[rows] = label_scores(fitted, features, positions, len(rules.labels), proba)
        options = {"proba": proba, "scores_are": "logits", "classes": rules.labels}
        return rules._enforce(table, scores, options | self._options("enforce"))

    @contextlib.contextmanager
    def _naming_hidden(self, fitted: Any, names: list[str], features: Any) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            withheld = self._hidden(names) & set(names)
            if not withheld or getattr(fitted, "n_features_in_", None) == features.shape[1]:
                raise
            raise UsageError(
                f"the classifier cannot do without `{min(withheld)}`, which the rules hide; "
                "fit it again without that column"
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        """Once used it holds its rules, and not the path that they came from."""
        state = dict(super().__getstate__())
        if self._compiled is not None:
            state |= {"rules": self._current_rules(), "_compiled": None}
        return state

    def _migrate(self, state: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in state.items() if name.strip("_") == name}
        kept["rules"] = state["rules_"]
        if (fitted := state["estimator_"]) is state["estimator"]:
            return kept
        classes = distinct(np.asarray(fitted.classes_))
        return kept | {"_fitted": (state["estimator"], fitted, state["_shown"], classes)}

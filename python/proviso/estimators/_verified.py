"""Rules around any other scikit-learn classifier."""

import contextlib
import copy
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

from proviso._calls import UNRECORDED, warn
from proviso._columns import is_a
from proviso._deciding import Deciding
from proviso._native import FilePath, Result
from proviso._tables import is_pandas, require_same_order
from proviso.errors import DataError, UnmetError, UsageError
from proviso.estimators._classes import Classes
from proviso.estimators._obeying import Obeying, distinct, plain_labels, unboxed
from proviso.estimators._scores import (
    FOLDS,
    as_classifier,
    innermost,
    is_booster,
    splits,
    truth_scores,
)
from proviso.estimators._tools import require_own_labels
from proviso.model import Model, train_quietly, trained
from proviso.rules import BAD_ROW, Rules, as_rules, is_same

# The options of `train` and `predict` that bear on a correction.
_CORRECTING = ("expect_on", "confidence", "allow_unmet", "seed", "unseen")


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


def _fit_clone(
    estimator: Any, features: Any, y: NDArray[Any], params: Mapping[str, Any]
) -> tuple[Any, list[Any]]:
    """The fitted clone, and which value of y each of its classes is."""
    # XGBoost takes only the numbers from 0.
    numbered = np.unique(y) if is_a(innermost(estimator), "xgboost", "XGBModel") else None
    if pairs := params.get("eval_set"):
        params = {**params, "eval_set": [(rows, _target(own, numbered)) for rows, own in pairs]}
    fitted = clone(estimator).fit(features, _target(y, numbered), **params)
    return fitted, distinct(np.asarray(fitted.classes_ if numbered is None else numbered))


def _cut(params: Mapping[str, Any], count: int, rows: NDArray[Any]) -> dict[str, Any]:
    """Parameters that have a value for each row, such as weights, keep those of these rows."""
    return {
        name: _safe_indexing(value, rows) if _has_rows(value, count) else value
        for name, value in params.items()
    }


def _has_rows(value: Any, count: int) -> bool:
    return (isinstance(value, list) or len(getattr(value, "shape", ())) > 0) and len(value) == count


def _given(scores: NDArray[np.float64], rules: Rules) -> dict[str, Any]:
    return {"scores": scores, "scores_are": "logits", "classes": rules.truths}


def _witness_of(rules: Rules, table: Any, y: Any, options: Mapping[str, Any]) -> Model | None:
    """None for columns that only the classifier can read."""
    given = _given(np.zeros((len(table), len(rules.truths))), rules)
    with contextlib.suppress(DataError, UsageError):
        return Model(train_quietly(rules, table, y, {**options, **given})[0], rules)
    return None


def _refuse_what_only_training_does(rules: Rules, columns: list[str]) -> None:
    if rule := rules._first("order"):
        raise UsageError(
            f"rule `{rule}` is an order, which cannot be promised of another model's scores; use "
            "`Classifier`"
        )
    for name in rules.info["derived"]:
        if not rules._match(columns, name).any():  # A column named alone reaches the classifier.
            raise UsageError(
                f"another classifier cannot use the `feature` `{name}`; take that line out, or "
                "use `Classifier`"
            )


class Verified(MetaEstimatorMixin, Obeying, commands=("enforce",), of_train=_CORRECTING):
    """Holds any classifier's outputs to the rules. One that is already fitted needs no `fit`.

    The classifier never sees the columns that the rules hide. `classes` says which label each of
    its classes is, where they are not the labels themselves. `columns` names an array's columns.

    Under `expect`, `fit` also learns `correction_`, on scores from `cv` fits that did not see the
    row. Other parameters are the options of `enforce`, and those of `train` about `expect`.
    """

    classes: Sequence[Any] | None = None
    # The parameter `rules` as it last was, and what that gave.
    _compiled: tuple[Any, Rules] | None = None
    # From `fit`: the parameter that it cloned, the clone, the columns that this saw, and the label
    # of each of its classes.
    _fitted: tuple[Any, Any, list[str] | None, list[Any]] | None = None
    # From `fit`: the parameter whose scores it corrects, and the correction.
    _correction: tuple[Any, Model] | None = None
    # From `fit` with nothing to correct: a model that changes no score, and knows the rows by their
    # hashes, so that they are not certified as new.
    _witness: Model | None = None
    cv: Any = FOLDS

    def __init__(
        self,
        estimator: Any,
        rules: Rules | FilePath,
        *,
        classes: Sequence[Any] | None = None,
        columns: Sequence[str] | None = None,
        cv: Any = FOLDS,
        **options: Any,
    ) -> None:
        self.estimator, self.rules, self.classes, self.columns = estimator, rules, classes, columns
        self.cv = cv
        self._set_options(options)

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, **fit_params: Any) -> "Verified":
        """With no `y`, the labels are in the table's label column.

        A Booster or a frozen classifier is not fitted again, and must not have seen these rows.
        Rows of one of the `groups` stay together in `cv`.
        """
        X, table = self._read(X, fitting=True)
        self._compiled = (self.rules, rules := as_rules(self.rules))
        _refuse_what_only_training_does(rules, table.column_names)
        y = self._read_y(rules, X, table, y)
        require_same_order(X, "sample_weight", fit_params.get("sample_weight"))
        require_same_order(X, "groups", groups)
        takes_groups = hasattr(self.estimator, "cv") or not rules._first("statistical")
        if groups is not None and takes_groups:
            fit_params["groups"] = groups
        require_own_labels(rules, distinct(y))
        if self.classes is None and (blank := rules._read_labels(y) == BAD_ROW).any():
            raise DataError(f"row {blank.argmax() + 1} of y is blank; leave such rows out")
        rules._match(table.column_names, None)  # Refuses a `hide` of no column.
        hidden = self._hidden(table.column_names)
        shown = [name for name in table.column_names if name not in hidden]
        if pairs := fit_params.get("eval_set"):
            fit_params["eval_set"] = [
                (self._features(*self._read(rows, fitting=True), shown), labels)
                for rows, labels in ([pairs] if isinstance(pairs, tuple) else pairs)
            ]
        # Nothing is kept until all has worked, so that a failure leaves no half-fitted estimator.
        made, y = copy.copy(self), unboxed(y)
        made._fitted = made._correction = made._witness = None
        features = self._features(X, table, None)
        if not is_booster(self.estimator):
            fitted, classes = _fit_clone(self.estimator, features, y, fit_params)
            if fitted is not self.estimator:  # A frozen one saw other columns.
                made._fitted = (self.estimator, fitted, shown, classes)
        made._remember_columns(X, table)
        labels = made._as_labels(y)
        if rules._first("statistical"):
            scores = made._unseen_scores(X, table, features, y, groups, fit_params)
            options = self._options("train") | _given(scores, rules)
            handle, result = train_quietly(rules, table, labels, options)
            # `_unseen_scores` has seen to that, or said so.
            unsaid = "only if the model that made the scores was not trained on these"
            made._correction = (self.estimator, trained(handle, rules, result, options, unsaid))
        elif made._fitted is not None:
            made._witness = _witness_of(rules, table, labels, self._options("mask"))
        self.__dict__.update(made.__dict__)
        return self

    def _unseen_scores(
        self,
        X: Any,
        table: Any,
        features: Any,
        y: NDArray[Any],
        groups: Any,
        params: Mapping[str, Any],
    ) -> NDArray[np.float64]:
        if self._fitted is None:
            warn("the classifier is already fitted, so these rows must be new to it", "note")
            return self._scores(X, table, own_first=True)
        rules, label_of = self.rules_, dict(zip(self._fitted[3], self._held()[2], strict=True))
        scores = np.zeros((len(y), len(rules.truths)))
        for seen, unseen in splits(self.cv, features, y, groups, self.seed):
            rows, others = _safe_indexing(features, seen), _safe_indexing(features, unseen)
            fitted, classes = _fit_clone(self.estimator, rows, y[seen], _cut(params, len(y), seen))
            labels = [label_of[each] for each in classes]
            scores[unseen] = truth_scores(fitted, others, rules, labels, table, own_first=True)
        return scores

    # ---- What it holds, by its parameters as they are now

    def set_params(self, **params: Any) -> "Verified":
        if any(name.startswith("estimator__") for name in params):
            self._fitted = self._correction = None  # The clone was fitted under the old ones.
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
        if self.classes is None:
            return fitted, names, classes
        # Those of a Booster or of XGBoost are numbers whatever the labels are.
        is_numbered = is_booster(self.estimator) or is_a(innermost(fitted), "xgboost", "XGBModel")
        if self._is_own_fit() or not is_numbered:
            self._current_rules()._require_no_relabelling(classes, self.classes)
        return fitted, names, list(self.classes)

    @property
    def estimator_(self) -> Any:
        fitted = self._held()[0]
        return fitted if self._is_own_fit() else self.estimator

    @property
    def rules_(self) -> Rules:
        check_is_fitted(self)
        return self._current_rules()

    @property
    def correction_(self) -> Model | None:
        """What `fit` learnt for the `expect` rules, while there are any."""
        rules = self.rules_
        if self._correction is None or self._correction[0] is not self.estimator:
            return None
        model, rule = self._correction[1], rules._first("statistical")
        if rule and model.rules != rules:
            raise UnmetError(f"`fit` met rule `{rule}` under other rules, if at all; call it again")
        return model if rule else None

    def _current_rules(self) -> Rules:
        if self._compiled is None or not is_same(self._compiled[0], self.rules):
            self._compiled = (self.rules, as_rules(self.rules))
        return self._compiled[1]

    @property
    def _classes(self) -> Classes:
        labels = self._held()[2]
        if self.classes is not None and self._fitted is not None and self._is_own_fit():
            return Classes(self.rules_, self._fitted[3], labels)
        return Classes(self.rules_, labels)

    def _as_labels(self, y: NDArray[Any]) -> NDArray[Any]:
        """With `classes`, y may hold the classifier's own classes."""
        if self.classes is None:
            return y
        fitted, _, labels = self._held()
        own = self._fitted[3] if self._fitted and self._is_own_fit() else fitted.classes_
        label_of, values = dict(zip(own, labels, strict=True)), distinct(y)
        are_labels = (self.rules_._read_labels(values, bad_rows="skip") != BAD_ROW).all()
        if not self._is_own_fit() and (are_labels or not label_of.keys() >= set(values)):
            return y  # Its outputs are labels, so what can be read as labels is.
        return np.fromiter((label_of.get(each, each) for each in y.tolist()), object, len(y))

    def _outcomes_of(self, y: NDArray[Any]) -> NDArray[Any]:
        return super()._outcomes_of(self._as_labels(y))

    # ---- Deciding

    def _hidden(self, names: list[str]) -> set[str]:
        """A hidden column need not be there to predict, but its name must not be a slip."""
        rules, names = self._current_rules(), list(dict.fromkeys([*names, *(self._names or ())]))
        inputs = {each["name"]: each["hidden"] for each in rules.info["inputs"]}
        hidden = rules._match(names, rules.label_column) | rules._match(names, rules.truth_column)
        for column in filter(None, (self.fixed, getattr(self, "id", None))):
            hidden |= rules._match(names, column)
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

    def _scores(
        self, X: Any, table: Any, own_first: bool, every_row: bool = True
    ) -> NDArray[np.float64]:
        """Without `every_row`, the classifier is spared those that allow no label."""
        rules, (fitted, names, classes) = self.rules_, self._held()
        _refuse_what_only_training_does(rules, table.column_names)
        scores = np.zeros((len(table), len(rules.truths)))
        # The classifier sees no bad row, on which it may fail in its own way.
        masked = rules._mask(table, self._options("mask"))
        usable = rules._unpacked(masked).any(axis=1)
        usable |= every_row and not masked.report()["rows_bad"]
        if usable.any():
            features = self._features(X, table, names)
            rows: Any = slice(None) if usable.all() else np.flatnonzero(usable)
            features = features if usable.all() else _safe_indexing(features, rows)
            with self._naming_hidden(fitted, names or table.column_names, features):
                scores[rows] = truth_scores(fitted, features, rules, classes, table, own_first)
        return scores

    def _decide(self, X: Any, table: Any, options: Mapping[str, Any]) -> Result:
        rules, correction = self.rules_, self.correction_
        every_row = bool(options.keys() - {"proba", *UNRECORDED} or rules._first("cost"))
        given = _given(self._scores(X, table, not options.get("proba"), every_row), rules)
        if correction is not None:
            return correction._predict(table, **{**self._options("predict"), **given, **options})
        scores = given.pop("scores")
        return rules._enforce(table, scores, {**self._options("enforce"), **given, **options})

    def _ask(self, command: str, X: Any, table: Any) -> tuple[Deciding, dict[str, Any]]:
        rules = self.rules_
        given = self._options(command) | _given(self._scores(X, table, own_first=True), rules)
        if command in ("eval", "certify") and self._witness is not None and self._is_own_fit():
            with contextlib.suppress(UsageError, UnmetError):  # These rules may not suit it.
                model = self._witness.with_rules(rules, allow_looser=True)
                return model, given | {"unseen": "missing"}
        return self.correction_ or rules, given

    def _measure(self, command: str, X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
        require_same_order(X, "y", y)
        labels = y if y is None else self._as_labels(plain_labels(y))
        return super()._measure(command, X, labels, options)

    def explain(self, X: Any, row: int, **options: Any) -> dict[str, Any]:
        """See `Model.explain`. Its `probability` is that of `predict_proba`."""
        report, rules = super().explain(X, row, **options), self.rules_
        if report.get("probability") is not None and not rules._first("cost"):
            shares = self._decide(*self._read(X), {"proba": True, **UNRECORDED}).probabilities()
            assert shares is not None
            report["probability"] = shares[row - 1, rules.labels.index(report["prediction"])].item()
        return report

    def _decisions(self, X: Any, table: Any, options: Mapping[str, Any]) -> dict[str, Any]:
        if not options.get("proba"):
            return super()._decisions(X, table, options)
        # The scores that give the probabilities leave out a threshold of the classifier's own.
        columns = super()._decisions(X, table, {**options, **UNRECORDED})
        return columns | super()._decisions(X, table, {**options, "proba": False})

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

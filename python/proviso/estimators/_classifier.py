"""Proviso's own learners as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from proviso._native import FilePath, Result
from proviso._one_row import Record, only_row
from proviso._tables import require_same_order
from proviso.errors import DataError, UsageError
from proviso.estimators._classes import Classes
from proviso.estimators._obeying import Obeying, distinct, plain_labels, unboxed
from proviso.estimators._tools import is_in_pipeline, require_outermost, require_own_labels
from proviso.model import Model, train
from proviso.rules import BAD_ROW, Rules, as_rules, compile, is_same, name_outcomes

WEIGHT_COLUMN = "proviso sample weight"


def _labels_only(values: Sequence[Any]) -> Rules:
    """Labels that are named after the classes, so that a saved model outputs those."""
    texts = [text if (text := str(x)).isprintable() and text else repr(x) for x in values]
    quoted = (text.replace("\\", "\\\\").replace('"', '\\"') for text in texts)
    declared = ", ".join(f'"{text}"' for text in quoted)
    return compile(text=f"labels proviso_label exact: {declared}", engine="interpret")


class Classifier(Obeying, commands=("train", "predict")):
    """Trains one of Proviso's learners through the rules. Parameters are the options of `train`.

    Rules find columns by name. An array's columns are `columns`, or else x0, x1 and so on. With no
    rules, the labels are those in `y`. After `fit`, `model_` is the `Model`.
    """

    # The parameter `rules` as it last was, and what follows from it.
    _latest: tuple[Any, Model, Classes] | None = None

    def __init__(
        self,
        rules: Rules | FilePath | None = None,
        learner: str = "logistic",
        *,
        columns: Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        self.rules, self.columns = rules, columns
        self._set_options({"learner": learner, **options})

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "Classifier":
        """With no `y`, the labels are in the table's label column."""
        X, table = self._read(X, fitting=True)
        rules = None if self.rules is None else as_rules(self.rules)
        y = self._read_y(rules, X, table, y)
        if rules is None:
            check_classification_targets(y := unboxed(y))
            values, positions = np.unique(y, return_inverse=True)
            if len(values) < 2:
                raise DataError("y has only one class, and a classifier needs two")
            seen, rules = values.tolist(), _labels_only(values.tolist())
            y = np.array(rules.labels, dtype=object)[positions]
        else:
            require_own_labels(rules, seen := distinct(y))
        options, weighed = self._options("train"), table
        if sample_weight is not None:
            require_same_order(X, "sample_weight", sample_weight)
            weighed = self._with_weights(table, sample_weight, options)
        model = train(rules, weighed, y, **options)
        self._remember_columns(X, table)
        self._seen, self._fitted_rules, self._trained = seen, self.rules, model
        self._latest = None
        self._follow()
        return self

    @staticmethod
    def _with_weights(table: Any, sample_weight: Any, options: dict[str, Any]) -> Any:
        weights = column_or_1d(sample_weight, dtype=np.float64)
        if options.get("weight") is not None:
            raise UsageError("give `weight` or `sample_weight`, not both")
        if len(weights) != len(table):
            raise DataError(f"sample_weight has {len(weights)} values, but X has {len(table)} rows")
        if not weights.any():
            raise DataError("every sample weight is zero")
        options["weight"] = WEIGHT_COLUMN
        return table.append_column(WEIGHT_COLUMN, [weights])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_trained")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _follow(self) -> tuple[Model, Classes]:
        """The model and the classes under the rules as they are now, which may be newer."""
        check_is_fitted(self)
        rules = self.rules
        if self._latest is None or not is_same(self._latest[0], rules):
            model = self._trained
            if (rules is None) != (self._fitted_rules is None):
                raise UsageError("rules were added or taken away since `fit`; call it again")
            if not is_same(rules, self._fitted_rules):
                model = model.with_rules(rules)
            classes = Classes(
                model.rules, self._seen, model.rules.labels if rules is None else None
            )
            self._latest = (rules, model, classes)
        return self._latest[1:]

    @property
    def model_(self) -> Model:
        return self._follow()[0]

    @property
    def rules_(self) -> Rules:
        return self.model_.rules

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share, in the order that `fit` saw them. A vector's columns split its."""
        importances = self.model_.record["importances"]
        if importances is None:
            raise AttributeError("only `trees`, `logistic` and `svm` have feature_importances_")
        names = self._names or []
        shares = np.zeros(len(names))
        for name, share in importances.items():
            declared = (x["name"] for x in self.rules_.info["inputs"] if x["column"] == name)
            found = self.rules_._match(names, next(declared, name))
            shares[found] += share / max(found.sum(), 1)
        return shares

    @property
    def _classes(self) -> Classes:
        return self._follow()[1]

    def _decide(self, X: Any, table: Any, options: Mapping[str, Any]) -> Result:
        return self.model_._predict(table, **{**self._options("predict"), **options})

    def _ask(self, command: str, X: Any, table: Any) -> tuple[Model, dict[str, Any]]:
        return self.model_, self._options(command)

    def predict(self, X: Any) -> NDArray[Any]:
        """Labels that obey the row and batch rules; else the fallback, or None."""
        if (row := only_row(X)) and not is_in_pipeline() and not self._predict_options():
            if self.rules is not None:
                require_outermost(type(self).__name__)
            if (answer := self.model_._short_cut.answer(*row)) is not None:
                return self._classes.of(np.array(answer))
        return super().predict(X)

    def predict_one(self, record: Record, **options: Any) -> Any:
        """See `Model.predict_one`."""
        outcome = self.model_._outcome_of(record, self._predict_options() | options)
        return self._classes.of(np.array([outcome])).tolist()[0]

    def _predict_options(self) -> dict[str, Any]:
        """Those that could change one row's label."""
        return {name: x for name, x in self._options("predict").items() if name != "threads"}

    def _outcomes_of(self, y: NDArray[Any]) -> NDArray[Any]:
        if self.rules is not None:
            return super()._outcomes_of(y)
        positions = {value: at for at, value in enumerate(self._seen)}
        return np.array([positions.get(value, BAD_ROW) for value in y.tolist()], np.int32)

    def _measure(self, command: str, X: Any, y: Any, options: dict[str, Any]) -> dict[str, Any]:
        require_same_order(X, "y", y)
        if self.rules is None and y is not None:
            positions = self._outcomes_of(y := plain_labels(y))
            if (positions < 0).any():
                raise DataError(f"y holds {y[np.argmin(positions)]!r}, which `fit` never saw")
            y = name_outcomes(positions, self.rules_.labels, None)
        return super()._measure(command, X, y, options)

    def export(self, path: FilePath, **options: Any) -> dict[str, Any]:
        """See `Model.export`."""
        return self.model_.export(path, **self._options("export") | options)

    def save(self, path: FilePath) -> None:
        """Writes a .pvm file that the command reads."""
        self.model_.save(path)

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted it holds its rules, and not the path that they came from."""
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__() and self.rules is not None:
            own = self._trained.rules
            rules = own if is_same(self.rules, self._fitted_rules) else as_rules(self.rules)
            state |= {"rules": rules, "_fitted_rules": own}
        return state | {"_latest": None}

    def _migrate(self, state: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in state.items() if name.strip("_") == name}
        names, columns = state.get("feature_names_in_"), state["columns"]
        unnamed = (
            [f"x{at}" for at in range(state["n_features_in_"])] if columns is None else columns
        )
        return kept | {
            "_names": list(unnamed if names is None else names),
            "_named": names is not None,
            "_seen": state["_values"].tolist(),
            "_fitted_rules": state["rules"],
            "_trained": state["model_"],
        }

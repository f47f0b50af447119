"""The objective that Proviso's own learners follow, for a model that is trained elsewhere."""

import ctypes
from ctypes import byref, c_double, c_size_t
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proviso._calls import keywords, run_quietly, tell
from proviso._columns import is_a
from proviso._deciding import as_matrix
from proviso._native import FilePath, Handle, call, result_of
from proviso._tables import Table, open_data
from proviso.errors import DataError, UsageError
from proviso.rules import Rules, as_rules

# Of a full step of the multipliers, after each round of trees.
ROUND_RATE = 0.25


class Value(ctypes.Structure):
    _fields_ = [("loss", c_double), ("penalty", c_double)]


def _sized(scores: NDArray[np.float64]) -> tuple[Any, ...]:
    return scores.ctypes, *map(c_size_t, scores.shape)


class Goal:
    """What `Objective` and `torch.Loss` share: the calls of <proviso/objective.h>."""

    def __init__(
        self,
        rules: Rules | FilePath,
        data: Table,
        y: Any = None,
        *,
        validation: Table | tuple[Table, Any] = None,
        **options: Any,
    ) -> None:
        self.rules = as_rules(rules, options)
        taken = {*keywords("mask"), "weight", "verifier", "expect_on"} - {"output"}
        for name in options.keys() - taken:
            raise UsageError(f"`{type(self).__name__}` takes no `{name}`")
        if isinstance(validation, tuple):
            validation = self.rules._labelled(*validation)
        self._data = open_data(self.rules._labelled(data, y))
        self._options = {**options, "validation": validation}
        report = tell(self._start())
        self.report: dict[str, Any] = report.report()
        self._recorded = report.array("labels", np.int32)
        # A row with no label has no gradient, but XGBoost and LightGBM want a class for it.
        self.y: NDArray[np.int64] = self._recorded.clip(0).astype(np.int64)

    def _start(self) -> Any:
        self._handle = Handle("objective", self.rules._handle, self._data)
        self.expectations: list[dict[str, Any]] = []
        arguments = (self.rules._handle, self._data)
        return run_quietly(
            "train", "pv_objective_new", *arguments, options=self._options, out=self._handle
        )

    def _step(self, scores: NDArray[np.float64], rate: float) -> bool:
        result = result_of("pv_objective_step", self._handle, *_sized(scores), c_double(rate))
        self.expectations = result.report()["expectations"]
        return result.met

    def _validate(self, scores: NDArray[np.float64]) -> float:
        loss = c_double()
        call("pv_objective_validate", self._handle, *_sized(scores), byref(loss))
        return loss.value

    def __deepcopy__(self, memo: object) -> "Goal":
        return self  # LightGBM copies its parameters, and the caller reads the verdicts here.

    def __reduce__(self) -> Any:
        raise UsageError(f"`{type(self).__name__}` holds the training rows, and cannot be pickled")


class Objective(Goal):
    """A custom objective for XGBoost or LightGBM, whose rows must be those of `data`, in order.

    The trees learn only among the allowed labels, skip rows whose recorded label is forbidden, and
    are steered to meet the `expect` rules. `expectations` has the verdicts at the start of the last
    round. `validation` is a table with the label column, or a pair of a table and its labels.
    """

    _rows: Any = None  # the DMatrix or Dataset that is being trained on
    _latest: NDArray[np.float64] | None = None

    @property
    def xgboost_params(self) -> dict[str, Any]:
        """Add your own. Small steps let the multipliers keep up with the trees."""
        count = len(self.rules.labels)
        link: dict[str, Any] = {"objective": "binary:logistic"}
        if count != 2:
            link = {"objective": "multi:softprob", "num_class": count}
        return {**link, "base_score": 0.5, "eta": 0.1, "disable_default_eval_metric": True}

    @property
    def lightgbm_params(self) -> dict[str, Any]:
        """Add your own."""
        count = len(self.rules.labels)
        return {"objective": self, "num_class": 1 if count == 2 else count, "metric": "None"}

    def __call__(self, margins: NDArray[Any], rows: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        """The gradient and the Hessian's diagonal, for the next round."""
        scores = self._scores(margins)
        is_untrained = bool((margins == margins.flat[0]).all())
        if rows is not self._rows or is_untrained:
            self._begin(rows, len(scores))
        elif self.report["validation_rows"] and not self._validated:
            raise UsageError(
                "the objective gets no scores for its validation rows; give those rows in "
                "`evals` with `custom_metric=goal.metric`, or in `valid_sets` with "
                "`feval=goal.metric`"
            )
        self._step(scores, 0 if is_untrained else ROUND_RATE)
        gradient, hessian = np.empty((2, *scores.shape))
        outputs = (byref(Value()), gradient.ctypes, hessian.ctypes)
        call("pv_objective_evaluate", self._handle, *_sized(scores), *outputs)
        if np.ndim(margins) == 1:  # The bound is twice the diagonal, as both libraries' own is.
            return gradient[:, 1], hessian[:, 1] / 2
        return gradient, hessian

    def metric(self, margins: NDArray[Any], rows: Any) -> tuple[Any, ...]:
        """The mean loss of the training or the validation rows. It keeps `expectations` current."""
        scores = self._scores(margins)
        if rows is self._rows:
            self._latest, value = scores, Value()
            call("pv_objective_evaluate", self._handle, *_sized(scores), byref(value), None, None)
            loss = value.loss / max(self.report["rows_labelled"], 1)
        else:
            loss, self._validated = self._validate(scores), True
        if self._latest is not None:
            self._step(self._latest, 0)
        is_lightgbm = is_a(rows, "lightgbm", "Dataset")
        return ("loss", loss, False) if is_lightgbm else ("loss", loss)

    def _step(self, scores: NDArray[np.float64], rate: float) -> bool:
        self._latest = scores
        return super()._step(scores, rate)

    def _scores(self, margins: NDArray[Any]) -> NDArray[np.float64]:
        """With two labels, trees give one margin: the second's against the first."""
        if np.ndim(margins) == 2:
            return as_matrix(margins).copy()  # The library writes the next round's over them.
        if len(self.rules.labels) != 2:
            raise UsageError(
                f"there are {len(self.rules.labels)} labels, and one score a row; start from "
                "`xgboost_params` or `lightgbm_params`"
            )
        return np.column_stack([np.zeros(len(margins)), margins])

    def _begin(self, rows: Any, count: int) -> None:
        """Each run of training starts with fresh multipliers."""
        if count != len(self.y):
            raise DataError(
                f"the trees are given {count} rows, and the objective has {len(self.y)}; make an "
                "objective for each set of training rows"
            )
        given, recorded = rows.get_label(), self._recorded >= 0
        if given is not None and len(given) and (wrong := recorded & (given != self.y)).any():
            raise DataError(
                f"row {wrong.argmax() + 1} has another label than the objective's; give the rows "
                "in the data's order, with `goal.y` as their labels"
            )
        if (weights := rows.get_weight()) is not None and len(weights):
            raise UsageError("the rows' own weights would be ignored; name a column with `weight=`")
        is_lightgbm = is_a(rows, "lightgbm", "Dataset")
        names = rows.get_feature_name() if is_lightgbm else rows.feature_names
        if hidden := self.rules._hidden_among(names or []):
            raise UsageError(f"the trees must not see `{hidden[0]}`; leave that column out")
        if self._rows is not None:
            self._start()
        self._rows, self._validated = rows, False

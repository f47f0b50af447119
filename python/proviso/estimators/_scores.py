"""Gets scores, in the rules' order, from a fitted classifier or a Booster."""

import itertools
import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv

from proviso._calls import warn
from proviso._columns import is_a
from proviso._tables import is_pandas
from proviso.errors import DataError, UsageError
from proviso.rules import Rules

FOLDS = 5
# Keeps a batch solvable where only labels of probability 0 would obey.
LEAST_PROBABILITY = 1e-300
# The most by which a classifier's own label leads where it does not have the best score.
OWN_LABELS_LEAD = 1e-6
# Parts of the names of XGBoost's and LightGBM's objectives. LightGBM calls ours custom or none.
_CLASSIFYING = ("binary", "multi", "softmax", "ova", "ovr", "logistic", "entropy", "custom", "none")


def is_booster(estimator: Any) -> bool:
    return is_a(estimator, "xgboost", "Booster") or is_a(estimator, "lightgbm", "Booster")


class _Boosted:
    """Makes a Booster look like a fitted classifier whose classes are numbered."""

    def __init__(self, booster: Any) -> None:
        self._booster, self._is_lightgbm = booster, is_a(booster, "lightgbm", "Booster")
        if self._is_lightgbm:
            count, names = booster.num_model_per_iteration(), booster.feature_name()
            self.n_features_in_ = booster.num_feature()
            self._objective = booster.params.get("objective")
        else:
            learner = json.loads(booster.save_config())["learner"]
            count, names = int(learner["learner_model_param"]["num_class"]), booster.feature_names
            self.n_features_in_ = booster.num_features()
            self._objective = learner["objective"]["name"]
        self.classes_, self.feature_names_in_ = np.arange(max(count, 2)), names or ()
        if not any(word in str(self._objective) for word in _CLASSIFYING):
            raise UsageError(f"the Booster is no classifier: its objective is {self._objective}")

    def predict_proba(self, features: Any) -> NDArray[np.float64]:
        if features.shape[1] != self.n_features_in_:
            raise DataError(
                f"the Booster reads {self.n_features_in_} columns with no names, and the data has "
                f"{features.shape[1]} that are not hidden; train it on named columns"
            )
        if is_a(features, "polars", "DataFrame"):
            features = features.to_arrow()
        if is_pandas(features) and self._knows_categories():
            texts = [name for name, kind in features.dtypes.items() if kind.kind in "OU"]
            features = features.astype(dict.fromkeys(texts, "category"))
        if self._is_lightgbm:
            given = np.asarray(self._booster.predict(features), np.float64)
            if self._objective not in ("custom", "none"):
                return np.column_stack([1 - given, given]) if given.ndim == 1 else given
        else:
            rows = sys.modules["xgboost"].DMatrix(features, enable_categorical=True)
            given = np.asarray(self._booster.predict(rows, output_margin=True), np.float64)
        margins = np.column_stack([np.zeros(len(given)), given]) if given.ndim == 1 else given
        return np.exp(margins - np.logaddexp.reduce(margins, axis=1, keepdims=True))

    def _knows_categories(self) -> bool:
        """Whether it stores their names, and so does not go by the codes of the frame at hand."""
        if self._is_lightgbm:
            return bool(self._booster.pandas_categorical)
        booster = self._booster
        return hasattr(booster, "get_categories") and not booster.get_categories().empty()


def as_classifier(estimator: Any) -> Any:
    return _Boosted(estimator) if is_booster(estimator) else estimator


def innermost(estimator: Any) -> Any:
    """The classifier inside pipelines, searches and other wrappers."""
    if hasattr(estimator, "steps"):
        return innermost(estimator.steps[-1][1])
    inner = getattr(estimator, "best_estimator_", getattr(estimator, "estimator", None))
    return estimator if inner is None else innermost(inner)


def _from_pairs(margins: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """One score a class from one a pair: its votes, with its total margin to break ties."""
    votes, totals = np.zeros((2, len(margins), count))
    for pair, margin in zip(itertools.combinations(range(count), 2), margins.T, strict=True):
        votes[:, pair] += np.column_stack([margin >= 0, margin < 0])
        totals[:, pair] += np.column_stack([margin, -margin])
    return votes + totals / (3 * (1 + np.abs(totals)))


def _logits(fitted: Any, features: Any) -> NDArray[np.float64]:
    """Rows by the classifier's own classes."""
    count = len(fitted.classes_)
    if hasattr(fitted, "predict_proba"):
        shares = np.asarray(fitted.predict_proba(features), np.float64)
        scores = np.log(np.maximum(shares, LEAST_PROBABILITY))
    elif hasattr(fitted, "decision_function"):
        scores = np.asarray(fitted.decision_function(features), np.float64)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        elif getattr(innermost(fitted), "decision_function_shape", None) == "ovo":
            scores = _from_pairs(scores, count)
    else:
        scores = np.equal.outer(np.ravel(fitted.predict(features)), fitted.classes_).astype(float)
    if scores.ndim != 2 or scores.shape[1] != count:
        raise UsageError(f"the classifier has {count} classes, but scores of shape {scores.shape}")
    return scores


def _put_first(scores: NDArray[np.float64], own: NDArray[Any]) -> bool:
    """Lifts each row's own label just past the best score, as when a threshold chose it.

    The further behind it was, the less it leads, so a batch rule moves those rows first. Returns
    whether any was behind by more than rounding.
    """
    rows = np.flatnonzero((own >= 0) & (own != scores.argmax(axis=1)))
    best, behind = scores[rows].max(axis=1), scores[rows, own[rows]]
    lifted = best + OWN_LABELS_LEAD / (1 + best - behind)
    scores[rows, own[rows]] = np.maximum(lifted, np.nextafter(best, np.inf))
    return bool((best - behind > OWN_LABELS_LEAD).any())


def truth_scores(
    fitted: Any, features: Any, rules: Rules, classes: list[Any], table: Any, own_first: bool
) -> NDArray[np.float64]:
    """Logits, rows by `rules.truths`. `classes` says which of those each of the classifier's is.

    With `own_first`, the classifier's own label has the best score, unless costs are to decide.
    That bends its probabilities, so it is refused under a limit on those. `table` has the columns
    that the rules read.
    """
    try:
        positions = rules._read_labels(classes)
    except DataError as error:
        raise DataError(
            f"the classifier's classes are {classes}; say which label each is with "
            f"`classes=[...]` ({error})"
        ) from None
    if (cost := rules._first("cost")) and not hasattr(fitted, "predict_proba"):
        raise UsageError(
            f"rule `{cost}` has a `cost`, which needs probabilities, and the classifier has no "
            "`predict_proba`; put it in a `CalibratedClassifierCV`"
        )
    given = _logits(fitted, features)
    scores = np.full((len(given), len(rules.truths)), -np.inf)
    with np.errstate(invalid="ignore"):  # A NaN makes its row bad, which the rules will say.
        for position, column in zip(positions, given.T, strict=True):
            if position >= 0:  # Two classes may spell one label.
                scores[:, position] = np.logaddexp(scores[:, position], column)
        if own_first and not isinstance(fitted, _Boosted):
            own = np.equal.outer(np.ravel(fitted.predict(features)), fitted.classes_)
            first = np.where(own.any(axis=1), positions[own.argmax(axis=1)], -1)
            differs = _put_first(scores.copy() if cost else scores, first)
            if differs and cost:
                warn(f"the `cost` in rule `{cost}` decides, in place of the classifier's threshold")
            elif differs and (rule := rules._reading_scores(table)):
                raise UsageError(
                    f"rule `{rule}` reads probabilities, and the classifier's labels are not its "
                    "likeliest, as with a moved threshold; wrap the classifier without that, and "
                    "say what is at stake with `cost`"
                )
    return scores


def splits(
    cv: Any, features: Any, y: NDArray[Any], groups: Any, seed: int | None
) -> list[tuple[Any, Any]]:
    """Rows to fit and rows to score, such that each row is scored once, by a fit without it."""
    codes = np.unique(y.astype(str), return_inverse=True)[1]
    if isinstance(cv, int):
        kind = StratifiedKFold if np.bincount(codes).min() >= cv else KFold
        kind = kind if groups is None else GroupKFold
        cv = kind(cv, shuffle=True, random_state=(seed or 0) % 2**32)
    if groups is not None and "Group" not in type(cv).__name__:
        raise UsageError("this `cv` would split the `groups`; give a number, or a `GroupKFold`")
    found = list(check_cv(cv).split(features, codes, groups))
    scored = np.sort(np.concatenate([unseen for _, unseen in found]))
    if not np.array_equal(scored, np.arange(len(y))) or any(np.isin(*x).any() for x in found):
        raise UsageError(
            "`cv` must score each row once, by a fit that does not see it; for rows in time, fit "
            "the classifier on the earlier ones, and give it frozen to `Verified` with the later"
        )
    return found

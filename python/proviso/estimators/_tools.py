"""Refuses scikit-learn's tools where they would undo the rules of an estimator inside them."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from proviso._callers import callers
from proviso._native import Result
from proviso._tables import Table, is_table
from proviso.errors import DataError, UsageError
from proviso.rules import Rules

# Their estimators make outputs of their own from those of the estimators that they hold.
_REMAKING = {
    "sklearn.calibration": "calibration",
    "sklearn.ensemble": "an ensemble",
    "sklearn.model_selection._classification_threshold": "a moved threshold",
    "sklearn.multiclass": "a one-against-others scheme",
}


def require_outermost(name: str) -> None:
    for module, _ in callers():
        for tool, what in _REMAKING.items():
            if module.startswith(tool):
                raise UsageError(
                    f"`{name}` is inside {what}, which could output a label that the rules forbid; "
                    "put the rules outermost, as in `Verified(VotingClassifier(...), rules)`"
                )


def require_own_labels(rules: Rules, seen: Sequence[Any]) -> None:
    """To predict probabilities, `cross_val_predict` numbers the classes from 0 in sorted order."""
    renumbered = any(
        module == "sklearn.model_selection._validation"
        and frame.f_locals.get("method", "predict") != "predict"
        for module, frame in callers()
    )
    numbers = {str(at) for at in range(len(rules.labels))}
    if renumbered and (set(rules.labels) != numbers or len(seen) != len(numbers)):
        raise UsageError(
            "`cross_val_predict` renumbers y for this `method`, so the rules would bind the wrong "
            'classes; use method="predict", or call `fit` and `predict_proba` on each split'
        )


def _rows_before_pipeline(names: list[str]) -> Table:
    """What the outermost `Pipeline` that is calling was given, if its columns can be named."""
    given = [
        frame.f_locals
        for module, frame in callers()
        if module in ("sklearn.pipeline", "imblearn.pipeline")
        and {"self", "X"} <= frame.f_locals.keys()
    ]
    if not given:
        return None
    pipeline, rows = given[-1]["self"], given[-1]["X"]
    if is_table(rows):
        return rows
    # An array's columns have the same names if the steps leave each in its place.
    with contextlib.suppress(AttributeError, IndexError, TypeError, ValueError):
        if list(pipeline[:-1].get_feature_names_out(names)) == names:
            return dict(zip(names, np.asarray(rows).T, strict=True))
    return None


def require_raw_rows(rules: Rules, table: Any, decided: Result, options: Mapping[str, Any]) -> None:
    """Judges the outputs on the rows as they were before a pipeline's earlier steps.

    Rows that the rules cannot read there are ones that the steps complete, and are not judged.
    `options` are those of `verify`.
    """
    raw = _rows_before_pipeline(table.column_names)
    if raw is None:
        return
    options = {**options, "bad_rows": "skip"}
    reading = {**options, "batch_size": None}
    try:
        result = rules._mask(raw, reading)
    except DataError:
        return
    if result.rows != len(table):
        return
    before, after = rules._allowed(result), rules._allowed(rules._mask(table, reading))
    changed = (after & ~before).any(axis=1)
    if result.report()["rows_bad"]:
        changed &= before.any(axis=1)

    def breaches(rows: Table) -> int:
        """Rows that are `fixed` may break a rule on the changed rows too."""
        return int(
            rules._verify(rows, decided.array("labels", np.int32), options).report()["breaches"]
        )

    if changed.any() or (rules._has("batch") and breaches(raw) > breaches(table)):
        where = f"row {np.argmax(changed) + 1}" if changed.any() else "the batch"
        raise UsageError(
            f"the pipeline's earlier steps change what the rules read, so on {where} they allow "
            "what they forbid on the raw rows; put the rules outermost, as in "
            "`Verified(make_pipeline(...), rules)`, or pass their inputs through unchanged"
        )

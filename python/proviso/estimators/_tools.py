"""Refuses scikit-learn's tools where they would undo the rules of an estimator inside them."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from proviso._callers import callers
from proviso._columns import in_one_piece, to_column
from proviso._tables import columns_of, is_table
from proviso.errors import UsageError
from proviso.rules import Rules

# Their estimators make outputs of their own from those of the estimators that they hold.
_REMAKING = {
    "sklearn.calibration": "calibration",
    "sklearn.ensemble": "an ensemble",
    "sklearn.model_selection._classification_threshold": "a moved threshold",
    "sklearn.multiclass": "a one-against-others scheme",
}
_PIPELINES = ("sklearn.pipeline", "imblearn.pipeline")
# They predict only to measure the estimator.
_SCORING = ("sklearn.inspection", "sklearn.metrics", "sklearn.model_selection._validation")
_PREDICTING = ("predict", "predict_proba", "score")


def require_outermost(name: str) -> None:
    for module, _ in callers():
        for tool, what in _REMAKING.items():
            if module.startswith(tool):
                raise UsageError(
                    f"`{name}` is inside {what}, which could output a label that the rules forbid; "
                    "put the rules outermost, as in `Verified(VotingClassifier(...), rules)`"
                )


def is_in_pipeline() -> bool:
    return any(module in _PIPELINES for module, _ in callers())


def is_being_scored() -> bool:
    return any(module.startswith(_SCORING) for module, _ in callers())


def require_own_labels(rules: Rules, seen: Sequence[Any]) -> None:
    """To predict probabilities, `cross_val_predict` numbers the classes from 0 in sorted order."""
    renumbered = any(
        module == "sklearn.model_selection._validation"
        and frame.f_locals.get("method", "predict") != "predict"
        for module, frame in callers()
    )
    numbers = {str(at) for at in range(len(rules.truths))}
    if renumbered and (set(rules.truths) != numbers or len(seen) != len(numbers)):
        raise UsageError(
            "`cross_val_predict` renumbers y for this `method`, so the rules would bind the wrong "
            'classes; use method="predict", or call `fit` and `predict_proba` on each split'
        )


def _spelt(column: Any) -> Any:
    """So that 3 equals 3.0, and a float32 equals no double that it was widened to."""
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.int8())
    try:
        texts = column.cast(pa.large_string())
    except pa.ArrowException:  # lists, and mixed cells
        return column.to_pylist()
    return pc.if_else(column.is_null(nan_is_null=True), None, texts).to_pylist()


def _changed_input(rules: Rules, raw: Any, table: Any) -> str | None:
    """The first column that the rules read in the table, and that the raw rows do not have so."""
    names = table.column_names
    read = np.zeros(len(names), np.bool_)
    for each in rules.info["inputs"]:
        read |= rules._match(names, each["name"])
    before = _by_name(raw, names)
    for name in itertools.compress(names, read):
        if name not in before:
            return name
        old, new = to_column(name, before[name]), table.column(names.index(name))
        if len(old) != len(new) or not (_is_same(old, new) or _spelt(old) == _spelt(new)):
            return name
    return None


def _is_same(old: Any, new: Any) -> bool:
    return old.type == new.type and in_one_piece(old).equals(in_one_piece(new))


def _by_name(rows: Any, names: list[str]) -> dict[str, Any]:
    """Columns that have none of these names are taken to have them in order."""
    if is_table(rows):
        named = columns_of(rows)
    else:
        array = np.asarray(rows, object if isinstance(rows, list) else None)
        named = [("", column) for column in array.T] if array.ndim == 2 else []
    if len(named) == len(names) and not dict(named).keys() & set(names):
        return {name: column for name, (_, column) in zip(names, named, strict=True)}
    return dict(named)


def require_raw_inputs(rules: Rules, table: Any) -> None:
    """The steps of a `Pipeline` that is predicting must leave the rules' inputs as they are."""
    for module, frame in callers() if rules.info["inputs"] else ():
        if module not in _PIPELINES or frame.f_code.co_name not in _PREDICTING:
            continue
        pipeline, raw = frame.f_locals["self"], frame.f_locals["X"]
        changed = _changed_input(rules, raw, table)
        # Filling gaps in place leaves nothing for a second run to change.
        for name, value in pipeline[:-1].get_params().items() if len(pipeline) > 1 else ():
            if name.endswith("__copy") and value is False:
                raise UsageError(
                    f"`{name}=False` may change the rules' inputs unseen; make it True"
                )
        if changed is None and len(pipeline) > 1:
            # A step that works in place has changed the raw rows too, and will change a copy.
            pipeline[:-1].transform(tried := copy.deepcopy(raw))
            changed = _changed_input(rules, tried, table)
        if changed is not None:
            raise UsageError(
                f"the pipeline's earlier steps make or change `{changed}`, and the rules must read "
                "it raw; put the rules outermost, as in `Verified(make_pipeline(...), rules)`, or "
                "give the pipeline that column and pass it through unchanged"
            )

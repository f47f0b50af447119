"""What `Rules` and `Model` share: explaining, measuring and certifying decisions.

A model has scores of its own. Rules alone take another model's as `scores=`, and so does a model
that was trained with that keyword.
"""

import ctypes
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from proviso._calls import run
from proviso._columns import is_a
from proviso._native import Handle, Result
from proviso._tables import Table, is_path, is_table, open_data, require_same_order
from proviso.errors import DataError, UsageError

if TYPE_CHECKING:
    from proviso.rules import Rules


def as_matrix(scores: Any) -> NDArray[np.float64]:
    try:
        is_tensor = is_a(scores, "torch", "Tensor")
        array = np.asanyarray(scores.detach().cpu().double() if is_tensor else scores)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"they are {array.dtype}")
        matrix = np.ascontiguousarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise DataError(f"scores must be numbers, rows by labels: {error}") from None
    if matrix.ndim != 2:
        raise DataError(f"scores must be rows by labels, not of shape {matrix.shape}")
    return matrix


def with_scores(data: Table, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The library takes the option `scores` as a table, where the caller may give an array."""
    require_same_order(data, "the scores", scores := options.get("scores"))
    if scores is None or is_path(scores) or is_table(scores):
        return options
    return {**options, "scores": {"scores": as_matrix(scores)}}


def for_tables(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """For `decide`, which says why unless it is asked for other columns."""
    if options.get("output") is not None:
        raise UsageError("`output` is for the command's files, and this call gives a table")
    asks = any(options.get(name) is not None for name in ("why", "proba", "reasons", "keep"))
    return options if asks else {**options, "why": True}


class Deciding:
    _predictor: Handle
    _allowed: Mapping[str, Any] = {}  # options that lift a refusal, for every call

    @property
    def _obeyed(self) -> "Rules":
        raise NotImplementedError

    def explain(self, data: Table, row: int, **options: Any) -> dict[str, Any]:
        """What was forbidden on a row, and what came out. Rows count from 1, as in messages."""
        number = ctypes.c_uint64(max(row, 0))
        return self._run("explain", data, options, open_data(data), number).report()

    def eval(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso eval --json`."""
        return self._run("eval", data, options, open_data(self._obeyed._labelled(data, y))).report()

    def certify(self, data: Table, y: Any = None, **options: Any) -> dict[str, Any]:
        """As `proviso certify --json`, on held-out rows. `report` is where to write the page."""
        labelled = open_data(self._obeyed._labelled(data, y))
        return self._run("certify", data, options, labelled).report()

    def audit(self, data: Table, *, against: Any = None, **options: Any) -> dict[str, Any]:
        """See `proviso.audit`."""
        from proviso.rules import as_rules

        trusted = None if against is None else as_rules(against)
        result = self._run("audit", data, options, trusted and trusted._handle, open_data(data))
        if trusted or options.get("output") is not None:
            return result.report()
        return {**result.report(), "csv": result.content().decode()}

    def _predict(self, data: Table, **options: Any) -> Result:
        return self._run("predict", data, options, open_data(data))

    def _run(
        self, command: str, data: Table, options: Mapping[str, Any], *arguments: Any
    ) -> Result:
        given = {**self._allowed, **with_scores(data, options)}
        return run(command, f"pv_predictor_{command}", self._predictor, *arguments, options=given)

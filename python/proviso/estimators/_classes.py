"""The rules' labels as the caller writes them, such as 3 or True where the rules say 3 or yes."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proviso.rules import BAD_ROW, NO_LABEL, Rules, name_outcomes


def _array(values: Sequence[Any]) -> NDArray[Any]:
    """Of numbers or bools if all are of one type. NumPy would turn a mixture into text."""
    alike = len(set(map(type, values))) == 1 and isinstance(values[0], int | float | np.number)
    if alike and (array := np.array(values)).tolist() == list(values):
        return array
    return np.fromiter(values, object, len(values))


def _candidates(rules: Rules, example: Any) -> Iterator[Any]:
    """Values of the example's type that might stand for a label. The rules say which do."""
    kind: Any = type(example)
    if kind is bool:
        yield from (False, True)
        return
    parse = kind.fromisoformat if isinstance(example, datetime.date) else kind
    for text in ("0", "1", *rules.truths):
        with contextlib.suppress(ValueError, TypeError, ArithmeticError):
            yield parse(text)


class Classes:
    """`values` is in the order of `rules.truths`. `sorted` is as scikit-learn's scorers expect."""

    def __init__(
        self, rules: Rules, seen: Sequence[Any], meaning: Sequence[Any] | None = None
    ) -> None:
        """A label that no value in `seen` stands for takes their type if it can, or is text.

        `meaning` says which label each value is, whatever the value looks like.
        """
        self.rules = rules
        seen = [each.item() if isinstance(each, np.bool_ | np.integer) else each for each in seen]
        found = self._find(seen, meaning)
        self.fallback = found.pop(NO_LABEL, rules.fallback)
        types, example = set(map(type, found.values())), next(iter(found.values()), None)
        is_patchy = meaning is None and len(found) < len(rules.truths)
        if is_patchy and len(types) == 1 and not isinstance(example, str):
            found = self._find(list(_candidates(rules, example))) | found
        self.values = _array([found.get(at, label) for at, label in enumerate(rules.truths)])
        try:
            self.order = np.argsort(self.values)
        except TypeError:
            self.order = np.argsort(self.values.astype(str))
        self.sorted = self.values[self.order]
        # Under `truth` the caller's values are the truth's, and the labels stay text.
        self.outputs = self.values if rules.truths == rules.labels else _array(rules.labels)

    def _find(self, values: list[Any], meaning: Sequence[Any] | None = None) -> dict[int, Any]:
        """The first value that the rules read as each label, and as the fallback."""
        positions = self.rules._read_labels(list(meaning or values), bad_rows="skip").tolist()
        return {at: x for at, x in zip(positions[::-1], values[::-1], strict=True) if at != BAD_ROW}

    def of(self, outcomes: NDArray[np.int32]) -> NDArray[Any]:
        if (outcomes >= 0).all():
            return self.outputs[outcomes]
        named = name_outcomes(outcomes, self.outputs.tolist(), self.fallback)
        return named if self.outputs.dtype == object else _array(named.tolist())

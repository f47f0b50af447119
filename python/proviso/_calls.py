"""Makes a call as a command would: keywords become options, and remarks become warnings."""

import functools
import json
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proviso._callers import users_stack_level
from proviso._library import lib
from proviso._native import Handle, Result, c_string, call, result_of
from proviso._tables import index_advice, is_path, open_data
from proviso.errors import DataError, ProvisoNote, ProvisoWarning, UsageError

FOR_PYTHON = 1  # a pv_audience


@functools.cache
def keywords(command: str | None) -> dict[str, dict[str, Any]]:
    """The library's table of the options that a command takes, by their names in Python."""
    rows = result_of("pv_options_describe", Options(command, {})).report()["options"]
    return {row["name"].replace("-", "_"): row for row in rows}


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _is_one(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or not np.iterable(value)


def _setting(value: Any) -> str:
    """A param's value, as a rule file writes it."""
    if _is_one(value):
        return _word(value)
    items = (json.dumps(x, ensure_ascii=False) if isinstance(x, str) else _word(x) for x in value)
    return f"{{{', '.join(items)}}}"


def _words(value: Any, kind: str | None) -> list[str]:
    """Each is one call of pv_options_set."""
    if _is_one(value):
        return [_word(value)]
    if isinstance(value, Mapping):
        spell = _setting if kind == "texts" else lambda item: _words(item, None)[0]
        return [f"{key}={spell(item)}" for key, item in value.items() if item is not None]
    items = [_word(item) for item in value]
    return items if kind in ("names", "texts") else [",".join(items)]


class Options(Handle):
    """Refuses a keyword that the command does not take. None leaves one at its default."""

    def __init__(self, command: str | None, given: Mapping[str, Any]) -> None:
        super().__init__("options")
        call("pv_options_new_for", command and c_string(command), FOR_PYTHON, self.out)
        for name, value in given.items():
            if value is None:
                continue
            kind = keywords(command).get(name, {}).get("type")
            if kind == "data" and not is_path(value):
                self.borrowed.append(data := open_data(value))
                call("pv_options_set_data", self, c_string(name), data)
                continue
            words = _words(value, kind)
            if not words and name in ("features", "classes"):  # It would mean the default.
                raise UsageError(f"`{name}` is empty; name some, or leave it out")
            for word in words:
                call("pv_options_set", self, c_string(name), c_string(word))

    def run(self, work: Callable[[], None]) -> None:
        """Python sees Ctrl-C only on its main thread and outside C, so C runs on another."""
        if threading.current_thread() is not threading.main_thread():
            return work()
        failures: list[BaseException] = []
        done = threading.Event()

        def guarded() -> None:
            try:
                work()
            except BaseException as failure:
                failures.append(failure)
            done.set()

        threading.Thread(target=guarded, daemon=True).start()
        try:
            while not done.wait(0.1):
                pass
        except BaseException:
            lib.pv_options_cancel(self)
            done.wait(2)
            raise
        if failures:
            raise failures[0]


def warn(message: str, level: str = "warning") -> None:
    category = ProvisoNote if level == "note" else ProvisoWarning
    warnings.warn(message, category, stacklevel=users_stack_level())


def tell_remarks(remarks: Iterable[Mapping[str, str]]) -> None:
    for remark in remarks:
        warn(remark["message"], remark["level"])


def tell(result: Result) -> Result:
    tell_remarks(result.report()["remarks"])
    return result


# These shape the rules, which are settled by the time of a call.
_SETTLED = {"set": "`proviso.compile(..., set=...)`", "rules": "`model.with_rules(...)`"}


def refuse_settled(options: Mapping[str, Any]) -> None:
    for name, instead in _SETTLED.items():
        if options.get(name) is not None:
            raise UsageError(f"these rules are compiled already, so for `{name}` use {instead}")


def run_quietly(
    command: str | None,
    function: str,
    *arguments: Any,
    options: Mapping[str, Any],
    out: Handle | None = None,
) -> Result:
    """Calls a function that ends with options, perhaps `out`, and a result."""
    refuse_settled(options)
    given, result = Options(command, options), Result()
    outs = (result,) if out is None else (out, result)
    try:
        given.run(lambda: call(function, *arguments, given, *(each.out for each in outs)))
    except DataError as error:
        error.args = (str(error) + index_advice(arguments, str(error)),)
        raise
    return result


def run(command: str | None, function: str, *arguments: Any, **named: Any) -> Result:
    return tell(run_quietly(command, function, *arguments, **named))


# These shape a file of rows.
FOR_FILES = ("output", "keep", "why", "proba", "reasons", "against")
# For a call whose labels are not given out, and so must use up no limit.
UNRECORDED = {"ledger": None, "id": None}


def for_arrays(options: Mapping[str, Any]) -> Mapping[str, Any]:
    for name in FOR_FILES:
        if options.get(name):
            raise UsageError(
                f"`{name}` is for a table of outputs, and this call gives an array; see `decide`"
            )
    return options


class Outputs(np.ndarray[Any, Any]):
    """An array with its call's `report`, as the command prints it with --json, and `remarks`."""

    _make_report: Callable[[], dict[str, Any]]

    @classmethod
    def of(cls, array: NDArray[Any], result: Result) -> "Outputs":
        outputs = array.view(cls)
        outputs.report = result.report()
        return outputs

    @classmethod
    def reported_later(cls, array: NDArray[Any], report: Callable[[], dict[str, Any]]) -> "Outputs":
        outputs = array.view(cls)
        outputs._make_report = report
        return outputs

    @functools.cached_property
    def report(self) -> dict[str, Any]:
        return self._make_report()

    @property
    def remarks(self) -> list[dict[str, str]]:
        return list(self.report["remarks"])

    # Whatever is made from it is a plain array, which the report would not describe.
    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

"""What Proviso raises and warns."""

from typing import Any


class ProvisoError(Exception):
    """The message names the file, the place and the cause."""


class RulesError(ProvisoError, ValueError):
    """Mistakes in a rule file. Each diagnostic has `level`, `message`, `file`, `line`, `column`."""

    def __init__(self, message: str, diagnostics: list[dict[str, Any]] | None = None) -> None:
        super().__init__(message)
        self.diagnostics = diagnostics or []


class DataError(ProvisoError, ValueError):
    """Data that cannot be read, or a bad row."""


class FormatError(ProvisoError, ValueError):
    """A damaged model or shared object, or one from a newer release."""


class UsageError(ProvisoError, ValueError):
    """Arguments or options that make no sense."""


class UnmetError(ProvisoError):
    """A model that is not shown to meet its statistical rules. From `train` it has the `report`."""

    def __init__(self, message: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.report = report


class FileError(ProvisoError, OSError):
    """The system refused to read or write a file."""


class ProvisoWarning(UserWarning):
    """A remark of a result: what the command would say on standard error."""


class ProvisoNote(ProvisoWarning):
    """A remark that the command calls a note, and leaves out with --quiet."""


# By pv_status.
BY_STATUS: dict[int, type[Exception]] = {
    1: UsageError,
    2: RulesError,
    3: DataError,
    4: FormatError,
    5: FileError,
    6: MemoryError,
    11: UnmetError,
}

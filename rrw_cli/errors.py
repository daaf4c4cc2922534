"""Errors that a user can correct. Each has an exit code, and its message names the remedy."""

from rrw_cli.messages import Message, Operation, format_message


class RrwError(Exception):
    """The base class of every error that is reported without a traceback.

    Attributes:
        message: The message, with its parameter names as data. `str(error)` is its Python form.
    """

    exit_code = 1

    def __init__(self, message: Message = "") -> None:
        self.message = message
        super().__init__(format_message(message))

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle without calling `__init__`, whose parameters differ among the subclasses."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InputError(RrwError):
    """An input cannot be used as it is.

    Args:
        message: The fault and its remedy.
        file: The name of the input.
        line: The 1-based line number in `file`.

    Attributes:
        fault: The message without the location.
        line: That line number, or None.
    """

    def __init__(self, message: Message, file: str | None = None, line: int | None = None) -> None:
        self.fault = message
        self.line = line
        location = file if line is None else f"{file}, line {line}"
        super().__init__(t"{location}: {message}" if file else message)


class UnknownItemError(RrwError):
    """The ids in `items` name no item of the database. The message gives `label` for each."""

    def __init__(self, items: list[str], label: str = "unknown item") -> None:
        self.items = items
        super().__init__("\n".join(f"{label}: {item}" for item in items))


class StaleDataError(RrwError):
    """No rows were added within the `max_age` of `status`."""


class UsageError(RrwError):
    """Arguments have a wrong type or value, or conflict with each other or with the database."""

    exit_code = 2


class DatabaseError(RrwError):
    """The database is missing, has no walks, has a newer format or cannot be written."""

    exit_code = 3


class DamageError(DatabaseError):
    """Stored data failed a check.

    Args:
        finding: The diagnosis.
        repairable: Whether a rebuild can restore the data from the stored baskets or edges.
    """

    def __init__(self, finding: str, *, repairable: bool = True) -> None:
        self.finding = finding
        if repairable:
            hint = (
                t"Run {Operation('rebuild')}, which needs only the stored baskets or edges; "
                t"if that fails too, restore a backup."
            )
        else:
            hint = (
                t"Restore a backup, or move the directory away and run {Operation('build_graph')}."
            )
        super().__init__(t"the database is damaged: {finding}. {hint}")


class BusyError(RrwError):
    """Another process holds the lock."""

    exit_code = 75

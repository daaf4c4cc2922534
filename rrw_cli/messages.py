"""Messages that name parameters and operations as data, so that each front end spells them.

    t"{Parameter('max_basket')} is {size:,}. Change it with {Operation('rebuild')}."

Python callers read `max_basket` and `rebuild()`; the command line prints its flag and command.
"""

from collections.abc import Callable
from contextvars import ContextVar
from types import EllipsisType
lazy from string.templatelib import Template

type Message = str | Template

WITHHELD = "(withheld)"
is_input_withheld = ContextVar("is_input_withheld", default=False)
"""Whether messages show `WITHHELD` for any text of an input that might be a basket id."""


class Parameter:
    """A parameter of an operation, or a field of `InputOptions` or `Batch`.

    Args:
        name: The name in Python.
        value: A value to show with the name. `True` stands for a flag that is given.
    """

    def __init__(self, name: str, value: object | EllipsisType = ...) -> None:
        self.name = name
        self.value = value

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


class Operation:
    """A function of `rrw_cli.operations`.

    Args:
        name: The function's name, such as `build_graph`.
        parameters: The parameters to show with it.
    """

    def __init__(self, name: str, *parameters: Parameter) -> None:
        self.name = name
        self.parameters = parameters

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


def format_message(
    message: Message, format_name: Callable[[Parameter | Operation], str] = str
) -> str:
    """Return the text of a message.

    Args:
        message: Plain text, or a template whose values may be other templates.
        format_name: Spells a parameter or an operation. The default spells it as in Python.
    """
    if isinstance(message, str):
        return message
    pieces = []
    for part in message:
        if isinstance(part, str):
            pieces.append(part)
        elif isinstance(part.value, Parameter | Operation):
            pieces.append(format_name(part.value))
        elif isinstance(part.value, Template):
            pieces.append(format_message(part.value, format_name))
        else:
            value = repr(part.value) if part.conversion == "r" else part.value
            pieces.append(format(value, part.format_spec))
    return "".join(pieces)

"""The command line's spelling of the parameters and operations that messages name."""

from rrw_cli.messages import Message, Operation, Parameter, format_message

SEPARATORS_BY_NAME = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "bar": "|",
    "space": " ",
    "double-colon": "::",
}
"""The choices of `--separator`."""

_FLAGS = {
    "form": "--from",
    "has_header": "--header",
    "sum_repeats": "--sum",
    "n": "-n",
    "view": "--summary/--describe/--changes",
    "weights": "--set/--add",
    "add": "FILES",
    "file": "FILE",
    "files": "FILES",
    "folder": "DIR",
    "items": "ITEM",
    "path": "FILE",
    "stream": "FILES",
    "target": "DIR",
    "text": "TEXT",
}
"""The flag or positional argument of each parameter whose flag is not its name with hyphens."""

_FLAGS_BY_VALUE: dict[tuple[str, object], str] = {
    ("time_col", ""): "--no-time",
    ("person_col", ""): "--person-col ''",
    ("weight_col", ""): "--no-weight",
    ("weights", "set"): "--set",
    ("weights", "add"): "--add",
    ("view", "summary"): "--summary",
    ("view", "describe"): "--describe",
    ("view", "changes"): "--changes",
    ("view", "memberships"): "--memberships",
    ("view", "bridges"): "--bridges",
    ("items", None): "--all",
    **{("separator", value): f"--separator {name}" for name, value in SEPARATORS_BY_NAME.items()},
}
"""The parameter values that have a different spelling on the command line."""

_COMMANDS = {
    "evaluate_keywords": "evaluate --keywords",
    "evaluate_levels": "evaluate --levels",
    "stability": "evaluate --stability",
    "export_edges": "export edges",
    "export_items": "export items",
    "export_levels": "export levels",
    "export_walks": "export walks",
    "linkage": "export linkage",
}
"""The operations whose command is not their name with hyphens."""


def format_for_cli(message: Message) -> str:
    """Return the text of `message`, with flags and commands for parameters and operations."""
    return format_message(message, _format_name)


def format_flag(parameter: Parameter) -> str:
    """Return the flag of `parameter`, followed by its value if it has one."""
    name = parameter.name
    value = parameter.value
    if isinstance(value, str | None) and (name, value) in _FLAGS_BY_VALUE:
        return _FLAGS_BY_VALUE[name, value]
    flag = _FLAGS.get(name) or "--" + name.replace("_", "-")
    if value is ... or value is True:
        return flag
    if value is False:
        return flag.replace("--", "--no-", 1)
    return f"{flag} {value}"


def format_command(operation: Operation) -> str:
    """Return the command line that runs `operation` with its parameters."""
    command = _COMMANDS.get(operation.name) or operation.name.replace("_", "-")
    return " ".join(["rrw", command, *map(format_flag, operation.parameters)])


def _format_name(name: Parameter | Operation) -> str:
    return format_flag(name) if isinstance(name, Parameter) else f"`{format_command(name)}`"

"""The command line's spelling of the parameters and operations in messages."""

import ast

import click
import pytest
from helpers import PROJECT_ROOT

from rrw_cli.cli.main import COMMANDS, root_command
from rrw_cli.cli.messages import format_command, format_flag, format_for_cli
from rrw_cli.messages import Operation, Parameter

PYTHON_ONLY_OPERATIONS = {"to_scipy"}
SOURCE_NODES = [
    node
    for path in sorted((PROJECT_ROOT / "rrw_cli").rglob("*.py"))
    if "rrw_cli.messages" in (source := path.read_text(encoding="utf-8"))
    for node in ast.walk(ast.parse(source))
]


def find_calls(class_name, nodes):
    """Yield the calls of `class_name` whose first argument is a literal."""
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(name), args=[ast.Constant(), *_]) if name == class_name:
                yield node


def collect_flags(nodes):
    """Return the flags that the `Parameter` calls among `nodes` print, without their values."""
    flags = set()
    for call in find_calls("Parameter", nodes):
        literals = [argument.value for argument in call.args if isinstance(argument, ast.Constant)]
        flags.update(format_flag(Parameter(*literals)).split()[0].split("/"))
    return flags


def collect_spellings(command_name):
    """Return the flags, argument names and positional choices that a command accepts."""
    spellings = set()
    for parameter in root_command.get_command(click.Context(root_command), command_name).params:
        if isinstance(parameter, click.Option):
            spellings.update(parameter.opts, parameter.secondary_opts)
        else:
            spellings.add((parameter.metavar or parameter.name.upper()).strip("[]."))
            spellings.update(getattr(parameter.type, "choices", ()))
    return spellings


def test_each_parameter_in_the_source_maps_to_an_existing_flag():
    flags = collect_flags(SOURCE_NODES)
    assert "--max-basket" in flags
    assert flags - set().union(*map(collect_spellings, COMMANDS)) == set()


def test_each_operation_in_the_source_maps_to_a_command_with_its_flags():
    calls = list(find_calls("Operation", SOURCE_NODES))
    assert calls
    for call in calls:
        if call.args[0].value in PYTHON_ONLY_OPERATIONS:
            continue
        _, command_name, *arguments = format_command(Operation(call.args[0].value)).split()
        arguments += collect_flags(call.args)
        assert command_name in COMMANDS, ast.unparse(call)
        assert set(arguments) <= collect_spellings(command_name), ast.unparse(call)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (Parameter("max_basket"), "--max-basket"),
        (Parameter("form", "edges"), "--from edges"),
        (Parameter("force", True), "--force"),
        (Parameter("has_header", False), "--no-header"),
        (Parameter("time_col", ""), "--no-time"),
        (Parameter("separator", "\t"), "--separator tab"),
        (Operation("walk", Parameter("walks", 5)), "`rrw walk --walks 5`"),
        (Operation("export_edges"), "`rrw export edges`"),
    ],
    ids=str,
)
def test_name_is_spelled_as_on_the_command_line(name, expected):
    assert format_for_cli(t"{name}") == expected

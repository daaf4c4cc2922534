"""The options of every command that reads baskets or edges."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from rrw_cli.cli.messages import SEPARATORS_BY_NAME
from rrw_cli.errors import UsageError
from rrw_cli.inputs.options import FORMS, METRICS, NO_COLUMN, InputOptions
from rrw_cli.messages import Parameter

_FORMS_BY_OPTION = {
    "basket_col": ("table", "onehot"),
    "item_col": ("table", "vectors"),
    "time_col": ("table",),
    "time_format": ("table",),
    "person_col": ("table",),
    "item_separator": ("table", "lines"),
    "skip_cols": ("lines",),
    "anonymous": ("table", "onehot"),
    "where": ("table", "edges"),
    "a_col": ("edges",),
    "b_col": ("edges",),
    "weight_col": ("edges",),
    "vector_cols": ("vectors",),
    "neighbours": ("vectors",),
    "metric": ("vectors",),
}
"""The input forms that each form-specific option applies to."""


def _add_column_option(flag: str, content: str) -> Callable[..., Any]:
    """Return a decorator that adds the option that selects the column of `content`."""
    return click.option(flag, metavar="COLUMN", help=f"The column of {content}: name or number.")


_OPTION_DECORATORS = (
    click.option(
        "--from", "form", type=click.Choice(FORMS), help="The form of the files.  [default: table]"
    ),
    _add_column_option("--basket-col", "baskets (patrons, orders)"),
    _add_column_option("--item-col", "items"),
    _add_column_option("--time-col", "times"),
    _add_column_option("--person-col", "the people who own the baskets ('' for none)"),
    click.option(
        "--item-separator",
        metavar="TEXT",
        help="What separates several items in one cell. A comma also reads ['a', 'b'].",
    ),
    click.option(
        "--skip-cols",
        metavar="N",
        type=click.IntRange(min=0),
        help="With --from lines, skip the first N cells of each line, such as an id.",
    ),
    click.option("--no-time", is_flag=True, help="Ignore the file's times."),
    click.option(
        "--time-format",
        metavar="FORMAT",
        help="day-first, month-first, year-first, seconds, milliseconds, microseconds, "
        "nanoseconds, workbook, or a pattern such as '%d.%m.%Y %H:%M'.",
    ),
    click.option(
        "--where",
        metavar="COLUMN=VALUE",
        multiple=True,
        help="Keep only these rows, or with != drop them. Repeatable; '' drops the stored ones.",
    ),
    click.option(
        "--anonymous",
        metavar="ID",
        multiple=True,
        help="Skip this basket id, as NULL, None and -1 are skipped. Repeatable.",
    ),
    click.option(
        "--literal-ids/--no-literal-ids",
        default=None,
        help="Read NULL, NA, -1 and 9.91234E+17 as ordinary ids.",
    ),
    click.option(
        "--allow-empty",
        is_flag=True,
        default=None,
        help="Accept a file whose rows are all skipped, or a build without any pair.",
    ),
    click.option(
        "--header/--no-header",
        "has_header",
        default=None,
        help="Whether the first row names the columns.",
    ),
    click.option(
        "--separator",
        type=click.Choice([*SEPARATORS_BY_NAME, "::"]),
        help="The field separator, if it cannot be detected.",
    ),
    click.option("--sheet", metavar="SHEET", help="The sheet of a workbook: name or number."),
    click.option(
        "--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."
    ),
    _add_column_option("--a-col", "an edge's first item"),
    _add_column_option("--b-col", "an edge's second item"),
    _add_column_option("--weight-col", "an edge's weight"),
    click.option("--no-weight", is_flag=True, help="Give every edge the weight 1."),
    click.option(
        "--distance", is_flag=True, default=None, help="In edges or a matrix, smaller is closer."
    ),
    click.option(
        "--vector-cols", metavar="COLUMNS", help="The columns of coordinates, separated by commas."
    ),
    click.option(
        "--neighbours",
        metavar="N",
        type=click.IntRange(min=1),
        help="Join each vector to its N nearest.  [default: 15]",
    ),
    click.option(
        "--metric", type=click.Choice(METRICS), help="How to compare vectors.  [default: cosine]"
    ),
)


def add_input_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the input options to `function`, which receives them as `options: InputOptions`."""

    @functools.wraps(function)
    def call_with_options(*args: Any, **arguments: Any) -> Any:
        options = _pop_input_options(arguments)
        _validate_form_options(options)
        return function(*args, options=options, **arguments)

    for add_option in reversed(_OPTION_DECORATORS):
        add_option(call_with_options)
    return call_with_options


def _pop_input_options(arguments: dict[str, Any]) -> InputOptions:
    """Remove the input options from click's keyword `arguments` and return them."""
    values = {field.name: arguments.pop(field.name, None) for field in fields(InputOptions)}
    for name, negation in (("time_col", "no_time"), ("weight_col", "no_weight")):
        if arguments.pop(negation):
            if values[name]:
                raise UsageError(
                    t"give {Parameter(name)} or {Parameter(name, NO_COLUMN)}, not both"
                )
            values[name] = NO_COLUMN
    # None keeps the stored conditions; `--where ''` gives the empty tuple, which clears them.
    values["where"] = tuple(filter(None, values["where"])) if values["where"] else None
    values["anonymous"] = values["anonymous"] or None
    if values["vector_cols"]:
        values["vector_cols"] = tuple(values["vector_cols"].split(","))
    for name in ("separator", "item_separator"):
        values[name] = SEPARATORS_BY_NAME.get(values[name], values[name])
    return InputOptions(**values)


def _validate_form_options(options: InputOptions) -> None:
    """Reject an option that the selected input form would ignore."""
    for name, forms in _FORMS_BY_OPTION.items():
        if getattr(options, name) and options.form not in (None, *forms):
            raise UsageError(
                t"{Parameter(name)} is for {Parameter('form')} {' or '.join(forms)}, "
                t"not {options.form}"
            )

"""The options that filter lists, which `recommend`, `serve` and `publish` share."""

from collections.abc import Callable

import click


def add_rule_options[F: Callable[..., None]](function: F) -> F:
    """Add to `function` the options for its parameters `filter`, `same` and `shelf_rules`."""
    decorators = (
        click.option(
            "--shelf-rules/--no-shelf-rules",
            default=True,
            help="Keep adult titles off children's lists, and put the next volume of a series "
            "first.  [default: on]",
        ),
        click.option(
            "--same",
            multiple=True,
            metavar="COLUMN",
            help="List only items that share the item's value of this attribute. Repeatable.",
        ),
        click.option(
            "--filter",
            multiple=True,
            metavar="COLUMN=VALUE",
            help="List only items with this attribute value; `!=` excludes it. Repeatable.",
        ),
    )
    for add_option in decorators:
        function = add_option(function)
    return function

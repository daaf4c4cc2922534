"""The positional ITEM arguments of the query commands."""

from collections.abc import Sequence

import click

lazy from rrw_cli.inputs.lists import read_ids

items_argument = click.argument("items", nargs=-1, metavar="[ITEM]...")


def read_item_arguments(arguments: Sequence[str]) -> list[str] | None:
    """Return the item ids in `arguments`, or None if there are no arguments.

    The argument `-` is replaced by the ids on stdin, one per line.
    """
    if not arguments:
        return None
    item_ids: list[str] = []
    for argument in arguments:
        item_ids += read_ids("-") if argument == "-" else [argument]
    return item_ids

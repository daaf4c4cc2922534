"""The command `rrw keywords`."""

from typing import Any

import click

from rrw_cli.cli.item_arguments import items_argument, read_item_arguments
from rrw_cli.cli.level_options import add_level_options
from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import define_command, output_format_option
from rrw_cli.cli.summary import log_walk_settings
from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
lazy from rrw_cli.operations.keywords import keywords


@define_command("keywords")
@items_argument
@click.option("--missing", is_flag=True, help="Only for the items that have no keywords.")
@click.option("--all", "all_items", is_flag=True, help="For every item.")
@click.option(
    "-n", type=click.IntRange(min=1), default=5, show_default=True, help="Keywords for each item."
)
@click.option(
    "--significance",
    default="vote",
    show_default=True,
    metavar="NAME",
    help="`vote` is a weighted vote of the item's neighbours. The measures of Franke (2007) "
    "are abs, rel, adj, A, A+, B, B+, C, C+, D, E and E-.",
)
@click.option(
    "--threshold", type=float, default=0.0, metavar="X", help="Only scores of at least X."
)
@add_level_options("Use only the members of the item's context at this cutoff.")
@output_format_option
def run_keywords(
    db: str,
    items: tuple[str, ...],
    missing: bool,
    all_items: bool,
    output_format: str | None,
    **options: Any,
) -> None:
    """Propose keywords for each ITEM from those of its neighbours; `-` reads ids from stdin.

    \b
      rrw keywords ITEM
      rrw keywords --missing --threshold 0.3 > proposals.tsv
      rrw keywords --all --significance adj --level 0.5 --threshold 0.27
    """
    if all_items == bool(items or missing):
        raise UsageError(
            t"name some items, or `-` for stdin, or give one of "
            t"{Parameter('missing')} and {Parameter('items', None)}"
        )
    result = keywords(db, read_item_arguments(items), missing=missing, **options)
    log_walk_settings(db)
    write_result(result, output_format)

"""The command `rrw recommend`."""

from typing import Any

import click

from rrw_cli.cli.input_options import add_input_options
from rrw_cli.cli.item_arguments import items_argument, read_item_arguments
from rrw_cli.cli.level_options import add_level_options
from rrw_cli.cli.output import write_result
from rrw_cli.cli.rule_options import add_rule_options
from rrw_cli.cli.shared import define_command, output_format_option
from rrw_cli.cli.summary import log_walk_settings
from rrw_cli.errors import UnknownItemError, UsageError
from rrw_cli.inputs.options import InputOptions
from rrw_cli.messages import Parameter
lazy from rrw_cli.inputs.lists import read_ids
lazy from rrw_cli.operations.recommend import recommend


@define_command("recommend")
@items_argument
@click.option("--all", "all_items", is_flag=True, help="A list for every item.")
@click.option("-n", type=click.IntRange(min=1), default=10, show_default=True, help="List length.")
@click.option("--together", is_flag=True, help="One list for all the ITEMs, without themselves.")
@click.option(
    "--baskets", metavar="FILE", help="One list for each basket of the file, which is not stored."
)
@click.option(
    "--next",
    is_flag=True,
    help="What is taken after the ITEMs, oldest first, or after each basket.",
)
@click.option("--repeats", is_flag=True, help="List a history's own items too, first.")
@click.option(
    "--unknown",
    type=click.Choice(["report", "skip"]),
    default="report",
    show_default=True,
    help="Whether an unknown ITEM makes the exit code 1, or is ignored.",
)
@click.option(
    "--public",
    is_flag=True,
    help="The lists that readers see. --min-shared is then the privacy threshold, by default 3.",
)
@click.option("--explain", is_flag=True, help="Show the evidence behind each entry.")
@click.option(
    "--rank",
    type=click.Choice(["blend", "level", "lift"]),
    default="blend",
    show_default=True,
    help="`level` is the order of Franke (2007): by the highest level shared in a walk. "
    "`lift` orders by lift, with --min-shared 5 unless given.",
)
@add_level_options("Only members of the item's context at this cutoff.")
@click.option(
    "--novelty",
    type=click.FloatRange(0, 1),
    default=0.5,
    show_default=True,
    help="From popular items (0) to specific ones (1).",
)
@click.option(
    "--min-shared",
    type=click.IntRange(0, 2**53),
    default=0,
    metavar="N",
    help="Only items that share at least N baskets with the item.",
)
@click.option(
    "--exclude", "exclude_path", metavar="FILE", help="Never list these ids, one per line."
)
@click.option(
    "--only", "only_path", metavar="FILE", help="List only these ids, such as the items in stock."
)
@click.option("--copies", is_flag=True, help="--only and --exclude name copies of the item map.")
@add_rule_options
@output_format_option
@add_input_options
def run_recommend(
    db: str,
    items: tuple[str, ...],
    all_items: bool,
    exclude_path: str | None,
    only_path: str | None,
    output_format: str | None,
    baskets: str | None,
    options: InputOptions,
    **arguments: Any,
) -> None:
    """List the items related to each ITEM; `-` reads ids from stdin.

    \b
      rrw recommend ITEM -n 5 --explain
      rrw recommend --together - --only in-stock.txt < reading-list.txt
      rrw recommend ITEM --filter available=yes --same language
      rrw recommend --all > lists.tsv
      rrw recommend --baskets histories.csv --next

    The options from --from on apply to the file of --baskets.
    """
    if bool(items) + all_items + (baskets is not None) != 1:
        raise UsageError(
            t"name some items, or give `-` to read them from stdin, "
            t"or else one of {Parameter('items', None)} and {Parameter('baskets')}"
        )
    if baskets is None and options != InputOptions():
        raise UsageError(t"the options for reading a file apply only to {Parameter('baskets')}")
    if [*items, baskets, exclude_path, only_path].count("-") > 1:
        raise UsageError("stdin can be read only once; put the other ids in a file")
    result = recommend(
        db,
        read_item_arguments(items),
        exclude=() if exclude_path is None else read_ids(exclude_path),
        only=None if only_path is None else read_ids(only_path),
        baskets=baskets,
        options=options,
        **arguments,
    )
    log_walk_settings(db)
    try:
        write_result(result, output_format)
    except UnknownItemError as error:
        if not arguments["public"]:
            raise
        label = "item is hidden, unknown, or without a title and a public pair"
        raise UnknownItemError(error.items, label) from None

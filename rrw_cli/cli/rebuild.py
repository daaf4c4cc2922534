"""The command `rrw rebuild`."""

import click

from rrw_cli.cli.shared import add_max_basket_option, define_command, max_memory_option, wait_option
from rrw_cli.cli.summary import log_counts
lazy from rrw_cli.operations.rebuild import rebuild


@define_command("rebuild")
@add_max_basket_option("[default: unchanged]")
@click.option(
    "--ordered/--no-ordered",
    default=None,
    help="Store the statistics that `recommend --next` needs.  [default: unchanged]",
)
@max_memory_option
@wait_option
def run_rebuild(
    db: str, max_basket: int | None, ordered: bool | None, max_memory: str | None, wait: float
) -> None:
    """Rewrite the database from its stored baskets or edges.

    This repairs derived tables and the file CURRENT, and frees space.

    \b
      rrw rebuild
      rrw rebuild --max-basket 200
    """
    log_counts(
        rebuild(db, max_basket=max_basket, ordered=ordered, max_memory=max_memory, wait=wait)
    )

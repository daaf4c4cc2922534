"""The `rrw publish` command, and the option `--min-shared`, which `rrw serve` also takes."""

from typing import Any

import click

from rrw_cli import progress
from rrw_cli.cli.rule_options import add_rule_options
from rrw_cli.cli.shared import define_command, wait_option
lazy from rrw_cli.operations.publish import publish

min_shared_option = click.option(
    "--min-shared",
    type=click.IntRange(1, 2**53),
    metavar="N",
    help="Use a pair of items only if at least N baskets, of different people, hold both.  "
    "[default: 3]",
)


@define_command("publish")
@click.argument("output_directory", metavar="DIR")
@click.option(
    "-n",
    type=click.IntRange(1, 100),
    default=10,
    show_default=True,
    help="List length, which limits the snippet's data-n.",
)
@min_shared_option
@add_rule_options
@wait_option
def publish_command(db: str, output_directory: str, n: int, **arguments: Any) -> None:
    """Write the public lists to DIR: JSON for the snippet rrw.js, and recommendations.tsv.

    Run again, it rewrites what changed and removes what is gone. It touches no other file.

    \b
      rrw publish /var/www/html/also-used
      rrw publish site && rsync -a --delete site/ www.example.org:html/also-used/
    """
    item_count, file_counts = publish(db, output_directory, n, **arguments)
    progress.log_info(
        f"Published {item_count:,} lists to {output_directory}. "
        f"Each has at most {n} entries: raise -n if the snippet's data-n is higher. "
        f"Files: {file_counts.written:,} written, {file_counts.unchanged:,} unchanged, "
        f"{file_counts.removed:,} removed."
    )

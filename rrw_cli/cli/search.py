"""The command `rrw search`."""

import click

from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import define_command, output_format_option
lazy from rrw_cli.operations.search import search


@define_command("search")
@click.argument("text", nargs=-1, required=True)
@click.option("-n", type=click.IntRange(min=1), default=20, show_default=True, help="List length.")
@output_format_option
def run_search(db: str, text: tuple[str, ...], n: int, output_format: str | None) -> None:
    """Find items by id or title. Case, accents, punctuation and typos are tolerated.

    \b
      rrw search bronte
      rrw search time machine -n 5
    """
    write_result(search(db, " ".join(text), n), output_format)

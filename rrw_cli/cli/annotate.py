"""The command `rrw annotate`."""

from typing import Any

import click

from rrw_cli import progress
from rrw_cli.cli.shared import define_command, wait_option
from rrw_cli.inputs.options import InputOptions
lazy from rrw_cli.operations.annotate import annotate


@define_command("annotate")
@click.argument("file", required=False)
@click.option(
    "--pairs",
    metavar="FILE",
    help="A table of `item`, `related` and `action`: pin, block or clear.",
)
@click.option(
    "--id-field",
    metavar="FIELD",
    help="The MARC field of the id, such as '999$c'.  [default: that of Koha, Evergreen or FOLIO, "
    "else 001]",
)
@click.option("--item-col", metavar="COLUMN", help="The column of items: name or number.")
@click.option(
    "--keyword-separators",
    default=";|",
    metavar="CHARACTERS",
    show_default=True,
    help="The characters that separate the keywords or attribute values in a cell.",
)
@click.option("--sheet", help="The sheet of a workbook: name or number.")
@click.option("--encoding", metavar="NAME", help="For text not in UTF-8, UTF-16 or Windows-1252.")
@click.option("--literal-ids", is_flag=True, help="Read NULL, NA and 9.91234E+17 as ordinary ids.")
@wait_option
def run_annotate(
    db: str,
    file: str | None,
    pairs: str | None,
    id_field: str | None,
    keyword_separators: str,
    wait: float,
    **options: Any,
) -> None:
    """Store MARC records, or a table of `item` and other columns.

    `title`, `author`, `url`, `keyword` and `hidden` have their own meaning. Every other column is
    an attribute for filters. For the items in FILE, it replaces the columns that FILE has and
    keeps the others.

    \b
      rrw annotate catalogue.csv
      rrw annotate catalogue.mrc
      rrw annotate --pairs pairs.csv
    """
    summary = annotate(
        db,
        file,
        InputOptions(**options),
        keyword_separators=keyword_separators,
        id_field=id_field,
        pairs=pairs,
        wait=wait,
    )
    if file is not None:
        columns = ", ".join(summary.columns)
        progress.log_info(
            f"Stored {columns} for {summary.ids:,} ids, {summary.known:,} of them items."
        )
    if pairs is not None:
        progress.log_info(f"Stored the pairs of {pairs}.")

"""The command `rrw report`."""

import click

from rrw_cli import progress
from rrw_cli.cli.publish import min_shared_option
from rrw_cli.cli.shared import define_command
lazy from rrw_cli.operations.report import report


@define_command("report")
@click.argument("file")
@min_shared_option
def run_report(db: str, file: str, min_shared: int | None) -> None:
    """Write one HTML page on growth, coverage, topics and the quality of the lists.

    It follows the public threshold, loads nothing, and suits a phone and a printer.

    \b
      rrw report report.html
    """
    report(db, file, min_shared=min_shared)
    progress.log_info(f"Wrote {file}.")

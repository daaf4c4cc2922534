"""The command `rrw undo`."""

from rrw_cli import progress
from rrw_cli.cli.change_summary import add_summary_options, report_changes
from rrw_cli.cli.shared import define_command, wait_option
lazy from rrw_cli.operations.undo import undo


@define_command("undo")
@add_summary_options
@wait_option
def run_undo(db: str, dry_run: bool, output_format: str | None, wait: float) -> None:
    """Take back the latest `update` or `annotate`. Repeat it to go further back, up to ten times.

    What was forgotten or expired does not come back. Anonymising cannot be undone, nor can any
    step before it.

    \b
      rrw undo --dry-run
      rrw undo
    """
    undone = undo(db, dry_run=dry_run, wait=wait)
    for entry in undone.entries:
        progress.log_info(
            f"Taking back: {entry['action']} {entry['file']} ({entry['rows']:,} rows) of "
            f"{entry['time']}."
        )
    report_changes(undone.changes, dry_run, output_format)
    progress.log_info(f"Earlier steps that can be undone: {undone.remaining_count}.")

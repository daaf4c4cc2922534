"""The command `rrw backup`."""

import click

from rrw_cli import progress
from rrw_cli.cli.shared import define_command, wait_option
lazy from rrw_cli.operations.backup import backup


@define_command("backup")
@click.argument("target_directory", metavar="DIR")
@click.option("--force", is_flag=True, help="Replace an earlier copy of this database.")
@wait_option
def run_backup(db: str, target_directory: str, force: bool, wait: float) -> None:
    """Copy the database and its key to DIR. The copy is consistent even during a write.

    \b
      rrw backup /srv/backups/rrw --force
      rrw backup rrw.db --db /srv/backups/rrw --force    # restore
    """
    backup(db, target_directory, force=force, wait=wait)
    progress.log_info(f"Copied {db} to {target_directory}.")

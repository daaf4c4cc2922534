"""The command `rrw update`."""

from collections.abc import Callable
from typing import Any

import click

from rrw_cli.cli.change_summary import add_summary_options, report_changes
from rrw_cli.cli.input_options import add_input_options
from rrw_cli.cli.messages import format_for_cli
from rrw_cli.cli.shared import add_batch_options, define_command, wait_option
from rrw_cli.cli.summary import log_row_counts
from rrw_cli.messages import Parameter
from rrw_cli.operations.request import Batch
lazy from rrw_cli.cli.follow import run_follow
lazy from rrw_cli.operations.update import update
lazy from rrw_cli.updates.summary import Strategy


def _add_file_option[F: Callable[..., None]](flag: str, help_text: str) -> Callable[[F], F]:
    """Return a decorator that adds a repeatable option whose value is a file."""
    return click.option(flag, multiple=True, metavar="FILE", help=help_text)


@define_command("update")
@click.argument("add", nargs=-1, metavar="[FILES]...")
@click.option(
    "--follow",
    is_flag=True,
    help="Apply the rows of a pipe as they arrive, and print a line for each commit.",
)
@_add_file_option("--retract", "Remove these pairs or edges.")
@_add_file_option("--replace-baskets", "Replace each basket in the file with its rows there.")
@click.option(
    "--expire-before", metavar="DATE", help="Remove older pairs: 2026-01-31, 90d, 24m, 2y."
)
@click.option(
    "--anonymise-before",
    metavar="DATE",
    help="Erase older pairs for good, but keep what they add to the results: 2026-01-31, 12w.",
)
@_add_file_option("--remove-items", "Remove these items (one per line) and skip them from now on.")
@_add_file_option(
    "--forget-baskets", "Erase these baskets or persons (one per line) and skip them from now on."
)
@click.option(
    "--forget-as",
    type=click.Choice(["basket", "person"]),
    help="What the ids of --forget-baskets name.  [default: whichever they match]",
)
@click.option(
    "--readmit", is_flag=True, help="Stop skipping the ids of --remove-items and --forget-baskets."
)
@_add_file_option("--merge-items", "Rows of old,new: merge two items, now and in later files.")
@click.option("--set", "set_weights", is_flag=True, help="Edges replace the stored weights.")
@click.option(
    "--add", "add_weights", is_flag=True, help="Raw baskets and matrices add to the weights."
)
@add_input_options
@add_batch_options
@click.option(
    "--strategy",
    type=click.Choice(["auto", "incremental", "full"]),
    default="auto",
    help="Replay the affected walks, or all. The result is the same.  [default: the cheaper]",
)
@click.option("--force", is_flag=True, help="Allow the removal of over half of the database.")
@add_summary_options
@wait_option
def run_update(
    db: str,
    follow: bool,
    strategy: Strategy,
    force: bool,
    dry_run: bool,
    output_format: str | None,
    wait: float,
    set_weights: bool,
    add_weights: bool,
    **batch_fields: Any,
) -> None:
    """Apply new FILES and other changes in one transaction, with the result of a rebuild.

    \b
      rrw update week-41.csv
      rrw update week-41.csv --expire-before 24m -q
      rrw update week-41.csv --anonymise-before 12w
      rrw update --merge-items duplicates.csv --dry-run
      tail -n +1 -F loans.csv | rrw update --follow -
    """
    if set_weights and add_weights:
        message = t"Give {Parameter('weights', 'set')} or {Parameter('weights', 'add')}, not both."
        raise click.UsageError(format_for_cli(message))
    if set_weights or add_weights:
        batch_fields["weights"] = "set" if set_weights else "add"
    batch = Batch(**batch_fields)
    if follow:
        run_follow(db, batch, strategy, dry_run, output_format)
        return
    if batch.is_empty:
        message = t"Name a file, or a change such as {Parameter('expire_before')}."
        raise click.UsageError(format_for_cli(message))
    summary = update(db, batch, strategy=strategy, force=force, dry_run=dry_run, wait=wait)
    log_row_counts(summary.rows, summary.skipped)
    report_changes(summary, dry_run, output_format)

"""The command `rrw status`."""

import click

from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import define_command, output_format_option
from rrw_cli.operations.result import Result
from rrw_cli.operations.status import build_ledger_table, status

_RECENT_ENTRY_COUNT = 10


@define_command("status")
@click.option("--ledger", "show_ledger", is_flag=True, help="List every file applied instead.")
@click.option(
    "--max-age", metavar="AGE", help="Exit with 1 if no rows were added for this long: 36h, 8d, 2w."
)
@output_format_option
def run_status(db: str, show_ledger: bool, max_age: str | None, output_format: str | None) -> None:
    """Show the settings, the counts and the latest files applied.

    \b
      rrw status
      rrw status --to jsonl | jq .last_batch
      rrw status --ledger
      rrw status --max-age 8d
    """
    properties, ledger = status(db, max_age=max_age)
    if show_ledger:
        write_result(build_ledger_table(ledger), output_format)
    elif output_format == "jsonl":
        write_result(Result.from_rows(list(properties), [list(properties.values())]), output_format)
    else:
        recent_entries = [
            ("ledger", f"{entry['time']} {entry['action']} {entry['file']} ({entry['rows']} rows)")
            for entry in ledger[-_RECENT_ENTRY_COUNT:]
        ]
        rows = [*properties.items(), *recent_entries]
        write_result(Result.from_rows(("name", "value"), rows), output_format)

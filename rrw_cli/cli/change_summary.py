"""The summary of `rrw update` and `rrw undo`."""

import sys
from collections.abc import Callable, Iterable

import click

from rrw_cli import progress
from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import OUTPUT_FORMAT_CHOICE
from rrw_cli.cli.summary import log_counts
from rrw_cli.operations.result import Result
from rrw_cli.output.columns import Cell
lazy from rrw_cli.ingestion.expiry import format_expiry_time
lazy from rrw_cli.operations.formats import render
lazy from rrw_cli.updates.summary import Updated


def add_summary_options[F: Callable[..., None]](function: F) -> F:
    """Add `--dry-run` and `--to` to `function`, as `dry_run` and `output_format`."""
    add_format = click.option(
        "--to", "output_format", type=OUTPUT_FORMAT_CHOICE, help="Print the summary on stdout."
    )
    add_dry_run = click.option(
        "--dry-run", is_flag=True, help="Print the summary and change nothing."
    )
    return add_dry_run(add_format(function))


def report_changes(summary: Updated, dry_run: bool, output_format: str | None) -> None:
    """Log `summary`, and print it as a table if an `output_format` is given."""
    _log_summary(summary, dry_run)
    if output_format:
        row = _build_summary_row(summary, dry_run)
        write_result(Result.from_rows(list(row), [list(row.values())]), output_format)


def write_commit_summaries(summaries: Iterable[Updated], output_format: str | None) -> None:
    """Print a line for each of `summaries` as soon as it exists, by default as TSV."""
    output_format = output_format or "tsv"
    for index, summary in enumerate(summaries):
        row = _build_summary_row(summary, dry_run=False)
        table = Result.from_rows(list(row), [list(row.values())])
        chunks = list(render(table, output_format))  # The last one is the row, without the header.
        sys.stdout.write(b"".join(chunks[-1:] if index else chunks).decode())
        sys.stdout.flush()


def _get_change_counts(summary: Updated) -> dict[str, int]:
    """Return the numbers of changes by output column name. Users' scripts depend on the names."""
    return {
        "pairs_added": summary.pairs_added,
        "pairs_removed": summary.pairs_removed,
        "edges_changed": summary.edges_changed,
        "items_added": summary.items_added,
        "items_removed": summary.items_removed,
        "walks_changed": summary.walks_changed,
    }


def _build_summary_row(summary: Updated, dry_run: bool) -> dict[str, Cell]:
    """Return the row that `--to` prints."""
    return {
        **_get_change_counts(summary),
        "rows": summary.rows,
        "strategy": summary.strategy,
        "rows_skipped": sum(summary.skipped.values()),
        "dry_run": dry_run,
        "pairs_anonymised": summary.pairs_anonymised,
    }


def _log_summary(summary: Updated, dry_run: bool) -> None:
    counts = _get_change_counts(summary)
    if summary.state.graph.source_kind != "baskets":
        del counts["pairs_added"], counts["pairs_removed"]
    changes = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
    progress.log_info(f"{changes} ({summary.strategy}).")
    if summary.pairs_anonymised:
        cutoff = format_expiry_time(summary.state.graph.anonymisation_time or 0)
        progress.log_info(f"{summary.pairs_anonymised:,} pairs from before {cutoff} anonymised.")
    if dry_run:
        progress.log_info("This was a dry run: nothing was changed.")
    else:
        log_counts(summary.state)

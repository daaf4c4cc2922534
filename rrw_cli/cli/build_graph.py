"""The command `rrw build-graph`."""

from typing import Any

import click

from rrw_cli import progress
from rrw_cli.cli.input_options import add_input_options
from rrw_cli.cli.shared import add_batch_options, define_command, max_memory_option, wait_option
from rrw_cli.cli.summary import log_counts, log_row_counts
from rrw_cli.clusters.options import is_built_from_vectors
from rrw_cli.messages import Operation
lazy from rrw_cli.operations.build import build_graph


@define_command("build-graph")
@click.argument("files", nargs=-1, required=True)
@add_input_options
@add_batch_options
@click.option("--ordered", is_flag=True, help="Store the statistics that `recommend --next` needs.")
@click.option("--force", is_flag=True, help="Replace an existing database.")
@max_memory_option
@wait_option
def run_build_graph(db: str, files: list[str], **options: Any) -> None:
    """Create a database from FILES of baskets or edges. A file may be `-`, for stdin.

    \b
      rrw build-graph loans.csv
      rrw build-graph orders.xlsx --basket-col Name --item-col "Lineitem sku"
      rrw build-graph similarities.tsv --from edges
      rrw build-graph network.graphml
      rrw build-graph points.csv --from vectors --vector-cols x,y
    """
    explicit_options = {name: value for name, value in options.items() if value is not None}
    summary = build_graph(db, files, **explicit_options)
    log_row_counts(summary.rows, summary.skipped)
    log_counts(summary.state)
    if is_built_from_vectors(summary.state):
        progress.log_info(t"Next, run {Operation('cluster')}.")
    elif not summary.state.walks.walks_per_item:
        progress.log_info(t"Next, run {Operation('walk')}.")

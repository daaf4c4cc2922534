"""The command `rrw export`."""

import sys
from typing import Any

import click

from rrw_cli.cli.count_option import count_option
from rrw_cli.cli.level_options import add_level_options
from rrw_cli.cli.messages import format_for_cli
from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import OUTPUT_FORMAT_CHOICE, define_command
from rrw_cli.cli.summary import log_walk_settings
from rrw_cli.clusters.options import METHODS, ClusteringOptions, select_default_hierarchy
from rrw_cli.messages import Operation, Parameter
from rrw_cli.walks.levels import Measure
lazy from rrw_cli.operations import export
lazy from rrw_cli.operations.linkage import linkage
lazy from rrw_cli.operations.result import Result
lazy from rrw_cli.store.snapshot import open_snapshot


@define_command("export")
@click.argument(
    "table", type=click.Choice(["edges", "walks", "items", "levels", "linkage", "graph"])
)
@click.option(
    "--method",
    type=click.Choice([method for method in METHODS if method != "context"]),
    help="The hierarchy of linkage, or the clusters of graph.  [default: flow for vectors, "
    "else component for linkage and groups for graph]",
)
@count_option
@add_level_options("The cutoff for the clusters of graph.")
@click.option(
    "--max-size", type=click.IntRange(1, 1 << 31), metavar="N", help="Their maximum size."
)
@click.option("--limit-walks", is_flag=True, help="The components of infinitely many walks.")
@click.option(
    "--to",
    "output_format",
    type=click.Choice([*OUTPUT_FORMAT_CHOICE.choices, "graphml"]),
    help="Output format.  [default: graphml for graph; an aligned table on a terminal, else tsv]",
)
def run_export(
    db: str, table: str, measure: Measure, output_format: str | None, **options: Any
) -> None:
    """Print a whole table or the graph, sorted by item id.

    \b
      rrw export edges > edges.tsv
      rrw export levels --measure step --to csv
      rrw export graph --to graphml > graph.graphml
    """
    _validate_options(table, output_format, options)
    if table == "graph":
        export.export_graph(db, sys.stdout.buffer, measure=measure, **options)
        sys.stdout.flush()
        return
    if table in {"walks", "levels"}:
        log_walk_settings(db)
    operations = {
        "edges": lambda: export.export_edges(db),
        "walks": lambda: export.export_walks(db),
        "items": lambda: export.export_items(db),
        "levels": lambda: export.export_levels(db, measure),
        "linkage": lambda: _export_linkage(db, measure, options),
    }
    write_result(operations[table](), output_format)


def _validate_options(table: str, output_format: str | None, options: dict[str, Any]) -> None:
    """Reject an `output_format` or clustering `options` that do not apply to `table`."""
    if output_format and (output_format == "graphml") != (table == "graph"):
        raise click.UsageError("export graph takes only --to graphml, and no other table takes it.")
    if table != "graph" and (options["level"] is not None or options["max_size"]):
        raise click.UsageError("--level and --max-size are for export graph.")
    has_method = options["method"] not in {None, "component"} or options["count"] is not None
    if table not in {"linkage", "graph"} and (has_method or options["limit_walks"]):
        message = (
            t"{Parameter('count')}, {Parameter('method')} and {Parameter('limit_walks')} are for "
            t"{Operation('linkage')} and export graph."
        )
        raise click.UsageError(format_for_cli(message))


def _export_linkage(db: str, measure: Measure, options: dict[str, Any]) -> Result:
    """Return the hierarchy. Any `count` selects the one that `cluster` cuts with it."""
    count = options["count"]
    limit_walks = options["limit_walks"]
    with open_snapshot(db) as snapshot:
        default_method = select_default_hierarchy(snapshot.metadata, limit_walks=limit_walks)
    method = options["method"] or (default_method if count is None else "flow")
    if ClusteringOptions(method, limit_walks=limit_walks, count=count).uses_stored_walks:
        log_walk_settings(db)
    return linkage(db, method=method, measure=measure, limit_walks=limit_walks)

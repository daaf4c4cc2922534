"""The command `rrw cluster`."""

from typing import Any

import click

from rrw_cli.cli.count_option import count_option
from rrw_cli.cli.item_arguments import items_argument, read_item_arguments
from rrw_cli.cli.level_options import add_level_options
from rrw_cli.cli.output import write_result
from rrw_cli.cli.shared import define_command, output_format_option
from rrw_cli.cli.summary import log_walk_settings
from rrw_cli.clusters.options import (
    DEFAULT_MAX_SIZE,
    METHODS,
    ClusteringOptions,
    adapt_default_options,
    select_default_method,
)
from rrw_cli.errors import UsageError
from rrw_cli.messages import Parameter
lazy from rrw_cli.operations.cluster import cluster
lazy from rrw_cli.store.snapshot import open_snapshot

_VIEW_FLAGS = ("changes", "summary", "describe", "memberships", "bridges")


@define_command("cluster")
@items_argument
@click.option(
    "--method",
    type=click.Choice(METHODS),
    help="[default: groups; flow with --count and for vectors; component with --level, "
    "--limit-walks or --summary]",
)
@count_option
@add_level_options("The cutoff; for single and complete linkage, a weight.")
@click.option(
    "--max-size",
    type=click.IntRange(1, 1 << 31),
    metavar="N",
    help=f"The maximum cluster size.  [default: {DEFAULT_MAX_SIZE} for groups, else no limit]",
)
@click.option("--limit-walks", is_flag=True, help="The components of infinitely many walks.")
@click.option("--since", metavar="FILE", help="Keep the groups and names of this earlier output.")
@click.option("--changes", is_flag=True, help="List what differs from the --since file.")
@click.option("--summary", is_flag=True, help="List the clusters' number and size at each level.")
@click.option("--describe", is_flag=True, help="List each cluster's central items and keywords.")
@click.option("--memberships", is_flag=True, help="List each item's share in each cluster.")
@click.option("--bridges", is_flag=True, help="List the items that lie between two clusters.")
@click.option(
    "--plot", metavar="FILE", help="Also draw the hierarchy or 2D points: .png, .svg, .pdf."
)
@output_format_option
def run_cluster(db: str, items: tuple[str, ...], output_format: str | None, **options: Any) -> None:
    """Group all items, or list the cluster of each ITEM (- reads ids from stdin).

    \b
      rrw cluster > groups.tsv
      rrw cluster --describe
      rrw cluster --count 3
      rrw cluster --bridges
      rrw cluster --since groups.tsv > next-week.tsv
      rrw cluster --summary
      rrw cluster --level 0.8 --max-size 100
      rrw cluster ITEM --method context --level 2/3
    """
    views = [view for view in _VIEW_FLAGS if options.pop(view)]
    if len(views) > 1:
        raise UsageError(
            t"{Parameter('view', views[0])} and {Parameter('view', views[1])} "
            t"are different tables; ask for one"
        )
    if "-" in items and options["since"] == "-":
        raise UsageError(t"stdin can hold the items or the {Parameter('since')} file, but not both")
    if views:
        options["view"] = views[0]
    result = cluster(db, read_item_arguments(items), **options)
    if _uses_stored_walks(db, options):
        log_walk_settings(db)
    write_result(result, output_format)


def _uses_stored_walks(db: str, options: dict[str, Any]) -> bool:
    """Return whether the valid `options` select a method that reads the walks of `db`."""
    limit_walks = options["limit_walks"]
    hierarchy = limit_walks or options.get("view") == "summary"
    implied_method = select_default_method(options["level"], options["count"], hierarchy=hierarchy)
    clustering = ClusteringOptions(
        options["method"] or implied_method, max_size=options["max_size"], limit_walks=limit_walks
    )
    if options["method"] is None:
        with open_snapshot(db) as snapshot:
            clustering = adapt_default_options(clustering, snapshot.metadata)
    return clustering.uses_stored_walks

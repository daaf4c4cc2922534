"""The `cluster` operation."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from rrw_cli.clusters.options import (
    ClusteringOptions,
    Count,
    Method,
    adapt_default_options,
    select_default_method,
)
from rrw_cli.clusters.request import ClusterRequest, View
from rrw_cli.items.ids import ItemIds, parse_item_ids
from rrw_cli.operations.arguments import validate_arguments
from rrw_cli.operations.result import Result
from rrw_cli.store.connection import DatabaseReference
from rrw_cli.store.snapshot import Snapshot, open_snapshot
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure
lazy from rrw_cli.clusters.context_tables import build_context_table
lazy from rrw_cli.clusters.item_lookup import look_up_clusters
lazy from rrw_cli.clusters.previous import PreviousPartition, read_previous_partition
lazy from rrw_cli.clusters.query import query_clusters
lazy from rrw_cli.inputs.sources import Source
lazy from rrw_cli.views.stored import StoredGraphView


@validate_arguments
def cluster(
    db: DatabaseReference,
    items: ItemIds | None = None,
    *,
    method: Method | None = None,
    count: Count | None = None,
    measure: Measure = DEFAULT_MEASURE,
    level: float | None = None,
    max_size: int | None = None,
    limit_walks: bool = False,
    since: Source | None = None,
    view: View = "members",
    plot: str | PathLike[str] | None = None,
) -> Result:
    """Return the clusters of some items, or all clusters.

    Args:
        db: The database.
        items: The ids of the items whose clusters are returned, or None for all items.
        method: `groups`, `flow`, `component`, `context`, `single` or `complete`. The default is
            `flow` with `count`, and `component` with `level`, `limit_walks` or the `summary` view.
            Otherwise it is `groups`, or `flow` for vectors without `max_size`.
        count: The number of clusters of the `flow` method, or `auto`, its default.
        measure: The formula that gives a step its level: `l+`, `l-`, `l` or `step`.
        level: The cutoff. For single and complete linkage, a minimum weight or maximum distance.
        max_size: The maximum number of items in a cluster. The default is 40 for `groups`, and no
            limit for the other methods.
        limit_walks: Whether to compute the components of infinitely many walks.
        since: A previous result with the columns `cluster` and `item`. Its names are inherited, and
            the `groups` method starts from its clusters.
        view: The table to return. `members` has a row for each item, `describe` for each cluster,
            `summary` for each level, and `changes` for each item that differs from `since`.
            `memberships` divides each item among the clusters, and `bridges` ranks the items that
            lie between two.
        plot: A `.png`, `.svg` or `.pdf` file to write a plot of the hierarchy or the points to.

    Returns:
        The table. Its `unknown` attribute lists the ids in `items` that name no item.
    """
    implied_method = select_default_method(level, count, hierarchy=limit_walks or view == "summary")
    options = ClusteringOptions(
        method or implied_method, measure, level, max_size, limit_walks, count
    )
    request = ClusterRequest(
        options=options,
        item_ids=None if items is None else parse_item_ids(items, "items"),
        view=view,
        since=since,
        plot_path=None if plot is None else Path(plot),
    )
    previous = None if since is None else read_previous_partition(since)
    with open_snapshot(db) as snapshot:
        if method is None:
            request = replace(request, options=adapt_default_options(options, snapshot.metadata))
        return _answer_request(snapshot, request, previous)


def _answer_request(
    snapshot: Snapshot, request: ClusterRequest, previous: PreviousPartition | None
) -> Result:
    """Return the table for `request`, without loading the graph if point reads suffice."""
    item_ids = request.item_ids
    if request.options.method == "context":
        return Result.from_generator(*build_context_table(snapshot, item_ids, request.options))
    if item_ids and request.is_item_lookup:
        table = look_up_clusters(snapshot, item_ids, request.options)
        if table is not None:
            return Result.from_columns(*table)
    return Result.from_columns(*query_clusters(StoredGraphView(snapshot), request, previous))

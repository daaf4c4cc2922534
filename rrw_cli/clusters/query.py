"""Answering a request for disjoint clusters: its table, its plot and its log messages."""

import numpy as np

from rrw_cli import progress
from rrw_cli.arrays.types import Int64Array
from rrw_cli.clusters.merging import MAX_COMPLETE_LINKAGE_ITEMS
from rrw_cli.clusters.methods import compute_partition
from rrw_cli.clusters.options import ClusteringOptions
from rrw_cli.clusters.partition import Partition
from rrw_cli.clusters.request import ClusterRequest
from rrw_cli.clusters.stored_partition import load_partition
from rrw_cli.clusters.subgraph import induce_subgraph, select_neighbourhood
from rrw_cli.clusters.tables import (
    COLUMN_NAMES,
    build_change_table,
    build_member_table,
    build_summary_table,
)
from rrw_cli.messages import Parameter
from rrw_cli.output.columns import Column
from rrw_cli.views.memory import GraphView
lazy from rrw_cli.clusters.descriptions import build_description_table
lazy from rrw_cli.clusters.lineage import ClusterLineage
lazy from rrw_cli.clusters.overlap_tables import build_bridge_table, build_membership_table
lazy from rrw_cli.clusters.plots import plot_clusters
lazy from rrw_cli.clusters.previous import PreviousPartition


def query_clusters(
    graph_view: GraphView, request: ClusterRequest, previous: PreviousPartition | None
) -> tuple[dict[str, Column], list[str]]:
    """Compute the requested table, and write the plot if one is requested.

    Args:
        graph_view: The items to cluster.
        request: A request for any method but `context`.
        previous: The content of `request.since`.

    Returns:
        The columns of the table, and the requested ids that name no item.
    """
    query_items = None
    unknown_ids: list[str] = []
    if request.item_ids is not None:
        query_items, unknown_ids = graph_view.find_items(request.item_ids)
        if not len(query_items):
            return {name: [] for name in COLUMN_NAMES[request.view]}, unknown_ids
        if request.options.method == "complete":
            graph_view, query_items = _restrict_complete_linkage(graph_view, query_items)
    if request.view == "summary":
        partition = None
        columns = build_summary_table(graph_view, request.options)
    else:
        partition, columns = _build_partition_table(graph_view, request, query_items, previous)
    if request.plot_path is not None:
        plot_clusters(request.plot_path, graph_view, request.options, query_items, partition)
    return columns, unknown_ids


def _restrict_complete_linkage(
    graph_view: GraphView, query_items: Int64Array
) -> tuple[GraphView, Int64Array]:
    """Reduce a graph too large for complete linkage to the neighbourhood of a single query item."""
    if len(graph_view) <= MAX_COMPLETE_LINKAGE_ITEMS or len(query_items) > 1:
        return graph_view, query_items
    items = select_neighbourhood(graph_view, query_items[0], MAX_COMPLETE_LINKAGE_ITEMS)
    progress.log_info(f"Clustering only the item and its {len(items) - 1:,} closest neighbours.")
    return induce_subgraph(graph_view, items), np.searchsorted(items, query_items)


def _build_partition_table(
    graph_view: GraphView,
    request: ClusterRequest,
    query_items: Int64Array | None,
    previous: PreviousPartition | None,
) -> tuple[Partition, dict[str, Column]]:
    """Return the partition and its table for any view but `summary`."""
    partition, lineage = _compute_named_partition(graph_view, request.options, previous)
    _log_partition(partition, request.options)
    if lineage is not None and request.view == "changes":
        return partition, build_change_table(graph_view, partition, lineage)
    if request.view == "memberships":
        return partition, build_membership_table(graph_view, partition, query_items)
    if request.view == "bridges":
        return partition, build_bridge_table(graph_view, partition, query_items)
    clusters = None
    if query_items is not None:
        clusters = np.array(list(dict.fromkeys(partition.labels[query_items])))
    if request.view == "describe":
        return partition, build_description_table(graph_view, partition, clusters)
    return partition, build_member_table(graph_view, partition, clusters)


def _compute_named_partition(
    graph_view: GraphView, options: ClusteringOptions, previous: PreviousPartition | None
) -> tuple[Partition, ClusterLineage | None]:
    """Return the partition, with names inherited from `previous`, and its lineage."""
    if previous is None:
        return load_partition(graph_view, options), None
    alignment = previous.align_items(graph_view)
    lineage = ClusterLineage(compute_partition(graph_view, options, alignment.labels), alignment)
    return lineage.inherit_names(graph_view.ids, graph_view.hashes), lineage


def _log_partition(partition: Partition, options: ClusteringOptions) -> None:
    """Log the cluster sizes, and a hint if neither a level nor a size limits the merging."""
    if not len(partition.labels):
        return
    sizes = partition.members.compute_sizes()
    noun = "cluster" if len(sizes) == 1 else "clusters"
    progress.log_info(
        f"{len(partition.labels):,} items in {len(sizes):,} {noun}: median size "
        f"{np.median(sizes[partition.labels]):,.0f}, largest {sizes.max():,}, "
        f"{np.count_nonzero(sizes == 1):,} alone."
    )
    if options.method in {"component", "single"} and options.level is None and not options.max_size:
        progress.log_info(
            t"Without {Parameter('level')} all connected items join; "
            t"{Parameter('view', 'summary')} lists the levels."
        )
